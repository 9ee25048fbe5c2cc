"""Whatever a Python engine returns, as JSON's own types. docs/canonical-form.md has the table."""

import dataclasses
import datetime as dt
import math
import sys
from collections.abc import Iterable, Mapping
from decimal import Decimal
from enum import Enum
from typing import Any

import numpy as np

from pytest_wickra.errors import ReportError
from pytest_wickra.support.json_text import MAX_DEPTH
from pytest_wickra.support.paths import join_path

# Python refuses to print an integer of more than 4,300 digits.
_MAX_INTEGER_BITS = 4096
_NANOSECONDS = 10**9


class _UnfitError(Exception):
    """Gathers its path while it unwinds, so that a good report pays nothing for paths."""

    def __init__(self, reason: str) -> None:
        self.reason = reason
        self.steps: list[str | int] = []


def to_plain(value: object) -> Any:
    """A copy made of dict, list, str, int, float, bool and None, or an error that names a path."""
    try:
        return _plain(value, 0)
    except _UnfitError as unfit:
        path = join_path(reversed(unfit.steps[-12:]))
        raise ReportError(f"{path or 'the report'} {unfit.reason}") from None


def _plain(value: Any, depth: int) -> Any:
    if type(value) is float or type(value) is bool or value is None:
        return value
    if isinstance(value, int):
        if value.bit_length() > _MAX_INTEGER_BITS:
            raise _UnfitError(f"is an integer of more than {_MAX_INTEGER_BITS} bits")
        return int(value)
    if isinstance(value, str):
        return _text(value)
    if depth > MAX_DEPTH:
        raise _UnfitError(f"is nested more than {MAX_DEPTH} levels deep, or contains itself")
    if isinstance(value, Mapping):
        return _object(value.items(), depth)
    if isinstance(value, list | tuple):
        return [_member(index, item, depth) for index, item in enumerate(value)]
    return _plain(_simplify(value), depth + 1)


def _member(step: str | int, value: object, depth: int) -> Any:
    try:
        return _plain(value, depth + 1)
    except _UnfitError as unfit:
        unfit.steps.append(step)
        raise


def _object(members: Iterable[tuple[object, object]], depth: int) -> dict[str, Any]:
    result = {}
    for key, value in members:
        name = _key(key)
        if name in result:
            raise _UnfitError(f"has the key {name!r} twice")
        result[name] = _member(name, value, depth)
    return result


def _key(key: object) -> str:
    if isinstance(key, tuple) and key:  # The label of a MultiIndex.
        return ".".join(map(_key, key))
    name = _plain(key, 0)
    if type(name) not in (str, int) and not (type(name) is float and math.isfinite(name)):
        raise _UnfitError(f"has the key {key!r}; a key is a string, a number or a date")
    return str(name)


def _text(value: str) -> str:
    try:
        return value.encode().decode()  # A subclass, such as an enum, becomes its plain text.
    except UnicodeEncodeError:
        raise _UnfitError("is a string that is not valid Unicode") from None


class _Pairs(dict[Any, Any]):
    """Labelled values whose labels may repeat: a dict would keep only the last of them."""

    def __init__(self, pairs: Iterable[tuple[Any, Any]]) -> None:
        self._pairs = pairs

    def items(self) -> Any:
        return self._pairs


def _simplify(value: Any) -> Any:
    """One step towards a plain value."""
    # Where nobody has imported pandas, no value can be one of its.
    if (pandas := sys.modules.get("pandas")) is not None:
        if value is pandas.NaT or value is pandas.NA:
            return None
        if isinstance(value, pandas.Series):
            if value.index.nlevels > 1 and len(value):
                return _rows(value.to_frame("value" if value.name is None else value.name))
            return list(value) if _is_row_count(value.index) else _Pairs(value.items())
        if isinstance(value, pandas.DataFrame):
            return _rows(value)
        if isinstance(value, pandas.Index | pandas.api.extensions.ExtensionArray):
            return list(value)
        if isinstance(value, pandas.Period):
            return str(value)
    if (polars := sys.modules.get("polars")) is not None:
        if isinstance(value, polars.Series):
            return _polars_cells(value, polars)
        if isinstance(value, polars.DataFrame):
            rows = zip(*(_polars_cells(column, polars) for column in value), strict=True)
            return [dict(zip(value.columns, row, strict=True)) for row in rows]
    if isinstance(value, np.void) and value.dtype.names:
        return {name: value[name] for name in value.dtype.names}
    if isinstance(value, np.ndarray):
        if value.ndim == 0:
            return None if np.ma.is_masked(value) else value[()]
        return value.tolist() if value.dtype.kind in "biuf" else list(value)
    if isinstance(value, np.datetime64 | np.timedelta64):
        return _numpy_time(value)
    if isinstance(value, np.bool_ | np.integer):
        return value.item()
    if isinstance(value, float | np.floating):
        return float(value)
    if isinstance(value, Decimal):
        return None if value.is_nan() else float(value)
    if isinstance(value, dt.datetime):
        return _instant(value, getattr(value, "nanosecond", 0))
    if isinstance(value, dt.date):
        return value.isoformat()
    if isinstance(value, dt.timedelta):
        return _seconds(value // dt.timedelta(microseconds=1) * 1000 + _extra_nanoseconds(value))
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, Enum) and value.name:
        return value.name
    raise _UnfitError(f"is of type {type(value).__name__}, which has no canonical form")


def _is_row_count(index: Any) -> bool:
    """Whether a pandas index only numbers the rows, and so says nothing."""
    if index.nlevels > 1 or index.name is not None:
        return False
    return index.dtype.kind in "iu" and np.array_equal(index, np.arange(len(index)))


def _rows(frame: Any) -> list[_Pairs]:
    names = list(frame.columns)
    columns = [frame.iloc[:, position] for position in range(len(names))]
    if not _is_row_count(frame.index):
        for level, name in enumerate(frame.index.names):
            unnamed = "index" if frame.index.nlevels == 1 else f"level_{level}"
            names.append(unnamed if name is None else name)
            columns.append(frame.index.get_level_values(level))
    return [_Pairs(zip(names, row, strict=True)) for row in zip(*columns, strict=True)]


def _polars_cells(column: Any, polars: Any) -> list[Any]:
    """polars gives times as Python's own, which would drop their nanoseconds."""
    if isinstance(column.dtype, polars.Struct):
        fields = _simplify(column.struct.unnest())
        return [None if gone else row for row, gone in zip(fields, column.is_null(), strict=True)]
    if isinstance(column.dtype, polars.List | polars.Array):
        return list(column)
    if getattr(column.dtype, "time_unit", None) != "ns":
        return list(column.to_list())
    times = [_numpy_time(time) for time in column.to_numpy()]
    has_zone = getattr(column.dtype, "time_zone", None) is not None
    return [f"{time}Z" if has_zone and time else time for time in times]


def _numpy_time(value: Any) -> Any:
    if np.isnat(value):
        return None
    unit, _ = np.datetime_data(value.dtype)
    if unit != "ns":
        if isinstance(native := value.item(), dt.date | dt.timedelta):
            return native
        raise _UnfitError(f"is {value!r}, which has no canonical form")
    nanoseconds = int(value.astype(np.int64))
    if isinstance(value, np.timedelta64):
        return _seconds(nanoseconds)
    microseconds, rest = divmod(nanoseconds, 1000)
    return _instant(dt.datetime(1970, 1, 1) + dt.timedelta(microseconds=microseconds), rest)


def _instant(moment: dt.datetime, extra_nanoseconds: int) -> str:
    """ISO 8601, in UTC with a `Z` when the zone is known, with no trailing zeros."""
    zone = ""
    if moment.utcoffset() is not None:
        moment, zone = moment.astimezone(dt.UTC), "Z"
    fraction = f".{moment.microsecond:06}{extra_nanoseconds:03}".rstrip("0").rstrip(".")
    return moment.replace(tzinfo=None).isoformat(timespec="seconds") + fraction + zone


def _extra_nanoseconds(span: dt.timedelta) -> int:
    return int(getattr(span, "nanoseconds", 0))


def _seconds(nanoseconds: int) -> int | float:
    whole, rest = divmod(nanoseconds, _NANOSECONDS)
    return nanoseconds / _NANOSECONDS if rest else whole
