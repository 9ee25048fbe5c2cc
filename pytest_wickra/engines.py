"""From the name of an engine to that engine: built in, a function or a command."""

from pytest_wickra.run import Engine
from pytest_wickra.run.command import CommandEngine
from pytest_wickra.run.function import FunctionEngine
from pytest_wickra.run.import_path import ImportPath
from pytest_wickra.settings.engine_spec import EngineSpec
from pytest_wickra.wickra.engine import ENGINE_OF_NAME


class EnginePool:
    """One engine per spec, so that a command's process serves every suite that uses it.

    Nothing is imported or started before an engine is first used.
    """

    def __init__(self, isolates_imports: bool = False) -> None:
        self._engines: dict[EngineSpec, Engine] = {}
        self._import_path = ImportPath(isolates_imports)

    def get(self, spec: EngineSpec) -> Engine:
        if spec not in self._engines:
            self._engines[spec] = self._make(spec)
        return self._engines[spec]

    def close(self) -> None:
        try:
            for engine in self._engines.values():
                engine.close()
        finally:
            self._import_path.restore()

    def _make(self, spec: EngineSpec) -> Engine:
        if spec.text in ENGINE_OF_NAME:
            return ENGINE_OF_NAME[spec.text](spec)
        if spec.is_command:
            return CommandEngine(spec)
        return FunctionEngine(spec, lambda: self._import_path.find_function(spec))
