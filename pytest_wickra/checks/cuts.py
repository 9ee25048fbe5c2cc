"""Candles with the same past and another future."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from pytest_wickra.candles import Candles
from pytest_wickra.report.trades import Floats

# How far the bar at a cut moves from its open: far beyond any slippage.
_SWING = 0.2
_QUIVER = 1e-6


@dataclass(frozen=True)
class Cut:
    """The first bar that is changed."""

    bar: int
    # Whether the cut falls within the bar, just after its open. Its volume is then kept too,
    # since volume-based slippage and partial fills use it for a fill at the open.
    keeps_open: bool


# Within a cut bar the first three have one high and one low, and differ in the close alone.
Course = Literal["rise", "fall", "return", "lull"]


def swing(candles: Candles, bar: int) -> float:
    return _SWING * (abs(float(candles.open[bar])) or 1.0)


def with_future(candles: Candles, cut: Cut, course: Course) -> Candles:
    """The times stay. Prices leave the range of the whole series, so that its statistics move."""
    prices = np.stack([candles.open, candles.high, candles.low, candles.close])
    volume = candles.volume.copy()
    start = cut.bar + cut.keeps_open
    if start < len(candles):
        # Falling, the bars also come in reverse, which changes their returns too.
        order = slice(None, None, -1 if course == "fall" else 1)
        prices[:, start:] = _moved(prices[:, start:][:, order], prices, course != "fall")
        volume[start:] = volume[start:][order] * (0.25 if course == "fall" else 4)
    if cut.keeps_open:
        reach = swing(candles, cut.bar) * (_QUIVER if course == "lull" else 1)
        close = {"rise": reach, "fall": -reach}.get(course, 0.0)
        prices[:, cut.bar] = candles.open[cut.bar] + np.array([0, reach, -reach, close])
    return Candles(candles.time, prices[0], prices[1], prices[2], prices[3], volume)


def _moved(future: Floats, whole: Floats, upward: bool) -> Floats:
    lowest, highest, anchor = float(whole.min()), float(whole.max()), float(future[3, 0])
    if lowest > 0:
        return future * ((highest * 1.5 if upward else lowest / 1.5) / anchor)
    return future + (highest - lowest + 1) * (2 if upward else -2)
