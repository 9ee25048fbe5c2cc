"""`"exact": true`: the canonical form, except that floats lose nothing.

A whole float below 1e16 prints as an integer, and any other finite one as Python's `repr` does.
NaN and the infinities are the strings "NaN", "Infinity" and "-Infinity".
"""

import json
import math
import re
from collections.abc import Callable
from operator import methodcaller
from typing import Any

from pytest_wickra.report.canonical import encode

_ALL_ROWS = methodcaller("as_exact")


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
