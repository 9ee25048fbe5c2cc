"""Whatever a Python engine returns, as JSON's own types. docs/reference.md has the table."""

import dataclasses
import datetime as dt
import math
import sys
from collections.abc import Iterable, Iterator, Mapping
from decimal import Decimal
from enum import Enum
from typing import Any

import numpy as np

from pytest_wickra.errors import ReportError
from pytest_wickra.support.json_text import MAX_DEPTH
from pytest_wickra.support.paths import Steps, join_path

# Python refuses to print an integer of more than 4,300 digits.
_MAX_INTEGER_BITS = 4096
_NANOSECONDS = 10**9
_LONGEST_PATH = 12


@dataclasses.dataclass(frozen=True)
class Unfit:
    """Stands for a value that has no form, which is no fault as long as `ignore` drops it."""

    value: object
    reason: str


class UnfitError(Exception):
    """Its text continues a path."""


def to_plain(value: object) -> Any:
    """A copy made of dict, list, str, int, float, bool and None, or an error that names a path."""
    converter = Converter()
    plain = converter.convert(value)
    if converter.has_unfit:
        path, reason = next(unfit_parts(plain))
        raise ReportError(f"{path or 'the report'} {reason}")
    return plain


def unfit_parts(value: Any, steps: Steps = ()) -> Iterator[tuple[str, str]]:
    """The path of each, and the reason."""
    if type(value) is Unfit:
        yield join_path(steps[:_LONGEST_PATH]), value.reason
    elif type(value) in (dict, list):
        for step, member in value.items() if type(value) is dict else enumerate(value):
            yield from unfit_parts(member, (*steps, step))


class Converter:
    """Walks one value. A subclass may know further types."""

    def __init__(self) -> None:
        self.has_unfit = False
        # By id: the values that the walk is within, and those that were met within themselves.
        self._open: set[int] = set()
        self._circular: dict[int, object] = {}

    def convert(self, value: Any) -> Any:
        if type(value) is float or type(value) is bool or value is None:
            return value
        try:
            if isinstance(value, int):
                return _integer(value)
            return _text(value) if isinstance(value, str) else self._composite(value)
        except UnfitError as error:
            self.has_unfit = True
            return Unfit(value, str(error))

    def step(self, value: Any) -> Any:
        """Converts what is neither a number nor text."""
        if isinstance(value, Mapping):
            return self.members(value.items())
        if isinstance(value, list | tuple):
            return list(map(self.convert, value))
        return self.convert(_simplify(value))

    def members(self, pairs: Iterable[tuple[object, object]]) -> dict[str, Any]:
        result = {}
        for key, value in pairs:
            name = self.key(key)
            if name in result:
                raise UnfitError(f"has the key {name!r} twice")
            result[name] = self.convert(value)
        return result

    def key(self, key: object) -> str:
        if isinstance(key, tuple) and key:  # The label of a MultiIndex.
            return ".".join(map(self.key, key))
        name = self.convert(key)
        if not self.is_key(name):
            raise UnfitError(f"has the key {key!r}; a key is a string, a number or a date")
        return str(name)

    def is_key(self, name: Any) -> bool:
        return type(name) in (str, int) or (type(name) is float and math.isfinite(name))

    def _composite(self, value: Any) -> Any:
        identity = id(value)
        if identity in self._open or identity in self._circular:
            self._circular[identity] = value  # Not to be walked again by each way that leads to it.
            raise UnfitError("contains itself")
        if len(self._open) > MAX_DEPTH:
            raise UnfitError(f"is nested more than {MAX_DEPTH} levels deep")
        self._open.add(identity)
        try:
            return self.step(value)
        finally:
            self._open.remove(identity)


def _integer(value: int) -> int:
    if value.bit_length() > _MAX_INTEGER_BITS:
        raise UnfitError(f"is an integer of more than {_MAX_INTEGER_BITS} bits")
    return int(value)


def _text(value: str) -> str:
    try:
        return value.encode().decode()  # A subclass, such as an enum, becomes its plain text.
    except UnicodeEncodeError:
        raise UnfitError("is a string that is not valid Unicode") from None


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
        return as_seconds(nanoseconds_of(value))
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, Enum) and value.name:
        return value.name
    raise UnfitError(f"is of type {type(value).__name__}, which has no canonical form")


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
        raise UnfitError(f"is {value!r}, which has no canonical form")
    nanoseconds = int(value.astype(np.int64))
    if isinstance(value, np.timedelta64):
        return as_seconds(nanoseconds)
    microseconds, rest = divmod(nanoseconds, 1000)
    return _instant(dt.datetime(1970, 1, 1) + dt.timedelta(microseconds=microseconds), rest)


def _instant(moment: dt.datetime, extra_nanoseconds: int) -> str:
    """ISO 8601, in UTC with a `Z` when the zone is known, with no trailing zeros."""
    zone = ""
    if moment.utcoffset() is not None:
        moment, zone = moment.astimezone(dt.UTC), "Z"
    fraction = f".{moment.microsecond:06}{extra_nanoseconds:03}".rstrip("0").rstrip(".")
    return moment.replace(tzinfo=None).isoformat(timespec="seconds") + fraction + zone


def nanoseconds_of(span: dt.timedelta) -> int:
    whole = (span.days * 86_400 + span.seconds) * _NANOSECONDS + span.microseconds * 1000
    return whole + int(getattr(span, "nanoseconds", 0))


def as_seconds(nanoseconds: int) -> int | float:
    whole, rest = divmod(nanoseconds, _NANOSECONDS)
    return nanoseconds / _NANOSECONDS if rest else whole
