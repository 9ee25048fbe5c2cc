"""The equity that trades come to, marked at each close, and how a ledger holds a report to it."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pytest_wickra.checks.subject import Subject, require_rising_times, show_bar, show_number
from pytest_wickra.data.candles import Candles
from pytest_wickra.errors import CannotCheck
from pytest_wickra.model import DEFAULT_CAPITAL
from pytest_wickra.report.canonical import RESOLUTION, encode
from pytest_wickra.report.conventions import Floats, is_number, starting_cash
from pytest_wickra.report.names import FINAL_EXIT, INITIAL_CAPITAL, PROTECTIVE_EXITS, bare
from pytest_wickra.report.timeline import Bars
from pytest_wickra.report.trades import Trades
from pytest_wickra.report.view import ReportView
from pytest_wickra.wickra.terms import Execution

# Of the largest sum that the account has held so far.
NOISE = 1e-9

CENT = 0.01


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


def reported_equity(subject: Subject) -> Floats:
    if (candles := subject.inputs.candles) is not None:
        require_rising_times(candles)
    if (equity := subject.view.equity_by_bar) is None or np.isnan(equity).all():
        raise CannotCheck("the report has no equity curve with a point for each bar")
    return equity


def opening_cash(subject: Subject, equity: Floats, traded_bars: Bars) -> float:
    """As the report states it; failing that, the case's capital, or the equity before any fill."""
    if (stated := starting_cash(subject.view.report)) is not None:
        return stated
    idle = equity[: traded_bars.min(initial=len(equity))]
    before_fills = idle[~np.isnan(idle)][:1].tolist()
    if subject.inputs.given_capital is None:
        for cash in (*_initial_capitals(subject.view), *before_fills):
            return float(cash)
        raise CannotCheck("the equity starts with a fill, and the report has no `starting_cash`")
    inputs = subject.inputs
    may_be_unused = inputs.candles is None and inputs.capital == DEFAULT_CAPITAL
    if may_be_unused and before_fills and subject.terms.exact_metrics is None:
        return float(before_fills[0])
    return inputs.capital


def _initial_capitals(view: ReportView) -> Iterator[float]:
    for _, name, value in view.metrics():
        if bare(name) in INITIAL_CAPITAL and is_number(value):
            yield value


def rounding(values: Floats) -> float:
    """An engine may state its sums in cents."""
    cents = values[np.isfinite(values)] / CENT
    is_in_cents = np.all(np.abs(cents - np.rint(cents)) < 1e-6)
    return CENT / 2 + RESOLUTION if is_in_cents else RESOLUTION


def disagrees(equity: Floats, replayed: Floats, slack: Floats) -> NDArray[np.bool_]:
    """By bar, of those that the report states. A replay that is not finite confirms nothing."""
    is_confirmed = np.isfinite(replayed) & (np.abs(equity - replayed) <= slack)
    return np.asarray(~np.isnan(equity) & ~is_confirmed)


def equity_problem(subject: Subject, bars: Bars, replayed: Floats, source: str) -> str:
    """`bars` are those at which the reported equity is not the replayed one."""
    bar = bars[0]
    value, where = reported_equity(subject)[bar], show_bar(subject.view.timeline.times, bar)
    reported = "missing" if np.isnan(value) else show_number(value)
    return (
        f"the equity at {where} is {reported}, but the {source} and the "
        f"close give {show_number(replayed[bar])}{others(len(bars), 'bars')}"
    )


def metric_problems(
    stated: Iterator[tuple[str, Any, float | None]], slack: float, are_exact: bool
) -> Iterator[str]:
    """Of each figure's path, its reported value, and what it comes to if that is known."""
    for path, reported, recomputed in stated:
        if recomputed is not None and not _agrees(reported, recomputed, slack, are_exact):
            shown = show_number(recomputed) if math.isfinite(recomputed) else "null"
            yield f"{path} is {encode(reported)[:40].decode(errors='ignore')}, but comes to {shown}"


def _agrees(reported: Any, recomputed: float, slack: float, are_exact: bool) -> bool:
    if not is_number(reported):
        return not (are_exact and math.isfinite(recomputed))
    if not are_exact:
        slack = max(slack, rounding(np.array([reported], float)))
    return bool(abs(reported - recomputed) <= NOISE * abs(reported) + slack)


def others(wrong: int, what: str) -> str:
    return f" ({wrong:,} {what} disagree)" if wrong > 1 else ""
