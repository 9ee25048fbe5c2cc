"""CSV and its relatives, as a table of text."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import compress, islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from msgspec.structs import replace

from pytest_wickra.data import arrays
from pytest_wickra.data.candles import COLUMNS
from pytest_wickra.data.formats.body import (
    ROW_START,
    check_last_field,
    chosen_block,
    without_footer,
)
from pytest_wickra.data.formats.heading import Heading, read_heading
from pytest_wickra.data.formats.top import Row, count_numbers, filled, split_line
from pytest_wickra.data.limits import LINES_SEARCHED, MAX_LINE_BYTES, check_shape
from pytest_wickra.data.names import is_header, local_zone_in, squashed
from pytest_wickra.data.notes import Notes, Places, quoted
from pytest_wickra.data.numbers import how_to_declare_missing
from pytest_wickra.data.options import ReadOptions
from pytest_wickra.data.raw_table import PADDING, RawTable, spellings
from pytest_wickra.data.times.stamps import is_stamp
from pytest_wickra.errors import DatasetError
from pytest_wickra.support.arrow import arrow_file

_DELIMITER_NAMES = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas", " ": "spaces"}
_ROWS_PER_CHUNK = 50_000
_MISSING_TITLE = re.compile(r"(?i)\bmissing\b")

_Parsed = tuple[list[pa.ChunkedArray], Places]


def delimited_table(file: bytes, options: ReadOptions, notes: Notes) -> RawTable:
    """From UTF-8 with `\\n` line ends."""
    text, lines = _without_skipped_lines(file, options)
    heading = read_heading(_top(text), options, notes)
    start, stop = chosen_block(text, lines, heading, options.block, notes)
    if (start, stop) != (0, len(text)):
        text, lines = text[start:stop], lines.pick(slice(text.count(b"\n", 0, start), None))
        if start and options.header_rows:  # Those lines are in the first block.
            options = replace(options, header_rows=None)
        heading = read_heading(_top(text), options, notes)
    notes.inferred.append(f"text separated by {_DELIMITER_NAMES[heading.delimiter]}")
    _doubt_header(heading, lines, notes)
    _doubt_commented_rows(text, lines, heading, notes)
    columns, places, footer = _read_body(text, lines, heading, options, notes)

    header_line = int(lines.numbers[heading.header[0]]) if heading.header else None
    top = _top(file)[: lines.numbers[len(heading.above)] - 1]
    titles = [title for line, title in enumerate(top, 1) if line != header_line]
    missing_values = options.missing_values or ()
    if options.missing_values != ():
        body = memoryview(text)[text.find(heading.first[heading.time].encode()) :]
        missing_values += _gaps_in_titles(titles, body, missing_values, notes)
    return RawTable(
        heading.names,
        columns,
        places,
        # A comma-separated file does not use the point as a thousands separator.
        suggests_point=heading.delimiter == ",",
        header_line=header_line,
        zone_remark=local_zone_in(*(line for line in top if "timezone" in squashed(line))),
        is_native=heading.names in (COLUMNS, COLUMNS[:5]),
        missing_values=missing_values,
        remarks=(*titles, *footer.decode().splitlines()),
    )


def _top(text: bytes) -> list[str]:
    top = list(islice(io.BytesIO(text), LINES_SEARCHED))
    for number, line in enumerate(top, 1):
        if len(line) > MAX_LINE_BYTES:
            raise DatasetError(f"line {number}: longer than the limit of {MAX_LINE_BYTES:,} bytes")
    return [line.decode().rstrip("\n") for line in top]


def _without_skipped_lines(text: bytes, options: ReadOptions) -> tuple[bytes, Places]:
    """And the numbers of the others. What stands above or within a stated header is skipped too."""
    lines = Places.counting("line", 1, _count_lines(text))
    header, skipped = options.header_rows or (), options.skip_rows or ()
    if not (listed := {*header, *skipped}):
        return text, lines
    if (last := max(listed)) > len(lines.numbers):
        option = "header_rows" if last in header else "skip_rows"
        cause = f"names line {last}, but the file has {len(lines.numbers)}"
        raise DatasetError(f"the option {option} {cause}")
    for line, content in enumerate(islice(io.BytesIO(text), max(header, default=0)), 1):
        if line in header and content.isspace():
            cause = "which is empty; the first line is number 1"
            raise DatasetError(f"the option header_rows names line {line}, {cause}")
        if (options.block or 1) > 1 and re.match(ROW_START, content) and line not in listed:
            cause = "blocks count from header_rows on, and a table seems to stand above that"
            fix = "set the option block to 1, or add the lines above the header to skip_rows"
            raise lines.refusal(line - 1, f"{cause}; {fix}")
    below = (lines.numbers > max(header, default=0)) & ~np.isin(lines.numbers, skipped)
    kept = below | np.isin(lines.numbers, header)
    return b"".join(compress(io.BytesIO(text), kept.tolist())), lines.pick(kept)


def _count_lines(text: bytes) -> int:
    return text.count(b"\n") + (not text.endswith(b"\n"))


def _doubt_header(heading: Heading, lines: Places, notes: Notes) -> None:
    if heading.rivals:
        choices = [
            f"{lines.numbers[at]} for names like {quoted(filled(heading.above[at])[-1])}"
            for at in (*heading.rivals, *heading.header)
        ]
        fix = f"set the option header_rows to {', or '.join(choices)}"
        notes.doubts.append(f"several lines may have the names of the columns; {fix}")
        if len(filled(heading.first)) > heading.most_fields:
            raise DatasetError(notes.doubts[-1])
    for at in range(heading.header[-1] + 1, len(heading.above)) if heading.header else ():
        row = filled(heading.above[at])
        time = "".join(row[heading.time : heading.time + 1])
        if len(row) > 1 and re.search("[0-9]", time) and not heading.skips(row):
            fix = f"correct it, or {lines.how_to_skip([at])}"
            notes.doubts.append(f"{lines.of(at)}: {quoted(time)} may be a damaged time; {fix}")


def _doubt_commented_rows(text: bytes, lines: Places, heading: Heading, notes: Notes) -> None:
    """Among plain rows, one that starts like `#us30` is commented out, or another ticker's."""
    if b"#" not in text:
        return
    symbols = tuple(f"{symbol}{heading.delimiter}".encode() for symbol in heading.symbols)
    found = {}
    for at, line in enumerate(io.BytesIO(text)):
        if line.lstrip(b' "').startswith(b"#") and not line.startswith(symbols):
            row = split_line(line.decode().rstrip("\n"), heading.delimiter)
            if heading.skips(row) and heading.is_like_data(row):
                found[at] = row[0]
    if found:
        notes.doubts.append(lines.commented_out(list(found), found[min(found)]))


def _gaps_in_titles(
    titles: list[str], body: memoryview, known: tuple[str, ...], notes: Notes
) -> tuple[str, ...]:
    """Such as `Missing data are indicated by -99.99 or -999.`"""
    remarks = " ".join(title for title in titles if _MISSING_TITLE.search(title))
    codes = re.findall(r"(?<![\w.])-9+(?:\.9+)?(?![0-9])", remarks)
    others = set(codes) - {code.removesuffix(".0") for code in known}
    if any(re.search(f"{spellings(code)}(?![0-9.])".encode(), body) for code in others):
        finding = f"a title says that {' or '.join(codes)} stands for a missing value"
        if notes.revise(finding, how_to_declare_missing(codes)):
            return tuple(codes)
    return ()


def _read_body(
    text: bytes, lines: Places, heading: Heading, options: ReadOptions, notes: Notes
) -> tuple[list[pa.ChunkedArray], Places, bytes]:
    """The columns, the lines of their rows, and the footer."""
    above = list(islice(io.BytesIO(text), len(heading.above)))
    whole, lines = text[sum(map(len, above)) :], lines.pick(slice(len(above), None))
    body = without_footer(whole, lines, heading, options.time_format, notes)
    lines = lines.pick(slice(_count_lines(body)))
    check_shape(len(lines.numbers), heading.most_fields)
    parsed = _parse_regular(body, lines, heading, above) or _parse_by_line(body, lines, heading)
    columns, places = parsed
    while len(columns) > heading.fewest_fields and _is_blank(columns[-1]):
        columns.pop()  # Only the trace of a trailing delimiter.
    if len(body) == len(whole):
        check_last_field(text, lines, heading, notes)
    return columns, places, whole[len(body) :]


def _is_blank(column: pa.ChunkedArray) -> bool:
    return not pc.max(pc.binary_length(pc.utf8_trim(column, PADDING))).as_py()


def _parse_regular(
    body: bytes, lines: Places, heading: Heading, above: list[bytes]
) -> _Parsed | None:
    """The fast path, for a body whose every line is one row of the header's width."""
    repeats = [line.strip() for line, row in zip(above, heading.above, strict=True) if any(row)]
    if heading.delimiter == " " or any(mark in body for mark in (b"#", *repeats)):
        return None
    types = {str(at): pa.string() for at in range(heading.most_fields)}
    # Each block gives every column a chunk, and a panel has hundreds of columns.
    block_size = max(2**20, 2**13 * len(types))
    try:
        table = pyarrow.csv.read_csv(
            arrow_file(body),
            pyarrow.csv.ReadOptions(column_names=list(types), block_size=block_size),
            pyarrow.csv.ParseOptions(delimiter=heading.delimiter, ignore_empty_lines=False),
            pyarrow.csv.ConvertOptions(column_types=types, check_utf8=False),
        )
    except pa.ArrowInvalid:
        return None
    has_every_line = table.num_rows == len(lines.numbers)
    return (table.columns[: heading.fields_read], lines) if has_every_line else None


def _parse_by_line(body: bytes, lines: Places, heading: Heading) -> _Parsed:
    chunks: list[list[pa.Array]] = [[] for _ in range(heading.fields_read)]
    starts: list[int] = []
    rows = _rows(body, lines, heading)
    while batch := list(islice(rows, _ROWS_PER_CHUNK)):
        starts += [line for line, _ in batch]
        for at, column in enumerate(chunks):
            cells = [row[at] if at < len(row) else "" for _, row in batch]
            column.append(arrays.from_strings(cells))
    columns = [pa.chunked_array(column, pa.string()) for column in chunks]
    return columns, Places("line", lines.numbers[starts])


def _rows(body: bytes, lines: Places, heading: Heading) -> Iterator[tuple[int, Row]]:
    repeats = [filled(row) for row in heading.above]
    texts = (line.decode().lstrip(" ") for line in io.BytesIO(body))
    reader = csv.reader(texts, delimiter=heading.delimiter, skipinitialspace=True)
    line = 0
    try:
        for cells in reader:
            row = [cell.strip(PADDING) for cell in cells]
            if reader.line_num > line + 1:
                below = (text for cell in cells for text in cell.split("\n")[1:])
                if any(_is_like_row(text.split(heading.delimiter), heading) for text in below):
                    raise csv.Error("a quote opens here and runs over the rows below")
            used = row if row and row[-1] else filled(row)
            if used and not heading.skips(row) and used not in repeats:
                if not heading.fits(row):
                    raise _wrong_width(row, line, lines, heading)
                yield line, cells
            line = reader.line_num
    except csv.Error as error:
        raise lines.refusal(line, f"not a row of a table ({error})") from None


def _is_like_row(cells: Row, heading: Heading) -> bool:
    """The rows of a narrow table have few numbers, and are known by their time."""
    return count_numbers(cells) >= 3 or (
        count_numbers(heading.first) < 3 and any(map(is_stamp, cells))
    )


def _wrong_width(row: Row, line: int, lines: Places, heading: Heading) -> DatasetError:
    count, expected = len(row), heading.fewest_fields
    fix = f"correct it, or {lines.how_to_skip([line])}"
    if count > expected:
        cause = f"{count} fields where {expected} are expected; a value that holds "
        cause += f"{_DELIMITER_NAMES[heading.delimiter]} needs quotes; {fix}"
        if heading.names and line == 0 and is_header(heading.names):
            cause += "; if the header lacks a name instead, list all in the option columns"
    elif heading.delimiter == " " and heading.names and (line == 0 or count == len(heading.first)):
        cause = f"{count} fields under {expected} names; put quotes around each name that holds a "
        cause += "space, or set the option header_rows to their line, or to [] to go by positions"
    elif line + 1 == len(lines.numbers):
        cause = f"the last row is truncated: {count} of {expected} fields; {fix}"
    else:
        cause = f"only {count} of {expected} fields in {quoted(heading.delimiter.join(row))}; {fix}"
    return lines.refusal(line, cause)
