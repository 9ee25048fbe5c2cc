"""The times and the columns of a pandas or polars object. Neither library is imported here."""

import datetime as dt
import re
import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pytest_wickra.candles import COLUMNS, Candles
from pytest_wickra.errors import WickraError
from pytest_wickra.support.dates import in_nanoseconds

_ISO_TIME = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d+)?)?)?")
_MISSING_TEXT = "\0"
_LARGEST_EXACT_FLOAT = 2**53


@dataclass(frozen=True)
class Columns:
    # In UTC. Where there are no times, the number of each row as nanoseconds.
    time: NDArray[np.datetime64]
    zone: str
    values: dict[str, NDArray[Any]]
    # Of those that are columns of the frame, rather than levels of its index.
    positions: dict[str, int]


class _Column(NamedTuple):
    name: str
    values: NDArray[Any]
    position: int | None
    zone: str = ""


def library_of(value: object) -> str:
    """That of a frame or a series. Candles and tables are made of NumPy's arrays."""
    for name in ("pandas", "polars"):
        if (module := sys.modules.get(name)) and isinstance(
            value, module.DataFrame | module.Series
        ):
            return name
    return "numpy"


def columns_of(value: Any) -> Columns:
    """The time is the first level of the index, or else the first column, that holds times."""
    readers = {"pandas": _of_pandas, "polars": _of_polars, "numpy": _of_candles}
    columns = list(readers[library_of(value)](value))
    time, zone = np.arange(len(value)).astype("M8[ns]"), ""
    for number, column in enumerate(columns):
        if (times := _as_times(column.values)) is not None:
            time, zone = times, columns.pop(number).zone
            break
    values, positions = {}, dict[str, int]()
    for name, array, position, _ in columns:
        while name in values or name == "time":
            name += "'"
        values[name] = _for_table(array, is_label=position is None)
        positions |= {} if position is None else {name: position}
    return Columns(time, zone, values, positions)


def with_rows(value: Any, rows: NDArray[np.intp], changed: Mapping[int, NDArray[Any]]) -> Any:
    """A copy with only these rows, and with other values in the columns at these positions."""
    library = library_of(value)
    if library == "numpy":
        return Candles(*(changed.get(at, each[rows]) for at, each in enumerate(value.columns())))
    module = sys.modules[library]
    is_series = isinstance(value, module.Series)
    if library == "polars":
        frame = (value.to_frame() if is_series else value)[rows]
        for position, values in changed.items():
            name = frame.columns[position]
            has_nulls = frame[name].null_count() > 0
            frame = frame.with_columns(module.Series(name, values, nan_to_null=has_nulls))
        return frame.to_series() if is_series else frame
    # A slice keeps the frequency of the index, which libraries annualise by.
    is_start = not len(rows) or rows[-1] == len(rows) - 1
    copy = value.iloc[slice(len(rows)) if is_start else rows].copy()
    for position, values in changed.items():
        if is_series:
            return module.Series(values, index=copy.index, name=copy.name)
        copy.isetitem(position, values)
    return copy


def _of_pandas(value: Any) -> Iterator[_Column]:
    pandas = sys.modules["pandas"]
    index = value.index
    if not index.equals(pandas.RangeIndex(len(index))):
        for level, name in enumerate(index.names):
            yield _pandas_column(name or "index", index.get_level_values(level), None)
    is_series = isinstance(value, pandas.Series)
    for position, (name, column) in enumerate(
        [(value.name, value)] if is_series else value.items()
    ):
        yield _pandas_column("value" if name is None else name, column, position)


def _pandas_column(name: object, column: Any, position: int | None) -> _Column:
    label = ".".join(map(str, name)) if isinstance(name, tuple) else str(name)
    array, kind = column.array, column.dtype.kind
    if hasattr(array, "to_timestamp"):  # Periods.
        return _Column(label, array.to_timestamp().to_numpy(), position)
    if zone := getattr(array, "tz", None):
        return _Column(label, array.tz_convert(None).to_numpy(), position, str(zone))
    if isinstance(column.dtype, np.dtype) and kind != "O":
        return _Column(label, column.to_numpy(), position)
    if kind in "fiub" and (kind == "f" or array.isna().any()):
        return _Column(label, array.to_numpy(float, na_value=np.nan), position)
    if kind in "iub":
        return _Column(label, array.to_numpy({"i": "i8", "u": "u8", "b": "?"}[kind]), position)
    return _Column(label, np.where(array.isna(), None, np.asarray(array, dtype=object)), position)  # type: ignore[call-overload]


def _of_polars(value: Any) -> Iterator[_Column]:
    is_series = isinstance(value, sys.modules["polars"].Series)
    for position, column in enumerate([value] if is_series else value.get_columns()):
        values = column.to_numpy()
        if values.ndim > 1:
            values = np.array(list(map(str, column.to_list())), dtype=object)
        zone = getattr(column.dtype, "time_zone", None) or ""
        yield _Column(column.name or "value", values, position, zone)


def _of_candles(value: object) -> Iterator[_Column]:
    if not isinstance(value, Candles):
        raise WickraError(
            "data is a pandas or polars frame or series, Candles, a Table, or a mapping of those; "
            f"not {type(value).__name__}"
        )
    yield _Column("time", in_nanoseconds(value.time).astype("M8[ns]"), None)
    for position, name in enumerate(COLUMNS[1:], 1):
        yield _Column(name, getattr(value, name), position)


def _as_times(values: NDArray[Any]) -> NDArray[np.datetime64] | None:
    if values.dtype.kind == "O" and len(values) and all(map(_is_plain_time, values)):
        try:
            values = values.astype("M8[us]")
        except ValueError:
            return None
    if values.dtype.kind != "M":
        return None
    times = values.astype("M8[ns]")
    # NaT is unequal to itself, and a year that nanoseconds cannot count comes back as another.
    return times if (times.astype(values.dtype) == values).all() else None


def _is_plain_time(cell: object) -> bool:
    if isinstance(cell, str):
        return _ISO_TIME.fullmatch(cell) is not None
    return isinstance(cell, dt.date) and getattr(cell, "tzinfo", None) is None


def _for_table(values: NDArray[Any], is_label: bool) -> NDArray[Any]:
    """Numbers become floats, as in a file, so that a check can change them. A label stays."""
    kind = values.dtype.kind
    if kind in "bMm":
        return values
    if kind == "f" and not is_label:
        return values.astype(float)
    if kind in "iu":
        is_exact = np.abs(values.astype(float)).max(initial=0) < _LARGEST_EXACT_FLOAT
        return values.astype(float) if is_exact and not is_label else values
    return np.array([_MISSING_TEXT if cell is None else str(cell) for cell in values], dtype=object)
