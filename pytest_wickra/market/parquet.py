"""Events in Parquet: one row each, with the columns of the other kinds left null."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from pytest_wickra.candles import COLUMNS, Candles
from pytest_wickra.errors import DatasetError
from pytest_wickra.files import atomic_write
from pytest_wickra.market.book import ASK, BID
from pytest_wickra.market.events import KINDS, SIDES, EventBlock
from pytest_wickra.market.manifest import SimulationManifest

_FORMAT_KEY = b"pytest_wickra.format"
_MANIFEST_KEY = b"pytest_wickra.manifest"
_FORMAT = b"1"
_ROW_GROUP_BYTES = 16 * 2**20

_WORD = pa.dictionary(pa.int8(), pa.string())
_LEVEL = pa.struct([("price", pa.float64()), ("size", pa.float64())])
_SCHEMA = pa.schema(
    [
        pa.field("type", _WORD, nullable=False),
        pa.field("timestamp_ms", pa.int64(), nullable=False),
        ("time", pa.int64()),
        *((name, pa.float64()) for name in COLUMNS[1:]),
        ("bids", pa.list_(_LEVEL)),
        ("asks", pa.list_(_LEVEL)),
        ("price", pa.float64()),
        ("size", pa.float64()),
        ("side", _WORD),
    ]
)
_FIELDS_OF_KIND = {name: ("type", *kind.__struct_fields__) for name, kind in KINDS.items()}


def write_parquet(path: Path, manifest: SimulationManifest, blocks: Iterable[EventBlock]) -> None:
    schema = _SCHEMA.with_metadata({_FORMAT_KEY: _FORMAT, _MANIFEST_KEY: manifest.to_json()})
    # Dictionaries and statistics for the numbers would take longer than all the rest.
    options = {"use_dictionary": ["type", "side"], "write_statistics": ["timestamp_ms"]}
    with atomic_write(path) as file, pq.ParquetWriter(file, schema, **options) as writer:
        for group in _row_groups(map(_record_batch, blocks)):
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
    names = ["type", *COLUMNS]
    with _event_file(source, names) as file:
        batches = [
            batch.filter(pc.equal(batch["type"], "candle"))
            for batch in file.iter_batches(columns=names)
        ]
        columns: list[Any] = []
        for name in COLUMNS:
            kind = _SCHEMA.field(name).type
            column = pa.concat_arrays([pa.nulls(0, kind), *(b[name].cast(kind) for b in batches)])
            if column.null_count:
                raise ValueError(f"a candle has no {name}")
            columns.append(np.from_dlpack(column))  # `to_numpy` would import pandas.
    return Candles(*columns)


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
    if (version := schema.metadata[_FORMAT_KEY]) != _FORMAT:
        raise ValueError(f"format {version.decode()} is unknown here; upgrade pytest-wickra")
    for name in needed:
        if schema.names.count(name) != 1:
            raise ValueError(f"the column {name!r} is missing or repeated")


def _event(row: dict[str, Any]) -> dict[str, Any]:
    if row["type"] not in _FIELDS_OF_KIND:
        raise ValueError(f"unknown event type {row['type']!r}")
    return {name: row[name] for name in _FIELDS_OF_KIND[row["type"]]}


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


def _record_batch(block: EventBlock) -> pa.RecordBatch:
    counts = [len(times) for times in block.times_by_kind]
    kind = np.repeat(np.arange(len(KINDS), dtype=np.int8), counts)[block.order]
    # For each kind: which of its events a row holds, or null where the row is of another kind.
    candle_rows, book_rows, trade_rows = (
        pa.array(block.order - sum(counts[:code]), mask=kind != code) for code in range(len(KINDS))
    )
    is_buy = pa.array(block.trade_is_buy.view(np.int8))
    columns = [
        pa.DictionaryArray.from_arrays(kind, list(KINDS)),
        pa.array(block.timestamps),
        *(pa.array(column).take(candle_rows) for column in block.candles.columns()),
        *(_ladders(block, side).take(book_rows) for side in (BID, ASK)),
        pa.array(block.trade_prices).take(trade_rows),
        pa.array(block.trade_sizes).take(trade_rows),
        pa.DictionaryArray.from_arrays(is_buy.take(trade_rows), list(SIDES)),
    ]
    return pa.RecordBatch.from_arrays(columns, schema=_SCHEMA)


def _ladders(block: EventBlock, side: int) -> pa.ListArray:
    prices, sizes = block.book_prices[:, side], block.book_sizes[:, side]
    levels = pa.StructArray.from_arrays([prices.ravel(), sizes.ravel()], fields=list(_LEVEL))
    starts = np.arange(0, prices.size + 1, prices.shape[1], dtype=np.int32)
    return pa.ListArray.from_arrays(starts, levels)
