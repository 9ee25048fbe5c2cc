"""`ledger`: the report's sums follow from its trades and the candles."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from pytest_wickra.checks import equity_replay as replay
from pytest_wickra.checks import ledger_of_fills
from pytest_wickra.checks.equity_replay import (
    CENT,
    NOISE,
    Fees,
    disagrees,
    equity_problem,
    metric_problems,
    opening_cash,
    others,
    reported_equity,
    rounding,
    stands_still,
)
from pytest_wickra.checks.instrument_bars import find_marks
from pytest_wickra.checks.subject import Subject, show_bar, show_number
from pytest_wickra.data.candles import Candles
from pytest_wickra.errors import CannotCheck
from pytest_wickra.report.canonical import RESOLUTION
from pytest_wickra.report.conventions import Floats, common_metrics
from pytest_wickra.report.fills import fills_of_trades
from pytest_wickra.report.names import bare
from pytest_wickra.report.timeline import NO_BAR
from pytest_wickra.report.trades import Trades
from pytest_wickra.wickra.terms import Execution


@dataclass(frozen=True)
class _Books:
    subject: Subject
    trades: Trades
    equity: Floats
    # The bars of each instrument, at the times of the equity.
    marks: dict[str, Candles]
    capital: float
    execution: Execution | None
    # Whether the engine's bookkeeping is known in full.
    are_exact: bool

    @property
    def candles(self) -> Candles:
        """Of the first instrument."""
        return next(iter(self.marks.values()))

    @property
    def gross(self) -> Floats:
        """NaN for a trade that is still open."""
        return self.trades.qty * (self.trades.exit_price - self.trades.entry_price)

    @cached_property
    def funding_paid(self) -> Floats:
        """Up to and including each bar. It is among the fees, but in no trade's pnl."""
        if (per_unit := self.subject.terms.funding) is None:
            return np.zeros(len(self.equity))
        if not (self.are_exact and self.execution):
            raise CannotCheck("how this report books the funding is not known")
        return replay.funding_paid(self.trades, self.execution.fills_at_close, per_unit)

    def rounding(self, values: Floats) -> float:
        return RESOLUTION if self.are_exact else rounding(values)


def find_problems(subject: Subject) -> list[str]:
    trades, fills = subject.view.trades, subject.view.listed_fills
    with np.errstate(all="ignore"):
        if trades is None and fills is not None:
            return ledger_of_fills.find_problems(subject, fills)
        return _problems(_open_books(subject))


def _problems(books: _Books) -> list[str]:
    trades = books.trades
    if len(misplaced := np.flatnonzero((trades.entry_bar == NO_BAR) | (trades.exit_bar == NO_BAR))):
        return [f"{trades.key}[{misplaced[0]}] is at a time outside the candles"]
    fees = _fees(books)
    in_trades = list(_trade_problems(books, fees))
    in_summary = list(_summary_problems(books, fees))
    try:
        return [*in_trades, *_equity_problems(books, fees), *in_summary]
    except CannotCheck:
        if in_trades or in_summary:
            return in_trades + in_summary
        raise


def _open_books(subject: Subject) -> _Books:
    trades, terms = subject.view.trades, subject.terms
    if trades is None or not trades.has_qty or np.isnan(trades.entry_price).any():
        raise CannotCheck("the report lists no trades or fills with times, prices and sizes")
    equity, are_exact = reported_equity(subject), terms.exact_metrics is not None
    if not are_exact and (gap := fills_of_trades(trades).first_gap()):
        raise CannotCheck(gap)
    marks = find_marks(subject.inputs, trades.instrument or [""])
    capital = opening_cash(subject, equity, trades.entry_bar.clip(min=0))
    return _Books(subject, trades, equity, marks, capital, terms.execution, are_exact)


def _fees(books: _Books) -> Fees:
    """By the strategy's rates; failing that as the trades state them, or as their pnl implies."""
    trades = books.trades
    if books.execution:
        return replay.stated_fees(trades, books.execution)
    total = np.where(np.isnan(trades.fee), books.gross - trades.pnl, trades.fee)
    is_closed = trades.exit_bar < len(books.equity)
    if np.isnan(total[is_closed]).any():
        raise CannotCheck("the trades state neither a pnl nor a fee")
    if np.isnan(total).any():
        raise CannotCheck("a trade that is still open states no fee")
    return Fees(total / 2, total / 2)


def _trade_problems(books: _Books, fees: Fees) -> Iterator[str]:
    trades = books.trades
    stake = np.abs(trades.qty) * trades.entry_price
    turnover = np.abs(trades.qty) * (np.abs(trades.entry_price) + np.abs(trades.exit_price))
    slack = NOISE * turnover + books.rounding(trades.pnl) * (1 if books.are_exact else 2)
    # An implied fee explains any shortfall, but not a pnl above what the prices made.
    is_implied = np.isnan(trades.fee) & (books.execution is None)
    pnl = books.gross - np.where(is_implied, np.maximum(fees.total, 0), fees.total)
    columns = [("pnl", trades.pnl, pnl, slack)]
    if books.are_exact:
        percent = np.where(np.abs(stake) < np.finfo(float).eps, 0, trades.pnl / stake * 100)
        columns.append(("return_pct", trades.return_pct, percent, _slack(percent)))
    for name, reported, recomputed, allowed in columns:
        is_wrong = np.abs(reported - recomputed) > allowed
        if books.are_exact:
            is_wrong |= np.isnan(reported) & np.isfinite(recomputed)
        if len(rows := np.flatnonzero(is_wrong)):
            row = rows[0]
            yield (
                f"{trades.key}[{row}].{name} is {show_number(reported[row])}, but its prices, size "
                f"and fees give {show_number(recomputed[row])}{others(len(rows), 'trades')}"
            )


def _equity_problems(books: _Books, fees: Fees) -> Iterator[str]:
    trades, candles, capital = books.trades, books.candles, books.capital
    if books.are_exact and books.execution:
        curve = replay.exact_curve(trades, fees, books.execution.fills_at_close, candles, capital)
    elif len(books.marks) > 1:
        curve = replay.portfolio_curve(trades, fees, books.marks, capital)
    else:
        curve = replay.loose_curve(trades, fees, candles, capital)
    replayed = curve.equity - books.funding_paid
    slack = curve.slack + books.rounding(books.equity)
    if books.rounding(trades.pnl) > RESOLUTION and not books.execution:
        # Each trade so far may have lost half a cent to the rounding of its pnl.
        entered = np.searchsorted(np.sort(trades.entry_bar), range(len(slack)), "right")
        slack += CENT / 2 * entered
    is_wrong = disagrees(books.equity, replayed, slack)
    if books.are_exact:
        is_wrong |= np.isnan(books.equity)
    if is_wrong.any() and not _is_unlisted_position(books, is_wrong, replayed, slack):
        yield equity_problem(books.subject, np.flatnonzero(is_wrong), replayed, "trades")
    elif np.isnan(books.equity[_last_traded_bar(trades) :]).all():
        raise CannotCheck("the equity curve ends before the last trade")


def _last_traded_bar(trades: Trades) -> int:
    return int(np.where(trades.is_closed, trades.exit_bar, trades.entry_bar).max(initial=0))


def _is_unlisted_position(
    books: _Books, is_wrong: NDArray[np.bool_], replayed: Floats, slack: Floats
) -> bool:
    """Many engines leave the trades that are still open at the end out of their list."""
    candles, start = books.candles, int(is_wrong.argmax())
    bars = start + np.flatnonzero(~np.isnan(books.equity[start:]))
    if books.are_exact or not is_wrong[bars[-3:]].any() or not np.isfinite(replayed).all():
        return False
    close, excess = candles.close[bars], (books.equity - replayed)[bars]
    noise = NOISE * abs(books.capital) / 100
    if all(stands_still(excess, each.close[bars], noise) for each in books.marks.values()):
        return False
    is_after_last_exit = start >= books.trades.exit_bar.max(initial=0)
    if len(books.marks) == 1 and is_after_last_exit and len(np.unique(close)) > 2:
        low, high = close.argmin(), close.argmax()
        qty = (excess[high] - excess[low]) / (close[high] - close[low])
        price = close[low] - excess[low] / qty
        # That price takes in the fee and the slippage.
        near = slice(max(start - 1, 0), start + 1)
        was_traded = candles.low[near].min() * 0.98 <= price <= candles.high[near].max() * 1.02
        if was_traded and np.all(np.abs(excess - qty * (close - price)) <= 3 * slack[bars]):
            return True
    raise CannotCheck(
        f"from {show_bar(candles.time, start)} on, the equity may hold positions that the report "
        "does not list: close the trades that are open at the end, or list them"
    )


def _summary_problems(books: _Books, fees: Fees) -> Iterator[str]:
    """From the reported curve and pnls, so that one error there is not repeated for each figure."""
    view, capital = books.subject.view, books.capital
    pnls = np.where(np.isnan(books.trades.pnl), books.gross - fees.total, books.trades.pnl)
    if exact_metrics := books.subject.terms.exact_metrics:
        equity = books.equity[~np.isnan(books.equity)]
        fees_paid = float(fees.total.sum() + books.funding_paid[-1])
        known = exact_metrics(equity, pnls, fees_paid, capital)
    else:
        known = _common_metrics(books, pnls, fees)
    stated = (
        (path, reported, known.get(name if books.are_exact else bare(name)))
        for path, name, reported in view.metrics()
    )
    # Percentages of a curve that was rounded are themselves a little off.
    yield from metric_problems(stated, books.rounding(books.equity), books.are_exact)


def _common_metrics(books: _Books, pnls: Floats, fees: Fees) -> dict[str, float]:
    """backtesting.py and vectorbt leave open trades out of their figures."""
    trades, is_closed = books.trades, books.trades.is_closed
    fees_paid = float(fees.total[is_closed].sum())
    known = common_metrics(books.equity, pnls[is_closed], fees_paid, books.capital)
    if not is_closed.all():
        del known["numtrades"]  # Other engines may count them.
    # Without its status, vectorbt's open trade looks like one that left at the last close.
    last_closes = [marks.close[-1] for marks in books.marks.values()]
    is_last = trades.exit_bar == len(books.equity) - 1
    if np.any(is_last & np.isin(trades.exit_price, last_closes)):
        del known["winrate[%]"]
    if np.isnan(books.equity).any():
        del known["max.drawdown[%]"]  # It may lie in a bar that the curve leaves out.
    return {name: value for name, value in known.items() if not np.isnan(value)}


def _slack(values: Floats) -> Floats:
    return NOISE * np.abs(values) + RESOLUTION
