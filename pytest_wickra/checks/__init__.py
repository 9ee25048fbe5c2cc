"""Checks that a backtest is right, and not merely unchanged.

Each takes a strategy and its candles. `engine` is a SPEC, as for `--wickra-engine`, or a function.
`data` holds named tables, as the key of a case does; with it the candles may be None.
An engine that cannot run the strategy at all raises WickraError.
"""

from collections.abc import Mapping
from contextlib import closing
from pathlib import Path
from typing import Any, Literal, TypeAlias

# These modules are named after the checks. The functions below then take the names.
from pytest_wickra.checks.fills import fills_problems
from pytest_wickra.checks.ledger import ledger_problems
from pytest_wickra.checks.lookahead import check_lookahead
from pytest_wickra.checks.repeat import repeat_problems, stream_problems
from pytest_wickra.checks.subject import CheckResult, Subject
from pytest_wickra.checks.warmup import warmup_problems
from pytest_wickra.data.candles import Candles
from pytest_wickra.data.table import Table
from pytest_wickra.engines import EnginePool
from pytest_wickra.errors import CannotCheck, WickraError
from pytest_wickra.model import DEFAULT_CAPITAL, Inputs
from pytest_wickra.report.rules import Rules
from pytest_wickra.run import Engine
from pytest_wickra.run.function import EngineFunction, FunctionEngine
from pytest_wickra.settings import DEFAULT_CUTS, Cuts
from pytest_wickra.settings.ini import settings_near

__all__ = ["CheckResult", "fills", "ledger", "lookahead", "repeat", "stream", "warmup"]

EngineChoice: TypeAlias = str | EngineFunction

_PROBLEMS = {
    "repeat": repeat_problems,
    "stream": stream_problems,
    "ledger": ledger_problems,
    "fills": fills_problems,
    "warmup": warmup_problems,
}


def run_check(name: str, subject: Subject) -> CheckResult:
    """Every check runs through here, whether pytest asks or one of the functions below."""
    try:
        if name == "lookahead":
            return check_lookahead(subject)
        problems = _PROBLEMS[name](subject)
    except CannotCheck as reason:
        return CheckResult("skipped", str(reason))
    return CheckResult("failed" if problems else "passed", "\n".join(problems))


def repeat(
    strategy: dict[str, Any],
    candles: Candles | None,
    *,
    engine: EngineChoice = "wickra",
    capital: float = DEFAULT_CAPITAL,
    data: Mapping[str, Table] | None = None,
) -> CheckResult:
    """The report is the same on a second run, and in a fresh process with another hash seed."""
    return _check("repeat", _inputs(strategy, candles, capital, data), engine)


def stream(
    strategy: dict[str, Any],
    candles: Candles | None,
    *,
    engine: EngineChoice = "wickra",
    capital: float = DEFAULT_CAPITAL,
    data: Mapping[str, Table] | None = None,
) -> CheckResult:
    """The report is the same for the whole series at once and bar by bar."""
    return _check("stream", _inputs(strategy, candles, capital, data), engine)


def lookahead(
    strategy: dict[str, Any],
    candles: Candles | None,
    *,
    engine: EngineChoice = "wickra",
    capital: float = DEFAULT_CAPITAL,
    data: Mapping[str, Table] | None = None,
    orders: Literal["market"] | None = None,
    cuts: Cuts = DEFAULT_CUTS,
) -> CheckResult:
    """Changing the future does not change the past.

    `orders="market"` states that every order is filled in full at once, which catches more.
    `cuts` is at how many places the data is cut, or "all".
    """
    if orders not in (None, "market"):
        raise WickraError(f'orders must be "market" or None, not {orders!r}')
    inputs = _inputs(strategy, candles, capital, data)
    return _check("lookahead", inputs, engine, Rules(orders=orders), cuts)


def warmup(
    strategy: dict[str, Any],
    candles: Candles | None,
    *,
    history: int,
    engine: EngineChoice = "wickra",
    capital: float = DEFAULT_CAPITAL,
    data: Mapping[str, Table] | None = None,
    cuts: Cuts = DEFAULT_CUTS,
) -> CheckResult:
    """On its last `history` bars alone, the backtest decides as it does in the full run.

    That is tried at twice as many ends as `cuts`, or at "all".
    """
    if type(history) is not int or history < 1:
        raise WickraError(f"history must be a number of bars, from 1 up, not {history!r}")
    inputs = _inputs(strategy, candles, capital, data)
    return _check("warmup", inputs, engine, Rules(history=history), cuts)


def ledger(
    strategy: dict[str, Any],
    candles: Candles | None,
    *,
    engine: EngineChoice = "wickra",
    capital: float = DEFAULT_CAPITAL,
    data: Mapping[str, Table] | None = None,
) -> CheckResult:
    """Equity, fees and metrics, recomputed from the trades and the candles, are as reported."""
    return _check("ledger", _inputs(strategy, candles, capital, data), engine)


def fills(
    strategy: dict[str, Any],
    candles: Candles | None,
    *,
    engine: EngineChoice = "wickra",
    capital: float = DEFAULT_CAPITAL,
    data: Mapping[str, Table] | None = None,
) -> CheckResult:
    """Every fill was possible within its bar, allowing for the stated slippage."""
    return _check("fills", _inputs(strategy, candles, capital, data), engine)


def _inputs(
    strategy: dict[str, Any],
    candles: Candles | None,
    capital: float,
    data: Mapping[str, Table] | None,
) -> Inputs:
    tables = dict(data or {})
    for name, table in tables.items():
        if not isinstance(table, Table):
            raise WickraError(f"data[{name!r}] must be a Table, not a {type(table).__name__}")
    if candles is None and not tables:
        raise WickraError("a check needs candles, data or both")
    return Inputs(strategy, candles, capital, tables)


def _check(
    name: str,
    inputs: Inputs,
    choice: EngineChoice,
    rules: Rules | None = None,
    cuts: Cuts = DEFAULT_CUTS,
) -> CheckResult:
    if cuts != "all" and (type(cuts) is not int or cuts < 1):
        raise WickraError(f'cuts must be a number from 1 up, or "all", not {cuts!r}')
    pool = EnginePool()
    if isinstance(choice, str):
        engine: Engine = pool.get(settings_near(Path.cwd(), engines=[choice]).from_flags[0])
    else:
        engine = FunctionEngine.of(choice)
    with closing(pool):
        return run_check(name, Subject(inputs, engine, rules or Rules(), cuts))
