"""The three kinds of event, and a block of them held as columns."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from pytest_wickra.candles import Candles
from pytest_wickra.market.portable import Floats, Ints

SIDES = ("sell", "buy")


class Level(msgspec.Struct, gc=False):
    price: float
    size: float


class CandleEvent(msgspec.Struct, tag="candle", gc=False):
    timestamp_ms: int
    time: int
    open: float
    high: float
    low: float
    close: float
    volume: float


class BookEvent(msgspec.Struct, tag="book", gc=False):
    timestamp_ms: int
    bids: list[Level]
    asks: list[Level]


class TradeEvent(msgspec.Struct, tag="trade", gc=False):
    timestamp_ms: int
    price: float
    size: float
    side: str


# Events of one millisecond come in this order: a bar closes, the book moves, orders trade.
KINDS: dict[str, type[msgspec.Struct]] = {
    "candle": CandleEvent,
    "book": BookEvent,
    "trade": TradeEvent,
}


@dataclass(frozen=True)
class EventBlock:
    """The events of a stretch of time. Book prices and sizes are by update, side and level."""

    candle_times: Ints
    candles: Candles
    book_times: Ints
    book_prices: Floats
    book_sizes: Floats
    trade_times: Ints
    trade_prices: Floats
    trade_sizes: Floats
    trade_is_buy: NDArray[np.bool_]

    @property
    def times_by_kind(self) -> tuple[Ints, Ints, Ints]:
        return self.candle_times, self.book_times, self.trade_times

    @cached_property
    def order(self) -> NDArray[np.intp]:
        """Positions in candles, books and trades laid end to end, in the order they happen."""
        return np.argsort(np.concatenate(self.times_by_kind), kind="stable")

    @cached_property
    def timestamps(self) -> Ints:
        return np.concatenate(self.times_by_kind)[self.order]

    def dicts(self) -> list[dict[str, Any]]:
        events: list[dict[str, Any]] = msgspec.to_builtins(self._events())
        return events

    def json_lines(self) -> bytes:
        return msgspec.json.Encoder().encode_lines(self._events())

    def _events(self) -> list[msgspec.Struct]:
        candle_columns = (column.tolist() for column in self.candles.columns())
        trade_columns = (self.trade_times, self.trade_prices, self.trade_sizes)
        sides = [SIDES[is_buy] for is_buy in self.trade_is_buy.tolist()]
        ladders = self._ladders()
        events = [
            *map(CandleEvent, self.candle_times.tolist(), *candle_columns),
            *map(BookEvent, self.book_times.tolist(), ladders[0::2], ladders[1::2]),
            *map(TradeEvent, *(column.tolist() for column in trade_columns), sides),
        ]
        return [events[position] for position in self.order.tolist()]

    def _ladders(self) -> list[list[Level]]:
        """Bids, asks, bids, asks..."""
        depth = self.book_prices.shape[-1]
        prices, sizes = self.book_prices.ravel().tolist(), self.book_sizes.ravel().tolist()
        levels = list(map(Level, prices, sizes))
        return [levels[start : start + depth] for start in range(0, len(levels), depth)]


class EventStream(Iterator[dict[str, Any]]):
    """Events one by one, as dicts. The drivers take the same events a block at a time."""

    def __init__(self, blocks: Iterator[EventBlock]) -> None:
        self.blocks = blocks
        self._events = (event for block in blocks for event in block.dicts())

    def __next__(self) -> dict[str, Any]:
        return next(self._events)
