"""CSV and its relatives, as a table of text."""

import csv
import io
import re
from collections.abc import Callable, Iterator
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from pytest_wickra.candles import COLUMNS
from pytest_wickra.data import arrays
from pytest_wickra.data.columns.names import local_zone_in, squashed
from pytest_wickra.data.columns.numbers import is_number
from pytest_wickra.data.formats.header import Heading, Row, count_numbers, filled, split_line
from pytest_wickra.data.formats.truncation import check_last_field
from pytest_wickra.data.limits import LINES_SEARCHED, MAX_LINE_BYTES, check_shape
from pytest_wickra.data.notes import Notes, Places, quoted
from pytest_wickra.data.raw_table import PADDING, RawTable, is_null
from pytest_wickra.data.times.timestamps import is_stamp
from pytest_wickra.errors import DatasetError

_DELIMITER_NAMES = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas", " ": "spaces"}
_ROWS_PER_CHUNK = 50_000
_SUMMARY = re.compile(r"(grand )?totals?|sum(me)?|gesamt|average|mean|min(imum)?|max(imum)?", re.I)
_LABEL = re.compile(rf"\b({_SUMMARY.pattern}|subtotals?|count|rows)\b", re.I)
_ZONE_TITLE = re.compile(r'\b(?:time[ _-]?zone|tz)\b[\s:=,;|"]*([^\t,;|"]+)', re.I)

FindHeading = Callable[[list[str]], Heading]
_Parsed = tuple[list[pa.ChunkedArray], Places]


def delimited_table(text: bytes, find_heading: FindHeading, notes: Notes) -> RawTable:
    """From UTF-8 with `\\n` line ends."""
    top = list(islice(io.BytesIO(text), LINES_SEARCHED))
    for number, line in enumerate(top, 1):
        if len(line) > MAX_LINE_BYTES:
            raise DatasetError(f"line {number}: longer than the limit of {MAX_LINE_BYTES:,} bytes")
    first_lines = [line.decode().rstrip("\n") for line in top]
    heading = find_heading(first_lines)
    notes.inferred.append(f"text separated by {_DELIMITER_NAMES[heading.delimiter]}")
    above = top[: len(heading.rows)]
    body = _without_footer(text[sum(map(len, above)) :], heading, notes)
    _warn_of_commented_rows(text, heading, notes)
    lines = body.count(b"\n") + (not body.endswith(b"\n"))
    check_shape(lines, heading.most_fields)
    columns, places = _parse_regular(body, heading, above, lines) or _parse_by_line(body, heading)
    while len(columns) > heading.fewest_fields and _is_blank(columns[-1]):
        columns.pop()  # Only the trace of a trailing delimiter.
    if len(text) == sum(map(len, above)) + len(body):
        check_last_field(text, heading.delimiter.encode(), len(above) + lines, notes)
    zone = local_zone_in(*(t for t in first_lines[: len(above)] if "timezone" in squashed(t)))
    # A comma-separated file does not use the point as a thousands separator.
    has_point, is_native = heading.delimiter == ",", heading.names in (COLUMNS, COLUMNS[:5])
    titles = (t for line, t in enumerate(first_lines[: len(above)], 1) if line != heading.line)
    zones = tuple(found[1] for title in titles if (found := _ZONE_TITLE.search(title)))
    return RawTable(heading.names, columns, places, has_point, heading.line, zone, is_native, zones)


def _is_blank(column: pa.ChunkedArray) -> bool:
    return not pc.max(pc.binary_length(pc.utf8_trim(column, PADDING))).as_py()


def _warn_of_commented_rows(text: bytes, heading: Heading, notes: Notes) -> None:
    """Among plain rows, one that starts like `#US30` is commented out, or another ticker's."""
    if b"#" not in text:
        return
    symbols = tuple(f"{symbol}{heading.delimiter}".encode() for symbol in heading.symbols)
    for number, line in enumerate(io.BytesIO(text), 1):
        if line.lstrip(b' "').startswith(b"#") and not line.startswith(symbols):
            row = split_line(line.decode().rstrip("\n"), heading.delimiter)
            if heading.skips(row) and heading.is_like_data(row):
                cause = f"rows that start like {quoted(row[0])} are skipped as comments"
                fix = "remove the # if they are data, or put a space after it if they are not"
                notes.warnings.append(f"line {number}: {cause}; {fix}")
                return


def _without_footer(body: bytes, heading: Heading, notes: Notes) -> bytes:
    """Remarks and totals under the last bar, told from a bar that was cut by how they start."""
    bar = body[: body.find(b"\n") + 1 or None].decode().rstrip("\n")
    bar_cells = split_line(bar, heading.delimiter)
    end, skipped = len(body), ""
    for _ in range(LINES_SEARCHED):
        start = body.rfind(b"\n", 0, max(end - 1, 0)) + 1
        if end - start > MAX_LINE_BYTES:
            break
        line = body[start:end].decode().rstrip("\n")
        row = split_line(line, heading.delimiter)
        if not end or (any(row) and not _is_footer(line, row, bar, bar_cells, heading)):
            break
        if _lacks_time(row, bar_cells) and not heading.skips(row):
            if heading.is_table:
                break
            number = len(heading.rows) + body.count(b"\n", 0, start) + 1
            cause = f"{quoted(line)} has no time, and is skipped as a footer"
            notes.warnings.append(f"line {number}: {cause}; fill in the time or remove the row")
        end, skipped = start, (line.strip() if any(row) else skipped)
    if skipped:
        notes.inferred.append(f"footer skipped: {quoted(skipped)}")
    return body[:end]


def _is_footer(line: str, row: Row, bar: str, bar_cells: Row, heading: Heading) -> bool:
    time = _time_place(bar_cells)
    if time < len(row) and is_stamp(row[time]):
        return False
    if _SUMMARY.fullmatch(row[0].rstrip(":")) and not bar.startswith(row[0]):
        return True
    if _kinds(row) == _kinds([*bar_cells[:time], "", *bar_cells[time + 1 :]]):
        return False  # It lacks nothing but its time.
    if count_numbers(row) >= heading.fewest_numbers or _shape(bar).startswith(_shape(line)):
        return False
    return not row[0][:1].isdigit() or bool(re.match(r"[0-9]+ [^\W\d]{4}", row[0]))


def _lacks_time(row: Row, bar: Row) -> bool:
    """Whether a row has values that fit their columns, and a gap or an error for its time."""
    time = _time_place(bar)
    values = {at: cell for at, cell in enumerate(row) if not _is_gap(cell)}
    if time >= len(row) or time in values or not values:
        return False
    # A remark stands alone in the first column, and a total has a label.
    is_remark = list(values) == [0] and row[0] != bar[0]
    if is_remark or _LABEL.search(values[min(values)]):
        return False
    return all(is_number(values[at]) for at in values if at < len(bar) and is_number(bar[at]))


def _is_gap(cell: str) -> bool:
    return is_null(cell) or bool(re.fullmatch("#+|#[A-Z/0]+[!?]", cell))


def _time_place(bar: Row) -> int:
    return next((at for at, cell in enumerate(bar) if is_stamp(cell)), 0)


def _kinds(row: Row) -> list[str]:
    return ["number" if is_number(cell) else "word" if cell else "empty" for cell in filled(row)]


def _shape(line: str) -> str:
    return re.sub(r"[^\W\d]+", "a", re.sub("[0-9][0-9.]*", "0", line.strip()))


def _parse_regular(body: bytes, heading: Heading, above: list[bytes], lines: int) -> _Parsed | None:
    """The fast path, for a body whose every line is one row of the header's width."""
    repeats = [line.strip() for line, row in zip(above, heading.rows, strict=True) if any(row)]
    if heading.delimiter == " " or any(mark in body for mark in (b"#", *repeats)):
        return None
    types = {str(at): pa.string() for at in range(heading.most_fields)}
    # Each block gives every column a chunk, and a panel has hundreds of columns.
    block_size = max(2**20, 2**13 * len(types))
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(body),
            pyarrow.csv.ReadOptions(column_names=list(types), block_size=block_size),
            pyarrow.csv.ParseOptions(delimiter=heading.delimiter, ignore_empty_lines=False),
            pyarrow.csv.ConvertOptions(column_types=types, check_utf8=False),
        )
    except pa.ArrowInvalid:
        return None
    places = Places.counting("line", len(above) + 1, lines)
    return (table.columns[: heading.fields_read], places) if table.num_rows == lines else None


def _parse_by_line(body: bytes, heading: Heading) -> _Parsed:
    chunks: list[list[pa.Array]] = [[] for _ in range(heading.fields_read)]
    lines: list[int] = []
    bars = _bars(body, heading)
    while batch := list(islice(bars, _ROWS_PER_CHUNK)):
        lines += [line for line, _ in batch]
        for at, column in enumerate(chunks):
            cells = [row[at] if at < len(row) else "" for _, row in batch]
            column.append(arrays.from_strings(cells))
    columns = [pa.chunked_array(column, pa.string()) for column in chunks]
    return columns, Places("line", np.array(lines, np.int64))


def _bars(body: bytes, heading: Heading) -> Iterator[tuple[int, Row]]:
    repeats = [filled(row) for row in heading.rows]
    lines = (line.decode().lstrip(" ") for line in io.BytesIO(body))
    reader = csv.reader(lines, delimiter=heading.delimiter, skipinitialspace=True)
    line = len(heading.rows) + 1
    try:
        for cells in reader:
            row = [cell.strip(PADDING) for cell in cells]
            if len(heading.rows) + reader.line_num > line:
                below = (text for cell in cells for text in cell.split("\n")[1:])
                if any(_is_like_row(text.split(heading.delimiter), heading) for text in below):
                    raise csv.Error("a quote opens here and runs over the bars below")
            used = row if row and row[-1] else filled(row)
            if used and not heading.skips(row) and used not in repeats:
                if not heading.fits(row):
                    raise _wrong_width(row, line, heading, is_last=next(lines, None) is None)
                yield line, cells
            line = len(heading.rows) + reader.line_num + 1
    except csv.Error as error:
        raise DatasetError(f"line {line}: not a row of a table ({error})") from None


def _is_like_row(cells: Row, heading: Heading) -> bool:
    """The rows of a narrow table have few numbers, and are known by their time."""
    return count_numbers(cells) >= 3 or (heading.fewest_numbers < 3 and any(map(is_stamp, cells)))


def _wrong_width(row: Row, line: int, heading: Heading, *, is_last: bool) -> DatasetError:
    count, expected = len(row), heading.fewest_fields
    if count > expected:
        cause = f"{count} fields where {expected} are expected; a value that holds "
        cause += f"{_DELIMITER_NAMES[heading.delimiter]} needs quotes"
        if heading.names and line == len(heading.rows) + 1:
            cause += "; if the header lacks a name instead, list all in the option columns"
    elif is_last:
        cause = f"the last row is truncated: {count} of {expected} fields"
    else:
        cause = f"only {count} of {expected} fields in {quoted(heading.delimiter.join(row))}"
    return DatasetError(f"line {line}: {cause}")
