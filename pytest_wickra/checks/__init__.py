"""Checks that a backtest is right, and not merely unchanged.

Each takes a strategy and its candles. `engine` is a SPEC, as for `--wickra-engine`, or a function.
An engine that cannot run the strategy at all raises WickraError.
"""

import atexit
from pathlib import Path
from typing import Any, TypeAlias

from pytest_wickra.candles import Candles
from pytest_wickra.checks.backtest import Backtest, CheckResult
from pytest_wickra.checks.fresh_process import FreshProcess

# This imports the modules that are named after the checks. The functions below then take the names.
from pytest_wickra.checks.run import run_check
from pytest_wickra.engines import Engine, EnginePool
from pytest_wickra.engines.function import EngineFunction, FunctionEngine
from pytest_wickra.errors import EngineError
from pytest_wickra.inputs import DEFAULT_CAPITAL, Inputs
from pytest_wickra.settings.ini import settings_near

__all__ = ["CheckResult", "fills", "ledger", "lookahead", "repeat", "stream"]

EngineChoice: TypeAlias = str | EngineFunction

# These functions belong to no session, and a property test may call them hundreds of times.
_fresh_process = FreshProcess()
atexit.register(_fresh_process.close)


def repeat(
    strategy: dict[str, Any],
    candles: Candles,
    *,
    engine: EngineChoice = "wickra",
    capital: float = DEFAULT_CAPITAL,
) -> CheckResult:
    """The report is the same on a second run, and in a fresh process with another hash seed."""
    return _check("repeat", Inputs(strategy, candles, capital), engine)


def stream(
    strategy: dict[str, Any],
    candles: Candles,
    *,
    engine: EngineChoice = "wickra",
    capital: float = DEFAULT_CAPITAL,
) -> CheckResult:
    """The report is the same for the whole series at once and bar by bar."""
    return _check("stream", Inputs(strategy, candles, capital), engine)


def lookahead(
    strategy: dict[str, Any],
    candles: Candles,
    *,
    engine: EngineChoice = "wickra",
    capital: float = DEFAULT_CAPITAL,
) -> CheckResult:
    """Changing the future does not change the past."""
    return _check("lookahead", Inputs(strategy, candles, capital), engine)


def ledger(
    strategy: dict[str, Any],
    candles: Candles,
    *,
    engine: EngineChoice = "wickra",
    capital: float = DEFAULT_CAPITAL,
) -> CheckResult:
    """Equity, fees and metrics, recomputed from the trades and the candles, are as reported."""
    return _check("ledger", Inputs(strategy, candles, capital), engine)


def fills(
    strategy: dict[str, Any],
    candles: Candles,
    *,
    engine: EngineChoice = "wickra",
    capital: float = DEFAULT_CAPITAL,
) -> CheckResult:
    """Every fill was possible within its bar, allowing for the stated slippage."""
    return _check("fills", Inputs(strategy, candles, capital), engine)


def _check(name: str, inputs: Inputs, choice: EngineChoice) -> CheckResult:
    pool = EnginePool()
    if isinstance(choice, str):
        engine: Engine = pool.get(settings_near(Path.cwd(), engines=[choice]).from_flags[0])
    else:
        engine = FunctionEngine.of(choice)
    try:
        result = run_check(name, Backtest(inputs, engine, _fresh_process))
    finally:
        audits = pool.close()
    for audit in audits:
        if audit.fault:
            raise EngineError(f"the engine {audit.engine} {audit.fault}")
    return result
