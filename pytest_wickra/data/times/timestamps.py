"""What a time column says, whatever its notation, before any zone is applied."""

import re
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pytest_wickra.data import arrays
from pytest_wickra.data.columns.numbers import is_number
from pytest_wickra.data.notes import Notes
from pytest_wickra.data.options import ReadOptions
from pytest_wickra.data.raw_table import Column
from pytest_wickra.data.times import DAY_MICROS, NO_OFFSET, Stamps
from pytest_wickra.data.times.dates import check_day_and_month, date_readings, read_dates
from pytest_wickra.data.times.epochs import epoch_times, number_stamps
from pytest_wickra.data.times.time_of_day import read_clocks

_BETWEEN = " \tT_,;@\N{NO-BREAK SPACE}-"
_CLOCK_START = rf"[{_BETWEEN}]+(?:[0-9]{{1,2}}(?::[0-9]{{2}}|[ -]?[AaPp]\.?[Mm])|[0-9]{{6}})"
# After eight digits, four more are a clock; anywhere else they are a year.
_CLOCK_START_AFTER_DIGITS = f"[{_BETWEEN}]+[0-9]"
_EPOCH = re.compile(r"-?[0-9]{8,19}([.,][0-9]*)?|[0-9][.,][0-9]+[eE]\+?(0?9|1[0-8])")


def is_stamp(cell: str) -> bool:
    """Whether a cell, seen alone, looks like a date, a date with a time, or an epoch."""
    if _EPOCH.fullmatch(cell):
        return True
    if len(cell) > 100 or is_number(cell):
        return False
    return bool(date_readings(re.split(_clock_start(cell), cell, maxsplit=1)[0]))


def read_stamps(column: Column, clock: Column | None, options: ReadOptions, notes: Notes) -> Stamps:
    """`clock` holds the times of day where the file keeps them apart from the dates."""
    stamps = _read_column(column, options, notes)
    check_day_and_month(stamps.micros // DAY_MICROS, column, options.date_order, notes)
    if clock is None or (stamps.micros % DAY_MICROS).any():
        return stamps
    if not arrays.is_text(clock.values):
        if pa.types.is_timestamp(clock.values.type):
            raise clock.refusal(0, "is not a time of day")
        clock = replace(clock, values=clock.values.cast(pa.string()))
    clocks = read_clocks(clock, alone=True)
    return Stamps(stamps.micros + clocks.micros, clocks.offsets, clocks.zone_names)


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
