"""What every check is given, and the phrases that they share."""

from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Any

import msgspec

from pytest_wickra.candles import Candles
from pytest_wickra.dates import show_time
from pytest_wickra.engines import Engine, Report
from pytest_wickra.explain.diff import differences
from pytest_wickra.explain.words import change_phrase

_MOST_DIFFERENCES = 4


class CannotCheck(Exception):
    """The engine or its report lacks what a check needs. The message says what."""


@dataclass(frozen=True)
class Backtest:
    strategy: dict[str, Any]
    candles: Candles
    capital: float
    engine: Engine

    @cached_property
    def report(self) -> Report:
        """Not rounded as the canonical form is."""
        return self.run_on(self.candles)

    def canonical_on(self, engine: Engine) -> bytes:
        return engine.canonical_report(self.strategy, self.candles, self.capital)

    def run_on(self, candles: Candles) -> Report:
        return self.engine.run(self.strategy, candles, self.capital)


def show_bar(candles: Candles, bar: int) -> str:
    return f"bar {bar} ({show_time(int(candles.time[bar]))})"


def show_number(number: float) -> str:
    return f"{number:.12g}"


def difference_lines(old: bytes, new: bytes) -> list[str]:
    """Where two canonical reports differ: the first few places, indented."""
    found = differences(msgspec.json.decode(old), msgspec.json.decode(new))
    return [
        f"  {change_phrase((each.first or each).as_change(), with_percent=False)}"
        for each in islice(found, _MOST_DIFFERENCES)
    ]
