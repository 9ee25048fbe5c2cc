"""How much of a file we are willing to hold, so that a wrong one cannot exhaust the machine."""

from pytest_wickra.errors import DatasetError

MAX_BYTES = 2**30
MAX_ROWS = 20_000_000
MAX_COLUMNS = 10_000
MAX_LINE_BYTES = 2**20
MAX_JSON_DEPTH = 32
# For the first bar from the top, and for the last from the bottom.
LINES_SEARCHED = 200
OUT_OF_RANGE = "is outside 1677-09-22 to 2262-04-11, the times that a table can hold"


def check_size(size: int, what: str) -> None:
    if size > MAX_BYTES:
        raise DatasetError(f"{what} is over the limit of {MAX_BYTES // 2**20:,} MiB")


def check_shape(rows: int, columns: int) -> None:
    if rows > MAX_ROWS:
        raise DatasetError(f"{rows:,} rows are over the limit of {MAX_ROWS:,}")
    if columns > MAX_COLUMNS:
        raise DatasetError(f"{columns:,} columns are over the limit of {MAX_COLUMNS:,}")
