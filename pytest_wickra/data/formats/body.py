"""Where the rows of a delimited file end: at another table, at a footer, or too early."""

import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from pytest_wickra.data.formats.heading import Heading
from pytest_wickra.data.formats.top import Row, count_numbers, filled, split_line
from pytest_wickra.data.limits import LINES_SEARCHED, MAX_LINE_BYTES
from pytest_wickra.data.names import NULLS, is_header, is_ticker_name, named
from pytest_wickra.data.notes import Notes, Places, quoted
from pytest_wickra.data.numbers import is_number
from pytest_wickra.data.times.dates import is_period
from pytest_wickra.data.times.stamps import has_format, is_stamp
from pytest_wickra.errors import DatasetError

_SUMMARY = re.compile(r"(grand )?totals?|sum(me)?|gesamt|average|mean|min(imum)?|max(imum)?", re.I)
_LABEL = re.compile(rf"\b({_SUMMARY.pattern}|subtotals?|count|rows)\b", re.I)
ROW_START = rb'[ "]*(?:[0-9][0-9./-]{3}|[0-9]{1,2}[ -]?[A-Za-z]{3}[ -]?[0-9]{2})'
# Lines that start with no time, and the row below them.
_INTERRUPTION = re.compile(rb"\n(?!%s)((?:(?!%s).*\n)++)(?=(.+))" % (ROW_START, ROW_START))
_BYTES_COMPARED = 20_000
_BYTES_SEARCHED = 2**20
_FEWEST_ROWS_COMPARED = 8


@dataclass(frozen=True)
class _Block:
    start: int
    title: str
    # Whether it sums the first one up, as years do months.
    is_summary: bool = False
    # Whether its rows can also be read as more of those above.
    may_go_on: bool = False


def chosen_block(
    text: bytes, lines: Places, heading: Heading, number: int | None, notes: Notes
) -> tuple[int, int]:
    """Where it starts and stops. Most files have one; Ken French's have a title above each."""
    title = next((row[0] for row in reversed(heading.above) if len(filled(row)) == 1), "")
    blocks = [_Block(0, title), *_later_blocks(text, heading)]
    if number is None and blocks[1:] and all(block.may_go_on for block in blocks[1:]):
        choice = _choice_of_blocks(blocks, text, lines)
        notes.doubts.append(f"{choice}; if they are one, put the later headers in skip_rows")
        return 0, len(text)
    if number is None and all(block.is_summary for block in blocks[1:]):
        number = 1
    if number is None or number > len(blocks):
        raise _choice_of_blocks(blocks, text, lines)
    if len(blocks) > 1:
        notes.inferred.append(f"block {number} of {len(blocks)} (the option block picks another)")
    starts = [*(block.start for block in blocks), len(text)]
    return starts[number - 1], starts[number]


def _choice_of_blocks(blocks: list[_Block], text: bytes, lines: Places) -> DatasetError:
    if len(blocks) == 1:
        return DatasetError("the file has only one table; remove the option block")
    starts = (lines.of(text.count(b"\n", 0, block.start)) for block in blocks)
    choices = [
        f"{at} for {quoted(block.title) if block.title else 'that'} from {start}"
        for at, (block, start) in enumerate(zip(blocks[:20], starts, strict=False), 1)
    ]
    cause = f"the file has {len(blocks)} tables, one under another"
    return DatasetError(f"{cause}; set the option block to {', or '.join(choices)}")


def _later_blocks(text: bytes, heading: Heading) -> Iterator[_Block]:
    """Each is a header above a row. One that only repeats the top, as in joined files, is none."""
    first_time = heading.first[0]
    if heading.time or not re.match(ROW_START, first_time.encode()):
        return
    above = [filled(row) for row in heading.above]
    quotes, seen = 0, sum(map(len, islice(io.BytesIO(text), len(above))))
    for found in _INTERRUPTION.finditer(text, seen):
        quotes, seen = quotes + text.count(b'"', seen, found.start()), found.start()
        lines = (*found[1].splitlines(), found[2])
        *titles, last, below = (split_line(line.decode(), heading.delimiter) for line in lines)
        names, (time, *values) = filled(last), below or [""]
        is_row = is_stamp(time) or (count_numbers(values) and (is_period(time) or is_number(time)))
        if quotes % 2 or not is_row or heading.skips(names) or any(map(is_stamp, names)):
            continue
        is_bars = is_header(names)
        new = [row for row in titles if any(row) and filled(row) not in above]
        title = " ".join(filled(new[-1])) if new else ""
        new = [row for row in new if not heading.skips(row)]
        new += [] if is_bars or not names or names in above else [last]
        is_other_span = len(time) != len(first_time) and time.isdigit() and is_period(time)
        is_worded = not count_numbers(names) and (titles or named(names[:1], "time"))
        # Under a title, times that start again need no names to show another table.
        starts_again = (time == first_time or is_other_span) and not all(map(heading.fits, new))
        if not (starts_again or (len(names) > 1 and (is_worded or names in above))):
            continue
        if is_other_span:
            yield _Block(found.start(1), title, is_summary=len(time) < len(first_time))
        elif new:
            # Among bars, a title as wide as they are passes for a row without prices.
            yield _Block(found.start(1), title, may_go_on=is_bars and all(map(heading.fits, new)))
        elif not (is_bars or any(map(is_ticker_name, names))):
            # Parts of one table do not go back to a time that it has had.
            start = re.match(rb'[ "]*%s.' % re.escape(time.encode()), found[2])
            if start and text.find(b"\n" + start[0], 0, min(found.start(), _BYTES_SEARCHED)) >= 0:
                yield _Block(found.start(1), title, may_go_on=True)


def without_footer(
    body: bytes, lines: Places, heading: Heading, time_format: str | None, notes: Notes
) -> bytes:
    """Remarks and totals under the last row, told from a row that was cut by how they start."""
    top = body[: body.find(b"\n") + 1 or None].decode().rstrip("\n")
    end, skipped = len(body), ""
    for _ in range(LINES_SEARCHED):
        start = body.rfind(b"\n", 0, max(end - 1, 0)) + 1
        if not end or end - start > MAX_LINE_BYTES:
            break
        line = body[start:end].decode().rstrip("\n")
        row = split_line(line, heading.delimiter)
        time = "".join(row[heading.time : heading.time + 1])
        has_time = is_stamp(time) or has_format(time, time_format)
        has_time |= is_period(time) and is_period(heading.first[heading.time])
        if has_time or (any(row) and not _is_footer(line, row, top, heading)):
            break
        if _lacks_time(row, heading) and not heading.skips(row):
            at = body.count(b"\n", 0, start)
            name = quoted(heading.names[heading.time]) if heading.names else heading.time + 1
            cause = f"the time in column {name} {'is missing' if _is_gap(time) else 'is unclear'}"
            fix = f"fill it in or, if the row is a total, {lines.how_to_skip([at])}"
            notes.doubts.append(f"{lines.of(at)}: {cause}; {fix}")
        end, skipped = start, (line.strip() if any(row) else skipped)
    if skipped:
        notes.inferred.append(f"footer skipped: {quoted(skipped)}")
    return body[:end]


def _is_footer(line: str, row: Row, top: str, heading: Heading) -> bool:
    first, time = heading.first, heading.time
    if _SUMMARY.fullmatch(row[0].rstrip(":")) and not top.startswith(row[0]):
        return True
    if _kinds(row) == _kinds([*first[:time], "", *first[time + 1 :]]):
        return False  # It lacks nothing but its time.
    if heading.has_numbers(row) or _shape(top).startswith(_shape(line)):
        return False
    return not row[0][:1].isdigit() or bool(re.match(r"[0-9]+ [^\W\d]{4}", row[0]))


def _lacks_time(row: Row, heading: Heading) -> bool:
    """Whether a row has values that fit their columns, and a gap or a damaged time."""
    first, time = heading.first, heading.time
    values = {at: cell for at, cell in enumerate(row) if not _is_gap(cell)}
    if re.search("[0-9]", values.get(time, "")) and not _LABEL.search(values[time]):
        del values[time]
    if time >= len(row) or time in values or not values:
        return False
    # A remark stands alone in the first column, and a total has a label.
    is_remark = list(values) == [0] and row[0] != first[0]
    if is_remark or _LABEL.search(values[min(values)]):
        return False
    return all(is_number(values[at]) for at in values if at < len(first) and is_number(first[at]))


def _is_gap(cell: str) -> bool:
    return cell in NULLS or bool(re.fullmatch("#+|#[A-Z/0]+[!?]", cell))


def _kinds(row: Row) -> list[str]:
    return ["number" if is_number(cell) else "word" if cell else "empty" for cell in filled(row)]


def _shape(line: str) -> str:
    return re.sub(r"[^\W\d]+", "a", re.sub("[0-9][0-9.]*", "0", line.strip()))


def check_last_field(text: bytes, lines: Places, heading: Heading, notes: Notes) -> None:
    """A download may stop inside it. But many whole files lack the last line end too."""
    if text.endswith(b"\n"):
        return
    *rows, last = text[-_BYTES_COMPARED:].splitlines()
    delimiter = heading.delimiter.encode()
    # The first may be a header, or a part of a row.
    lengths = [len(row.rpartition(delimiter)[2]) for row in rows[1:]]
    length = len(last.rpartition(delimiter)[2])
    if last.count(b'"') % 2 or (length == 0 and min(lengths, default=0) > 0):
        raise lines.refusal(-1, "the last row is truncated; download the file again")
    if len(lengths) >= _FEWEST_ROWS_COMPARED and length < min(lengths):
        cause = "the file may be truncated, as it stops in a value shorter than any above it"
        fix = f"if the value is whole, end its line; if not, {lines.how_to_skip([-1])}"
        notes.doubts.append(f"{lines.of(-1)}: {cause}; {fix}")
