"""From the mid price to candles: the book's quotes, the orders that meet them, and their bars."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pytest_wickra.data.candles import Candles
from pytest_wickra.market.events import ASK, BID
from pytest_wickra.market.manifest import SimulationManifest, books_per_bar
from pytest_wickra.market.portable import (
    FLOOR_TICKS,
    Channel,
    Draws,
    Floats,
    Grid,
    Ints,
    running_sum,
)
from pytest_wickra.market.prices import Steps


@dataclass(frozen=True)
class Quotes:
    """The best bid and ask at each book update."""

    ticks: Ints
    lots: Ints
    # The mean number of orders that arrive before the next update.
    order_rate: Floats
    typical_lots: Floats


class Book:
    def __init__(self, manifest: SimulationManifest) -> None:
        self._manifest = manifest
        self._bursts = Draws(manifest.seed, Channel.BURST)
        # With a generator for each level, a shallow book is the top of a deeper one.
        self._levels = [
            Draws(manifest.seed, Channel.BOOK_LEVEL, level) for level in range(manifest.book_depth)
        ]

    def quote(self, steps: Steps) -> Quotes:
        manifest = self._manifest
        wanted_spread = steps.mid_ticks * steps.activity * (manifest.initial_spread_bps / 10_000)
        spread = np.maximum(np.rint(wanted_spread), 1)
        bid = np.maximum(np.rint(steps.mid_ticks - spread / 2), FLOOR_TICKS)
        ticks = np.stack((bid, bid + spread), axis=1).astype(np.int64)

        rate = steps.activity * (manifest.trade_intensity_base / books_per_bar(manifest))
        in_burst = self._bursts.uniform(len(rate)) < manifest.burst_probability
        rate[in_burst] *= manifest.burst_intensity_factor
        # Enough for the orders that are expected, so that few find their level used up.
        typical_lots = manifest.mean_trade_lots * (5 + 3 * rate)
        return Quotes(ticks, self._lots(0, typical_lots), rate, typical_lots)

    def deepen(self, quotes: Quotes) -> tuple[Ints, Ints]:
        """Ticks and lots by update, side and level. Levels are a tick apart and grow outwards."""
        levels = range(self._manifest.book_depth)
        # Level by level in memory, since NumPy is slow along a short axis and a table wants it so.
        ticks = np.ascontiguousarray(quotes.ticks.T) + np.outer(levels, [-1, 1])[:, :, np.newaxis]
        behind = [self._lots(level, quotes.typical_lots * (1 + level / 4)) for level in levels[1:]]
        return ticks.T, np.array([lots.T for lots in (quotes.lots, *behind)]).T

    def _lots(self, level: int, typical: Floats) -> Ints:
        variation = 0.5 + self._levels[level].uniform_pairs(len(typical))
        variation[:, BID] *= typical
        variation[:, ASK] *= typical
        lots: Ints = variation.astype(np.int64)
        return lots


@dataclass(frozen=True)
class SimulatedTrades:
    elapsed_ms: Ints
    ticks: Ints
    lots: Ints
    is_buy: NDArray[np.bool_]


class OrderFlow:
    """Orders arrive as a Poisson process of rate 1 on a clock that runs at the order rate."""

    def __init__(self, manifest: SimulationManifest) -> None:
        self._manifest = manifest
        self._waits = Draws(manifest.seed, Channel.ARRIVAL)
        self._sides = Draws(manifest.seed, Channel.SIDE)
        self._sizes = Draws(manifest.seed, Channel.TRADE_SIZE)
        self._clock = 0.0
        # Arrivals that are drawn but not yet due. There is always at least one.
        self._pending = self._waits.exponential(1)

    def trade(self, steps: Steps, quotes: Quotes) -> SimulatedTrades:
        manifest = self._manifest
        clock = running_sum(self._clock, quotes.order_rate)
        arrivals = self._arrivals_before(clock[-1])
        orders_by_step = np.diff(np.searchsorted(arrivals, clock))
        step = np.repeat(np.arange(len(orders_by_step), dtype=np.int64), orders_by_step)

        share_of_step = (arrivals - clock.take(step)) / np.diff(clock).take(step)
        interval = manifest.book_update_interval_ms
        delay = np.minimum(share_of_step * interval, interval - 1).astype(np.int64)
        elapsed_ms = steps.elapsed_ms.take(step) + delay

        # Buying goes before a rise and selling before a fall: the next book answers the flow.
        buy_chance = 0.5 + 0.1 * np.clip(steps.shock, -2, 2)
        is_buy = self._sides.uniform(len(step)) < buy_chance.take(step)
        extra_lots = self._sizes.exponential(len(step)) * (manifest.mean_trade_lots - 1)
        wanted = (extra_lots + 1.5).astype(np.int64)

        quote = 2 * step + is_buy  # A position in the quotes laid flat: bid, ask, bid, ask...
        lots = _filled(wanted, quote, quotes.lots.ravel())
        made = (lots > 0) & (elapsed_ms < manifest.duration_seconds * 1000)
        return SimulatedTrades(
            elapsed_ms[made], quotes.ticks.take(quote[made]), lots[made], is_buy[made]
        )

    def _arrivals_before(self, moment: float) -> Floats:
        pending = self._pending
        while pending[-1] < moment:
            waits = self._waits.exponential(int(moment - pending[-1]) + 256)
            pending = np.concatenate((pending[:-1], running_sum(pending[-1], waits)))
        due = np.searchsorted(pending, moment)
        self._clock, self._pending = moment, pending[due:]
        return pending[:due]


def _filled(wanted: Ints, quote: Ints, offered: Ints) -> Ints:
    """Each order gets what it wants, or what earlier ones have left of its quote."""
    demand = np.zeros_like(offered)
    np.add.at(demand, quote, wanted)
    # Few quotes run out, so only their orders are put in line, by quote and then by time.
    contested = np.flatnonzero((demand > offered).take(quote))
    line = contested[np.argsort(quote[contested], kind="stable")]
    ahead = np.cumsum(wanted[line]) - wanted[line]
    ahead -= ahead[np.searchsorted(quote[line], quote[line])]
    filled = wanted.copy()
    filled[line] = np.clip(offered[quote[line]] - ahead, 0, wanted[line])
    return filled


class BarBuilder:
    """A bar without trades has the last close for all four prices, and no volume."""

    def __init__(self, manifest: SimulationManifest) -> None:
        self._manifest = manifest
        self._prices = Grid.of(manifest.tick_size)
        self._sizes = Grid.of(manifest.lot_size)
        self._next_bar = 0
        self._last_close = round(self._prices.steps(manifest.initial_mid))
        # The bar still open, as at most four trades that add up to what it has seen.
        self._open_ticks = self._open_lots = np.empty(0, dtype=np.int64)

    def close_until(self, elapsed_ms: int, trades: SimulatedTrades) -> Candles:
        """The bars that have ended by `elapsed_ms`, given the trades since the last call."""
        bar_ms = self._manifest.bar_seconds * 1000
        bars = np.arange(self._next_bar, elapsed_ms // bar_ms, dtype=np.int64)
        self._next_bar += len(bars)
        ticks = np.concatenate((self._open_ticks, trades.ticks))
        lots = np.concatenate((self._open_lots, trades.lots))
        ends = np.searchsorted(trades.elapsed_ms, (bars + 1) * bar_ms) + len(self._open_ticks)
        closed = ends[-1] if len(bars) else 0
        self._keep_open(ticks[closed:], lots[closed:])

        close = np.concatenate(([self._last_close], ticks[:closed]))[ends]
        self._last_close = close[-1] if len(bars) else self._last_close
        open_, high, low, volume = close.copy(), close.copy(), close.copy(), np.zeros_like(close)
        counts = np.diff(ends, prepend=0)
        traded = counts > 0
        starts = (ends - counts)[traded]
        open_[traded] = ticks[starts]
        high[traded] = np.maximum.reduceat(ticks[:closed], starts)
        low[traded] = np.minimum.reduceat(ticks[:closed], starts)
        volume[traded] = np.add.reduceat(lots[:closed], starts)

        return Candles(
            time=self._manifest.start_time + bars * self._manifest.bar_seconds,
            open=self._prices.values(open_),
            high=self._prices.values(high),
            low=self._prices.values(low),
            close=self._prices.values(close),
            volume=self._sizes.values(volume),
        )

    def _keep_open(self, ticks: Ints, lots: Ints) -> None:
        if len(ticks) > 4:
            ticks = np.array([ticks[0], ticks.max(), ticks.min(), ticks[-1]])
            lots = np.array([lots.sum(), 0, 0, 0], dtype=np.int64)
        self._open_ticks, self._open_lots = ticks, lots
