"""Parquet and Feather, as a table with the file's own types."""

import re
from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from pytest_wickra.data import arrays
from pytest_wickra.data.limits import check_shape, check_size
from pytest_wickra.data.notes import Notes, Places
from pytest_wickra.data.raw_table import RawTable
from pytest_wickra.errors import DatasetError
from pytest_wickra.support.arrow import arrow_file

# pandas stores a period as a count since 1970. These are its frequencies in NumPy's units.
_PERIODS = {"s": "s", "min": "m", "h": "h", "D": "D", "M": "M", "Q-DEC": "3M", "Y-DEC": "Y"}
_PERIODS |= {"S": "s", "T": "m", "H": "h", "A-DEC": "Y", "W-SUN": "7D"}


def read_arrow_file(data: bytes, notes: Notes) -> RawTable:
    kind = "Parquet" if data.startswith(b"PAR1") else "Feather"
    notes.inferred.append(kind)
    try:
        if kind == "Parquet":
            return _parquet(data, notes)
        file = pa.ipc.open_file(arrow_file(data))
        return _table(file.schema, map(file.get_batch, range(file.num_record_batches)), notes)
    except (pa.ArrowException, OSError, ValueError) as error:
        raise DatasetError(f"the {kind} file is damaged or cut short ({error})") from None


def check_unpacked_size(file: pq.ParquetFile) -> None:
    groups = map(file.metadata.row_group, range(file.num_row_groups))
    check_size(sum(group.total_byte_size for group in groups), "the unpacked file")


def _parquet(data: bytes, notes: Notes) -> RawTable:
    file = pq.ParquetFile(arrow_file(data))
    check_unpacked_size(file)
    check_shape(file.metadata.num_rows, file.metadata.num_columns)
    return _table(file.schema_arrow, file.iter_batches(), notes)


def _table(schema: pa.Schema, batches: Iterable[pa.RecordBatch], notes: Notes) -> RawTable:
    kept, size, rows = [], 0, 0
    for batch in batches:
        batch.validate(full=True)
        size, rows = size + batch.get_total_buffer_size(), rows + batch.num_rows
        check_size(size, "the unpacked file")
        check_shape(rows, batch.num_columns)
        kept.append(batch)
    if any(map(pa.types.is_float32, schema.types)):
        notes.inferred.append("float32 values are read as the shortest decimals they stand for")
    # This is what pandas calls an index without a name.
    names = tuple("" if name.startswith("__index_level_") else name for name in schema.names)
    described = (schema.pandas_metadata or {}).get("columns", [])
    pandas_types = {column.get("field_name"): column.get("numpy_type") for column in described}
    columns = pa.Table.from_batches(kept, schema).columns
    values = map(_periods_as_times, columns, map(pandas_types.get, schema.names))
    levels = (schema.pandas_metadata or {}).get("index_columns", [])
    index = tuple(schema.names.index(level) for level in levels if level in schema.names)
    return RawTable(names, list(values), Places.counting("row", 1, rows), index_columns=index)


def _periods_as_times(column: pa.ChunkedArray, pandas_type: object) -> pa.ChunkedArray:
    period = re.fullmatch(r"period\[\d*(.+)\]", str(pandas_type))
    if not period or period[1] not in _PERIODS or column.null_count:
        return column
    counts = arrays.to_numpy(column.cast(pa.int64()).combine_chunks(), np.int64)
    starts = counts.astype(f"M8[{_PERIODS[period[1]]}]").astype("M8[s]")
    if period[1] == "W-SUN":
        starts -= np.timedelta64(10, "D")  # Its week 0 began on Monday, 22 December 1969.
    return pa.chunked_array([arrays.from_numpy(starts.view(np.int64)).cast("timestamp[s]")])
