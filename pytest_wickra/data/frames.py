"""The data that a test hands to the fixture, as candles and tables, and back again.

Tables are what is locked, cut and changed. The function still gets the type that it was given.
"""

import sys
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pytest_wickra.candles import Candles
from pytest_wickra.data.frame_columns import Columns, columns_of, library_of, with_rows
from pytest_wickra.data.table import Table
from pytest_wickra.errors import WickraError

# The name of the table of a frame that comes alone.
LONE_TABLE = "data"
# A column that the frame itself does not have; see `_layout`.
LAYOUT_COLUMN = "(time zone and order)"
_NEWEST_FIRST, _UNSORTED = "newest first", "unsorted"


@dataclass(frozen=True)
class _Frame:
    value: Any
    table: Table
    # For each row of the table, its position in the frame.
    rows: NDArray[np.intp]
    # For each column of the table that is one of the frame, its position there.
    positions: dict[str, int]

    def rebuilt(self, table: Table) -> Any:
        """A copy with the values of this table, which is the frame's own or a run of its rows."""
        if isinstance(self.value, Table):
            return table.rows(0, len(table))
        start = int(self.table.time.searchsorted(table.time[0])) if len(table) else 0
        part = slice(start, start + len(table))
        rows, changed = self.rows[part], {}
        in_frame_order = np.argsort(rows)
        to_compare = {} if table is self.table else self.positions
        for name, position in to_compare.items():
            old, new = self.table[name][part], table[name]
            if new.dtype.kind in "fb" and not np.array_equal(old, new, equal_nan=True):
                changed[position] = _in_own_type(new[in_frame_order], self.value, position)
        return with_rows(self.value, rows[in_frame_order], changed)


class GivenData:
    """None, `Candles`, a `Table`, a pandas or polars frame or series, or a mapping of those."""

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
        self._frames = {key: _frame(member) for key, member in members.items()}
        self.tables = {str(key): frame.table for key, frame in self._frames.items()}
        if len(self.tables) < len(members):
            raise WickraError("two keys of data are the same as text; give them other names")
        self.libraries = sorted(set(map(library_of, members.values())))

    def rebuilt(self, candles: Candles | None, tables: Mapping[str, Table]) -> Any:
        """A copy of what was given, with the rows and the values of these."""
        frames = {key: frame.rebuilt(tables[str(key)]) for key, frame in self._frames.items()}
        if self._is_mapping:
            return frames
        return frames.get(LONE_TABLE) if candles is None else candles[:]


def zone_name(table: Table) -> str:
    """The time zone of the frame that a table was made of, or else ""."""
    if LAYOUT_COLUMN not in table or not len(table):
        return ""
    layout = str(table[LAYOUT_COLUMN][0])
    return layout.removesuffix(_NEWEST_FIRST).removesuffix(_UNSORTED).strip()


def _in_own_type(values: NDArray[Any], frame: Any, position: int) -> Any:
    """A function that got float64 for float32, or NaN for NA, would compute another past."""
    library = library_of(frame)
    if library == "numpy":
        return values
    module = sys.modules[library]
    column = frame.to_frame() if isinstance(frame, module.Series) else frame
    if library == "polars":
        dtype = column.to_series(position).to_numpy().dtype
    else:
        dtype = column.dtypes.iloc[position]
    if dtype.kind in "iu":
        # Changed prices are no longer whole, and changed volumes may outgrow a narrow type.
        known = values[~np.isnan(values)]
        limits = np.iinfo(getattr(dtype, "numpy_dtype", dtype.type))
        if not np.array_equal(known, known.round().clip(limits.min, limits.max)):
            dtype = float if isinstance(dtype, np.dtype) else "Float64"
    if library == "polars":
        return values.astype(dtype)
    return module.Series(values).astype(dtype).array


def _frame(value: Any) -> _Frame:
    if isinstance(value, Table):
        return _Frame(value, value, np.arange(len(value)), {})
    found = columns_of(value)
    rows = np.argsort(found.time, kind="stable")
    columns = {name: column[rows] for name, column in found.values.items()}
    if layout := _layout(found, rows):
        columns[LAYOUT_COLUMN] = np.full(len(rows), layout, dtype=object)
    return _Frame(value, Table(found.time[rows], columns), rows, found.positions)


def _layout(found: Columns, rows: NDArray[np.intp]) -> str:
    """What a function can see of a frame, and a table in the order of UTC would not keep."""
    steps = np.diff(rows)
    order = "" if (steps > 0).all() else _NEWEST_FIRST if (steps < 0).all() else _UNSORTED
    return f"{found.zone} {order}".strip()
