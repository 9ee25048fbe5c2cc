"""The fast path for a native CSV file with nothing to mend or to report.

It refuses nothing: whatever it does not like goes to the general reader, which says why.
"""

import re
from typing import Any

import numpy as np
import orjson
from numpy.typing import NDArray

from pytest_wickra.candles import Candles

_HEADER = re.compile(rb"time,open,high,low,close(,volume)?(\r?\n)")
_NUMBER_BYTES = b"0123456789.eE+-"
# Below this, importing pyarrow costs more than it saves on many files.
ARROW_FROM_BYTES = 2**20


def read_clean_native(data: bytes) -> Candles | None:
    header = _HEADER.match(data)
    if not header:
        return None
    width = 6 if header[1] else 5
    columns = _parse_as_json(data[header.end() :], width, header[2])
    if columns is None:
        return None
    if width == 5:
        columns.append(np.zeros(len(columns[0])))
    return Candles(*columns)


def _parse_as_json(body: bytes, width: int, line_end: bytes) -> list[NDArray[Any]] | None:
    """Rows of plain numbers, joined by commas, are a JSON array, and orjson reads that fast."""
    body = body.rstrip(b"\r\n")
    separators = body.translate(None, _NUMBER_BYTES) + line_end
    row = b"," * (width - 1) + line_end
    if separators != row * (len(separators) // len(row)):
        return None
    try:
        values = orjson.loads(b"[%b]" % body.replace(b"\n", b","))
    except orjson.JSONDecodeError:
        return None
    time = np.array(values[::width])
    if time.dtype != np.int64:
        return None
    rows = np.fromiter(values, np.float64, len(values)).reshape(-1, width)
    return [time, *rows.T[1:]]
