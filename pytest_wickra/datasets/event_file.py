"""The candles among a simulator's events, which take reading options as a native file does."""

import pyarrow as pa
import pyarrow.parquet as pq

from pytest_wickra.data.arrays import from_numpy
from pytest_wickra.data.candles import COLUMNS
from pytest_wickra.data.formats import refuse_options_of_other_formats
from pytest_wickra.data.formats.parquet import check_unpacked_size
from pytest_wickra.data.notes import Notes, Places
from pytest_wickra.data.options import ReadOptions
from pytest_wickra.data.raw_table import RawTable
from pytest_wickra.errors import DatasetError
from pytest_wickra.market.parquet import candles_from_events, is_event_file
from pytest_wickra.support.arrow import arrow_file


def raw_table_of_events(data: bytes, options: ReadOptions, notes: Notes) -> RawTable | None:
    """None for any other Parquet file."""
    try:
        file = pq.ParquetFile(pa.BufferReader(data))  # For its footer, which takes no thread.
        if not is_event_file(file.schema_arrow):
            return None
    except (pa.ArrowException, OSError, ValueError):
        return None  # Reading it as a table says what is wrong.
    refuse_options_of_other_formats(options)
    check_unpacked_size(file)
    notes.inferred.append("the candles of a simulator's events")
    if not len(candles := candles_from_events(arrow_file(data))):
        raise DatasetError("simulated events, but no candles among them")
    values = [pa.chunked_array([from_numpy(column)]) for column in candles.columns()]
    return RawTable(COLUMNS, values, Places.counting("candle", 1, len(candles)), is_native=True)
