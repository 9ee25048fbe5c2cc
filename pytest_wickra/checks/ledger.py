"""`ledger`: the report's sums follow from its trades and the candles."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pytest_wickra.checks import equity_replay as replay
from pytest_wickra.checks.backtest import Backtest, show_bar, show_number
from pytest_wickra.checks.equity_replay import NOISE, Fees, ReplayedEquity, stands_still
from pytest_wickra.engines.terms import Execution
from pytest_wickra.errors import CannotCheck
from pytest_wickra.report.canonical import RESOLUTION, encode
from pytest_wickra.report.metrics import common_metrics
from pytest_wickra.report.names import bare
from pytest_wickra.report.timeline import NO_BAR
from pytest_wickra.report.trades import Floats, Trades

_CENT = 0.01


@dataclass(frozen=True)
class _Books:
    backtest: Backtest
    trades: Trades
    equity: Floats
    execution: Execution | None
    # Whether the engine's bookkeeping is known in full.
    are_exact: bool

    @property
    def gross(self) -> Floats:
        """NaN for a trade that is still open."""
        return self.trades.qty * (self.trades.exit_price - self.trades.entry_price)

    def rounding(self, values: Floats) -> float:
        """An engine may state its sums in cents."""
        cents = values[np.isfinite(values)] / _CENT
        is_in_cents = not self.are_exact and np.all(np.abs(cents - np.rint(cents)) < 1e-6)
        return _CENT / 2 + RESOLUTION if is_in_cents else RESOLUTION


def find_problems(backtest: Backtest) -> list[str]:
    books = _open_books(backtest)
    trades = books.trades
    if len(misplaced := np.flatnonzero((trades.entry_bar == NO_BAR) | (trades.exit_bar == NO_BAR))):
        return [f"{trades.key}[{misplaced[0]}] is at a time outside the candles"]
    with np.errstate(all="ignore"):
        fees = _fees(books)
        in_trades = list(_trade_problems(books, fees))
        in_summary = list(_summary_problems(books, fees))
        try:
            return [*in_trades, *_equity_problems(books, fees), *in_summary]
        except CannotCheck:
            if in_trades or in_summary:
                return in_trades + in_summary
            raise


def _open_books(backtest: Backtest) -> _Books:
    backtest.require_rising_times()
    trades, equity = backtest.view.trades, backtest.view.equity_by_bar
    if trades is None or not trades.has_qty or np.isnan(trades.entry_price).any():
        raise CannotCheck("the report lists no trades with times, prices and sizes")
    if equity is None:
        raise CannotCheck("the report has no equity curve with a point for each bar")
    terms = backtest.terms
    return _Books(backtest, trades, equity, terms.execution, terms.exact_metrics is not None)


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
                f"and fees give {show_number(recomputed[row])}{_others(len(rows), 'trades')}"
            )


def _equity_problems(books: _Books, fees: Fees) -> Iterator[str]:
    trades, candles, capital = books.trades, books.backtest.candles, books.backtest.inputs.capital
    if books.are_exact and books.execution:
        curve = replay.exact_curve(trades, fees, books.execution.fills_at_close, candles, capital)
    else:
        curve = replay.loose_curve(trades, fees, candles, capital)
    slack = curve.slack + books.rounding(books.equity)
    if books.rounding(trades.pnl) > RESOLUTION and not books.execution:
        slack += _CENT / 2 * np.searchsorted(np.sort(trades.entry_bar), range(len(slack)), "right")
    is_wrong = np.abs(books.equity - curve.equity) > slack
    if books.are_exact:
        is_wrong |= np.isnan(books.equity)
    bars = np.flatnonzero(is_wrong)
    if len(bars) and not _is_unlisted_position(
        books, is_wrong, ReplayedEquity(curve.equity, slack)
    ):
        bar = bars[0]
        reported = "missing" if np.isnan(books.equity[bar]) else show_number(books.equity[bar])
        yield (
            f"the equity at {show_bar(candles, bar)} is {reported}, but the trades and the close "
            f"give {show_number(curve.equity[bar])}{_others(len(bars), 'bars')}"
        )


def _is_unlisted_position(
    books: _Books, is_wrong: NDArray[np.bool_], curve: ReplayedEquity
) -> bool:
    """Many engines leave the trades that are still open at the end out of their list."""
    candles, start = books.backtest.candles, int(is_wrong.argmax())
    bars = start + np.flatnonzero(~np.isnan(books.equity[start:]))
    if books.are_exact or not is_wrong[bars[-3:]].any():
        return False
    close, excess = candles.close[bars], (books.equity - curve.equity)[bars]
    if stands_still(excess, close, noise=NOISE * abs(books.backtest.inputs.capital) / 100):
        return False
    if start >= books.trades.exit_bar.max(initial=0) and len(np.unique(close)) > 2:
        low, high = close.argmin(), close.argmax()
        qty = (excess[high] - excess[low]) / (close[high] - close[low])
        price = close[low] - excess[low] / qty
        # That price takes in the fee and the slippage.
        near = slice(max(start - 1, 0), start + 1)
        was_traded = candles.low[near].min() * 0.98 <= price <= candles.high[near].max() * 1.02
        if was_traded and np.all(np.abs(excess - qty * (close - price)) <= 3 * curve.slack[bars]):
            return True
    raise CannotCheck(
        f"from {show_bar(candles, start)} on, the equity may hold positions that the report does "
        "not list: close the trades that are open at the end, or list them"
    )


def _summary_problems(books: _Books, fees: Fees) -> Iterator[str]:
    """From the reported curve and pnls, so that one error there is not repeated for each figure."""
    view, capital = books.backtest.view, books.backtest.inputs.capital
    equity, fees_paid = books.equity[~np.isnan(books.equity)], float(fees.total.sum())
    pnls = np.where(np.isnan(books.trades.pnl), books.gross - fees.total, books.trades.pnl)
    if exact_metrics := books.backtest.terms.exact_metrics:
        known = exact_metrics(equity, pnls, fees_paid, capital)
    elif np.isnan(pnls).any() or len(equity) < len(books.equity):
        return  # Engines differ in how they count open trades and bars that they leave out.
    else:
        known = common_metrics(equity, pnls, fees_paid, capital)
    for path, name, reported in view.metrics():
        recomputed = known.get(name if books.are_exact else bare(name))
        if recomputed is not None and not _agrees(books, reported, recomputed):
            shown = show_number(recomputed) if math.isfinite(recomputed) else "null"
            yield f"{path} is {encode(reported)[:40].decode(errors='ignore')}, but comes to {shown}"


def _agrees(books: _Books, reported: Any, recomputed: float) -> bool:
    if type(reported) not in (int, float) or not abs(reported) < 1e308:
        return not (books.are_exact and math.isfinite(recomputed))
    # Percentages of a curve that was rounded are themselves a little off.
    rounding = max(books.rounding(np.array([reported], float)), books.rounding(books.equity))
    return bool(abs(reported - recomputed) <= NOISE * abs(reported) + rounding)


def _slack(values: Floats) -> Floats:
    return NOISE * np.abs(values) + RESOLUTION


def _others(wrong: int, what: str) -> str:
    return f" ({wrong:,} {what} disagree)" if wrong > 1 else ""
