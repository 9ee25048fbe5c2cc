"""A frame that is given as `data`, as the table that is locked, cut and changed."""

import datetime as dt
import re
import sys
from collections.abc import Iterable, Iterator
from decimal import Decimal
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pytest_wickra.data.candles import COLUMNS, Candles
from pytest_wickra.data.table import Table
from pytest_wickra.errors import WickraError
from pytest_wickra.report.canonical import encode_exact, hash_bytes
from pytest_wickra.report.column import Column
from pytest_wickra.report.frame import Frame
from pytest_wickra.report.libraries import (
    Source,
    columns_name_of,
    is_series,
    kind_of_type,
    library_of,
    read_column,
    sources_of,
)
from pytest_wickra.report.result import ResultConverter
from pytest_wickra.support.dates import in_nanoseconds

# A column that the frame itself does not have: its zone, and how its rows are ordered.
LAYOUT_COLUMN = "(time zone and order)"
NEWEST_FIRST, UNSORTED = "newest first", "unsorted"
_ISO_TIME = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d+)?)?)?")
_WIDTH = re.compile(r"\b(?:u?int\d+|halffloat|float|double)\b")
_MISSING_TEXT = "\0"
_LARGEST_EXACT_FLOAT = 2**53


class DataColumn(NamedTuple):
    name: str
    values: NDArray[Any]
    # In the frame; None for a level of its index.
    position: int | None
    zone: str = ""
    # Such as "float32", or "time in Asia/Tokyo". None for a column that the frame does not have.
    type: str | None = ""


class Sorted(NamedTuple):
    table: Table
    # For each row of the table, its position in the frame.
    rows: NDArray[np.intp]
    # For each column of the table that is one of the frame, its position there.
    positions: dict[str, int]
    # Of all the frame's columns, in their order.
    types: dict[str, str]


class _CellConverter(ResultConverter):
    """Within a cell too, data counts with its widths and all its digits."""

    def step(self, value: Any) -> Any:
        if isinstance(value, Decimal) and value.is_finite():
            return _digits(value)
        plain = super().step(value)
        if type(plain) is Frame:
            return {"widths": [column.width for column in plain.columns], "values": plain}
        if isinstance(value, np.ndarray) and value.dtype.kind in "fiu":
            return {"widths": [value.dtype.name], "values": plain}
        return plain


def sorted_by_time(columns: Iterable[DataColumn], length: int) -> Sorted:
    """The time is the first level of the index, or else the first column, that holds times.

    Where there is none, it is the number of each row as nanoseconds.
    """
    time, zone, values, positions, types = None, "", {}, dict[str, int](), dict[str, str]()
    for name, array, position, own_zone, kind in columns:
        if time is None and (time := _as_times(array)) is not None:
            zone = own_zone
        else:
            while name in values or name == "time":
                name += "'"
            values[name] = _for_table(array, is_label=position is None)
            positions |= {} if position is None else {name: position}
        if kind is not None:
            types[name + " (index)" * (position is None)] = kind
    time = np.arange(length).astype("M8[ns]") if time is None else time
    rows = np.argsort(time, kind="stable")
    values = {name: array[rows] for name, array in values.items()}
    steps = np.diff(rows)
    order = "" if (steps > 0).all() else NEWEST_FIRST if (steps < 0).all() else UNSORTED
    if layout := f"{zone} {order}".strip():
        values[LAYOUT_COLUMN] = np.full(length, layout, dtype=object)
    return Sorted(Table(time[rows], values), rows, positions, types)


def columns_of(value: Any) -> Iterator[DataColumn]:
    if isinstance(value, Candles):
        yield DataColumn("time", in_nanoseconds(value.time).astype("M8[ns]"), None)
        for position, name in enumerate(COLUMNS[1:], 1):
            yield DataColumn(name, getattr(value, name), position)
        return
    if library_of(value) is None:
        raise WickraError(
            "data is a pandas, polars or Arrow frame or series, Candles, a Table, or a mapping "
            f"of those; not {type(value).__name__}"
        )
    convert, levels = _CellConverter().convert, 0
    for number, source in enumerate(sources_of(value)):
        is_period = hasattr(source.array, "to_timestamp")
        times = source._replace(array=source.array.to_timestamp()) if is_period else source
        column, name = read_column(times, convert), _name(source.name, source.is_index)
        levels += source.is_index
        is_category = str(getattr(source.array, "dtype", "")) == "category"
        yield DataColumn(
            name,
            _as_array(column, is_category),
            None if source.is_index else number - levels,
            column.zone,
            ", ".join(_traits(value, source, column)),
        )
        if column.width == "decimal" and any(digits := list(map(_lost_digits, source.array))):
            yield DataColumn(f"{name} (all digits)", np.array(digits, object), None, type=None)


def _traits(frame: Any, source: Source, column: Column) -> Iterator[str]:
    """What a function can see of a column beside its values."""
    array = source.array
    if hasattr(array, "to_timestamp"):
        yield array.dtype.name
    elif hasattr(array, "categories"):
        categories = read_column(Source(None, array.categories.array), _CellConverter().convert)
        yield f"{'ordered ' * bool(array.ordered)}categories of {_type_name(categories)}"
        if not array.categories.is_monotonic_increasing:
            yield f"in the order {hash_bytes(encode_exact(categories.cells(), _unknown))[:12]}"
    else:
        yield _type_name(column)
    if column.kind == "mixed":  # Arrow's lists and structs.
        yield from _WIDTH.findall(str(getattr(array, "type", None) or array.dtype))
    parts = source.name if isinstance(source.name, tuple) else [source.name]
    if not all(part is None or isinstance(part, str) for part in parts):
        kinds = ("text" if isinstance(part, str) else kind_of_type(type(part)) for part in parts)
        yield f"labelled by {' and '.join(kinds)}"
    if not source.is_index and is_series(frame):
        yield "as a series"
    elif not source.is_index and (name := columns_name_of(frame)):
        yield f"under {name}"


def _type_name(column: Column) -> str:
    return f"time in {column.zone}" if column.zone else column.width or column.kind


def _lost_digits(cell: Any) -> str:
    """All those of a Decimal that its float does not give back."""
    cell = cell.as_py() if hasattr(cell, "as_py") else cell
    is_lost = isinstance(cell, Decimal) and cell.is_finite() and Decimal(repr(float(cell))) != cell
    return _digits(cell) if is_lost else ""


def _digits(number: Decimal) -> str:
    text = f"{number:f}"
    return text.rstrip("0").rstrip(".") if "." in text else text


def released_columns_of(value: Any) -> Iterator[DataColumn]:
    """As release 0.2.0 read them, which the digests in its frozen files depend on."""
    if library_of(value) == "polars":
        for position, column in enumerate([value] if is_series(value) else value.get_columns()):
            values, zone = column.to_numpy(), getattr(column.dtype, "time_zone", None)
            if values.ndim > 1:
                values = np.array(list(map(str, column.to_list())), dtype=object)
            yield DataColumn(column.name or "value", values, position, zone or "")
    elif library_of(value) == "pandas":
        is_numbered = value.index.equals(sys.modules["pandas"].RangeIndex(len(value)))
        for name, array, is_index in sources_of(value):
            if not (is_index and is_numbered):
                values, zone = _released_array(array)
                yield DataColumn(_name(name, is_index), values, None if is_index else 0, zone)
    else:
        yield from columns_of(value)


def _released_array(array: Any) -> tuple[NDArray[Any], str]:
    kind = array.dtype.kind
    if hasattr(array, "to_timestamp"):
        return array.to_timestamp().to_numpy(), ""
    if zone := getattr(array, "tz", None):
        return array.tz_convert(None).to_numpy(), str(zone)
    if kind in "fiub" and (kind == "f" or array.isna().any()):
        is_numpy = type(array).__name__ == "NumpyExtensionArray"
        return array.to_numpy(None if is_numpy else float, na_value=np.nan), ""
    if kind in "iub":
        return array.to_numpy({"i": "i8", "u": "u8", "b": "?"}[kind]), ""
    if isinstance(array.dtype, np.dtype):
        return array.to_numpy(), ""
    return np.where(array.isna(), None, np.asarray(array, dtype=object)), ""  # type: ignore[call-overload]


def _name(label: object, is_index: bool) -> str:
    if is_index:
        label = label or "index"
    if isinstance(label, tuple):
        return ".".join(map(str, label))
    return "value" if label is None else str(label)


def _as_array(column: Column, is_category: bool) -> NDArray[Any]:
    """Numbers with gaps are floats where that loses nothing. Any other object is its text."""
    values = column.values
    if column.kind == "mixed":
        return np.array([encode_exact(cell, _unknown).decode() for cell in values], dtype=object)
    if is_category and column.kind in ("integer", "float", "boolean"):
        return values.astype(object)  # A check must not make up values that are no category.
    is_number = column.kind in ("integer", "boolean") and column.holds_objects
    if is_number and all(abs(cell or 0) < _LARGEST_EXACT_FLOAT for cell in values):
        return values.astype(float)
    return values


def _unknown(part: Any) -> Any:
    """A frame within a cell, or an object that has no form."""
    return part.as_exact() if hasattr(part, "as_exact") else str(part.value)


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
