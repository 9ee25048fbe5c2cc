"""Columns of numbers as JSON arrays of objects, without a Python object for each row."""

from collections.abc import Sequence

import numpy as np
import orjson
from msgspec import Raw
from numpy.typing import NDArray

from pytest_wickra.engines.wickra.feeds.bar_times import Ints
from pytest_wickra.engines.wickra.feeds.source import Floats

_OPENING = b'{"price":'


def priced_groups(
    prices: Floats,
    sizes: Floats,
    counts: Ints,
    endings: Sequence[bytes] = (b"}",),
    ending_of_row: NDArray[np.uint8] | int = 0,
) -> list[Raw]:
    """An array for each of `counts`. A row is `{"price":1.5,"size":2.0` and one of the endings.

    All numbers are written at once, and each comma between them is then replaced by what belongs
    there. A struct for each row would cost more than the engine's whole run.
    """
    groups = [Raw(b"[]")] * len(counts)
    if not len(prices):
        return groups
    # What may follow a number. A mark is a position here, and no number contains such a byte.
    followers = [
        *(ending + b"]\n[" + _OPENING for ending in endings),
        *(ending + b"," + _OPENING for ending in endings),
        b',"size":',
    ]
    filled = np.flatnonzero(counts)
    marks = np.full((len(prices), 2), len(followers) - 1, np.uint8)
    marks[:, 1] = len(endings) + ending_of_row
    marks[np.cumsum(counts)[filled] - 1, 1] -= len(endings)

    pairs = np.column_stack((prices, sizes)).ravel()
    numbers = orjson.dumps(pairs, option=orjson.OPT_SERIALIZE_NUMPY)
    text = bytearray(b"[" + _OPENING + numbers[1:-1] + b",")
    characters = np.frombuffer(text, np.uint8)
    characters[np.flatnonzero(characters == ord(","))] = marks.ravel()
    for mark, follower in enumerate(followers):
        text = text.replace(bytes([mark]), follower)

    stops = np.flatnonzero(np.frombuffer(text, np.uint8) == ord("\n")).tolist()
    view, start = memoryview(text), 0
    for group, stop in zip(filled.tolist(), stops, strict=True):
        groups[group], start = Raw(view[start:stop]), stop + 1
    return groups
