"""The top of a delimited table, which is found by its times, as its names can be anything."""

import re
from collections import Counter
from dataclasses import dataclass
from functools import partial

from pytest_wickra.data.columns.names import is_header, named
from pytest_wickra.data.columns.numbers import is_number
from pytest_wickra.data.formats.header import (
    Heading,
    Row,
    count_numbers,
    filled,
    is_comment,
    is_symbol_row,
    leading_symbols,
    split_line,
    unmarked,
    untrimmed_cells,
)
from pytest_wickra.data.limits import check_shape
from pytest_wickra.data.notes import quoted
from pytest_wickra.data.raw_table import cell_text
from pytest_wickra.data.times.time_of_day import is_clock
from pytest_wickra.data.times.timestamps import is_stamp
from pytest_wickra.errors import DatasetError


@dataclass(frozen=True)
class _Top:
    """The first lines, as one delimiter splits them."""

    delimiter: str
    rows: list[Row]
    # The rows that have a time in the same column, and that column.
    timed: list[int]
    time: int
    symbols: frozenset[str]

    @property
    def first(self) -> Row:
        return self.rows[self.timed[0]]


def read_table_heading(lines: list[str]) -> Heading:
    top = _best_split(lines)
    header = _header_rows(top)
    below = range(header[-1] + 1 if header else 0, top.timed[0])
    # A row of numbers whose time is damaged is no title, and must be refused later.
    start = next((at for at in below if _is_damaged_row(top, at, bool(header))), top.timed[0])
    above = [split_line(line, top.delimiter) for line in lines[:start]]
    numbers = min(max(count_numbers(top.first), 1), 3)
    heading = partial(
        Heading, fewest_numbers=numbers, is_comment=_is_comment, symbols=top.symbols, is_table=True
    )
    if not header:
        width = max(len(filled(top.rows[at])) for at in top.timed)
        fewest = min(width, len(top.first))
        return heading(top.delimiter, above, None, None, fewest, len(top.first))
    names = _names([top.rows[at] for at in header], top.delimiter)
    names = _with_lacking_name(names, top, is_quoted=lines[header[0]].startswith('"'))
    fewest = max(len(filled(names)), min(len(names), len(top.first)))
    used = tuple(names[:fewest])
    margin = fewest - max(len(filled(names)), len(filled(top.first[:fewest])))
    return heading(top.delimiter, above, used, header[0] + 1, fewest, len(names), margin=margin)


def _best_split(lines: list[str]) -> _Top:
    def score(top: _Top) -> tuple[bool, bool, bool]:
        is_split = len(top.first) > 1
        has_header = is_split and bool(_header_rows(top))
        return is_split and is_stamp(top.first[top.time]), has_header, is_split

    marks = [mark for mark in "\t;|," if any(mark in line for line in lines)]
    tops = [top for mark in marks or "," if (top := _split(lines, mark))]
    spaced = None if any(all(score(top)[:2]) for top in tops) else _split(lines, " ")
    # A space also stands within a time, so a column of times alone is not split at it.
    if spaced and count_numbers(spaced.first) > is_number(spaced.first[spaced.time]):
        tops.append(spaced)
    if not tops:
        shown = quoted(next((line for line in lines if line.strip()), ""))
        if sum(bool(line.strip()) for line in lines) == 1:
            raise DatasetError(f"a header but no rows; the file has only {shown}")
        raise DatasetError(f"no rows with a time found; the file starts with {shown}")
    return max(tops, key=score)


def _split(lines: list[str], delimiter: str) -> _Top | None:
    rows = [_cells(line, delimiter) for line in lines]
    check_shape(0, max(map(len, rows)))
    symbols = leading_symbols(rows, 1) | {row[0] for row in rows if _is_ticker_row(row)}
    rows = unmarked(rows, symbols)
    # Times that are small numbers look like any other number.
    for is_time in (is_stamp, is_number):
        places = {
            at: next((place for place, cell in enumerate(row[:50]) if is_time(cell)), None)
            for at, row in enumerate(rows)
            if not _is_comment(row)
        }
        # Between equally frequent columns, that of the last row wins: titles come first.
        counts = Counter(place for place in reversed(places.values()) if place is not None)
        if counts and 2 * counts.total() >= sum(count_numbers(rows[at][:5]) > 0 for at in places):
            time = counts.most_common(1)[0][0]
            timed = [at for at in places if time < len(rows[at]) and is_time(rows[at][time])]
            return _Top(delimiter, rows, _without_titles(rows, timed, time), time, symbols)
    return None


def _is_comment(row: Row) -> bool:
    return is_comment(row) and not _is_ticker_row(row)


def _is_ticker_row(row: Row) -> bool:
    """A table may have several tickers, so one like `#US30` counts among plain ones too."""
    return is_symbol_row(row[:3]) and bool(re.fullmatch(r"#[A-Z][\w.&/+-]*", row[0]))


def _cells(line: str, delimiter: str) -> Row:
    """Unlike `split_line`, it keeps the `=` of a name such as `EUR=`."""
    cells = untrimmed_cells(line, delimiter)
    if "=" in line or "'" in line:
        return [cell_text(cell) for cell in cells]
    return list(map(str.strip, cells))


def _without_titles(rows: list[Row], timed: list[int], time: int) -> list[int]:
    """`Exported,2025-03-14` has a time too, but no numbers, and the header is still to come."""
    for at, row in enumerate(rows[: timed[-1]]):
        if at in timed and count_numbers(row):
            break
        if len(row) == len(rows[timed[-1]]) and named(row[time : time + 1], "time"):
            return [each for each in timed if each > at]
    return timed


def _header_rows(top: _Top) -> list[int]:
    """One row, or one for each level of a pandas header and one for the name of its index."""
    above = [at for at in range(top.timed[0]) if any(top.rows[at])]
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


def _may_be_header(row: Row, top: _Top) -> bool:
    width = len(filled(top.first))
    if len(filled(row)) < max(width - 1, min(len(top.first), 2)):
        return False
    if not count_numbers(row) or _names_a_time(row, top):
        return True
    # Tickers can be numbers, and pandas numbers the columns that have no names.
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
    is_in_table = has_header or len(filled(row)) >= len(filled(top.first))
    return is_in_table and count_numbers(row) > 0 and not _is_comment(row)


def _names(header: list[Row], delimiter: str) -> Row:
    """Levels are joined with a dot: `Close.AAPL`."""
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
    first = top.first
    # The first row of a panel may end in gaps.
    widest = max(len(filled(top.rows[at])) for at in top.timed)
    if widest != len(names) + 1 or len(first) < widest:
        return names
    after = top.time + 1
    if after < len(first) and is_clock(first[after]):
        return [*names[:after], "time", *names[after:]]
    # R writes no name above its row names. But a comma too many may be that of 1,234.
    is_like_r = is_quoted or top.delimiter != "," or is_header(names)
    return ["", *names] if is_like_r and not named(names[top.time : after], "time") else names
