"""What the checks cost, in plain runs of the case, and what the guard and the lint add to a run."""

import statistics
import tempfile
import time
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

import msgspec

from benchmarks.timing import cpu_seconds, python_usage, show
from benchmarks.workloads import PYTEST, random_walk, strategy, write_drafts
from pytest_wickra import Candles
from pytest_wickra.checks import run_check
from pytest_wickra.checks.subject import Subject
from pytest_wickra.comparison import compare
from pytest_wickra.engines import EnginePool
from pytest_wickra.model import Expectation, Inputs
from pytest_wickra.report.rules import Rules
from pytest_wickra.run import Engine
from pytest_wickra.settings import CheckOptions
from pytest_wickra.settings.engine_spec import EngineSpec
from pytest_wickra.wickra.mistakes import strategy_mistakes
from pytest_wickra.wickra.period_limits import refuse_oversized

STRATEGY = strategy(5)
CHECK_NAMES = CheckOptions(("all",)).names(history=None)
ROUNDS_BY_BARS = {128: 15, 5_000: 5, 100_000: 1}


def plain_run(candles: Candles, engine: Engine) -> Callable[[], object]:
    """Verifying the frozen case, with its files already read."""
    inputs, rules = Inputs(STRATEGY, candles), Rules()
    first = compare(Expectation(), engine.run(inputs), rules)
    frozen = Expectation(msgspec.Raw(first.frozen_form), first.hash)
    return lambda: compare(frozen, engine.run(inputs), rules)


def passing_check(name: str, candles: Candles, engine: Engine) -> None:
    result = run_check(name, Subject(Inputs(STRATEGY, candles), engine))
    assert result, result.message


def wall_seconds(rivals: Mapping[str, Callable[[], object]], rounds: int) -> dict[str, float]:
    """By the clock, since `repeat` does part of its work in another process."""
    samples: dict[str, list[float]] = {name: [] for name in rivals}
    for _ in range(rounds):
        for name, rival in rivals.items():
            start = time.perf_counter()
            rival()
            samples[name].append(time.perf_counter() - start)
    return {name: statistics.median(times) for name, times in samples.items()}


def under_pytest(cases: int, bars: int) -> float:
    """What the five items add to a small case, against what the case's own item takes."""
    with tempfile.TemporaryDirectory() as name:
        suites = [write_drafts(Path(name, str(count)), count, bars) for count in (1, cases)]

        def per_case(*flags: str) -> float:
            one, many = (python_usage([*PYTEST, *flags], s.parent).cpu_seconds for s in suites)
            return (many - one) / (cases - 1)

        per_case("--wickra-bless")
        plain = per_case()
        return (per_case("--wickra-check=all") - plain) / plain


def main() -> None:
    engine = EnginePool().get(EngineSpec())
    for bars, rounds in ROUNDS_BY_BARS.items():
        candles = random_walk(bars)
        rivals = {name: partial(passing_check, name, candles, engine) for name in CHECK_NAMES}
        seconds = wall_seconds({"plain": plain_run(candles, engine), **rivals}, rounds)
        runs = {name: seconds[name] / seconds["plain"] for name in CHECK_NAMES}
        detail = ", ".join(f"{name} {cost:.1f}" for name, cost in runs.items())
        show(f"all five on {bars:,} bars", f"{sum(runs.values()):.1f}x", detail)

    show("all five on 128 bars, as pytest items", f"{under_pytest(50, 128):.1f}x")

    calls = {
        "plain": plain_run(random_walk(128), engine),
        "the period limit": partial(refuse_oversized, STRATEGY),
        "the search for mistakes": partial(strategy_mistakes, STRATEGY),
    }
    seconds = cpu_seconds(
        {name: lambda call=call: [call() for _ in range(500)] for name, call in calls.items()}
    )
    plain = seconds.pop("plain")
    for name, spent in seconds.items():
        show(f"{name}, on 128 bars", f"{spent / plain:.3f}x", f"{spent / 500 * 1e6:.0f} us")
