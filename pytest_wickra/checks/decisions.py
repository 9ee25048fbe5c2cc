"""What one run decided and was worth, bar by bar, and where two runs first differ."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from pytest_wickra.candles import Candles
from pytest_wickra.checks.backtest import Backtest, show_bar, show_number
from pytest_wickra.checks.equity_replay import stands_still
from pytest_wickra.report.names import FINAL_EXIT
from pytest_wickra.report.trades import Floats, Trades

# An honest engine that works on whole columns may differ in the last bits.
NOISE = 1e-9


class Decision(NamedTuple):
    bar: int
    is_entry: bool
    is_long: bool

    def describe(self, candles: Candles) -> str:
        side = "long" if self.is_long else "short"
        event = f"{side} entry" if self.is_entry else f"exit of a {side}"
        return f"the {event} at {show_bar(candles, self.bar)}"


class Fill(NamedTuple):
    price: float
    size: float
    reason: str


@dataclass(frozen=True)
class History:
    candles: Candles
    trades: Trades | None
    equity: Floats | None

    @classmethod
    def of(cls, backtest: Backtest) -> "History":
        return cls(backtest.candles, backtest.view.trades, backtest.view.equity_by_bar)

    def fills(self, first: int, last: int) -> dict[Decision, Fill]:
        """Those from bar `first` to bar `last`. The parts of a split trade count as one."""
        found: dict[Decision, Fill] = {}
        for is_entry, rows in self._rows(first, last):
            for bar, price, qty, reason in rows:
                decision = Decision(bar, is_entry, qty > 0)
                fill = Fill(price, abs(qty), "" if is_entry else reason)
                if other := found.get(decision):
                    fill = Fill(min(price, other.price), fill.size + other.size, other.reason)
                found[decision] = fill
        return found

    def may_hide_entry(self, bar: int, has_overlaps: bool) -> bool:
        """Many engines list no trade that is open at the end. Could one from `bar` be so?"""
        trades, candles = self.trades, self.candles
        if trades is not None and len(trades):
            last_exit = trades.exit_bar.max()
            if FINAL_EXIT in trades.reason or last_exit == len(candles):
                return False
            if not has_overlaps and (last_exit > bar or trades.entry_bar.max() >= bar):
                return False
        return self.equity is None or not stands_still(self.equity[bar:], candles.close[bar:])

    @cached_property
    def has_overlaps(self) -> bool:
        """Whether it ever holds several trades at once."""
        if self.trades is None:
            return False
        order = np.lexsort((self.trades.exit_bar, self.trades.entry_bar))
        return bool(np.any(self.trades.entry_bar[order][1:] < self.trades.exit_bar[order][:-1]))

    def _rows(
        self, first: int, last: int
    ) -> Iterator[tuple[bool, Iterator[tuple[int, float, float, str]]]]:
        if (trades := self.trades) is None:
            return
        entries = True, trades.entry_bar, trades.entry_price
        for is_entry, bars, prices in (entries, (False, trades.exit_bar, trades.exit_price)):
            rows = np.flatnonzero((bars >= first) & (bars <= last))
            columns = bars[rows].tolist(), prices[rows].tolist(), trades.qty[rows].tolist()
            yield is_entry, zip(*columns, (trades.reason[row] for row in rows), strict=True)


def change_of(decision: Decision, old: History, new: History) -> str | None:
    """What became of a decision in another run, if anything that its report can show."""
    was, now = (run.fills(decision.bar, decision.bar).get(decision) for run in (old, new))
    old_size, new_size = (fill.size if fill else 0.0 for fill in (was, now))
    if decision.is_entry and differs(old_size, new_size):
        lesser = old if old_size < new_size else new
        if lesser.may_hide_entry(decision.bar, old.has_overlaps or new.has_overlaps):
            return None
    if was is None or now is None:
        return "is gone" if was else "appears"
    if differs(was.price, now.price):
        return f"moves from a price of {show_number(was.price)} to {show_number(now.price)}"
    if differs(was.size, now.size):
        return f"goes from a size of {show_number(was.size)} to {show_number(now.size)}"
    return None


def first_change(old: History, new: History, stop: int) -> str | None:
    """The first decision before bar `stop` that differs; failing that, the first equity."""
    if not _have_same_fills(old.trades, new.trades, stop):
        olds, news = old.fills(0, stop - 1), new.fills(0, stop - 1)
        for decision in sorted(olds.keys() | news.keys()):
            if olds.get(decision) != news.get(decision) and (how := change_of(decision, old, new)):
                return f"{decision.describe(old.candles)} {how}"
    if old.equity is None or new.equity is None:
        return None
    was, now = old.equity[:stop], new.equity[:stop]
    if np.array_equal(was, now):
        return None
    for bar in np.flatnonzero(~np.isclose(was, now, rtol=NOISE, atol=0, equal_nan=True))[:1]:
        change = f"goes from {show_number(was[bar])} to {show_number(now[bar])}"
        return f"the equity at {show_bar(old.candles, bar)} {change}"
    return None


def differs(old: float, new: float) -> bool:
    return not (math.isclose(old, new, rel_tol=NOISE) or (math.isnan(old) and math.isnan(new)))


def _have_same_fills(old: Trades | None, new: Trades | None, stop: int) -> bool:
    """Settles the usual case on whole columns."""

    def past(trades: Trades) -> bytes:
        entries = np.stack([trades.entry_bar, trades.entry_price, trades.qty])
        exits = np.stack([trades.exit_bar, trades.exit_price, trades.qty])
        return b"|".join(fills[:, fills[0] < stop].tobytes() for fills in (entries, exits))

    return old is not None and new is not None and past(old) == past(new)
