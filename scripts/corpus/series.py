"""Candles from integer arithmetic alone, which gives the same bytes on every machine."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from pytest_wickra.data.candles import Candles

WALK = "walk.csv"
SHORT_WALK = "walk-short.csv"
TRENDS = "trends.csv"
RETURNS = "returns.csv"
STEPS = "steps.csv"

START = 1_705_708_800  # 20 January 2024, so that a few hundred hours cross a turn of the month.
HOUR = 3600

Dice: TypeAlias = Callable[[int, int], int]


class Bar(NamedTuple):
    """Prices in ticks."""

    open: int
    high: int
    low: int
    close: int
    volume: int = 100


class Phase(NamedTuple):
    """A stretch of a walk. Each bar moves by `drift`, give or take `noise`, in ticks."""

    bars: int
    drift: int
    noise: int


# Long runs saturate oscillators, swings above 5% confirm pivots, and calm sets off squeezes.
_PHASES = (
    Phase(30, 0, 150),
    Phase(14, 80, 130),
    Phase(12, -90, 160),
    Phase(40, 55, 80),
    Phase(24, 0, 25),
    Phase(8, -170, 320),
    Phase(10, 110, 200),
    Phase(42, -55, 80),
    Phase(20, 0, 6),
    Phase(12, 100, 140),
    Phase(44, 0, 240),
)
# Trends that stall, so that DeMark counts are deferred as well as completed.
_TREND_PHASES = (
    Phase(14, 90, 110),
    Phase(22, 25, 130),
    Phase(28, 0, 170),
    Phase(14, -90, 110),
    Phase(22, -25, 130),
    Phase(28, 0, 170),
)
# Prices keep coming back, since an order that is never reached blocks all later ones.
_STEP_PHASES = (Phase(15, 0, 4), Phase(15, -1, 4), Phase(15, 1, 4), Phase(15, 0, 3))


def datasets() -> dict[str, Candles]:
    long_walk = list(walk(seed=1, start=10_000, phases=_PHASES * 2))
    trends = list(walk(seed=3, start=10_000, phases=_TREND_PHASES * 8))
    coarse = list(walk(seed=7, start=200, phases=_STEP_PHASES * 2))
    return {
        WALK: to_candles(long_walk, 100, _hours_in_milliseconds(len(long_walk))),
        SHORT_WALK: to_candles(long_walk[:160], 100),
        TRENDS: to_candles(trends, 100, _hours_in_milliseconds(len(trends), step=6)),
        RETURNS: to_candles(list(_returns(seed=2, bars=256)), 100),
        # Half-point ticks make prices tie, which is all that tells `ge` from `gt`.
        STEPS: to_candles(coarse, 2),
    }


def dice(seed: int) -> Dice:
    """`roll(low, high)`, both included, from a linear congruential generator."""
    state = seed

    def roll(low: int, high: int) -> int:
        nonlocal state
        state = (state * 6364136223846793005 + 1442695040888963407) % 2**64
        return low + (state >> 33) % (high - low + 1)

    return roll


def walk(seed: int, start: int, phases: Iterable[Phase]) -> Iterator[Bar]:
    """With the accidents of real data: gaps, equal closes, bars with no range and no volume."""
    roll = dice(seed)
    close = start
    for bars, drift, noise in phases:
        for _ in range(bars):
            if roll(1, 60) == 1:
                yield Bar(close, close, close, close, volume=0)
                continue
            open_ = close + (roll(-noise, noise) if roll(1, 4) == 1 else 0)
            close = close if roll(1, 30) == 1 else open_ + drift + roll(-noise, noise)
            high = max(open_, close) + roll(0, noise // 2)
            low = min(open_, close) - roll(0, noise // 2)
            yield Bar(open_, high, low, close, roll(20, 200) * (4 if roll(1, 15) == 1 else 1))


def to_candles(
    bars: Sequence[Bar], ticks_per_unit: int, times: Sequence[int] | None = None
) -> Candles:
    """Hourly unless `times` are given. One division makes each price a short decimal."""
    table = np.array(bars, dtype=np.float64)
    time = np.array(times or range(START, START + HOUR * len(bars), HOUR), dtype=np.int64)
    open_, high, low, close = table[:, :4].T / ticks_per_unit
    return Candles(time, open_, high, low, close, table[:, 4])


def _hours_in_milliseconds(bars: int, step: int = 1) -> list[int]:
    return [(START + HOUR * step * bar) * 1000 for bar in range(bars)]


def _returns(seed: int, bars: int) -> Iterator[Bar]:
    """Closes of either sign, for ratios that take each close for a return.

    Opens stay near 100, since the engine fills no order at a negative price.
    """
    roll = dice(seed)
    for _ in range(bars):
        open_ = roll(9_000, 11_000)
        close = 0 if roll(1, 25) == 1 else roll(-40, 45)
        yield Bar(open_, open_, close, close)
