"""Differences between two JSON values of any shape. Long arrays are compared a column at a time."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain
from operator import ne
from typing import Any, Literal

import numpy as np
from msgspec import Struct

from pytest_wickra.compare.compact import BLOCKS, block_digest, is_digested, series_rows
from pytest_wickra.report.canonical import RESOLUTION, as_columns, encode
from pytest_wickra.report.exact import encode_exact
from pytest_wickra.report.names import is_row_label, is_time_or_count, row_order
from pytest_wickra.support.paths import Steps, join_path

# Each list in an outcome stops here, so that it stays small however large its report is.
MOST_LISTED = 200
# Noise is a change past the ninth significant digit, or a flip of the last canonical decimal. On
# a small value such a flip can be a real tick, so it counts only past the sixth digit.
_NOISE_RELATIVE, _FLIP, _FLIP_RELATIVE = 1e-9, 1.5 * RESOLUTION, 1e-6
_NEAR_ZERO = 0.01
_LONGEST_LISTED_BY_ITEM = 8
_LARGEST_NUMBER = 1e300
_SCALARS = {int, float, str}
_ABSENT = object()


class Change(Struct, frozen=True):
    """One difference. For many rows of an array that differ in one field, the largest."""

    path: str
    what: Literal["changed", "added", "removed", "resized", "block", "reordered", "retyped"]
    old: Any = None
    new: Any = None
    percent: float | None = None
    rows: int = 1


@dataclass(frozen=True)
class Difference:
    steps: Steps
    what: Literal["changed", "added", "removed", "resized", "block"]
    old: Any
    new: Any
    is_noise: bool = False
    # For a column: how many rows differ, and the first that does so by more than noise, if any.
    rows: int = 1
    first: "Difference | None" = None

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
        return float(_size(float(self.old), float(self.new)))

    @property
    def is_in_rows(self) -> bool:
        """Whether it lies in an array or a series, as opposed to being a single figure."""
        return self.first is not None or any(map(_is_row, self.steps[1:]))

    def as_change(self) -> Change:
        path = join_path(self.steps[:-1] if self.what == "block" else self.steps)
        return Change(path, self.what, _brief(self.old), _brief(self.new), self.percent, self.rows)


def differences(old: Any, new: Any, steps: Steps = ()) -> Iterator[Difference]:
    if old is new:
        return
    if old is _ABSENT:
        yield Difference(steps, "added", None, new)
    elif new is _ABSENT:
        yield Difference(steps, "removed", old, None)
    elif is_digested(old) and type(new) is list:
        yield from _digested(old, new, steps)
    elif is_digested(old) and type(new) is dict and not is_digested(new):
        yield from _digested_series(old, new, steps)
    elif type(old) is dict and type(new) is dict:
        keys = list(old | new)
        is_series = bool(steps) and all(map(is_row_label, keys))
        found = chain.from_iterable(
            differences(old.get(key, _ABSENT), new.get(key, _ABSENT), (*steps, key))
            for key in (sorted(keys, key=row_order) if is_series else keys)
        )
        yield from _merge(found) if is_series and len(keys) > _LONGEST_LISTED_BY_ITEM else found
    elif type(old) is list and type(new) is list:
        shared = min(len(old), len(new))
        if shared > _LONGEST_LISTED_BY_ITEM:
            olds, news = (rows if len(rows) == shared else rows[:shared] for rows in (old, new))
            yield from _column(olds, news, steps, ())
        else:
            for row in range(shared):
                yield from differences(old[row], new[row], (*steps, row))
        if len(old) != len(new):
            yield _resized(steps, len(old), len(new))
    elif old != new or (type(old) is bool) != (type(new) is bool):
        key = next((str(step) for step in reversed(steps) if not _is_row(step)), "")
        yield Difference(steps, "changed", old, new, is_noise(key, old, new))


def is_number(value: Any) -> bool:
    return type(value) in (int, float) and abs(value) < _LARGEST_NUMBER


def is_noise(key: str, old: Any, new: Any) -> bool:
    return (
        is_number(old)
        and is_number(new)
        and bool(abs(new - old) <= _most_noise(float(old)))
        and (float in (type(old), type(new)) or abs(old) > 2**53)
        and not is_time_or_count(key, old, new)
    )


def _most_noise(old: Any) -> Any:
    """Of a float or an array."""
    return np.minimum(_FLIP, _FLIP_RELATIVE * abs(old)) + _NOISE_RELATIVE * abs(old)


def _size(old: Any, new: Any) -> Any:
    """The move as a share of the larger value. Near zero, where any move is a large share, of 1."""
    is_near_zero = np.minimum(abs(old), abs(new)) < _NEAR_ZERO
    return abs(new - old) / np.maximum(np.maximum(abs(old), abs(new)), is_near_zero)


def _is_row(step: str | int) -> bool:
    return isinstance(step, int) or is_row_label(step)


def _resized(steps: Steps, old: int, new: int) -> Difference:
    odd_row = Difference((*steps, min(old, new)), "added" if old < new else "removed", None, None)
    return Difference(steps, "resized", old, new, first=odd_row)


def _column(olds: list[Any], news: list[Any], array: Steps, inner: Steps) -> Iterator[Difference]:
    """The differences at `array[row].inner` over all rows."""
    if (old_columns := as_columns(olds)) and (new_columns := as_columns(news)):
        absent = [_ABSENT] * len(olds)
        for key in sorted(old_columns | new_columns):
            pair = old_columns.get(key, absent), new_columns.get(key, absent)
            yield from _column(*pair, array, (*inner, key))
        return
    old_types, new_types = set(map(type, olds)), set(map(type, news))
    types = old_types | new_types
    if types <= _SCALARS and olds == news:
        return
    if {object} in (old_types, new_types) and old_types.isdisjoint(new_types):
        field = next(differences(olds[0], news[0], (*array, 0, *inner)))
        yield replace(field, rows=len(olds))
    else:
        # True == 1 in Python, so `!=` cannot pick the rows of a column that holds booleans.
        differs = np.fromiter(map(ne, olds, news), dtype=bool, count=len(olds)) | (bool in types)
        rows = differs.nonzero()[0]
        shown = _rows_to_show(olds, news, rows) if len(rows) and types <= {int, float} else None
        found = (differences(olds[r], news[r], (*array, r, *inner)) for r in shown or rows.tolist())
        for merged in _merge(chain.from_iterable(found)):
            yield replace(merged, rows=len(rows)) if shown else merged


def _rows_to_show(olds: list[Any], news: list[Any], rows: Any) -> list[int] | None:
    """Of the rows at which numbers differ: the first, the first beyond noise, and the largest."""
    try:
        old, new = (np.array(column, dtype=np.float64)[rows] for column in (olds, news))
    except OverflowError:
        return None
    with np.errstate(all="ignore"):
        beyond_noise = np.abs(new - old) > _most_noise(old)
        size = _size(old, new) * (beyond_noise | ~beyond_noise.any())
    return sorted({int(rows[at]) for at in (0, beyond_noise.argmax(), size.argmax())})


def _merge(found: Iterable[Difference]) -> Iterator[Difference]:
    """One difference for all those that are the same field of different rows."""
    groups: dict[tuple[object, ...], list[Difference]] = {}
    for difference in found:
        field = (step for step in difference.steps if not _is_row(step))
        groups.setdefault((difference.what, *field), []).append(difference)
    for group in groups.values():
        first = next((each for each in group if not each.is_noise), group[0])
        largest = max(group, key=lambda each: (not each.is_noise, each.size))
        rows = sum(each.rows for each in group)
        yield replace(largest, rows=rows, first=first.first or first)


def _changed_blocks(old: dict[str, Any], new: list[Any]) -> Iterator[range]:
    size, length = old["block_size"], old["length"]
    for number, block in enumerate(old[BLOCKS]):
        rows = range(number * size, min(number * size + size, length))
        # Whether the case is exact is not known here, so either form may match.
        digests = (
            block_digest(form(new[rows.start : rows.stop])) for form in (encode, encode_exact)
        )
        if block.get("digest") not in digests:
            yield rows


def _digested(old: dict[str, Any], new: list[Any], steps: Steps) -> Iterator[Difference]:
    """The first block that differs, as the range of its rows."""
    if rows := next(_changed_blocks(old, new), None):
        yield Difference((*steps, rows[0]), "block", rows[0], rows[-1])
    if old["length"] != len(new):
        yield _resized(steps, old["length"], len(new))


def _digested_series(
    old: dict[str, Any], new: dict[str, Any], steps: Steps
) -> Iterator[Difference]:
    """The labels between which the first difference lies. Blocks are in the labels' text order."""
    labels = sorted(new)
    if old["length"] != len(new):
        yield _resized(steps, old["length"], len(new))
        if labels != sorted(labels, key=row_order):
            return  # A row more or less has shifted blocks in which nothing has changed.
    blocks = [
        labels[rows.start : rows.stop] or labels[-1:]
        for rows in _changed_blocks(old, series_rows(new))
    ]
    if labels and blocks:
        first = min(chain.from_iterable(blocks), key=row_order)
        last = min((max(block, key=row_order) for block in blocks), key=row_order)
        yield Difference((*steps, first), "block", first, last)


def _brief(value: Any) -> Any:
    """An outcome stays small however large the report is."""
    if type(value) in (dict, list) and len(value) > _LONGEST_LISTED_BY_ITEM:
        return f"<{len(value):,} {'fields' if type(value) is dict else 'items'}>"
    if type(value) is dict:
        return {key: _brief(member) for key, member in value.items()}
    if type(value) is list:
        return [_brief(item) for item in value]
    return value[:200] + "..." if type(value) is str and len(value) > 200 else value
