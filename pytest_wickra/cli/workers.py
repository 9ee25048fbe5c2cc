"""Runs a suite's jobs in worker processes, each with a session of its own."""

import multiprocessing
import queue
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from pathlib import Path
from typing import Any

from pytest_wickra.engines import Audit
from pytest_wickra.errors import SuiteError, WickraError
from pytest_wickra.files import shown_path
from pytest_wickra.finding import Finding
from pytest_wickra.session import Options, Session
from pytest_wickra.session.job import Job
from pytest_wickra.settings import Settings
from pytest_wickra.suite.model import Suite

_CHUNKS_PER_WORKER = 16
_SECONDS_TO_EXIT = 5


def run_in_workers(
    session: Session,
    load: Callable[[Path], Suite],
    jobs: Sequence[Job],
    workers: int,
    show_done: Callable[[float], None],
) -> tuple[list[Finding], list[Audit]]:
    """The findings in the order of the jobs, and the audits of the workers' engines."""
    workers = min(workers, len(jobs))
    size = -(-len(jobs) // (workers * _CHUNKS_PER_WORKER))
    chunks: queue.SimpleQueue[list[Job] | None] = queue.SimpleQueue()
    for chunk in [
        *(list(jobs[at : at + size]) for at in range(0, len(jobs), size)),
        *[None] * workers,
    ]:
        chunks.put(chunk)
    team = [_Worker(session, load, jobs[0].source.suite.path) for _ in range(workers)]
    findings: dict[str, Finding] = {}

    def supervise(worker: _Worker) -> list[Audit]:
        for chunk in iter(chunks.get, None):
            for finding in worker.run(chunk):
                findings[finding.name] = finding
                show_done(len(findings))
        return worker.finish()

    with ThreadPoolExecutor(workers) as threads:
        try:
            audits = [audit for its_audits in threads.map(supervise, team) for audit in its_audits]
        finally:
            for worker in team:
                worker.kill()
    return [findings[job.name] for job in jobs], audits


class _Worker:
    """A process that is started when it is needed, and again after a job has ended it."""

    def __init__(self, session: Session, load: Callable[[Path], Suite], path: Path) -> None:
        self._arguments = session.settings, session.options, load, path
        self._process: BaseProcess | None = None
        self._is_killed = False

    def run(self, jobs: list[Job]) -> Iterator[Finding]:
        while jobs and not self._is_killed:
            process = self._process or self._start()
            try:
                self._pipe.send([job.name for job in jobs])
                while jobs:
                    yield self._receive()
                    del jobs[0]
            except (EOFError, OSError):
                process.join()
                self._process = None
                yield jobs.pop(0).finding().as_error([_death(process.exitcode or 0)])

    def finish(self) -> list[Audit]:
        if self._process is None:
            return []
        try:
            self._pipe.send(None)
            audits: list[Audit] = self._receive()
        except (EOFError, OSError):
            return []
        self._process.join(_SECONDS_TO_EXIT)
        return audits

    def kill(self) -> None:
        self._is_killed = True
        if process := self._process:
            process.kill()

    def _start(self) -> BaseProcess:
        # Forking is unsafe once Arrow has threads, and Windows cannot do it.
        context = multiprocessing.get_context("spawn")
        self._pipe, far_end = context.Pipe()
        process = context.Process(target=_serve, args=(far_end, *self._arguments))
        with far_end:
            process.start()
        self._process = process
        return process

    def _receive(self) -> Any:
        if isinstance(message := self._pipe.recv(), WickraError):
            raise message
        return message


def _death(code: int) -> str:
    how = f"was killed by signal {-code}" if code < 0 else f"exited with code {code}"
    return f"the process that ran it {how}"


def _serve(
    pipe: Connection,
    settings: Settings,
    options: Options,
    load: Callable[[Path], Suite],
    path: Path,
) -> None:
    session = Session(settings, options)
    try:
        jobs = {job.name: job for job in session.jobs(load(path))}
        for names in iter(pipe.recv, None):
            if not jobs.keys() >= set(names):
                raise SuiteError(f"{shown_path(path)} was edited during the run")
            for name in names:
                pipe.send(session.run(jobs[name]))
        pipe.send(session.stop_engines())
    except WickraError as error:
        pipe.send(error)
    except (EOFError, BrokenPipeError, KeyboardInterrupt):
        pass  # The parent has gone, or is going.
