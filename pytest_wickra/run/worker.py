"""Calls functions in another Python process, so that a crash or a changed state stays there.

A task is any callable that can be pickled, and so must its result be. It runs with an empty stdin,
and what it prints goes to stderr. This is not multiprocessing, which would run the caller's script
again in each worker.
"""

import atexit
import base64
import faulthandler
import gc
import math
import os
import pickle
import sys
import threading
import traceback
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any, BinaryIO, TypeVar, cast

from pytest_wickra.errors import CannotCheck, EngineError, WickraError
from pytest_wickra.run.process import LineProcess, ending

_Result = TypeVar("_Result")

# Elsewhere a fork is missing or unsafe.
FORKS = sys.platform == "linux"
_EXIT_AFTER_REPLY = 75
_SECONDS_TO_EXIT = 10.0
_IS_FRESH = "PYTEST_WICKRA_FRESH_PROCESS"


class WorkerError(EngineError):
    """A task gave no result. The text goes on from "the process"."""


class Worker:
    """One process. Unless it forks, a task finds what earlier ones have left there."""

    def __init__(
        self,
        folder: Path,
        environment: dict[str, str] | None = None,
        forks: bool = False,
        libraries: Sequence[str] = (),
    ) -> None:
        """One that `forks` runs each task in a copy of itself that has only the `libraries`."""
        serving = f"from {__name__} import serve; serve({forks}, {list(libraries)!r})"
        program = f"import sys; sys.path[:] = sys.argv[1:]; {serving}"
        command = [sys.executable, "-c", program, *map(os.path.abspath, sys.path)]
        self._process = LineProcess(command, folder, environment, shares_stderr=True)

    def is_alive(self) -> bool:
        return self._process.is_alive()

    def call(self, task: Callable[[], _Result], timeout: float = math.inf) -> _Result:
        """Raises the task's own WickraError, or else WorkerError."""
        request = _as_line(task)
        try:
            reply = self._process.ask(request, timeout)
        except BaseException as error:
            self._process.close()  # Its next reply would be taken for that of the next task.
            if isinstance(error, EngineError):
                raise WorkerError(str(error)) from None
            raise
        result = _from_line(reply)
        if isinstance(result, WickraError):
            raise result
        return cast(_Result, result)

    def close(self) -> None:
        self._process.close(grace=_SECONDS_TO_EXIT)

    def kill(self) -> None:
        """For another thread than the one that calls it, whose call then fails."""
        self._process.kill()


_forking: dict[int, Worker] = {}
_lock = threading.Lock()


def call_fresh(
    task: Callable[[], _Result], timeout: float, hash_seed: int, libraries: Sequence[str] = ()
) -> _Result:
    """As `Worker.call`, in a process that has run nothing else and whose output is dropped.

    It has this one's folder, environment and import path. Where that can be done, a worker is kept
    for each seed and forked, which saves starting Python and importing the `libraries`.
    """
    if _IS_FRESH in os.environ:
        raise CannotCheck("importing the engine's module runs this check again")
    environment = {**os.environ, "PYTHONHASHSEED": str(hash_seed), _IS_FRESH: "1"}
    as_here = partial(_run_in, Path.cwd(), environment, list(sys.path), pickle.dumps(task))
    with _lock:
        worker = _forking.pop(hash_seed, None)
        if worker and not worker.is_alive():
            worker.close()
        if not (worker and worker.is_alive()):
            # Not the current folder, which may be a temporary one that the worker would outlive.
            worker = Worker(Path(sys.prefix), environment, FORKS, libraries)
        try:
            return cast(_Result, worker.call(as_here, timeout))
        finally:
            if FORKS and worker.is_alive():
                _forking[hash_seed] = worker
            else:
                worker.kill()
                worker.close()


@atexit.register
def _stop_forking_workers() -> None:
    for worker in _forking.values():
        worker.kill()
        worker.close()


def _as_line(value: object) -> bytes:
    return base64.b64encode(pickle.dumps(value))


def _from_line(line: bytes) -> Any:
    return pickle.loads(base64.b64decode(line))


def serve(forks: bool, libraries: list[str]) -> None:
    """The worker's side: it reads tasks, a line each, and answers each with a line."""
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    _point_nowhere(0)
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    faulthandler.enable()
    if not forks:
        _keep_from_forks(replies)
    for number, request in enumerate(requests):
        if not forks:
            _answer(request, replies)
            continue
        if number == 1:  # A task may not need them at all, so they wait until that can pay off.
            for name in libraries:
                with suppress(ImportError):
                    import_module(name)
        _answer_in_a_fork(request, replies)


def _answer(request: bytes, replies: BinaryIO) -> None:
    try:
        reply = _as_line(_from_line(request)())
    except WickraError as error:
        reply = _as_line(error)
    except Exception as error:
        traceback.print_exc()
        reply = _as_line(WorkerError(f"raised {type(error).__name__}: {error}"))
    _send(reply, replies)


def _answer_in_a_fork(request: bytes, replies: BinaryIO) -> None:
    if sys.platform == "win32":
        raise NotImplementedError
    gc.freeze()  # A collection in the fork would copy every page that it visits.
    if (child := os.fork()) == 0:
        try:
            _keep_from_forks(replies)
            _answer(request, replies)
            os._exit(_EXIT_AFTER_REPLY)
        finally:
            os._exit(1)
    code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    if code != _EXIT_AFTER_REPLY:
        _send(_as_line(WorkerError(ending(code))), replies)


def _send(line: bytes, replies: BinaryIO) -> None:
    replies.write(line + b"\n")
    replies.flush()


def _run_in(folder: Path, environment: dict[str, str], import_path: list[str], task: bytes) -> Any:
    """The task is unpickled last, since that may import the project's code."""
    _point_nowhere(1, 2)
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    sys.path[:] = import_path
    return pickle.loads(task)()


def _keep_from_forks(replies: BinaryIO) -> None:
    """A helper that a task has forked would hold the pipe open after a crash."""
    if sys.platform != "win32":
        os.register_at_fork(after_in_child=partial(_point_nowhere, replies.fileno()))


def _point_nowhere(*descriptors: int) -> None:
    with open(os.devnull, "r+b") as nowhere:
        for descriptor in descriptors:
            os.dup2(nowhere.fileno(), descriptor)
