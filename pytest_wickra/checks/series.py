"""The series of a report, in whatever shape it states them, and their place on the bars."""

import datetime as dt
import re
from collections.abc import Iterator
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from pytest_wickra.report import names
from pytest_wickra.report.conventions import Floats
from pytest_wickra.report.timeline import NO_BAR, Bars, Timeline
from pytest_wickra.report.trades import as_floats
from pytest_wickra.support.dates import ticks_per_second

# The keys that lead to a series.
Steps: TypeAlias = tuple[str, ...]
# For each curve, whether it is a running total such as the equity, and not a gain by bar.
IsTotal: TypeAlias = dict[Steps, bool]

_NOT_BY_BAR = (*names.TRADES, *names.FILLS, *names.ORDERS, *names.METRICS)
_ROW_LABELS = (*names.FILL_TIME, "bar")
# In the long form. A stacked series has the column `value`.
_AMOUNT = (*names.SIZE, "amount", "position", "weight", "value")
_DAY = dt.timedelta(days=1)
_OFFSET = re.compile(r"(Z|[+-]\d\d:\d\d)$")


class Stated(NamedTuple):
    """One series, as the report has it."""

    # In the long form, the last two are its instrument and its column.
    steps: Steps
    times: list[Any] | None
    cells: list[Any]
    # In the long form, which has a row for each time and instrument.
    is_long: bool = False


def series_in(value: Any, timeline: Timeline, steps: Steps = ()) -> Iterator[Stated]:
    """From a list, an object by time, rows in the wide or the long form, or a mapping of those."""
    if steps and _is_named(steps[-1], _NOT_BY_BAR):
        return
    if type(value) is dict:
        # Numbered records may be rows or instruments. Both are read, so that neither is missed.
        is_either, is_by_time = _are_numbered_records(value), _is_by_time(value, timeline)
        if is_by_time or (is_either and _have_named_fields(value)):
            yield from _split(Stated(steps, list(value), list(value.values())))
        if is_either or not is_by_time:
            for key, member in value.items():
                yield from series_in(member, timeline, (*steps, key))
    elif type(value) is list and set(map(type, value)) == {dict}:
        yield from _columns_of_rows(with_named_levels(value), steps)
    elif type(value) is list:
        yield from _split(Stated(steps, None, value))


def _is_named(key: str, among: tuple[str, ...]) -> bool:
    """`DT`, `BAR` and `STATS` are tickers."""
    return names.bare(key) in among and not key.isupper()


def _are_numbered_records(mapping: dict[str, Any]) -> bool:
    """Whether its keys count up, and its members are mappings."""
    keys = list(mapping)
    if set(map(type, mapping.values())) != {dict} or not keys[0].isdecimal():
        return False
    first = int(keys[0])
    return keys == list(map(str, range(first, first + len(keys))))


def _have_named_fields(records: dict[str, dict[str, Any]]) -> bool:
    return any(not names.is_row_label(key) for record in records.values() for key in record)


def _is_by_time(mapping: dict[str, Any], timeline: Timeline) -> bool:
    """Whether its keys are times or rows. Instruments go by numbers too, as in Tokyo."""
    keys = list(mapping)
    if not keys or not all(map(names.is_row_label, keys)):
        return False
    sizes = [len(member) for member in mapping.values() if type(member) in (dict, list)]
    if not sizes:
        return True
    counts_rows = keys == list(map(str, range(len(keys)))) and len(keys) > max(sizes)
    return counts_rows or bool((timeline.bars_at(keys) != NO_BAR).any())


def _columns_of_rows(rows: list[dict[str, Any]], steps: Steps) -> Iterator[Stated]:
    keys = dict.fromkeys(key for row in rows for key in row)
    time_key, name_key = (
        names.find_key(keys, each) for each in (names.FILL_TIME, names.INSTRUMENT)
    )
    if steps and names.find_key(keys, names.ENTRY):
        return  # Trades, unless the caller has handed over these very rows.
    labels = [key for key in keys if _is_named(key, _ROW_LABELS)]
    by_instrument: dict[tuple[str, ...], list[dict[str, Any]]] = {}
    for row in rows:
        by_instrument.setdefault((str(row.get(name_key)),) if name_key else (), []).append(row)
    for instrument, own in by_instrument.items():
        times = [row.get(time_key) for row in own] if time_key else None
        for key in keys:
            if key not in (time_key, name_key, *labels):
                cells = [row.get(key) for row in own]
                yield from _split(Stated((*steps, *instrument, key), times, cells, bool(name_key)))


def _split(series: Stated) -> Iterator[Stated]:
    """A cell may hold several values, such as the weights of all instruments."""
    if {dict, list}.isdisjoint(map(type, series.cells)):
        yield series
        return
    rows = [dict(enumerate(cell)) if type(cell) is list else cell for cell in series.cells]
    rows = [row if type(row) is dict else {} for row in rows]
    for key in dict.fromkeys(key for row in rows for key in row):
        cells = [row.get(key) for row in rows]
        yield from _split(Stated((*series.steps, str(key)), series.times, cells))


def with_named_levels(value: Any) -> Any:
    """Names the levels of an index of dates and instruments, as `stack()` may not have."""
    if not (type(value) is list and value and type(value[0]) is dict):
        return value
    keys = {
        "date" if names.is_row_label(label) else "instrument": key
        for key in ("level_0", "level_1")
        if type(label := value[0].get(key)) is str
    }
    renamed = {key: name for name, key in keys.items() if name not in value[0]}
    if not renamed or set(map(type, value)) != {dict}:
        return value
    return [{renamed.get(key, key): cell for key, cell in row.items()} for row in value]


def numbers_by_bar(stated: Any, timeline: Timeline) -> dict[str, Floats]:
    """By instrument, or under "" for a lone series. NaN at bars that the report leaves out."""
    found = list(series_in(stated, timeline))
    amount = names.find_key((each.steps[-1] for each in found if each.is_long), _AMOUNT)
    wide, long = dict[str, Floats](), dict[str, Floats]()
    for steps, times, cells, is_long in found:
        if (numbers := _placed(times, cells, timeline)) is None:
            continue
        if not is_long:
            wide[".".join(steps)] = numbers
        elif steps[-1] == amount:
            long[".".join(steps[:-1])] = numbers
    # In the long form, an instrument that has no row at a listed time is not held.
    is_listed = np.isfinite(list(long.values())).any(axis=0)
    return wide | {
        name: np.where(is_listed & np.isnan(each), 0, each) for name, each in long.items()
    }


def all_numbers_by_bar(report: dict[str, Any], timeline: Timeline) -> dict[Steps, Floats]:
    return {
        (key, name) if name else (key,): numbers
        for key, stated in report.items()
        if not _is_named(key, _NOT_BY_BAR)
        for name, numbers in numbers_by_bar(stated, timeline).items()
    }


def _placed(times: list[Any] | None, values: list[Any], timeline: Timeline) -> Floats | None:
    numbers = as_floats(values)
    if np.isnan(numbers).all():
        return None
    if times is None:
        return numbers if len(numbers) == len(timeline) else None
    bars = timeline.bars_at(times)
    is_placed = (bars != NO_BAR) & (bars < len(timeline))
    placed = np.full(len(timeline), np.nan)
    placed[bars[is_placed]] = numbers[is_placed]
    return placed if is_placed.any() else None


class DayTimeline(Timeline):
    """Places times that are all midnights at the last bar of each day.

    A series by dates, such as a daily curve of hourly bars, is what is known as each day ends.
    """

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
        is_local = type(time) is str and not time.isdecimal() and not _OFFSET.search(time)
        local = moment.replace(tzinfo=self._zone) if is_local else moment.astimezone(self._zone)
        return next((each for each in (local, moment) if each.time() == dt.time()), None)
