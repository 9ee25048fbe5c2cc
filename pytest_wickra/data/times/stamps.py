"""What a time column says, whatever its notation, before any zone is applied."""

import datetime as dt
import re
from dataclasses import replace
from functools import lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pytest_wickra.data import arrays
from pytest_wickra.data.notes import Notes, first
from pytest_wickra.data.numbers import is_number
from pytest_wickra.data.options import ReadOptions, find_zone, parse_time
from pytest_wickra.data.raw_table import Column
from pytest_wickra.data.times import DAY, DAY_MICROS, MICROS, NO_OFFSET, Integers, Stamps
from pytest_wickra.data.times.dates import (
    date_readings,
    doubt_day_and_month,
    doubt_periods,
    is_period,
    read_dates,
    unreadable_times,
)
from pytest_wickra.data.times.epochs import epoch_times, number_stamps

_BETWEEN = " \tT_,;@\N{NO-BREAK SPACE}-"
_CLOCK_START = rf"[{_BETWEEN}]+(?:[0-9]{{1,2}}(?::[0-9]{{2}}|[ -]?[AaPp]\.?[Mm])|[0-9]{{6}})"
# After eight digits, four more are a clock; anywhere else they are a year.
_CLOCK_START_AFTER_DIGITS = f"[{_BETWEEN}]+[0-9]"
_EPOCH = re.compile(r"-?[0-9]{8,19}([.,][0-9]*)?|[0-9][.,][0-9]+[eE]\+?(0?9|1[0-8])")
_CLOCK = re.compile(
    r"(?:(?P<hour>[0-9]{1,2})(?::(?P<minute>[0-9]{2})(?::(?P<second>[0-9]{2}))?)?"
    r"|(?P<digits>[0-9]{4}|[0-9]{6}))"
    r"(?P<fraction>[.,][0-9]{1,12})?"
    r"(?:[\s-]?(?P<half>[AaPp])\.?[Mm]\.?)?"
    r"\s*(?P<zone>Z|z|(?:UTC|GMT)?\s?[+-][0-9]{1,2}(?::?[0-9]{2})?|[A-Z]{2,5}|[A-Z][\w/+-]*/[\w+-]+)?"
    # JavaScript and Java repeat the zone in words after an offset.
    r"(?P<repeat>\s?(?:\([\w ]+\)|\[[\w/+-]+\]|UTC))?"
)
_SECONDS = "(?P<clock>^[0-9]{1,2}:[0-9]{2}:[0-9]{2}|^[0-9]{6})"
# A fraction may lack its mark: HistData's 170000123 is 17:00:00.123.
_UNMARKED_FRACTION = f"{_SECONDS}[: ]?(?P<fraction>[0-9]{{3,9}})$"
_MARKED_FRACTION = f"{_SECONDS}[.,](?P<fraction>[0-9]{{1,12}})"


@lru_cache(maxsize=1024)
def is_stamp(cell: str) -> bool:
    """Whether a cell, seen alone, looks like a date, a date with a time, or an epoch."""
    if _EPOCH.fullmatch(cell):
        return True
    if len(cell) > 100 or is_number(cell) or is_period(cell):
        return False
    return bool(date_readings(re.split(_clock_start(cell), cell, maxsplit=1)[0]))


def is_clock(text: str) -> bool:
    """A bare number is none: `100700.0` is far more often a price than 10:07."""
    return not re.fullmatch(r"[0-9.,]*", text) and _parse_clock(text) is not None


def has_format(cell: str, time_format: str | None) -> bool:
    return bool(time_format and _parse_formatted(cell, time_format))


def read_stamps(column: Column, clock: Column | None, options: ReadOptions, notes: Notes) -> Stamps:
    """`clock` holds the times of day where the file keeps them apart from the dates."""
    if clock and has_format(f"{column.cell(0)} {clock.cell(0)}", options.time_format):
        parts = (each.values.cast(pa.string()) for each in (column, clock))
        joined = pc.binary_join_element_wise(*parts, arrays.from_strings([" "])[0])
        column, clock = replace(column, values=joined), None
    stamps = _read_column(column, options, notes)
    if not (options.date_order or options.time_format):
        doubt_day_and_month(stamps.micros // DAY_MICROS, column, notes)
        if stamps.dates_only and not options.time_unit:
            doubt_periods(stamps.micros // DAY_MICROS, column, notes)
    if clock is None or (stamps.micros % DAY_MICROS).any():
        return stamps
    if not arrays.is_text(clock.values):
        if pa.types.is_timestamp(clock.values.type):
            raise clock.refusal(0, "is not a time of day")
        clock = replace(clock, values=clock.values.cast(pa.string()))
    clocks = _read_clocks(clock, alone=True)
    return replace(clocks, micros=stamps.micros + clocks.micros)


def _read_column(column: Column, options: ReadOptions, notes: Notes) -> Stamps:
    is_typed = pa.types.is_timestamp(kind := column.values.type)
    is_spelled = arrays.is_text(column.values) and not is_number(column.cell(0))
    if options.time_unit and (is_typed or is_spelled):
        notes.unused("time_unit", "the times are dates")
    if options.time_format and is_typed:
        notes.unused("time_format", "the file stores its times as timestamps")
    elif options.time_format:
        return _formatted(column, options.time_format)
    if is_typed:
        counts = arrays.to_numpy(column.values, np.int64)
        micros, nanos = epoch_times(column, counts, kind.unit, Notes())
        if kind.tz:
            return Stamps(micros, np.zeros_like(micros), frozenset([kind.tz]), nanos=nanos)
        return Stamps(micros, np.full_like(micros, NO_OFFSET), nanos=nanos)
    if is_spelled:
        return _spelled(column, options.date_order, notes)
    # Times that are kept as written come here only to be compared with another column.
    unit = None if options.time_unit == "as_written" else options.time_unit
    return number_stamps(column, unit, options.date_order, notes)


def _formatted(column: Column, time_format: str) -> Stamps:
    texts, index = arrays.distinct(column.values.cast(pa.string()))
    if re.fullmatch("%Y[.,]%m", time_format):
        # As a number, October is 1871.1.
        if any(text[5:6] == "0" for text in texts):
            texts = [text.ljust(7, "0") if text[5:] == "1" else text for text in texts]
        elif "10" not in (months := [text[5:] for text in texts]) and "1" in months:
            cause = "may be January or October; write the months with two digits"
            raise column.refusal(first(index == months.index("1")), cause)
    parsed = [_parse_formatted(text, time_format) for text in texts]
    if (unfit := np.array([each is None for each in parsed])[index]).any():
        raise unreadable_times(column, unfit, f"does not fit the time_format {time_format!r}")
    micros, offsets = np.array(parsed, np.int64)[index].T
    return Stamps(micros, offsets, dates_only=not re.search("%[HIX]", time_format))


def _parse_formatted(text: str, time_format: str) -> tuple[int, int] | None:
    try:
        moment = parse_time(text, time_format)
    except ValueError:
        return None
    micros = (moment.replace(tzinfo=None) - dt.datetime(1970, 1, 1)) // dt.timedelta(microseconds=1)
    offset = moment.utcoffset()
    return micros, NO_OFFSET if offset is None else int(offset.total_seconds())


def _spelled(column: Column, order: str | None, notes: Notes) -> Stamps:
    """A million minute bars have a few thousand different dates and clocks: parse those."""
    dates, rest = arrays.split_before(column.values, _clock_start(column.cell(0)))
    days = read_dates(replace(column, values=dates), order, notes)
    clock = replace(column, values=pc.utf8_ltrim(rest, _BETWEEN))
    clocks = _read_clocks(clock)
    dates_only = not pc.max(pc.binary_length(clock.values)).as_py()
    return replace(clocks, micros=days * DAY_MICROS + clocks.micros, dates_only=dates_only)


def _clock_start(cell: str) -> str:
    return _CLOCK_START_AFTER_DIGITS if re.match("[0-9]{8}", cell) else _CLOCK_START


def _read_clocks(column: Column, *, alone: bool = False) -> Stamps:
    """An empty cell is midnight. `alone` is for a column with nothing but the time of day."""
    values = column.values
    if alone and column.cell(0).isdigit() and arrays.matching(values, "[0-9]{8,9}").any():
        values = pc.utf8_lpad(values, 9, "0")  # With milliseconds, as in 93000123.
    whole, nanos = _split_fractions(values)
    texts, index = arrays.distinct(whole)
    if alone and all(text.isdigit() for text in texts):
        longest = max(map(len, texts))
        if longest <= 2 and any(text.strip("0") for text in texts):
            raise column.refusal(0, "may count hours or minutes; write times of day as HH:MM")
        # A clock that was kept as a number has lost its zeros: 930 is 09:30, and so is 93000.
        texts = [text.zfill(4 if longest <= 4 else 6) for text in texts]
    parsed = [_parse_clock(text) if text else (0, NO_OFFSET, "") for text in texts]
    if None in parsed:
        unfit = np.array([clock is None for clock in parsed])[index]
        raise unreadable_times(column, unfit, "is not a time of day that can be read")
    seconds, offsets, names = zip(*filter(None, parsed), strict=True)
    row_seconds, row_offsets = np.array([seconds, offsets], np.int64)[:, index]
    micros = row_seconds * MICROS + nanos // 1000
    return Stamps(micros, row_offsets, frozenset(names) - {""}, nanos=nanos % 1000)


def _split_fractions(clocks: pa.Array) -> tuple[pa.Array, Integers | int]:
    """Every tick has a clock of its own. Without the nanoseconds there are few to parse."""
    is_unmarked = re.match(_UNMARKED_FRACTION, clocks[0].as_py())
    if not (is_unmarked or arrays.may_contain(clocks, b".", b",")):
        return clocks, 0
    pattern = _UNMARKED_FRACTION if is_unmarked else _MARKED_FRACTION
    found = pc.struct_field(pc.extract_regex(clocks, pattern), "fraction")
    digits = pc.utf8_rpad(pc.coalesce(found, arrays.from_strings([""])[0]), 9, "0")
    nanos = arrays.to_numpy(pc.utf8_slice_codeunits(digits, 0, 9).cast(pa.int64()), np.int64)
    return pc.replace_substring_regex(clocks, pattern, r"\1"), nanos


def _parse_clock(text: str) -> tuple[int, int, str] | None:
    """The whole seconds since midnight, the offset, and the name of the zone."""
    clock = _CLOCK.fullmatch(text) if len(text) < 100 else None
    if not clock or (clock["repeat"] and not clock["zone"]):
        return None
    if digits := clock["digits"]:
        fields = digits[:2], digits[2:4], digits[4:]
    else:
        fields = clock["hour"], clock["minute"], clock["second"]
    if not (fields[1] or clock["half"]) or (clock["fraction"] and not fields[2]):
        return None
    hour, minute, second = (int(field or 0) for field in fields)
    if clock["half"]:
        if not 1 <= hour <= 12:
            return None
        hour = hour % 12 + (12 if clock["half"] in "Pp" else 0)
    seconds = hour * 3600 + minute * 60 + second
    if minute > 59 or second > 59 or seconds > DAY:
        return None
    name = clock["zone"] or ""
    if not name or "/" in name or (name.isalpha() and name.upper() not in ("Z", "UTC", "GMT")):
        return seconds, NO_OFFSET, name
    zone = find_zone(name)
    offset = zone.utcoffset(None) if zone else None
    return None if offset is None else (seconds, int(offset.total_seconds()), "")
