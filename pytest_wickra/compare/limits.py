"""A case's `limits`: bounds on numbers of the report that hold whatever was frozen."""

import math
from collections.abc import Mapping
from typing import Any

from pytest_wickra.errors import did_you_mean
from pytest_wickra.report.exact import encode_exact
from pytest_wickra.report.rules import Limit
from pytest_wickra.support.paths import values_at


def broken_limits(report: dict[str, Any], limits: Mapping[str, Limit]) -> list[str]:
    """A sentence for each limit that the report does not meet."""
    breaches = (_breach(report, path, limit) for path, limit in limits.items())
    return [f"limit broken: {breach}" for breach in breaches if breach]


def _breach(report: dict[str, Any], path: str, limit: Limit) -> str | None:
    try:
        found = values_at(report, path)
    except KeyError as error:
        return f"{path} is not in the report{did_you_mean(path, error.args[0])}"
    if not found:
        return f"{path} is not in the report: the array is empty"
    for where, value in found:
        if type(value) is not int and not (type(value) is float and math.isfinite(value)):
            return f"{where} is {_shown(value)}, not a number"
        if limit.min is not None and value < limit.min - _slack(limit.min):
            return f"{where} is {_shown(value)}, below its min of {limit.min:.15g}"
        if limit.max is not None and value > limit.max + _slack(limit.max):
            return f"{where} is {_shown(value)}, above its max of {limit.max:.15g}"
    return None


def _shown(value: Any) -> str:
    return encode_exact(value)[:40].decode(errors="ignore")


def _slack(bound: float) -> float:
    """For the last bits of arithmetic: 0.1 + 0.2 is not above 0.3, nor 0.3 - 0.1 - 0.2 below 0."""
    return max(abs(bound), 1) * 1e-15 if math.isfinite(bound) else 0.0
