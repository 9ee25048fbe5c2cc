"""Market orders, and the trades that they make against the best quotes."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pytest_wickra.market.book import Quotes
from pytest_wickra.market.draws import Channel, Draws
from pytest_wickra.market.manifest import SimulationManifest
from pytest_wickra.market.portable import Floats, Ints, running_sum
from pytest_wickra.market.prices import Steps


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
