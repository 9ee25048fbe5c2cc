"""The fast path for native CSV in which every line is a bar of plain numbers.

Anything else, a damaged row included, is left to the general reader, which takes three times
as long for a million bars and twenty times for a hundred.
"""

import io
import re
import warnings
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pytest_wickra.data.bars import Bars
from pytest_wickra.data.candles import COLUMNS
from pytest_wickra.data.limits import check_shape
from pytest_wickra.data.names import PRICES
from pytest_wickra.data.notes import AS_WRITTEN, Notes, Places
from pytest_wickra.data.table import FileRows

# Below this, Arrow saves too little to be worth importing.
ARROW_FROM_BYTES = 2**17

_HEADER = re.compile(rb"time,open,high,low,close(,volume)?\r?\n")
_PLAIN_ROWS = re.compile(rb"(?:[0-9.eE+,-]++\r?\n)++")


def read_plain_native(data: bytes, notes: Notes) -> FileRows | None:
    header = _HEADER.match(data)
    if not header or not data.endswith(b"\n"):
        return None
    parse = _parse_with_numpy if len(data) < ARROW_FROM_BYTES else _parse_with_arrow
    columns = parse(data, header.end(), 6 if header[1] else 5)
    if columns is None or not all(np.isfinite(column).all() for column in columns):
        return None
    count = len(columns[0])
    check_shape(count, len(columns))
    notes.inferred.append(AS_WRITTEN)
    bars = Bars(PRICES, "volume" if header[1] else None, nanos_per_tick=1)
    values = dict(zip(COLUMNS[1:], columns[1:], strict=False))
    return FileRows.in_order(columns[0], values, bars, Places.counting("line", 2, count), notes)


def _parse_with_numpy(data: bytes, start: int, width: int) -> list[NDArray[Any]] | None:
    if not _PLAIN_ROWS.fullmatch(data, start):
        return None
    types = [(name, "i8" if name == "time" else "f8") for name in COLUMNS[:width]]
    try:
        with warnings.catch_warnings(action="error"):  # Old NumPy only warns of a time like 1.5.
            rows = np.loadtxt(io.BytesIO(data[start:]), types, delimiter=",", ndmin=1)
    except (ValueError, Warning):
        return None
    return [rows[name] for name in COLUMNS[:width]]


def _parse_with_arrow(data: bytes, start: int, width: int) -> list[NDArray[Any]] | None:
    import pyarrow as pa
    import pyarrow.csv

    from pytest_wickra.support.arrow import arrow_file

    if data.find(b"x", start) >= 0 or data.find(b"X", start) >= 0:
        return None  # Arrow would take 0x10 for an integer.
    names = COLUMNS[:width]
    types = {name: pa.int64() if name == "time" else pa.float64() for name in names}
    try:
        table = pyarrow.csv.read_csv(
            arrow_file(memoryview(data)[start:]),
            pyarrow.csv.ReadOptions(column_names=names),
            pyarrow.csv.ParseOptions(quote_char=False, ignore_empty_lines=False),
            pyarrow.csv.ConvertOptions(column_types=types, null_values=[]),
        )
    except pa.ArrowInvalid:
        return None
    columns = [
        np.concatenate([np.frombuffer(c.buffers()[1], dtype, len(c)) for c in column.chunks])
        for column, dtype in zip(table.columns, "qddddd", strict=False)
    ]
    del table
    pa.default_memory_pool().release_unused()  # Or Arrow keeps twice the candles' size for good.
    return columns
