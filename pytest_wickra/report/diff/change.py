"""One difference between two reports: where it is, how large, and whether it is only noise."""

from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

import numpy as np
from msgspec import UNSET, Struct, UnsetType

from pytest_wickra.report.canonical import RESOLUTION
from pytest_wickra.report.frame import Frame
from pytest_wickra.report.names import is_row_label, is_time_or_count
from pytest_wickra.report.snapshot import is_summary
from pytest_wickra.support.paths import Steps, join_path

# Each list in an outcome stops here, so that it stays small however large its report is.
MOST_LISTED = 200
LONGEST_LISTED_BY_ITEM = 8
# Noise is a change past the ninth significant digit, or a flip of the last canonical decimal. On
# a small value such a flip can be a real tick, so it counts only past the sixth digit.
_NOISE_RELATIVE, _FLIP, _FLIP_RELATIVE = 1e-9, 1.5 * RESOLUTION, 1e-6
_NEAR_ZERO = 0.01
_LARGEST_NUMBER = 1e300

What: TypeAlias = Literal["changed", "added", "removed", "resized", "block", "reordered", "retyped"]


class Change(Struct, frozen=True):
    """One difference. For many rows of an array that differ in one field, the largest."""

    path: str
    what: What
    old: Any = None
    new: Any = None
    percent: float | None = None
    rows: int = 1
    # For the equity in a frame: how its last value has moved.
    final: "Change | UnsetType" = UNSET
    # For a cell that its time identifies: the place as people say it, `equity on 2024-01-30`.
    where: str | UnsetType = UNSET


class FrameChange(Struct, frozen=True):
    """All that has changed in one frame, in brief."""

    path: str
    # Sentences on its order, its time zone, and the kinds and the labels of its columns and rows.
    layout: list[str]
    # The first of the columns whose values moved, how many did, and how many there are.
    columns: list[str]
    moved_columns: int
    all_columns: int
    # How many rows there are, and how many moved; None where only a summary is frozen.
    all_rows: int
    moved_rows: int | None = None
    # The time or the label of the first row that moved.
    first: str | None = None
    # The largest move of a number. From a summary, what that is at least.
    largest: float | None = None
    # Whether cells moved that `largest` does not measure, such as one that became NaN.
    has_other_moves: bool = False


@dataclass(frozen=True)
class Difference:
    steps: Steps
    what: What
    old: Any
    new: Any
    is_noise: bool = False
    # For a column: how many rows differ, and the first that does so by more than noise, if any.
    rows: int = 1
    first: "Difference | None" = None
    # Within a frame: all that has changed in that, and the time of the row if it states one.
    frame: FrameChange | None = None
    time: str | None = None
    final: Change | UnsetType = UNSET
    where: str | UnsetType = UNSET

    @property
    def is_field(self) -> bool:
        """A key that is a date or a number stands for a row of a series, not for a field."""
        return self.what in ("added", "removed") and not is_row_label(str(self.steps[-1]))

    @property
    def percent(self) -> float | None:
        if self.what == "block" or not (is_number(self.old) and is_number(self.new) and self.old):
            return None
        return max(min(float(self.new - self.old) / abs(self.old) * 100, 1e300), -1e300)

    @property
    def size(self) -> float:
        """For ranking."""
        if self.what == "block" or not (is_number(self.old) and is_number(self.new)):
            return 1.0
        return float(size_of_move(float(self.old), float(self.new)))

    @property
    def is_in_rows(self) -> bool:
        """Whether it lies in an array or a series, as opposed to being a single figure."""
        return bool(self.first or self.frame) or any(map(is_row, self.steps[1:]))

    def as_change(self) -> Change:
        path = join_path(self.steps[:-1] if self.what == "block" else self.steps)
        old, new = _brief(self.old), _brief(self.new)
        return Change(path, self.what, old, new, self.percent, self.rows, self.final, self.where)


def is_number(value: Any) -> bool:
    return type(value) in (int, float) and abs(value) < _LARGEST_NUMBER


def is_noise(key: str, old: Any, new: Any) -> bool:
    return (
        is_number(old)
        and is_number(new)
        and bool(abs(new - old) <= most_noise(float(old)))
        and (float in (type(old), type(new)) or abs(old) > 2**53)
        and not is_time_or_count(key, old, new)
    )


def most_noise(old: Any) -> Any:
    """Of a float or an array."""
    return np.minimum(_FLIP, _FLIP_RELATIVE * abs(old)) + _NOISE_RELATIVE * abs(old)


def size_of_move(old: Any, new: Any) -> Any:
    """As a share of the larger value. Near zero, where any move is a large share, of 1."""
    is_near_zero = np.minimum(abs(old), abs(new)) < _NEAR_ZERO
    return abs(new - old) / np.maximum(np.maximum(abs(old), abs(new)), is_near_zero)


def is_row(step: str | int) -> bool:
    return isinstance(step, int) or is_row_label(step)


def resized(steps: Steps, old: int, new: int) -> Difference:
    odd_row = Difference((*steps, min(old, new)), "added" if old < new else "removed", None, None)
    return Difference(steps, "resized", old, new, first=odd_row)


def _brief(value: Any) -> Any:
    """An outcome stays small however large the report is."""
    if type(value) is Frame or is_summary(value):
        length = value.length if type(value) is Frame else value.get("length", 0)
        return f"(a frame of {length:,} rows)"
    if type(value) in (dict, list) and len(value) > LONGEST_LISTED_BY_ITEM:
        return f"({len(value):,} {'fields' if type(value) is dict else 'items'})"
    if type(value) is dict:
        return {key: _brief(member) for key, member in value.items()}
    if type(value) is list:
        return [_brief(item) for item in value]
    return value[:200] + "..." if type(value) is str and len(value) > 200 else value
