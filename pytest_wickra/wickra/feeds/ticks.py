"""The feeds `trades` and `books`, which have many prices and sizes to a bar."""

from collections.abc import Iterator
from itertools import chain, islice
from typing import Any

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from pytest_wickra.data.candles import Candles
from pytest_wickra.data.names import BOOK_ROLE
from pytest_wickra.data.notes import Mask
from pytest_wickra.errors import EngineError
from pytest_wickra.wickra.feeds.source import BarTimes, Feed, Floats, Ints, Source
from pytest_wickra.wickra.strategy import Needs

_ROWS_AT_A_TIME = 2**12


class _Level(Struct, gc=False):
    price: float
    size: float


class _Trade(_Level, gc=False):
    side: str


def trades_feed(source: Source, bars: BarTimes, candles: Candles) -> Feed:
    """A bar gets the trades before its end that no earlier bar got."""
    source.require_one_instrument()
    price, size = source.numbers("price"), source.numbers("size")
    side = np.array(source.meanings("side", {"buy": "buy", "sell": "sell"}), object)
    bounds = np.searchsorted(source.times, np.concatenate((bars.opens[:1], bars.ends)))

    def warnings() -> Iterator[str]:
        is_invalid = (price <= 0) | (size < 0)
        is_invalid[: bounds[0]] = is_invalid[bounds[-1] :] = False
        if is_invalid.any():
            yield (
                "the engine drops a trade whose price is not above 0 or whose size is negative: "
                + source.show(is_invalid)
            )
        # Only candles that have volumes can confirm that nothing was traded.
        was_quiet = (candles.volume == 0) & candles.volume.any()
        if (is_empty := (np.diff(bounds) == 0) & ~was_quiet).any():
            yield f"no trades, and so no value: {bars.show(is_empty)}"

    used = slice(bounds[0], bounds[-1])
    return Feed(_grouped(_Trade, np.diff(bounds), price[used], size[used], side[used]), warnings)


class _Book(Struct, gc=False):
    bids: list[_Level]
    asks: list[_Level]


class _Side(Struct, frozen=True):
    """By bar and level, with NaN where there is no such level."""

    prices: Floats
    sizes: Floats

    def ladders(self) -> Iterator[list[_Level]]:
        is_there = ~np.isnan(self.prices)
        return _grouped(_Level, is_there.sum(axis=1), self.prices[is_there], self.sizes[is_there])

    @property
    def best(self) -> Floats:
        return self.prices[:, 0]


def books_feed(source: Source, bars: BarTimes, needs: Needs) -> Feed:
    """A bar gets the last snapshot before its end, or else the one in force at its open."""
    rows, bids, asks = _books_of_bars(source, bars, needs)

    def warnings() -> Iterator[str]:
        # No order can be filled at the first open, so that bar needs no book for it.
        is_missing = (rows < 0) & (np.arange(len(bars)) >= needs.takes_opening_book)
        if is_missing.any():
            yield f"no book yet, and so no value and no slippage: {bars.show(is_missing)}"
        if (is_dropped := (rows >= 0) & ~_is_valid(bids, asks)).any():
            yield (
                "the engine drops a book that is crossed, locked, unsorted or one-sided, or has a "
                f"price that is not above 0 or a negative size: {bars.show(is_dropped)}"
            )
        if (is_repeated := np.append(False, np.diff(rows) == 0) & (rows >= 0)).any():
            yield f"no new book, so the one before is repeated: {bars.show(is_repeated)}"

    return Feed(map(_Book, bids.ladders(), asks.ladders()), warnings)


def charged_spreads(source: Source, bars: BarTimes, needs: Needs) -> Floats:
    """Half of each bar's spread over its mid, and 0 where the engine has no book."""
    _, bids, asks = _books_of_bars(source, bars, needs)
    spreads, is_valid = np.zeros(len(bars)), _is_valid(bids, asks)
    return np.divide(asks.best - bids.best, asks.best + bids.best, out=spreads, where=is_valid)


def _books_of_bars(source: Source, bars: BarTimes, needs: Needs) -> tuple[Ints, _Side, _Side]:
    """With each bar's row, which is -1 before the first."""
    source.require_one_instrument()
    if "bid_price_0" in source.table:
        raise EngineError(
            "the table 'books' has the column 'bid_price_0', but the best level is 1, so that one "
            'would be lost; name the levels with the option columns, like {"bid_price_1": '
            '"bid_price_0"}'
        )
    last_moments = bars.opens if needs.takes_opening_book else bars.ends - 1
    rows = np.searchsorted(source.times, last_moments, side="right") - 1
    return rows, _side(source, "bid", rows), _side(source, "ask", rows)


def _side(source: Source, side: str, rows: Ints) -> _Side:
    roles = filter(None, map(BOOK_ROLE.fullmatch, source.table))
    depth = max((int(role[3]) for role in roles if role[1] == side), default=1)
    prices, sizes = np.full((2, depth, len(rows)), np.nan)
    has_book, is_cut = rows >= 0, np.zeros(len(source.table), bool)
    for at in range(depth):
        price_name, size_name = f"{side}_price_{at + 1}", f"{side}_size_{at + 1}"
        price = source.numbers(price_name, may_be_empty=True)
        size = source.numbers(size_name, may_be_empty=True)
        is_empty = np.isnan(price)
        if (is_half := is_empty != np.isnan(size)).any():
            raise source.refusal(is_half, f"only one of {price_name} and {size_name}")
        if (is_adrift := is_cut & ~is_empty).any():
            raise source.refusal(is_adrift, f"{price_name}, but an empty level before it")
        is_cut = is_empty
        prices[at][has_book], sizes[at][has_book] = price[rows[has_book]], size[rows[has_book]]
    return _Side(prices.T, sizes.T)


def _is_valid(bids: _Side, asks: _Side) -> Mask:
    """Comparisons with NaN are false, so a missing level is no fault and a missing side is."""
    faults = [np.diff(bids.prices) >= 0, np.diff(asks.prices) <= 0]
    faults += [fault for side in (bids, asks) for fault in (side.prices <= 0, side.sizes < 0)]
    is_valid: Mask = (bids.best < asks.best) & ~np.hstack(faults).any(axis=1)
    return is_valid


def _grouped(kind: type[_Level], counts: Ints, *columns: NDArray[Any]) -> Iterator[list[_Level]]:
    """A list for each of `counts`. The rows are made as they are taken, which saves memory."""
    pieces = (slice(at, at + _ROWS_AT_A_TIME) for at in range(0, len(columns[0]), _ROWS_AT_A_TIME))
    made = (map(kind, *(column[piece].tolist() for column in columns)) for piece in pieces)
    rows = chain.from_iterable(made)
    return (list(islice(rows, count)) for count in counts.tolist())
