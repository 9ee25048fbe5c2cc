"""Refuses strategies on which wickra-backtest would abort the process instead of raising."""

from typing import Any

from pytest_wickra.errors import EngineError

MAX_PERIOD = 10_000


def refuse_oversized(strategy: dict[str, Any]) -> None:
    indicators = strategy.get("indicators")
    for name, indicator in indicators.items() if isinstance(indicators, dict) else ():
        params = indicator.get("params") if isinstance(indicator, dict) else None
        for position, value in enumerate(params if isinstance(params, list) else ()):
            if isinstance(value, int | float) and value > MAX_PERIOD:
                path = f"indicators.{name}.params[{position}]"
                raise EngineError(f"{path} is {value}; the limit is {MAX_PERIOD:,}")
