"""A table's times: read as those of candles are, but to the nanosecond."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pytest_wickra.data import arrays
from pytest_wickra.data.notes import Notes, first
from pytest_wickra.data.options import ReadOptions
from pytest_wickra.data.raw_table import Column, RawTable
from pytest_wickra.data.tables.time_column import TimeColumns
from pytest_wickra.data.times import MICROS, NANOS, NO_OFFSET, Integers, Stamps
from pytest_wickra.data.times.daylight_saving import Series
from pytest_wickra.data.times.epochs import check_float32
from pytest_wickra.data.times.mentions import mentioned_zone
from pytest_wickra.data.times.timestamps import read_stamps
from pytest_wickra.data.times.utc import opening_times, seconds_in_utc, whole_seconds
from pytest_wickra.errors import DatasetError

OUT_OF_RANGE = "is outside 1677-09-22 to 2262-04-11, the times that a table can hold"
_LARGEST_SECOND = 2**63 // NANOS - 1
_FRACTION = "[.,](?P<fraction>[0-9]{1,12})"
# Six digits that open a cell are a clock only in a column of clocks; elsewhere they are a count.
_IN_CLOCK = "(?P<clock>:[0-9]{2}:[0-9]{2}|^[0-9]{6})" + _FRACTION
_IN_STAMP = "(?P<clock>:[0-9]{2}:[0-9]{2}|(?:[ T]|[0-9][_-])[0-9]{6})" + _FRACTION


def read_nanoseconds(
    raw: RawTable, found: TimeColumns, ticker: int | None, options: ReadOptions, notes: Notes
) -> Integers:
    """Since 1970 in UTC, in file order."""
    if options.time_unit == "as_written":
        raise DatasetError("a table's times are instants, so time_unit cannot be 'as_written'")
    column = raw.column(found.time)
    clock = None if found.clock is None else raw.column(found.clock)
    if pa.types.is_float32(raw.values[found.time].type):
        check_float32(column)
    stamps = _exact_stamps(column, clock, options, notes)
    _check_options(stamps, column, options, notes)
    if (outside := np.abs(stamps.micros // MICROS) > _LARGEST_SECOND).any():
        raise column.refusal(first(outside), OUT_OF_RANGE)
    exact = stamps.micros * 1000 + stamps.nanos
    wall, fraction = np.divmod(exact, NANOS)
    # A nanosecond after midnight must not be taken for a date.
    stamps = replace(stamps, micros=wall * MICROS + np.maximum(fraction // 1000, fraction > 0))
    if options.stamp == "close":
        wall = whole_seconds(stamps, column, options, notes)
        fraction = np.where(wall * NANOS > exact, 0, fraction)
    mention = mentioned_zone(raw, column, clock)
    series = Series(exact, _series_of_rows(raw, ticker))
    seconds = seconds_in_utc(wall, stamps, column, mention, options, notes, series)
    if options.stamp == "close":
        seconds = opening_times(seconds, column, options.bar_seconds, notes)
    if (outside := np.abs(seconds) > _LARGEST_SECOND).any():
        raise column.refusal(first(outside), OUT_OF_RANGE)
    nanos: Integers = seconds * NANOS + fraction
    return nanos


def _exact_stamps(
    column: Column, clock: Column | None, options: ReadOptions, notes: Notes
) -> Stamps:
    """Every tick has a clock of its own. Without the fractions there are few to parse."""
    holder, pattern = (clock, _IN_CLOCK) if clock else (column, _IN_STAMP)
    if not arrays.is_text(holder.values):
        return read_stamps(column, clock, options, notes)
    found = pc.extract_regex(holder.values, pattern)
    if found.null_count == len(found):
        return read_stamps(column, clock, options, notes)
    digits = pc.coalesce(pc.struct_field(found, "fraction"), arrays.from_strings([""])[0])
    digits = pc.utf8_slice_codeunits(pc.utf8_rpad(digits, 9, "0"), 0, 9)
    whole = replace(holder, values=pc.replace_substring_regex(holder.values, pattern, r"\1"))
    date, time_of_day = (column, whole) if clock else (whole, None)
    stamps = read_stamps(date, time_of_day, options, notes)
    return replace(stamps, nanos=arrays.to_numpy(digits.cast(pa.int64()), np.int64))


def _check_options(stamps: Stamps, column: Column, options: ReadOptions, notes: Notes) -> None:
    unused = dict(notes.unused_options)
    if options.date_order and pa.types.is_timestamp(column.values.type):
        unused["date_order"] = "the file stores its times as timestamps"
    if not (options.timezone or stamps.zone_names) or (stamps.offsets != NO_OFFSET).all():
        unused["repeated_hour"] = "no time is read in a zone whose clocks go back"
    if stamps.dates_only:
        unused |= dict.fromkeys(("timezone", "stamp"), "the times are dates, which stay as written")
    for option, cause in unused.items():
        if getattr(options, option) is not None:
            raise DatasetError(f"the option {option} has no meaning here: {cause}; remove it")


def _series_of_rows(raw: RawTable, ticker: int | None) -> Integers:
    if ticker is None:
        return np.zeros(len(raw.places.numbers), np.int64)
    tickers = raw.column(ticker).values.dictionary_encode(null_encoding="encode")
    return arrays.to_numpy(tickers.indices, np.int32).astype(np.int64)
