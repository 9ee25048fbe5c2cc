"""A report with all that its tolerance allows put back as it was frozen, so the rest stands out."""

from collections import defaultdict, deque
from typing import Any

from pytest_wickra.compare.tolerance import _bounds_by_place, _is_close
from pytest_wickra.report import names
from pytest_wickra.report.canonical import RESOLUTION
from pytest_wickra.report.rules import Bounds, Tolerance
from pytest_wickra.support.paths import child_path


def without_tolerated(
    expected: dict[str, Any], actual: dict[str, Any], tolerance: Tolerance, exact: bool
) -> Any:
    bounds_at = _bounds_by_place(actual, tolerance)
    rounding = 0.0 if exact else RESOLUTION / 2

    def walk(old: Any, new: Any, path: str, key: str, bounds: Bounds, is_named: bool) -> Any:
        if path in bounds_at:
            bounds, is_named = bounds_at[path], True

        def inner(step: Any, before: Any) -> Any:
            is_row = type(step) is int or (is_named and names.is_row_label(step))
            place, name = child_path(path, step), key if is_row else step
            return walk(before, new[step], place, name, bounds, is_named and is_row)

        if type(old) is dict and type(new) is dict:
            return {step: inner(step, old.get(step)) for step in new}
        if type(old) is list and type(new) is list:
            return [inner(row, before) for row, before in enumerate(_counterparts(old, new))]
        if not _is_close(old, new, bounds, rounding, loosens_integers=is_named):
            return new
        return old if is_named or not names.is_time_or_count(key, old, new) else new

    return walk(expected, actual, "", "", tolerance, is_named=False)


def _counterparts(old: list[Any], new: list[Any]) -> list[Any]:
    """For each new row, the old one of its time and instrument; without those, of its place."""
    waiting: dict[str, deque[Any]] = defaultdict(deque)
    for row in old:
        waiting[_identity(row)].append(row)
    return [rows.popleft() if (rows := waiting[_identity(row)]) else None for row in new]


def _identity(row: Any) -> str:
    if type(row) is not dict:
        return ""
    keys = (names.find_key(row, wanted) for wanted in (names.ROW_TIME, names.INSTRUMENT))
    return repr([row.get(key) for key in keys])
