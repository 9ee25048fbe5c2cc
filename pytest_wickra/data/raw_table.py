"""Rows and columns as a file holds them, before any of them has a meaning."""

import re
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from pytest_wickra.data import arrays
from pytest_wickra.data.names import NULLS, is_numbering, squashed
from pytest_wickra.data.notes import Mask, Places, listed, quoted
from pytest_wickra.errors import DatasetError, did_you_mean

# Besides spaces, the marks with which spreadsheets keep a cell as text: '123 and ="123".
PADDING = " \t\n\"'=\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{ZERO WIDTH SPACE}"
# Vendors' codes for a gap. Unlike the nulls, they may be words, so they count only among numbers.
_GAP_CODE = r"(?i:n/?d|n\.[ad]\.?)|#N/A .*|\$\$ER.*"
# CRSP gives a letter for the reason why one of these is missing.
CRSP_RETURN = re.compile("(dl)?retx?")
_WRAPPED = re.compile(r'(?:\s+|\s*=)"([^"]*)"\s*|\s*\'([0-9][^\']*)')


def cell_text(cell: str) -> str:
    """A delimited cell without the spaces around it, or the marks that keep it as text."""
    wrapped = _WRAPPED.fullmatch(cell)
    return (wrapped[1] or wrapped[2] or "" if wrapped else cell).strip()


@dataclass(frozen=True)
class Column:
    """Trimmed text without nulls, or numbers or times in Arrow's own types."""

    label: str
    values: pa.Array
    places: Places
    # The option of that name.
    missing_values: tuple[str, ...] = ()

    def missing(self) -> Mask:
        return self._missing.copy()

    @cached_property
    def _missing(self) -> Mask:
        values = self.values
        if arrays.is_text(values):
            missing = arrays.to_mask(pc.is_in(values, arrays.from_strings(NULLS)))
        else:
            missing = arrays.to_mask(pc.is_null(values, nan_is_null=True))
        if not self.missing_values or pa.types.is_timestamp(values.type):
            return missing
        pattern = "|".join(map(spellings, self.missing_values))
        return missing | arrays.matching(values.cast(pa.string()), pattern)

    def is_declared_missing(self, cell: str) -> bool:
        return any(re.fullmatch(spellings(code), cell) for code in self.missing_values)

    def gaps(self) -> Mask:
        """Where a column of numbers has none: what is missing, and vendors' codes for that."""
        is_crsp = CRSP_RETURN.fullmatch(squashed(self.label))
        if not arrays.is_text(self.values):
            return self.missing()
        if not (is_crsp or arrays.may_contain(self.values, b"N", b"n", b"R")):
            return self.missing()
        codes = f"{_GAP_CODE}|[A-Z]" if is_crsp else _GAP_CODE
        return self.missing() | arrays.matching(self.values, codes)

    def integers(self) -> NDArray[np.int64] | None:
        """The values, if each one is written as an integer."""
        values = self.values
        if arrays.is_text(values) and arrays.matching(values, "[+-]?[0-9]+").all():
            values = pc.utf8_ltrim(values, "+")
        elif not pa.types.is_integer(values.type):
            return None
        try:
            return arrays.to_numpy(values.cast(pa.int64()), np.int64)
        except pa.ArrowInvalid:
            return None

    def pick(self, rows: Mask) -> "Column":
        if rows.all():
            return self
        values = self.values.take(arrays.from_numpy(np.flatnonzero(rows)))
        return replace(self, values=values, places=self.places.pick(rows))

    def cell(self, row: int) -> str:
        value = self.values.slice(row, 1)
        if pa.types.is_timestamp(value.type):
            value = value.cast(pa.timestamp(value.type.unit))  # Arrow's zones need set-up.
        return str(value.cast(pa.string()).to_pylist()[0] or "")

    def evidence(self, row: int) -> str:
        return f"{quoted(self.cell(row))} on {self.places.of(row)}"

    def refusal(self, row: int, reason: str) -> DatasetError:
        return self.places.refusal(row, f"{quoted(self.cell(row))} in column {self.label} {reason}")


@dataclass(frozen=True)
class RawTable:
    # None where the file has no header.
    names: tuple[str, ...] | None
    values: list[pa.ChunkedArray]
    places: Places
    # Whether the format itself, such as JSON, implies a decimal point.
    suggests_point: bool = True
    # Only a delimited file has one.
    header_line: int | None = None
    # One that the file states as its zone, outside its rows. It outranks what a heading says.
    zone_remark: str | None = None
    # Whether it is in our own format, whose integer times are kept as written.
    is_native: bool = False
    # The lines above and below the rows, but for the header.
    remarks: tuple[str, ...] = ()
    # The rows that count, where some do not; `places` has only these.
    kept: NDArray[np.intp] | None = None
    # The columns that were the index of a pandas frame.
    index_columns: tuple[int, ...] = ()
    missing_values: tuple[str, ...] = ()
    # Each column is converted once.
    _columns: dict[tuple[int, int | None], Column] = field(default_factory=dict, init=False)

    @property
    def has_names(self) -> bool:
        return self.names is not None and not is_numbering(self.names)

    def label(self, index: int) -> str:
        return quoted(self.names[index]) if self.names and self.names[index] else str(index + 1)

    def only(self, rows: Mask) -> "RawTable":
        if rows.all():
            return self
        kept = np.flatnonzero(rows) if self.kept is None else self.kept[rows]
        return replace(self, kept=kept, places=self.places.pick(rows))

    def column(self, index: int, rows: int | None = None) -> Column:
        """The whole column, or its first `rows`."""
        if (index, rows) not in self._columns:
            end = rows if self.kept is None else self.kept[:rows][-1] + 1
            try:
                values = _readable(self.values[index][:end].combine_chunks())
            except (pa.ArrowException, TypeError):
                cause = f"holds {self.values[index].type}, not numbers or times"
                raise DatasetError(f"column {self.label(index)} {cause}") from None
            if self.kept is not None:
                values = values.take(arrays.from_numpy(self.kept[:rows]))
            places = self.places.pick(slice(rows))
            self._columns[index, rows] = Column(
                self.label(index), values, places, self.missing_values
            )
        return self._columns[index, rows]

    def stored(self, index: int) -> pa.Array:
        """The whole column, untrimmed and in the file's own type."""
        values = self.values[index].combine_chunks()
        if pa.types.is_dictionary(values.type):
            values = values.dictionary.cast(pa.string()).take(values.indices)
        elif pa.types.is_string_view(values.type):
            values = values.cast(pa.string())
        return values if self.kept is None else values.take(arrays.from_numpy(self.kept))

    def refusal(self, cause: str) -> DatasetError:
        """For what is wrong with the columns, which the header shows."""
        return DatasetError(f"line {self.header_line}: {cause}" if self.header_line else cause)

    def find(self, role: str, column: str | int, option: str = "columns") -> int:
        """The index of a column that an option gives by name, or by position counted from 1."""
        if isinstance(column, int):
            if column > len(self.values):
                cause = f"puts {role} in column {column}, but the file has {len(self.values)}"
                raise DatasetError(f"the option {option} {cause}")
            return column - 1
        option = f"the option {option} names {column!r}"
        if self.names is None:
            raise DatasetError(f"{option}, but the file has no header; give positions")
        exact = [at for at, name in enumerate(self.names) if name == column]
        fitting = exact or [
            at for at, n in enumerate(self.names) if squashed(n) == squashed(column)
        ]
        if len(fitting) > 1:
            raise DatasetError(f"{option}, of which there are several")
        if not fitting:
            hint = did_you_mean(column, self.names) or f" among {listed(list(self.names))}"
            raise DatasetError(f"{option}, which is no column{hint}")
        return fitting[0]

    def sample(self, index: int, *, last: bool = False) -> str:
        """The first or the last value of the top rows as text; empty where they have none."""
        try:
            top = self.column(index, 200)
        except DatasetError:
            return ""
        present = np.flatnonzero(~top.missing())
        return top.cell(int(present[-1 if last else 0])) if len(present) else ""


def spellings(value: str) -> str:
    """A pattern. -99.9 is also -99.90 and -99,9."""
    if not (number := re.fullmatch(r"(-?[0-9]+)(?:\.([0-9]*?)0*)?", value)):
        return re.escape(value)
    return f"{number[1]}[.,]{number[2]}0*" if number[2] else f"{number[1]}(?:[.,]0*)?"


def _readable(values: pa.Array) -> pa.Array:
    kind, types = values.type, pa.types
    if types.is_dictionary(kind):
        # Arrow cannot decode polars' kind of string, so the dictionary is converted first.
        return _readable(_readable(values.dictionary).take(values.indices))
    if types.is_integer(kind) or types.is_float64(kind) or types.is_timestamp(kind):
        return values
    if types.is_nested(kind) or types.is_boolean(kind) or types.is_float16(kind):
        raise TypeError(kind)
    text = values.cast(pa.string())
    # Through text, a decimal is rounded once, and a float32 becomes the price that was meant.
    if types.is_floating(kind) or types.is_decimal(kind):
        return text.cast(pa.float64())
    if text.null_count:
        text = pc.coalesce(text, arrays.from_strings([""])[0])
    return pc.utf8_trim(text, PADDING)
