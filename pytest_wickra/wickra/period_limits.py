"""Refuses strategies on which wickra-backtest would abort or stall the process instead of raising.

It reserves memory for a whole window before the first bar, and a failed reservation cannot be
caught. Anything malformed passes through here, to get the engine's own error.
"""

import math
import re
from typing import Any, NoReturn

from pytest_wickra.errors import EngineError
from pytest_wickra.wickra.probes import objection, probe_strategy
from pytest_wickra.wickra.strategy import operations

MAX_PERIOD = 1_000_000
MAX_PERIODS_IN_ALL = 5_000_000

_HUNDRED_OR_MORE = re.compile(rb"[:,\[][0-9](?:[0-9]{2}|[0-9.]*e)")
_BINS: dict[int, float] = {1: 10_000}
_BARS_PER_YEAR = {1: math.inf}
# Parameters that have another limit, by type and position.
_OTHER_LIMITS: dict[str, dict[int, float]] = {
    # The work per bar, or the memory, grows with the square of these.
    "AutocorrelationPeriodogram": {1: 500},
    "GrangerCausality": {0: 10_000, 1: 100},
    "Rwi": {0: 2_000},
    "SampleEntropy": {0: 2_000},
    # Every bin is visited on every bar.
    "CompositeProfile": _BINS,
    "HighLowVolumeNodes": _BINS,
    "ProfileShape": _BINS,
    "ShannonEntropy": _BINS,
    "SinglePrints": _BINS,
    "TpoProfile": _BINS,
    "ValueArea": _BINS,
    "VolumeProfile": _BINS,
    # A whole number that only scales the result.
    "GarmanKlassVolatility": _BARS_PER_YEAR,
    "HistoricalVolatility": _BARS_PER_YEAR,
    "ParkinsonVolatility": _BARS_PER_YEAR,
    "RogersSatchellVolatility": _BARS_PER_YEAR,
    "YangZhangVolatility": _BARS_PER_YEAR,
}
# Tuples, since `isinstance` is slower with a union and this runs for every case.
_ARRAY, _NUMBER = (list, tuple), (int, float)


def may_be_oversized(spec: bytes) -> bool:
    """A quick look at the JSON: numbers below 100 reach no limit, unless there are very many."""
    return len(spec) > 50_000 or _HUNDRED_OR_MORE.search(spec) is not None


def refuse_oversized(strategy: dict[str, Any]) -> None:
    """Raises EngineError, naming the path, if a period or a lookback is past its limit."""
    indicators = strategy.get("indicators")
    if isinstance(indicators, dict):
        total = sum(_sum_of_periods(name, each) for name, each in indicators.items())
        if total > MAX_PERIODS_IN_ALL:
            _refuse("the periods of the indicators add up to", total, MAX_PERIODS_IN_ALL)
    for path, _, _, bars_back in operations(strategy):
        if bars_back > MAX_PERIOD:
            _refuse(f"the lookback at {path} comes to", bars_back, MAX_PERIOD)
    lookback = _field(strategy.get("sizing"), "lookback", 2)
    if isinstance(lookback, _NUMBER) and lookback > MAX_PERIOD:
        _refuse("sizing.lookback is", lookback, MAX_PERIOD)


def _sum_of_periods(name: str, indicator: Any) -> float:
    kind, params = _field(indicator, "type", 0), _field(indicator, "params", 1)
    if not isinstance(kind, str) or not isinstance(params, _ARRAY):
        return 0
    limits = _OTHER_LIMITS.get(kind, {})
    total = 0.0
    for position, value in enumerate(params):
        if isinstance(value, _NUMBER) and value > 0:
            limit = limits.get(position, MAX_PERIOD)
            if value > limit and not _takes_any_size(kind, params):
                _refuse(f"indicators.{name}.params[{position}] is", value, limit)
            if value <= MAX_PERIOD:
                total += value
    return total


def _takes_any_size(kind: str, params: Any) -> bool:
    """Whether the large parameters are price steps or the like: a period cannot be a fraction."""
    if kind in _OTHER_LIMITS:
        return False
    fractions = [
        MAX_PERIOD + position + 0.5 if isinstance(value, _NUMBER) and value > MAX_PERIOD else value
        for position, value in enumerate(params)
    ]
    return objection(probe_strategy(kind, fractions)) is None


def _field(part: Any, key: str, position: int) -> Any:
    """The engine also takes an object as the array of its values."""
    if isinstance(part, dict):
        return part.get(key)
    return part[position] if isinstance(part, _ARRAY) and len(part) > position else None


def _refuse(what: str, value: float, limit: float) -> NoReturn:
    shown = f"{value:,.0f}" if value < 1e18 else "over 1e18"
    raise EngineError(
        f"{what} {shown}, past the limit of {limit:,}: wickra-backtest could abort or stall on it"
    )
