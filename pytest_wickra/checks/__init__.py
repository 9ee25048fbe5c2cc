"""Checks that a backtest is right, and not merely unchanged.

Each takes a strategy and its candles. `engine` is a SPEC, as for `--wickra-engine`, or a function.
An engine that cannot run the strategy at all raises WickraError.
"""

from typing import Any

from pytest_wickra.candles import Candles
from pytest_wickra.checks.run import CheckResult, EngineChoice, check_once
from pytest_wickra.suite.model import DEFAULT_CAPITAL

__all__ = ["CheckResult", "fills", "ledger", "lookahead", "repeat", "stream"]


def repeat(
    strategy: dict[str, Any],
    candles: Candles,
    *,
    engine: EngineChoice = "wickra",
    capital: float = DEFAULT_CAPITAL,
) -> CheckResult:
    """The report is the same on a second run, and in a fresh process with another hash seed."""
    return check_once("repeat", strategy, candles, engine, capital)


def stream(
    strategy: dict[str, Any],
    candles: Candles,
    *,
    engine: EngineChoice = "wickra",
    capital: float = DEFAULT_CAPITAL,
) -> CheckResult:
    """The report is the same for the whole series at once and bar by bar."""
    return check_once("stream", strategy, candles, engine, capital)


def lookahead(
    strategy: dict[str, Any],
    candles: Candles,
    *,
    engine: EngineChoice = "wickra",
    capital: float = DEFAULT_CAPITAL,
) -> CheckResult:
    """Changing the future does not change the past."""
    return check_once("lookahead", strategy, candles, engine, capital)


def ledger(
    strategy: dict[str, Any],
    candles: Candles,
    *,
    engine: EngineChoice = "wickra",
    capital: float = DEFAULT_CAPITAL,
) -> CheckResult:
    """Equity, fees and metrics, recomputed from the trades and the candles, are as reported."""
    return check_once("ledger", strategy, candles, engine, capital)


def fills(
    strategy: dict[str, Any],
    candles: Candles,
    *,
    engine: EngineChoice = "wickra",
    capital: float = DEFAULT_CAPITAL,
) -> CheckResult:
    """Every fill was possible within its bar, allowing for the stated slippage."""
    return check_once("fills", strategy, candles, engine, capital)
