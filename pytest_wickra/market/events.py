"""The kinds of event, and a block of them held as columns."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias

import msgspec
import numpy as np
from numpy.typing import NDArray

from pytest_wickra.market.portable import Ints

SIDES = ("sell", "buy")
# The second axis of every array of quotes.
BID, ASK = 0, 1
# Events of one kind: an array for each of their fields.
Columns: TypeAlias = dict[str, NDArray[Any]]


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


class MemberEvent(msgspec.Struct, tag="member", gc=False):
    timestamp_ms: int
    symbol: str
    time: int
    open: float
    high: float
    low: float
    close: float
    volume: float


class DerivEvent(msgspec.Struct, tag="deriv", gc=False):
    timestamp_ms: int
    funding_rate: float
    settled_rate: float
    mark_price: float
    index_price: float
    futures_price: float
    open_interest: float
    long_size: float
    short_size: float
    taker_buy_volume: float
    taker_sell_volume: float
    long_liquidation: float
    short_liquidation: float


# Events of one millisecond come in this order, so a candle comes after all that belongs to its bar
# and before all that belongs to the next.
KINDS: dict[str, type[msgspec.Struct]] = {
    "member": MemberEvent,
    "candle": CandleEvent,
    "book": BookEvent,
    "trade": TradeEvent,
    "deriv": DerivEvent,
}


@dataclass(frozen=True)
class EventBlock:
    """The events of a stretch of time."""

    # In the order of `KINDS`, without those that the manifest does not ask for. A trade's `side`
    # is a position in `SIDES`, and a book has a `price` and a `size` by update, side and level.
    by_kind: dict[str, Columns]

    @cached_property
    def order(self) -> NDArray[np.intp]:
        """Positions in the kinds laid end to end, in the order they happen."""
        return np.argsort(self._times_end_to_end(), kind="stable")

    @cached_property
    def timestamps(self) -> Ints:
        return self._times_end_to_end()[self.order]

    def dicts(self) -> list[dict[str, Any]]:
        events: list[dict[str, Any]] = msgspec.to_builtins(self._events())
        return events

    def json_lines(self) -> bytes:
        return msgspec.json.Encoder().encode_lines(self._events())

    def _times_end_to_end(self) -> Ints:
        return np.concatenate([columns["timestamp_ms"] for columns in self.by_kind.values()])

    def _events(self) -> list[msgspec.Struct]:
        events: list[msgspec.Struct] = []
        for kind, columns in self.by_kind.items():
            events += _books(columns) if kind == "book" else _structs(KINDS[kind], columns)
        return [events[position] for position in self.order.tolist()]


def _structs(kind: type[msgspec.Struct], columns: Columns) -> Iterator[msgspec.Struct]:
    values = {name: columns[name].tolist() for name in kind.__struct_fields__}
    if "side" in values:
        values["side"] = [SIDES[side] for side in values["side"]]
    return map(kind, *values.values())


def _books(columns: Columns) -> Iterator[msgspec.Struct]:
    depth = columns["price"].shape[-1]
    levels = list(map(Level, columns["price"].ravel().tolist(), columns["size"].ravel().tolist()))
    # Bids, asks, bids, asks...
    ladders = [levels[start : start + depth] for start in range(0, len(levels), depth)]
    return map(BookEvent, columns["timestamp_ms"].tolist(), ladders[0::2], ladders[1::2])


class EventStream(Iterator[dict[str, Any]]):
    """Events one by one, as dicts. The drivers take the same events a block at a time."""

    def __init__(self, blocks: Iterator[EventBlock]) -> None:
        self.blocks = blocks
        self._events = (event for block in blocks for event in block.dicts())

    def __next__(self) -> dict[str, Any]:
        return next(self._events)
