"""What a time column says, whatever its notation, before any zone is applied."""

import re
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pytest_wickra.datasets import arrays
from pytest_wickra.datasets.columns.numbers import is_number
from pytest_wickra.datasets.notes import Notes, first
from pytest_wickra.datasets.options import ReadOptions, find_zone
from pytest_wickra.datasets.raw_table import Column
from pytest_wickra.datasets.times import DAY_MICROS, MICROS, NO_OFFSET, Stamps
from pytest_wickra.datasets.times.dates import check_day_and_month, date_readings, read_dates
from pytest_wickra.datasets.times.daylight_saving import local_midnights
from pytest_wickra.datasets.times.epochs import epoch_times, number_stamps
from pytest_wickra.datasets.times.mentions import says_utc
from pytest_wickra.datasets.times.time_of_day import read_clocks

_BETWEEN = " \tT_,;@\N{NO-BREAK SPACE}-"
_CLOCK_START = rf"[{_BETWEEN}]+(?:[0-9]{{1,2}}(?::[0-9]{{2}}|[ -]?[AaPp]\.?[Mm])|[0-9]{{6}})"
# After eight digits, four more are a clock; anywhere else they are a year.
_CLOCK_START_AFTER_DIGITS = f"[{_BETWEEN}]+[0-9]"
_EPOCH = re.compile(r"-?[0-9]{8,19}([.,][0-9]*)?|[0-9][.,][0-9]+[eE]\+?(0?9|1[0-8])")
_DATE = "[0-9]{1,4}[./-][0-9]{1,2}[./-][0-9]{1,4}"
# A zone straight after the date, as XML writes it. `2025-03-13-04:00` may also be four o'clock.
_ZONED_DATE = rf"^({_DATE})(Z|(?: ?\+| -)[0-9]{{2}}:?[0-9]{{2}})$"
_DASHED_DATE = rf"^({_DATE})(-(?:0[0-9]|1[0-2]):[03]0)$"


def is_stamp(cell: str) -> bool:
    """Whether a cell, seen alone, looks like a date, a date with a time, or an epoch."""
    if _EPOCH.fullmatch(cell):
        return True
    if len(cell) > 100 or is_number(cell):
        return False
    if zoned := re.match(_ZONED_DATE, cell):
        cell = zoned[1]
    return bool(date_readings(re.split(_clock_start(cell), cell, maxsplit=1)[0]))


def read_stamps(column: Column, clock: Column | None, options: ReadOptions, notes: Notes) -> Stamps:
    """`clock` holds the times of day where the file keeps them apart from the dates."""
    stamps = read_date_column(column, clock, options, notes)
    check_day_and_month(stamps.micros // DAY_MICROS, column, options.date_order, notes)
    if clock is None:
        return stamps
    if (stamps.micros % DAY_MICROS).any():
        _question_unused_clock(stamps, column, clock, notes)
        return stamps
    if not arrays.is_text(clock.values):
        if pa.types.is_timestamp(clock.values.type):
            raise clock.refusal(0, "is not a time of day")
        clock = replace(clock, values=clock.values.cast(pa.string()))
    clocks = read_clocks(clock, alone=True)
    micros = stamps.micros + clocks.micros
    has_zone = clocks.zone_names or (clocks.offsets != NO_OFFSET).any() or says_utc(clock.label)
    # A date's offset is that of its midnight, so the option knows better. And many programs
    # write every date with a Z, which says nothing about the clock.
    if has_zone or options.timezone or not stamps.offsets.any():
        return Stamps(micros, clocks.offsets, clocks.zone_names)
    _check_steady_offsets(stamps, column)
    return Stamps(micros, stamps.offsets, stamps.zone_names)


def read_date_column(
    column: Column, clock: Column | None, options: ReadOptions, notes: Notes
) -> Stamps:
    """Without the times of `clock`, which only shows that this column may hold dates."""
    if _has_zoned_dates(column, clock):
        pattern, midnight = f"{_ZONED_DATE}|{_DASHED_DATE}", r"\1\3 00:00\2\4"
        values = pc.replace_substring_regex(column.values, pattern, midnight)
        stamps = _read_column(replace(column, values=values), options, notes)
        return replace(stamps, dates_only=not (stamps.micros % DAY_MICROS).any())
    stamps = _read_column(column, options, notes)
    name = getattr(column.values.type, "tz", None)
    if clock is None or not name or not (zone := find_zone(name)):
        return stamps
    # Arrow stores a local midnight as its instant in UTC.
    seconds, fraction = np.divmod(stamps.micros, MICROS)
    instants, index = np.unique(seconds, return_inverse=True)
    if fraction.any() or (dates := local_midnights(instants, zone)) is None:
        return stamps
    dates = dates[index]
    if "/" in name:
        return Stamps(dates * MICROS, np.full_like(dates, NO_OFFSET), stamps.zone_names)
    return Stamps(dates * MICROS, dates - seconds)


def _has_zoned_dates(column: Column, clock: Column | None) -> bool:
    if not arrays.is_text(column.values) or not len(column.values):
        return False
    if clock and (dashed := re.match(_DASHED_DATE, column.cell(0))):
        return not clock.cell(0).zfill(5).startswith(dashed[2][1:])
    return bool(re.match(_ZONED_DATE, column.cell(0)))


def _question_unused_clock(stamps: Stamps, column: Column, clock: Column, notes: Notes) -> None:
    """`2025-03-13T04:00Z` beside `09:30` may be a date: midnight in New York, written in UTC."""
    is_daily = (np.diff(np.unique(stamps.micros)) >= DAY_MICROS - 3600 * MICROS).all()
    if not is_daily or not arrays.is_text(column.values) or is_number(column.cell(0)):
        return
    hour, minute = divmod(int(stamps.micros[0] % DAY_MICROS) // (60 * MICROS), 60)
    if stamps.offsets[0] != NO_OFFSET and f"{hour}:{minute:02}" not in clock.cell(0):
        cause = f"column {clock.label} is not used, as {column.evidence(0)} has a time of day"
        fix = 'if that is the time, set the option columns to {"time": "NAME"}; else export dates'
        notes.warnings.append(f"{cause}; {fix}")


def _check_steady_offsets(dates: Stamps, column: Column) -> None:
    """One offset cannot hold for the whole of a day on which the clocks change."""
    if (dates.offsets == NO_OFFSET).any():
        return
    midnights = dates.instants()
    known, hour = np.unique(midnights), 3600 * MICROS
    ends = known + DAY_MICROS
    is_uneven = np.isin(ends - hour, known) | np.isin(ends + hour, known)
    # A day with both offsets has that of each row's own time.
    has_both = np.isin(known - hour, known) | np.isin(known + hour, known)
    if len(changes := known[is_uneven & ~has_both & ~np.isin(ends, known)]):
        cause = "has another offset than the next day, so that of its times of day is unclear"
        fix = "set the option timezone to a name like 'America/New_York'"
        raise column.refusal(first(midnights == changes[0]), f"{cause}; {fix}")


def _read_column(column: Column, options: ReadOptions, notes: Notes) -> Stamps:
    is_typed = pa.types.is_timestamp(kind := column.values.type)
    is_spelled = arrays.is_text(column.values) and not is_number(column.cell(0))
    if options.time_unit and (is_typed or is_spelled):
        notes.unused("time_unit", "the times are dates")
    if is_typed:
        counts = arrays.to_numpy(column.values, np.int64)
        micros, nanos = epoch_times(column, counts, kind.unit, Notes())
        if kind.tz:
            return Stamps(micros, np.zeros_like(micros), frozenset([kind.tz]), nanos=nanos)
        return Stamps(micros, np.full_like(micros, NO_OFFSET), nanos=nanos)
    if is_spelled:
        return _spelled(column, options.date_order, notes)
    return number_stamps(column, options.time_unit, options.date_order, notes)


def _spelled(column: Column, order: str | None, notes: Notes) -> Stamps:
    """A million minute bars have a few thousand different dates and clocks: parse those."""
    dates, rest = arrays.split_before(column.values, _clock_start(column.cell(0)))
    days = read_dates(replace(column, values=dates), order, notes)
    clock = replace(column, values=pc.utf8_ltrim(rest, _BETWEEN))
    clocks = read_clocks(clock)
    dates_only = not pc.max(pc.binary_length(clock.values)).as_py()
    return Stamps(days * DAY_MICROS + clocks.micros, clocks.offsets, clocks.zone_names, dates_only)


def _clock_start(cell: str) -> str:
    return _CLOCK_START_AFTER_DIGITS if re.match("[0-9]{8}", cell) else _CLOCK_START
