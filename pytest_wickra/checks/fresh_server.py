"""The program that `repeat` starts: it reads jobs, a line each, and answers each with a line.

On Linux it forks for every job, which saves starting Python and importing the libraries. It runs
no engine and imports none of the user's code itself, so every fork begins without their state.
Elsewhere a fork is missing or unsafe, and the program does one job.
"""

import base64
import gc
import json
import os
import pickle
import sys
from contextlib import suppress
from dataclasses import dataclass
from functools import reduce
from importlib import import_module, util
from pathlib import Path
from typing import Any, BinaryIO

from pytest_wickra.candles import Candles
from pytest_wickra.engines import EnginePool, EngineSpec
from pytest_wickra.engines.function import FunctionEngine

FORKS = sys.platform == "linux"
# Slow to import, and safe to fork once imported.
WORTH_PRELOADING = ("wickra_backtest", "pandas")
_EXIT_AFTER_REPLY = 75


@dataclass(frozen=True)
class Address:
    module: str
    name: str
    file: str


@dataclass(frozen=True)
class Job:
    spec: EngineSpec
    # None for a built-in engine.
    function: Address | None
    strategy: dict[str, Any]
    candles: Candles
    capital: float
    import_path: list[str]
    folder: Path
    environment: dict[str, str]


def serve(libraries: list[str]) -> None:
    # What an engine prints is no reply, and it has been seen in the process that asks.
    replies = os.fdopen(os.dup(1), "wb")
    with open(os.devnull, "wb") as nowhere:
        os.dup2(nowhere.fileno(), 1)
        os.dup2(nowhere.fileno(), 2)
    if not FORKS:
        _answer(sys.stdin.buffer.readline(), replies)
        return
    for name in libraries:
        with suppress(ImportError):
            import_module(name)
    gc.freeze()  # A collection in a fork would copy every page that it visits.
    for request in sys.stdin.buffer:
        _answer_in_a_fork(request, replies)


def _answer_in_a_fork(request: bytes, replies: BinaryIO) -> None:
    if sys.platform == "win32":
        raise NotImplementedError
    if (child := os.fork()) == 0:
        try:
            _answer(request, replies)
            os._exit(_EXIT_AFTER_REPLY)
        finally:
            os._exit(1)
    code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    if code != _EXIT_AFTER_REPLY:
        replies.write(b'"the engine exited with code %d"\n' % code)
        replies.flush()


def _answer(request: bytes, replies: BinaryIO) -> None:
    """The canonical report, or a JSON string that says why there is none."""
    try:
        reply = _run(pickle.loads(base64.b64decode(request)))
    except Exception as error:
        reply = json.dumps(str(error) or type(error).__name__).encode()
    replies.write(reply + b"\n")
    replies.flush()


def _run(job: Job) -> bytes:
    sys.path[:] = job.import_path
    os.chdir(job.folder)
    for name in os.environ.keys() - job.environment.keys():
        del os.environ[name]
    os.environ.update(job.environment)
    if job.function is None:
        engine = EnginePool().get(job.spec)
    else:
        engine = FunctionEngine(job.spec, _load(job.function))
    return engine.canonical_report(job.strategy, job.candles, job.capital)


def _load(address: Address) -> Any:
    try:
        module = import_module(address.module)
    except ModuleNotFoundError:
        # pytest can import a test module that is on no path.
        spec = util.spec_from_file_location(address.module, address.file)
        if spec is None or spec.loader is None:
            raise
        module = sys.modules[address.module] = util.module_from_spec(spec)
        spec.loader.exec_module(module)
    return reduce(getattr, address.name.split("."), module)
