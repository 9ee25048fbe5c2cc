"""The engine behind the fixture: a test's own `function(data, **params)`."""

import pickle
from collections.abc import Callable, Mapping
from copy import deepcopy
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from pytest_wickra.adapters import adapted
from pytest_wickra.data.frames import GivenData
from pytest_wickra.errors import CannotCheck, ReportError
from pytest_wickra.model import Inputs
from pytest_wickra.report import Report
from pytest_wickra.report.result import PythonResult
from pytest_wickra.run import Engine
from pytest_wickra.run.function import EngineFunction, FunctionEngine
from pytest_wickra.run.params import recorded_params, restored_params
from pytest_wickra.run.user_code import user_code
from pytest_wickra.settings.engine_spec import EngineSpec

_SPEC = EngineSpec("python:test", declared_as="test")


@dataclass(frozen=True)
class Arguments:
    data: GivenData
    params: Mapping[str, Any]
    project: Path

    def inputs(self) -> Inputs:
        data = self.data
        return Inputs(
            recorded_params(self.params, self.project),
            data.candles,
            given_capital=None,
            tables=data.tables,
            dataset_ref=data.label if data.candles is not None else "",
            table_refs=dict.fromkeys(data.tables, data.label),
            frames=data.frames,
        )

    def call(self, function: EngineFunction, inputs: Inputs) -> Any:
        """With copies, so that nothing the function does to them reaches its next run."""
        params = restored_params(inputs.params, self.params, self.project)
        assert params is not None, "`can_run` is asked before old parameters are run"
        data = self.data.rebuilt(inputs.candles, inputs.tables)
        copies = {name: _copy(value) for name, value in params.items()}
        return function(**copies) if data is None else function(data, **copies)


class CallEngine(FunctionEngine):
    def __init__(self, function: EngineFunction, arguments: Arguments) -> None:
        super().__init__(_SPEC, lambda: function)
        self._arguments = arguments

    def run(self, inputs: Inputs) -> Report:
        with user_code(self._subject):
            return as_report(self._arguments.call(self._function, inputs))

    def can_run(self, inputs: Inputs) -> bool:
        params, project = self._arguments.params, self._arguments.project
        return restored_params(inputs.params, params, project) is not None

    def name_and_version(self) -> None:
        """It is the project's own code, which is tracked as such."""

    def _like_this(
        self, spec: EngineSpec, find_function: Callable[[], EngineFunction]
    ) -> Callable[[], Engine]:
        try:
            return partial(_from_pickle, find_function, pickle.dumps(self._arguments))
        except Exception as error:
            raise CannotCheck(f"the arguments cannot be pickled: {error}") from None

    @property
    def _subject(self) -> str:
        return getattr(self._function, "__name__", "the backtest")


def as_report(result: object) -> Report:
    """A test may freeze a frame, a list or one number as well as a mapping."""
    if result is None:
        raise ReportError("the result is None, so freezing it would protect nothing")
    return PythonResult(result, adapted, wraps_series=True)


def _from_pickle(find_function: Callable[[], EngineFunction], arguments: bytes) -> Engine:
    function = find_function()  # First, since a parameter may be of a class in its module.
    return CallEngine(function, pickle.loads(arguments))


def _copy(value: Any) -> Any:
    try:
        return deepcopy(value)
    except Exception:  # A connection, say, which the function is meant to share.
        return value
