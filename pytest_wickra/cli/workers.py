"""Spreads a suite's backtests over workers, so that one which dies takes only its case along."""

import queue
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path

from pytest_wickra.backtest import Backtest
from pytest_wickra.errors import SuiteError
from pytest_wickra.outcome import Label, Outcome
from pytest_wickra.run.worker import Worker, WorkerError
from pytest_wickra.session import Session
from pytest_wickra.settings import Options, Settings
from pytest_wickra.suite.model import Suite

# In a worker: what `_open` has made, for the tasks after it.
_session: Session
_backtests: dict[str, Backtest]


def run_in_workers(
    session: Session,
    load: Callable[[], Suite],
    labels: Sequence[Label],
    count: int,
    show_done: Callable[[float], None],
) -> list[Outcome]:
    """The outcomes are in the order of the labels."""
    waiting: queue.SimpleQueue[Label | None] = queue.SimpleQueue()
    for each in [*labels, *[None] * count]:  # None stops a worker.
        waiting.put(each)
    outcomes: dict[str, Outcome] = {}
    started: list[Worker] = []
    is_over = threading.Event()

    def keep_one_busy(_: int) -> None:
        worker = None
        while (label := waiting.get()) and not is_over.is_set():
            try:
                if worker is None:
                    started.append(worker := Worker(Path.cwd()))
                    worker.call(partial(_open, session.settings, session.options, load))
                outcomes[label.name] = worker.call(partial(_run, label))
            except WorkerError as error:
                outcomes[label.name] = label.error(f"the process that ran it {error}")
                if worker:
                    worker.close()
                worker = None
            show_done(len(outcomes))
        if worker:
            with suppress(WorkerError):
                worker.call(_close)
            worker.close()

    with ThreadPoolExecutor(count) as threads:
        try:
            list(threads.map(keep_one_busy, range(count)))
        finally:
            is_over.set()
            for worker in started:
                worker.kill()
    return [outcomes[label.name] for label in labels]


def _open(settings: Settings, options: Options, load: Callable[[], Suite]) -> None:
    global _session, _backtests
    _session = Session(settings, options)
    _backtests = {each.label.name: each for each in _session.backtests(load())}


def _run(label: Label) -> Outcome:
    if label.name not in _backtests:
        raise SuiteError(f"{label.suite} was edited during the run")
    return _session.run(_backtests[label.name])


def _close() -> None:
    _session.close()
