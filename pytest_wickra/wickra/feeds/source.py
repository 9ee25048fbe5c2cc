"""What every feed is made from: when each bar opens and ends, and a table's columns."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pytest_wickra.data.candles import Candles
from pytest_wickra.data.names import squashed
from pytest_wickra.data.notes import Mask, first, listed
from pytest_wickra.data.table import Table
from pytest_wickra.errors import EngineError
from pytest_wickra.support.dates import show_nanoseconds, ticks_per_second

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]

_DAY = 86_400
# The longest month stands for all where spacings are compared.
_SECONDS = {"s": 1, "m": 60, "min": 60, "h": 3600, "d": _DAY, "w": 7 * _DAY, "mo": 31 * _DAY}
# A month starts up to this much earlier in the east than in UTC.
_LARGEST_OFFSET = np.timedelta64(14, "h")
_TIMEFRAME = re.compile(rf"([1-9][0-9]{{0,5}})({'|'.join(_SECONDS)})")

_HOUR = 3600 * 10**9
# A single row shows no pace, so that of most venues' funding is assumed.
_ASSUMED_PACE = 8 * _HOUR

# Not every name of a ticker: a `code` may be a trade's condition, and a `contract` rolls over.
_SYMBOL_NAMES = (
    "symbol",
    "ticker",
    "sym",
    "pair",
    "instrument",
    "instrumentname",
    "instid",
    "productid",
)


@dataclass(frozen=True)
class BarTimes:
    """In nanoseconds since 1970. A bar lasts from its open up to, but without, its end."""

    opens: Ints
    ends: Ints
    # Where each would end, if the next did not open sooner.
    full_ends: Ints
    # What the strategy's `timeframe` states.
    length: int

    def __len__(self) -> int:
        return len(self.opens)

    def show(self, bars: NDArray[np.bool_]) -> str:
        """`3 of 600 bars, first at 2024-01-01 05:00 UTC`."""
        first = show_nanoseconds(int(self.opens[bars.argmax()]))
        return f"{np.count_nonzero(bars):,} of {len(self):,} bars, first at {first}"


def bar_times(candles: Candles, timeframe: object) -> BarTimes:
    """The length is stated, not measured: later bars must not change what earlier ones see."""
    count, unit = _count_and_unit(timeframe)
    length = count * _SECONDS[unit] * 10**9
    largest = max(-int(candles.time.min(initial=0)), int(candles.time.max(initial=0)))
    nanos_per_tick = 10**9 // ticks_per_second(largest)
    if largest * nanos_per_tick + length >= 2**63:
        raise EngineError("with feeds, the bars must lie within the years 1678 to 2261")
    opens = candles.time * nanos_per_tick
    if (opens[1:] <= opens[:-1]).any():
        raise EngineError("the candles' times do not rise, so feeds cannot be aligned to them")
    full_ends = opens + (_month_lengths(opens, count) if unit == "mo" else length)
    ends = np.minimum(full_ends, np.append(opens[1:], full_ends[-1]))
    return BarTimes(opens, ends, full_ends, length)


def steps_between(times: Ints) -> Ints:
    """From each time to the next different one, shortest first."""
    steps = np.diff(times)
    return np.sort(steps[steps > 0])


def other_spacing(times: Ints, length: int) -> str | None:
    """How far apart these bars are, such as `5m`, if bars of this length cannot be so."""
    steps = steps_between(times)
    if not len(steps):
        return None
    # An eighth allows for short months and for days on which the clocks change.
    shortest, usual, slack = int(steps[0]), int(steps[len(steps) // 2]), length // 8
    if usual < length - slack:
        return _as_timeframe(usual)
    # Gaps make some steps longer, but not all.
    if not (np.abs(steps - length) <= slack).any():
        return _as_timeframe(shortest if shortest > length else usual)
    return None


def _month_lengths(opens: Ints, count: int) -> Ints:
    month = (opens.view("M8[ns]") + _LARGEST_OFFSET).astype("M8[M]")
    following = month + np.timedelta64(count, "M")
    lengths: Ints = (following.astype("M8[ns]") - month.astype("M8[ns]")).view(np.int64)
    return lengths


def _count_and_unit(timeframe: object) -> tuple[int, str]:
    # `1m` is a minute and `1M` a month, as exchanges write them.
    spelling = re.sub("M$", "mo", str(timeframe)).lower()
    if not (parts := _TIMEFRAME.fullmatch(spelling)):
        raise EngineError(
            "with feeds, the strategy's timeframe says when a bar ends, so it must be a length "
            f"such as '30s', '5m', '4h', '1d', '1w' or '1mo', not {timeframe!r}"
        )
    return int(parts[1]), parts[2]


def _as_timeframe(nanos: int) -> str:
    for unit in ("d", "h", "m", "s"):
        count, rest = divmod(nanos, _SECONDS[unit] * 10**9)
        if not rest:
            return f"{count}{unit}"
    return f"{nanos / 10**9:g}s"


def is_overdue(times: Ints, bars: BarTimes) -> Mask:
    """The bars at whose end the last row is older than the usual step, and than an hour."""
    steps = steps_between(times)
    pace = max(int(steps[len(steps) // 2]), _HOUR) if len(steps) else _ASSUMED_PACE
    last = np.append(bars.opens[0], times)[np.searchsorted(times, bars.ends)]
    # An eighth allows for stamps that are late, and for months of different lengths.
    is_late: Mask = bars.ends - last > pace + pace // 8
    return is_late


@dataclass(frozen=True)
class Feed:
    # One for each bar, ready to be written as JSON. They may be made as they are taken, once.
    items: Iterable[Any]
    # What the engine will drop or misread in silence. Only bless asks, so it is found on demand.
    warnings: Callable[[], Iterator[str]]


@dataclass(frozen=True)
class Source:
    """Reads columns by their exact names, and raises EngineError for what cannot be sent."""

    name: str
    table: Table
    # The columns of numbers that have been asked for.
    used: dict[str, Floats] = field(default_factory=dict)

    @property
    def times(self) -> Ints:
        return self.table.time.view(np.int64)

    def column(self, name: str) -> NDArray[Any]:
        if name not in self.table:
            raise EngineError(
                f"the table {self.name!r} has no column {name!r} among {listed(list(self.table))}; "
                f'name it with the option columns, like {{"{name}": "NAME"}}, or use the option '
                "vendor"
            )
        return self.table[name]

    def numbers(self, name: str, *, may_be_empty: bool = False) -> Floats:
        """An empty cell is NaN."""
        column = self.column(name)
        if column.dtype.kind not in "fiu":
            raise EngineError(f"the column {name!r} of the table {self.name!r} must hold numbers")
        values = self.used[name] = column.astype(np.float64, copy=False)
        if (is_unfit := np.isinf(values) if may_be_empty else ~np.isfinite(values)).any():
            is_empty = np.isnan(values[first(is_unfit)])
            raise self.refusal(is_unfit, f"{'no' if is_empty else 'an infinite'} {name}")
        return values

    def stated(self, name: str) -> tuple[Ints, Floats]:
        """The times and the numbers of the cells that are not empty."""
        values = self.numbers(name, may_be_empty=True)
        return self.times[~np.isnan(values)], values[~np.isnan(values)]

    def meanings(self, name: str, known: dict[str, Any]) -> list[Any]:
        """What each cell means, whether it is written in upper or lower case."""
        cells = self.column(name).tolist()
        meaning_of = {cell: known.get(str(cell).lower()) for cell in set(cells)}
        found = list(map(meaning_of.__getitem__, cells))
        if None in meaning_of.values():
            row, wanted = found.index(None), " or ".join(list(known)[:2])
            raise self.refusal(
                np.arange(len(cells)) == row, f"the {name} {cells[row]!r}, not {wanted}"
            )
        return found

    def symbols(self) -> list[Any]:
        """Each row's instrument, or nothing if no column names it."""
        name = next((each for each in self.table if squashed(each) in _SYMBOL_NAMES), None)
        return self.table[name].tolist() if name else []

    def require_one_instrument(self) -> None:
        named = sorted(each for each in set(self.symbols()) if isinstance(each, str) and each)
        if len(named) > 1:
            raise EngineError(
                f"the table {self.name!r} must be of one instrument, but has {listed(named, 5)}"
            )

    def show(self, rows: Mask) -> str:
        """`3 rows, first at 2024-01-01 05:00 UTC`."""
        count, time = np.count_nonzero(rows), show_nanoseconds(int(self.times[first(rows)]))
        return f"the row at {time}" if count == 1 else f"{count:,} rows, first at {time}"

    def refusal(self, rows: Mask, what: str) -> EngineError:
        time = show_nanoseconds(int(self.times[first(rows)]))
        return EngineError(f"the table {self.name!r} has a row at {time} with {what}")
