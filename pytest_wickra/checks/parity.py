"""`stream`: a run on the whole series and a run bar by bar give the same bytes."""

from dataclasses import replace

from pytest_wickra.checks.backtest import Backtest, CannotCheck, difference_lines
from pytest_wickra.engines import Engine, EngineSpec
from pytest_wickra.engines.builtin import BatchEngine, StreamEngine
from pytest_wickra.engines.function import FunctionEngine


def find_problems(backtest: Backtest) -> list[str]:
    batch, streamed = map(backtest.canonical_on, _both_ways(backtest.engine))
    if batch == streamed:
        return []
    return ["bar by bar, the report is not that of a batch run", *difference_lines(batch, streamed)]


def _both_ways(engine: Engine) -> tuple[Engine, Engine]:
    if engine.is_built_in:
        return BatchEngine(EngineSpec("wickra")), StreamEngine(EngineSpec("wickra-stream"))
    if not isinstance(engine, FunctionEngine):
        raise CannotCheck("a cmd: engine is given the whole series and cannot run bar by bar")
    if not callable(twin := getattr(engine.function, "stream", None)):
        raise CannotCheck(
            f"the engine {engine.spec.name} has no `stream` attribute that runs it bar by bar"
        )
    spec = replace(engine.spec, declared_as=f"{engine.spec.name}.stream")
    return engine, FunctionEngine(spec, twin)
