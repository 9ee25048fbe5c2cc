"""The simulator itself: it runs the price path, the book, the order flow and the bars in step."""

from collections.abc import Iterable, Iterator
from copy import deepcopy

import numpy as np

from pytest_wickra.candles import Candles
from pytest_wickra.market.bars import BarBuilder
from pytest_wickra.market.book import Book, Quotes
from pytest_wickra.market.events import EventBlock, EventStream
from pytest_wickra.market.grid import Grid
from pytest_wickra.market.manifest import SimulationManifest, trades_per_book
from pytest_wickra.market.portable import Ints
from pytest_wickra.market.prices import PricePath
from pytest_wickra.market.trades import OrderFlow, SimulatedTrades

# Large blocks cost less per event; small ones keep a stream from pausing while one is made.
LARGE_BLOCK = 200_000
SMALL_BLOCK = 12_000


class HyperSynthReactor:
    """The market that a manifest describes. Every run of it starts afresh from the seed.

    `block_size` is about how many trades and book levels are computed at a time. It changes no
    result.
    """

    def __init__(self, config: SimulationManifest, *, block_size: int = LARGE_BLOCK) -> None:
        if not isinstance(config, SimulationManifest):
            raise TypeError(f"config must be a SimulationManifest, not {type(config).__name__}")
        if block_size < 1:
            raise ValueError(f"block_size must be at least 1, not {block_size}")
        self._config = config
        self._block_size = block_size
        self._seeded = _Market(config)

    def stream(self) -> EventStream:
        """Every book update, trade and closed candle as a dict, in the order they happen."""
        times = _update_times(self._config, self._block_size, self._config.book_depth)
        return EventStream(map(deepcopy(self._seeded).events, times))

    def candles(self) -> Candles:
        """The candles of `stream()`, without the cost of building books and events."""
        return join_candles(candle_blocks(self._config, self._block_size))


def candle_blocks(config: SimulationManifest, block_size: int = LARGE_BLOCK) -> Iterator[Candles]:
    """A manifest's candles in pieces, some of which may be empty."""
    return map(_Market(config).candles, _update_times(config, block_size, depth=1))


def join_candles(blocks: Iterable[Candles]) -> Candles:
    parts = (block.columns() for block in blocks)
    return Candles(*map(np.concatenate, zip(*parts, strict=True)))


def _update_times(config: SimulationManifest, block_size: int, depth: int) -> Iterator[Ints]:
    """Milliseconds from the start to each book update, a block at a time."""
    size = 1 + int(block_size / (2 * depth + trades_per_book(config)))
    interval = config.book_update_interval_ms
    updates = len(range(0, config.duration_seconds * 1000, interval))
    for first in range(0, updates, size):
        yield np.arange(first, min(first + size, updates), dtype=np.int64) * interval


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

    def _advance(self, elapsed_ms: Ints) -> tuple[Quotes, SimulatedTrades, Candles]:
        steps = self._path.advance(elapsed_ms)
        quotes = self._book.quote(steps)
        trades = self._orders.trade(steps, quotes)
        next_update = int(elapsed_ms[-1]) + self._manifest.book_update_interval_ms
        end = min(next_update, self._manifest.duration_seconds * 1000)
        return quotes, trades, self._bars.close_until(end, trades)
