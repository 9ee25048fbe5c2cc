"""Columns of numbers as JSON arrays of objects, without a Python object for each row."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np
import orjson
from msgspec import Raw
from numpy.typing import NDArray

from pytest_wickra.wickra.feeds.bar_times import Ints
from pytest_wickra.wickra.feeds.source import Floats

_OPENING = b'{"price":'
_EMPTY = Raw(b"[]")
# Their text fits the processor's cache, and its memory is used again.
_ROWS_AT_A_TIME = 2**14


def priced_groups(
    prices: Floats,
    sizes: Floats,
    counts: Ints,
    endings: Sequence[bytes] = (b"}",),
    ending_of_row: NDArray[np.uint8] | None = None,
) -> Iterator[Raw]:
    """An array for each of `counts`. A row is `{"price":1.5,"size":2.0` and one of the endings."""
    if ending_of_row is None:
        ending_of_row = np.zeros(len(prices), np.uint8)
    bounds = np.append(0, np.cumsum(counts))
    cuts = np.searchsorted(bounds, np.arange(0, bounds[-1], _ROWS_AT_A_TIME))
    for start, stop in pairwise(sorted({0, *cuts.tolist(), len(counts)})):
        rows = slice(bounds[start], bounds[stop])
        pairs = np.column_stack((prices[rows], sizes[rows]))
        yield from _groups(pairs, counts[start:stop], endings, ending_of_row[rows])


def _groups(
    pairs: Floats, counts: Ints, endings: Sequence[bytes], ending_of_row: NDArray[np.uint8]
) -> list[Raw]:
    """All numbers are written at once, and each comma is then replaced by what belongs there.

    A struct for each row would cost more than the engine's whole run.
    """
    if not len(pairs):
        return [_EMPTY] * len(counts)
    # What may follow a number. A mark is a position here, and no number contains such a byte.
    followers = [
        *(ending + b"]\n[" + _OPENING for ending in endings),
        b',"size":',
        *(ending + b"," + _OPENING for ending in endings),
    ]
    marks = np.full(pairs.shape, len(endings), np.uint8)
    marks[:, 1] = len(endings) + 1 + ending_of_row
    marks[np.cumsum(counts)[counts > 0] - 1, 1] -= len(endings) + 1

    numbers = orjson.dumps(pairs.ravel(), option=orjson.OPT_SERIALIZE_NUMPY)
    text = bytearray(b"[" + _OPENING + numbers[1:-1] + b",")
    characters = np.frombuffer(text, np.uint8)
    characters[np.flatnonzero(characters == ord(","))] = marks.ravel()
    for mark, follower in enumerate(followers):
        text = text.replace(bytes([mark]), follower)

    stops = np.flatnonzero(np.frombuffer(text, np.uint8) == ord("\n"))
    lines = map(slice, np.append(0, stops + 1).tolist(), stops.tolist())
    written = map(Raw, map(memoryview(text).__getitem__, lines))
    return [next(written) if count else _EMPTY for count in counts.tolist()]
