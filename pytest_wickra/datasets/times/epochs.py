"""Times written as numbers: epochs in any unit, digits such as 20250303, spreadsheet serials."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from pytest_wickra.datasets import arrays
from pytest_wickra.datasets.columns.numbers import is_number, read_numbers
from pytest_wickra.datasets.notes import Notes, first
from pytest_wickra.datasets.raw_table import Column
from pytest_wickra.datasets.times.dates import FIRST_TWO_DIGIT_YEAR
from pytest_wickra.datasets.times.time_of_day import MICROS

_PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
# 1973 to 2286. Over that span, no time in one unit can be taken for a time in another.
_UNAMBIGUOUS_SECONDS = (10**8, 10**10)
_LARGEST_SECONDS = 2 * 10**11
_EXCEL_DAY_OF_1970 = 25_569
_SET_THE_UNIT = "set the option time_unit to 's', 'ms', 'us', 'ns' or 'excel'"


def written_integers(column: Column) -> NDArray[np.int64] | None:
    """The column's values, if each one is written as an integer."""
    values = column.values
    if arrays.is_text(values):
        if not arrays.matching(values, "[+-]?[0-9]+").all():
            return None
        values = pc.utf8_ltrim(values, "+")
    elif not pa.types.is_integer(values.type):
        return None
    try:
        return arrays.to_numpy(values.cast(pa.int64()), np.int64)
    except pa.ArrowInvalid:
        return None


def time_numbers(column: Column) -> NDArray[Any]:
    """Integers where the values are whole, else floats."""
    if (integers := written_integers(column)) is not None:
        return integers
    values, mark = column.values, "."
    if arrays.is_text(values):
        top = values[:100].to_pylist()
        if any(cell.count(".") > 1 or cell.count(",") == 1 for cell in top if is_number(cell)):
            mark = ","
        rounded = arrays.matching(values, r"[0-9][.,][0-9]{1,5}E\+[0-9]+")
        if rounded.all():
            raise column.refusal(0, "was rounded by a spreadsheet; export the times in full")
    numbers = read_numbers(column, mark)
    if (numbers == np.floor(numbers)).all() and np.abs(numbers).max() < 2**53:
        return numbers.astype(np.int64)
    return numbers


def digit_times(
    column: Column, numbers: NDArray[Any], order: str | None, notes: Notes
) -> NDArray[np.int64] | None:
    """Microseconds on the wall clock, if the numbers spell dates, as 20250303 or 202503031800."""
    if numbers.dtype.kind != "i" or numbers.min() <= 0:
        return None
    length = len(str(numbers.max()))
    if order and length in (5, 6):
        numbers, length = _year_first(numbers, order, 100), 8
    elif order and length in (7, 8) and _calendar_micros(numbers * 10**6)[1].any():
        numbers, length = _year_first(numbers, order, 10_000), 8
    if length not in (8, 10, 12, 14):
        return None
    micros, invalid = _calendar_micros(numbers * 10 ** (14 - length))
    if invalid.any():
        if length in (8, 14) and not invalid.all():
            raise column.refusal(
                first(invalid), f"is not a date; if it is a count, {_SET_THE_UNIT}"
            )
        return None
    may_be_epoch = length == 10 or (length == 12 and not (numbers % 1000).any())
    if may_be_epoch and order != "ymd":
        raise column.refusal(
            0,
            "is ambiguous between an epoch and the digits of a date; "
            "set the option time_unit, or date_order to 'ymd'",
        )
    notes.inferred.append(f"times are written as {'YYYYMMDDhhmmss'[:length]}")
    return micros


def epoch_micros(
    column: Column, numbers: NDArray[Any], unit: str | None, notes: Notes
) -> NDArray[np.int64]:
    size = np.abs(numbers.astype(np.float64))
    per_second = _PER_SECOND[unit] if unit else _inferred_units(column, size, notes)
    if (too_large := size / per_second > _LARGEST_SECONDS).any():
        raise column.refusal(first(too_large), f"is too large for a time in {unit}")
    if numbers.dtype.kind == "f":
        # A double cannot hold an epoch to the microsecond.
        millis: NDArray[np.int64] = np.rint(numbers / per_second * 1000).astype(np.int64)
        return millis * 1000
    seconds, rest = np.divmod(numbers, per_second)
    micros: NDArray[np.int64] = seconds * MICROS + (rest * MICROS + per_second // 2) // per_second
    return micros


def excel_micros(column: Column, days: NDArray[Any]) -> NDArray[np.int64]:
    # Spreadsheets count a 29 February 1900 that did not exist, so earlier serials are off by a day.
    if (outside := (days < 61) | (days > 10**6)).any():
        raise column.refusal(first(outside), "is not a spreadsheet's serial date")
    seconds: NDArray[np.int64] = np.rint((days - _EXCEL_DAY_OF_1970) * 86_400).astype(np.int64)
    return seconds * MICROS


def _inferred_units(column: Column, size: NDArray[Any], notes: Notes) -> NDArray[np.int64]:
    """Each value's ticks per second. Vendors have changed the unit in the middle of a series."""
    per_second = np.zeros(len(size), np.int64)
    for ticks in _PER_SECOND.values():
        low, high = (float(seconds * ticks) for seconds in _UNAMBIGUOUS_SECONDS)
        per_second[(size >= low) & (size < high)] = ticks
    if (unclear := per_second == 0).any():
        # A series that passes through 1970 has small values, but gets to them step by step.
        ticks = int(per_second[size.argmax()])
        if not ticks or np.diff(np.sort(size)).max() > ticks * 400 * 86_400.0:
            raise column.refusal(first(unclear), f"is a time in no clear unit; {_SET_THE_UNIT}")
        per_second[:] = ticks
    units = [unit for unit, ticks in _PER_SECOND.items() if ticks in per_second]
    notes.inferred.append(f"times are epochs in {' and '.join(units)}")
    return per_second


def _year_first(numbers: NDArray[Any], order: str, years: int) -> NDArray[Any]:
    """YYYYMMDD, from digits in another order or with a two-digit year."""
    if order == "ymd":
        year, rest = np.divmod(numbers, 10_000)
    else:
        rest, year = np.divmod(numbers, years)
    if order == "dmy":
        rest = rest % 100 * 100 + rest // 100
    if years == 100:
        year = FIRST_TWO_DIGIT_YEAR + (year - FIRST_TWO_DIGIT_YEAR) % 100
    digits: NDArray[Any] = year * 10_000 + rest
    return digits


def _calendar_micros(digits: NDArray[Any]) -> tuple[NDArray[np.int64], NDArray[np.bool_]]:
    """What YYYYMMDDhhmmss says, and which of the numbers are no such thing."""
    year = digits // 10**10
    month, day, hour, minute, second = (digits // 100**at % 100 for at in range(4, -1, -1))
    months = ((year - 1970) * 12 + month - 1).astype("datetime64[M]")
    days = months.astype("datetime64[D]").astype(np.int64) + day - 1
    valid = (year >= 1800) & (year < 2200) & (month >= 1) & (month <= 12)
    valid &= days.astype("datetime64[D]").astype("datetime64[M]") == months
    valid &= (hour < 24) & (minute < 60) & (second < 60)
    return (days * 86_400 + hour * 3600 + minute * 60 + second) * MICROS, ~valid
