"""The data that a test hands to the fixture, as candles and tables, and back again.

Tables are what is locked, cut and changed. The function still gets the type that it was given.
"""

import sys
from collections.abc import Mapping
from decimal import Decimal
from typing import Any

import numpy as np
from blake3 import blake3
from numpy.typing import NDArray

from pytest_wickra.data.candles import Candles
from pytest_wickra.data.frame_columns import (
    LAYOUT_COLUMN,
    NEWEST_FIRST,
    UNSORTED,
    Sorted,
    columns_of,
    released_columns_of,
    sorted_by_time,
)
from pytest_wickra.data.table import Table
from pytest_wickra.errors import WickraError
from pytest_wickra.report.libraries import is_series, library_of

__all__ = ["LAYOUT_COLUMN", "LONE_TABLE", "ROW_ORDER", "GivenData", "GivenFrame", "zone_of_table"]

# The name of the table of a frame that comes alone.
LONE_TABLE = "data"
ROW_ORDER = "(order of rows)"


class GivenFrame:
    def __init__(self, value: Any) -> None:
        self._value = value
        if isinstance(value, Table):
            found = Sorted(value, np.arange(len(value)), {}, {})
        else:
            found = sorted_by_time(list(columns_of(value)), len(value))
        self.table, self._rows, self._positions, self._types = found

    def layout(self, rows: int) -> dict[str, str]:
        """What a function can see of the table's first rows, and the table does not keep."""
        order = np.argsort(self._rows[:rows]).astype("<i8")
        if (np.diff(order) > 0).all():
            return self._types
        return self._types | {ROW_ORDER: blake3(order.tobytes()).hexdigest(6)}

    def released_digest(self) -> str:
        """That which release 0.2.0 took of it."""
        if isinstance(self._value, Table):
            return self.table.digest
        return sorted_by_time(released_columns_of(self._value), len(self._value)).table.digest

    def rebuilt(self, table: Table) -> Any:
        """A copy with the values of this table, which is the frame's own or a run of its rows."""
        if isinstance(self._value, Table):
            return table.rows(0, len(table))
        start = int(self.table.time.searchsorted(table.time[0])) if len(table) else 0
        part = slice(start, start + len(table))
        rows, changed = self._rows[part], {}
        in_frame_order = np.argsort(rows)
        to_compare = {} if table is self.table else self._positions
        for name, position in to_compare.items():
            old, new = self.table[name][part], table[name]
            if new.dtype.kind in "fb" and not np.array_equal(old, new, equal_nan=True):
                changed[position] = new[in_frame_order]
        return _with_rows(self._value, rows[in_frame_order], changed)


class GivenData:
    """None, `Candles`, a `Table`, a frame or a series, or a mapping of those."""

    def __init__(self, value: object, label: str = "") -> None:
        """`label` is what the test calls it. Raises WickraError."""
        self.label = label
        self.candles = value if isinstance(value, Candles) else None
        self._is_mapping = isinstance(value, Mapping)
        members: Mapping[Any, Any] = {}
        if isinstance(value, Mapping):
            members, self.label = value, ""
        elif value is not None and self.candles is None:
            members = {LONE_TABLE: value}
        self._keys = list(members)
        self.frames = {str(key): GivenFrame(member) for key, member in members.items()}
        self.tables = {name: frame.table for name, frame in self.frames.items()}
        if len(self.tables) < len(members):
            raise WickraError("two keys of data are the same as text; give them other names")
        self.libraries = sorted({library_of(member) or "numpy" for member in members.values()})

    def rebuilt(self, candles: Candles | None, tables: Mapping[str, Table]) -> Any:
        """A copy of what was given, with the rows and the values of these."""
        frames = {key: self.frames[str(key)].rebuilt(tables[str(key)]) for key in self._keys}
        if self._is_mapping:
            return frames
        return frames.get(LONE_TABLE) if candles is None else candles[:]


def zone_of_table(table: Table) -> str:
    """The time zone of the frame that a table was made of, or else ""."""
    if LAYOUT_COLUMN not in table or not len(table):
        return ""
    layout = str(table[LAYOUT_COLUMN][0])
    return layout.removesuffix(NEWEST_FIRST).removesuffix(UNSORTED).strip()


def _with_rows(value: Any, rows: NDArray[np.intp], changed: Mapping[int, NDArray[Any]]) -> Any:
    """A copy with only these rows, and with other values in the columns at these positions."""
    library, is_lone = library_of(value), is_series(value)
    if library is None:
        return Candles(*(changed.get(at, each[rows]) for at, each in enumerate(value.columns())))
    module = sys.modules[library]
    if library == "pyarrow":
        copy = value.take(rows)
        for position, values in changed.items():
            new = _like_arrow(values, copy if is_lone else copy.column(position))
            copy = new if is_lone else copy.set_column(position, copy.column_names[position], new)
        return copy
    if library == "polars":
        frame = (value.to_frame() if is_lone else value)[rows]
        for position, values in changed.items():
            old = frame.to_series(position)
            frame = frame.with_columns(module.Series(old.name, _like_arrow(values, old.to_arrow())))
        return frame.to_series() if is_lone else frame
    # A slice keeps the frequency of the index, which libraries annualise by.
    is_start = not len(rows) or rows[-1] == len(rows) - 1
    copy = value.iloc[slice(len(rows)) if is_start else rows].copy()
    for position, values in changed.items():
        if is_lone:
            return module.Series(_like_pandas(values, copy), index=copy.index, name=copy.name)
        copy.isetitem(position, _like_pandas(values, copy.iloc[:, position]))
    return copy


def _like_pandas(values: NDArray[Any], old: Any) -> Any:
    """A function that got float64 for float32, or NaN for NA, would compute another past."""
    pandas, dtype = sys.modules["pandas"], old.dtype
    if isinstance(dtype, pandas.ArrowDtype):
        return type(old.array)(_like_arrow(values, old.array.__arrow_array__()))
    if dtype.kind == "O" and any(isinstance(cell, Decimal) for cell in old):
        cells = [None if np.isnan(each) else Decimal(repr(each)) for each in values.tolist()]
        return np.array(cells, dtype=object)
    if dtype.kind in "iu" and not _fits(values, getattr(dtype, "numpy_dtype", dtype.type)):
        dtype = float if isinstance(dtype, np.dtype) else "Float64"
    return pandas.Series(values).astype(dtype).array


def _like_arrow(values: NDArray[Any], old: Any) -> Any:
    arrow, kind = sys.modules["pyarrow"], old.type
    if arrow.types.is_integer(kind) and not _fits(values, kind.to_pandas_dtype()):
        kind = arrow.float64()
    return arrow.array(values, from_pandas=old.null_count > 0).cast(kind, safe=False)


def _fits(values: NDArray[Any], integers: Any) -> bool:
    """Changed prices are no longer whole, and changed volumes may outgrow a narrow type."""
    known, limits = values[~np.isnan(values)], np.iinfo(integers)
    return np.array_equal(known, known.round().clip(limits.min, limits.max))
