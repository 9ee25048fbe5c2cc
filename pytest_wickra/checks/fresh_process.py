"""Gets the canonical report of a backtest from a process that has run nothing else."""

import base64
import json
import os
import pickle
import sys
import threading
from pathlib import Path

from pytest_wickra.checks import fresh_server
from pytest_wickra.engines import Engine
from pytest_wickra.engines.process import LineProcess
from pytest_wickra.errors import CannotCheck, EngineError
from pytest_wickra.inputs import Inputs
from pytest_wickra.suite.model import Rules

_IS_FRESH = "PYTEST_WICKRA_FRESH_PROCESS"


def other_hash_seed() -> str:
    return "2" if os.environ.get("PYTHONHASHSEED") == "1" else "1"


class FreshProcess:
    """Runs `fresh_server` when first asked, and keeps it where it forks for each request."""

    def __init__(self) -> None:
        self._server: LineProcess | None = None
        self._lock = threading.Lock()

    def run(self, engine: Engine, inputs: Inputs, rules: Rules, timeout: float) -> bytes:
        if _IS_FRESH in os.environ:
            raise CannotCheck("importing the engine's module runs this check again")
        environment = {**os.environ, "PYTHONHASHSEED": other_hash_seed(), _IS_FRESH: "1"}
        factory = engine.factory()
        request = fresh_server.Request(
            factory, inputs, rules, list(sys.path), Path.cwd(), environment
        )
        with self._lock:
            if self._server is None or not self._server.is_idle():
                self.close()
                self._server = _start(engine, environment)
            server, may_be_kept = self._server, False
            try:
                reply = server.ask(base64.b64encode(pickle.dumps(request)), timeout).rstrip()
                may_be_kept = fresh_server.FORKS
            except EngineError as error:
                self.close()
                raise EngineError(f"a fresh process {error}{server.stderr_tail()}") from None
            finally:
                if not may_be_kept:
                    self.close()
        if not reply.startswith(b"{"):
            raise EngineError(f"in a fresh process, {json.loads(reply)}")
        return reply

    def close(self) -> None:
        if self._server is not None:
            self._server.close()
            self._server = None


def _start(engine: Engine, environment: dict[str, str]) -> LineProcess:
    loaded = [name for name in engine.libraries if name in sys.modules]
    program = f"from {fresh_server.__name__} import serve; serve({loaded!r})"
    path = {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))}
    # Not the current folder, which may be a temporary one that the server would outlive.
    return LineProcess([sys.executable, "-P", "-c", program], Path(sys.prefix), environment | path)
