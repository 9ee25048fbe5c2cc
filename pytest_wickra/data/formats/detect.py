"""Which format a file has, told by its content."""

from functools import partial

from pytest_wickra.data.columns.names import PRICES
from pytest_wickra.data.formats.delimited import FindHeading, delimited_table
from pytest_wickra.data.formats.header import read_heading
from pytest_wickra.data.formats.json_shapes import BARS, TIMED_ROWS, Shape
from pytest_wickra.data.formats.json_tables import is_json, json_table
from pytest_wickra.data.formats.table_header import read_table_heading
from pytest_wickra.data.formats.text import utf8_text
from pytest_wickra.data.formats.unpack import is_workbook
from pytest_wickra.data.formats.workbook import sheet_as_csv
from pytest_wickra.data.notes import Notes
from pytest_wickra.data.options import ReadOptions
from pytest_wickra.data.raw_table import RawTable
from pytest_wickra.errors import DatasetError


def raw_bars(data: bytes, options: ReadOptions, notes: Notes) -> RawTable:
    positions = {role for role, column in options.columns or () if isinstance(column, int)}
    find_heading = partial(read_heading, has_positions=positions >= set(PRICES))
    return _raw(data, options, notes, find_heading, BARS)


def raw_rows(data: bytes, options: ReadOptions, notes: Notes) -> RawTable:
    return _raw(data, options, notes, read_table_heading, TIMED_ROWS)


def _raw(
    data: bytes, options: ReadOptions, notes: Notes, find_heading: FindHeading, shape: Shape
) -> RawTable:
    is_arrow, has_sheets = data.startswith((b"PAR1", b"ARROW1")), is_workbook(data)
    if options.sheet is not None and not has_sheets:
        raise DatasetError("the option sheet is for a workbook, and this is not one; remove it")
    if options.encoding is not None and (is_arrow or has_sheets):
        raise DatasetError("the option encoding is for a text file, and this is not one; remove it")
    if is_arrow:
        from pytest_wickra.data.formats.parquet import read_arrow_file

        return read_arrow_file(data, notes)
    if has_sheets:
        return delimited_table(sheet_as_csv(data, options.sheet, notes), find_heading, notes)
    text = utf8_text(data, options.encoding, notes)
    if is_json(text):
        return json_table(text, shape, notes)
    return delimited_table(text, find_heading, notes)
