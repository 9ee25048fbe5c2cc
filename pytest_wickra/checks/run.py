"""Runs a check by its name."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any, Literal, TypeAlias

from pytest_wickra.candles import Candles
from pytest_wickra.canonical.plain import to_plain
from pytest_wickra.checks.backtest import Backtest, CannotCheck
from pytest_wickra.engines import EngineSpec, open_engine
from pytest_wickra.engines.function import EngineFunction, FunctionEngine

EngineChoice: TypeAlias = str | EngineFunction

# Each has `find_problems(backtest)`, and is imported when its check is first asked for.
_MODULE_OF_CHECK = {
    "repeat": "repeatability",
    "stream": "parity",
    "lookahead": "causality",
    "ledger": "accounting",
    "fills": "fill_prices",
}


@dataclass(frozen=True)
class CheckResult:
    """True only if the check passed: one that was skipped has shown nothing."""

    status: Literal["passed", "failed", "skipped"]
    #: What is wrong, or why the check was skipped. Empty if it passed.
    message: str = ""

    def __bool__(self) -> bool:
        return self.status == "passed"


def run_check(name: str, backtest: Backtest) -> CheckResult:
    module = import_module(f"{__package__}.{_MODULE_OF_CHECK[name]}")
    find_problems: Callable[[Backtest], list[str]] = module.find_problems
    try:
        problems = find_problems(backtest)
    except CannotCheck as reason:
        return CheckResult("skipped", str(reason))
    return CheckResult("failed" if problems else "passed", "\n".join(problems))


def check_once(
    name: str, strategy: dict[str, Any], candles: Candles, engine: EngineChoice, capital: float
) -> CheckResult:
    """As `run_check`, on an engine that is opened for this check alone."""
    if not isinstance(engine, str):
        label = getattr(engine, "__name__", type(engine).__name__)
        spec = EngineSpec("python:" + re.sub(r"\W", "_", label), declared_as=label)
        return run_check(name, Backtest(strategy, candles, capital, FunctionEngine(spec, engine)))
    with open_engine(_spec_of(engine)) as opened:
        if opened.is_built_in:
            strategy = to_plain(strategy)  # The period limit knows no NumPy integers.
        return run_check(name, Backtest(strategy, candles, capital, opened))


def _spec_of(text: str) -> EngineSpec:
    from pytest_wickra.settings.ini import settings_near

    return settings_near(Path.cwd(), engines=[text]).from_flags[0]
