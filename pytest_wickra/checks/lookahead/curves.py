"""The account's curve in a report that calls it neither `equity` nor `returns`."""

from typing import Any, NamedTuple

import numpy as np

from pytest_wickra.checks.lookahead.data import Data
from pytest_wickra.checks.lookahead.gains import find_gains, goes_both_ways
from pytest_wickra.checks.lookahead.history import EQUITY, History, parts_of
from pytest_wickra.checks.series import DayTimeline, Steps, all_numbers_by_bar
from pytest_wickra.report import names
from pytest_wickra.report.conventions import Floats


class OtherCurves(NamedTuple):
    # Each is True if it is a running total.
    found: dict[Steps, bool]
    # Whether the report is one series that may as well be a position or a signal.
    may_be_signal: bool = False


def other_curves(report: dict[str, Any], known: History, data: Data) -> OtherCurves:
    """By what they do, else by their names, else because there is nothing else."""
    series = all_numbers_by_bar(parts_of(report), DayTimeline(data.times, data.zone))
    # `returns` may be the market's, and `nav` a fund's price.
    if gains := find_gains(series, data):
        is_read = any(_is_among_curves(series[steps], known) for steps in gains)
        return OtherCurves({} if is_read else {steps: gains[steps].is_total for steps in gains})
    if known.lists_fills or EQUITY in known.curves:
        return OtherCurves({})
    marked = [steps for steps in series if _is_marked(series[steps])]
    named = list(filter(_is_named_as_gain, marked))
    may_be_signal = not named and not known.has_series and len(series) == 1
    chosen = marked if may_be_signal else named
    return OtherCurves({steps: _is_total(series[steps]) for steps in chosen}, may_be_signal)


def _is_named_as_gain(steps: Steps) -> bool:
    """Also `value` in the frame `portfolio`."""
    return names.is_gain(steps[-1]) or names.is_gain("".join(steps))


def _is_among_curves(values: Floats, known: History) -> bool:
    return any(np.array_equal(values, each, equal_nan=True) for each in known.curves.values())


def _is_total(values: Floats) -> bool:
    """A running total changes by little from bar to bar, and a return by all that it is."""
    known = values[np.isfinite(values)]
    return len(known) > 1 and bool(np.diff(known).std() < 0.7 * known.std())


def _is_marked(values: Floats) -> bool:
    """Whether it follows the market bar by bar. Profit that is booked as a trade ends does not."""
    known = values[np.isfinite(values)]
    gains = np.diff(known) if _is_total(values) else known
    moves = gains != 0
    return goes_both_ways(gains) and bool((moves[1:] & moves[:-1]).sum() > moves.sum() / 2)
