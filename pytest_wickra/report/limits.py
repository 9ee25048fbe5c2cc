"""A case's `limits`: bounds on numbers of the report that hold whatever was frozen."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from pytest_wickra.errors import did_you_mean
from pytest_wickra.report.canonical import encode_exact
from pytest_wickra.report.frame import Frame, Place, follow, follow_within
from pytest_wickra.report.rules import Limit
from pytest_wickra.support.paths import Steps, join_path

_DURATION = re.compile(r"-?[0-9]+\.[0-9]+s")


def broken_limits(report: dict[str, Any], limits: Mapping[str, Limit]) -> list[str]:
    """A sentence for each limit that the report does not meet."""
    breaches = (_breach(report, path, limit) for path, limit in limits.items())
    return [f"limit broken: {breach}" for breach in breaches if breach]


def _breach(report: dict[str, Any], path: str, limit: Limit) -> str | None:
    try:
        found = [pair for reached in follow(report, path) for pair in _values(*reached)]
    except KeyError as error:
        return f"{path} is not in the report{did_you_mean(path, error.args[0])}"
    if not found:
        return f"{path} is not in the report: the array is empty"
    for steps, value in found:
        where = join_path(steps)
        if type(value) is not int and not (type(value) is float and math.isfinite(value)):
            return f"{where} is {_shown(value)}, not a number"
        if limit.min is not None and value < limit.min - _slack(limit.min):
            return f"{where} is {_shown(value)}, below its min of {limit.min:.15g}"
        if limit.max is not None and value > limit.max + _slack(limit.max):
            return f"{where} is {_shown(value)}, above its max of {limit.max:.15g}"
    return None


def _values(steps: Steps, part: Any, place: Place | None) -> Iterator[tuple[Steps, Any]]:
    """Of a column of numbers, only the extremes can decide; a NaN is taken for both."""
    if place is None:
        is_duration = type(part) is str and _DURATION.fullmatch(part)
        yield steps, float(part[:-1]) if is_duration else part
        return
    frame: Frame = part
    if place.column is None and not frame.has_one_value_per_row:
        yield steps, frame
        return
    position = len(frame.columns) - 1 if place.column is None else place.column
    column = frame.columns[position]
    rows: Sequence[int] = range(frame.length) if place.row is None else [place.row]
    if len(rows) > 1 and not column.holds_objects:
        rows = sorted({int(column.values.argmin()), int(column.values.argmax())})
    for row, cell in zip(rows, column.take(list(rows)).plain(), strict=True):
        for reached in follow_within(cell, place.rest, (*steps, *frame.steps_to(row, position))):
            yield from _values(*reached)


def _shown(value: Any) -> str:
    return encode_exact(value, lambda _: "a frame or an object")[:40].decode(errors="ignore")


def _slack(bound: float) -> float:
    """For the last bits of arithmetic: 0.1 + 0.2 is not above 0.3, nor 0.3 - 0.1 - 0.2 below 0."""
    return max(abs(bound), 1) * 1e-15 if math.isfinite(bound) else 0.0
