"""The columns of a pandas, polars or Arrow object. None of these libraries is imported here."""

import datetime as dt
import math
import sys
from collections.abc import Callable, Iterator
from dataclasses import replace
from decimal import Decimal
from pathlib import PureWindowsPath
from typing import Any, NamedTuple

import numpy as np

from pytest_wickra.report.column import Column, Kind, array_of, array_of_cells, duration_cell
from pytest_wickra.report.plain import Converter, nanoseconds_of

# By library: the types with several columns, and those with one.
_TYPES = {
    "pandas": (["DataFrame"], ["Series"]),
    "polars": (["DataFrame"], ["Series"]),
    "pyarrow": (["Table", "RecordBatch"], ["Array", "ChunkedArray"]),
}
_KIND_OF_DTYPE: dict[str, Kind] = {"f": "float", "i": "integer", "u": "integer", "b": "boolean"}
_KIND_OF_DTYPE |= {"M": "time", "m": "duration"}
_KIND_OF_CELL: tuple[tuple[Any, Kind], ...] = (
    (bool | np.bool_, "boolean"),
    (dt.date | np.datetime64, "time"),
    (dt.timedelta, "duration"),
    (np.timedelta64, "mixed"),  # NumPy takes it for an integer.
    (int | np.integer, "integer"),
    (float | np.floating | Decimal, "float"),
)
_NAMES_OF_UTC = ("Etc/UTC", "utc", "GMT", "Z", "+00:00")


class Source(NamedTuple):
    """A column as its library has it."""

    name: Any
    array: Any
    is_index: bool = False


def library_of(value: object) -> str | None:
    """None unless it is a frame or a series."""
    return next((name for name in _TYPES if _is_any(value, name, *_TYPES[name])), None)


def is_series(value: object) -> bool:
    return any(_is_any(value, name, series) for name, (_, series) in _TYPES.items())


def sources_of(value: Any) -> Iterator[Source]:
    """The levels of the index, unless it only numbers the rows; and then the columns."""
    library, is_lone = library_of(value), is_series(value)
    if library == "pandas":
        index = value.index
        if not _numbers_rows(index):
            for level, name in enumerate(index.names):
                yield Source(name, index.get_level_values(level).array, is_index=True)
        for name, series in [(value.name, value)] if is_lone else value.items():
            yield Source(name, series.array)
    elif library == "polars":
        for series in [value] if is_lone else value.get_columns():
            is_of_objects = str(series.dtype) in ("Object", "Int128", "UInt128")  # Not in Arrow.
            yield Source(series.name or None, series if is_of_objects else series.to_arrow())
    else:
        yield from [Source(None, value)] if is_lone else map(Source, value.column_names, value)


def columns_name_of(value: Any) -> str:
    """What pandas calls the columns as a whole, such as `ticker` after a pivot."""
    names = value.columns.names if library_of(value) == "pandas" and not is_series(value) else []
    return "" if all(name is None for name in names) else ".".join(map(str, names))


def read_column(source: Source, convert: Callable[[Any], Any]) -> Column:
    """`convert` gives the JSON value of a name, and of a cell that is no number, time or text."""
    array = source.array
    if hasattr(array, "__arrow_array__") and "arrow" in type(array).__name__.lower():
        array = array.__arrow_array__()
    read = _of_arrow if library_of(array) == "pyarrow" else _of_pandas
    column = read(array, convert) if library_of(array) != "polars" else _of_cells([*array], convert)
    return replace(column, name=convert(_label(source.name)), is_index=source.is_index)


def zone_name(zone: dt.tzinfo | str | None) -> str:
    """The same whichever library made the zone, and wherever that found its file."""
    if zone is None:
        return ""
    if isinstance(zone, str):
        return "UTC" if zone in _NAMES_OF_UTC else zone
    if file := getattr(zone, "_filename", None):  # dateutil's.
        path = PureWindowsPath(file)
        name = path.as_posix().rpartition("zoneinfo/")[2]
        return zone_name(path.name if PureWindowsPath(name).root else name)
    if key := getattr(zone, "key", None) or getattr(zone, "zone", None):
        return zone_name(key)
    if (offset := zone.utcoffset(None)) is None:
        return type(zone).__name__
    return zone_name(dt.timezone(offset).tzname(None).removeprefix("UTC") or "UTC")


def _numbers_rows(index: Any) -> bool:
    is_counting = index.names == [None] and index.equals(
        sys.modules["pandas"].RangeIndex(len(index))
    )
    return is_counting and all(kind_of_type(type(label)) == "integer" for label in index[:1])


def _label(name: Any) -> Any:
    """As in a column, a date is its midnight."""
    if isinstance(name, tuple):
        return tuple(map(_label, name))
    return dt.datetime.combine(name, dt.time()) if type(name) is dt.date else name


def _is_any(value: object, library: str, *names: list[str]) -> bool:
    module = sys.modules.get(library)
    types = (getattr(module, name) for group in names for name in group)
    return module is not None and isinstance(value, tuple(types))


def _of_pandas(array: Any, convert: Callable[[Any], Any]) -> Column:
    if zone := getattr(array, "tz", None):
        return _of_numpy(array.tz_convert(None).to_numpy(), zone_name(zone))
    dtype = array.dtype
    if dtype.name == "category" and not len(array):
        return _of_pandas(array.categories.array[:0], convert)
    if dtype.kind not in _KIND_OF_DTYPE:
        return _of_cells(np.asarray(array.astype(object)).tolist(), convert)
    numpy_type = getattr(dtype, "numpy_dtype", None)
    if dtype.kind == "f":
        return _of_numpy(array.to_numpy(numpy_type, na_value=np.nan))
    if dtype.kind in "Mm" or not array.isna().any():
        return _of_numpy(np.asarray(array, numpy_type))
    return _with_gaps(array.to_numpy(object, na_value=None).tolist(), np.dtype(dtype.type))


def _of_arrow(array: Any, convert: Callable[[Any], Any]) -> Column:
    types, kind = sys.modules["pyarrow"].types, array.type
    if types.is_dictionary(kind):
        return _of_arrow(array.cast(kind.value_type), convert)
    if types.is_integer(kind) or types.is_boolean(kind):
        if array.null_count:
            return _with_gaps(array.to_pylist(), np.dtype(kind.to_pandas_dtype()))
    elif types.is_string(kind) or types.is_large_string(kind):
        return Column(None, "text", array.to_numpy(zero_copy_only=False))
    elif types.is_date(kind):
        return replace(_of_numpy(array.to_numpy(zero_copy_only=False)), width="date")
    elif not (types.is_floating(kind) or types.is_timestamp(kind) or types.is_duration(kind)):
        return _of_cells(array.to_pylist(), convert)
    return _of_numpy(array.to_numpy(zero_copy_only=False), zone_name(getattr(kind, "tz", None)))


def _of_numpy(values: Any, zone: str = "") -> Column:
    kind = _KIND_OF_DTYPE[values.dtype.kind]
    width = values.dtype.name if kind in ("integer", "float") else ""
    return Column(None, kind, array_of(kind, values, zone), zone, width=width)


def _with_gaps(cells: list[Any], dtype: np.dtype[Any]) -> Column:
    kind = _KIND_OF_DTYPE[dtype.kind]
    return Column(None, kind, array_of_cells(kind, cells), width=dtype.name * (kind == "integer"))


def _of_cells(cells: list[Any], convert: Callable[[Any], Any]) -> Column:
    """Objects have the kind that they would have in a column of their own type."""
    pandas = sys.modules.get("pandas")
    gaps = {type(None), *([type(pandas.NA), type(pandas.NaT)] if pandas else [])}
    known = [
        None if type(cell) in gaps or (type(cell) is float and math.isnan(cell)) else cell
        for cell in cells
    ]
    types = set(map(type, known)) - gaps
    kinds = set(map(kind_of_type, types))
    if kinds == {"duration"}:
        spans = [duration_cell(None if cell is None else nanoseconds_of(cell)) for cell in known]
        return Column(None, "duration", array_of_cells("duration", spans))
    plain = list(map(convert, known))
    plain_types = set(map(type, plain)) - gaps
    times = (cell for cell in known if cell is not None) if "time" in kinds else [None]
    zones = {zone_name(getattr(time, "tzinfo", None)) for time in times}
    kind: Kind = "mixed"
    if kinds == {"integer", "float"}:
        are_exact = all(type(cell) is not int or abs(cell) <= 2**53 for cell in plain)
        kind = "float" if are_exact else "mixed"
    elif kinds <= {"mixed"}:
        kind = "text" if plain_types <= {str} else "mixed"
    elif len(kinds) == len(zones) == 1:
        (kind,) = kinds

    def of_rows(rows: list[int | None]) -> Column:
        return _of_cells([None if row is None else cells[row] for row in rows], convert)

    if kind == "mixed" or not plain_types <= {str, int, float, bool}:
        values = array_of_cells("mixed", list(map(convert, cells)))
        return Column(None, "mixed", values, of_rows=of_rows)
    if kind == "time":  # In UTC, since the column states the zone.
        plain = list(map(Converter().convert, known))
    width = "decimal" if Decimal in types else "date" if types == {dt.date} else ""
    zone = zones.pop()
    values = array_of_cells(kind, plain, zone)
    return Column(
        None,
        kind,
        values,
        zone,
        width=width,
        of_rows=of_rows if kinds - {kind} == {"integer"} else None,
    )


def kind_of_type(of_cell: type) -> Kind:
    return next((kind for types, kind in _KIND_OF_CELL if issubclass(of_cell, types)), "mixed")
