"""When each bar opens and ends, which decides what it may see."""

import re
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pytest_wickra.candles import Candles
from pytest_wickra.errors import EngineError
from pytest_wickra.support.dates import show_nanoseconds, ticks_per_second

Ints = NDArray[np.int64]

_DAY = 86_400
# The longest month stands for all where spacings are compared.
_SECONDS = {"s": 1, "m": 60, "min": 60, "h": 3600, "d": _DAY, "w": 7 * _DAY, "mo": 31 * _DAY}
# A month starts up to this much earlier in the east than in UTC.
_LARGEST_OFFSET = np.timedelta64(14, "h")
_TIMEFRAME = re.compile(rf"([1-9][0-9]{{0,5}})({'|'.join(_SECONDS)})")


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
