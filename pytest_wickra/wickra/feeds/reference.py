"""`reference`: a bar gets the close of the second market's last bar that opened no later."""

from collections.abc import Iterable, Iterator

import numpy as np
from msgspec import Struct

from pytest_wickra.errors import EngineError
from pytest_wickra.support.dates import show_nanoseconds
from pytest_wickra.wickra.feeds.bar_times import BarTimes
from pytest_wickra.wickra.feeds.source import Feed, Source


class _Candle(Struct, gc=False):
    time: int
    open: float
    high: float
    low: float
    close: float


def reference_feed(source: Source, bars: BarTimes) -> Feed:
    source.require_one_instrument()
    times, closes = source.stated("close")
    is_at_odds = (np.diff(times) == 0) & (np.diff(closes) != 0)
    if is_at_odds.any():
        raise source.refusal(source.times == times[1:][is_at_odds][0], "a second close")
    rows = np.searchsorted(times, bars.opens, side="right") - 1
    if rows[0] < 0:
        start = f"starts at {show_nanoseconds(int(times[0]))}" if len(times) else "has no close"
        raise EngineError(
            f"the table 'reference' {start}, and the engine needs a close for every bar from "
            f'{show_nanoseconds(int(bars.opens[0]))} on; give the case a "window" that both cover'
        )

    def doubts() -> Iterator[str]:
        if (is_stale := times[rows] != bars.opens).any():
            yield f"no bar opens at the same time, so an earlier one is used: {bars.show(is_stale)}"

    return Feed(closes[rows].tolist(), doubts)


def as_candles(closes: Iterable[float]) -> list[_Candle]:
    """A step takes a number. A batch takes a candle, of which it reads the close alone."""
    return [_Candle(0, close, close, close, close) for close in closes]
