"""Which of the lines above the rows name the columns, and the names that they give."""

import re

from pytest_wickra.data.formats.top import Row, Top, count_numbers, filled, is_comment
from pytest_wickra.data.names import is_header, is_numbering, is_ticker_name, named, squashed
from pytest_wickra.data.notes import Notes
from pytest_wickra.data.numbers import is_currency, is_number, may_be_currency
from pytest_wickra.data.times.stamps import is_clock, is_stamp

# Where a row of a header has these in the place of the time, it says what the row holds.
_TIME_LABEL = re.compile("date|time|stamp|period|day|week|month|quarter|year|asof")
_NAME_LABEL = re.compile(
    "(series|security|company|short|long|full|stock|asset|fund)?(name|title|description|code|id)?s?"
    "|mnemonic|ric|(unique)?identifier"
)
_TRAIT_LABEL = re.compile(
    ".*(currenc(y|ies)|wahrung)(code)?|ccy|curr?|crncy|devise|units?|multiplier|scale|freq(uency)?"
    "|sector|industry|country|exchange|market|source|(data)?type"
)


def header_rows(top: Top) -> list[int]:
    """One row, or one for each level of a pandas header and one for the name of its index."""
    above = [at for at in range(top.timed[0]) if any(top.rows[at])]
    header = _header_by_shape(top, above)
    prices = [at for at in above if is_header(top.rows[at])]
    return header if set(header) & set(prices) else prices[-1:] or header


def _header_by_shape(top: Top, above: list[int]) -> list[int]:
    wide = [at for at in above if _may_be_header(top.rows[at], top)]
    wide = [at for at in wide if not is_comment(top.rows[at])] or [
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
    worded = [at for at in labelled if _is_worded(top.rows[at], top)]
    head = (known or worded or labelled or levels[:1])[-1]
    names = filled(top.rows[head])[1:]
    return levels if len(set(names)) < len(names) and head in levels else [head]


def _is_worded(row: Row, top: Top) -> bool:
    """Unlike a row of codes. Spaces split names such as `Lo 30` into words and numbers."""
    return count_numbers(row) < (min(len(row), 50) - 1 if top.delimiter == " " else 1)


def rival_rows(top: Top, header: list[int]) -> tuple[int, ...]:
    """Other rows that may have the names, unless a lone row of names shows that it has them."""
    head = start = header[0]
    row, label = top.rows[head], _label(top, head)
    names = filled(row)[top.time + 1 :]
    if len(header) > 1 or is_header(row) or is_ticker_name(label):
        return ()
    others = [at for at in range(top.timed[0]) if at != head and not is_comment(top.rows[at])]
    if any(map(_is_setting, names)):
        return tuple(at for at in others if _may_be_header(top.rows[at], top))
    if _TRAIT_LABEL.fullmatch(label):
        return tuple(at for at in others if at < head and _may_be_header(top.rows[at], top))
    while start and len(filled(top.rows[start - 1])) == len(filled(row)):
        start -= 1
    if _is_labelled(top, head) and not any(map(may_be_currency, names)):
        return ()
    # Beyond an empty line, only a row that leaves the place of the time free is no title.
    alike = [at for at in others if at < head and len(filled(top.rows[at])) == len(filled(row))]
    return tuple(at for at in alike if at >= start or not _label(top, at))


def row_of_names(top: Top, rows: list[int]) -> int | None:
    """Which of these rivals has the names, where their labels or their cells show it."""
    cells = {at: filled(top.rows[at])[top.time + 1 :] for at in sorted(rows)}
    if _names_a_time(top.rows[last := max(rows)], top) and not any(map(is_currency, cells[last])):
        return None  # `Date,SPY` may stand under `Name,SPDR` or under `Title,Daily prices`.
    width = len(filled(top.first)) - top.time - 1
    rows = [at for at in cells if len(set(cells[at]) - {""}) == len(cells[at]) >= width]
    rows = [at for at in rows if not any(map(_is_setting, cells[at]))]
    for at in rows:
        if (label := _label(top, at)) and (_NAME_LABEL.fullmatch(label) or is_ticker_name(label)):
            return at
    rows = [at for at in rows if not _TRAIT_LABEL.fullmatch(_label(top, at))]
    # Three capitals may be tickers, or the very currencies whose rates the columns hold.
    rows = [at for at in rows if not any(map(_is_currency_sign, cells[at]))]
    # A title that holds the delimiter has neither a label for the time nor an empty place.
    return rows[0] if len(rows) == 1 and _is_labelled(top, rows[0]) else None


def _is_setting(cell: str) -> bool:
    """As in `Start,01/01/2020`, above an export."""
    return is_stamp(cell) or (is_number(cell) and "." in cell)


def _is_currency_sign(cell: str) -> bool:
    return is_currency(cell) and not re.fullmatch("[A-Z]+", cell)


def _is_labelled(top: Top, at: int) -> bool:
    label = _label(top, at)
    return bool(not label or _TIME_LABEL.search(label) or _names_a_time(top.rows[at], top))


def _label(top: Top, at: int) -> str:
    return squashed("".join(top.rows[at][top.time : top.time + 1]))


def _may_be_header(row: Row, top: Top) -> bool:
    width = len(filled(top.first))
    if len(filled(row)) < max(width - 1, min(len(top.first), 2)):
        return False
    if not count_numbers(row) or _names_a_time(row, top) or is_numbering(row):
        return True
    # Tickers can be numbers.
    has_time = any(map(str.isdigit, "".join(row[top.time : top.time + 1])))
    return not has_time and all(cell.isalnum() for cell in row[:50] if is_number(cell))


def _names_a_time(row: Row, top: Top) -> bool:
    cells = row[top.time : top.time + 1] if count_numbers(row) else row[:50]
    return bool(named(cells, "time"))


def _is_index_row(row: Row, top: Top, levels: int) -> bool:
    names = filled(row)
    if len(names) != top.time + 1 or is_comment(row) or re.search("[0-9]", names[-1]):
        return False
    return levels > 1 or bool(named(names, "time"))


def joined_levels(header: list[Row], top: Top, notes: Notes) -> Row:
    """With a dot: `Close.AAPL`."""
    if len(header) == 1:
        names = header[0]
        if not is_comment(names):
            return names
        first = names[0].lstrip("# ")  # NumPy writes its header as a comment.
        return [first, *names[1:]] if first or top.delimiter != " " else names[1:]
    width = max(map(len, header))
    levels = [row + [""] * (width - len(row)) for row in header]
    index = filled(levels.pop()) if _ends_with_index(header, top, notes) else []
    for level in levels[:-1]:
        for at in range(max(len(index), 1) + 1, len(filled(levels[-1]))):
            level[at] = level[at] or level[at - 1]  # A workbook merges the cells that repeat.
    names = [".".join(filter(None, parts)) for parts in zip(*levels, strict=True)]
    return [*index, *names[len(index) :]]


def _ends_with_index(header: list[Row], top: Top, notes: Notes) -> bool:
    """pandas names the index in a last, short row, under cells that the levels leave empty."""
    level, last = map(filled, header[-2:])
    if len(last) < len(level) and any(level[top.time + 1 : len(last)]):
        fix = "set the option header_rows to the line of the names"
        return not notes.revise("the header's last line has gaps, and names no index", fix)
    return len(last) < len(level)


def with_lacking_name(names: Row, top: Top, *, is_quoted: bool) -> Row:
    """For rows that have one field more than the header."""
    first, after = top.first, top.time + 1
    if after < len(first) and is_clock(first[after]):
        return [*names[:after], "time", *names[after:]]
    # R writes no name above its row names. But a comma too many may be that of 1,234.
    is_like_r = is_quoted or top.delimiter != "," or is_header(names)
    return ["", *names] if is_like_r and not named(names[top.time : after], "time") else names


def aligned_names(line: str, top: Top) -> Row | None:
    """Where spaces separate the columns, `Adj Close` is one name if wider gaps surround it."""
    names, words, first = re.split(" {2,}", line.strip()), line.split(), top.first
    if names == words or '"' in line:
        return None
    if line.startswith(" " * len(first[0])):
        names, words = ["", *names], ["", *words]  # pandas' index has no name there.
    after = top.time + 1
    if is_clock("".join(first[after : after + 1])) and not named(words[after : after + 1], "time"):
        names.insert(after, "time")
    return names if len(names) == len(first) else None
