"""The order book: its best quotes, which trades need, and the levels behind them."""

from dataclasses import dataclass

import numpy as np

from pytest_wickra.market.draws import Channel, Draws
from pytest_wickra.market.grid import FLOOR_TICKS
from pytest_wickra.market.manifest import SimulationManifest, books_per_bar
from pytest_wickra.market.portable import Floats, Ints
from pytest_wickra.market.prices import Steps

# The second axis of every array of quotes.
BID, ASK = 0, 1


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
