"""From a file's bytes to a raw table. The content tells the format."""

import csv
import io
import re
from dataclasses import replace

import chardet

from pytest_wickra.data.formats.delimited import delimited_table
from pytest_wickra.data.formats.json_rows import is_json, json_table
from pytest_wickra.data.limits import check_size
from pytest_wickra.data.notes import Notes, listed, quoted
from pytest_wickra.data.options import ReadOptions
from pytest_wickra.data.raw_table import RawTable
from pytest_wickra.data.unpack import is_workbook
from pytest_wickra.errors import DatasetError
from pytest_wickra.support.files import LFS_POINTER

# A table has too few letters to tell more encodings apart.
_ENCODINGS = [
    "ascii",
    "utf-8",
    "utf-8-sig",
    "utf-16",
    "utf-16-le",
    "utf-16-be",
    "utf-32",
    "gb18030",
    "cp1252",
    "latin-1",
]
ARROW_FILE = b"PAR1", b"ARROW1"
_NOT_TABLES = {
    rb"7z\xbc\xaf|Rar!|(?s:.{257})ustar": "an archive; unpack it, or use .gz or .zip",
    rb"\x89HDF|\x80[\x02-\x05]|SQLite format|%PDF|FEA1": "a format that is not read; export as CSV",
    LFS_POINTER: "a Git LFS pointer, not the data; run `git lfs pull`",
}
_MARKUP = rb"(?i)\s*<(!doctype|!--|\?xml|html|head|body|meta|table|title|script|div|h1|br)\b"
_LINE_OPTIONS = "header_rows", "skip_rows", "block"


def read_raw_table(data: bytes, options: ReadOptions, notes: Notes) -> RawTable:
    raw = _read(data, options, notes)
    # A delimited file's titles may have added some.
    return replace(raw, missing_values=raw.missing_values or options.missing_values or ())


def _read(data: bytes, options: ReadOptions, notes: Notes) -> RawTable:
    if is_workbook(data):
        _refuse_options(options, "a text file", "encoding")
        return delimited_table(_sheet_as_csv(data, options.sheet, notes), options, notes)
    if data.startswith(ARROW_FILE):
        from pytest_wickra.data.formats.parquet import read_arrow_file

        refuse_options_of_other_formats(options)
        return read_arrow_file(data, notes)
    _refuse_options(options, "a workbook", "sheet")
    text = utf8_text(data, options.encoding, notes)
    if is_json(text):
        _refuse_options(options, "a delimited file", *_LINE_OPTIONS)
        return json_table(text, notes)
    return delimited_table(text, options, notes)


def refuse_options_of_other_formats(options: ReadOptions) -> None:
    """For a Parquet or Arrow file."""
    _refuse_options(options, "a workbook", "sheet")
    _refuse_options(options, "a text file", "encoding", *_LINE_OPTIONS)


def _refuse_options(options: ReadOptions, kind: str, *names: str) -> None:
    for name in names:
        if getattr(options, name) is not None:
            raise DatasetError(f"the option {name} is for {kind}, and this is not one; remove it")


def utf8_text(data: bytes, encoding: str | None, notes: Notes) -> bytes:
    """With `\\n` for every line end and no byte-order marks, of which joined files have several."""
    for signature, what in _NOT_TABLES.items():
        if re.match(signature, data):
            raise DatasetError(what)
    data = _as_utf8(data, encoding, notes).replace("\N{BYTE ORDER MARK}".encode(), b"")
    if b"\r" in data:
        has_lone_return = re.search(rb"\r[^\n]", data) or data.endswith(b"\r")
        data = re.sub(rb"\r\n?", b"\n", data) if has_lone_return else data.replace(b"\r", b"")
    data = data.removesuffix(b"\x1a")  # How DOS programs end a file.
    if (nul := data.find(b"\0")) >= 0:
        line = data.count(b"\n", 0, nul) + 1
        raise DatasetError(f"line {line}: binary data, not text; the file is damaged or no table")
    if re.match(_MARKUP, data):
        raise DatasetError("an HTML page or XML, not data; did the download fail?")
    if not data or data.isspace():
        raise DatasetError("the file is empty")
    return data


def _as_utf8(data: bytes, encoding: str | None, notes: Notes) -> bytes:
    if encoding is None:
        found = chardet.detect(data, include_encodings=_ENCODINGS, max_bytes=len(data) + 1)
        encoding = found["encoding"] or "utf-8"
        if encoding not in ("ascii", "utf-8"):
            notes.inferred.append(f"encoding {encoding}")
            notes.guessed_encoding = None if encoding.lower().startswith("utf") else encoding
    try:
        return data if encoding == "ascii" and data.isascii() else data.decode(encoding).encode()
    except UnicodeDecodeError as error:
        line, value = data.count(b"\n", 0, error.start) + 1, data[error.start : error.end]
        cause = f"line {line}: {value!r} is not {encoding} text"
    except (LookupError, ValueError):
        cause = f"{encoding!r} is not an encoding"
    raise DatasetError(f"{cause}; set the option encoding to the file's, such as 'shift_jis'")


def _sheet_as_csv(data: bytes, name: str | None, notes: Notes) -> bytes:
    """It has the titles, headers and footers of text. Each line has the number of its row."""
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        names = [name] if name in book.sheet_names else book.sheet_names
        sheets = [book.get_sheet_by_name(each, load_merged_cells=False) for each in names]
        sheets = [sheet for sheet in sheets if sheet.height]
    except CalamineError as error:
        raise DatasetError(f"the workbook is damaged, encrypted or too large ({error})") from None
    if not sheets:
        raise DatasetError("the sheet is empty")
    if len(sheets) > 1 or name not in (None, sheets[0].name):
        shown = listed([sheet.name for sheet in sheets])
        raise DatasetError(f"the workbook has the sheets {shown}; set the option sheet to one")
    notes.inferred.append(f"sheet {quoted(sheets[0].name)} of a workbook")
    # The library would fill the margins with cells, however many that takes.
    top, left = sheets[0].start or (0, 0)
    text = io.StringIO()
    for row in sheets[0].to_python():
        csv.writer(text, lineterminator="\n").writerow([""] * left + [*map(_cell_text, row)])
        check_size(text.tell(), "the unpacked file")
    return b"\n" * top + text.getvalue().encode()


def _cell_text(cell: object) -> str:
    if not isinstance(cell, float):
        return " ".join(str(cell).split())
    # Every number is a float, even a date such as 20250303. And 1.234 is never 1234.
    text = str(cell).removesuffix(".0")
    return text + "0" if text[-4:-3] == "." else text
