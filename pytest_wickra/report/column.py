"""One column of a frame, in a form that does not depend on the library which held it."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import cached_property
from operator import ne
from typing import Any, Literal, TypeAlias

import numpy as np
from blake3 import blake3
from numpy.typing import NDArray

from pytest_wickra.report.canonical import encode_exact
from pytest_wickra.report.plain import as_seconds

Kind: TypeAlias = Literal["integer", "float", "boolean", "text", "time", "duration", "mixed"]

_ARRAY_TYPES = {"integer": "<i8", "boolean": "?", "time": "<M8[ns]", "duration": "<m8[ns]"}
_NOT_A_TIME = -(2**63)


@dataclass(frozen=True, eq=False)
class Column:
    # A JSON value: a list for the label of several levels, and None where there is none.
    name: Any
    kind: Kind
    # Equal columns have equal arrays. Floats are float64, with one zero and one NaN. Other kinds
    # are as in `_ARRAY_TYPES` if all their values fit that, and else objects, as `cells` has them.
    values: NDArray[Any]
    zone: str = ""
    is_index: bool = False
    # Such as "int16", "decimal" or "date". It counts in data, but not in a result.
    width: str = ""
    # For objects of several kinds: reads some rows anew, as if the others had never been there.
    of_rows: "Callable[[list[int | None]], Column] | None" = None

    @property
    def key(self) -> str:
        """Its name in a path."""
        return label_text(self.name)

    @property
    def heading(self) -> dict[str, Any]:
        """All that counts beside its values."""
        heading = {"name": self.name, "kind": self.kind, "zone": self.zone, "index": self.is_index}
        return {key: value for key, value in heading.items() if value or key == "name"}

    @property
    def holds_objects(self) -> bool:
        return self.values.dtype.kind == "O"

    @property
    def bits(self) -> NDArray[Any]:
        """For comparing, since NaN and NaT are equal to themselves in these. Not of objects."""
        return self.values if self.values.dtype.kind == "b" else self.values.view(np.int64)

    @cached_property
    def digest(self) -> str:
        return blake3(self.bytes_of(slice(None))).hexdigest()

    def bytes_of(self, rows: slice) -> bytes | memoryview:
        """What a digest is taken of. Frozen files hold these digests, so the recipe is fixed."""
        if self.holds_objects:
            return encode_exact(self.values[rows].tolist())
        return np.ascontiguousarray(self.values[rows]).view(np.uint8).data

    def cells(self) -> list[Any]:
        """As a frozen file has them. `array_of_cells` is the inverse."""
        if self.values.dtype.kind == "M":
            return time_cells(self.values, self.zone)
        if self.values.dtype.kind == "m":
            return [duration_cell(count) for count in self._nanoseconds()]
        return list(self.values.tolist())

    def plain(self) -> list[Any]:
        """As `canonicalize` has such values."""
        if self.values.dtype.kind == "m":
            return [None if count is None else as_seconds(count) for count in self._nanoseconds()]
        if self.values.dtype.kind != "M" or self.width == "date":
            return self.cells()
        texts, zone = np.datetime_as_string(self.values).tolist(), "Z" * bool(self.zone)
        return [None if text == "NaT" else text.rstrip("0").rstrip(".") + zone for text in texts]

    def differs_from(self, other: "Column") -> Any:
        """Row by row, for one of the same length."""
        types = {self.values.dtype.kind, other.values.dtype.kind}
        if len(types) == 1 and types != {"O"}:
            return np.not_equal(self.bits, other.bits)
        if types == {"f", "i"} or self.kind == other.kind == "text":
            return np.not_equal(self.values, other.values)
        cells = (map(encode_exact, column.cells()) for column in (self, other))
        return np.fromiter(map(ne, *cells), bool, len(self.values))

    def take(self, rows: Any) -> "Column":
        return replace(self, values=self.values[rows], of_rows=None)

    def with_cells(self, cells: list[Any]) -> "Column":
        return replace(self, values=array_of_cells(self.kind, cells, self.zone), of_rows=None)

    def _nanoseconds(self) -> list[int | None]:
        return [None if n == _NOT_A_TIME else n for n in self.values.view(np.int64).tolist()]


def label_text(label: Any) -> str:
    return ".".join(map(label_text, label)) if type(label) is list else str(label)


def array_of_cells(kind: Kind, cells: list[Any], zone: str = "") -> NDArray[Any]:
    if kind == "float":
        floats = [math.nan if cell is None else float(cell) for cell in cells]
        return array_of(kind, np.array(floats))
    if kind == "time":
        texts = ["NaT" if cell is None else cell.removesuffix("Z") for cell in cells]
        return array_of(kind, np.array(texts, dtype="M8"), zone)
    if kind == "duration":
        counts = [cell and int(Decimal(cell.removesuffix("s")).scaleb(9)) for cell in cells]
        if all(abs(count or 0) < 2**63 for count in counts):
            return np.array(counts, dtype=_ARRAY_TYPES[kind])
    elif kind in _ARRAY_TYPES and all(type(c) in (int, bool) and abs(c) < 2**63 for c in cells):
        return np.array(cells, dtype=_ARRAY_TYPES[kind])
    return np.fromiter(cells, dtype=object, count=len(cells))


def array_of(kind: Kind, values: NDArray[Any], zone: str = "") -> NDArray[Any]:
    """A copy of numbers, booleans or times of any width, as `Column.values` has them."""
    if kind == "float":
        floats = values.astype("<f8")
        floats[floats == 0] = 0.0
        floats[np.isnan(floats)] = np.nan
        return floats
    if kind == "integer" and len(values) and max(int(values.max()), -int(values.min())) >= 2**63:
        return array_of_cells(kind, values.tolist())
    if kind in ("time", "duration") and not _fits_nanoseconds(values):
        if kind == "time":
            return np.array(time_cells(values, zone), dtype=object)
        counts = values.astype("m8[us]").view(np.int64).tolist()
        cells = [duration_cell(None if n == _NOT_A_TIME else n * 1000) for n in counts]
        return np.array(cells, dtype=object)
    return values.astype(_ARRAY_TYPES[kind])


def time_cells(times: NDArray[Any], zone: str) -> list[str | None]:
    """With as much of the clock as each has. In UTC, so that no zone's rules are needed."""
    texts = np.datetime_as_string(times, "auto", "UTC" if zone else "naive").tolist()
    return [None if text == "NaT" else text for text in texts]


def duration_cell(nanoseconds: int | None) -> str | None:
    return None if nanoseconds is None else f"{Decimal(nanoseconds).scaleb(-9).normalize():f}s"


def _fits_nanoseconds(times: NDArray[Any]) -> bool:
    unit, _ = np.datetime_data(times.dtype)
    if unit in ("ns", "generic"):
        return True
    counts = times.view(np.int64)[~np.isnat(times)]
    each = np.timedelta64(1, unit).astype("m8[ns]").astype(np.int64)  # type: ignore[call-overload]
    return int(np.abs(counts).max(initial=0)) * int(each) < 2**63
