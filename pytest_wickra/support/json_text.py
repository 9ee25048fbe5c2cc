"""The one JSON loader. It refuses what parsers let through: a repeated key, and deep nesting."""

import json
import re
from functools import partial
from typing import Any

import msgspec
import numpy as np

from pytest_wickra.errors import SuiteError

MAX_DEPTH = 128

_NOT_BRACKETS = bytes(set(range(256)) - set(b'[]{}"'))
_MALFORMED = re.compile(r"JSON is malformed: (.*) \(byte (\d+)\)")
_HINTS: dict[tuple[bytes, ...], str] = {
    (b"NaN", b"Infinity"): "; write null instead",
    (b"//", b"/*", b"#"): "; JSON has no comments",
    (b"'",): "; JSON needs double quotes",
}


def load_json(text: bytes, *, max_depth: int = MAX_DEPTH, lenient: bool = False) -> Any:
    """The value of UTF-8 text, or a ValueError.

    `lenient` takes what data exports often hold: NaN, a key repeated with the same value, and
    several documents in a row (JSON Lines), which it returns as a list.
    """
    check_depth(text, max_depth)
    try:
        value = msgspec.json.decode(text)
        # A member that the quick parser dropped leaves a colon too few. `\u003a` could hide that.
        if msgspec.json.encode(value).count(b":") == text.count(b":") and b"\\u003" not in text:
            return value
    except msgspec.DecodeError as error:
        if not lenient:
            raise ValueError(str(error)) from None
    decoder = json.JSONDecoder(object_pairs_hook=partial(_members, lenient=lenient))
    source, documents, position = text.decode().rstrip(), [], 0
    while start := re.compile(r"\S|^$").search(source, position):
        document, position = decoder.raw_decode(source, start.start())
        documents.append(document)
    return documents[0] if len(documents) == 1 else documents


def load_object(text: bytes, what: str) -> dict[str, Any]:
    """A stored object, or a SuiteError that starts with `what`."""
    try:
        value = load_json(text)
    except ValueError as error:
        raise SuiteError(f"{what} cannot be read: {error}") from None
    if not isinstance(value, dict):
        raise SuiteError(f"{what} is not an object")
    return value


def check_depth(text: bytes, max_depth: int = MAX_DEPTH) -> None:
    """Raises ValueError if an array or object lies more than `max_depth` levels below the top."""
    if text.count(b"[") + text.count(b"{") <= max_depth:
        return
    marks = np.frombuffer(re.sub(rb"\\.", b"", text).translate(None, _NOT_BRACKETS), np.uint8)
    is_quote = marks == ord('"')
    brackets = marks[~(np.logical_xor.accumulate(is_quote) | is_quote)]
    opens = (brackets == ord("[")) | (brackets == ord("{"))
    if (2 * opens.astype(np.int8) - 1).cumsum(dtype=np.int32).max(initial=0) > max_depth + 1:
        raise ValueError(f"the JSON is nested deeper than the limit of {max_depth} levels")


def locate_syntax_error(text: bytes, message: str) -> tuple[int, str] | None:
    """The position and the cause, from msgspec's message; None for a text that ends too early."""
    if not (found := _MALFORMED.fullmatch(message)):
        return None
    position = int(found[2])
    rest = text[position : position + 20].partition(b"\n")[0].strip()
    hint = next((hint for start, hint in _HINTS.items() if rest.startswith(start)), "")
    return position, f"{found[1]} at {rest.decode(errors='ignore')!r}{hint}"


def _members(pairs: list[tuple[str, Any]], lenient: bool) -> dict[str, Any]:
    members: dict[str, Any] = {}
    for key, value in pairs:
        if key in members and not lenient:
            raise ValueError(f'the key "{key}" appears twice')
        if members.setdefault(key, value) is not value and members[key] != value:
            raise ValueError(f"duplicate key {key[:60]!r} with different values")
    return members
