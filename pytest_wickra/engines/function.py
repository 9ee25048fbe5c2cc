"""An engine that is a Python function: `engine(strategy, candles, capital) -> Mapping`."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import deepcopy
from functools import reduce
from importlib import import_module
from types import TracebackType
from typing import Any, TypeAlias

from pytest_wickra.candles import Candles
from pytest_wickra.canonical.plain import to_plain
from pytest_wickra.engines.base import Engine, Report
from pytest_wickra.errors import EngineError, ReportError, did_you_mean
from pytest_wickra.settings.engine_spec import EngineSpec

EngineFunction: TypeAlias = Callable[[dict[str, Any], Candles, float], Any]


class FunctionEngine(Engine):
    def __init__(self, spec: EngineSpec, function: EngineFunction | None = None) -> None:
        super().__init__(spec)
        self._function = function

    @property
    def function(self) -> EngineFunction:
        if self._function is None:
            self._function = self._import()
        return self._function

    def run(self, strategy: dict[str, Any], candles: Candles, capital: float) -> Report:
        function = self.function
        with _blame_user_code(f"the engine {self.spec.name}"):
            # Copies, so that nothing the function does to them reaches the next case.
            report = function(deepcopy(strategy), candles[:], capital)
            plain = to_plain(report)
        if type(plain) is not dict:
            kind = "None" if report is None else f"a {type(report).__name__}"
            raise ReportError(f"the engine {self.spec.name} returned {kind}, not a mapping")
        version = getattr(self._function, "version", None)
        self.version = None if version is None else str(version)
        return plain

    def _import(self) -> EngineFunction:
        module_name, _, name = self.spec.text.partition(":")
        folders = map(str, (*self.spec.python_path, self.spec.folder))
        sys.path[:0] = [folder for folder in folders if folder not in sys.path]
        with _blame_user_code(f"importing {module_name}"):
            module = import_module(module_name)
        try:
            function: Any = reduce(getattr, name.split("."), module)
        except AttributeError:
            hint = did_you_mean(name, dir(module))
            raise EngineError(f"the module {module_name} has no {name!r}{hint}") from None
        if not callable(function):
            raise EngineError(f"the engine {self.spec.text} is not a function")
        found: EngineFunction = function
        return found


@contextmanager
def _blame_user_code(what: str) -> Iterator[None]:
    try:
        yield
    except (KeyboardInterrupt, ReportError):
        raise
    except BaseException as error:  # `sys.exit()` and Rust panics must fail one case alone too.
        summary = str(error).partition("\n")[0]  # The traceback has the rest.
        error.with_traceback(_user_frames(error.__traceback__))
        raise EngineError(f"{what} raised {type(error).__name__}: {summary}") from error


def _user_frames(frames: TracebackType | None) -> TracebackType | None:
    """A traceback without its leading frames, which are ours and the import system's."""
    while frames is not None:
        module = frames.tb_frame.f_globals.get("__name__", "")
        if module.partition(".")[0] not in ("pytest_wickra", "importlib", "contextlib"):
            break
        frames = frames.tb_next
    return frames
