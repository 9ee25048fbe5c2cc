"""The installed wickra-backtest, run on a whole series or bar by bar."""

from abc import abstractmethod
from contextlib import suppress
from functools import lru_cache
from types import ModuleType
from typing import Any, TypeAlias

import msgspec
import orjson

from pytest_wickra.candles import Candles
from pytest_wickra.canonical import encode
from pytest_wickra.canonical.plain import to_plain
from pytest_wickra.engines.base import Engine, Report
from pytest_wickra.engines.guard import refuse_oversized
from pytest_wickra.engines.report_text import canonical_of_text
from pytest_wickra.errors import EngineError

# A report, or its JSON text.
_Answer: TypeAlias = Report | str
_MOST_BARS_KEPT_AS_LISTS = 131_072


class _WickraEngine(Engine):
    def run(self, strategy: dict[str, Any], candles: Candles, capital: float) -> Report:
        report = self._call(strategy, candles, capital)
        return orjson.loads(report) if isinstance(report, str) else report

    def canonical_report(self, strategy: dict[str, Any], candles: Candles, capital: float) -> bytes:
        report = self._call(strategy, candles, capital)
        return canonical_of_text(report) if isinstance(report, str) else encode(report)

    def _call(self, strategy: dict[str, Any], candles: Candles, capital: float) -> _Answer:
        refuse_oversized(strategy)
        try:
            import wickra_backtest
        except ImportError as error:
            raise EngineError(f"wickra-backtest cannot be imported: {error}") from None
        self.version = wickra_backtest.__version__
        spec = msgspec.json.encode(strategy, enc_hook=to_plain).decode()
        try:
            return self._backtest(wickra_backtest, spec, candles, capital)
        except ValueError as error:
            # The position is within the JSON that we made, and would mislead.
            cause = str(error).rsplit(" at line 1 column ", 1)[0]
            raise EngineError(f"wickra-backtest refused the case: {cause}") from None
        except KeyboardInterrupt:
            raise
        except BaseException as error:  # A Rust panic is no `Exception`.
            raise EngineError(f"wickra-backtest failed: {type(error).__name__}: {error}") from None

    @abstractmethod
    def _backtest(self, wickra: ModuleType, spec: str, candles: Candles, capital: float) -> _Answer:
        pass


class BatchEngine(_WickraEngine):
    def _backtest(self, wickra: ModuleType, spec: str, candles: Candles, capital: float) -> _Answer:
        bars = _arguments(candles)
        # The only use of the engine's private call, which skips a copy and leaves the text to us.
        with suppress(AttributeError, TypeError):
            if isinstance(text := wickra._wickra_backtest.run(*bars, spec, capital), str):
                return text
        report: Report = wickra.run(*bars, spec=spec, capital=capital)
        return report


class StreamEngine(_WickraEngine):
    def _backtest(self, wickra: ModuleType, spec: str, candles: Candles, capital: float) -> Report:
        with wickra.StreamingBacktest(spec=spec, capital=capital) as backtest:
            for bar in zip(*_arguments(candles), strict=True):
                backtest.step(*bar)
            report: Report = backtest.finish()
        return report


def _arguments(candles: Candles) -> list[Any]:
    """The columns in the engine's order, time last."""
    if len(candles) <= _MOST_BARS_KEPT_AS_LISTS:
        time, *prices = _as_lists(candles)
    else:
        time, *prices = (column.data for column in candles.columns())
    return [*prices, time]


@lru_cache(maxsize=2)
def _as_lists(candles: Candles) -> list[Any]:
    """The engine reads lists fastest, and cases that follow each other often share a dataset."""
    return [column.tolist() for column in candles.columns()]
