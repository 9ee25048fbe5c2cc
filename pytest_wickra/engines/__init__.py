"""Engines: anything that turns a strategy, candles and capital into a report."""

from collections.abc import Iterator
from contextlib import contextmanager

from pytest_wickra.engines.base import Engine, Report
from pytest_wickra.engines.builtin import BatchEngine, StreamEngine
from pytest_wickra.engines.command import CommandEngine
from pytest_wickra.engines.function import FunctionEngine
from pytest_wickra.settings.engine_spec import EngineSpec

__all__ = ["Engine", "EnginePool", "EngineSpec", "Report", "open_engine"]


def _make(spec: EngineSpec) -> Engine:
    if spec.text == "wickra":
        return BatchEngine(spec)
    if spec.text == "wickra-stream":
        return StreamEngine(spec)
    return CommandEngine(spec) if spec.is_command else FunctionEngine(spec)


@contextmanager
def open_engine(spec: EngineSpec) -> Iterator[Engine]:
    """An engine for the length of a block. Nothing is imported or started before its first run."""
    engine = _make(spec)
    try:
        yield engine
    finally:
        engine.close()


class EnginePool:
    """One engine per spec, so that a command's process serves every suite that uses it."""

    def __init__(self) -> None:
        self._engines: dict[EngineSpec, Engine] = {}

    def get(self, spec: EngineSpec) -> Engine:
        if spec not in self._engines:
            self._engines[spec] = _make(spec)
        return self._engines[spec]

    def __iter__(self) -> Iterator[Engine]:
        return iter(self._engines.values())

    def close(self) -> None:
        for engine in self:
            engine.close()
