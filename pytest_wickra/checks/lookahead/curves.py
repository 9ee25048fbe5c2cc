"""The account's curve in a report that calls it neither `equity` nor `returns`."""

from typing import Any, NamedTuple

import numpy as np

from pytest_wickra.checks.lookahead.data import Data
from pytest_wickra.checks.lookahead.gains import (
    account_in,
    goes_both_ways,
    is_like_returns,
    is_market,
)
from pytest_wickra.checks.lookahead.history import EQUITY, History, parts_of
from pytest_wickra.checks.series import DayTimeline, Steps, all_numbers_by_bar
from pytest_wickra.report import names
from pytest_wickra.report.conventions import Floats

# The spread of a series' steps, as a share of its own: 1.4 for returns, about 0.35 for an
# oscillator, and far less for an account, which wanders off.
_STEPS_OF_A_TOTAL, _STEPS_OF_AN_ACCOUNT = 0.7, 0.15


class OtherCurves(NamedTuple):
    # Each is True if it is a running total.
    found: dict[Steps, bool]
    # The report's only series, which may as well be a signal.
    lone: Steps | None = None


@np.errstate(all="ignore")
def other_curves(report: dict[str, Any], known: History, data: Data) -> OtherCurves:
    """By what they do, by their names, or because there is nothing else."""
    series = all_numbers_by_bar(parts_of(report), DayTimeline(data.times, data.zone))
    found = account_in(series, data)
    # The equity may also be a fund's price that is called `nav`.
    if any(_is_among(series[steps], known, EQUITY) for steps in found):
        return OtherCurves({})
    unread = {steps: each for steps, each in series.items() if not _is_among(each, known)}
    found = {steps: found[steps] for steps in found if steps in unread}
    if known.lists_fills or EQUITY in known.curves:
        return OtherCurves(found)
    named = {steps: unread[steps] for steps in unread if _is_named_as_gain(steps)}
    # A gain that is dated by the start of its bar needs no shift, and is no curve of the past.
    a_bar_later = {steps: np.append(np.nan, each[:-1]) for steps, each in named.items()}
    dated_early = account_in(series | a_bar_later, data) if named else {}
    named = {steps: each for steps, each in named.items() if steps not in dated_early}
    found = _as_curves(named, data) | found
    if found or known.positions:
        return OtherCurves(found)
    # `returns` and a benchmark may be the market's.
    own = {steps: each for steps, each in series.items() if not is_market(each, data)}
    if len(own) == 1 and own.keys() <= unread.keys():
        return OtherCurves(found := _as_curves(own, data), next(iter(found), None))
    return OtherCurves({})


@np.errstate(all="ignore")
def is_like_an_account(values: Floats) -> bool:
    """Returns, or a worth that stays positive and does not swing about a mean."""
    if _steps_in(values) >= _STEPS_OF_A_TOTAL:
        return is_like_returns(values)
    return bool(np.nanmin(values) > 0) and _steps_in(values) < _STEPS_OF_AN_ACCOUNT


def _is_named_as_gain(steps: Steps) -> bool:
    """Also `value` in the frame `portfolio`."""
    return names.is_gain(steps[-1]) or names.is_gain("".join(steps))


def _is_among(values: Floats, known: History, *only: str) -> bool:
    curves = (each for name, each in known.curves.items() if name in only or not only)
    return any(np.array_equal(values, each, equal_nan=True) for each in curves)


def _as_curves(series: dict[Steps, Floats], data: Data) -> dict[Steps, bool]:
    """Those that follow the market bar by bar. Profit that is booked as a trade ends does not."""
    curves = {}
    for steps, values in series.items():
        known, is_total = values[np.isfinite(values)], _steps_in(values) < _STEPS_OF_A_TOTAL
        gains = np.diff(known) if is_total else known
        is_marked = ((gains[1:] != 0) & (gains[:-1] != 0)).sum() > np.count_nonzero(gains) / 2
        if is_marked and goes_both_ways(gains) and not is_market(values, data):
            curves[steps] = is_total
    return curves


def _steps_in(values: Floats) -> float:
    known = values[np.isfinite(values)]
    return float(np.diff(known).std() / known.std()) if len(known) > 1 else np.inf
