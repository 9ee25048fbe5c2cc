"""Comparing reports under a tolerance, which loosens floats and nothing else."""

import math
from typing import Any, NamedTuple

from pytest_wickra.errors import did_you_mean
from pytest_wickra.report.canonical import RESOLUTION, encode
from pytest_wickra.report.exact import encode_exact
from pytest_wickra.report.names import is_row_label, is_time_or_count
from pytest_wickra.report.rules import Bounds, Tolerance
from pytest_wickra.support.paths import child_path, values_at


class Excess(NamedTuple):
    path: str
    # Whether it is within the bounds, and stays exact because it looks like a time or a count.
    is_guessed: bool = False


def unknown_paths(report: dict[str, Any], tolerance: Tolerance) -> list[str]:
    """A sentence for each path of the tolerance that leads nowhere."""
    sentences = []
    for path in tolerance.by_path:
        try:
            values_at(report, path)
        except KeyError as error:
            hint = did_you_mean(path, error.args[0])
            sentences.append(f"the tolerance names {path}, which is not in the report{hint}")
    return sentences


def first_excess(
    expected: dict[str, Any], actual: dict[str, Any], tolerance: Tolerance, exact: bool
) -> Excess | None:
    """The first place at which `actual` is not within tolerance of `expected`, if there is one."""
    bounds_at = _bounds_by_place(actual, tolerance)
    encoder = encode_exact if exact else encode
    # `expected` was rounded when it was frozen; `actual` is not.
    rounding = 0.0 if exact else RESOLUTION / 2

    def walk(old: Any, new: Any, path: str, key: str, bounds: Bounds, is_named: bool) -> Any:
        if path in bounds_at:
            bounds, is_named = bounds_at[path], True
        if type(old) is dict and type(new) is dict:
            if odd_keys := old.keys() ^ new.keys():
                return Excess(child_path(path, min(odd_keys)))
            steps: Any = old
        elif type(old) is list and type(new) is list and len(old) == len(new):
            steps = range(len(old))
        elif encoder(old) == encoder(new):
            return None
        elif not _is_close(old, new, bounds, rounding, loosens_integers=is_named):
            return Excess(path)
        elif not is_named and is_time_or_count(key, old, new):
            return Excess(path, is_guessed=True)
        else:
            return None
        for step in steps:
            # The rows of an array or a series are named by its path; the fields of a row are not.
            is_row = type(step) is int or (is_named and is_row_label(step))
            place, name = child_path(path, step), key if is_row else step
            if excess := walk(old[step], new[step], place, name, bounds, is_named and is_row):
                return excess
        return None

    found: Excess | None = walk(expected, actual, "", "", tolerance, is_named=False)
    return found


def _bounds_by_place(report: dict[str, Any], tolerance: Tolerance) -> dict[str, Bounds]:
    """A path with `[*]` gives way to one that names the row."""
    bounds_at: dict[str, Bounds] = {}
    for path in sorted(tolerance.by_path, key=lambda path: -path.count("[*]")):
        try:
            places = values_at(report, path, counts_from_start=True)
        except KeyError:
            continue  # `unknown_paths` reports it.
        bounds_at |= {place: tolerance.by_path[path] for place, _ in places}
    return bounds_at


def _is_close(old: Any, new: Any, bounds: Bounds, rounding: float, loosens_integers: bool) -> bool:
    kinds = {type(old), type(new)}
    # The canonical form writes 5.0 as 5, so a float on either side makes the pair floats.
    if not kinds <= {int, float} or (kinds == {int} and not loosens_integers):
        return False
    try:
        allowed = max(bounds.rel * abs(old), bounds.abs) + rounding
        return math.isfinite(new) and bool(abs(new - old) <= allowed)
    except OverflowError:
        return False
