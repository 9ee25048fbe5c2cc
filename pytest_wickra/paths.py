"""Paths into a report or a strategy, as messages print them and `limits` names them."""

import re
from collections.abc import Iterable
from functools import reduce
from types import EllipsisType
from typing import Any

# A step that stands for every item of an array.
EVERY = ...
_INDEX = re.compile(r"\[(-?\d{1,18}|\*)\]")


def child_path(parent: str, step: str | int | EllipsisType) -> str:
    """`metrics` and `pnl` give `metrics.pnl`; `trades` and 3 give `trades[3]`."""
    if not isinstance(step, str):
        return f"{parent}[{'*' if step is EVERY else step}]"
    return f"{parent}.{step}" if parent else step


def join_path(steps: Iterable[str | int | EllipsisType]) -> str:
    return reduce(child_path, steps, "")


def values_at(value: Any, path: str, walked: str = "") -> list[tuple[str, Any]]:
    """What `path` leads to, each value with its own path; `[*]` stands for every item.

    Raises KeyError with the keys that were on offer where the path leads nowhere.
    """
    if not path:
        return [(walked, value)]
    if isinstance(value, list) and (index := _INDEX.match(path)):
        positions = range(len(value)) if index[1] == "*" else [int(index[1])]
        rest = path[index.end() :].removeprefix(".")
        if all(-len(value) <= at < len(value) for at in positions):
            found = (values_at(value[at], rest, child_path(walked, at)) for at in positions)
            return [match for matches in found for match in matches]
    if not isinstance(value, dict):
        raise KeyError([])
    # Keys may hold dots and brackets, as in `Max. Drawdown [%]`, so the longest that fits wins.
    fitting = [key for key in value if path.startswith(key) and path[len(key) :][:1] in ".["]
    if not fitting:
        raise KeyError([child_path(walked, key) for key in value])
    key = max(fitting, key=len)
    return values_at(value[key], path[len(key) :].removeprefix("."), child_path(walked, key))
