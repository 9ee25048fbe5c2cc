"""The simulator itself: it runs the price path, the book, the order flow and the bars in step."""

from collections.abc import Collection, Iterable, Iterator

import numpy as np

from pytest_wickra.data.candles import COLUMNS, Candles
from pytest_wickra.market.events import KINDS, Columns, EventBlock, EventStream
from pytest_wickra.market.manifest import SimulationManifest, trades_per_book
from pytest_wickra.market.portable import Grid, Ints
from pytest_wickra.market.prices import PricePath
from pytest_wickra.market.related import MemberMarket, PerpetualMarket, member_bars
from pytest_wickra.market.trading import BarBuilder, Book, OrderFlow, Quotes, SimulatedTrades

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

    def stream(self) -> EventStream:
        """Every event as a dict, in the order they happen."""
        return EventStream(_blocks(self._config, KINDS, self._block_size))

    def candles(self) -> Candles:
        """The candles of `stream()`, without the cost of building books and events."""
        return join_candles(candle_blocks(self._config, self._block_size))


def candle_blocks(config: SimulationManifest, block_size: int = LARGE_BLOCK) -> Iterator[Candles]:
    """A manifest's candles in pieces, some of which may be empty."""
    for block in _blocks(config, ["candle"], block_size):
        yield Candles(*(block.by_kind["candle"][name] for name in COLUMNS))


def simulate_kinds(config: SimulationManifest, kinds: Collection[str]) -> dict[str, Columns]:
    """All events of these kinds, which the manifest must have, without the cost of the others."""
    blocks = list(_blocks(config, kinds, LARGE_BLOCK))
    # Each kind's blocks are let go before the next kind is joined.
    return {kind: _joined([block.by_kind.pop(kind) for block in blocks]) for kind in kinds}


def join_candles(blocks: Iterable[Candles]) -> Candles:
    parts = (block.columns() for block in blocks)
    return Candles(*map(np.concatenate, zip(*parts, strict=True)))


def _joined(parts: list[Columns]) -> Columns:
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def _blocks(
    config: SimulationManifest, kinds: Collection[str], block_size: int
) -> Iterator[EventBlock]:
    market, depth = _Market(config, kinds), config.book_depth if "book" in kinds else 1
    size = 1 + int(block_size / (2 * depth + trades_per_book(config) + len(config.members)))
    interval = config.book_update_interval_ms
    updates = len(range(0, config.duration_seconds * 1000, interval))
    for first in range(0, updates, size):
        yield market.events(np.arange(first, min(first + size, updates), dtype=np.int64) * interval)


class _Market:
    """The state of one run. Each call goes on from the book updates of the call before."""

    def __init__(self, manifest: SimulationManifest, kinds: Collection[str]) -> None:
        self._manifest = manifest
        self._kinds = set(kinds)
        self._path = PricePath(manifest)
        self._book = Book(manifest)
        self._orders = OrderFlow(manifest)
        self._bars = BarBuilder(manifest)
        self._members = [MemberMarket(manifest, at) for at in range(len(manifest.members))]
        self._perpetual = manifest.perpetual and PerpetualMarket(manifest, manifest.perpetual)
        self._prices = Grid.of(manifest.tick_size)
        self._sizes = Grid.of(manifest.lot_size)

    def events(self, elapsed_ms: Ints) -> EventBlock:
        """`elapsed_ms` counts from the start to each book update."""
        steps = self._path.advance(elapsed_ms)
        quotes = self._book.quote(steps)
        next_update = int(elapsed_ms[-1]) + self._manifest.book_update_interval_ms
        end = min(next_update, self._manifest.duration_seconds * 1000)
        found = {}
        if self._members and "member" in self._kinds:
            found["member"] = member_bars(
                self._manifest, [each.advance(end, steps) for each in self._members]
            )
        if "book" in self._kinds:
            found["book"] = self._book_columns(elapsed_ms, quotes)
        if self._kinds & {"candle", "trade", "deriv"}:
            found |= self._traded(end, self._orders.trade(steps, quotes))
        return EventBlock({kind: found[kind] for kind in KINDS if kind in found})

    def _traded(self, end: int, trades: SimulatedTrades) -> dict[str, Columns]:
        """The kinds that follow from the trades."""
        found: dict[str, Columns] = {}
        if "trade" in self._kinds:
            found["trade"] = {
                "timestamp_ms": self._manifest.start_time * 1000 + trades.elapsed_ms,
                "price": self._prices.values(trades.ticks),
                "size": self._sizes.values(trades.lots),
                "side": trades.is_buy.view(np.int8),
            }
        if self._kinds & {"candle", "deriv"}:
            candles = self._bars.close_until(end, trades)
            closed_ms = (candles.time + self._manifest.bar_seconds) * 1000
            bars = dict(zip(COLUMNS, candles.columns(), strict=True))
            found["candle"] = {"timestamp_ms": closed_ms, **bars}
            if self._perpetual and "deriv" in self._kinds:
                found["deriv"] = self._perpetual.advance(end, trades, candles)
        return found

    def _book_columns(self, elapsed_ms: Ints, quotes: Quotes) -> Columns:
        ticks, lots = self._book.deepen(quotes)
        return {
            "timestamp_ms": self._manifest.start_time * 1000 + elapsed_ms,
            "price": self._prices.values(ticks),
            "size": self._sizes.values(lots),
        }
