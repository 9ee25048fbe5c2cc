"""Gets the canonical report of a backtest from a process that has run nothing else."""

import atexit
import base64
import json
import os
import pickle
import sys
import threading
from pathlib import Path

from pytest_wickra.checks import fresh_server
from pytest_wickra.checks.backtest import Backtest, CannotCheck
from pytest_wickra.checks.fresh_server import Address, Job
from pytest_wickra.engines.command import CommandEngine
from pytest_wickra.engines.function import FunctionEngine
from pytest_wickra.engines.process import LineProcess
from pytest_wickra.errors import EngineError

_IS_FRESH = "PYTEST_WICKRA_FRESH_PROCESS"


def other_hash_seed() -> str:
    return "2" if os.environ.get("PYTHONHASHSEED") == "1" else "1"


def run_afresh(backtest: Backtest, timeout: float) -> bytes:
    engine = backtest.engine
    if _IS_FRESH in os.environ:
        raise CannotCheck("importing the engine's module runs this check again")
    environment = {**os.environ, "PYTHONHASHSEED": other_hash_seed(), _IS_FRESH: "1"}
    if engine.spec.is_command:
        command = CommandEngine(engine.spec, environment)
        try:
            return backtest.canonical_on(command)
        finally:
            command.close()
    address = _address(engine) if isinstance(engine, FunctionEngine) else None
    inputs = backtest.strategy, backtest.candles, backtest.capital
    job = Job(engine.spec, address, *inputs, list(sys.path), Path.cwd(), environment)
    return _server.run(job, timeout)


def _address(engine: FunctionEngine) -> Address:
    """Where another process finds the function: as its SPEC says, or where it was defined."""
    function = engine.function
    named_module, _, name_in_spec = engine.spec.text.partition(":")
    defined = getattr(function, "__module__", ""), getattr(function, "__qualname__", "")
    for module_name, name in ((named_module, name_in_spec), defined):
        module = sys.modules.get(module_name)
        found: object = module
        for part in name.split("."):
            found = getattr(found, part, None)
        file = getattr(module, "__file__", None)
        # Importing a script would run it.
        if found == function and file and module_name != "__main__":
            return Address(module_name, name, file)
    raise CannotCheck(
        f"a fresh process cannot import the engine {engine.spec.name}: "
        "define it at the top level of a module"
    )


class _Server:
    """The process in which `fresh_server` runs. It is kept where it forks for each job."""

    def __init__(self) -> None:
        self._process: LineProcess | None = None
        self._lock = threading.Lock()
        atexit.register(self._stop)

    def run(self, job: Job, timeout: float) -> bytes:
        with self._lock:
            if self._process is None or not self._process.is_idle():
                self._stop()
                self._process = self._start(job)
            process, may_be_kept = self._process, False
            try:
                reply = process.ask(base64.b64encode(pickle.dumps(job)), timeout).rstrip()
                may_be_kept = fresh_server.FORKS
            except EngineError as error:
                self._stop()
                raise EngineError(f"a fresh process {error}{process.stderr_tail()}") from None
            finally:
                if not may_be_kept:
                    self._stop()
        if not reply.startswith(b"{"):
            raise EngineError(f"in a fresh process, {json.loads(reply)}")
        return reply

    @staticmethod
    def _start(job: Job) -> LineProcess:
        loaded = [name for name in fresh_server.WORTH_PRELOADING if name in sys.modules]
        program = f"from {fresh_server.__name__} import serve; serve({loaded!r})"
        command = [sys.executable, "-P", "-c", program]
        path = {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, job.import_path))}
        # Not the job's folder, which may be a temporary one that the server would outlive.
        return LineProcess(command, Path(sys.prefix), job.environment | path)

    def _stop(self) -> None:
        if self._process is not None:
            self._process.stop(grace=0.0)
            self._process = None


_server = _Server()
