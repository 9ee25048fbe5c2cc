"""All that the top of a delimited file says about its rows: delimiter, start, names and width."""

import re
from dataclasses import dataclass, replace
from functools import partial

from pytest_wickra.data.formats.header import (
    aligned_names,
    header_rows,
    joined_levels,
    rival_rows,
    row_of_names,
    with_lacking_name,
)
from pytest_wickra.data.formats.top import (
    Row,
    Top,
    count_numbers,
    filled,
    is_comment,
    is_symbol_row,
    is_ticker_row,
    split_line,
    split_top,
    untrimmed,
)
from pytest_wickra.data.names import PRICES, is_header, is_ticker_name
from pytest_wickra.data.notes import Notes, quoted
from pytest_wickra.data.numbers import is_number
from pytest_wickra.data.options import ReadOptions
from pytest_wickra.data.raw_table import cell_text
from pytest_wickra.errors import DatasetError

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
        if not is_comment(row) or row[0] in self.symbols or is_ticker_row(row, self.first):
            return False
        return not (self.symbols and self.is_like_data(row))

    def is_like_data(self, row: Row) -> bool:
        is_full = len(filled(row)) >= self.fewest_fields
        return is_symbol_row(row) and (is_full or self.has_numbers(row))

    def fits(self, row: Row) -> bool:
        """Surplus empty fields do no harm, unless a split value has pushed them there."""
        if len(row) <= self.most_fields:
            lacks_only_margin = len(filled(row)) >= self.fewest_fields - self.margin
            return len(row) >= self.fewest_fields or lacks_only_margin
        return len(filled(row)) <= self.fewest_fields - self.margin


def read_heading(lines: list[str], options: ReadOptions, notes: Notes) -> Heading:
    """From the first lines. Those that the option header_rows lists are the very first."""
    stated = len(options.header_rows or ())
    top = _best_split(lines, stated, options.time_format)
    header = header_rows(top) if options.header_rows is None else list(range(stated))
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
    rivals = () if stated else rival_rows(top, header)
    if rivals and (best := row_of_names(top, [*rivals, *header])) is not None:
        example = quoted(filled(top.rows[best])[-1])
        if [best] == header or notes.revise(f"of the header's lines, that of {example} has names"):
            header, rivals = [best], ()
    # Unlike the rows, names keep a `=` or a quote, as in `EUR=`.
    levels = [list(map(cell_text, untrimmed(lines[at], top.delimiter))) for at in header]
    aligned = aligned_names(lines[header[0]], top) if top.delimiter == " " else None
    if aligned and notes.revise("some names of columns hold a space", "put quotes around those"):
        levels = [aligned]
    names = joined_levels(levels, top, notes)
    if widest == len(names) + 1 <= len(first):
        names = with_lacking_name(names, top, is_quoted=lines[header[0]].startswith('"'))
    placed = {role for role, column in options.columns or () if isinstance(column, int)}
    is_uneven = len(filled(first)) > len(names) or (top.delimiter == " " and len(names) > widest)
    if placed >= set(PRICES) and is_uneven:
        names = [""] * len(filled(first))  # Which name is lacking is unknown, so none is trusted.
    fewest = max(len(filled(names)), min(len(names), len(first)))
    return replace(
        heading,
        names=tuple(names[:fewest]),
        fewest_fields=fewest,
        most_fields=len(names),
        margin=fewest - max(len(filled(names)), len(filled(first[:fewest]))),
        header=header,
        rivals=rivals,
    )


def _best_split(lines: list[str], header_size: int, time_format: str | None) -> Top:
    def score(top: Top) -> tuple[bool, ...]:
        is_split = len(top.first) > 1
        has_header = is_split and bool(header_rows(top))
        names_prices = any(map(is_header, top.rows[: top.timed[0]]))
        has_bars = any(count_numbers(top.rows[at]) >= len(PRICES) for at in top.timed[:5])
        return names_prices, is_split and top.has_stamps, has_bars, has_header, is_split

    split = partial(split_top, lines, header_size=header_size, time_format=time_format)
    marks, tops = [mark for mark in "\t;|," if any(mark in line for line in lines)], []
    for mark in marks or ",":
        if top := split(mark):
            if all(score(top)):
                return top
            tops.append(top)
    is_clear = any(len(top.first) > 1 and top.has_stamps and header_rows(top) for top in tops)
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


def _is_damaged_row(top: Top, at: int, has_header: bool) -> bool:
    row = top.rows[at]
    if is_comment(row) or not count_numbers(row):
        return False
    if not has_header:
        return len(filled(row)) >= len(filled(top.first)) or count_numbers(row) >= 3
    label = "".join(row[top.time : top.time + 1])
    return not (_CODES_LABEL.fullmatch(label) or is_ticker_name(label))
