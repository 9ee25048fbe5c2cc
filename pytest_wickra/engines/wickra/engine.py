"""The installed wickra-backtest, run on a whole series or bar by bar."""

import re
from abc import abstractmethod
from contextlib import suppress
from types import ModuleType
from typing import Any

import msgspec

from pytest_wickra.candles import Candles
from pytest_wickra.engines.base import Engine
from pytest_wickra.engines.wickra.mistakes import refusal_hints, strategy_doubts, strategy_mistakes
from pytest_wickra.engines.wickra.period_limits import may_be_oversized, refuse_oversized
from pytest_wickra.engines.wickra.probes import without_position
from pytest_wickra.engines.wickra.refusals import path_of_refusal
from pytest_wickra.engines.wickra.report_text import TextReport
from pytest_wickra.errors import EngineError
from pytest_wickra.inputs import Inputs
from pytest_wickra.report import Report
from pytest_wickra.report.plain import to_plain
from pytest_wickra.settings.engine_spec import EngineSpec

_MOST_BARS_KEPT_AS_LISTS = 131_072
_NUMBER = re.compile(rb"[0-9][0-9.]*(?=[,\]}])")


class _WickraEngine(Engine):
    ignores_series_length = True
    may_use_hash_seed = False
    libraries = ("wickra_backtest",)

    def __init__(self, spec: EngineSpec) -> None:
        super().__init__(spec)
        # The engine reads lists fastest, and cases that follow each other often share a dataset.
        self._last_lists: tuple[Candles, list[Any]] | None = None
        self._shapes_without_mistakes: set[bytes] = set()

    def run(self, inputs: Inputs) -> Report:
        strategy, bars, wickra = inputs.strategy, self._bars(_only_candles(inputs)), _library()
        try:
            spec = msgspec.json.encode(strategy)
        except TypeError:  # From a caller's Python, where a period can be a NumPy integer.
            spec = msgspec.json.encode(strategy := to_plain(strategy))
        try:
            if may_be_oversized(spec):
                refuse_oversized(strategy)
            return self._backtest(wickra, spec.decode(), bars, inputs.capital)
        except ValueError as error:
            path = path_of_refusal(strategy, str(error))
            where = f" at {path}" if path else ""
            cause = f"wickra-backtest refused the case: {without_position(error)}{where}"
            raise EngineError("\n".join([cause, *refusal_hints(strategy)])) from None
        except (KeyboardInterrupt, EngineError):
            raise
        except BaseException as error:  # A Rust panic is no `Exception`.
            raise EngineError(f"wickra-backtest failed: {type(error).__name__}: {error}") from None

    def version(self) -> str:
        return str(_library().__version__)

    def mistakes(self, strategy: dict[str, Any]) -> list[str]:
        """No number is a mistake, so a grid of parameters is examined once."""
        shape = _NUMBER.sub(b"0", msgspec.json.encode(strategy))
        mistakes = [] if shape in self._shapes_without_mistakes else strategy_mistakes(strategy)
        if not mistakes:
            self._shapes_without_mistakes.add(shape)
        return mistakes

    def doubts(self, inputs: Inputs) -> list[str]:
        return strategy_doubts(inputs.strategy, _only_candles(inputs))

    def batch_and_stream(self) -> tuple[Engine, Engine]:
        return BatchEngine(EngineSpec("wickra")), StreamEngine(EngineSpec("wickra-stream"))

    @abstractmethod
    def _backtest(self, wickra: ModuleType, spec: str, bars: list[Any], capital: float) -> Report:
        pass

    def _bars(self, candles: Candles) -> list[Any]:
        """The columns in the engine's order, time last."""
        time, *prices = candles.columns()
        if len(candles) > _MOST_BARS_KEPT_AS_LISTS:
            return [column.data for column in (*prices, time)]
        if self._last_lists is None or self._last_lists[0] is not candles:
            self._last_lists = candles, [column.tolist() for column in (*prices, time)]
        return self._last_lists[1]


class BatchEngine(_WickraEngine):
    def _backtest(self, wickra: ModuleType, spec: str, bars: list[Any], capital: float) -> Report:
        # The only use of the engine's private call, which skips a copy and leaves the text to us.
        with suppress(AttributeError, TypeError):
            if isinstance(text := wickra._wickra_backtest.run(*bars, spec, capital), str):
                return TextReport(text)
        return Report(wickra.run(*bars, spec=spec, capital=capital))


class StreamEngine(_WickraEngine):
    def _backtest(self, wickra: ModuleType, spec: str, bars: list[Any], capital: float) -> Report:
        with wickra.StreamingBacktest(spec=spec, capital=capital) as backtest:
            for bar in zip(*bars, strict=True):
                backtest.step(*bar)
            return Report(backtest.finish())


ENGINE_OF_NAME: dict[str, type[Engine]] = {"wickra": BatchEngine, "wickra-stream": StreamEngine}


def _only_candles(inputs: Inputs) -> Candles:
    if inputs.tables or inputs.candles is None:
        raise EngineError(
            f'wickra-backtest takes the candles of "dataset_ref", and not the table '
            f'{next(iter(inputs.tables))!r}; a case with "data" needs an engine of your own'
        )
    return inputs.candles


def _library() -> ModuleType:
    try:
        import wickra_backtest
    except ImportError as error:
        raise EngineError(f"wickra-backtest cannot be imported: {error}") from None
    return wickra_backtest
