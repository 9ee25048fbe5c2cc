"""Numbers whose digits spell a date, as 20250303 or 2503031800 do."""

import numpy as np
from numpy.typing import NDArray

from pytest_wickra.datasets.times import DAY, MICROS, Integers
from pytest_wickra.datasets.times.dates import full_year

_DATES = {"ymd": ["YYMMDD"], "dmy": ["DDMMYYYY", "DDMMYY"], "mdy": ["MMDDYYYY", "MMDDYY"]}
_CLOCKS = ("", "hh", "hhmm", "hhmmss", "hhmmssfff")


def digit_layout(numbers: Integers, order: str | None) -> str | None:
    """The first layout, such as `YYMMDDhhmm`, in which nearly all the numbers are times."""
    if numbers.dtype.kind != "i" or numbers.min() <= 0:
        return None
    length, sample = len(str(numbers.max())), numbers[:: len(numbers) // 500 + 1]
    dates = _DATES[order] if order else [date for each in _DATES.values() for date in each]
    if not order and length > 8 and not (sample % 60).any():
        dates = []  # Epochs on whole minutes may look like such digits, but only by chance.
    for layout in (date + clock for date in ["YYYYMMDD", *dates] for clock in _CLOCKS):
        # A number has lost its leading zero.
        if len(layout) - length in (0, 1) and digit_micros(sample, layout)[1].mean() > 0.9:
            return layout
    return "YYYYMMDD" if length == 8 and digit_micros(sample, "YYYYMMDD")[1].any() else None


def digit_micros(numbers: Integers, layout: str) -> tuple[Integers, NDArray[np.bool_]]:
    """The times on the wall clock, and which of them exist."""
    year, month, day, hour, minute, second, milli = (
        numbers // 10 ** (len(layout) - 1 - layout.rfind(letter)) % 10 ** layout.count(letter)
        for letter in "YMDhmsf"
    )
    if "YYYY" not in layout:
        year = full_year(year)
    months = ((year - 1970) * 12 + month - 1).astype("datetime64[M]")
    days = months.astype("datetime64[D]") + (day - 1).astype("timedelta64[D]")
    valid = (year >= 1800) & (year < 2200) & (month >= 1) & (month <= 12)
    valid &= (days.astype("datetime64[M]") == months) & (hour < 24) & (minute < 60) & (second < 60)
    seconds = days.astype(np.int64) * DAY + hour * 3600 + minute * 60 + second
    return seconds * MICROS + milli * 1000, valid
