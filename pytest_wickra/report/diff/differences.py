"""Differences between two JSON values of any shape. Long arrays are compared a column at a time."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain
from operator import ne
from typing import Any

import numpy as np

from pytest_wickra.report.canonical import as_columns, encode, encode_exact
from pytest_wickra.report.compact import (
    BLOCKS,
    FIGURES,
    block_digest,
    figures_of,
    is_digested,
    series_rows,
)
from pytest_wickra.report.diff.change import (
    LONGEST_LISTED_BY_ITEM,
    Difference,
    is_noise,
    is_number,
    is_row,
    most_noise,
    resized,
    size_of_move,
)
from pytest_wickra.report.diff.frames import frame_differences, summary_differences
from pytest_wickra.report.frame import Frame, holds_frames
from pytest_wickra.report.names import is_row_label, row_order
from pytest_wickra.report.snapshot import is_summary
from pytest_wickra.support.paths import Steps

_SCALARS = {int, float, str}
_ABSENT = object()


def differences(old: Any, new: Any, steps: Steps = ()) -> Iterator[Difference]:
    if old is new:
        return
    if old is _ABSENT:
        yield Difference(steps, "added", None, new)
    elif new is _ABSENT:
        yield Difference(steps, "removed", old, None)
    elif type(old) is Frame and type(new) is Frame:
        yield from frame_differences(old, new, steps, differences)
    elif type(new) is Frame and is_summary(old):
        yield from summary_differences(old, new, steps)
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
        yield from _merge(found) if is_series and len(keys) > LONGEST_LISTED_BY_ITEM else found
    elif type(old) is list and type(new) is list:
        shared = min(len(old), len(new))
        if shared > LONGEST_LISTED_BY_ITEM:
            olds, news = (rows if len(rows) == shared else rows[:shared] for rows in (old, new))
            yield from _column(olds, news, steps, ())
        else:
            for row in range(shared):
                yield from differences(old[row], new[row], (*steps, row))
        if len(old) != len(new):
            yield resized(steps, len(old), len(new))
    elif old != new or (type(old) is bool) != (type(new) is bool):
        key = next((str(step) for step in reversed(steps) if not is_row(step)), "")
        yield Difference(steps, "changed", old, new, is_noise(key, old, new))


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
        beyond_noise = np.abs(new - old) > most_noise(old)
        size = size_of_move(old, new) * (beyond_noise | ~beyond_noise.any())
    return sorted({int(rows[at]) for at in (0, beyond_noise.argmax(), size.argmax())})


def _merge(found: Iterable[Difference]) -> Iterator[Difference]:
    """One difference for all those that are the same field of different rows."""
    groups: dict[tuple[object, ...], list[Difference]] = {}
    for difference in found:
        field = (step for step in difference.steps if not is_row(step))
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
        items = new[rows.start : rows.stop]
        forms: list[Any] = [encode_exact] if holds_frames(items) else [encode, encode_exact]
        digests = (block_digest(form(items)) for form in forms)
        if block.get("digest") not in digests:
            yield rows


def _moved_figures(old: dict[str, Any], new: list[Any], steps: Steps) -> Iterator[Difference]:
    """For each field of an array of the same length, the figure that moved most."""
    stated = old.get(FIGURES)
    if type(stated) is not dict or old["length"] != len(new):
        return
    for field, now in figures_of(new).items():
        if type(then := stated.get(field)) is dict:
            gaps = {name: abs(now[name] - then[name]) for name in now if is_number(then.get(name))}
            if any(gaps.values()):
                name = max(gaps, key=gaps.__getitem__)
                place = (*steps, field, name) if field else (*steps, name)
                yield Difference(place, "changed", then[name], now[name])


def _digested(old: dict[str, Any], new: list[Any], steps: Steps) -> Iterator[Difference]:
    """The first block that differs, as the range of its rows."""
    if rows := next(_changed_blocks(old, new), None):
        yield Difference((*steps, rows[0]), "block", rows[0], rows[-1])
        yield from _moved_figures(old, new, steps)
    if old["length"] != len(new):
        yield resized(steps, old["length"], len(new))


def _digested_series(
    old: dict[str, Any], new: dict[str, Any], steps: Steps
) -> Iterator[Difference]:
    """The labels between which the first difference lies. Blocks are in the labels' text order."""
    labels = sorted(new)
    if old["length"] != len(new):
        yield resized(steps, old["length"], len(new))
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
        yield from _moved_figures(old, series_rows(new), steps)
