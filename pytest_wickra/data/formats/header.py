"""The top of a delimited file: its delimiter, its titles, its header and where the rows start.

The names of a table can be anything, so the rows are found first, by their times.
"""

import csv
import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

from pytest_wickra.data.limits import check_shape
from pytest_wickra.data.names import (
    MARKED_TICKER,
    PRICES,
    is_header,
    is_numbering,
    is_ticker_name,
    named,
    squashed,
)
from pytest_wickra.data.notes import quoted
from pytest_wickra.data.numbers import is_number, may_be_currency
from pytest_wickra.data.options import ReadOptions
from pytest_wickra.data.raw_table import PADDING, cell_text
from pytest_wickra.data.times.dates import is_period
from pytest_wickra.data.times.stamps import has_format, is_clock, is_stamp
from pytest_wickra.errors import DatasetError

Row = list[str]

_SYMBOL = re.compile(r"#[^\s#].*(?<!:)")
# Where a row of a header has these in the place of the time, it says what the row holds.
_TIME_LABEL = re.compile("date|time|stamp|period|day|week|month|quarter|year|asof")
_CODES_LABEL = re.compile(r"(?i)\D+:|transform(ation)?s?|t?codes?|factors")


@dataclass(frozen=True)
class Heading:
    delimiter: str
    # Every line above the first row. Joined files repeat them.
    above: list[Row]
    # Which of these have the names.
    header: list[int]
    names: tuple[str, ...] | None
    first: Row
    # The column of the times.
    time: int
    # The fields that a row must have, and may have if a delimiter ends its line.
    fewest_fields: int
    most_fields: int
    # The tickers with `#` that start rows at the top.
    symbols: frozenset[str]
    # How many of the fewest fields, at their end, have neither a name nor a first value.
    margin: int = 0
    # Further lines that may just as well have the names.
    rivals: tuple[int, ...] = ()

    @property
    def fields_read(self) -> int:
        """Without names, a column that is empty at the top may still have values further down."""
        return self.most_fields if self.names is None else self.fewest_fields

    def has_numbers(self, row: Row) -> bool:
        """Enough to be a row, however damaged, and never a footer."""
        return count_numbers(row) >= min(max(count_numbers(self.first), 1), 3)

    def skips(self, row: Row) -> bool:
        """Whether it is a comment, and not the row of a ticker."""
        if not _is_comment(row) or row[0] in self.symbols or _is_ticker_row(row, self.first):
            return False
        return not (self.symbols and self.is_like_data(row))

    def is_like_data(self, row: Row) -> bool:
        is_full = len(filled(row)) >= self.fewest_fields
        return _is_symbol_row(row) and (is_full or self.has_numbers(row))

    def fits(self, row: Row) -> bool:
        """Surplus empty fields do no harm, unless a split value has pushed them there."""
        if len(row) <= self.most_fields:
            lacks_only_margin = len(filled(row)) >= self.fewest_fields - self.margin
            return len(row) >= self.fewest_fields or lacks_only_margin
        return len(filled(row)) <= self.fewest_fields - self.margin


@dataclass(frozen=True)
class _Top:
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


def read_heading(lines: list[str], options: ReadOptions) -> Heading:
    """From the first lines. Those that the option header_rows lists are the very first."""
    stated = len(options.header_rows or ())
    top = _best_split(lines, stated, options.time_format)
    header = _header_rows(top) if options.header_rows is None else list(range(stated))
    below = range(header[-1] + 1 if header else 0, top.timed[0])
    # A row of numbers whose time is damaged is no title, and must be refused later.
    start = next((at for at in below if _is_damaged_row(top, at, bool(header))), top.timed[0])
    first = split_line(lines[top.timed[0]], top.delimiter)
    above = [split_line(line, top.delimiter) for line in lines[:start]]
    widest = max(len(filled(top.rows[at])) for at in top.timed)
    fields = min(widest, len(first)), len(first)
    heading = Heading(top.delimiter, above, header, None, first, top.time, *fields, top.symbols)
    if not header:
        return heading
    # Unlike the rows, names keep a `=` or a quote, as in `EUR=`.
    levels = [list(map(cell_text, _untrimmed(lines[at], top.delimiter))) for at in header]
    names = _joined_levels(levels, top.delimiter)
    if widest == len(names) + 1 <= len(first):
        names = _with_lacking_name(names, top, is_quoted=lines[header[0]].startswith('"'))
    placed = {role for role, column in options.columns or () if isinstance(column, int)}
    if placed >= set(PRICES) and len(filled(first)) > len(names):
        names = [""] * len(filled(first))  # Which name is lacking is unknown, so none is trusted.
    fewest = max(len(filled(names)), min(len(names), len(first)))
    return replace(
        heading,
        names=tuple(names[:fewest]),
        fewest_fields=fewest,
        most_fields=len(names),
        margin=fewest - max(len(filled(names)), len(filled(first[:fewest]))),
        rivals=() if stated else _rival_rows(top, header),
    )


def split_line(line: str, delimiter: str) -> Row:
    return [cell.strip(PADDING) for cell in _untrimmed(line, delimiter)]


def filled(row: Row) -> Row:
    """Without the empty cells at its end."""
    end = len(row)
    while end and not row[end - 1]:
        end -= 1
    return row[:end]


def count_numbers(row: Row) -> int:
    return sum(map(is_number, row[:50]))


def _untrimmed(line: str, delimiter: str) -> Row:
    try:
        return next(csv.reader([line.strip(" ")], delimiter=delimiter, skipinitialspace=True), [])
    except csv.Error:
        return [line]


def _best_split(lines: list[str], header_size: int, time_format: str | None) -> _Top:
    def score(top: _Top) -> tuple[bool, ...]:
        is_split = len(top.first) > 1
        has_header = is_split and bool(_header_rows(top))
        names_prices = any(map(is_header, top.rows[: top.timed[0]]))
        has_bars = any(count_numbers(top.rows[at]) >= len(PRICES) for at in top.timed[:5])
        return names_prices, is_split and top.has_stamps, has_bars, has_header, is_split

    split = partial(_split, lines, header_size=header_size, time_format=time_format)
    marks, tops = [mark for mark in "\t;|," if any(mark in line for line in lines)], []
    for mark in marks or ",":
        if top := split(mark):
            if all(score(top)):
                return top
            tops.append(top)
    is_clear = any(len(top.first) > 1 and top.has_stamps and _header_rows(top) for top in tops)
    spaced = None if is_clear else split(" ")
    # A space also stands within a time, so a column of times alone is not split at it.
    if spaced and count_numbers(spaced.first) > is_number(spaced.first[spaced.time]):
        tops.append(spaced)
    if tops:
        return max(tops, key=score)
    shown, *others = [quoted(line) for line in lines if line.strip()] or ["''"]
    if marks and not others:
        raise DatasetError(f"a header but no candles or other rows; the file has only {shown}")
    raise DatasetError(f"no rows with a time found; the file starts with {shown}")


def _split(
    lines: list[str], delimiter: str, header_size: int, time_format: str | None
) -> _Top | None:
    rows = [split_line(line, delimiter) for line in lines]
    check_shape(0, max(map(len, rows), default=0))
    symbols = _symbols(rows)
    rows = [["symbol", *row[1:]] if row and row[0] in symbols else row for row in rows]
    below = range(header_size or _below_price_names(rows), len(rows))
    body = [at for at in below if not (_is_comment(rows[at]) or is_numbering(rows[at]))]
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
            return _Top(delimiter, rows, timed, time, symbols, is_time is not _may_be_time)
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
        if count_numbers(row) >= len(PRICES) and not _is_comment(row):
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


def _is_comment(row: Row) -> bool:
    """Starts with `#`, but is not a spreadsheet's `#N/A` or `#####` in the place of a time."""
    return bool(row) and row[0].startswith("#") and not re.fullmatch("#[#A-Z/0!?]+", row[0])


def _symbols(rows: list[Row]) -> frozenset[str]:
    """The tickers with `#` that start rows."""
    if not any(map(_has_symbol, rows)):
        return frozenset()
    plain = [row for row in rows if not _is_comment(row) and any(map(is_stamp, row[:3]))]
    among_plain = {row[0] for row in rows if _is_ticker_row(row, plain[-1] if plain else [""])}
    return _leading_symbols(rows) | among_plain


def _is_ticker_row(row: Row, plain: Row) -> bool:
    """One like `#US30` counts among plain rows too, if those start with a ticker."""
    if not (_is_symbol_row(row[:3]) and re.fullmatch(MARKED_TICKER, row[0])):
        return False
    return len(row) >= len(filled(plain)) and not is_stamp(plain[0])


def _is_symbol_row(row: Row) -> bool:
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
    return frozenset(row[0] for row in filter(_has_symbol if is_serial else _is_symbol_row, full))


def _header_rows(top: _Top) -> list[int]:
    """One row, or one for each level of a pandas header and one for the name of its index."""
    above = [at for at in range(top.timed[0]) if any(top.rows[at])]
    header = _header_by_shape(top, above)
    prices = [at for at in above if is_header(top.rows[at])]
    return header if set(header) & set(prices) else prices[-1:] or header


def _header_by_shape(top: _Top, above: list[int]) -> list[int]:
    wide = [at for at in above if _may_be_header(top.rows[at], top)]
    wide = [at for at in wide if not _is_comment(top.rows[at])] or [
        at for at in wide if _names_a_time(top.rows[at], top)
    ]
    if not wide:
        return []
    levels = wide[-1:]
    while levels[0] - 1 in wide:
        levels.insert(0, levels[0] - 1)
    index_row = top.rows[above[-1]]
    if above[-1] == levels[-1] + 1 and _is_index_row(index_row, top, len(levels)):
        return [*levels, above[-1]]
    known = [at for at in wide if _names_a_time(top.rows[at], top)]
    # Under the names may be a row of units, which has nothing to say about the time.
    labelled = [at for at in levels if top.rows[at][top.time : top.time + 1] != [""]]
    worded = [at for at in labelled if not count_numbers(top.rows[at])]
    head = (known or worded or labelled or levels[:1])[-1]
    names = filled(top.rows[head])[1:]
    return levels if len(set(names)) < len(names) and head in levels else [head]


def _rival_rows(top: _Top, header: list[int]) -> tuple[int, ...]:
    """Other rows that may have the names, unless a lone row of names shows that it has them."""
    head = start = header[0]
    row, label = top.rows[head], _label(top, head)
    names = filled(row)[top.time + 1 :]
    if len(header) > 1 or is_header(row) or is_ticker_name(label):
        return ()
    others = [at for at in range(top.timed[0]) if at != head and not _is_comment(top.rows[at])]
    # `Start,01/01/2020` is a setting of the export.
    if any(is_stamp(name) or (is_number(name) and "." in name) for name in names):
        return tuple(at for at in others if _may_be_header(top.rows[at], top))
    while start and len(filled(top.rows[start - 1])) == len(filled(row)):
        start -= 1
    is_labelled = not label or _TIME_LABEL.search(label) or _names_a_time(row, top)
    if is_labelled and not any(map(may_be_currency, names)):
        return ()
    return tuple(at for at in others if start <= at < head)


def _label(top: _Top, at: int) -> str:
    return squashed("".join(top.rows[at][top.time : top.time + 1]))


def _may_be_header(row: Row, top: _Top) -> bool:
    width = len(filled(top.first))
    if len(filled(row)) < max(width - 1, min(len(top.first), 2)) or set(row) == {"-"}:
        return False
    if not count_numbers(row) or _names_a_time(row, top) or is_numbering(row):
        return True
    # Tickers can be numbers.
    has_time = any(map(str.isdigit, "".join(row[top.time : top.time + 1])))
    return not has_time and all(cell.isalnum() for cell in row[:50] if is_number(cell))


def _names_a_time(row: Row, top: _Top) -> bool:
    cells = row[top.time : top.time + 1] if count_numbers(row) else row[:50]
    return bool(named(cells, "time"))


def _is_index_row(row: Row, top: _Top, levels: int) -> bool:
    names = filled(row)
    if len(names) != top.time + 1 or _is_comment(row) or re.search("[0-9]", names[-1]):
        return False
    return levels > 1 or bool(named(names, "time"))


def _is_damaged_row(top: _Top, at: int, has_header: bool) -> bool:
    row = top.rows[at]
    if _is_comment(row) or not count_numbers(row):
        return False
    if not has_header:
        return len(filled(row)) >= len(filled(top.first)) or count_numbers(row) >= 3
    label = "".join(row[top.time : top.time + 1])
    return not (_CODES_LABEL.fullmatch(label) or is_ticker_name(label))


def _joined_levels(header: list[Row], delimiter: str) -> Row:
    """With a dot: `Close.AAPL`."""
    if len(header) == 1:
        names = header[0]
        if not _is_comment(names):
            return names
        first = names[0].lstrip("# ")  # NumPy writes its header as a comment.
        return [first, *names[1:]] if first or delimiter != " " else names[1:]
    width = max(map(len, header))
    levels = [row + [""] * (width - len(row)) for row in header]
    index = filled(levels.pop()) if len(filled(header[-1])) < len(filled(header[-2])) else []
    for level in levels[:-1]:
        for at in range(max(len(index), 1) + 1, len(filled(levels[-1]))):
            level[at] = level[at] or level[at - 1]  # A workbook merges the cells that repeat.
    names = [".".join(filter(None, parts)) for parts in zip(*levels, strict=True)]
    return [*index, *names[len(index) :]]


def _with_lacking_name(names: Row, top: _Top, *, is_quoted: bool) -> Row:
    """For rows that have one field more than the header."""
    first, after = top.first, top.time + 1
    if after < len(first) and is_clock(first[after]):
        return [*names[:after], "time", *names[after:]]
    # R writes no name above its row names. But a comma too many may be that of 1,234.
    is_like_r = is_quoted or top.delimiter != "," or is_header(names)
    return ["", *names] if is_like_r and not named(names[top.time : after], "time") else names
