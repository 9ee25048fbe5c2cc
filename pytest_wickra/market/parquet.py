"""Writing and reading the Parquet file of a batch run."""

import math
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
from pytest_wickra.market.events import KINDS, EventBlock
from pytest_wickra.market.manifest import SimulationManifest
from pytest_wickra.market.table import SCHEMA, record_batch

_FORMAT_KEY = b"pytest_wickra.format"
_MANIFEST_KEY = b"pytest_wickra.manifest"
_FORMAT = b"1"
_ROW_GROUP_BYTES = 16 * 2**20
# Dictionaries and statistics for the numbers would take longer than all the rest.
_WRITER_OPTIONS = {
    "use_dictionary": ["type", "side"],
    "write_statistics": ["timestamp_ms"],
    "column_encoding": {"timestamp_ms": "DELTA_BINARY_PACKED"},
    "write_batch_size": 32768,
}
_FIELDS_OF_KIND = {name: ("type", *kind.__struct_fields__) for name, kind in KINDS.items()}


def write_parquet(path: Path, manifest: SimulationManifest, blocks: Iterable[EventBlock]) -> None:
    schema = SCHEMA.with_metadata({_FORMAT_KEY: _FORMAT, _MANIFEST_KEY: manifest.to_json()})
    with atomic_write(path) as file, pq.ParquetWriter(file, schema, **_WRITER_OPTIONS) as writer:
        for group in _row_groups(map(record_batch, blocks)):
            writer.write_table(pa.Table.from_batches(group))


def read_parquet(path: str | os.PathLike[str]) -> list[dict[str, Any]]:
    """The events of a batch run, each equal to `json.loads` of its streamed text."""
    with _event_file(path, SCHEMA.names) as file:
        rows = (row for batch in file.iter_batches() for row in batch.to_pylist())
        return [_event(row) for row in rows]


def is_event_file(schema: pa.Schema) -> bool:
    # Arrow hands metadata on to tables derived from ours, which may have another shape.
    return _FORMAT_KEY in (schema.metadata or {}) and "type" in schema.names


def candles_from_events(source: Any) -> Candles:
    """The candles of an event file, given as a path or as anything else that pyarrow reads."""
    names = ["type", *COLUMNS]
    with _event_file(source, names) as file:
        # Not `pc.equal`: making a scalar of the word would import pandas.
        batches = [
            batch.filter(pc.match_like(batch["type"].cast(pa.string()), "candle"))
            for batch in file.iter_batches(columns=names)
        ]
        columns: list[Any] = []
        for name in COLUMNS:
            kind = SCHEMA.field(name).type
            column = pa.concat_arrays([pa.nulls(0, kind), *(b[name].cast(kind) for b in batches)])
            if column.null_count or pc.any(pc.is_nan(column)).as_py():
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
    event = {name: row[name] for name in _FIELDS_OF_KIND[row["type"]]}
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
