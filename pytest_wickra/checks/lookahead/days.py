"""A series by dates, such as a daily curve of hourly bars, is what is known as each day ends."""

import datetime as dt
from contextlib import suppress
from typing import Any
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import numpy as np

from pytest_wickra.data.frames import zone_name
from pytest_wickra.inputs import Inputs
from pytest_wickra.report.timeline import NO_BAR, Bars, Timeline
from pytest_wickra.support.dates import ticks_per_second

_DAY = dt.timedelta(days=1)


def zone_of(inputs: Inputs) -> dt.tzinfo:
    """That of the first frame that has a named one, or else UTC."""
    for name in filter(None, map(zone_name, inputs.tables.values())):
        with suppress(ZoneInfoNotFoundError, ValueError):
            return ZoneInfo(name)
    return dt.UTC


class DayTimeline(Timeline):
    """Places times that are all midnights at the last bar of each day."""

    def __init__(self, times: Bars, zone: dt.tzinfo) -> None:
        super().__init__(times)
        self._zone, self._ticks = zone, ticks_per_second(int(times[0]))

    def bars_at(self, times: list[Any]) -> Bars:
        if not times or not np.any(self.times % (86_400 * self._ticks)):
            return super().bars_at(times)
        days = []
        for time in times:
            if (start := self._midnight(time)) is None:
                return super().bars_at(times)
            days.append((start.timestamp(), (start + _DAY).timestamp()))
        starts, ends = np.array(days, dtype=np.int64).T * self._ticks
        bars = self.times.searchsorted(ends) - 1
        # A Sunday may stand for the week that it ends, but takes no bar from a Friday before it.
        is_placed = (self.times[bars] >= starts) | (np.diff(bars, prepend=NO_BAR) != 0)
        return np.where(is_placed, bars, NO_BAR)

    def _midnight(self, time: Any) -> dt.datetime | None:
        parsed = self.parse(time)
        if not parsed or parsed % (60 * self._ticks):
            return None
        moment = dt.datetime(1970, 1, 1, tzinfo=dt.UTC) + dt.timedelta(0, parsed // self._ticks)
        # Text without a zone is on the data's own clock.
        is_local = type(time) is str and not time.isdecimal() and not time.endswith("Z")
        local = moment.replace(tzinfo=self._zone) if is_local else moment.astimezone(self._zone)
        return next((each for each in (local, moment) if each.time() == dt.time()), None)
