"""`trades`: a bar gets those before its end that no earlier bar got."""

from collections.abc import Iterator

import numpy as np

from pytest_wickra.candles import Candles
from pytest_wickra.wickra.feeds.bar_times import BarTimes
from pytest_wickra.wickra.feeds.json_arrays import priced_groups
from pytest_wickra.wickra.feeds.source import Feed, Source

_SIDES = {"buy": 0, "sell": 1}
_ENDINGS = (b',"side":"buy"}', b',"side":"sell"}')


def trades_feed(source: Source, bars: BarTimes, candles: Candles) -> Feed:
    source.require_one_instrument()
    price, size = source.numbers("price"), source.numbers("size")
    side = source.codes("side", _SIDES)
    bounds = np.searchsorted(source.times, np.concatenate((bars.opens[:1], bars.ends)))

    def doubts() -> Iterator[str]:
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
    items = priced_groups(price[used], size[used], np.diff(bounds), _ENDINGS, side[used])
    return Feed(items, doubts)
