"""The first lines of a delimited file as one delimiter splits them, and which of them are rows.

The names of a table can be anything, so the rows are found first, by their times.
"""

import csv
import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from pytest_wickra.data.limits import check_shape
from pytest_wickra.data.names import MARKED_TICKER, PRICES, is_header, is_numbering, named
from pytest_wickra.data.numbers import is_number
from pytest_wickra.data.raw_table import PADDING
from pytest_wickra.data.times.dates import is_period
from pytest_wickra.data.times.stamps import has_format, is_stamp

Row = list[str]

_SYMBOL = re.compile(r"#[^\s#].*(?<!:)")


@dataclass(frozen=True)
class Top:
    """The first lines, as one delimiter splits them."""

    delimiter: str
    rows: list[Row]
    # The rows that have a time in the same column, and that column.
    timed: list[int]
    time: int
    symbols: frozenset[str]
    # False where the times are small numbers, which look like any other.
    has_stamps: bool

    @property
    def first(self) -> Row:
        return self.rows[self.timed[0]]


def split_line(line: str, delimiter: str) -> Row:
    return [cell.strip(PADDING) for cell in untrimmed(line, delimiter)]


def filled(row: Row) -> Row:
    """Without the empty cells at its end."""
    end = len(row)
    while end and not row[end - 1]:
        end -= 1
    return row[:end]


def count_numbers(row: Row) -> int:
    return sum(map(is_number, row[:50]))


def untrimmed(line: str, delimiter: str) -> Row:
    try:
        return next(csv.reader([line.strip(" ")], delimiter=delimiter, skipinitialspace=True), [])
    except csv.Error:
        return [line]


def split_top(
    lines: list[str], delimiter: str, header_size: int, time_format: str | None
) -> Top | None:
    rows = [split_line(line, delimiter) for line in lines]
    check_shape(0, max(map(len, rows), default=0))
    symbols = _symbols(rows)
    rows = [["symbol", *row[1:]] if row and row[0] in symbols else row for row in rows]
    below = range(header_size or _below_price_names(rows), len(rows))
    body = [at for at in below if not (is_comment(rows[at]) or is_numbering(rows[at]))]
    tests: list[Callable[[str], bool]] = [is_stamp, _may_be_time]
    if time_format:
        tests.insert(0, partial(has_format, time_format=time_format))
    for is_time in tests:
        places = (_first_place(rows[at], is_time) for at in reversed(body))
        # Between equally frequent columns, that of the last row wins: titles come first.
        counts = Counter(place for place in places if place is not None)
        if counts and 2 * counts.total() >= sum(count_numbers(rows[at][:5]) > 0 for at in body):
            time = counts.most_common(1)[0][0]
            timed = [at for at in body if time < len(rows[at]) and is_time(rows[at][time])]
            timed = _without_titles(rows, timed, time)
            return Top(delimiter, rows, timed, time, symbols, is_time is not _may_be_time)
    return None


def _may_be_time(cell: str) -> bool:
    return is_number(cell) or is_period(cell)


def _first_place(row: Row, is_time: Callable[[str], bool]) -> int | None:
    return next((place for place, cell in enumerate(row[:50]) if is_time(cell)), None)


def _below_price_names(rows: list[Row]) -> int:
    """Above the names of a bar's prices there are only titles, whatever times they hold."""
    for at, row in enumerate(rows):
        if is_header(row):
            return at + 1
        if count_numbers(row) >= len(PRICES) and not is_comment(row):
            break
    return 0


def _without_titles(rows: list[Row], timed: list[int], time: int) -> list[int]:
    """`Exported,2025-03-14` has a time too, but no numbers, and the full rows are still to come."""
    width = len(rows[timed[-1]])
    start = next((at for at in timed if count_numbers(rows[at])), timed[-1])
    is_bar = count_numbers(rows[start]) >= len(PRICES)
    if is_bar and all(len(row) < len(PRICES) for row in rows[:start]):
        return timed[timed.index(start) :]
    for at, row in enumerate(rows[:start]):
        if at not in timed and len(row) == width and named(row[time : time + 1], "time"):
            return [each for each in timed if each > at]
    return timed


def is_comment(row: Row) -> bool:
    """Starts with `#`, but is not a spreadsheet's `#N/A` or `#####` in the place of a time."""
    return bool(row) and row[0].startswith("#") and not re.fullmatch("#[#A-Z/0!?]+", row[0])


def _symbols(rows: list[Row]) -> frozenset[str]:
    """The tickers with `#` that start rows."""
    if not any(map(_has_symbol, rows)):
        return frozenset()
    plain = [row for row in rows if not is_comment(row) and any(map(is_stamp, row[:3]))]
    among_plain = {row[0] for row in rows if is_ticker_row(row, plain[-1] if plain else [""])}
    return _leading_symbols(rows) | among_plain


def is_ticker_row(row: Row, plain: Row) -> bool:
    """One like `#US30` counts among plain rows too, if those start with a ticker."""
    if not (is_symbol_row(row[:3]) and re.fullmatch(MARKED_TICKER, row[0])):
        return False
    return len(row) >= len(filled(plain)) and not is_stamp(plain[0])


def is_symbol_row(row: Row) -> bool:
    """MetaTrader's tickers, such as `#US30` and `#S&P500`, start like a comment."""
    return _has_symbol(row) and any(map(is_stamp, row[1:50]))


def _has_symbol(row: Row) -> bool:
    return bool(row and _SYMBOL.fullmatch(row[0])) and not is_stamp(row[0][1:])


def _leading_symbols(rows: list[Row]) -> frozenset[str]:
    """The tickers with `#`, if all rows have one. Among other rows they may be commented out."""
    full = [row for row in rows if count_numbers(row)]
    plain = [row for row in full if not row[0].startswith("#")]
    if any(is_number(row[0]) or any(map(is_stamp, row[:50])) for row in plain):
        return frozenset()
    # A spreadsheet's serial dates look like any other number.
    is_serial = not plain and not any(is_stamp(cell) for row in rows for cell in row[:50])
    return frozenset(row[0] for row in filter(_has_symbol if is_serial else is_symbol_row, full))
