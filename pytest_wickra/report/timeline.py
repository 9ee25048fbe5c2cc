"""Places the times that a report states on the bars that it was made from."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from pytest_wickra.support.dates import parse_time, ticks_per_second

Bars: TypeAlias = NDArray[np.int64]

# The bar of a time that the candles do not cover.
NO_BAR = -1
_A_TIME_IN_SECONDS = 10**9


class Timeline:
    """Without the times of bars it has none, and its times are in seconds."""

    def __init__(self, times: Bars | None) -> None:
        self.times = np.zeros(0, np.int64) if times is None else times
        self._first = int(self.times[0]) if len(self.times) else _A_TIME_IN_SECONDS

    def __len__(self) -> int:
        return len(self.times)

    def parse(self, time: Any) -> int | None:
        """A number or ISO text, in the unit of the candles."""
        if type(time) is str and time.isdecimal() and len(time) < 20:
            time = int(time)  # It was the key of an object.
        return parse_time(time, self._first)

    def of_nanoseconds(self, times: Bars) -> Bars:
        return times // (10**9 // ticks_per_second(self._first))

    def bar_at(self, time: int) -> int | None:
        """None for a time outside the candles or in a gap, as that of a bar that was dropped."""
        if not len(self) or not self._first <= time <= int(self.times[-1]):
            return None
        bar = int(np.searchsorted(self.times, time, side="right")) - 1
        since_open = time - int(self.times[bar])
        return bar if not since_open or since_open < np.diff(self.times).min() else None

    def bars_at(self, times: list[Any]) -> Bars:
        """The bar within which each time falls; for None, one past the last bar."""
        if not times or not len(self):
            return np.full(len(times), NO_BAR)
        try:
            moments = np.array(times)
        except ValueError:
            return np.full(len(times), NO_BAR)
        if moments.dtype.kind == "i" and moments.ndim == 1:
            if np.array_equal(moments, self.times):
                return np.arange(len(self))
            bars = np.searchsorted(self.times, moments, side="right") - 1
            if np.array_equal(self.times[bars], moments):
                return bars
        first, end = self._first, int(self.times[-1]) + int(np.diff(self.times).max(initial=1))
        parsed = map(self.parse, times)
        within = [first - 1 if at is None or not first <= at < end else at for at in parsed]
        bars = np.searchsorted(self.times, within, side="right") - 1
        return np.where([time is None for time in times], len(self), bars)
