"""Between Arrow, NumPy and lists, by way of buffers.

pyarrow's own `array`, `scalar` and `to_numpy` import pandas where it is installed, which takes
longer than reading most files: `python -m benchmarks candles` shows it.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import DTypeLike, NDArray


def from_strings(cells: Sequence[str]) -> pa.Array:
    encoded = [cell.encode(errors="replace") for cell in cells]
    offsets = np.cumsum([0, *map(len, encoded)], dtype=np.int32)
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(b"".join(encoded))]
    return pa.Array.from_buffers(pa.string(), len(encoded), buffers)


def from_numpy(values: NDArray[Any]) -> pa.Array:
    buffers = [None, pa.py_buffer(np.ascontiguousarray(values))]
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), buffers)


def from_column(column: NDArray[Any]) -> pa.Array:
    """A column of a `Table`. Its times are in UTC, and NaT is null."""
    if column.dtype.kind == "O":
        return from_strings(column.tolist())
    if column.dtype.kind == "b":
        return from_numpy(column.view(np.uint8)).cast(pa.bool_())
    if column.dtype.kind not in "Mm":
        return from_numpy(column)
    kind = pa.timestamp("ns", "UTC") if column.dtype.kind == "M" else pa.duration("ns")
    valid = np.packbits(~np.isnat(column), bitorder="little")
    counts = np.ascontiguousarray(column).view(np.int64)
    return pa.Array.from_buffers(kind, len(column), [pa.py_buffer(valid), pa.py_buffer(counts)])


def to_numpy(values: pa.Array, dtype: DTypeLike) -> NDArray[Any]:
    """A view of fixed-width values. What stands in the place of a null is undefined."""
    if not len(values):
        return np.empty(0, dtype)
    offset = values.offset * np.dtype(dtype).itemsize
    return np.frombuffer(values.buffers()[1], dtype, len(values), offset)


def to_mask(flags: pa.Array) -> NDArray[np.bool_]:
    return to_numpy(flags.cast(pa.uint8()), np.bool_)


def matching(cells: pa.Array, pattern: str) -> NDArray[np.bool_]:
    """Which cells the pattern matches from end to end."""
    matches = pc.match_substring_regex(cells, f"^(?:{pattern})$")
    return to_mask(pc.and_kleene(matches, matches.is_valid()) if cells.null_count else matches)


def may_contain(cells: pa.Array, *parts: bytes) -> bool:
    """Far quicker than a search of each cell, but it may also see cells that were sliced off."""
    characters = (cells.buffers()[2] or pa.py_buffer(b"")).to_pybytes()
    return any(part in characters for part in parts)


def plain_floats(cells: pa.Array) -> NDArray[np.float64] | None:
    """NaN for an empty cell, or None unless every other is a finite number in plain notation."""
    if cells.offset or cells.null_count:
        return None
    _, offsets, characters = cells.buffers()
    present = np.diff(np.frombuffer(offsets, np.int32, len(cells) + 1)) > 0
    buffers = [pa.py_buffer(np.packbits(present, bitorder="little")), offsets, characters]
    cells = pa.Array.from_buffers(pa.string(), len(cells), buffers)
    if (parsed := as_floats(cells)) is None:
        return None
    floats = np.where(present, to_numpy(parsed, np.float64), np.nan)
    return floats if (np.isfinite(floats) == present).all() else None


def as_floats(cells: pa.Array) -> pa.Array | None:
    """None unless every cell is a number in plain notation."""
    try:
        if len(cells) > 10_000:
            cells[:100].cast(pa.float64())  # Arrow goes on to the end after a failure, slowly.
        return cells.cast(pa.float64())
    except pa.ArrowInvalid:
        return None


def has_leading_zero(cells: pa.Array) -> bool:
    """Whether a cell starts with a zero and another digit. A pattern takes ten times as long."""
    if not len(cells):
        return False
    _, offsets, characters = cells.buffers()
    bounds = np.frombuffer(offsets, np.int32, len(cells) + 1, cells.offset * 4)
    starts, codes = bounds[:-1][np.diff(bounds) > 1], np.frombuffer(characters, np.uint8)
    seconds = codes[starts[codes[starts] == ord("0")] + 1]
    return bool(((seconds >= ord("0")) & (seconds <= ord("9"))).any())


def distinct(cells: pa.Array) -> tuple[list[str], NDArray[np.int32]]:
    """The different cells in the order they first appear, and each row's index into them."""
    encoded = cells.dictionary_encode()
    return encoded.dictionary.to_pylist(), to_numpy(encoded.indices, np.int32)


def split_before(cells: pa.Array, pattern: str) -> tuple[pa.Array, pa.Array]:
    """Each cell up to the pattern's first match, and from there on. Halves the time for a file."""
    found = to_numpy(pc.find_substring_regex(cells, pattern), np.int32)
    _, offsets, characters = cells.buffers()
    starts = np.frombuffer(offsets, np.int32, len(cells) + 1, cells.offset * 4)
    # The same characters under twice as many offsets: head, tail, head, tail.
    bounds = np.repeat(starts, 2)[:-1]
    bounds[1::2] = np.where(found < 0, starts[1:], starts[:-1] + found)
    buffers = [None, pa.py_buffer(bounds), characters]
    halves = pa.Array.from_buffers(pa.string(), 2 * len(cells), buffers)
    heads = np.arange(0, len(halves), 2)
    return halves.take(from_numpy(heads)), halves.take(from_numpy(heads + 1))


def is_text(values: pa.Array) -> bool:
    return bool(pa.types.is_string(values.type))
