"""The values of a large frame as a Parquet file. Its headings are in the frozen file."""

from dataclasses import replace

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from pytest_wickra.report.canonical import encode_exact
from pytest_wickra.report.column import Column, array_of
from pytest_wickra.report.frame import Frame
from pytest_wickra.support.arrow import arrow_file

# Each suits its kind far better than the dictionary that Parquet would try first.
_ENCODINGS = {"f": "BYTE_STREAM_SPLIT"} | dict.fromkeys("iMm", "DELTA_BINARY_PACKED")


def to_parquet(frame: Frame) -> bytes:
    table = pa.table(list(map(_to_arrow, frame.columns)), frame.keys)
    encodings = {
        key: _ENCODINGS[column.values.dtype.kind]
        for key, column in zip(frame.keys, frame.columns, strict=True)
        if column.values.dtype.kind in _ENCODINGS
    }
    file = pa.BufferOutputStream()
    pq.write_table(
        table,
        file,
        compression="zstd",
        use_dictionary=False,
        column_encoding=encodings,
        write_statistics=False,
        write_page_checksum=True,
    )
    return bytes(file.getvalue())


def from_parquet(data: bytes, empty: Frame) -> Frame | None:
    """`empty` with the values of this file; None if they cannot be read."""
    try:
        file = pq.ParquetFile(arrow_file(data), page_checksum_verification=True)
        pairs = zip(empty.columns, file.read(use_threads=False).columns, strict=True)
        return replace(empty, columns=tuple(_from_arrow(*pair) for pair in pairs))
    except (pa.ArrowException, OSError, ValueError, TypeError, KeyError):
        return None


def _to_arrow(column: Column) -> pa.Array:
    """Objects other than text are written as JSON."""
    if column.kind == "text":
        return pa.array(column.values, pa.large_string())
    if column.holds_objects:
        return pa.array(list(map(encode_exact, column.values)), pa.large_string())
    return pa.array(column.values, pa.timestamp("ns", "UTC") if column.zone else None)


def _from_arrow(empty: Column, array: pa.ChunkedArray) -> Column:
    if not pa.types.is_large_string(array.type):
        return replace(empty, values=array_of(empty.kind, array.to_numpy()))
    cells = array.to_pylist()
    if empty.kind != "text":
        cells = list(map(msgspec.json.decode, cells))
    return replace(empty, values=np.fromiter(cells, dtype=object, count=len(cells)))
