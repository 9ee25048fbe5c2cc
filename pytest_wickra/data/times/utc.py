"""From a table's time columns to the instant, in UTC, of each row."""

import datetime as dt
from dataclasses import replace
from zoneinfo import ZoneInfo

import msgspec
import numpy as np
import pyarrow as pa
import tzdata

from pytest_wickra.data import arrays
from pytest_wickra.data.limits import OUT_OF_RANGE
from pytest_wickra.data.notes import AS_WRITTEN, OR_DATA, Notes, first, listed, quoted
from pytest_wickra.data.options import ReadOptions, find_zone
from pytest_wickra.data.raw_table import Column, RawTable
from pytest_wickra.data.times import (
    DAY,
    DAY_MICROS,
    MICROS,
    NANOS,
    NO_OFFSET,
    Integers,
    Stamps,
    TimeColumns,
)
from pytest_wickra.data.times.epochs import check_float32, time_numbers
from pytest_wickra.data.times.mentions import mentioned_zone, zone_of_heading
from pytest_wickra.data.times.stamps import read_stamps
from pytest_wickra.data.times.zones import Series, local_midnights, utc_offsets
from pytest_wickra.errors import DatasetError
from pytest_wickra.support.dates import ticks_per_second

_LARGEST_SECOND = 2**63 // NANOS - 1


def read_nanoseconds(
    raw: RawTable,
    found: TimeColumns,
    ticker: int | None,
    options: ReadOptions,
    notes: Notes,
    *,
    of_bars: bool = False,
) -> Integers:
    """Bars start on whole seconds and each has a time of its own, unlike the rows of any table."""
    if options.time_unit == "as_written":
        raise DatasetError("a table's times are instants, so time_unit cannot be 'as_written'")
    column, clock = _columns(raw, found)
    stamps = read_stamps(column, clock, options, notes)
    _check_range(stamps.micros // MICROS, column)
    is_local = (stamps.offsets == NO_OFFSET).all() and (stamps.micros % DAY_MICROS).any()
    if is_local and not (options.timezone or stamps.zone_names):
        zone = zone_of_heading((clock or column).label)
        if zone and notes.revise(f"the heading of the times gives their zone, {zone}"):
            options = msgspec.structs.replace(options, timezone=zone)
    fraction: Integers | int
    if of_bars:
        wall, fraction, series = _whole_seconds(stamps, column, options, notes), 0, None
    else:
        _check_options(stamps, column, options, notes)
        exact = stamps.micros * 1000 + stamps.nanos
        (wall, fraction), series = np.divmod(exact, NANOS), Series(exact, _tickers(raw, ticker))
        # A nanosecond after midnight must not be taken for a date.
        stamps = replace(stamps, micros=wall * MICROS + np.maximum(fraction // 1000, fraction > 0))
        if options.stamp == "close":
            wall = _whole_seconds(stamps, column, options, notes)
            fraction = np.where(wall * NANOS > exact, 0, fraction)
    mention = mentioned_zone(raw, column, clock)
    seconds = _in_utc(wall, stamps, column, mention, options, notes, series)
    if not stamps.dates_only:  # A date names the bar's day, whichever end of it is meant.
        seconds = _opening_times(seconds, column, options, notes)
    _check_range(seconds, column)
    nanos: Integers = seconds * NANOS + fraction
    return nanos


def _columns(raw: RawTable, found: TimeColumns) -> tuple[Column, Column | None]:
    column = raw.column(found.time)
    if pa.types.is_float32(raw.values[found.time].type):
        check_float32(column)
    return column, None if found.clock is None else raw.column(found.clock)


def times_as_written(
    raw: RawTable, found: TimeColumns, options: ReadOptions, notes: Notes
) -> Integers | None:
    """The integers of a native file, or of one whose option says so, whatever they count."""
    column, _ = _columns(raw, found)
    if options.time_unit == "as_written":
        time = time_numbers(column)
        if time.dtype.kind != "i":
            raise column.refusal(first(time % 1 != 0), "is not an integer, as 'as_written' needs")
        return _opening_times(time, column, options, notes)
    is_stated = options.time_unit or options.date_order or options.time_format
    if not raw.is_native or is_stated or (integers := column.integers()) is None:
        return None
    notes.inferred.append(AS_WRITTEN)
    if options.timezone:
        notes.warnings.append(f"the option timezone is not used for {AS_WRITTEN}")
    return _opening_times(integers, column, options, notes)


def _check_range(seconds: Integers, column: Column) -> None:
    if (outside := np.abs(seconds) > _LARGEST_SECOND).any():
        raise column.refusal(first(outside), OUT_OF_RANGE)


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


def _tickers(raw: RawTable, ticker: int | None) -> Integers:
    if ticker is None:
        return np.zeros(len(raw.places.numbers), np.int64)
    tickers = raw.column(ticker).values.dictionary_encode(null_encoding="encode")
    return arrays.to_numpy(tickers.indices, np.int32).astype(np.int64)


def _in_utc(
    wall: Integers,
    stamps: Stamps,
    column: Column,
    mention: str | None,
    options: ReadOptions,
    notes: Notes,
    series: Series | None,
) -> Integers:
    """From the stamps' whole seconds. `series` is for a table, whose rows may share a time."""
    zoneless = stamps.offsets == NO_OFFSET
    if not (stamps.micros % DAY_MICROS).any():
        if not zoneless.all() and stamps.offsets.any():
            notes.inferred.append("daily bars at local midnight keep their date")
        return wall
    zone = _zone(stamps, options)
    offsets = stamps.offsets.copy()
    if zone is not None and zoneless.any():
        local = column.pick(zoneless)
        if series is not None:
            series = Series(series.nanos[zoneless], series.ticker[zoneless])
        offsets[zoneless] = utc_offsets(wall[zoneless], zone, local, options.repeated_hour, series)
    elif zoneless.any():
        # They are UTC by default, but not against what the file itself says.
        fix = "set the option timezone to its zone, like 'America/New_York', '-05:00' or 'UTC'"
        if mention := min(stamps.zone_names, default=mention):
            cause = f"may be a local time, as the file mentions {quoted(mention, most=200)}"
            notes.doubts.append(str(column.refusal(first(zoneless), f"{cause}; {fix}")))
        if stamps.offsets[~zoneless].any():
            raise column.refusal(first(zoneless), f"has no offset, though other times do; {fix}")
        notes.inferred.append("times have no zone: read as UTC (the option timezone sets another)")
        offsets[:] = 0
    instants = wall - offsets
    dates = local_midnights(instants, zone) if zone else None
    if isinstance(zone, ZoneInfo) and (zoneless.any() or dates is not None):
        notes.zone_rules = tzdata.IANA_VERSION
        notes.inferred.append(f"times are in {zone}, by the rules of tzdata {notes.zone_rules}")
    if dates is not None:
        notes.inferred.append(f"daily bars at midnight in {zone} keep their date")
        return dates
    if len(instants) > 1 and np.abs(np.diff(instants)).min() >= DAY - 3600:
        hint = "if it is a local midnight, the option timezone makes it the date"
        notes.inferred.append(f"daily bars keep their time of day ({hint})")
    return instants


def _opening_times(
    closes: Integers, column: Column, options: ReadOptions, notes: Notes
) -> Integers:
    """For a file that stamps each bar when it ends. Times kept as written may be in any unit."""
    if options.stamp != "close":
        return closes
    ticks = ticks_per_second(int(closes.max()))
    if ticks > 1 and (closes % ticks >= 0.999 * ticks).all():
        closes = (closes // ticks + 1) * ticks  # The bar's last instant stands for its end.
    ends, position = np.unique(closes, return_inverse=True)
    gaps = np.diff(ends)
    bar_length = (options.bar_seconds or 0) * ticks
    if not bar_length:
        lengths, counts = np.unique(gaps, return_counts=True)
        if not len(gaps) or counts.argmax() != 0 or (lengths % lengths[0]).any():
            row = first(position == gaps.argmin() + 1) if len(gaps) else 0
            cause = "ends a bar whose length the spacing of the file does not show"
            raise column.refusal(row, f"{cause}; set the option bar_seconds")
        bar_length = int(lengths[0])
        notes.inferred.append(f"stamps move back by one bar of {bar_length / ticks:,.9g} seconds")
    opens = ends - bar_length
    # A bar cut short by the end of a session opens when the one before it closes.
    opens[1:] = np.maximum(opens[1:], ends[:-1])
    return opens[position]


def _whole_seconds(stamps: Stamps, column: Column, options: ReadOptions, notes: Notes) -> Integers:
    seconds, fraction = stamps.micros // MICROS, stamps.micros % MICROS
    # Some vendors stamp a bar's last millisecond or last second instead of its end.
    last_instant = fraction >= 999_000
    if options.stamp == "close":
        return np.where(last_instant | (seconds % 60 == 59).all(), seconds + 1, seconds)
    # The last nanosecond has been rounded up to the next second.
    if options.stamp is None and (last_instant | (fraction == 0) & (stamps.nanos == -1)).all():
        raise column.refusal(0, "looks like the end of a bar; set the option stamp to 'close'")
    if options.stamp is None and fraction.any():
        cause = "has a fraction of a second, and candles count whole seconds"
        fix = f"set the option stamp to 'open' if the bar opens in that second, {OR_DATA}"
        notes.doubts.append(str(column.refusal(first(fraction > 0), f"{cause}; {fix}")))
    return seconds


def _zone(stamps: Stamps, options: ReadOptions) -> dt.tzinfo | None:
    names = sorted(stamps.zone_names)
    regions = [name for name in names if "/" in name]
    if regions and len(names) > 1:
        raise DatasetError(f"the times are in several zones ({listed(names)}); export them in one")
    if (stamps.offsets != NO_OFFSET).all():
        return find_zone(options.timezone or (names[0] if names else "UTC"))
    # Abbreviations are not looked up: CST and IST each stand for three zones.
    written = find_zone(regions[0]) if regions else None
    return written or (find_zone(options.timezone) if options.timezone else None)
