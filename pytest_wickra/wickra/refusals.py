"""Which key of a strategy wickra-backtest has refused. Its message has only a byte's position."""

import re
from collections.abc import Iterator
from typing import Any

import msgspec

from pytest_wickra.support.paths import child_path

_POSITION = re.compile(r" at line 1 column (\d+)$")
_WRONG_VALUE = re.compile(
    r"invalid (?:type|value): [a-z ]*?(\".*\"|`.*`|null|sequence|map), expected"
)


def path_of_refusal(strategy: dict[str, Any], message: str) -> str:
    """Empty if it is about the strategy as a whole, or names no position."""
    if not (position := _POSITION.search(message)):
        return ""
    at = int(position[1])
    spans = list(_spans(strategy, "", 0))
    # The engine stops at the end of a value, or just before an array or object that it rejects.
    around = [span for span in spans if span[1] <= at <= span[1] + len(span[2])] or spans[:1]
    path, start, whole = around[-1]
    wrong = _WRONG_VALUE.search(message)
    if not wrong or not whole.startswith(b"{") or at == start:
        return path
    # An object with a `type` is read whole before its members are looked at.
    opening = {"sequence": "[", "map": "{"}.get(wrong[1])
    members = [
        inner
        for inner, _, text in spans
        if inner.startswith((f"{path}.", f"{path}["))
        if (text.startswith(opening.encode()) if opening else text.decode() == wrong[1].strip("`"))
    ]
    return members[0] if len(members) == 1 else path


def _spans(value: Any, path: str, start: int) -> Iterator[tuple[str, int, bytes]]:
    """The path, the position and the text of each part, outer ones first."""
    yield path, start, msgspec.json.encode(value)
    if isinstance(value, dict | list):
        position = start + 1
        for step, member in value.items() if isinstance(value, dict) else enumerate(value):
            position += len(msgspec.json.encode(str(step))) + 1 if isinstance(value, dict) else 0
            yield from _spans(member, child_path(path, step), position)
            position += len(msgspec.json.encode(member)) + 1
