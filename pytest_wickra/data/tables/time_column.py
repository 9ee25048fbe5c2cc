"""Which column of a table is its time."""

import re
from dataclasses import dataclass

from pytest_wickra.data.columns.layout import holds_clocks, stated_times
from pytest_wickra.data.columns.names import named, squashed
from pytest_wickra.data.columns.numbers import is_number
from pytest_wickra.data.notes import Notes, listed
from pytest_wickra.data.options import ReadOptions
from pytest_wickra.data.raw_table import RawTable
from pytest_wickra.data.times import DAY_MICROS
from pytest_wickra.data.times.time_of_day import is_clock
from pytest_wickra.data.times.timestamps import is_stamp, read_stamps
from pytest_wickra.errors import DatasetError

UNNAMED = re.compile("|unnamed[0-9]*")
# Over numbers, these are as often a ticker or a counter as a time.
_WEAK_NAME = re.compile(".{0,3}|unnamed[0-9]*|data|month|week|period|index|start|begin")
_ROWS_COMPARED = 100


@dataclass(frozen=True)
class TimeColumns:
    time: int
    # The time of day, where it stands apart from the date.
    clock: int | None


def find_time(raw: RawTable, stated: dict[str, int], options: ReadOptions) -> TimeColumns:
    if given := stated_times(stated):
        return TimeColumns(*given)
    free = [at for at in range(len(raw.values)) if at not in stated.values()]
    if raw.names is None:
        time = _by_position(raw, free, options)
        has_clock = time + 1 in free and is_clock(raw.sample(time + 1))
        return TimeColumns(time, time + 1 if has_clock else None)
    time = _by_name(raw, raw.names, free, options)
    clocks = [at for at in free if at != time and _is_clock_column(raw, at, raw.names[at], time)]
    if not clocks or _has_times_of_day(raw, time, options):
        return TimeColumns(time, None)
    if len(clocks) > 1:
        labels = ", ".join(map(raw.label, clocks))
        fix = 'say which with the option columns, like {"date": "NAME", "time": "NAME"}'
        raise DatasetError(f"the time of day may be any of the columns {labels}; {fix}")
    return TimeColumns(time, clocks[0])


def _by_position(raw: RawTable, free: list[int], options: ReadOptions) -> int:
    stamps = [at for at in free if is_stamp(raw.sample(at))]
    if 0 in stamps or (options.time_unit and not stamps):
        return 0
    return _only_one(raw, [at for at in stamps if _is_spelled(raw, at)] or stamps, options)


def _by_name(raw: RawTable, names: tuple[str, ...], free: list[int], options: ReadOptions) -> int:
    known = [at for columns in named(names, "time") for at in columns if at in free]
    indexes = [at for at in free if UNNAMED.fullmatch(squashed(names[at]))]
    stamps = [at for at in known + indexes if is_stamp(raw.sample(at))]
    strong = [at for at in known if not _WEAK_NAME.fullmatch(squashed(names[at]))]
    if sure := [at for at in stamps if at in strong or _is_spelled(raw, at)]:
        return _only_one(raw, sure, options)
    # Small numbers need the option time_unit, and reading them says so.
    counts = [at for at in strong if is_number(raw.sample(at))]
    counts = [at for at in counts if not holds_clocks(raw, at, names[at])] or counts
    dates = [at for at in free if _is_spelled(raw, at)]
    if counts and (options.time_unit or not dates):
        return _only_one(raw, counts, options)
    timely = [at for at in free if re.search("time|date|stamp", squashed(names[at]))]
    epochs = [at for at in timely if is_stamp(raw.sample(at))]
    return _only_one(raw, dates or stamps or epochs or known[:1], options)


def _is_spelled(raw: RawTable, at: int) -> bool:
    sample = raw.sample(at)
    return not is_number(sample) and is_stamp(sample)


def _is_clock_column(raw: RawTable, at: int, name: str, date: int) -> bool:
    """`ORA` is the time of day in Italian, and a ticker in a panel."""
    if not holds_clocks(raw, at, name) or is_stamp(sample := raw.sample(at)):
        return False
    return squashed(name) == "time" or is_clock(sample) or (at == date + 1 and sample.isdigit())


def _has_times_of_day(raw: RawTable, at: int, options: ReadOptions) -> bool:
    column = raw.column(at, _ROWS_COMPARED)
    try:
        stamps = read_stamps(column.pick(~column.missing()), None, options, Notes())
    except DatasetError:
        return ":" in raw.sample(at)  # The top rows alone may not show the order of the dates.
    return bool((stamps.micros % DAY_MICROS).any())


def _only_one(raw: RawTable, candidates: list[int], options: ReadOptions) -> int:
    where = f"line {raw.header_line}: " if raw.header_line else ""
    example = '{"time": "NAME"}' if raw.names else '{"time": 2}'
    fix = f"say which it is with the option columns, like {example}"
    if not candidates:
        among = f" among {listed(list(raw.names))}" if raw.names else ""
        raise DatasetError(f"{where}no time column{among}; if there is one, {fix}")
    best, *others = candidates
    if not all(_repeats(raw, other, best, options) for other in others):
        labels = ", ".join(map(raw.label, sorted(candidates)[:12]))
        raise DatasetError(f"{where}the time may be any of the columns {labels}; {fix}")
    return best


def _repeats(raw: RawTable, other: int, best: int, options: ReadOptions) -> bool:
    """Whether the other column has only the same times, or their dates, in another notation."""
    columns = raw.column(best), raw.column(other)
    both = ~columns[0].missing() & ~columns[1].missing()
    if not both.any():
        return False
    try:
        time, copy = (read_stamps(c.pick(both), None, options, Notes()) for c in columns)
    except DatasetError:
        return False
    same = (copy.micros == time.micros) | (copy.instants() == time.instants())
    return bool(same.all() or (copy.micros == time.micros // DAY_MICROS * DAY_MICROS).all())
