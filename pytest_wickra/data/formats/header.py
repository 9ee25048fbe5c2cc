"""The top of a delimited file: its delimiter, its titles, its header and where the bars start."""

import csv
import re
from collections.abc import Callable
from dataclasses import dataclass

from pytest_wickra.data.columns.names import PRICES, is_header, named, squashed
from pytest_wickra.data.columns.numbers import is_number
from pytest_wickra.data.limits import check_shape
from pytest_wickra.data.notes import OR_DATA, listed, quoted
from pytest_wickra.data.raw_table import PADDING
from pytest_wickra.data.times.time_of_day import is_clock
from pytest_wickra.data.times.timestamps import is_stamp
from pytest_wickra.errors import DatasetError

_ROWS_SCORED = 5
_SYMBOL = re.compile(r"#[^\s#].*(?<!:)")

Row = list[str]


def is_comment(row: Row) -> bool:
    """Starts with `#`, but is not a spreadsheet's `#N/A` or `#####` in the place of a time."""
    return bool(row) and row[0].startswith("#") and not re.fullmatch("#[#A-Z/0!?]+", row[0])


def is_symbol_row(row: Row) -> bool:
    """MetaTrader's tickers, such as `#US30` and `#S&P500`, start like a comment."""
    return _has_symbol(row) and any(map(is_stamp, row[1:50]))


def _has_symbol(row: Row) -> bool:
    return bool(row and _SYMBOL.fullmatch(row[0])) and not is_stamp(row[0][1:])


def leading_symbols(rows: list[Row], fewest_numbers: int) -> frozenset[str]:
    """The tickers with `#`, if all rows have one. Among other rows they may be commented out."""
    if not any(map(_has_symbol, rows)):
        return frozenset()
    full = [row for row in rows if count_numbers(row) >= fewest_numbers]
    plain = [row for row in full if not row[0].startswith("#")]
    if any(is_number(row[0]) or any(map(is_stamp, row[:50])) for row in plain):
        return frozenset()
    # A spreadsheet's serial dates look like any other number.
    is_serial = not plain and not any(is_stamp(cell) for row in rows for cell in row[:50])
    return frozenset(row[0] for row in filter(_has_symbol if is_serial else is_symbol_row, full))


def unmarked(rows: list[Row], symbols: frozenset[str]) -> list[Row]:
    """With these tickers as plain words, for the search of the header."""
    return [["symbol", *row[1:]] if row and row[0] in symbols else row for row in rows]


@dataclass(frozen=True)
class Heading:
    delimiter: str
    # Every line above the first bar. Joined files repeat them.
    rows: list[Row]
    names: tuple[str, ...] | None
    line: int | None
    # The fields that a bar must have, and may have if a delimiter ends its line.
    fewest_fields: int
    most_fields: int
    # A line with so many numbers is a row, however damaged, and never a footer.
    fewest_numbers: int = 3
    is_comment: Callable[[Row], bool] = is_comment
    # How many of the fewest fields, at their end, have neither a name nor a first value.
    margin: int = 0
    # The tickers with `#` that start rows at the top.
    symbols: frozenset[str] = frozenset()
    # A table refuses a last row without a time. For candles it may be an unlabelled total.
    is_table: bool = False

    @property
    def fields_read(self) -> int:
        """Without names, a column that is empty at the top may still have values further down."""
        return self.most_fields if self.names is None else self.fewest_fields

    def skips(self, row: Row) -> bool:
        """Whether it is a comment, and not the row of a ticker."""
        if not self.is_comment(row) or row[0] in self.symbols:
            return False
        return not (self.symbols and self.is_like_data(row))

    def is_like_data(self, row: Row) -> bool:
        is_full = len(filled(row)) >= self.fewest_fields
        return is_symbol_row(row) and (is_full or count_numbers(row) >= self.fewest_numbers)

    def fits(self, row: Row) -> bool:
        """Surplus empty fields do no harm, unless a split value has pushed them there."""
        if len(row) <= self.most_fields:
            return len(row) >= self.fewest_fields
        return len(filled(row)) <= self.fewest_fields - self.margin


def untrimmed_cells(line: str, delimiter: str) -> Row:
    try:
        return next(csv.reader([line.strip(" ")], delimiter=delimiter, skipinitialspace=True), [])
    except csv.Error:
        return [line]


def split_line(line: str, delimiter: str) -> Row:
    return [cell.strip(PADDING) for cell in untrimmed_cells(line, delimiter)]


def filled(row: Row) -> Row:
    """Without the empty cells at its end."""
    return row[: max((at + 1 for at, cell in enumerate(row) if cell), default=0)]


def count_numbers(row: Row) -> int:
    return sum(map(is_number, row[:50]))


def read_heading(lines: list[str], has_positions: bool) -> Heading:
    """From the first lines. `has_positions` says that the option columns places every price."""
    delimiter = _delimiter(lines)
    rows, symbols = _split(lines, delimiter)
    check_shape(0, max(map(len, rows)))
    first_bar = _first_bar(rows)
    header = _header_index(rows[:first_bar], 4 if first_bar < len(rows) else 2)
    if header is None:
        start = next((at for at in range(first_bar) if _is_damaged_bar(rows[at])), first_bar)
        if start == len(rows):
            shown = quoted(next((line for line in lines if line.strip()), ""))
            cause = f"no table of candles found; the file starts with {shown}"
            raise DatasetError(f"{cause}; check the file, {OR_DATA}")
        fewest, width = len(filled(rows[start])), len(rows[start])
        return Heading(delimiter, rows[:start], None, None, fewest, width, symbols=symbols)
    start = header + 1
    # Blank lines, and further header rows with tickers, units or the index's name.
    while start < first_bar and (_is_remark(rows[start]) or not _has_values(rows[start])):
        start += 1
    _check_one_ticker(rows[:start])
    bar = rows[first_bar] if first_bar < len(rows) else []
    names = _names(rows[header], rows[header + 1 : start], bar)
    if delimiter == " " and names[0] == "#":
        names = names[1:]  # NumPy writes its header as a comment.
    if has_positions and len(filled(bar)) > len(names):
        names = [""] * len(filled(bar))  # Which name is lacking is unknown, so none is trusted.
    # A nameless last column is only the trace of a trailing delimiter, unless the bars fill it.
    used = tuple(names[: max(len(filled(names)), len(filled(bar[: len(names)])))])
    return Heading(
        delimiter, rows[:start], used, header + 1, len(used), len(names), symbols=symbols
    )


def _split(lines: list[str], delimiter: str) -> tuple[list[Row], frozenset[str]]:
    rows = [split_line(line, delimiter) for line in lines]
    symbols = leading_symbols(rows, 4)
    return unmarked(rows, symbols), symbols


def _delimiter(lines: list[str]) -> str:
    def score(delimiter: str) -> tuple[bool, int]:
        rows, _ = _split(lines, delimiter)
        start = _first_bar(rows)
        bars = sum(count_numbers(row) >= 4 for row in rows[start : start + _ROWS_SCORED])
        # A header outweighs bars: thousands separators can make a row look split at its commas.
        return any(map(is_header, rows[:start])), bars

    scores = {mark: score(mark) for mark in "\t;|," if any(mark in line for line in lines)}
    best = max(scores, key=scores.__getitem__, default=",")
    return " " if not any(scores.get(best, ())) and score(" ")[1] else best


def _first_bar(rows: list[Row]) -> int:
    bars = (at for at, row in enumerate(rows) if count_numbers(row) >= 4 and not _is_remark(row))
    return next(bars, len(rows))


def _is_remark(row: Row) -> bool:
    """Whether a row belongs above the bars, even if it has numbers."""
    cells = row[1:] if row[:1] == [""] else row
    # pandas numbers the columns that have no names.
    is_numbering = cells == [str(at) for at in range(len(cells))]
    return is_numbering or is_comment(row) or squashed(row[0]) == "ticker" or is_header(row)


def _header_index(rows: list[Row], fewest_names: int) -> int | None:
    known = [at for at, row in enumerate(rows) if is_header(row)]
    # Names we do not know still make a header: to skip it would be to guess the order.
    wide = [at for at, row in enumerate(rows) if sum(map(bool, row)) >= fewest_names]
    return max(known or [at for at in wide if not _has_values(rows[at])], default=None)


def _is_damaged_bar(row: Row) -> bool:
    is_like_bar = count_numbers(row) >= 3 or (len(filled(row)) >= 2 and is_stamp(row[0]))
    return is_like_bar and not _is_remark(row)


def _has_values(row: Row) -> bool:
    return any(is_number(cell) or is_stamp(cell) for cell in row[:50])


def _check_one_ticker(rows: list[Row]) -> None:
    for line, row in enumerate(rows, 1):
        is_ticker_row = len(row) > 5 and squashed(row[0]) == "ticker" and not is_header(row)
        if is_ticker_row and len(tickers := dict.fromkeys(filter(None, row[1:]))) > 1:
            shown = listed(list(tickers)).replace("'", "")
            cause = f"more than one ticker ({shown}); keep one per file, {OR_DATA}"
            raise DatasetError(f"line {line}: {cause}")


def _names(header: Row, below: list[Row], bar: Row) -> Row:
    for row in below:
        if len(filled(row)) == 1 and named(row[:1], "time"):
            return [row[0], *header[1:]]
    # A date or a clock under the first price's name shows which name the header lacks.
    prices = [columns[0] for role in PRICES for columns in named(header, role)]
    if prices and len(bar) == len(header) + 1:
        at = min(prices)
        if is_clock(bar[at]):
            return [*header[:at], "time", *header[at:]]
        if is_stamp(bar[at]) and (at == 0 or not is_number(bar[at])):
            return ["", *header]  # R writes no name above its row names.
    return header
