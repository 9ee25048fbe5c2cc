"""Paths into a report or a strategy, as messages print them and `limits` names them."""

import re
from collections.abc import Iterable, Iterator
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


def values_at(value: Any, path: str, counts_from_start: bool = False) -> list[tuple[str, Any]]:
    """What `path` leads to, each value with its own path; `[*]` stands for every item.

    Raises KeyError with the keys that were on offer where the path leads nowhere.
    """

    def follow(part: Any, rest: str, walked: str) -> Iterator[tuple[str, Any]]:
        if not rest:
            yield walked, part
        elif isinstance(part, list) and (index := _INDEX.match(rest)):
            for at in range(len(part)) if index[1] == "*" else [int(index[1])]:
                if not -len(part) <= at < len(part):
                    raise KeyError([])
                here = child_path(walked, at % len(part) if counts_from_start else at)
                yield from follow(part[at], rest[index.end() :].removeprefix("."), here)
        else:
            keys = part if isinstance(part, dict) else ()
            # Keys may hold dots and brackets, as in `Max. Drawdown [%]`. The longest wins.
            fitting = [key for key in keys if rest.startswith(key) and rest[len(key) :][:1] in ".["]
            if not fitting:
                raise KeyError([child_path(walked, key) for key in keys])
            key = max(fitting, key=len)
            yield from follow(
                part[key], rest[len(key) :].removeprefix("."), child_path(walked, key)
            )

    return list(follow(value, path, ""))
