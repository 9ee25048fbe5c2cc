"""The candles in a table's own columns."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from pytest_wickra.candles import COLUMNS, Candles
from pytest_wickra.data import arrays
from pytest_wickra.data.columns.layout import Layout, find_layout
from pytest_wickra.data.columns.names import PRICES, named, price_families
from pytest_wickra.data.columns.volume import asset_volume, best_named
from pytest_wickra.data.notes import Notes, Places, first, listed
from pytest_wickra.data.options import ReadOptions
from pytest_wickra.data.raw_table import RawTable
from pytest_wickra.data.table_to_candles import table_candles
from pytest_wickra.data.times import NANOS
from pytest_wickra.errors import DatasetError


def candles_of(time: NDArray[np.datetime64], columns: Mapping[str, NDArray[Any]]) -> Candles:
    try:
        return _candles(time, columns)
    except DatasetError as error:
        raise DatasetError(f"the table does not hold candles: {error}") from None


def _candles(time: NDArray[np.datetime64], columns: Mapping[str, NDArray[Any]]) -> Candles:
    names = list(columns)
    lacking = [role for role in PRICES if not named(names, role)]
    is_headerless = _are_positions(names)
    if lacking and not (is_headerless or price_families(names)):
        fix = (
            f'if one of them is it, say so with the option columns, like {{"{lacking[0]}": "NAME"}}'
        )
        raise DatasetError(f"no {lacking[0]} column among {listed(names)}; {fix}")
    for at, *_ in named(names, "ticker")[:1]:
        tickers = list(filter(None, dict.fromkeys(columns[names[at]].tolist())))
        if len(tickers) > 1 and isinstance(tickers[0], str):
            raise DatasetError(f"column {names[at]!r} has several tickers ({listed(tickers, 5)})")
    seconds, fraction = np.divmod(time.view(np.int64), NANOS)
    if fraction.any():
        raise DatasetError(f"{time[first(fraction != 0)]} has a fraction of a second")
    values = [arrays.from_numpy(seconds), *map(arrays.from_column, columns.values())]
    chunks = [pa.chunked_array([each]) for each in values]
    header = None if is_headerless else ("", *names)
    raw = RawTable(header, chunks, Places.counting("row", 1, len(time)))
    # The option columns renames a column to its role, so those names count as stated.
    stated = [(role, at) for at, role in enumerate(names, 2) if role in COLUMNS[1:]]
    roles = (("time", 1), *stated, *([] if is_headerless else [("ticker", None)]))
    options = ReadOptions(columns=roles, time_unit="as_written", price_scale=1, volume_scale=1)
    layout = find_layout(raw, options)
    prices = [columns[names[at - 1]] for at in layout.prices]
    if all(price.dtype.kind == "f" and np.isnan(price).all() for price in prices):
        nothing: NDArray[Any] = np.empty(0)  # A window may have left no bar.
        return Candles(*[nothing] * len(COLUMNS))
    candles = table_candles(raw, options, Notes())
    if layout.volumes and all(price.dtype.kind == "f" for price in prices):
        _check_volume(raw, layout, prices)
    return candles


def _are_positions(names: list[str]) -> bool:
    """As the columns of a file without a header are called, less those of its time."""
    positions = [str(at) for at in range(1, len(names) + 3)]
    return len(names) >= len(PRICES) and names == [each for each in positions if each in names]


def _check_volume(raw: RawTable, layout: Layout, prices: list[NDArray[Any]]) -> None:
    """The candle reader would take the other column, but a cut table might not show why."""
    at, _ = best_named(raw, layout, prices[3])
    if (better := asset_volume(raw, layout, at, prices)) is not None:
        cause = f"column {raw.label(at)} is a value, contracts or a running total"
        fix = f"name column {raw.label(better)} as the volume with the option columns"
        raise DatasetError(f"{cause}; {fix}")
