"""Adding trades up into candles."""

import numpy as np

from pytest_wickra.candles import Candles
from pytest_wickra.market.grid import Grid
from pytest_wickra.market.manifest import SimulationManifest
from pytest_wickra.market.portable import Ints
from pytest_wickra.market.trades import SimulatedTrades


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
