"""An engine that is a Python function: `engine(strategy, candles, capital) -> Mapping`.

A case with `data` adds the keyword `data`, which holds its tables by name.
"""

import re
import sys
from collections.abc import Callable, Iterator
from copy import deepcopy
from dataclasses import replace
from functools import cached_property, partial, reduce
from importlib import import_module, util
from typing import Any, TypeAlias

from pytest_wickra.adapters import adapted
from pytest_wickra.code import Code, CodeReader
from pytest_wickra.errors import CannotCheck, ReportError
from pytest_wickra.model import Inputs
from pytest_wickra.report import Report
from pytest_wickra.report.result import PythonResult
from pytest_wickra.run import Engine
from pytest_wickra.run.user_code import user_code
from pytest_wickra.settings.engine_spec import EngineSpec

EngineFunction: TypeAlias = Callable[..., Any]


class FunctionEngine(Engine):
    runs_user_code = has_project_code = True
    libraries = ("pandas",)

    def __init__(self, spec: EngineSpec, find_function: Callable[[], EngineFunction]) -> None:
        super().__init__(spec)
        self._find_function = find_function

    @classmethod
    def of(cls, function: EngineFunction) -> "FunctionEngine":
        label = getattr(function, "__name__", type(function).__name__)
        spec = EngineSpec("python:" + re.sub(r"\W", "_", label), declared_as=label)
        return cls(spec, lambda: function)

    @cached_property
    def _function(self) -> EngineFunction:
        return self._find_function()

    def run(self, inputs: Inputs) -> Report:
        function = self._function
        # Copies, so that nothing the function does to them reaches the next case.
        candles = None if inputs.candles is None else inputs.candles[:]
        tables = {name: table.rows(0, len(table)) for name, table in inputs.tables.items()}
        data = {"data": tables} if tables else {}
        with user_code(self._subject):
            report = function(deepcopy(inputs.params), candles, inputs.capital, **data)
            result = None if report is None else PythonResult(report, adapted, wraps_series=False)
        if result is None or not result.is_mapping:
            kind = "None" if report is None else f"a {type(report).__name__}"
            raise ReportError(f"{self._subject} returned {kind}, not a mapping")
        return result

    def version(self) -> str | None:
        version = getattr(self._function, "version", None)
        return None if version is None else str(version)

    def code(self, reader: CodeReader, inputs: Inputs) -> Code | None:
        # The module that the SPEC names may have made the function, as with `partial`.
        imports = self.spec.text.partition(":")[0], "numpy"
        return reader.of_function(
            self._function, imports=imports, strings=strings_in(inputs.params)
        )

    def batch_and_stream(self) -> tuple[Engine, Engine]:
        twin = getattr(self._function, "stream", None)
        if not callable(twin):
            raise CannotCheck(f"{self._subject} has no `stream` attribute that runs it bar by bar")
        spec = replace(self.spec, declared_as=f"{self.spec.name}.stream")
        return self, self._like_this(spec, lambda: twin)()

    def factory(self) -> Callable[[], Engine]:
        return self._like_this(self.spec, self._importer())

    def _like_this(
        self, spec: EngineSpec, find_function: Callable[[], EngineFunction]
    ) -> Callable[[], Engine]:
        return partial(FunctionEngine, spec, find_function)

    @property
    def _subject(self) -> str:
        return f"the engine {self.spec.name}"

    def _importer(self) -> Callable[[], EngineFunction]:
        """The function is found as its SPEC says, or else where it was defined."""
        function = self._function
        named_module, _, name_in_spec = self.spec.text.partition(":")
        defined = getattr(function, "__module__", ""), getattr(function, "__qualname__", "")
        for module_name, name in ((named_module, name_in_spec), defined):
            module = sys.modules.get(module_name)
            found = reduce(lambda owner, part: getattr(owner, part, None), name.split("."), module)
            file = getattr(module, "__file__", None)
            # Importing a script would run it.
            if found == function and file and module_name != "__main__":  # type: ignore[comparison-overlap]
                return partial(_load, module_name, name, file)
        raise CannotCheck(
            f"a fresh process cannot import {self._subject}: define it at the top level of a module"
        )


def strings_in(value: Any) -> Iterator[str]:
    """Any of them may be the name of a module to import."""
    if type(value) is str:
        yield value
    elif type(value) in (dict, list):
        for member in value.values() if type(value) is dict else value:
            yield from strings_in(member)


def _load(module_name: str, name: str, file: str) -> Any:
    try:
        module = import_module(module_name)
    except ModuleNotFoundError:
        # pytest can import a test module that is on no path.
        spec = util.spec_from_file_location(module_name, file)
        if spec is None or spec.loader is None:
            raise
        module = sys.modules[module_name] = util.module_from_spec(spec)
        spec.loader.exec_module(module)
    return reduce(getattr, name.split("."), module)
