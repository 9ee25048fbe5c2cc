"""The Parquet file of a batch run: a row for each event, with the other kinds' columns left blank.

A blank float is NaN and a blank ladder is empty, since nulls make Parquet slower to write.
"""

import math
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from numpy.typing import NDArray

from pytest_wickra.data.arrays import from_numpy, from_strings
from pytest_wickra.data.candles import COLUMNS, Candles
from pytest_wickra.errors import DatasetError
from pytest_wickra.market.events import ASK, BID, KINDS, SIDES, Columns, DerivEvent, EventBlock
from pytest_wickra.market.manifest import SimulationManifest
from pytest_wickra.support.files import atomic_write

_FORMAT_KEY = b"pytest_wickra.format"
_MANIFEST_KEY = b"pytest_wickra.manifest"
_ROW_GROUP_BYTES = 16 * 2**20
# Dictionaries and statistics for the numbers would take longer than all the rest.
_WRITER_OPTIONS = {
    "use_dictionary": ["type", "side", "symbol"],
    "write_statistics": ["timestamp_ms"],
    "column_encoding": {"timestamp_ms": "DELTA_BINARY_PACKED"},
    "write_batch_size": 32768,
}
_FIELDS_OF_KIND = {name: ("type", *kind.__struct_fields__) for name, kind in KINDS.items()}

_WORD = pa.dictionary(pa.int8(), pa.string())
_LEVEL = pa.struct([pa.field(name, pa.float64(), nullable=False) for name in ("price", "size")])
_LADDER = pa.list_(pa.field("element", _LEVEL, nullable=False))
_SCHEMA = pa.schema(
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
_WIDE_SCHEMA = pa.schema(
    [
        *_SCHEMA,
        ("symbol", _WORD),
        *(
            pa.field(name, pa.float64(), nullable=False)
            for name in DerivEvent.__struct_fields__[1:]
        ),
    ]
)
_SCHEMA_OF_FORMAT = {b"1": _SCHEMA, b"2": _WIDE_SCHEMA}


def write_parquet(path: Path, manifest: SimulationManifest, blocks: Iterable[EventBlock]) -> None:
    # The oldest format that will do, so that older releases open what they can.
    version = b"2" if manifest.perpetual or manifest.members else b"1"
    metadata = {_FORMAT_KEY: version, _MANIFEST_KEY: manifest.to_json()}
    schema = _SCHEMA_OF_FORMAT[version].with_metadata(metadata)
    with atomic_write(path) as file, pq.ParquetWriter(file, schema, **_WRITER_OPTIONS) as writer:
        for group in _row_groups(_record_batch(block, schema) for block in blocks):
            writer.write_table(pa.Table.from_batches(group))


def read_parquet(path: str | os.PathLike[str]) -> list[dict[str, Any]]:
    """The events of a batch run, each equal to `json.loads` of its streamed text."""
    with _event_file(path, _SCHEMA.names) as file:
        rows = (row for batch in file.iter_batches() for row in batch.to_pylist())
        return [_event(row) for row in rows]


def is_event_file(schema: pa.Schema) -> bool:
    # Arrow hands metadata on to tables derived from ours, which may have another shape.
    return _FORMAT_KEY in (schema.metadata or {}) and "type" in schema.names


def candles_from_events(source: Any) -> Candles:
    """The candles of an event file, given as a path or as anything else that pyarrow reads."""
    with _event_file(source, ["type", *COLUMNS]) as file:
        return Candles(*_read_fields(file, "candle", COLUMNS).values())


def kind_from_events(source: Any, kind: str) -> Columns:
    """All events of one kind, in the columns of an `EventBlock`."""
    with _event_file(source, _SCHEMA.names) as file:
        names = KINDS[kind].__struct_fields__
        if not set(names) <= set(file.schema_arrow.names):
            raise ValueError(f"it has no {kind} events")
        columns = _read_fields(file, kind, names)
        if kind == "book":
            ladders = np.stack([columns.pop("bids"), columns.pop("asks")], axis=1)
            columns |= {"price": ladders[..., 0], "size": ladders[..., 1]}
        if kind == "trade":
            if not set(columns["side"]) <= set(SIDES):
                raise ValueError("a trade's side is neither buy nor sell")
            columns["side"] = (columns["side"] == SIDES[1]).view(np.int8)
        return columns


def _read_fields(file: pq.ParquetFile, kind: str, names: Sequence[str]) -> Columns:
    # Not `pc.equal`: making a scalar of the word would import pandas.
    batches = [
        batch.filter(pc.match_like(batch["type"].cast(pa.string()), kind))
        for batch in file.iter_batches(columns=["type", *names])
    ]
    columns = {}
    for name in names:
        stored = _WIDE_SCHEMA.field(name).type
        plain = pa.string() if pa.types.is_dictionary(stored) else stored
        column = pa.concat_arrays([pa.nulls(0, plain), *(b[name].cast(plain) for b in batches)])
        values = None if column.null_count else _to_numpy(column)
        if values is None or (values.dtype.kind == "f" and np.isnan(values).any()):
            raise ValueError(f"a {kind} has no {name}")
        columns[name] = values
    return columns


def _to_numpy(column: pa.Array) -> NDArray[Any]:
    """Arrow's own would import pandas. Ladders come by row and level, as a price and a size."""
    if pa.types.is_string(column.type):
        return np.array(column.to_pylist(), dtype=object)
    if not pa.types.is_list(column.type):
        return np.from_dlpack(column)
    depths = np.unique(np.from_dlpack(pc.list_value_length(column)))
    if len(depths) != 1 or not depths[0]:
        raise ValueError("its books are not all of one depth")
    parts = [np.from_dlpack(part) for part in column.flatten().flatten()]
    return np.column_stack(parts).reshape(len(column), depths[0], 2)


@contextmanager
def _event_file(source: Any, needed: Iterable[str]) -> Iterator[pq.ParquetFile]:
    is_path = isinstance(source, str | os.PathLike)
    label = f"{os.fspath(source)}: " if is_path else ""
    # Opened here, because pyarrow would take a path such as `s3://…` for an address.
    with open(source, "rb") if is_path else nullcontext(source) as data:
        try:
            file = pq.ParquetFile(data)
            _check_layout(file.schema_arrow, needed)
            yield file
        except (pa.ArrowException, OSError, ValueError) as error:
            raise DatasetError(f"{label}cannot read simulated events: {error}") from None


def _check_layout(schema: pa.Schema, needed: Iterable[str]) -> None:
    if not is_event_file(schema):
        raise ValueError("the simulator did not write this file")
    if (version := schema.metadata[_FORMAT_KEY]) not in _SCHEMA_OF_FORMAT:
        raise ValueError(f"format {version.decode()} is unknown here; upgrade pytest-wickra")
    for name in needed:
        if schema.names.count(name) != 1:
            raise ValueError(f"the column {name!r} is missing or repeated")


def _event(row: dict[str, Any]) -> dict[str, Any]:
    if row["type"] not in _FIELDS_OF_KIND:
        raise ValueError(f"unknown event type {row['type']!r}")
    event = {name: row.get(name) for name in _FIELDS_OF_KIND[row["type"]]}
    for name, value in event.items():
        if value in (None, []) or (isinstance(value, float) and math.isnan(value)):
            raise ValueError(f"a {row['type']} has no {name}")
    return event


def _row_groups(batches: Iterable[pa.RecordBatch]) -> Iterator[list[pa.RecordBatch]]:
    group, size = [], 0
    for batch in batches:
        group.append(batch)
        size += batch.get_total_buffer_size()
        if size >= _ROW_GROUP_BYTES:
            yield group
            group, size = [], 0
    if group:
        yield group


def _record_batch(block: EventBlock, schema: pa.Schema) -> pa.RecordBatch:
    counts = [len(columns["timestamp_ms"]) for columns in block.by_kind.values()]
    codes = np.repeat(np.arange(len(counts), dtype=np.int8), counts).take(block.order)
    rows = {kind: _Rows(codes == code) for code, kind in enumerate(block.by_kind)}
    books = block.by_kind["book"]
    arrays = {
        "type": _words(from_numpy(codes), list(block.by_kind)),
        "timestamp_ms": from_numpy(block.timestamps),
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
        return from_numpy(floats)
    words = list(SIDES) if field.name == "side" else []
    integers = np.zeros(length, np.int8 if field.type == _WORD else np.int64)
    is_valid = np.zeros(length, bool)
    for rows, values in parts:
        if field.name == "symbol":
            distinct, values = np.unique(values, return_inverse=True)
            words = distinct.tolist()
        integers[rows.positions] = values
        is_valid |= rows.mask
    buffers = [pa.py_buffer(np.packbits(is_valid, bitorder="little")), pa.py_buffer(integers)]
    array = pa.Array.from_buffers(pa.from_numpy_dtype(integers.dtype), length, buffers)
    return _words(array, words) if field.type == _WORD else array


class _Rows:
    """The rows that one kind of event has in a batch."""

    def __init__(self, mask: NDArray[np.bool_]) -> None:
        self.mask = mask
        self.positions = np.flatnonzero(mask)

    def ladders(self, prices: NDArray[Any], sizes: NDArray[Any]) -> pa.Array:
        parts = [from_numpy(prices.ravel()), from_numpy(sizes.ravel())]
        levels = pa.StructArray.from_arrays(parts, fields=list(_LEVEL))
        rows_between = np.diff(self.positions, prepend=-1, append=len(self.mask))
        starts = np.arange(0, prices.size + 1, prices.shape[1], dtype=np.int32)
        buffers = [None, pa.py_buffer(np.repeat(starts, rows_between))]
        return pa.Array.from_buffers(_LADDER, len(self.mask), buffers, children=[levels])


def _words(codes: pa.Array, words: list[str]) -> pa.Array:
    return pa.DictionaryArray.from_arrays(codes, from_strings(words), safe=False)
