"""A case's `ignore`: paths that are left out of a report before it is frozen or compared."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from pytest_wickra.errors import did_you_mean
from pytest_wickra.report.canonical import spelt
from pytest_wickra.report.frame import Frame, follow, from_top
from pytest_wickra.report.names import is_row_label
from pytest_wickra.support.paths import EVERY, child_path, routes

_LONGEST_TUPLE = 16


def without(report: dict[str, Any], paths: Sequence[str]) -> dict[str, Any]:
    """A copy that lacks whatever these paths lead to. One that leads nowhere removes nothing."""
    return dict(_without(report, [from_top(report, path) for path in paths]))


def _without(value: Any, paths: Sequence[str]) -> Any:
    if type(value) is Frame:
        return _frame_without(value, paths)
    if not (rests := routes(value, paths)):
        return value
    members = value.items() if isinstance(value, dict) else enumerate(value)
    kept = {
        step: _without(member, [rest for rest, _ in rests[step]]) if step in rests else member
        for step, member in members
        if all(rest for rest, _ in rests.get(step, ()))
    }
    return kept if isinstance(value, dict) else list(kept.values())


def _frame_without(frame: Frame, paths: Sequence[str]) -> Frame:
    """Rows and columns go. A single cell is emptied."""
    columns, kept_rows = dict(enumerate(frame.columns)), np.ones(frame.length, bool)
    emptied, edited = set[tuple[int, int]](), set[int]()
    for (row, position, rest), _ in frame.places(paths):
        if position is None:
            kept_rows[slice(None) if row is None else row] = False
        elif row is None and not rest:
            columns.pop(position, None)
        elif position in columns:
            cells = columns[position].cells()
            for at in range(frame.length) if row is None else [row]:
                cells[at] = _without(cells[at], [rest]) if rest else None
            columns[position] = columns[position].with_cells(cells)
            if rest:
                edited.add(position)
            elif row is not None:
                emptied.add((row, position))
    rows = np.flatnonzero(kept_rows)
    # What is ignored has no say in the kind of its column.
    for position, column in columns.items() if emptied or len(rows) < frame.length else ():
        if (of_rows := frame.columns[position].of_rows) and position not in edited:
            anew = of_rows([None if (row, position) in emptied else row for row in rows.tolist()])
            columns[position] = replace(anew, name=column.name, is_index=column.is_index)
        elif column.holds_objects:  # Integers are objects only while one of them is missing.
            columns[position] = column.with_cells(column.take(rows).cells())
        else:
            columns[position] = column.take(rows)
    is_series = frame.is_series and len(columns) == len(frame.columns)
    return Frame(tuple(columns.values()), len(rows), is_series, frame.columns_name)


def idle_paths(report: dict[str, Any], paths: Sequence[str]) -> Iterator[str]:
    """A sentence for each path that the report does not have."""
    for path in paths:
        try:
            list(follow(report, path))
        except KeyError as error:
            if not _leads_anywhere(report, from_top(report, path)):  # Some rows may have it.
                hint = did_you_mean(path, error.args[0])
                yield f'"ignore" names {path}, which is not in the report{hint}'


def _leads_anywhere(value: Any, path: str) -> bool:
    if type(value) is Frame:
        return not path or any(value.places([path]))
    steps = routes(value, [path]).items() if path else ()
    return not path or any(_leads_anywhere(value[step], rest) for step, ((rest, _),) in steps)


def unstable_paths(one: Any, other: Any, path: str = "") -> Iterator[str]:
    """What would have to be ignored for two reports to be the same. A path may come twice."""
    if type(one) is Frame and type(other) is Frame:
        yield from _unstable_in_frames(one, other, path)
    elif type(one) is list and type(other) is list and len(one) == len(other):
        pairs = list(zip(one, other, strict=True))
        # A short list, such as `[time, price]`, may hold results beside what is unstable.
        is_tuple = len(one) <= _LONGEST_TUPLE and not all(
            type(item) in (dict, list) for item in one
        )
        by_position = is_tuple and any(a == b for a, b in pairs)
        for position, pair in enumerate(pairs):
            yield from unstable_paths(*pair, child_path(path, position if by_position else EVERY))
    elif type(one) is dict and type(other) is dict:
        odd_keys = one.keys() ^ other.keys()
        if path and odd_keys and not odd_keys <= one.keys() and not odd_keys <= other.keys():
            yield path  # Its keys are made anew on each run.
            return
        is_series = bool(path) and all(map(is_row_label, one | other))
        for key in one | other:
            place = child_path(path, EVERY if is_series else key)
            yield from [place] if key in odd_keys else unstable_paths(one[key], other[key], place)
    elif type(one) is not type(other) or one != other:
        yield path


def _unstable_in_frames(one: Frame, other: Frame, path: str) -> Iterator[str]:
    if one.digest == other.digest:
        return
    if (one.keys, one.length) != (other.keys, other.length):
        yield path
    elif one.names_figures and other.names_figures:
        yield from unstable_paths(spelt(one.plain()), spelt(other.plain()), path)
    elif one.has_one_value_per_row:
        yield path
    else:
        for key, a, b in zip(one.keys, one.columns, other.columns, strict=True):
            if (a.heading, a.digest) != (b.heading, b.digest):
                yield child_path(child_path(path, EVERY), key)
