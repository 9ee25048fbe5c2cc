"""Rows in the order of time with any columns, as an engine gets them from a case's `data`."""

import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from importlib import import_module
from typing import Any

import msgspec
import numpy as np
from blake3 import blake3
from cachetools import LRUCache
from numpy.typing import NDArray

from pytest_wickra.data.bars import Bars, candles_of
from pytest_wickra.data.candles import Candles, read_only, time_frame
from pytest_wickra.data.limits import OUT_OF_RANGE
from pytest_wickra.data.notes import Notes, Places, listed
from pytest_wickra.data.options import NO_OPTIONS, ReadOptions
from pytest_wickra.errors import DatasetError, did_you_mean

_WINDOWS_KEPT = 16
_ROWS_SAMPLED = 2**16


class Table:
    """Read-only NumPy columns of one length. The constructor copies what can still be written."""

    _time: NDArray[np.datetime64]
    _columns: dict[str, NDArray[Any]]
    # Where its file has decided which columns `candles` takes.
    _bars: Bars | None = None

    def __init__(self, time: NDArray[Any], columns: Mapping[str, NDArray[Any]]) -> None:
        time = read_only(np.asarray(time, dtype="<M8[ns]"))
        if time.ndim != 1 or np.isnat(time).any() or (time[1:] < time[:-1]).any():
            raise ValueError("time must be one column, in order and without NaT")
        arrays = {name: read_only(np.asarray(each)) for name, each in columns.items()}
        for name, array in arrays.items():
            if array.shape != time.shape:
                raise ValueError(f"{name} has shape {array.shape}; time has {len(time)} rows")
        vars(self).update(_time=time, _columns=arrays)

    @property
    def time(self) -> NDArray[np.datetime64]:
        """In UTC and in order. Several rows may share a time."""
        return self._time.view()

    @property
    def columns(self) -> tuple[str, ...]:
        """The names of the columns beside the time, in the file's order."""
        return tuple(self._columns)

    def __len__(self) -> int:
        return len(self._time)

    def __getitem__(self, name: str) -> NDArray[Any]:
        if not isinstance(name, str):
            raise TypeError(f"a column is picked by its name, not by {name!r}; rows() picks rows")
        if name not in self._columns:
            hint = did_you_mean(name, self._columns) or f"; it has {listed(list(self._columns))}"
            if name == "time":
                hint = "; its times are table.time"
            raise KeyError(f"the table has no column {name!r}{hint}")
        return self._columns[name].view()

    def __contains__(self, name: object) -> bool:
        return name in self._columns

    def __iter__(self) -> Iterator[str]:
        """The names of the columns, as for a pandas frame."""
        return iter(self._columns)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Table) and self.digest == other.digest

    def __hash__(self) -> int:
        return hash(self.digest)

    def __repr__(self) -> str:
        return f"<Table of {table_span(self)}: {listed(list(self._columns), most=6)}>"

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError("a Table is read-only, as cases share it; to_pandas() gives a copy")

    def __delattr__(self, name: str) -> None:
        self.__setattr__(name, None)

    def __reduce__(self) -> tuple[Any, ...]:
        return Table, (self._time, dict(self._columns)), {"_bars": self._bars}

    def rows(self, start: int, stop: int) -> "Table":
        """The rows from `start` up to `stop`, which share their memory with this table."""
        columns = {name: column[start:stop] for name, column in self._columns.items()}
        return _unchecked(self._time[start:stop], columns, self._bars)

    def between(self, start_ns: int, stop_ns: int) -> "Table":
        """The rows from `start_ns` up to, but without, `stop_ns`, in nanoseconds since 1970."""
        bounds = self._rows_before(start_ns), self._rows_before(stop_ns)
        if bounds == (0, len(self)):
            return self
        if bounds not in self._windows:
            part = self.rows(*bounds)
            part._columns.update({name: _as_if_alone(part[name]) for name in part})
            self._windows[bounds] = part
        return self._windows[bounds]

    @cached_property
    def digest(self) -> str:
        """The blake3 of the times, the names and the values, whatever file they came from."""
        return digest_rows(self, 0, len(self), self.columns)

    @cached_property
    def candles(self) -> Candles:
        """The bars in these rows, or a `WickraError` that says why they are not bars."""
        from pytest_wickra.data.layout import bars_in  # It imports pyarrow.

        try:
            places = Places.counting("row", 1, len(self))
            bars = self._bars or bars_in(self._columns)
            return candles_of(self._time, self._columns, bars, places, NO_OPTIONS, Notes())
        except DatasetError as error:
            raise DatasetError(f"the table does not hold candles: {error}") from None

    def to_arrow(self) -> Any:
        """A `pyarrow.Table` whose first column is `time`."""
        from pytest_wickra.data.arrays import from_column

        arrays = [from_column(column) for column in (self._time, *self._columns.values())]
        return import_module("pyarrow").Table.from_arrays(arrays, ["time", *self._columns])

    def to_pandas(self) -> Any:
        """A new `pandas.DataFrame`, indexed by the time in UTC."""
        return time_frame(self._time, self._columns)

    @cached_property
    def _windows(self) -> "LRUCache[tuple[int, int], Table]":
        """Cases that share a window get the same table, and so its digest."""
        return LRUCache(_WINDOWS_KEPT)

    def _rows_before(self, nanos: int) -> int:
        limits = np.iinfo(np.int64)
        if nanos > limits.max:
            return len(self)
        return int(self._time.view("<i8").searchsorted(np.int64(max(nanos, limits.min))))


@dataclass(frozen=True)
class FileRows:
    """What every file is read into."""

    table: Table
    # Where each row of the table stands in the file.
    places: Places

    @classmethod
    def in_order(
        cls,
        nanos: NDArray[np.int64],
        columns: Mapping[str, NDArray[Any]],
        bars: Bars | None,
        places: Places,
        notes: Notes,
    ) -> "FileRows":
        """From the rows in the order of the file."""
        if (is_nat := np.isnat(time := nanos.view("M8[ns]"))).any():
            raise places.refusal(places.topmost(is_nat), f"the time {OUT_OF_RANGE}")
        order: slice | NDArray[np.intp] = slice(None)
        if (steps_back := nanos[1:] < nanos[:-1]).any():
            notes.inferred.append(
                "newest first: reversed" if steps_back.all() else "sorted by time"
            )
            order = np.argsort(nanos, kind="stable")
        columns = {name: read_only(column[order]) for name, column in columns.items()}
        return cls(_unchecked(read_only(time[order]), columns, bars), places.pick(order))

    def candles(self, options: ReadOptions, notes: Notes) -> Candles:
        """Those of `Table.candles`, with the file's own lines in what is said of them."""
        assert self.table._bars, "the table was read for its bars"
        time, columns = self.table.time, self.table._columns
        return candles_of(time, columns, self.table._bars, self.places, options, notes)


def _unchecked(time: NDArray[Any], columns: dict[str, NDArray[Any]], bars: Bars | None) -> Table:
    """Of read-only columns that are in order, which the constructor would check and copy again."""
    table = object.__new__(Table)
    vars(table).update(_time=time, _columns=columns, _bars=bars)
    return table


def table_span(table: Table) -> str:
    """`720 rows of 5 columns, 2024-01-01 to 2024-01-30 23:00:00 UTC`."""
    rows, columns = len(table), len(table.columns)
    shape = f"{rows:,} row{'s' * (rows != 1)} of {columns:,} column{'s' * (columns != 1)}"
    return f"{shape}, {_shown(table.time[0])} to {_shown(table.time[-1])}" if rows else shape


def table_bytes(table: Table) -> int:
    """About the memory that the rows take. Equal texts in a column are one object."""
    size, step = table.time.nbytes, 1 + len(table) // _ROWS_SAMPLED
    for column in table._columns.values():
        size += column.nbytes
        if column.dtype.kind == "O":
            size += step * sum(map(sys.getsizeof, set(column[::step].tolist())))
    return size


def digest_rows(table: Table, start: int, stop: int, names: tuple[str, ...]) -> str:
    """Of the times and of these columns. Locks store these digests, so the recipe is fixed."""
    time = table.time[start:stop]
    hasher = blake3(b"%d:" % len(time))
    hasher.update(_memory(time))
    for name in names:
        kind, values = _digested(table[name][start:stop])
        if kind != "empty":  # A ticker that is listed later leaves the earlier rows as they were.
            hasher.update(msgspec.json.encode([name, kind]))
            hasher.update(values)
    return hasher.hexdigest()


def _digested(column: NDArray[Any]) -> tuple[str, bytes | memoryview]:
    """By these values alone: a later row can widen a column's type, or give an empty one a type."""
    kind = column.dtype.kind
    if kind == "O":
        is_empty = all(cell == "" for cell in column)
        return ("empty", b"") if is_empty else ("text", msgspec.json.encode(column.tolist()))
    if kind in "Mm":
        return ("empty", b"") if np.isnat(column).all() else (column.dtype.name, column.tobytes())
    numbers = column.astype("<f8", copy=False)
    if kind in "iu":
        with np.errstate(invalid="ignore"):
            if numbers.max(initial=0) >= 2**63 or (numbers.astype(column.dtype) != column).any():
                return column.dtype.name, column.tobytes()
    if (missing := np.isnan(numbers)).all():
        return "empty", b""
    # Zero and NaN each have several bit patterns.
    if missing.any() or not numbers.all():
        numbers = np.where(missing, np.nan, numbers + 0)
    return "numbers", _memory(numbers)


def _memory(column: NDArray[Any]) -> memoryview:
    """Its bytes, without a copy."""
    return np.ascontiguousarray(column).view(np.uint8).data


def _as_if_alone(column: NDArray[Any]) -> NDArray[Any]:
    """With the type that these rows would have without the others of their file."""
    kind = "as it is" if column.dtype.kind in "fb" else _digested(column)[0]
    if kind == "empty":
        return read_only(np.full(len(column), np.nan))
    return read_only(column.astype(float)) if kind == "numbers" else column


def _shown(time: np.datetime64) -> str:
    day, clock = str(time).split("T")
    clock = clock.rstrip("0").removesuffix(".")
    return day if clock == "00:00:00" else f"{day} {clock} UTC"
