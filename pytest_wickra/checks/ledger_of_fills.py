"""`ledger` for a report that lists purchases and sales instead of round trips."""

from dataclasses import dataclass

import numpy as np

from pytest_wickra.checks.equity_replay import (
    CENT,
    NOISE,
    disagrees,
    equity_problem,
    metric_problems,
    opening_cash,
    reported_equity,
    rounding,
)
from pytest_wickra.checks.instrument_bars import find_marks
from pytest_wickra.checks.subject import Subject
from pytest_wickra.data.candles import Candles
from pytest_wickra.errors import CannotCheck
from pytest_wickra.report.canonical import RESOLUTION
from pytest_wickra.report.conventions import (
    Floats,
    Instrument,
    account_metrics,
    cash_step,
    instrument_terms,
)
from pytest_wickra.report.fills import Fills
from pytest_wickra.report.names import bare
from pytest_wickra.report.timeline import NO_BAR, Bars


@dataclass(frozen=True)
class _Gain:
    """What the fills of one instrument have made, at each close."""

    marked: Floats
    # The part of that which a bar's fills at its close added. An engine may book it a bar later.
    at_close: Floats
    slack: Floats


def find_problems(subject: Subject, fills: Fills) -> list[str]:
    view, equity = subject.view, reported_equity(subject)
    if len(misplaced := np.flatnonzero(fills.bar == NO_BAR)):
        return [f"{fills.label(misplaced[0])} is at a time outside the candles"]
    if gap := fills.first_gap():
        raise CannotCheck(gap)
    if np.isnan(equity[fills.bar.max(initial=0) :]).all():
        raise CannotCheck("the equity curve ends before the last fill")
    capital = opening_cash(subject, equity, fills.bar)
    gains = [
        _gain(fills, name, marks, instrument_terms(view.report, name))
        for name, marks in find_marks(subject.inputs, fills.instrument).items()
    ]
    replayed = sum((gain.marked for gain in gains), np.full(len(equity), capital))
    before_close = replayed - sum(gain.at_close for gain in gains)
    slack = _rounding_so_far(subject, fills, equity) + NOISE * abs(capital)
    slack += sum(gain.slack for gain in gains)
    is_wrong = disagrees(equity, replayed, slack) & disagrees(equity, before_close, slack)
    wrong = np.flatnonzero(is_wrong)
    has_fees = not np.isnan(fills.fee).any()
    if len(wrong) and np.isnan(fills.fee[fills.bar <= wrong[0]]).any():
        raise CannotCheck("the fills state no fee, and without one they do not give the equity")
    problems = [equity_problem(subject, wrong, replayed, "fills")] if len(wrong) else []
    if np.isnan(equity[-1]):
        return problems
    known = account_metrics(float(equity[-1]), capital, fills.fee.sum() if has_fees else None)
    stated = ((path, value, known.get(bare(name))) for path, name, value in view.metrics())
    return [*problems, *metric_problems(stated, rounding(equity), are_exact=False)]


def _gain(fills: Fills, name: str, marks: Candles, terms: Instrument) -> _Gain:
    own = np.flatnonzero([instrument == name for instrument in fills.instrument])
    bars, price, count = fills.bar[own], fills.price[own], len(marks)
    units = fills.qty[own] * terms.multiplier
    paid = units * price + np.nan_to_num(fills.fee[own])
    position, cash = np.cumsum(_by_bar(bars, units, count)), -np.cumsum(_by_bar(bars, paid, count))
    is_nearer_open = np.abs(price - marks.open[bars]) < np.abs(price - marks.close[bars])
    at_close = np.where(is_nearer_open, 0, units * marks.close[bars] - paid)
    holdings = position * marks.close
    slack = NOISE * (np.maximum.accumulate(np.abs(cash)) + np.abs(holdings))
    if terms.price_step:
        steps = marks.close / terms.price_step
        is_rounded = np.abs(steps - np.rint(steps)) > 1e-6
        slack += np.abs(position) * terms.price_step * is_rounded
    return _Gain(cash + holdings, _by_bar(bars, at_close, count), slack)


def _rounding_so_far(subject: Subject, fills: Fills, equity: Floats) -> Floats:
    """An account that is kept in cents may lose half of one with each fill, and with the mark."""
    step = cash_step(subject.view.report) or (CENT if rounding(equity) > RESOLUTION else 0.0)
    roundings = 1 + np.cumsum(_by_bar(fills.bar, np.ones(len(fills)), len(equity)))
    return step / 2 * roundings + RESOLUTION


def _by_bar(bars: Bars, amounts: Floats, count: int) -> Floats:
    return np.bincount(bars, amounts, minlength=count).astype(float)
