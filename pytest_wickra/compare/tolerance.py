"""Comparing reports under a tolerance, which loosens floats and nothing else."""

import math
from typing import Any

from pytest_wickra.paths import child_path
from pytest_wickra.report.canonical import RESOLUTION, encode
from pytest_wickra.report.names import is_time_or_count
from pytest_wickra.suite.model import Tolerance


def first_excess(
    expected: Any, actual: Any, tolerance: Tolerance, path: str = "", key: str = ""
) -> str | None:
    """The first path at which `actual` is not within tolerance of `expected`, if there is one."""
    if type(expected) is dict and type(actual) is dict:
        if odd_keys := expected.keys() ^ actual.keys():
            return child_path(path, min(odd_keys))
        steps: Any = expected
    elif type(expected) is list and type(actual) is list and len(expected) == len(actual):
        steps = range(len(expected))
    else:
        is_same = encode(expected) == encode(actual)
        is_close = _is_close(expected, actual, tolerance) and not is_time_or_count(
            key, expected, actual
        )
        return None if is_same or is_close else path
    for step in steps:
        inner_key = step if isinstance(step, str) else key
        inner_path = child_path(path, step)
        excess = first_excess(expected[step], actual[step], tolerance, inner_path, inner_key)
        if excess is not None:
            return excess
    return None


def _is_close(expected: Any, actual: Any, tolerance: Tolerance) -> bool:
    # The canonical form writes 5.0 as 5, so a float on either side makes the pair floats.
    if {type(expected), type(actual)} not in ({float}, {int, float}):
        return False
    try:
        allowed = max(tolerance.rel * abs(expected), tolerance.abs)
        # `expected` was rounded when it was frozen; `actual` is not.
        return math.isfinite(actual) and abs(actual - expected) <= allowed + RESOLUTION / 2
    except OverflowError:
        return False
