"""A sheet of a workbook as CSV, since it has the same titles, headers and footers."""

import csv
import io

from python_calamine import CalamineError, CalamineWorkbook

from pytest_wickra.data.limits import check_size
from pytest_wickra.data.notes import Notes, listed, quoted
from pytest_wickra.errors import DatasetError


def sheet_as_csv(data: bytes, name: str | None, notes: Notes) -> bytes:
    """Each line has the number of its row."""
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        names = [name] if name in book.sheet_names else book.sheet_names
        sheets = [sheet for sheet in map(book.get_sheet_by_name, names) if sheet.height]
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
