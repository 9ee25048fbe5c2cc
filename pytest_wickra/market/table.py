"""Events as an Arrow table: one row each, with the columns of the other kinds left blank.

A blank float is NaN and a blank ladder is empty, since nulls make Parquet slower to write.
"""

from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from pytest_wickra.candles import COLUMNS
from pytest_wickra.market.book import ASK, BID
from pytest_wickra.market.events import KINDS, SIDES, DerivEvent, EventBlock

_WORD = pa.dictionary(pa.int8(), pa.string())
_LEVEL = pa.struct([pa.field(name, pa.float64(), nullable=False) for name in ("price", "size")])
_LADDER = pa.list_(pa.field("element", _LEVEL, nullable=False))
SCHEMA = pa.schema(
    [
        pa.field("type", _WORD, nullable=False),
        pa.field("timestamp_ms", pa.int64(), nullable=False),
        ("time", pa.int64()),
        *(pa.field(name, pa.float64(), nullable=False) for name in COLUMNS[1:]),
        *(pa.field(name, _LADDER, nullable=False) for name in ("bids", "asks")),
        *(pa.field(name, pa.float64(), nullable=False) for name in ("price", "size")),
        ("side", _WORD),
    ]
)
# For a manifest with `perpetual` or `members`.
WIDE_SCHEMA = pa.schema(
    [
        *SCHEMA,
        ("symbol", _WORD),
        *(
            pa.field(name, pa.float64(), nullable=False)
            for name in DerivEvent.__struct_fields__[1:]
        ),
    ]
)


def record_batch(block: EventBlock, schema: pa.Schema) -> pa.RecordBatch:
    counts = [len(columns["timestamp_ms"]) for columns in block.by_kind.values()]
    codes = np.repeat(np.arange(len(counts), dtype=np.int8), counts).take(block.order)
    rows = {kind: _Rows(codes == code) for code, kind in enumerate(block.by_kind)}
    books = block.by_kind["book"]
    arrays = {
        "type": _words(_array(codes), list(block.by_kind)),
        "timestamp_ms": _array(block.timestamps),
        "bids": rows["book"].ladders(books["price"][:, BID], books["size"][:, BID]),
        "asks": rows["book"].ladders(books["price"][:, ASK], books["size"][:, ASK]),
    }
    for field in schema:
        if field.name not in arrays:
            parts = [
                (rows[kind], columns[field.name])
                for kind, columns in block.by_kind.items()
                if field.name in KINDS[kind].__struct_fields__
            ]
            arrays[field.name] = _column(field, parts, len(codes))
    return pa.RecordBatch.from_arrays([arrays[name] for name in schema.names], schema=schema)


def _column(field: pa.Field, parts: list[tuple["_Rows", NDArray[Any]]], length: int) -> pa.Array:
    """From the rows and the values of each kind that has the field."""
    if field.type == pa.float64():
        floats = np.full(length, np.nan)
        for rows, values in parts:
            floats[rows.positions] = values
        return _array(floats)
    words = list(SIDES) if field.name == "side" else []
    integers = np.zeros(length, np.int8 if field.type == _WORD else np.int64)
    is_valid = np.zeros(length, bool)
    for rows, values in parts:
        if field.name == "symbol":
            distinct, values = np.unique(values, return_inverse=True)
            words = distinct.tolist()
        integers[rows.positions] = values
        is_valid |= rows.mask
    array = _array(integers, pa.py_buffer(np.packbits(is_valid, bitorder="little")))
    return _words(array, words) if field.type == _WORD else array


class _Rows:
    """The rows that one kind of event has in a batch."""

    def __init__(self, mask: NDArray[np.bool_]) -> None:
        self.mask = mask
        self.positions = np.flatnonzero(mask)

    def ladders(self, prices: NDArray[Any], sizes: NDArray[Any]) -> pa.Array:
        parts = [_array(prices.ravel()), _array(sizes.ravel())]
        levels = pa.StructArray.from_arrays(parts, fields=list(_LEVEL))
        rows_between = np.diff(self.positions, prepend=-1, append=len(self.mask))
        starts = np.arange(0, prices.size + 1, prices.shape[1], dtype=np.int32)
        buffers = [None, pa.py_buffer(np.repeat(starts, rows_between))]
        return pa.Array.from_buffers(_LADDER, len(self.mask), buffers, children=[levels])


# `pa.array` is avoided throughout, because it imports pandas where that is installed.
def _array(values: NDArray[Any], validity: pa.Buffer | None = None) -> pa.Array:
    kind = pa.from_numpy_dtype(values.dtype)
    return pa.Array.from_buffers(kind, len(values), [validity, pa.py_buffer(values)])


def _words(codes: pa.Array, words: list[str]) -> pa.Array:
    encoded = [word.encode() for word in words]
    ends = pa.py_buffer(np.cumsum([0, *map(len, encoded)], dtype=np.int32))
    text = pa.py_buffer(b"".join(encoded))
    dictionary = pa.StringArray.from_buffers(len(words), ends, text)
    return pa.DictionaryArray.from_arrays(codes, dictionary, safe=False)
