"""Runs a suite's jobs in worker processes, so that one which dies takes only its case along."""

import faulthandler
import os
import pickle
import queue
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import IO, Any, cast

from pytest_wickra.errors import SuiteError, WickraError
from pytest_wickra.outcome import Label, Outcome
from pytest_wickra.session import Session
from pytest_wickra.suite.model import Suite
from pytest_wickra.support.files import shown_path

_CHUNKS_PER_WORKER = 16
# Not multiprocessing, which would run the caller's script again in each worker.
_PROGRAM = f"import sys; sys.path[:] = sys.argv[1:]; from {__name__} import serve; serve()"


def run_in_workers(
    session: Session,
    load: Callable[[Path], Suite],
    path: Path,
    jobs: Sequence[Label],
    workers: int,
    show_done: Callable[[float], None],
) -> list[Outcome]:
    """The outcomes are in the order of the jobs."""
    set_up = session.settings, session.options, load, path
    team = [_Worker(set_up) for _ in range(min(workers, len(jobs)))]
    size = -(-len(jobs) // (len(team) * _CHUNKS_PER_WORKER))
    chunks: queue.SimpleQueue[list[Label]] = queue.SimpleQueue()
    for start in range(0, len(jobs) + size * len(team), size):  # An empty one stops a worker.
        chunks.put(list(jobs[start : start + size]))
    outcomes: dict[str, Outcome] = {}

    def supervise(worker: _Worker) -> None:
        while chunk := chunks.get():
            for outcome in worker.run(chunk):
                outcomes[outcome.name] = outcome
                show_done(len(outcomes))
        worker.finish()

    with ThreadPoolExecutor(len(team)) as threads:
        try:
            list(threads.map(supervise, team))
        finally:
            for worker in team:
                worker.kill()
    return [outcomes[job.name] for job in jobs]


class _Worker:
    """A process that is started when it is needed, and again after a job has ended it."""

    def __init__(self, set_up: object) -> None:
        self._set_up = set_up
        self._process: subprocess.Popen[bytes] | None = None
        self._is_killed = False

    def run(self, jobs: list[Label]) -> Iterator[Outcome]:
        while jobs and not self._is_killed:
            process = self._process or self._start()
            _send(process.stdin, [job.name for job in jobs])
            while jobs and (outcome := _receive(process.stdout)):
                del jobs[0]
                yield outcome
            if jobs:
                self._process, code = None, _reap(process)
                how = f"was killed by signal {-code}" if code < 0 else f"exited with code {code}"
                yield jobs.pop(0).error(f"the process that ran it {how}")

    def finish(self) -> None:
        if process := self._process:
            _send(process.stdin, [])
            _reap(process)

    def kill(self) -> None:
        self._is_killed = True
        if process := self._process:
            process.kill()

    def _start(self) -> "subprocess.Popen[bytes]":
        command = [sys.executable, "-c", _PROGRAM, *map(str, sys.path)]
        self._process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        _send(self._process.stdin, self._set_up)
        return self._process


def _send(pipe: IO[bytes] | None, message: object) -> None:
    with suppress(OSError):  # The other side has gone, which the next read shows.
        pickle.dump(message, cast(IO[bytes], pipe))
        cast(IO[bytes], pipe).flush()


def _receive(pipe: IO[bytes] | None) -> Any:
    """None once the other side has gone."""
    try:
        message = pickle.load(cast(IO[bytes], pipe))
    except (EOFError, OSError, pickle.UnpicklingError):
        return None
    if isinstance(message, WickraError):
        raise message
    return message


def _reap(process: "subprocess.Popen[bytes]") -> int:
    with suppress(OSError), process:  # Closes the pipes, and waits.
        pass
    return process.wait()


def serve() -> None:
    """The worker's side. Engines get an empty stdin, and what they print goes to stderr."""
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    nowhere = os.open(os.devnull, os.O_RDWR)
    if sys.platform != "win32":  # A forked helper would hold the pipe open after a crash.
        os.register_at_fork(after_in_child=partial(os.dup2, nowhere, replies.fileno()))
    os.dup2(nowhere, 0)
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    faulthandler.enable()
    settings, options, load, path = _receive(requests)
    session = Session(settings, options)
    try:
        jobs = {each.label.name: each for each in session.backtests(load(path))}
        while names := _receive(requests):
            if not jobs.keys() >= set(names):
                raise SuiteError(f"{shown_path(path)} was edited during the run")
            for name in names:
                _send(replies, session.run(jobs[name]))
        session.close()
    except WickraError as error:
        _send(replies, error)
    except KeyboardInterrupt:
        pass  # The parent has it too, and says so.
