"""The installed wickra-backtest, run on a whole series or bar by bar."""

import re
from abc import abstractmethod
from contextlib import suppress
from types import ModuleType
from typing import Any

import msgspec

from pytest_wickra.data.candles import Candles
from pytest_wickra.errors import EngineError
from pytest_wickra.model import Inputs
from pytest_wickra.report import Report
from pytest_wickra.report.plain import to_plain
from pytest_wickra.run import Engine
from pytest_wickra.settings.engine_spec import EngineSpec
from pytest_wickra.wickra.feeds import (
    Alignment,
    as_parsed,
    batch_request,
    required_candles,
    step_requests,
)
from pytest_wickra.wickra.feeds.review import feed_mistakes, feed_warnings
from pytest_wickra.wickra.mistakes import (
    clock_mistakes,
    path_of_refusal,
    refusal_hints,
    strategy_mistakes,
    strategy_warnings,
)
from pytest_wickra.wickra.period_limits import may_be_oversized, refuse_oversized
from pytest_wickra.wickra.probes import without_position
from pytest_wickra.wickra.report_text import TextReport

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
        strategy, candles, wickra = inputs.params, required_candles(inputs), _library()
        try:
            spec = msgspec.json.encode(strategy)
        except TypeError:  # From a caller's Python, where a period can be a NumPy integer.
            spec = msgspec.json.encode(strategy := to_plain(strategy))
        try:
            if may_be_oversized(spec):
                refuse_oversized(strategy)
            if not inputs.tables:
                return self._backtest(wickra, spec.decode(), self._bars(candles), inputs.capital)
            # Alone, a faulty strategy is refused with a position within its own text.
            wickra.StreamingBacktest(spec=spec.decode()).close()
            return self._with_feeds(wickra, spec.decode(), Alignment.of(inputs), inputs.capital)
        except ValueError as error:
            path = path_of_refusal(strategy, str(error))
            where = f" at {path}" if path else ""
            cause = f"wickra-backtest refused the case: {without_position(error)}{where}"
            raise EngineError("\n".join([cause, *refusal_hints(strategy, inputs.tables)])) from None
        except (KeyboardInterrupt, EngineError):
            raise
        except BaseException as error:  # A Rust panic is no `Exception`.
            raise EngineError(f"wickra-backtest failed: {type(error).__name__}: {error}") from None

    def version(self) -> str:
        return str(_library().__version__)

    def mistakes(self, inputs: Inputs) -> list[str]:
        in_strategy = self._strategy_mistakes(inputs.params, list(inputs.tables))
        in_feeds = feed_mistakes(inputs) if inputs.tables else ()
        return [*in_strategy, *clock_mistakes(inputs.params, inputs.candles), *in_feeds]

    def warnings(self, inputs: Inputs) -> list[str]:
        in_strategy = strategy_warnings(inputs.params)
        return [*in_strategy, *feed_warnings(inputs)] if inputs.tables else in_strategy

    def batch_and_stream(self) -> tuple[Engine, Engine]:
        return BatchEngine(EngineSpec("wickra")), StreamEngine(EngineSpec("wickra-stream"))

    @abstractmethod
    def _backtest(self, wickra: ModuleType, spec: str, bars: list[Any], capital: float) -> Report:
        pass

    @abstractmethod
    def _with_feeds(self, wickra: ModuleType, spec: str, data: Alignment, capital: float) -> Report:
        pass

    def _strategy_mistakes(self, strategy: dict[str, Any], tables: list[str]) -> list[str]:
        """No number is a mistake, so a grid of parameters is examined once."""
        shape = _NUMBER.sub(b"0", msgspec.json.encode([strategy, tables]))
        if shape in self._shapes_without_mistakes:
            return []
        if not (mistakes := strategy_mistakes(strategy, tables)):
            self._shapes_without_mistakes.add(shape)
        return mistakes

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
        # The engine's private calls skip a copy and leave the text to us.
        with suppress(AttributeError, TypeError):
            if isinstance(text := wickra._wickra_backtest.run(*bars, spec, capital), str):
                return TextReport(text)
        return Report(wickra.run(*bars, spec=spec, capital=capital))

    def _with_feeds(self, wickra: ModuleType, spec: str, data: Alignment, capital: float) -> Report:
        request = batch_request(data, spec, capital)
        with suppress(AttributeError, TypeError):
            if isinstance(text := wickra._wickra_backtest.run_json(request), str):
                return TextReport(text)
        return Report(wickra.run_json(request))


class StreamEngine(_WickraEngine):
    def _backtest(self, wickra: ModuleType, spec: str, bars: list[Any], capital: float) -> Report:
        with wickra.StreamingBacktest(spec=spec, capital=capital) as backtest:
            for bar in zip(*bars, strict=True):
                backtest.step(*bar)
            return Report(backtest.finish())

    def _with_feeds(self, wickra: ModuleType, spec: str, data: Alignment, capital: float) -> Report:
        # A batch can get its capital only through JSON, and the two must start alike.
        with wickra.StreamingBacktest(spec=spec, capital=as_parsed(capital)) as backtest:
            for step in step_requests(data):
                backtest.step_json(step)
            return Report(backtest.finish())


ENGINE_OF_NAME: dict[str, type[Engine]] = {"wickra": BatchEngine, "wickra-stream": StreamEngine}


def _library() -> ModuleType:
    try:
        import wickra_backtest
    except ImportError as error:
        raise EngineError(f"wickra-backtest cannot be imported: {error}") from None
    return wickra_backtest
