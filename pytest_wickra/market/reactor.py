"""The simulator itself: it runs the price path, the book, the order flow and the bars in step."""

from collections.abc import Iterable, Iterator
from copy import deepcopy

import numpy as np

from pytest_wickra.candles import COLUMNS, Candles
from pytest_wickra.market.bars import BarBuilder
from pytest_wickra.market.book import Book, Quotes
from pytest_wickra.market.events import EventBlock, EventStream
from pytest_wickra.market.grid import Grid
from pytest_wickra.market.manifest import SimulationManifest, trades_per_book
from pytest_wickra.market.portable import Ints
from pytest_wickra.market.prices import PricePath
from pytest_wickra.market.trades import OrderFlow, Trades

# Trades and book levels to a block: enough to pay for a NumPy call, few enough for the CPU's cache.
_ITEMS_PER_BLOCK = 24_000


class HyperSynthReactor:
    """The market that a manifest describes. Every run of it starts afresh from the seed.

    `block_size` is the number of book updates computed at a time. It changes no result.
    """

    def __init__(self, config: SimulationManifest, *, block_size: int | None = None) -> None:
        if not isinstance(config, SimulationManifest):
            raise TypeError(f"config must be a SimulationManifest, not {type(config).__name__}")
        if block_size is not None and block_size < 1:
            raise ValueError(f"block_size must be at least 1, not {block_size}")
        self._config = config
        self._block_size = block_size
        self._seeded = _Market(config)

    def stream(self) -> EventStream:
        """Every book update, trade and closed candle as a dict, in the order they happen."""
        market = deepcopy(self._seeded)
        return EventStream(map(market.events, self._update_times(2 * self._config.book_depth)))

    def candles(self) -> Candles:
        """The candles of `stream()`, without the cost of building books and events."""
        return join_candles(self._candle_blocks())

    def _candle_blocks(self) -> Iterator[Candles]:
        return map(deepcopy(self._seeded).candles, self._update_times(levels=2))

    def _update_times(self, levels: int) -> Iterator[Ints]:
        """Milliseconds from the start to each book update, a block at a time."""
        config = self._config
        size = self._block_size or 1 + int(_ITEMS_PER_BLOCK / (levels + trades_per_book(config)))
        interval = config.book_update_interval_ms
        updates = len(range(0, config.duration_seconds * 1000, interval))
        for first in range(0, updates, size):
            yield np.arange(first, min(first + size, updates), dtype=np.int64) * interval


def join_candles(blocks: Iterable[Candles]) -> Candles:
    parts = [Candles(*(np.empty(0) for _ in COLUMNS)), *filter(len, blocks)]  # type: ignore[arg-type]
    return Candles(*(np.concatenate([getattr(part, name) for part in parts]) for name in COLUMNS))


class _Market:
    """The state of one run. Each call goes on from the book updates of the call before."""

    def __init__(self, manifest: SimulationManifest) -> None:
        self._manifest = manifest
        self._path = PricePath(manifest)
        self._book = Book(manifest)
        self._orders = OrderFlow(manifest)
        self._bars = BarBuilder(manifest)
        self._prices = Grid.of(manifest.tick_size)
        self._sizes = Grid.of(manifest.lot_size)

    def candles(self, elapsed_ms: Ints) -> Candles:
        _, _, candles = self._advance(elapsed_ms)
        return candles

    def events(self, elapsed_ms: Ints) -> EventBlock:
        quotes, trades, candles = self._advance(elapsed_ms)
        ticks, lots = self._book.deepen(quotes)
        start_ms = self._manifest.start_time * 1000
        return EventBlock(
            candle_times=(candles.time + self._manifest.bar_seconds) * 1000,
            candles=candles,
            book_times=start_ms + elapsed_ms,
            book_prices=self._prices.values(ticks),
            book_sizes=self._sizes.values(lots),
            trade_times=start_ms + trades.elapsed_ms,
            trade_prices=self._prices.values(trades.ticks),
            trade_sizes=self._sizes.values(trades.lots),
            trade_is_buy=trades.is_buy,
        )

    def _advance(self, elapsed_ms: Ints) -> tuple[Quotes, Trades, Candles]:
        steps = self._path.advance(elapsed_ms)
        quotes = self._book.quote(steps)
        trades = self._orders.trade(steps, quotes)
        next_update = int(elapsed_ms[-1]) + self._manifest.book_update_interval_ms
        end = min(next_update, self._manifest.duration_seconds * 1000)
        return quotes, trades, self._bars.close_until(end, trades)
