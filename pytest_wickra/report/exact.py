"""`"exact": true`: the canonical form, except that floats lose nothing.

A whole float below 1e16 prints as an integer, and any other finite one as Python's `repr` does.
NaN and the infinities are the strings "NaN", "Infinity" and "-Infinity".
"""

import json
import math
import re
from typing import Any

from pytest_wickra.report.canonical import encode


def encode_exact(value: Any) -> bytes:
    """Of a value that is made of JSON's own types already."""
    text = json.dumps(_spelt(value), ensure_ascii=False, sort_keys=True, separators=(",", ":"))
    return text.encode()


def rounded(text: bytes) -> bytes:
    """The canonical form of a report that is in either form."""
    return encode(json.loads(re.sub(rb'(?<=[:,\[])"(NaN|-?Infinity)"(?!:)', b"null", text)))


def _spelt(value: Any) -> Any:
    if type(value) is float:
        if not math.isfinite(value):
            return json.dumps(value)
        return int(value) if value.is_integer() and abs(value) < 1e16 else value
    if type(value) is dict:
        return {key: _spelt(member) for key, member in value.items()}
    return list(map(_spelt, value)) if type(value) is list else value
