"""Market orders, and the trades that they make against the best quotes."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pytest_wickra.market.book import ASK, BID, Quotes
from pytest_wickra.market.draws import Channel, Draws
from pytest_wickra.market.manifest import SimulationManifest
from pytest_wickra.market.portable import Floats, Ints, running_sum
from pytest_wickra.market.prices import Steps


@dataclass(frozen=True)
class Trades:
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

    def trade(self, steps: Steps, quotes: Quotes) -> Trades:
        manifest = self._manifest
        clock = running_sum(self._clock, quotes.order_rate)
        arrivals = self._arrivals_before(clock[-1])
        first_order = np.searchsorted(arrivals, clock)
        step = np.repeat(np.arange(len(clock) - 1), np.diff(first_order))

        share_of_step = (arrivals - clock[step]) / np.diff(clock)[step]
        interval = manifest.book_update_interval_ms
        delay = np.minimum(share_of_step * interval, interval - 1).astype(np.int64)
        elapsed_ms = steps.elapsed_ms[step] + delay

        # Buying goes before a rise and selling before a fall: the next book answers the flow.
        buy_chance = 0.5 + 0.2 * np.clip(steps.shock, -2, 2)
        is_buy = self._sides.uniform(len(step)) < buy_chance[step]
        extra_lots = self._sizes.exponential(len(step)) * (manifest.mean_trade_lots - 1)
        wanted = 1 + np.rint(extra_lots).astype(np.int64)

        # An order gets no more than earlier ones have left of the quote.
        quote = 2 * step + is_buy
        used = _used_before(wanted, is_buy, first_order)
        left = (quotes.lots + used.at_step).ravel()[quote] - used.at_order
        lots = np.minimum(wanted, left)
        made = np.flatnonzero((lots > 0) & (elapsed_ms < manifest.duration_seconds * 1000))
        return Trades(elapsed_ms[made], quotes.ticks.ravel()[quote[made]], lots[made], is_buy[made])

    def _arrivals_before(self, moment: float) -> Floats:
        pending = self._pending
        while pending[-1] < moment:
            waits = self._waits.exponential(int(moment - pending[-1]) + 256)
            pending = np.concatenate((pending[:-1], running_sum(pending[-1], waits)))
        due = np.searchsorted(pending, moment)
        self._clock, self._pending = moment, pending[due:]
        return pending[:due]


@dataclass(frozen=True)
class _Used:
    """Running totals of the lots asked of a side: by step and side, and on each order's side."""

    at_step: Ints
    at_order: Ints


def _used_before(wanted: Ints, is_buy: NDArray[np.bool_], first_order: NDArray[np.intp]) -> _Used:
    totals = np.zeros((2, len(wanted) + 1), dtype=np.int64)
    np.cumsum(wanted * ~is_buy, out=totals[BID, 1:])
    np.cumsum(wanted * is_buy, out=totals[ASK, 1:])
    at_order = np.where(is_buy, totals[ASK, :-1], totals[BID, :-1])
    return _Used(totals[:, first_order[:-1]].T, at_order)
