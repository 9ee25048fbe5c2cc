"""A download that stopped inside its last field, as far as that can be seen."""

from pytest_wickra.data.notes import Notes
from pytest_wickra.errors import DatasetError

_BYTES_COMPARED = 20_000
_FEWEST_ROWS_COMPARED = 8


def check_last_field(text: bytes, delimiter: bytes, line: int, notes: Notes) -> None:
    """Many whole files lack the last line end too, so that alone says nothing."""
    if not text or text.endswith((b"\n", b"\r")):
        return
    *rows, last = text[-_BYTES_COMPARED:].splitlines()
    # The first may be a header, or a part of a row.
    lengths = [len(row.rpartition(delimiter)[2]) for row in rows[1:]]
    length = len(last.rpartition(delimiter)[2])
    if last.count(b'"') % 2 or (length == 0 and min(lengths, default=0) > 0):
        raise DatasetError(f"line {line}: the last row is truncated; download the file again")
    if len(lengths) >= _FEWEST_ROWS_COMPARED and length < min(lengths):
        cause = "the file may be truncated, as it stops in a value shorter than any above it"
        notes.warnings.append(f"line {line}: {cause}; if the value is whole, end its line")
