"""Between Arrow, NumPy and lists, by way of buffers.

pyarrow's own `array`, `scalar` and `to_numpy` import pandas where it is installed, which takes
longer than reading most files.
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
    return to_mask(pc.match_substring_regex(cells, f"^(?:{pattern})$"))


def distinct(cells: pa.Array) -> tuple[list[str], NDArray[np.int32]]:
    """The different cells in the order they first appear, and each row's index into them."""
    encoded = cells.dictionary_encode()
    return encoded.dictionary.to_pylist(), to_numpy(encoded.indices, np.int32)


def is_text(values: pa.Array) -> bool:
    return bool(pa.types.is_string(values.type))
