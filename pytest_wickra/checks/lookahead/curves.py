"""The account's curve in a report that calls it neither `equity` nor `returns`."""

from itertools import islice
from typing import Any

import numpy as np

from pytest_wickra.checks.lookahead.data import Data
from pytest_wickra.checks.lookahead.gains import (
    account_in,
    comes_back,
    goes_both_ways,
    is_like_returns,
    is_market,
    lagged,
)
from pytest_wickra.checks.lookahead.history import EQUITY, History, parts_of
from pytest_wickra.checks.series import DayTimeline, IsTotal, Steps, all_numbers_by_bar
from pytest_wickra.checks.subject import Subject
from pytest_wickra.errors import EngineError
from pytest_wickra.report import names
from pytest_wickra.report.conventions import Floats

# The spread of a series' steps, as a share of its own: 1.4 for returns, about 0.35 for an
# oscillator, and far less for an account, which wanders off.
_STEPS_OF_A_TOTAL, _STEPS_OF_AN_ACCOUNT = 0.7, 0.2
# Over so many bars of a flat market, fees move an account by less than this share of its usual.
_FLAT_BARS, _FEES = 5, 0.2


@np.errstate(all="ignore")
def other_curves(subject: Subject, known: History, data: Data) -> IsTotal:
    parts = parts_of(subject.view.report)
    series = _series_of(parts, data)
    found = account_in(series, data)
    read = {
        steps: name
        for steps, values in series.items()
        for name, curve in known.curves.items()
        if np.array_equal(values, curve, equal_nan=True)
    }
    # The equity is not always among them: it may be a fund's price that is called `nav`.
    if any(read.get(steps) == EQUITY for steps in found):
        return {}
    if not known.lists_fills and EQUITY not in known.curves:
        found = _by_name(series, data) | found
        # Beside metrics, a series may only be there for a chart, so it must not turn a skip into
        # a pass. Beside a curve that is read anyway, it can only show more.
        has_only_series = {steps[0] for steps in series} == parts.keys()
        if not found and not known.positions and (has_only_series or known.curves):
            found = _alone(series, subject, data)
    return {steps: is_total for steps, is_total in found.items() if steps not in read}


def _by_name(series: dict[Steps, Floats], data: Data) -> IsTotal:
    """Such as `pnl`, or `value` in the frame `portfolio`."""
    named = {
        steps: values
        for steps, values in series.items()
        if any(map(names.is_gain, (steps[-1], "".join(steps)))) and _is_marked(values, data)
    }
    # A gain that is dated by its decision, a bar or two before it ends, is no curve of the past.
    dated_early: IsTotal = {}
    for bars in (1, 2) if named else ():
        later = {steps: lagged(values, bars) for steps, values in named.items()}
        dated_early |= account_in(series | later, data)
    return {steps: _is_total(named[steps]) for steps in named if steps not in dated_early}


def _alone(series: dict[Steps, Floats], subject: Subject, data: Data) -> IsTotal:
    """The only series but the market's, if it looks and behaves as an account and is no signal."""
    # A second one settles it, and a wide frame has hundreds.
    own = list(islice((steps for steps in series if not is_market(series[steps], data)), 2))
    if len(own) != 1 or any(map(names.is_decision, own[0])):
        return {}
    steps, values = own[0], series[own[0]]
    is_total = _is_total(values)
    is_worth = is_total and np.nanmin(values) > 0 and _size_of_steps(values) < _STEPS_OF_AN_ACCOUNT
    is_alike = (is_worth if is_total else is_like_returns(values)) and _is_marked(values, data)
    if is_alike and _rests_with_market(steps, values, subject, data):
        return {steps: is_total}
    return {}


def _rests_with_market(steps: Steps, values: Floats, subject: Subject, data: Data) -> bool:
    """An indicator goes on changing in a flat market, as its window moves."""
    is_total = _is_total(values)
    gains = np.abs(np.diff(values, prepend=np.nan) if is_total else values)
    if not len(moving := np.flatnonzero(gains > 0)):
        return False
    start = int(moving[len(moving) // 2])
    try:
        report = subject.engine.run(data.changed(data.flat_from(start), len(data))).values
    except EngineError:
        return False
    flat = _series_of(parts_of(report), data).get(steps, values)
    left = np.abs(np.diff(flat, prepend=np.nan) if is_total else flat)[start:][:_FLAT_BARS]
    return bool(left.mean() < _FEES * gains[moving].mean())


def _is_marked(values: Floats, data: Data) -> bool:
    """Whether it is a strategy's own, bar by bar. Profit that is booked as a trade ends is not."""
    known, is_total = values[np.isfinite(values)], _is_total(values)
    if is_total and comes_back(known):
        return False
    gains = np.diff(known) if is_total else known
    is_steady = ((gains[1:] != 0) & (gains[:-1] != 0)).sum() > np.count_nonzero(gains) / 2
    return bool(is_steady) and goes_both_ways(gains) and not is_market(values, data)


def _series_of(parts: dict[str, Any], data: Data) -> dict[Steps, Floats]:
    return all_numbers_by_bar(parts, DayTimeline(data.times, data.zone))


def _is_total(values: Floats) -> bool:
    return _size_of_steps(values) < _STEPS_OF_A_TOTAL


def _size_of_steps(values: Floats) -> float:
    known = values[np.isfinite(values)]
    return float(np.diff(known).std() / known.std()) if len(known) > 1 else np.inf
