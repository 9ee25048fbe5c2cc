"""Paths into a report or a strategy, as messages print them and `limits` names them."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import reduce
from types import EllipsisType
from typing import Any, TypeAlias

Steps: TypeAlias = tuple[str | int, ...]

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


def places(value: Any, path: str, counts_from_start: bool = False) -> Iterator[tuple[Steps, Any]]:
    """The steps to each value that `path` leads to, and the value. `[*]` stands for every item.

    Raises KeyError with the paths that were on offer where this one leads nowhere.
    """

    def follow(part: Any, rest: str, walked: Steps) -> Iterator[tuple[Steps, Any]]:
        if not rest:
            yield walked, part
            return
        for step, remainder in next_steps(part, rest, walked):
            is_counted = counts_from_start and isinstance(step, int)
            here = (*walked, int(step) % len(part) if is_counted else step)
            yield from follow(part[step], remainder, here)

    return follow(value, path, ())


def next_steps(part: Any, path: str, walked: Steps = ()) -> list[tuple[str | int, str]]:
    """The keys or positions in `part` that the start of `path` names, each with the rest of it."""
    if isinstance(part, list) and (index := _INDEX.match(path)):
        rest = path[index.end() :].removeprefix(".")
        if index[1] == "*":
            return [(at, rest) for at in range(len(part))]
        if not -len(part) <= int(index[1]) < len(part):
            raise KeyError([])
        return [(int(index[1]), rest)]
    keys = part if isinstance(part, dict) else ()
    # Keys may hold dots and brackets, as in `Max. Drawdown [%]`. The longest wins.
    fitting = [key for key in keys if path.startswith(key) and path[len(key) :][:1] in ".["]
    if isinstance(part, dict) and path.startswith("[*]") and not any(fitting):
        return [(key, path[3:].removeprefix(".")) for key in part]
    if not fitting:
        raise KeyError([join_path((*walked, key)) for key in keys])
    key = max(fitting, key=len)
    return [(key, path[len(key) :].removeprefix("."))]


def routes(part: Any, paths: Iterable[str]) -> dict[str | int, list[tuple[str, int]]]:
    """By key or position in `part`: the rest of each path that leads there, and its number."""
    found: dict[str | int, list[tuple[str, int]]] = {}
    for number, path in enumerate(paths):
        with suppress(KeyError):
            for step, rest in next_steps(part, path):
                from_start = step % len(part) if isinstance(step, int) else step
                found.setdefault(from_start, []).append((rest, number))
    return found


def with_value(value: Any, steps: Steps, new: Any) -> Any:
    """A copy that has `new` at these steps, and shares all else."""
    if not steps:
        return new
    copy, step = value.copy(), steps[0]
    copy[step] = with_value(value[step], steps[1:], new) if steps[1:] else new
    return copy
