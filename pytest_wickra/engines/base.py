"""What every engine has in common."""

from abc import ABC, abstractmethod
from typing import Any, TypeAlias

from pytest_wickra.candles import Candles
from pytest_wickra.canonical import encode
from pytest_wickra.settings.engine_spec import BUILT_IN, EngineSpec

# Made of JSON's own types alone.
Report: TypeAlias = dict[str, Any]


class Engine(ABC):
    def __init__(self, spec: EngineSpec) -> None:
        self.spec = spec
        # Known once the engine has run, if it states one.
        self.version: str | None = None
        # Whether it gave a report that nobody had asked for. Known for sure once it is closed.
        self.has_replied_out_of_turn = False

    @property
    def is_built_in(self) -> bool:
        return self.spec.text in BUILT_IN

    @abstractmethod
    def run(self, strategy: dict[str, Any], candles: Candles, capital: float) -> Report:
        """The report, or an EngineError or ReportError. The arguments are left as they were."""

    def canonical_report(self, strategy: dict[str, Any], candles: Candles, capital: float) -> bytes:
        """The canonical form of what `run` gives. An engine may know a shorter way to it."""
        return encode(self.run(strategy, candles, capital))

    def close(self) -> None:  # noqa: B027 - most engines hold nothing.
        """Release what the engine holds. It starts again if it is run again."""
