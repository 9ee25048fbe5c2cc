"""A series of bars, as every engine takes it."""

import datetime as dt
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from importlib import import_module
from typing import Any

import numpy as np
from blake3 import blake3
from numpy.typing import NDArray

from pytest_wickra.errors import WickraError

COLUMNS = ("time", "open", "high", "low", "close", "volume")
_CSV_ROWS_PER_CHUNK = 65_536
_TYPE_OF_KIND = {"f": "<f8", "i": "<i8", "M": "<M8[ns]", "m": "<m8[ns]", "U": "O", "T": "O"}


@dataclass(frozen=True, eq=False)
class Candles:
    """Six read-only columns of one length. The constructor copies what can still be written."""

    time: NDArray[np.int64]
    open: NDArray[np.float64]
    high: NDArray[np.float64]
    low: NDArray[np.float64]
    close: NDArray[np.float64]
    volume: NDArray[np.float64]

    def __post_init__(self) -> None:
        for name in COLUMNS:
            column = np.asarray(getattr(self, name), dtype="<i8" if name == "time" else "<f8")
            if column.shape != (len(self.time),):
                raise ValueError(f"{name} has shape {column.shape}; time has {len(self.time)} bars")
            object.__setattr__(self, name, read_only(column))

    def __len__(self) -> int:
        return len(self.time)

    def __getitem__(self, bars: slice | NDArray[Any]) -> "Candles":
        """The bars that a slice, a mask or an array of positions picks."""
        return Candles(*(column[bars] for column in self.columns()))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Candles) and self.digest == other.digest

    def __hash__(self) -> int:
        return hash(self.digest)

    def __reduce__(self) -> tuple[Any, ...]:
        return Candles, self.columns()

    def columns(self) -> tuple[NDArray[Any], ...]:
        """Time, open, high, low, close and volume, in that order."""
        return self.time, self.open, self.high, self.low, self.close, self.volume

    @cached_property
    def digest(self) -> str:
        """The blake3 of the values, whatever file layout they came from."""
        return digest_bars(self, 0, len(self))

    def to_pandas(self) -> Any:
        """A new `pandas.DataFrame`, indexed by the time in UTC, whose size shows its unit."""
        size = max(-int(self.time.min(initial=0)), int(self.time.max(initial=0)))
        # 1e11 is the year 5138 in seconds and 1973 in milliseconds.
        nanos_per_tick = 1000 ** sum(size < limit for limit in (10**11, 10**14, 10**17))
        if size * nanos_per_tick >= 2**63:
            raise WickraError(
                f"the time {size} is outside the years 1678 to 2261 of a pandas index"
            )
        time = (self.time * nanos_per_tick).view("M8[ns]")
        return time_frame(time, {name: getattr(self, name) for name in COLUMNS[1:]})


def read_only(array: NDArray[Any]) -> NDArray[Any]:
    """In the widest type of its kind, and copied unless nobody can write to it."""
    array = array.astype(_TYPE_OF_KIND.get(array.dtype.kind, array.dtype), copy=False)
    if array.dtype.kind == "O":
        # Only views of it are handed out, and NumPy does not let those be made writable.
        array = array.copy()
        array.flags.writeable = False
        return array
    owner: object = array
    while isinstance(owner, np.ndarray):
        owner = owner.base
    if isinstance(owner, bytes) and array.flags.c_contiguous:
        return array.view()
    # An array over `bytes` cannot be made writable again, unlike one with the flag cleared.
    return np.frombuffer(array.tobytes(), array.dtype).reshape(array.shape)


def time_frame(time: NDArray[np.datetime64], columns: Mapping[str, NDArray[Any]]) -> Any:
    """A pandas frame that shares no memory with the arrays."""
    try:
        pandas = import_module("pandas")
    except ImportError:
        raise WickraError("to_pandas() needs pandas: pip install pandas") from None
    index = pandas.DatetimeIndex(time.copy(), name="time").tz_localize("UTC")
    return pandas.DataFrame(dict(columns), index=index, copy=True)


def digest_bars(candles: Candles, start: int, stop: int) -> str:
    """Locks store these digests, so the recipe is fixed: each column in turn, little-endian."""
    hasher = blake3()
    for column in candles.columns():
        # Adding zero turns -0.0 into 0.0: files spell the same zero both ways.
        hasher.update((column[start:stop] + 0).astype(column.dtype, copy=False).tobytes())
    return hasher.hexdigest()


def native_csv(candles: Candles) -> Iterator[bytes]:
    """The native CSV form in chunks, header first. It reads back bit for bit."""
    yield ",".join(COLUMNS).encode() + b"\n"
    for start in range(0, len(candles), _CSV_ROWS_PER_CHUNK):
        chunk = (c[start : start + _CSV_ROWS_PER_CHUNK].tolist() for c in candles.columns())
        yield b"".join(b"%d,%r,%r,%r,%r,%r\n" % bar for bar in zip(*chunk, strict=True))


def shown_time(time: int) -> str:
    """As a date where it can be Unix seconds; a native file may count in anything."""
    if not 10**7 < abs(time) < 10**10:
        return str(time)
    moment = dt.datetime(1970, 1, 1) + dt.timedelta(seconds=time)
    return f"{moment} UTC" if time % 86_400 else str(moment.date())
