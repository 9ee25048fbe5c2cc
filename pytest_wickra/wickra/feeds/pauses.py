"""Where rows that come at a steady pace stay away, as when a month's file is missing."""

import numpy as np

from pytest_wickra.data.notes import Mask
from pytest_wickra.wickra.feeds.bar_times import BarTimes, Ints, steps_between

_HOUR = 3600 * 10**9
# A single row shows no pace, so that of most venues' funding is assumed.
_ASSUMED_PACE = 8 * _HOUR


def is_overdue(times: Ints, bars: BarTimes) -> Mask:
    """The bars at whose end the last row is older than the usual step, and than an hour."""
    steps = steps_between(times)
    pace = max(int(steps[len(steps) // 2]), _HOUR) if len(steps) else _ASSUMED_PACE
    last = np.append(bars.opens[0], times)[np.searchsorted(times, bars.ends)]
    # An eighth allows for stamps that are late, and for months of different lengths.
    is_late: Mask = bars.ends - last > pace + pace // 8
    return is_late
