"""Mistakes in a wickra-backtest strategy that the engine accepts without a word."""

from typing import Any

from pytest_wickra.candles import Candles


def strategy_mistakes(strategy: dict[str, Any]) -> list[str]:
    """Sentences, each naming a path. Bless refuses these; on a frozen case they are warnings."""
    return []


def strategy_doubts(strategy: dict[str, Any], candles: Candles) -> list[str]:
    """Sentences that bless gives as warnings."""
    return []
