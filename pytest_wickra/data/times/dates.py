"""Dates as people write them. Which of day and month comes first is decided once per file."""

import datetime as dt
import re
import unicodedata
from contextlib import suppress
from typing import Any

import numpy as np

from pytest_wickra.data import arrays
from pytest_wickra.data.notes import Mask, Notes, first
from pytest_wickra.data.raw_table import Column
from pytest_wickra.data.times import Integers
from pytest_wickra.errors import DatasetError

_ORDER_NAMES = {"dmy": "day-first", "mdy": "month-first", "ymd": "year-first"}
_MONTH_NAMES = (
    "jan january januar janvier janv ene enero gen gennaio janeiro",
    "feb february februar fevrier fevr fev febrero febbraio fevereiro",
    "mar march marz mrz mars marzo marco mrt",
    "apr april avril avr abr abril aprile",
    "may mai mayo mag maggio maio mei",
    "jun june juni juin junio giu giugno junho",
    "jul july juli juillet juil julio lug luglio julho",
    "aug august aout ago agosto",
    "sep sept september septembre septiembre set settembre setembro",
    "oct october okt oktober octobre octubre ott ottobre out outubro",
    "nov november novembre noviembre novembro",
    "dec december dez dezember decembre dic diciembre dicembre dezembro",
)
_MONTHS = {name: month for month, names in enumerate(_MONTH_NAMES, 1) for name in names.split()}
_FILLER = re.compile(
    r"\b(mon|tues?|wed(nes)?|thu(rs?)?|fri|sat(ur)?|sun)(day)?\b|\b(of|de|at)\b"
    r"|(?<=[0-9])(st|nd|rd|th)\b"
)
_PART = re.compile(r"[0-9]+|[a-z]+|[^\s,./'年月日-]")
_ISO_DATE = re.compile("[12][0-9]{3}-[0-9]{2}-[0-9]{2}")
_YEAR = "(?:1[6-9]|2[01])[0-9]{2}"
_YEAR_OR_MONTH = re.compile(f"{_YEAR}(?:0[1-9]|1[0-2])?(?:[.]0)?")
# 2001Q1, 2001-m01 and Q1 2001. Each letter is so many months.
_MONTHS_IN = {"m": 1, "q": 3, "h": 6}
_PART_OF_YEAR = "(?P<unit>[mqh])(?P<count>[0-9]{1,2})"
_PERIODS = (
    re.compile(f"(?P<year>{_YEAR})[ :./_-]?{_PART_OF_YEAR}"),
    re.compile(f"{_PART_OF_YEAR}[ :./_-](?P<year>{_YEAR})"),
    re.compile(f"(?P<count>[1-4])(?P<unit>q)[ -]?(?P<year>{_YEAR})"),
)
_UNIX_DAY_ZERO = dt.date(1970, 1, 1).toordinal()


def full_year(two_digits: Any) -> Any:
    return 1950 + (two_digits - 1950) % 100


def is_period(cell: str) -> bool:
    """Whether it may be a year, a quarter or a month: `1998`, `1998Q4`, `199811` or `1998m11`."""
    return bool(_YEAR_OR_MONTH.fullmatch(cell) or _period_start(cell))


def _period_start(text: str) -> tuple[str, str, str] | None:
    for pattern in _PERIODS:
        if found := pattern.fullmatch(text.lower()):
            month = (int(found["count"]) - 1) * _MONTHS_IN[found["unit"]] + 1
            return found["year"], str(month), "1"
    return None


def read_dates(column: Column, order: str | None, notes: Notes) -> Integers:
    """Days since 1970. Each different date is parsed once, however many bars it has."""
    texts, index = arrays.distinct(column.values)
    readings = [date_readings(text) for text in texts]
    rows = np.unique(index, return_index=True)[1].tolist()
    if (unreadable := np.array([not reading for reading in readings])[index]).any():
        raise unreadable_times(column, unreadable, "is not a date or a time that can be read")
    if _period_start(texts[0]):
        units = np.array([re.sub("[^a-z]", "", text.lower()) for text in texts])
        if (other := (units != units[0])[index]).any():
            cause = f"is not a period like {column.evidence(0)}; keep one frequency per file"
            fix = column.places.how_to_skip(other)
            raise column.refusal(first(other), f"{cause}, or {fix}")
    for row, reading in zip(rows, readings, strict=True):
        if order and order not in reading:
            raise column.refusal(row, f"is not a {_ORDER_NAMES[order]} date, as date_order says")
    order = order or _inferred_order(column, rows, readings, notes)
    days = np.array([reading[order] for reading in readings], dtype=np.int64)
    if not re.search("[0-9]{4}", texts[0]):
        notes.inferred.append("two-digit years are 1950 to 2049")
        if np.ptp(days) > 95 * 365:
            cause = "has a two-digit year, in a file that seems to reach before 1950"
            raise column.refusal(0, f"{cause}; export it with four-digit years")
    return days[index]


def unreadable_times(column: Column, rows: Mask, cause: str) -> DatasetError:
    """A few such rows are damage. Where all are, the notation or the column is another."""
    fix = f"correct it, or {column.places.how_to_skip(rows)}"
    if rows.mean() > 0.5:
        fix = "give its notation in the option time_format, like '%d.%m.%Y', or, "
        fix += "if another column has the time, name that with the option columns"
    return column.refusal(first(rows), f"{cause}; {fix}")


def _inferred_order(
    column: Column, rows: list[int], readings: list[dict[str, int]], notes: Notes
) -> str:
    orders, witness = list(_ORDER_NAMES), 0
    for row, reading in zip(rows, readings, strict=True):
        fitting = [order for order in orders if order in reading]
        if not fitting:
            cause = f"is not {_ORDER_NAMES[orders[0]]} like {column.evidence(witness)}"
            raise column.refusal(row, f"{cause}; a file has one date_order")
        if fitting != orders:
            orders, witness = fitting, row
    days = {order: np.array([reading[order] for reading in readings]) for order in orders}
    if "ymd" in days and any(_runs_more_smoothly(other, days["ymd"]) for other in days.values()):
        orders.remove("ymd")
    # 1/1/1990 to 12/1/1991 are months, and not twelve days of each January.
    monthly = [order for order in orders if _are_months(days[order])]
    chosen, *others = monthly or orders
    for other in others:
        if (differs := days[other] != days[chosen]).any():
            cause = f"is ambiguous between {_ORDER_NAMES[chosen]} and {_ORDER_NAMES[other]}"
            fix = f"set the option date_order to {chosen!r} or {other!r}"
            raise column.refusal(rows[first(differs)], f"{cause}, and no date settles it; {fix}")
    if not others:
        evidence = column.evidence(witness) if len(orders) == 1 else "their monthly steps"
        notes.inferred.append(f"{_ORDER_NAMES[chosen]} dates, from {evidence}")
    return chosen


def _are_months(days: Integers) -> bool:
    """First days of months, in more than a year."""
    dates = days.astype("M8[D]")
    return bool((dates == dates.astype("M8[M]")).all() and np.ptp(days) > 366)


def _runs_more_smoothly(days: Integers, year_first: Integers) -> bool:
    """13/03/25 may be 25 March 2013, but then the next day's bar would come a year later."""
    if not steps_out_of_order(days) and steps_out_of_order(year_first):
        return True
    return bool(10 * np.abs(np.diff(days)).sum() < np.abs(np.diff(year_first)).sum())


def steps_out_of_order(times: Integers) -> int:
    """How many steps go against the file's direction, which may be newest first."""
    steps = np.diff(times)
    return int(min((steps < 0).sum(), (steps > 0).sum()))


def doubt_day_and_month(days: Integers, column: Column, notes: Notes) -> None:
    """A program that expects the other order swaps the two wherever the day is 12 or less."""
    if not (disorder := steps_out_of_order(days)):
        return
    months = days.astype("M8[D]").astype("M8[M]").astype(np.int64)
    day = days - months.astype("M8[M]").astype("M8[D]").astype(np.int64)
    swapped = (months - months % 12 + day).astype("M8[M]").astype("M8[D]").astype(np.int64)
    mended = np.where(day < 12, swapped + months % 12, days)
    if 2 * steps_out_of_order(mended) < disorder:
        cause = "is among dates out of order: a spreadsheet may have swapped day and month in some"
        orders = date_readings(re.split("[ T][0-9]+:", column.cell(int(day.argmax())))[0])
        order = "ymd" if len(orders) in (0, 3) else next(iter(orders))
        fix = f"export the file again or, if they are right, set the option date_order to {order!r}"
        notes.doubts.append(str(column.refusal(first(mended != days), f"{cause}; {fix}")))


def doubt_periods(days: Integers, column: Column, notes: Notes) -> None:
    """What is read as years or as months may count something else."""
    if not (found := re.fullmatch(r"([0-9]{4})(?:([-./ ]|(?=..))[0-9]{1,2})?", column.cell(0))):
        return
    months = np.unique(days.astype("M8[D]").astype("M8[M]")).astype(np.int64)
    label, mark = column.label.lower().strip("'"), found[2]
    are_clocks = ((1970 + months // 12) % 100 < 60).all() and label in ("time", "timestamp")
    if mark is None:
        other, fix = are_clocks and "a time of day", "'%Y' if it is a year"
    else:
        other = (are_clocks and not mark and int(found[1]) < 1900) and "a time of day"
        fix = f"'%Y{mark}%m' if it is a month"
        if re.search("week|wk", label):
            other, fix = "a week", f"{fix}, or to '%G{mark}%V' for an ISO week"
        elif (months % 12 < 4).all() and (9 in np.diff(months) or re.search("quart|qtr", label)):
            other, fix = "a quarter", f"{fix}, or to '%Y{mark}%q' for a quarter"
        elif len(months) > 1 and (months % 12 == (1970 + months // 12) % 100).all():
            other, fix = "a fiscal year", f"{fix}, or else write the day on which each starts"
    if other:
        cause = f"may be {other}; set the option time_format to {fix}"
        notes.doubts.append(str(column.refusal(0, cause)))


def date_readings(text: str) -> dict[str, int]:
    """The day that the text names under each order that makes it a real date."""
    if _ISO_DATE.fullmatch(text):  # The usual case, in a tenth of the time.
        with suppress(ValueError):
            ordinal = dt.date.fromisoformat(text).toordinal()
            return dict.fromkeys(_ORDER_NAMES, ordinal - _UNIX_DAY_ZERO)
    days = {}
    for order, (year, month, day) in _arrangements(text).items():
        if len(year) not in (2, 4) or max(len(month), len(day)) > 2:
            continue
        number = full_year(int(year)) if len(year) == 2 else int(year)
        if 1000 <= number < 9000:
            with suppress(ValueError):
                days[order] = dt.date(number, int(month), int(day)).toordinal() - _UNIX_DAY_ZERO
    return days


def _arrangements(text: str) -> dict[str, tuple[str, str, str]]:
    """Year, month and day under each order. A date that explains itself is the same under all."""
    if len(text) > 60:
        return {}
    if start := _period_start(text):
        return dict.fromkeys(_ORDER_NAMES, start)
    plain = "".join(c for c in unicodedata.normalize("NFKD", text) if not unicodedata.combining(c))
    parts = _PART.findall(_FILLER.sub(" ", plain.lower()))
    named = [at for at, part in enumerate(parts) if part in _MONTHS]
    parts = [str(_MONTHS.get(part, part)) for part in parts]
    if len(named) > 1 or not all(part.isascii() and part.isdigit() for part in parts):
        return {}
    match parts:
        case [digits] if len(digits) == 8 and digits[:2] in ("18", "19", "20", "21"):
            return dict.fromkeys(_ORDER_NAMES, (digits[:4], digits[4:6], digits[6:]))
        case [one, other] if 4 in (len(one), len(other)):
            month, year = sorted(parts, key=len)
            return dict.fromkeys(_ORDER_NAMES, (year, month, "1"))
        case [year, month, day] if len(year) == 4 and named in ([], [1]):
            return dict.fromkeys(_ORDER_NAMES, (year, month, day))
        case [month, day, year] if named == [0]:
            return dict.fromkeys(_ORDER_NAMES, (year, month, day))
        case [day, month, year] if named == [1]:
            day_first = (year, month, day)
            year_first = day_first if len(year) == 4 else (day, month, year)
            return {"dmy": day_first, "mdy": day_first, "ymd": year_first}
        case [a, b, c] if not named:
            return {"dmy": (c, b, a), "mdy": (c, a, b), "ymd": (a, b, c)}
    return {}
