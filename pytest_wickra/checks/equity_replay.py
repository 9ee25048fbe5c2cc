"""The equity curve that a list of trades comes to, marked at each close."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pytest_wickra.candles import Candles
from pytest_wickra.report.names import FINAL_EXIT, PROTECTIVE_EXITS
from pytest_wickra.report.timeline import Bars
from pytest_wickra.report.trades import Floats, Trades
from pytest_wickra.wickra.terms import Execution

# Of the largest sum that the account has held so far.
NOISE = 1e-9


@dataclass(frozen=True)
class Fees:
    entry: Floats
    exit: Floats

    @property
    def total(self) -> Floats:
        return self.entry + self.exit


@dataclass(frozen=True)
class ReplayedEquity:
    equity: Floats
    # How far a correct report may be from it, bar by bar.
    slack: Floats


def stated_fees(trades: Trades, execution: Execution) -> Fees:
    size = np.abs(trades.qty)
    return Fees(
        size * trades.entry_price * (execution.entry_fee_bps / 10_000),
        size * np.nan_to_num(trades.exit_price) * (execution.exit_fee_bps / 10_000),
    )


def exact_curve(
    trades: Trades, fees: Fees, fills_at_close: bool, candles: Candles, capital: float
) -> ReplayedEquity:
    """A bar is marked before its fills at the close, and before the final exit."""
    return _replay(trades, fees, *_marked_bars(trades, fills_at_close), candles, capital)


def funding_paid(trades: Trades, fills_at_close: bool, per_unit: Floats) -> Floats:
    """Up to and including each bar. The position that is marked is the one that pays."""
    entered, left = _marked_bars(trades, fills_at_close)
    paid = np.zeros(len(per_unit))
    for qty, start, stop in zip(trades.qty, entered, left, strict=True):
        paid[start:stop] += qty * per_unit[start:stop]
    return np.cumsum(paid)


def _marked_bars(trades: Trades, fills_at_close: bool) -> tuple[Bars, Bars]:
    """The first bar whose mark includes each entry, and each exit."""
    is_late = [
        reason == FINAL_EXIT or (fills_at_close and reason not in PROTECTIVE_EXITS)
        for reason in trades.reason
    ]
    return trades.entry_bar + fills_at_close, trades.exit_bar + np.array(is_late, bool)


def loose_curve(trades: Trades, fees: Fees, candles: Candles, capital: float) -> ReplayedEquity:
    """With slack for what engines do differently. Between trades there is none."""
    curve = _replay(trades, fees, trades.entry_bar, trades.exit_bar, candles, capital)
    last = len(candles) - 1
    # Any part of a trade's fee may have been paid at its entry.
    steps = np.zeros(len(candles) + 2)
    np.add.at(steps, trades.entry_bar, np.abs(fees.total))
    np.add.at(steps, trades.exit_bar + 1, -np.abs(fees.total))
    slack = curve.slack + np.abs(np.cumsum(steps)[: len(candles)])
    # A bar may be marked before a fill at its close, or after it.
    fills = (trades.entry_bar, trades.entry_price), (trades.exit_bar, trades.exit_price)
    for bars, prices in fills:
        at = bars.clip(max=last)
        from_close = np.abs(prices - candles.close[at])
        is_nearer_open = np.abs(prices - candles.open[at]) < from_close
        may_be_late = (~is_nearer_open & (bars <= last)) | (bars == last)
        np.add.at(slack, at, np.where(may_be_late, np.abs(trades.qty) * from_close, 0))
    return ReplayedEquity(curve.equity, slack)


def portfolio_curve(
    trades: Trades, fees: Fees, marks: Mapping[str, Candles], capital: float
) -> ReplayedEquity:
    """The loose curves of several instruments, added up."""
    instruments, curves = np.array(trades.instrument), []
    for name, candles in marks.items():
        rows = np.flatnonzero(instruments == name)
        own_fees = Fees(fees.entry[rows], fees.exit[rows])
        curves.append(loose_curve(trades.only(rows), own_fees, candles, capital=0.0))
    return ReplayedEquity(
        capital + np.sum([curve.equity for curve in curves], axis=0),
        NOISE * abs(capital) + np.sum([curve.slack for curve in curves], axis=0),
    )


def stands_still(value: Floats, close: Floats, noise: float = 0.0) -> bool:
    """Whether `value` ever ignores a large move of the close, as that of no position would."""
    moves = np.abs(np.diff(close))
    return bool(np.any((np.abs(np.diff(value)) <= noise) & (moves > moves.sum() / len(close))))


def _replay(
    trades: Trades, fees: Fees, entered: Bars, left: Bars, candles: Candles, capital: float
) -> ReplayedEquity:
    """`entered` and `left` are the first bars whose marks include each fill."""

    def in_turn(at_entry: NDArray[Any], at_exit: NDArray[Any]) -> NDArray[Any]:
        return np.column_stack([at_entry, at_exit]).ravel()

    bars = in_turn(entered, left)
    order = np.argsort(bars, kind="stable")
    paid = trades.qty * trades.entry_price + fees.entry
    received = trades.qty * np.nan_to_num(trades.exit_price) - fees.exit
    cash = np.cumsum(np.append(capital, in_turn(-paid, received)[order]))
    position = np.cumsum(np.append(0.0, in_turn(trades.qty, -trades.qty)[order]))
    fills_so_far = np.searchsorted(bars[order], np.arange(len(candles)), side="right")
    holdings = position[fills_so_far] * candles.close
    largest = np.maximum.accumulate(np.abs(cash))[fills_so_far] + np.abs(holdings)
    return ReplayedEquity(cash[fills_so_far] + holdings, NOISE * largest)
