"""A case's `ignore`: paths that are left out of a report before it is frozen or compared."""

from collections.abc import Iterator, Sequence
from typing import Any

from pytest_wickra.errors import did_you_mean
from pytest_wickra.report.names import is_row_label
from pytest_wickra.support.paths import EVERY, child_path, next_steps, places

_LONGEST_TUPLE = 16


def without(value: Any, paths: Sequence[str]) -> Any:
    """A copy that lacks whatever these paths lead to. One that leads nowhere removes nothing."""
    rests: dict[str | int, list[str]] = {}
    for path in paths:
        try:
            steps = next_steps(value, path)
        except KeyError:
            continue
        for step, rest in steps:
            rests.setdefault(step % len(value) if isinstance(step, int) else step, []).append(rest)
    if not rests:
        return value
    members = value.items() if isinstance(value, dict) else enumerate(value)
    kept = {
        step: without(member, rests[step]) if step in rests else member
        for step, member in members
        if "" not in rests.get(step, ())
    }
    return kept if isinstance(value, dict) else list(kept.values())


def idle_paths(report: dict[str, Any], paths: Sequence[str]) -> Iterator[str]:
    """A sentence for each path that the report does not have."""
    for path in paths:
        try:
            list(places(report, path))
        except KeyError as error:
            if without(report, [path]) == report:  # Or else only some rows lack it.
                hint = did_you_mean(path, error.args[0])
                yield f'"ignore" names {path}, which is not in the report{hint}'


def unstable_paths(one: Any, other: Any, path: str = "") -> Iterator[str]:
    """What would have to be ignored for two reports to be the same. A path may come twice."""
    if type(one) is list and type(other) is list and len(one) == len(other):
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
