"""The program that `repeat` starts: it reads requests, a line each, and answers each with a line.

On Linux it forks for each, which saves starting Python and importing the libraries. It runs
no engine and imports none of the user's code itself, so every fork begins without their state.
Elsewhere a fork is missing or unsafe, and the program answers one request.
"""

import base64
import gc
import json
import os
import pickle
import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import BinaryIO

from pytest_wickra.compare import canonical_form
from pytest_wickra.model import Inputs
from pytest_wickra.report.rules import Rules
from pytest_wickra.run import Engine

FORKS = sys.platform == "linux"
_EXIT_AFTER_REPLY = 75
# An engine may not need the libraries at all, so they are imported only once that can pay off.
_REQUESTS_BEFORE_IMPORTS = 1


@dataclass(frozen=True)
class Request:
    make_engine: Callable[[], Engine]
    inputs: Inputs
    rules: Rules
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
    for number, request in enumerate(sys.stdin.buffer):
        if number == _REQUESTS_BEFORE_IMPORTS:
            for name in libraries:
                with suppress(ImportError):
                    import_module(name)
        gc.freeze()  # A collection in a fork would copy every page that it visits.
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


def _run(request: Request) -> bytes:
    sys.path[:] = request.import_path
    os.chdir(request.folder)
    for name in os.environ.keys() - request.environment.keys():
        del os.environ[name]
    os.environ.update(request.environment)
    engine = request.make_engine()
    try:
        return canonical_form(engine.run(request.inputs), request.rules)
    finally:
        engine.close()
