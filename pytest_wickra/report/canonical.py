"""The canonical form of a report, and its hash.

1. No whitespace. Keys are sorted by code point; arrays keep their order.
2. Strings are UTF-8, with only `"`, `\\` and control characters escaped.
3. Integers print as they are.
4. A float below 2**52 * 1e-8 in magnitude is rounded to 8 decimals and loses trailing zeros.
5. A larger float prints its shortest round-trip digits, with no exponent.
6. NaN and the infinities are `null`.

The exact form replaces rules 4 to 6. A whole float below 1e16 prints as an integer, any other
finite one as Python's `repr` does, and the rest as the strings "NaN", "Infinity" and "-Infinity".
"""

import json
import math
import re
from collections.abc import Callable
from decimal import ROUND_HALF_UP, Context, Decimal
from operator import itemgetter, methodcaller
from typing import Any

import msgspec
import numpy as np
import orjson
from blake3 import blake3

from pytest_wickra.report.plain import to_plain

ROUNDING_LIMIT = 45035996.27370496
RESOLUTION = 1e-8

# Below this many items, NumPy's cost per call outweighs what it saves.
_FEWEST_FOR_COLUMNS = 12
# Longer arrays go in slices, which keeps the scratch lists in the CPU's cache.
_MOST_FOR_COLUMNS = 4096
_ALL_ROWS = methodcaller("as_exact")


def canonicalize(value: object) -> bytes:
    """The canonical bytes of a report, or of any part of one."""
    return encode(to_plain(value))


def report_hash(value: object) -> str:
    """The blake3 of the canonical bytes, in lowercase hex."""
    return hash_bytes(canonicalize(value))


def hash_bytes(data: bytes) -> str:
    return blake3(data).hexdigest()


def encode(value: Any) -> bytes:
    """The canonical bytes of a value that is made of JSON's own types already."""
    kind = type(value)
    if kind is float:
        return _float(value)
    if kind is int:
        return b"%d" % value
    if kind is dict:
        members = [b"%b:%b" % (orjson.dumps(key), encode(value[key])) for key in sorted(value)]
        return b"{%b}" % b",".join(members)
    if kind is list:
        starts = range(0, len(value), _MOST_FOR_COLUMNS)
        return b"[%b]" % b",".join([_items(value[at : at + _MOST_FOR_COLUMNS]) for at in starts])
    return orjson.dumps(value)


def ready_to_print(floats: list[float]) -> list[Any]:
    """For each float, a value that msgspec prints as that float's canonical form.

    Rounding is done in NumPy: the shortest digits of a rounded float are the canonical ones.
    """
    numbers = np.fromiter(floats, dtype=np.float64, count=len(floats))
    size = np.fmin(np.abs(numbers), ROUNDING_LIMIT)  # NaN becomes the limit too.
    scaled = size * 1e8
    steps = np.rint(scaled)
    rounded = np.copysign(steps / 1e8, numbers)
    ready = rounded.astype(object)
    whole = rounded.astype(np.int64)
    is_whole = whole == rounded
    ready[is_whole] = whole[is_whole]
    # Left to the plain rule: a large number; a tiny one, which would get an exponent; and a
    # product that is exactly a half, since it may have been rounded onto it from either side.
    is_tiny = (size < 1e-4) & ~is_whole
    is_special = (size == ROUNDING_LIMIT) | is_tiny | (np.abs(scaled - steps) == 0.5)
    values: list[Any] = ready.tolist()
    for position in is_special.nonzero()[0].tolist():
        values[position] = msgspec.Raw(_float(floats[position]))
    return values


def _float(number: float) -> bytes:
    if abs(number) < ROUNDING_LIMIT:
        text = (b"%.8f" % number).rstrip(b"0").rstrip(b".")
        return b"0" if text == b"-0" else text
    if not math.isfinite(number):
        return b"null"
    shortest = Decimal(repr(number))
    digits = len("".join(map(str, shortest.as_tuple().digits)).rstrip("0"))
    # Between two equally near forms `repr` takes the even one; ours is the one farther from zero.
    away = Context(prec=digits, rounding=ROUND_HALF_UP).create_decimal_from_float(number)
    chosen = away if float(away) == number else shortest
    return f"{chosen:f}".removesuffix(".0").encode()


def _items(items: list[Any]) -> bytes:
    """Items joined by commas. Rows that share their keys are encoded a column at a time."""
    if len(items) < _FEWEST_FOR_COLUMNS:
        return b",".join(map(encode, items))
    columns = as_columns(items)
    if not columns:
        return b",".join(_cells(items))
    labels = [b",%b:" % orjson.dumps(key) for key in columns]
    labels[0] = b"},{" + labels[0][1:]
    # Label, cell, label, cell... of the first row, then of the second, and so on.
    parts = [part for label in labels for part in (label, b"")] * len(items)
    for position, column in enumerate(columns.values()):
        parts[2 * position + 1 :: 2 * len(labels)] = _cells(column)
    return b"".join(parts)[2:] + b"}"


def as_columns(rows: list[Any]) -> dict[str, list[Any]] | None:
    """The columns by sorted key, if all rows are objects with the same keys."""
    if set(map(type, rows)) != {dict} or len(set(map(len, rows))) != 1:
        return None
    try:
        return {key: list(map(itemgetter(key), rows)) for key in sorted(rows[0])}
    except KeyError:
        return None


def _cells(column: list[Any]) -> list[bytes]:
    kinds = set(map(type, column))
    if kinds not in ({float}, {int}):
        return list(map(encode, column))
    numbers = ready_to_print(column) if kinds == {float} else column
    return msgspec.json.encode(numbers)[1:-1].split(b",")


def encode_exact(value: Any, of_frame: Callable[[Any], Any] = _ALL_ROWS) -> bytes:
    """Of JSON's own types and frames. `of_frame` gives what is written for a frame."""
    return json.dumps(
        spelt(value),
        ensure_ascii=False,
        sort_keys=True,
        separators=(",", ":"),
        default=lambda frame: spelt(of_frame(frame)),
    ).encode()


def rounded(text: bytes) -> bytes:
    """The canonical form of a report that is in either form."""
    return encode(json.loads(re.sub(rb'(?<=[:,\[])"(NaN|-?Infinity)"(?!:)', b"null", text)))


def spelt(value: Any) -> Any:
    """As it reads once it has been frozen."""
    if type(value) is float:
        if not math.isfinite(value):
            return json.dumps(value)
        return int(value) if value.is_integer() and abs(value) < 1e16 else value
    if type(value) is dict:
        return {key: spelt(member) for key, member in value.items()}
    return list(map(spelt, value)) if type(value) is list else value
