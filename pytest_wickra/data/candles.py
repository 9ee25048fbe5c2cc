"""A series of bars, as every engine takes it, and what makes columns such a series."""

import datetime as dt
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from importlib import import_module
from typing import Any

import numpy as np
from blake3 import blake3
from numpy.typing import NDArray

from pytest_wickra.data.notes import Notes, Places, first
from pytest_wickra.data.options import ReadOptions
from pytest_wickra.errors import DatasetError, WickraError

COLUMNS = ("time", "open", "high", "low", "close", "volume")
_CSV_ROWS_PER_CHUNK = 65_536
_SWAP_SAMPLE = slice(2000)
_FEWEST_BARS_TO_SEE_A_SWAP = 8


@dataclass(frozen=True, eq=False)
class Candles:
    """Six read-only columns of one length. The constructor copies what it is given."""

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
            # An array over `bytes` cannot be made writable again, unlike one with the flag cleared.
            object.__setattr__(self, name, np.frombuffer(column.tobytes(), dtype=column.dtype))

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


def checked_candles(
    columns: Sequence[NDArray[Any]], places: Places, options: ReadOptions, notes: Notes
) -> Candles:
    """Time, open, high, low, close and volume in file order, as candles oldest first."""
    time, open_, high, low, close, volume = columns
    if (inverted := high < low).any():
        row = first(inverted)
        raise places.refusal(row, f"high is below low ({high[row]} < {low[row]})")
    if (outside := outside_range(open_, high, low, close)).any():
        notes.warnings.append(f"{places.of_all(outside)}: open or close lies outside high to low")
    if (negative := volume < 0).any():
        notes.warnings.append(f"{places.of_all(negative)}: the volume is negative")
    candles = Candles(*columns)
    if not (time[1:] > time[:-1]).all():
        candles = candles[_rows_in_order(candles, places, notes)]
    oldest, newest = int(candles.time[0]), int(candles.time[-1])
    if oldest > 10**9 and 500 < newest / oldest < 2000 and not options.time_unit:
        cause = "the times seem to change their unit, and native times are kept as written"
        fix = "call the column 'timestamp' to make them all seconds"
        notes.doubts.append(f"{cause}; {fix}, or set the option time_unit to 'as_written'")
    is_stated = not dict(options.columns or ()).keys().isdisjoint(("open", "close"))
    if not is_stated and _look_swapped(candles.open[_SWAP_SAMPLE], candles.close[_SWAP_SAMPLE]):
        cause = "open and close look swapped: bars close where the one before opened"
        fix = 'name both with the option columns, like {"open": "NAME", "close": "NAME"}'
        notes.doubts.append(f"{cause}; {fix}")
    return candles


def outside_range(
    open_: NDArray[Any], high: NDArray[Any], low: NDArray[Any], close: NDArray[Any]
) -> NDArray[np.bool_]:
    return (open_ > high) | (open_ < low) | (close > high) | (close < low)


def shown_time(time: int) -> str:
    """As a date where it can be Unix seconds; a native file may count in anything."""
    if not 10**7 < abs(time) < 10**10:
        return str(time)
    moment = dt.datetime(1970, 1, 1) + dt.timedelta(seconds=time)
    return f"{moment} UTC" if time % 86_400 else str(moment.date())


def _rows_in_order(candles: Candles, places: Places, notes: Notes) -> NDArray[np.intp]:
    order = np.argsort(candles.time, kind="stable")
    repeats = candles.time[order[1:]] == candles.time[order[:-1]]
    earlier, later = order[:-1][repeats], order[1:][repeats]
    differ = np.any([column[earlier] != column[later] for column in candles.columns()], axis=0)
    if differ.any():
        one, other = earlier[first(differ)], later[first(differ)]
        where = f"{places.noun}s {places.numbers[one]} and {places.numbers[other]}"
        cause = f"duplicate time {shown_time(int(candles.time[one]))} with different values"
        fix = "remove the wrong bar, or name a finer time column with the option columns"
        raise DatasetError(f"{where}: {cause}; {fix}")
    if len(later):
        notes.inferred.append(f"identical duplicates dropped: {len(later):,}")
    kept: NDArray[np.intp] = order[np.concatenate([[True], ~repeats])]
    if (steps_back := kept[1:] < kept[:-1]).any():
        notes.inferred.append("newest first: reversed" if steps_back.all() else "sorted by time")
    return kept


@np.errstate(over="ignore")
def _look_swapped(open_: NDArray[Any], close: NDArray[Any]) -> bool:
    """A bar opens near the last close. With the two swapped, it closes near the last open."""
    gap, gap_if_swapped = np.abs(open_[1:] - close[:-1]), np.abs(close[1:] - open_[:-1])
    return len(open_) >= _FEWEST_BARS_TO_SEE_A_SWAP and (3 * gap_if_swapped < gap).mean() > 0.7
