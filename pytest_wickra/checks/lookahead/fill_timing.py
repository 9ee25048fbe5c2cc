"""When within its bar a fill was made, as far as its price and the engine's terms tell."""

import math
from collections import defaultdict
from functools import cache
from statistics import median
from typing import NamedTuple

import numpy as np

from pytest_wickra.checks.lookahead.data import Data, Prices
from pytest_wickra.checks.lookahead.history import Decision, History
from pytest_wickra.checks.lookahead.past import NOISE
from pytest_wickra.checks.lookahead.scenarios import SWING
from pytest_wickra.report.names import FINAL_EXIT, PROTECTIVE_EXITS
from pytest_wickra.wickra.terms import Execution

# Fills that usually lie further than this from a series were not made in it.
_LARGEST_SLIPPAGE = 0.05
# Enough to tell an instrument's series and an engine's habits by.
_FILLS_SAMPLED = 50


class Distance(NamedTuple):
    """Of a fill's price, as fractions of the bar's open."""

    from_open: float
    from_close: float


class FillTiming:
    """Learns from the real run which prices each instrument trades at, and when."""

    def __init__(
        self, data: Data, real: History, execution: Execution | None, has_market_orders: bool
    ) -> None:
        self._data, self._execution = data, execution
        self._fills = {
            decision: fill
            for decision, fill in real.fills.items()
            if np.isfinite(fill.price) and fill.reason != FINAL_EXIT
        }
        self._prices_of = cache(self._find_prices)
        distances: dict[object, list[Distance]] = defaultdict(list)
        for decision in self._fills:
            alike = distances[_kind(decision)]
            if len(alike) < _FILLS_SAMPLED and (distance := self.distance(decision, real)):
                alike.append(distance)
        self._early_kinds = {kind for kind, alike in distances.items() if _are_early(alike)}
        # Only a market order that misses the open is known to have slipped, and not to have rested.
        self._slippage = 0.0
        if has_market_orders or (execution and execution.has_market_orders):
            slips = (median(d.from_open for d in distances[kind]) for kind in self._early_kinds)
            self._slippage = 2 * min(slips, default=0.0)

    def distance(self, decision: Decision, run: History) -> Distance | None:
        if (prices := self._prices_of(decision.instrument)) is None:
            return None
        start, close = prices.open_and_close(decision.bar, run.changes)
        price = run.fills[decision].price
        if not start or not np.isfinite([start, close, price]).all():
            return None
        return Distance(abs((price - start) / start), abs((price - close) / start))

    def is_usually_early(self, decision: Decision) -> bool:
        """Whether fills like this one are made at the open rather than at the close."""
        if self._execution is not None:
            return not self._execution.fills_at_close
        return _kind(decision) in self._early_kinds

    def is_at_open(self, decision: Decision, run: History) -> bool:
        distance, reason = self.distance(decision, run), run.fills[decision].reason
        if distance is None or reason == FINAL_EXIT or not self.is_usually_early(decision):
            return False
        if execution := self._execution:
            is_resting_entry = decision.event == "entry" and not execution.has_market_orders
            if is_resting_entry or reason in PROTECTIVE_EXITS:
                return False  # wickra-backtest arms these within a bar, yet may fill at its open.
        slippage = 0.0 if reason in PROTECTIVE_EXITS else self._slippage
        return distance.from_open <= slippage + NOISE and distance.from_close > NOISE

    def is_near_open(self, decision: Decision, run: History) -> bool:
        """Within the range that the scenarios give a bar, and by all signs not at its close."""
        distance = self.distance(decision, run)
        if distance is None or not self.has_range(decision) or not self.is_usually_early(decision):
            return False
        return distance.from_open < min(distance.from_close, SWING / 2)

    def is_long_before_close(self, decision: Decision, run: History) -> bool:
        """For a bar that closes a whole swing from its open."""
        distance = self.distance(decision, run)
        if distance is None or (self._execution and self._execution.fills_at_close):
            return False
        return distance.from_close > SWING / 2

    def is_at_best_price(self, decision: Decision, run: History) -> bool:
        """A purchase at its bar's low, or a sale at its high."""
        prices, fill = self._prices_of(decision.instrument), run.fills.get(decision)
        if not prices or not fill or not self.has_range(decision):
            return False
        is_purchase = decision.is_long != (decision.event == "exit")
        best = prices.series["low" if is_purchase else "high"].at(decision.bar, run.changes)
        return math.isclose(fill.price, best, rel_tol=NOISE)

    def has_range(self, decision: Decision) -> bool:
        """Whether the instrument's bars have a high and a low, which decide resting orders."""
        prices = self._prices_of(decision.instrument)
        return prices is not None and {"high", "low"} <= prices.series.keys()

    def _find_prices(self, instrument: str) -> Prices | None:
        """Among those of the instrument's name, if there are any, the nearest to its fills."""
        data, name = self._data, instrument.casefold()
        named = [each for each in data.prices if each.instrument.casefold() == name]
        choices = [each for each in named or data.tradable if not each.main.is_intrabar]
        own = [item for item in self._fills.items() if item[0].instrument == instrument]
        if not own:
            return choices[0] if len(choices) == 1 else None

        def usual_miss(prices: Prices) -> float:
            misses = []
            for decision, fill in own[:_FILLS_SAMPLED]:
                ends = prices.open_and_close(decision.bar, {})
                if usable := [end for end in ends if end and np.isfinite(end)]:
                    misses.append(min(abs(fill.price / end - 1) for end in usable))
            return median(misses) if misses else np.inf

        best = min(choices, key=usual_miss, default=None)
        return best if best and usual_miss(best) <= _LARGEST_SLIPPAGE else None


def _are_early(distances: list[Distance]) -> bool:
    """A steady distance is slippage, which may be more than a quiet bar moves."""
    if not distances:
        return False
    from_open, from_close = (list(each) for each in zip(*distances, strict=True))
    if _is_steady(from_open) != _is_steady(from_close):
        return _is_steady(from_open)
    return bool(median(from_open) < median(from_close))


def _is_steady(values: list[float]) -> bool:
    return len(values) > 2 and max(values) - min(values) < 0.05 * max(values) + NOISE


def _kind(decision: Decision) -> object:
    """A strategy may well enter at the open and leave at the close."""
    return decision.is_long if decision.event == "fill" else decision.event
