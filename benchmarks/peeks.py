"""How many planted peeks `lookahead` catches, how often it is wrong, and how many runs it takes."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from importlib import import_module
from typing import Any

from hypothesis import HealthCheck, Phase, given, settings

from benchmarks.timing import show
from pytest_wickra import Candles, checks
from pytest_wickra.strategies import candle_series, strategy_specs

RANDOM_STRATEGIES = 1000


def status_and_runs(animal: Any, peeks: int, preset: str) -> tuple[str, int]:
    engine, runs = animal.engine(peeks), 0

    def counting(*arguments: Any, **data: Any) -> Any:
        nonlocal runs
        runs += 1
        return engine(*arguments, **data)

    status = replace(animal, engine=lambda _: counting).check(peeks, preset).status
    if status != ("failed" if peeks else "passed"):
        print(f"  {'peeking' if peeks else 'honest'}, but {status}: {animal.name}, on {preset}")
    return status, runs


def planted_peeks() -> None:
    zoo = import_module("tests.checks.zoo")
    peeking = [status_and_runs(each, 1, m) for each in zoo.EVERY_PEEK for m in zoo.MARKETS]
    caught = sum(status == "failed" for status, _ in peeking)
    show("peeks caught", f"{caught} of {len(peeking)}")
    twins = [*zoo.EVERY_PEEK, *zoo.LOOKALIKES]
    honest = [status_and_runs(each, 0, preset) for each in twins for preset in zoo.MARKETS]
    alarms = sum(status == "failed" for status, _ in honest)
    show("false alarms", f"{alarms} of {len(honest)}")
    counts = [runs for _, runs in honest]
    show("runs of a check that passes", f"{min(counts)} to {max(counts)}")


def random_strategies() -> None:
    statuses: Counter[str] = Counter()

    def judge(strategy: dict[str, Any], candles: Candles) -> None:
        result = checks.lookahead(strategy, candles)
        statuses[result.status] += 1
        if result.status == "failed":
            print(f"  {strategy}\n  {result.message}", flush=True)

    seeded = settings(
        max_examples=RANDOM_STRATEGIES,
        derandomize=True,
        database=None,
        deadline=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    search: Callable[[], None] = seeded(given(strategy_specs(), candle_series(min_size=40))(judge))
    search()
    detail = f"{statuses['passed']} passed, {statuses['skipped']} skipped"
    show("false alarms on wickra-backtest", f"{statuses['failed']} of {statuses.total()}", detail)


def main() -> None:
    planted_peeks()
    random_strategies()
