"""Gets the canonical report of a backtest from a process that has run nothing else."""

import base64
import json
import os
import pickle
import sys
import threading
from pathlib import Path

from pytest_wickra.checks import fresh_server
from pytest_wickra.errors import CannotCheck, EngineError
from pytest_wickra.model import Inputs
from pytest_wickra.report.rules import Rules
from pytest_wickra.run import Engine
from pytest_wickra.run.process import LineProcess

_IS_FRESH = "PYTEST_WICKRA_FRESH_PROCESS"


class FreshProcess:
    """Runs a `fresh_server` per hash seed when first asked, and keeps those that fork."""

    def __init__(self) -> None:
        self._servers: dict[int | None, LineProcess] = {}
        self._lock = threading.Lock()

    def run(
        self, engine: Engine, inputs: Inputs, rules: Rules, timeout: float, hash_seed: int
    ) -> bytes:
        if _IS_FRESH in os.environ:
            raise CannotCheck("importing the engine's module runs this check again")
        environment = {**os.environ, "PYTHONHASHSEED": str(hash_seed), _IS_FRESH: "1"}
        factory = engine.factory()
        request = fresh_server.Request(
            factory, inputs, rules, list(sys.path), Path.cwd(), environment
        )
        # A command takes its seed from the environment, so one server starts it under any.
        key = hash_seed if engine.runs_user_code else None
        with self._lock:
            if key not in self._servers or not self._servers[key].is_alive():
                self._stop(key)
                self._servers[key] = _start(engine, environment)
            server, may_be_kept = self._servers[key], False
            try:
                reply = server.ask(base64.b64encode(pickle.dumps(request)), timeout).rstrip()
                may_be_kept = fresh_server.FORKS
            except EngineError as error:
                self._stop(key)
                raise EngineError(f"a fresh process {error}{server.stderr_tail()}") from None
            finally:
                if not may_be_kept:
                    self._stop(key)
        if not reply.startswith(b"{"):
            raise EngineError(f"in a fresh process, {json.loads(reply)}")
        return reply

    def close(self) -> None:
        for key in list(self._servers):
            self._stop(key)

    def _stop(self, key: int | None) -> None:
        if server := self._servers.pop(key, None):
            server.close()


def _start(engine: Engine, environment: dict[str, str]) -> LineProcess:
    loaded = [name for name in engine.libraries if name in sys.modules]
    program = f"from {fresh_server.__name__} import serve; serve({loaded!r})"
    path = {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))}
    # Not the current folder, which may be a temporary one that the server would outlive.
    return LineProcess([sys.executable, "-P", "-c", program], Path(sys.prefix), environment | path)
