"""Events as an Arrow table: one row each, with the columns of the other kinds left blank.

A blank float is NaN and a blank ladder is empty, since nulls make Parquet slower to write.
"""

from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from pytest_wickra.candles import COLUMNS
from pytest_wickra.market.book import ASK, BID
from pytest_wickra.market.events import KINDS, SIDES, EventBlock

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


def record_batch(block: EventBlock) -> pa.RecordBatch:
    counts = [len(times) for times in block.times_by_kind]
    kind = np.repeat(np.arange(len(KINDS), dtype=np.int8), counts).take(block.order)
    candles, books, trades = (_Rows(kind == code) for code in range(len(KINDS)))
    columns = [
        _words(_array(kind), list(KINDS)),
        _array(block.timestamps),
        *map(candles.spread, block.candles.columns()),
        *(books.ladders(block.book_prices[:, s], block.book_sizes[:, s]) for s in (BID, ASK)),
        trades.spread(block.trade_prices),
        trades.spread(block.trade_sizes),
        _words(trades.spread(block.trade_is_buy.view(np.int8)), list(SIDES)),
    ]
    return pa.RecordBatch.from_arrays(columns, schema=SCHEMA)


class _Rows:
    """The rows that one kind of event has in a batch."""

    def __init__(self, mask: NDArray[np.bool_]) -> None:
        self._mask = mask
        self._positions = np.flatnonzero(mask)
        self._validity = pa.py_buffer(np.packbits(mask, bitorder="little"))

    def spread(self, values: NDArray[Any]) -> pa.Array:
        is_float = values.dtype.kind == "f"
        column = np.full(len(self._mask), np.nan if is_float else 0, dtype=values.dtype)
        column[self._positions] = values
        return _array(column, None if is_float else self._validity)

    def ladders(self, prices: NDArray[Any], sizes: NDArray[Any]) -> pa.Array:
        parts = [_array(prices.ravel()), _array(sizes.ravel())]
        levels = pa.StructArray.from_arrays(parts, fields=list(_LEVEL))
        rows_between = np.diff(self._positions, prepend=-1, append=len(self._mask))
        starts = np.arange(0, prices.size + 1, prices.shape[1], dtype=np.int32)
        buffers = [None, pa.py_buffer(np.repeat(starts, rows_between))]
        return pa.Array.from_buffers(_LADDER, len(self._mask), buffers, children=[levels])


# `pa.array` is avoided throughout, because it imports pandas where that is installed.
def _array(values: NDArray[Any], validity: pa.Buffer | None = None) -> pa.Array:
    kind = pa.from_numpy_dtype(values.dtype)
    return pa.Array.from_buffers(kind, len(values), [validity, pa.py_buffer(values)])


def _words(codes: pa.Array, words: list[str]) -> pa.Array:
    ends = pa.py_buffer(np.cumsum([0, *map(len, words)], dtype=np.int32))
    text = pa.py_buffer("".join(words).encode())
    dictionary = pa.StringArray.from_buffers(len(words), ends, text)
    return pa.DictionaryArray.from_arrays(codes, dictionary, safe=False)
