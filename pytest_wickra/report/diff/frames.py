"""Differences between two frames, a column at a time; or between a summary and a frame."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from msgspec import UNSET, UnsetType, structs
from numpy.typing import NDArray

from pytest_wickra.report.canonical import spelt
from pytest_wickra.report.column import Column, label_text
from pytest_wickra.report.diff.change import (
    MOST_LISTED,
    Change,
    Difference,
    FrameChange,
    What,
    is_noise,
    is_number,
    most_noise,
    resized,
)
from pytest_wickra.report.frame import RESULT, Frame
from pytest_wickra.report.snapshot import block_digests, blocks_of, column_summary, without_values
from pytest_wickra.support.dates import show_nanoseconds
from pytest_wickra.support.paths import Steps, join_path

# The differences between two JSON values, at these steps.
_Differences: TypeAlias = Callable[[Any, Any, Steps], Iterator[Difference]]
_LABELS_SHOWN = 3
_FIGURES = ("last", "mean", "max", "min", "first")


class _Rows(NamedTuple):
    """The rows that two frames share, by their positions in each."""

    old: NDArray[np.intp]
    new: NDArray[np.intp]
    are_by_label: bool


def frame_differences(
    old: Frame, new: Frame, steps: Steps, differences: _Differences
) -> Iterator[Difference]:
    if old.digest == new.digest:
        return
    rows = _shared_rows(old, new)
    layout = [*_layout(old, new), *_row_order(old, new, rows)]
    if old.names_figures and new.names_figures:
        yield from differences(spelt(old.plain()), spelt(new.plain()), steps)
        yield from _in_frame([], layout, steps, _change(new, steps, layout, []))
        return
    final = _final(old, new, steps)
    odd_rows = (replace(each, final=final) for each in _odd_rows(old, new, rows, steps))
    found = [*_odd_columns(old, new, steps), *odd_rows]
    moved, moved_rows, largest = [], np.zeros(len(rows.new), bool), 0.0
    has_other_moves, curve = False, new.curve(str(steps[-1]))
    for before, position in _shared_columns(old, new):
        column = new.columns[position]
        if column.is_index if rows.are_by_label else before.digest == column.digest:
            continue
        olds, news = before.take(rows.old), column.take(rows.new)
        differs = olds.differs_from(news)
        if not differs.any():
            continue
        gaps, is_real = _gaps(olds, news, differs)
        is_telling = is_real if is_real.any() else differs
        first, top = (
            _cell(olds.take([at]), new, int(rows.new[at]), position, steps)
            for at in (int(is_telling.argmax()), int(np.where(is_telling, gaps, -1).argmax()))
        )
        key = str(steps[-1]) if new.has_one_value_per_row else new.keys[position]
        is_only_noise = not is_real.any() and is_noise(key, top.old, top.new)
        first = replace(first, is_noise=is_only_noise)
        if column is curve:
            top = replace(top, final=final)
        found.append(replace(top, rows=int(differs.sum()), first=first, is_noise=is_only_noise))
        moved.append(new.keys[position])
        moved_rows |= differs
        largest = max(largest, float(gaps.max(initial=0, where=np.isfinite(gaps))))
        has_other_moves |= bool(np.isinf(gaps).any())
    change = structs.replace(
        _change(new, steps, layout + _odd_labels(old, new, rows), moved, largest),
        moved_rows=int(moved_rows.sum()),
        has_other_moves=has_other_moves,
        first=_row_name(new, int(rows.new[moved_rows].min())) if moved else None,
    )
    yield from _in_frame(found, layout, steps, change)


def summary_differences(summary: dict[str, Any], new: Frame, steps: Steps) -> Iterator[Difference]:
    """What a digest and a few figures per column can tell."""
    if summary["digest"] == new.digest:
        return
    old, moved, largest = without_values(summary), [], 0.0
    found, layout = list(_odd_columns(old, new, steps)), list(_layout(old, new))
    stated = dict(zip(old.columns, summary["columns"], strict=True))
    for before, position in _shared_columns(old, new):
        then, now = stated[before], spelt(column_summary(new.columns[position]))
        if now["digest"] == then.get("digest"):
            continue
        moved.append(new.keys[position])
        numbers = (
            name for name in _FIGURES if is_number(then.get(name)) and is_number(now.get(name))
        )
        gaps = {name: float(abs(now[name] - then[name])) for name in numbers}
        name = max(gaps, key=gaps.__getitem__) if any(gaps.values()) else "missing"
        if then.get(name) != now.get(name):
            place = (name,) if new.has_one_value_per_row else (moved[-1], name)
            found.append(Difference((*steps, *place), "changed", then.get(name), now.get(name)))
        if then.get("missing") == now.get("missing"):  # Or else the others may be as they were.
            largest = max([largest, *gaps.values()])
    if moved and (rows := _first_other_block(summary, old, new)):
        found.append(Difference((*steps, rows.start), "block", rows.start, rows.stop - 1))
    if old.length != new.length:  # Then every column has another digest, whatever moved.
        found.append(resized(steps, old.length, new.length))
        moved, largest = [], 0.0
    yield from _in_frame(found, layout, steps, _change(new, steps, layout, moved, largest))


def _change(
    frame: Frame, steps: Steps, layout: list[str], moved: list[str], largest: float = 0.0
) -> FrameChange:
    pairs = zip(frame.keys, frame.columns, strict=True)
    return FrameChange(
        path=join_path(steps),
        layout=layout[:MOST_LISTED],
        columns=moved[:MOST_LISTED],
        moved_columns=len(moved),
        # The index counts only where it has moved itself.
        all_columns=sum(not column.is_index or key in moved for key, column in pairs),
        all_rows=frame.length,
        largest=largest if 0 < largest < np.inf else None,
    )


def _in_frame(
    found: list[Difference], layout: list[str], steps: Steps, change: FrameChange
) -> Iterator[Difference]:
    yield from (replace(difference, frame=change) for difference in found)
    yield from (Difference(steps, "retyped", None, text, frame=change) for text in layout)


def _shared_columns(old: Frame, new: Frame) -> Iterator[tuple[Column, int]]:
    """Each old column that is still there, and its new position. A series may be renamed."""
    if old.is_series and new.is_series and len(old.columns) == len(new.columns):
        return zip(old.columns, range(len(new.columns)), strict=True)
    olds = dict(zip(old.keys, old.columns, strict=True))
    return ((olds[key], position) for position, key in enumerate(new.keys) if key in olds)


def _odd_columns(old: Frame, new: Frame, steps: Steps) -> Iterator[Difference]:
    shared = list(_shared_columns(old, new))
    kept = {*(before for before, _ in shared), *(new.columns[position] for _, position in shared)}
    for frame in (old, new):
        for key, column in zip(frame.keys, frame.columns, strict=True):
            if column not in kept:
                cell = spelt(column.take(slice(1)).plain() or [None])[0]
                before, now = (cell, None) if frame is old else (None, cell)
                what: What = "removed" if frame is old else "added"
                yield Difference((*steps, 0, key), what, before, now, rows=frame.length)


def _layout(old: Frame, new: Frame) -> Iterator[str]:
    if old.is_series != new.is_series:
        yield "a series → a frame" if old.is_series else "a frame → a series"
    if old.columns_name != new.columns_name:
        names = (each.columns_name or "none" for each in (old, new))
        yield f"its columns have another name: {' → '.join(names)}"
    shared = list(_shared_columns(old, new))
    for before, position in shared:
        column, key = new.columns[position], new.keys[position]
        if before.kind != column.kind:
            yield f"{key} is of another kind: {before.kind} → {column.kind}"
        elif before.zone != column.zone:
            zones = (each.zone or "none" for each in (before, column))
            yield f"{key} has another time zone: {' → '.join(zones)}"
        if before.is_index != column.is_index:
            yield f"{key} is {'now' if column.is_index else 'no longer'} in the index"
        if repr(spelt(before.name)) != repr(spelt(column.name)):
            yield f"another name: {before.name!r} → {column.name!r}"
    old_positions = {column: position for position, column in enumerate(old.columns)}
    order = np.array([old_positions[before] for before, _ in shared], dtype=int)
    if len(misplaced := np.flatnonzero(order != np.sort(order))):
        then = [old.keys[position] for position in np.sort(order)[misplaced[0] :]]
        now = [new.keys[position] for _, position in shared[misplaced[0] :]]
        yield f"columns in another order: {_some(then)} → {_some(now)}"


def _shared_rows(old: Frame, new: Frame) -> _Rows:
    """By their labels, where these have changed and tell the rows apart; and else in order."""
    count = min(old.length, new.length)
    in_order = _Rows(np.arange(count), np.arange(count), are_by_label=False)
    starts = [[level.take(slice(count)).digest for level in frame.index] for frame in (old, new)]
    kinds = [[level.kind for level in frame.index] for frame in (old, new)]
    if starts[0] == starts[1] or kinds[0] != kinds[1] or "mixed" in kinds[0]:
        return in_order
    olds, news = (
        {label: row for row, label in enumerate(zip(*map(_comparable, frame.index), strict=True))}
        for frame in (old, new)
    )
    pairs = [(olds[label], row) for label, row in news.items() if label in olds]
    if not pairs or (len(olds), len(news)) != (old.length, new.length):
        return in_order
    old_rows, new_rows = np.array(pairs).T
    return _Rows(old_rows, new_rows, are_by_label=True)


def _comparable(column: Column) -> list[Any]:
    return list((column.values if column.holds_objects else column.bits).tolist())


def _row_order(old: Frame, new: Frame, rows: _Rows) -> Iterator[str]:
    if len(misplaced := np.flatnonzero(rows.old != np.sort(rows.old))):
        shown = slice(misplaced[0], misplaced[0] + _LABELS_SHOWN + 1)
        then = [_label(old, row) for row in np.sort(rows.old)[shown]]
        now = [_label(new, row) for row in rows.new[shown]]
        yield f"rows in another order: {_some(then)} → {_some(now)}"


def _lone_rows(frame: Frame, shared: NDArray[np.intp]) -> NDArray[np.intp]:
    is_lone = np.ones(frame.length, bool)
    is_lone[shared] = False
    return np.flatnonzero(is_lone)


def _odd_rows(old: Frame, new: Frame, rows: _Rows, steps: Steps) -> Iterator[Difference]:
    for frame, shared in ((old, rows.old), (new, rows.new)):
        if len(lone := _lone_rows(frame, shared)):
            what: What = "removed" if frame is old else "added"
            row = int(lone[0])
            first = Difference((*steps, row), what, None, None, time=_time(frame, row))
            if steps == (RESULT,) and frame.has_a_row_per_time:
                first = replace(first, where=f"the row on {_row_name(frame, row)}")
            if len(shared) < min(old.length, new.length):  # Some came, and others went.
                yield replace(first, rows=len(lone), first=first)
            else:
                yield Difference(steps, "resized", old.length, new.length, first=first)


def _odd_labels(old: Frame, new: Frame, rows: _Rows) -> list[str]:
    sentences = []
    for frame, shared, verb in ((old, rows.old, "gone"), (new, rows.new, "new")):
        if rows.are_by_label and len(lone := _lone_rows(frame, shared)):
            labels = [_label(frame, row) for row in lone[: _LABELS_SHOWN + 1]]
            sentences.append(f"{len(lone):,} row{'s' * (len(lone) > 1)} {verb}: {_some(labels)}")
    return sentences


def _gaps(old: Column, new: Column, differs: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    """For each row: how far its number has moved, and whether it differs by more than noise."""
    types = {old.values.dtype.kind, new.values.dtype.kind}
    if not types <= {"f", "i"}:
        may_be_number = {old.kind, new.kind} & {"float", "integer", "mixed"}
        return np.where(differs, np.inf if may_be_number else 0.0, 0.0), differs
    with np.errstate(all="ignore"):
        gaps = np.abs(new.values.astype(float) - old.values)
        gaps[np.isnan(gaps)] = np.inf
        gaps[~differs] = 0
        is_small = (gaps <= most_noise(old.values)) & np.isfinite(gaps) & ("f" in types)
    return gaps, differs & ~is_small


def _cell(before: Column, frame: Frame, row: int, position: int, steps: Steps) -> Difference:
    """`before` holds just the old value."""
    old, new = spelt(before.plain() + frame.columns[position].take([row]).plain())
    place = (*steps, *frame.steps_to(row, position))
    cell = Difference(place, "changed", old, new, time=_time(frame, row))
    if frame.time and frame.has_a_row_per_time and (frame.time.is_index or steps == (RESULT,)):
        name = _column_name(frame, position, steps)
        return replace(cell, where=f"{name} on {_row_name(frame, row)}")
    return cell


def _column_name(frame: Frame, position: int, steps: Steps) -> str:
    if steps == (RESULT,):
        return frame.keys[position]
    return join_path(steps if frame.has_one_value_per_row else (*steps, frame.keys[position]))


def _final(old: Frame, new: Frame, steps: Steps) -> Change | UnsetType:
    """How the last value of the equity has moved, if by more than noise."""
    before, curve = old.curve(str(steps[-1])), new.curve(str(steps[-1]))
    if before is None or curve is None or before.name != curve.name:
        return UNSET
    position = next(at for at, column in enumerate(new.columns) if column is curve)
    last = _cell(before.take([-1]), new, new.length - 1, position, steps)
    if not last.percent or is_noise("", last.old, last.new):
        return UNSET
    path = f"final {_column_name(new, position, steps)}"
    return structs.replace(last.as_change(), path=path, where=UNSET)


def _first_other_block(summary: dict[str, Any], old: Frame, new: Frame) -> slice | None:
    """All rows, where the summary has no blocks or these cover other columns."""
    if "blocks" not in summary or old.keys != new.keys:
        return slice(0, old.length)
    digests = zip(
        blocks_of(old.length), summary["blocks"], block_digests(new, old.length), strict=False
    )
    return next((rows for rows, then, now in digests if then != now), None)


def _time(frame: Frame, row: int) -> str | None:
    return frame.time.take([row]).plain()[0] if frame.time else None


def _label(frame: Frame, row: int) -> str:
    return label_text([_shown(level, row) for level in frame.index])


def _shown(column: Column, row: int) -> Any:
    cell = column.take([row]).cells()[0]
    is_time = cell is not None and column.values.dtype.kind == "M"
    return show_nanoseconds(int(column.bits[row]), column.zone) if is_time else cell


def _row_name(frame: Frame, row: int) -> str:
    if frame.time and (time := _shown(frame.time, row)):
        return str(time)
    return f"row {_label(frame, row) or row}"


def _some(labels: Sequence[str]) -> str:
    return ", ".join([*labels[:_LABELS_SHOWN], *["..."] * (len(labels) > _LABELS_SHOWN)])
