"""The fast path for native CSV in which every line is a bar of plain numbers.

Anything else, a damaged row included, is left to the general reader.
"""

import re
import struct
from typing import Any

import numpy as np
import orjson
from numpy.typing import NDArray

from pytest_wickra.candles import COLUMNS, Candles
from pytest_wickra.datasets.bars import checked_candles
from pytest_wickra.datasets.ending import check_last_field
from pytest_wickra.datasets.limits import check_shape
from pytest_wickra.datasets.notes import Notes, Places

AS_WRITTEN = "native CSV: the times are kept as written"
# Below this, Arrow saves less than its import costs.
ARROW_FROM_BYTES = 2**20

_HEADER = re.compile(rb"time,open,high,low,close(,volume)?\r?\n")
_NUMBER_BYTES = b"0123456789.eE+-"


def read_plain_native(data: bytes, notes: Notes) -> Candles | None:
    header = _HEADER.match(data)
    if not header:
        return None
    parse = _parse_as_json if len(data) < ARROW_FROM_BYTES else _parse_with_arrow
    columns = parse(data, header.end(), 6 if header[1] else 5)
    if columns is None:
        return None
    count = len(columns[0])
    check_shape(count, len(columns))
    check_last_field(data, b",", count + 1, notes)
    notes.inferred.append(AS_WRITTEN)
    if not header[1]:
        columns.append(np.zeros(count))
    return checked_candles(columns, Places.counting("line", 2, count), notes)


def _parse_as_json(data: bytes, start: int, width: int) -> list[NDArray[Any]] | None:
    """Rows of plain numbers, joined by commas, are a JSON array, and orjson reads that fast."""
    body = data[start:].rstrip(b"\r\n")
    if b"\r" in body:
        body = body.replace(b"\r\n", b"\n")
    separators = body.translate(None, _NUMBER_BYTES) + b"\n"
    if separators != (b"," * (width - 1) + b"\n") * (len(separators) // width):
        return None
    try:
        values = orjson.loads(b"[%b]" % body.replace(b"\n", b","))
        # struct converts a list faster than NumPy, and takes no float for an integer.
        time = struct.pack(f"{len(values) // width}q", *values[::width])
    except (orjson.JSONDecodeError, struct.error):
        return None
    rows = np.frombuffer(struct.pack(f"{len(values)}d", *values)).reshape(-1, width)
    return [np.frombuffer(time, np.int64), *rows.T[1:].copy()]


def _parse_with_arrow(data: bytes, start: int, width: int) -> list[NDArray[Any]] | None:
    import pyarrow as pa
    import pyarrow.csv

    if data.find(b"x", start) >= 0 or data.find(b"X", start) >= 0:
        return None  # Arrow would take 0x10 for an integer.
    names = COLUMNS[:width]
    types = {name: pa.int64() if name == "time" else pa.float64() for name in names}
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(pa.py_buffer(data)[start:]),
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
    return columns if all(np.isfinite(column).all() for column in columns[1:]) else None
