"""The data at a path, be it a recorded file or a simulated market. `data` makes sense of cells."""

import os
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path

from pytest_wickra.data.candles import Candles
from pytest_wickra.data.options import OPTION_NAMES, ReadOptions, parse_options
from pytest_wickra.data.table import Table
from pytest_wickra.datasets.cache import DatasetCache
from pytest_wickra.datasets.reader import Dataset
from pytest_wickra.errors import WickraWarning

__all__ = ["Dataset", "DatasetCache", "ReadOptions", "read_candles", "read_table"]


def read_candles(
    path: str | os.PathLike[str],
    *,
    timezone: str | None = None,
    date_order: str | None = None,
    stamp: str | None = None,
    columns: Mapping[str, str | int | None] | Sequence[str] | None = None,
    time_unit: str | None = None,
    decimal: str | None = None,
    bar_seconds: int | None = None,
    repeated_hour: str | None = None,
    price_scale: float | None = None,
    volume_scale: float | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    header_rows: int | Sequence[int] | None = None,
    skip_rows: int | Sequence[int] | None = None,
    block: int | None = None,
    missing_values: str | float | Sequence[str | float] | None = None,
    time_format: str | None = None,
) -> Candles:
    """The candles in a file, oldest first. The options are those of a suite's `datasets` key.

    Raises a `WickraError` that names the line and the cause where the file is damaged or could be
    read in two ways, and emits a `WickraWarning` for what is odd but can be read in only one way.
    """
    options = {name: value for name, value in locals().items() if name in OPTION_NAMES}
    return _undoubted(DatasetCache().load(Path(path), parse_options(options))).candles


def read_table(
    path: str | os.PathLike[str],
    *,
    timezone: str | None = None,
    date_order: str | None = None,
    stamp: str | None = None,
    columns: Mapping[str, str | int | None] | Sequence[str] | None = None,
    text_columns: Sequence[str | int] | None = None,
    time_unit: str | None = None,
    decimal: str | None = None,
    bar_seconds: int | None = None,
    repeated_hour: str | None = None,
    price_scale: float | None = None,
    volume_scale: float | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    header_rows: int | Sequence[int] | None = None,
    skip_rows: int | Sequence[int] | None = None,
    block: int | None = None,
    missing_values: str | float | Sequence[str | float] | None = None,
    time_format: str | None = None,
    vendor: str | None = None,
) -> Table:
    """The rows of a file with all their columns, oldest first, as a case's `data` gives them.

    It raises and warns as `read_candles` does.
    """
    options = {name: value for name, value in locals().items() if name in OPTION_NAMES}
    return _undoubted(DatasetCache().load_table(Path(path), parse_options(options))).table


def _undoubted(dataset: Dataset) -> Dataset:
    dataset.refuse_doubts()
    for warning in dataset.warnings:
        warnings.warn(warning, WickraWarning, stacklevel=3)
    return dataset
