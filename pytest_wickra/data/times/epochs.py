"""Times written as numbers: epochs in any unit, the digits of dates, spreadsheet serials."""

import re
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from pytest_wickra.data import arrays
from pytest_wickra.data.candles import shown_time
from pytest_wickra.data.notes import Notes, first
from pytest_wickra.data.numbers import are_numbers, is_number, read_numbers
from pytest_wickra.data.raw_table import Column
from pytest_wickra.data.times import DAY, MICROS, NANOS, NO_OFFSET, Integers, Stamps
from pytest_wickra.data.times.dates import full_year, steps_out_of_order, unreadable_times
from pytest_wickra.errors import DatasetError

_PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
# 1973 to 2286. Over that span, no time in one unit can be taken for a time in another.
_UNAMBIGUOUS_SECONDS = (10**8, 10**10)
# 1950 to 2040: a reading that is advised lies within them.
_LIKELY_SECONDS = (-631_152_000, 2_208_988_800)
# 1992. Hardly any are older, and the tick counts of .NET and Windows land before it.
_FIRST_SUB_MINUTE_BARS = 7 * 10**8
_LARGEST_SECONDS = 2 * 10**11
_EXCEL_DAY_OF_1970 = 25_569
_DATES = {"ymd": ["YYMMDD"], "dmy": ["DDMMYYYY", "DDMMYY"], "mdy": ["MMDDYYYY", "MMDDYY"]}
_CLOCKS = ("", "hh", "hhmm", "hhmmss", "hhmmssfff")
_PARTS_OF_A_YEAR = (
    ("a month", "%Y.%m", r"\.(0?[1-9]|1[0-2])"),
    ("a quarter", "%Y.%q", r"\.[1-4]"),
    ("a quarter", "%Y%q", "[1-4]"),
    ("an ISO week", "%G%V", "[0-5][0-9]"),
)
_ROUNDED_BY_FLOAT32 = "was rounded, as float32 cannot hold these times; export them as integers"


def time_numbers(column: Column) -> NDArray[Any]:
    """Integers where the values are whole, else floats."""
    if (integers := column.integers()) is not None:
        return integers
    values, mark = column.values, "."
    if arrays.is_text(values):
        top = values[:100].to_pylist()
        if any(cell.count(".") > 1 or cell.count(",") == 1 for cell in top if is_number(cell)):
            mark = ","
        if arrays.matching(values, r"[0-9][.,][0-9]{1,5}E\+[0-9]+").all():
            raise column.refusal(0, "was rounded by a spreadsheet; export the times in full")
    try:
        numbers = read_numbers(column, mark)
    except DatasetError:
        if arrays.is_text(values) and 0 < (words := ~are_numbers(values)).mean() < 1:
            fewer = words if words.mean() <= 0.5 else ~words
            raise unreadable_times(column, fewer, "is unlike the other times") from None
        raise
    if (numbers == np.floor(numbers)).all() and np.abs(numbers).max() < 2**53:
        return numbers.astype(np.int64)
    return numbers


def check_float32(column: Column) -> None:
    """It holds whole numbers up to 2**24 exactly, and beyond that, midnights in seconds."""
    counts = time_numbers(column)
    if (counts % np.where(np.abs(counts) > 2**24, DAY, 1)).any():
        raise column.refusal(0, _ROUNDED_BY_FLOAT32)


def number_stamps(column: Column, unit: str | None, order: str | None, notes: Notes) -> Stamps:
    numbers = time_numbers(column)
    no_offsets = np.full(len(numbers), NO_OFFSET, np.int64)
    if unit == "excel":
        # Spreadsheets count a 29 February 1900 that did not exist, so earlier serials are off.
        if (outside := (numbers < 61) | (numbers > 110_000)).any():
            raise column.refusal(first(outside), "is not a spreadsheet's serial date")
        micros = np.rint((numbers - _EXCEL_DAY_OF_1970) * DAY).astype(np.int64) * MICROS
        return Stamps(micros, no_offsets, dates_only=numbers.dtype.kind == "i")
    if not unit and (starts := _period_starts(column, numbers, order, notes)) is not None:
        return Stamps(starts, no_offsets, dates_only=True)
    if not unit and (layout := _digit_layout(numbers, order)):
        micros, valid = _digit_micros(numbers, layout)
        may_be_epoch = len(layout) == 10 or (len(layout) == 12 and not (numbers % 1000).any())
        if not order and (may_be_epoch or not layout.startswith("YYYY")):
            cause = "is ambiguous between an epoch and the digits of a date"
            raise column.refusal(0, f"{cause}; {_advice(column)}")
        if not valid.all():
            raise column.refusal(first(~valid), f"is not a date like the others ({layout})")
        notes.inferred.append(f"times are written as {layout}")
        return Stamps(micros, no_offsets, dates_only=layout.isupper())
    micros, nanos = epoch_times(column, numbers, unit, notes)
    _check_epochs(column, numbers, micros, unit, notes)
    if order and not unit:
        notes.unused("date_order", "the times are read as epochs")
    return Stamps(micros, np.zeros_like(micros), nanos=nanos)


def _period_starts(
    column: Column, numbers: NDArray[Any], order: str | None, notes: Notes
) -> Integers | None:
    """Of years or of months such as 199811. But 200103 may also be 3 January 2020."""
    if numbers.dtype.kind != "i" or numbers.min() < 1600 or numbers.max() > 219_912:
        return None
    if "yyyyq" in column.label.lower() and numbers.max() < 22_000:
        numbers = numbers // 10 * 100 + numbers % 10 * 3 - 2
    is_years = numbers.max() < 2200
    first_days = numbers * 10_000 + 101 if is_years else numbers * 100 + 1
    starts, valid = _digit_micros(first_days, "YYYYMMDD", earliest=1600)
    may_be_days = not is_years and _digit_micros(numbers, _DATES[order or "ymd"][-1])[1].all()
    if not valid.all():
        if may_be_days or valid.mean() < 0.9:
            return None
        raise column.refusal(first(~valid), "is not a month like the others (YYYYMM)")
    if may_be_days:
        # Days go on after the 12th, where months begin another year.
        steps = np.diff(np.unique(numbers // 100 * 12 + numbers % 100))
        are_months = np.ptp(numbers // 100) > 0 and (steps.max() <= 6 or (steps == 12).all())
        start = shown_time(int(starts[0] // MICROS))
        fix = f"set the option time_format to '%Y%m' if the first row is at {start}"
        as_days = "".join(f"%{letter}" for letter in order or "ymd")
        problem = column.refusal(0, f"may be a month or a day; {fix}, or else to {as_days!r}")
        if order:
            notes.doubts.append(f"{problem}, in the place of date_order")
            return None
        if not (are_months or re.search("month|yyyy[mq]", column.label.lower())):
            raise problem
    notes.inferred.append(f"times are {'years' if is_years else 'months, written as YYYYMM'}")
    return starts


def _check_epochs(
    column: Column, numbers: NDArray[Any], micros: Integers, unit: str | None, notes: Notes
) -> None:
    """Times that are off the minute may have been rounded, or be no epochs at all."""
    past_minute = micros % (60 * MICROS)
    is_even = not np.ptp(past_minute)
    # A made-up series often starts at a round number, such as 1700000000.
    if not past_minute.any() or (is_even and numbers.min() % 10**6 == 0):
        return
    # Each is a float32, in full or in its shortest digits.
    top, narrow = numbers[:100], numbers[:100].astype(np.float32)
    is_narrow = (top > 2**24) & ((narrow == top) | (narrow.astype(str).astype(np.float64) == top))
    if len(np.unique(top)) > 2 and is_narrow.all():
        raise column.refusal(first(past_minute != 0), _ROUNDED_BY_FLOAT32)
    if not unit and not is_even and micros.max() < _FIRST_SUB_MINUTE_BARS * MICROS:
        start = shown_time(int(micros[0] // MICROS))
        cause = f"{column.evidence(0)} is read as {start}, but may be no Unix time (.NET ticks?)"
        per_second = float(np.abs(numbers).max()) / (np.abs(micros).max() / MICROS)
        unit = min(_PER_SECOND, key=lambda name: abs(_PER_SECOND[name] - per_second))
        fix = f"if that is right, set the option time_unit to {unit!r}"
        notes.doubts.append(f"{cause}; {fix}, and if not, export the times as dates")


def epoch_times(
    column: Column, numbers: NDArray[Any], unit: str | None, notes: Notes
) -> tuple[Integers, Integers]:
    """Rounded to microseconds, and the nanoseconds that the rounding left out."""
    per_second = _PER_SECOND[unit] if unit else _inferred_units(column, numbers, notes)
    if (too_large := np.abs(numbers / per_second) > _LARGEST_SECONDS).any():
        raise column.refusal(first(too_large), f"is too large for a time in {unit}")
    if numbers.dtype.kind == "f":
        # A double cannot hold an epoch to the microsecond.
        millis: Integers = np.rint(numbers / per_second * 1000).astype(np.int64)
        return millis * 1000, _decimal_nanos(column, numbers, per_second) - millis * MICROS
    seconds, rest = np.divmod(numbers, per_second)
    micros: Integers = seconds * MICROS + (rest * MICROS + per_second // 2) // per_second
    return micros, numbers * (NANOS // per_second) - micros * 1000


def _decimal_nanos(column: Column, numbers: NDArray[Any], per_second: Integers | int) -> Integers:
    """From the digits as written, or else from the shortest that stand for each double."""
    digits = column.values
    if not (
        arrays.is_text(digits) and arrays.matching(digits, r"[0-9]{1,19}(\.[0-9]{1,12})?").all()
    ):
        digits = arrays.from_numpy(numbers).cast(pa.string())
    nanos = np.zeros(len(numbers), np.int64)
    for places, ticks in zip((9, 6, 3, 0), _PER_SECOND.values(), strict=True):
        if np.any(in_unit := per_second == ticks):
            decimals = digits.cast(pa.decimal128(38, places), safe=False)
            low_words = np.frombuffer(decimals.buffers()[1], np.int64, 2 * len(numbers))[::2]
            nanos = np.where(in_unit, low_words, nanos)
    return nanos


def _digit_layout(numbers: Integers, order: str | None) -> str | None:
    """The layout, such as `YYMMDDhhmm`, that fits best, if nearly all the numbers fit it."""
    if numbers.dtype.kind != "i" or numbers.min() <= 0:
        return None
    length, sample = len(str(numbers.max())), numbers[:: len(numbers) // 500 + 1]
    dates = _DATES[order] if order else [date for each in _DATES.values() for date in each]
    if not order and length > 8 and not (sample % 60).any():
        dates = []  # Epochs on whole minutes may look like such digits, but only by chance.

    def fit(layout: str) -> tuple[float, bool]:
        micros, valid = _digit_micros(sample, layout)
        # 1903041000 is in 2019 rather than in 1903, but daily bars do reach that far back.
        return valid.mean(), length > 8 and _is_likely(micros // MICROS)

    layouts = (date + clock for date in ["YYYYMMDD", *dates] for clock in _CLOCKS)
    # A number may have lost its leading zero.
    best = max((each for each in layouts if len(each) - length in (0, 1)), key=fit, default=None)
    if best and fit(best)[0] > 0.9:
        return best
    return "YYYYMMDD" if length == 8 and _digit_micros(sample, "YYYYMMDD")[1].any() else None


def _digit_micros(
    numbers: Integers, layout: str, earliest: int = 1800
) -> tuple[Integers, NDArray[np.bool_]]:
    """The times on the wall clock, and which of them exist."""
    year, month, day, hour, minute, second, milli = (
        numbers // 10 ** (len(layout) - 1 - layout.rfind(letter)) % 10 ** layout.count(letter)
        for letter in "YMDhmsf"
    )
    year = year if "YYYY" in layout else full_year(year)
    months = ((year - 1970) * 12 + month - 1).astype("datetime64[M]")
    days = months.astype("datetime64[D]") + (day - 1).astype("timedelta64[D]")
    valid = (year >= earliest) & (year < 2200) & (month >= 1) & (month <= 12)
    valid &= (days.astype("datetime64[M]") == months) & (hour < 24) & (minute < 60) & (second < 60)
    seconds = days.astype(np.int64) * DAY + hour * 3600 + minute * 60 + second
    return seconds * MICROS + milli * 1000, valid


def _inferred_units(column: Column, numbers: NDArray[Any], notes: Notes) -> Integers:
    """Each value's ticks per second. Vendors have changed the unit in the middle of a series."""
    size = np.abs(numbers.astype(np.float64))
    per_second = np.zeros(len(size), np.int64)
    for ticks in _PER_SECOND.values():
        low, high = (float(seconds * ticks) for seconds in _UNAMBIGUOUS_SECONDS)
        per_second[(size >= low) & (size < high)] = ticks
    if (unclear := per_second == 0).any():
        # A series that passes through 1970 has small values, but gets to them step by step.
        ticks = int(per_second[size.argmax()])
        if not ticks or np.diff(np.sort(size)).max() > ticks * 400.0 * DAY:
            raise column.refusal(first(unclear), f"is a time in no clear unit; {_advice(column)}")
        per_second[:] = ticks
    units = [unit for unit, ticks in _PER_SECOND.items() if ticks in per_second]
    notes.inferred.append(f"times are epochs in {' and '.join(units)}")
    return per_second


def _advice(column: Column) -> str:
    """Tries each option, and names those that give a sound series."""
    orders = [order for order in _DATES if _digit_layout(time_numbers(column), order)]
    trials: dict[str, Any] = {f"date_order to {order!r}": (None, order) for order in orders}
    trials |= {f"time_unit to {unit!r}": (unit, None) for unit in (*_PER_SECOND, "excel")}
    sound: dict[str, str] = {}
    for setting, (unit, order) in trials.items():
        with suppress(DatasetError):
            seconds = number_stamps(column, unit, order, Notes()).micros // MICROS
            if _is_sound(seconds, is_epoch=unit in _PER_SECOND):
                start = shown_time(int(seconds[0]))
                sound.setdefault(start, f"{setting} if the first row is at {start}")
    for unit, notation, part in _PARTS_OF_A_YEAR:
        if re.fullmatch(f"(?:1[6-9]|20)[0-9]{{2}}{part}", column.cell(0)):
            sound[unit] = f"time_format to {notation!r} if it is a year and {unit}"
    if not sound:
        return "no option makes a sound series of this column; export the times as dates"
    return f"set the option {', or '.join(sound.values())}"


def _is_sound(seconds: Integers, *, is_epoch: bool) -> bool:
    steps: NDArray[Any] = np.diff(np.unique(seconds))
    # Row numbers and times of day land in 1970 too, but real bars of that age are daily.
    is_daily = len(steps) > 0 and (steps % DAY == 0).mean() > 0.5
    if is_epoch and seconds.min() < _UNAMBIGUOUS_SECONDS[0] and not is_daily:
        return False
    is_dense = not len(steps) or np.median(steps) <= 92 * DAY
    is_ordered = steps_out_of_order(seconds) <= len(seconds) // 20
    return bool(_is_likely(seconds) and is_dense and is_ordered)


def _is_likely(seconds: Integers) -> bool:
    return bool(_LIKELY_SECONDS[0] < seconds.min() and seconds.max() < _LIKELY_SECONDS[1])
