"""Rows and columns as a file holds them, before any of them has a meaning."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from pytest_wickra.datasets import arrays
from pytest_wickra.datasets.notes import Places, quoted
from pytest_wickra.errors import DatasetError

# Besides spaces, the marks with which spreadsheets keep a cell as text: '123 and ="123".
PADDING = " \t\n\"'=\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{ZERO WIDTH SPACE}"
_NULL_WORDS = ("null", "nan", "na", "n/a", "#n/a", "none", "nat", "<na>", "nil", "\\n")
_NULL_SIGNS = ("", "-", "--", ".", "\N{EN DASH}", "\N{EM DASH}", "NaN", "NaT")
NULLS = frozenset(
    {*_NULL_SIGNS, *(case(w) for w in _NULL_WORDS for case in (str.lower, str.upper, str.title))}
)


@dataclass(frozen=True)
class Column:
    """Trimmed text without nulls, or numbers or times in Arrow's own types."""

    label: str
    values: pa.Array
    places: Places

    def missing(self) -> NDArray[np.bool_]:
        if arrays.is_text(self.values):
            return arrays.to_mask(pc.is_in(self.values, arrays.from_strings(list(NULLS))))
        return arrays.to_mask(pc.is_null(self.values, nan_is_null=True))

    def pick(self, rows: NDArray[Any]) -> "Column":
        if rows.all():
            return self
        values = self.values.take(arrays.from_numpy(np.flatnonzero(rows)))
        return Column(self.label, values, self.places.pick(rows))

    def cell(self, row: int) -> str:
        value = self.values.slice(row, 1)
        if pa.types.is_timestamp(value.type):
            value = value.cast(pa.timestamp(value.type.unit))  # Arrow's zones need set-up.
        return str(value.cast(pa.string()).to_pylist()[0] or "")

    def refusal(self, row: int, reason: str) -> DatasetError:
        cell = quoted(self.cell(row))
        return DatasetError(f"{self.places.of(row)}: {cell} in column {self.label} {reason}")


@dataclass(frozen=True)
class RawTable:
    # None where the file has no header.
    names: tuple[str, ...] | None
    values: tuple[pa.ChunkedArray, ...]
    places: Places
    # Whether the format itself, such as JSON, implies a decimal point.
    suggests_point: bool = True
    # Only a delimited file has one.
    header_line: int | None = None
    # A zone that the file mentions outside its rows.
    zone_remark: str | None = None

    def label(self, index: int) -> str:
        return quoted(self.names[index]) if self.names and self.names[index] else str(index + 1)

    def column(self, index: int, rows: int | None = None) -> Column:
        """The whole column, or its first `rows`."""
        values = _readable(self.values[index][:rows].combine_chunks())
        if values is None:
            kind = self.values[index].type
            raise DatasetError(f"column {self.label(index)} holds {kind}, not numbers or times")
        return Column(self.label(index), values, self.places.pick(slice(rows)))

    def sample(self, index: int) -> str:
        """The column's first value as text; empty where the top rows have none."""
        try:
            top = self.column(index, 200)
        except DatasetError:
            return ""
        present = np.flatnonzero(~top.missing())
        return top.cell(int(present[0])) if len(present) else ""


def _readable(values: pa.Array) -> pa.Array | None:
    kind, types = values.type, pa.types
    if types.is_dictionary(kind):
        return _readable(values.dictionary_decode())
    if types.is_integer(kind) or types.is_float64(kind) or types.is_timestamp(kind):
        return values
    if types.is_nested(kind) or types.is_boolean(kind) or types.is_float16(kind):
        return None
    try:
        text = values.cast(pa.string())
    except pa.ArrowException:
        return None
    # Through text, a decimal is rounded once, and a float32 becomes the price that was meant.
    if types.is_floating(kind) or types.is_decimal(kind):
        return text.cast(pa.float64())
    if text.null_count:
        text = pc.coalesce(text, arrays.from_strings([""])[0])
    return pc.utf8_trim(text, PADDING)
