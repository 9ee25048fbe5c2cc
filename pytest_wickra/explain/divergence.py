"""The first moment at which two reports differ."""

from typing import Any

import numpy as np

from pytest_wickra.candles import Candles
from pytest_wickra.dates import parse_time, show_time
from pytest_wickra.explain.diff import Difference, Steps
from pytest_wickra.explain.finding import Divergence
from pytest_wickra.runner.compact import times_of


def first_divergence(
    found: list[Difference], trade_time: int | None, old: Any, new: Any, candles: Candles
) -> Divergence | None:
    """The earliest difference that has a time. Noise counts only where there is nothing else."""
    telling = [d for d in found if not d.is_noise] or (found if trade_time is None else [])
    timed = []
    for first in (difference.first or difference for difference in telling):
        times = [
            t for report in (old, new) if (t := time_at(report, first.steps, candles)) is not None
        ]
        if times:
            timed.append((min(times), first))
    # A block of an array with a row per bar is narrower than one of trades that starts earlier.
    by_bar = [pair for pair in timed if _length(new, pair[1].steps) == len(candles)]
    if any(first.what == "block" for _, first in timed):
        timed = by_bar or timed
    time, first_found = min(timed, key=lambda pair: pair[0], default=(None, None))
    if trade_time is not None and (time is None or trade_time < time):
        time, first_found = trade_time, None
    if time is None:
        return None
    bar, date = _bar_at(candles, time), show_time(time)
    if first_found is None or first_found.what != "block":
        return Divergence(bar, time, date, first_found.as_change() if first_found else None)
    last = time_at(new, (*first_found.steps[:-1], first_found.new), candles)
    last = int(candles.time[-1]) if last is None else last
    change = first_found.as_change()
    return Divergence(bar, time, date, change, _bar_at(candles, last), show_time(last))


def time_at(report: Any, steps: Steps, candles: Candles) -> int | None:
    """The time of the row, or the dated key, that `steps` lead through."""
    like = int(candles.time[0])
    value = report
    for step in steps:
        if isinstance(step, str):
            if (time := parse_time(step, like)) is not None:
                return time
            value = value.get(step) if type(value) is dict else None
        elif type(value) is not list or step >= len(value):
            return None
        elif times := times_of(value[step]):
            return parse_time(times[0], like)
        elif len(value) == len(candles):
            return int(candles.time[step])
        else:
            value = value[step]
    return None


def _length(report: Any, steps: Steps) -> int | None:
    """The length of the first array that `steps` lead into."""
    for step in steps:
        if type(report) is not dict:
            break
        report = report.get(step)
    return len(report) if type(report) is list else None


def _bar_at(candles: Candles, time: int) -> int | None:
    """The bar that `time` falls in, if it falls within the candles."""
    if not int(candles.time[0]) <= time <= int(candles.time[-1]):
        return None
    return int(np.searchsorted(candles.time, time, side="right")) - 1
