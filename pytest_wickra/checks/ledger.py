"""`ledger`: the report's sums follow from its trades or its fills, and the candles."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from pytest_wickra.checks.account import CENT, NOISE, Account, others, stands_still
from pytest_wickra.checks.subject import HOW_TO_LIST_FILLS, Subject, show_bar, show_number
from pytest_wickra.errors import CannotCheck
from pytest_wickra.report.canonical import RESOLUTION
from pytest_wickra.report.conventions import (
    Floats,
    account_metrics,
    common_metrics,
    instrument_terms,
    stated_number,
)
from pytest_wickra.report.fills import Fills, fills_of_trades
from pytest_wickra.report.names import FINAL_EXIT, PROTECTIVE_EXITS
from pytest_wickra.report.timeline import NO_BAR, Bars
from pytest_wickra.report.trades import Trades
from pytest_wickra.wickra.terms import exact_metrics


def ledger_problems(subject: Subject) -> list[str]:
    trades, fills = subject.view.trades, subject.view.listed_fills
    with np.errstate(all="ignore"):
        if trades is None and fills is not None:
            return list(_problems_of_fills(subject, fills))
        if trades is None or not trades.has_qty or np.isnan(trades.entry_price).any():
            lack = "the report lists no trades or fills with times, prices and sizes"
            raise CannotCheck(lack + HOW_TO_LIST_FILLS)
        account = Account.of(subject, fills_of_trades(trades), subject.terms.is_exact)
        if len(outside := np.flatnonzero(account.fills.bar == NO_BAR)):
            row = account.fills.row[outside[0]]
            return [f"{trades.key}[{row}] is at a time outside the candles"]
        return _RoundTrips(account, trades).problems()


def _problems_of_fills(subject: Subject, fills: Fills) -> Iterator[str]:
    """For a report that lists purchases and sales instead of round trips."""
    if len(outside := np.flatnonzero(fills.bar == NO_BAR)):
        yield f"{fills.label(outside[0])} is at a time outside the candles"
        return
    account, report = Account.of(subject, fills, is_exact=False), subject.view.report
    if account.ends_before_last_fill:
        raise CannotCheck("the equity curve ends before the last fill")
    terms = {name: instrument_terms(report, name) for name in account.marks}
    units = fills.qty * [terms[name].multiplier for name in fills.instrument]
    fees = np.nan_to_num(fills.fee)
    replayed, slack, held = account.replay(units, fees, fills.bar)

    # An account that is kept in cents may lose half of one with each fill, and with the mark.
    is_in_cents = account.rounding(account.equity) > RESOLUTION
    step = stated_number(report, "cash_step") or CENT * is_in_cents
    slack += step / 2 * (1 + np.cumsum(account.by_bar(np.ones(len(fills)), fills.bar))) + RESOLUTION
    for name, marks in account.marks.items():
        if price_step := terms[name].price_step:
            steps = marks.close / price_step
            slack += np.abs(held[name]) * price_step * (np.abs(steps - np.rint(steps)) > 1e-6)

    # An engine may book the fills at a bar's close a bar later.
    gain, is_nearer_open = account.gain_to_close()
    at_close = account.by_bar(np.where(is_nearer_open, 0, units * gain - fees), fills.bar)
    is_wrong = account.disagrees(replayed, slack) & account.disagrees(replayed - at_close, slack)
    if is_wrong.any():
        if np.isnan(fills.fee[fills.bar <= is_wrong.argmax()]).any():
            raise CannotCheck("the fills state no fee, and without one they do not give the equity")
        yield account.equity_problem(is_wrong, replayed, "fills")
    if not np.isnan(final := float(account.equity[-1])):
        paid = None if np.isnan(fills.fee).any() else fills.fee.sum()
        yield from account.metric_problems(account_metrics(final, account.capital, paid))


class _RoundTrips:
    """An account whose fills are the entries and the exits of trades."""

    def __init__(self, account: Account, trades: Trades) -> None:
        self.account, self.trades, self.terms = account, trades, account.subject.terms
        self.is_exit = np.array([event == "exit" for event in account.fills.event], bool)
        # By trade. It is NaN for one that is still open.
        self.gross = trades.qty * (trades.exit_price - trades.entry_price)
        self.entry_fee, self.exit_fee = self._fees()
        self.fee = self.entry_fee + self.exit_fee

    def problems(self) -> list[str]:
        in_trades, in_summary = list(self._trade_problems()), list(self._summary_problems())
        try:
            return [*in_trades, *self._equity_problems(), *in_summary]
        except CannotCheck:
            if in_trades or in_summary:
                return in_trades + in_summary
            raise

    def _fees(self) -> tuple[Floats, Floats]:
        """By the strategy's rates; failing that as the trades state them, or their pnl implies."""
        trades, size = self.trades, np.abs(self.trades.qty)
        if execution := self.terms.execution:
            return (
                size * trades.entry_price * (execution.entry_fee_bps / 10_000),
                size * np.nan_to_num(trades.exit_price) * (execution.exit_fee_bps / 10_000),
            )
        total = np.where(np.isnan(trades.fee), self.gross - trades.pnl, trades.fee)
        if np.isnan(total[trades.exit_bar < len(self.account.equity)]).any():
            raise CannotCheck("the trades state neither a pnl nor a fee")
        if np.isnan(total).any():
            raise CannotCheck("a trade that is still open states no fee")
        return total / 2, total / 2

    def _trade_problems(self) -> Iterator[str]:
        trades, is_exact = self.trades, self.account.is_exact
        turnover = np.abs(trades.qty) * (np.abs(trades.entry_price) + np.abs(trades.exit_price))
        slack = NOISE * turnover + self.account.rounding(trades.pnl) * (1 if is_exact else 2)
        # An implied fee explains any shortfall, but not a pnl above what the prices made.
        is_implied = np.isnan(trades.fee) & (self.terms.execution is None)
        pnl = self.gross - np.where(is_implied, np.maximum(self.fee, 0), self.fee)
        columns = [("pnl", trades.pnl, pnl, slack)]
        if is_exact:
            stake = np.abs(trades.qty) * trades.entry_price
            percent = np.where(np.abs(stake) < np.finfo(float).eps, 0, trades.pnl / stake * 100)
            slack = NOISE * np.abs(percent) + RESOLUTION
            columns.append(("return_pct", trades.return_pct, percent, slack))
        for name, reported, recomputed, allowed in columns:
            is_wrong = np.abs(reported - recomputed) > allowed
            is_wrong |= is_exact & np.isnan(reported) & np.isfinite(recomputed)
            if is_wrong.any():
                row = is_wrong.argmax()
                yield (
                    f"{trades.key}[{row}].{name} is {show_number(reported[row])}, but its prices, "
                    f"size and fees give {show_number(recomputed[row])}{others(is_wrong, 'trades')}"
                )

    def _booked(self) -> Bars | None:
        """By fill, the first bar whose mark has it. None unless the engine's books are known."""
        fills, execution = self.account.fills, self.terms.execution
        if not (self.account.is_exact and execution):
            return None
        # A bar is marked before its fills at the close, and before the final exit.
        reasons = np.where(self.is_exit, np.array(self.trades.reason, str)[fills.row], "")
        is_at_close = execution.fills_at_close & ~np.isin(reasons, PROTECTIVE_EXITS)
        return np.asarray(fills.bar + (is_at_close | (reasons == FINAL_EXIT)))

    def _funding_paid(self) -> Floats:
        """Up to and including each bar. It is among the fees, but in no trade's pnl."""
        account = self.account
        if self.terms.funding is None:
            return np.zeros(len(account.equity))
        if (booked := self._booked()) is None:
            raise CannotCheck("how this report books the funding is not known")
        # The position that is marked is the one that pays.
        held = np.cumsum(account.by_bar(account.fills.qty, booked))
        return np.cumsum(held * self.terms.funding)

    def _equity_problems(self) -> Iterator[str]:
        account, fills, booked = self.account, self.account.fills, self._booked()
        fees = np.where(self.is_exit, self.exit_fee[fills.row], self.entry_fee[fills.row])
        replayed, slack, _ = account.replay(
            fills.qty, fees, fills.bar if booked is None else booked
        )
        replayed -= self._funding_paid()
        slack += account.rounding(account.equity) + (self._leeway() if booked is None else 0)
        is_wrong = account.disagrees(replayed, slack)
        if is_wrong.any() and not self._is_unlisted_position(is_wrong, replayed, slack):
            yield account.equity_problem(is_wrong, replayed, "trades")
        elif account.ends_before_last_fill:
            raise CannotCheck("the equity curve ends before the last trade")

    def _leeway(self) -> Floats:
        """By bar, for what engines do differently. Between trades there is none."""
        account, trades, fills = self.account, self.trades, self.account.fills
        # Any part of a trade's fee may have been paid at its entry.
        steps = account.by_bar(np.abs(self.fee), trades.entry_bar)
        steps -= account.by_bar(np.abs(self.fee), trades.exit_bar + 1)
        leeway = np.abs(np.cumsum(steps))
        # A bar may be marked before a fill at its close, or after it.
        gain, is_nearer_open = account.gain_to_close()
        may_be_late = ~is_nearer_open | (fills.bar == len(leeway) - 1)
        leeway += account.by_bar(np.where(may_be_late, np.abs(fills.qty * gain), 0), fills.bar)
        if account.rounding(trades.pnl) > RESOLUTION and not self.terms.execution:
            # Each trade so far may have lost half a cent to the rounding of its pnl.
            leeway += CENT / 2 * np.cumsum(account.by_bar(np.ones(len(trades)), trades.entry_bar))
        return leeway

    def _is_unlisted_position(
        self, is_wrong: NDArray[np.bool_], replayed: Floats, slack: Floats
    ) -> bool:
        """Many engines leave the trades that are still open at the end out of their list."""
        account, start = self.account, int(is_wrong.argmax())
        bars = start + np.flatnonzero(~np.isnan(account.equity[start:]))
        if account.is_exact or not is_wrong[bars[-3:]].any() or not np.isfinite(replayed).all():
            return False
        excess, noise = (account.equity - replayed)[bars], NOISE * abs(account.capital) / 100
        if all(stands_still(excess, each.close[bars], noise) for each in account.marks.values()):
            return False
        candles, *further = account.marks.values()
        close, is_after_last_exit = (
            candles.close[bars],
            start >= self.trades.exit_bar.max(initial=0),
        )
        if not further and is_after_last_exit and len(np.unique(close)) > 2:
            low, high = close.argmin(), close.argmax()
            qty = (excess[high] - excess[low]) / (close[high] - close[low])
            price = close[low] - excess[low] / qty
            # That price takes in the fee and the slippage.
            near = slice(max(start - 1, 0), start + 1)
            was_traded = candles.low[near].min() * 0.98 <= price <= candles.high[near].max() * 1.02
            if was_traded and np.all(np.abs(excess - qty * (close - price)) <= 3 * slack[bars]):
                return True
        raise CannotCheck(
            f"from {show_bar(candles.time, start)} on, the equity may hold positions that the "
            "report does not list: close the trades that are open at the end, or list them"
        )

    def _summary_problems(self) -> Iterator[str]:
        """From the reported curve and pnls, so that an error there is not repeated for each."""
        account, equity = self.account, self.account.equity
        pnls = np.where(np.isnan(self.trades.pnl), self.gross - self.fee, self.trades.pnl)
        if account.is_exact:
            paid = float(self.fee.sum() + self._funding_paid()[-1])
            known = exact_metrics(equity[~np.isnan(equity)], pnls, paid, account.capital)
        else:
            known = self._common_metrics(pnls)
        return account.metric_problems(known)

    def _common_metrics(self, pnls: Floats) -> dict[str, float]:
        """backtesting.py and vectorbt leave open trades out of their figures."""
        account, trades, is_closed = self.account, self.trades, self.trades.is_closed
        paid = float(self.fee[is_closed].sum())
        known = common_metrics(account.equity, pnls[is_closed], paid, account.capital)
        if not is_closed.all():
            del known["numtrades"]  # Other engines may count them.
        # Without its status, vectorbt's open trade looks like one that left at the last close.
        last_closes = [marks.close[-1] for marks in account.marks.values()]
        is_last = trades.exit_bar == len(account.equity) - 1
        if np.any(is_last & np.isin(trades.exit_price, last_closes)):
            del known["winrate[%]"]
        if np.isnan(account.equity).any():
            del known["max.drawdown[%]"]  # It may lie in a bar that the curve leaves out.
        return {name: value for name, value in known.items() if not np.isnan(value)}
