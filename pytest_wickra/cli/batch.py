"""Runs the cases of a file for the command line, in this process or on several cores."""

import atexit
import multiprocessing
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import closing, contextmanager, redirect_stdout
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import product
from pathlib import Path

from pytest_wickra import runner
from pytest_wickra.checks.lint import strategy_mistakes
from pytest_wickra.engines import Engine, EnginePool, EngineSpec
from pytest_wickra.errors import EngineError, WickraError
from pytest_wickra.explain.analyse import explain, explain_error
from pytest_wickra.explain.finding import Finding
from pytest_wickra.files import shown_path
from pytest_wickra.suite.load import sorted_cases
from pytest_wickra.suite.model import Case, Suite
from pytest_wickra.suite.workspace import Workspace

_CHUNKS_PER_PROCESS = 16


@dataclass(frozen=True)
class Batch:
    """All that another process needs to run the same cases."""

    load: Callable[[Path], Suite]
    path: Path
    data_root: Path | None
    engines: tuple[EngineSpec, ...]
    keeps_reports: bool


@dataclass(frozen=True)
class Row:
    finding: Finding
    warnings: tuple[str, ...] = ()
    report: bytes = b"null"


def run_batch(batch: Batch, suite: Suite, jobs: int) -> Iterator[Row]:
    """A row per case and engine, by id, however many processes share the work."""
    workspace = Workspace.around(suite, batch.data_root)
    cases = sorted_cases(suite)
    if jobs == 1 or len(cases) == 1:
        with closing(EnginePool()) as engines:
            yield from _rows(batch, workspace, cases, engines)
        return
    size = -(-len(cases) // (jobs * _CHUNKS_PER_PROCESS))
    chunks = [[case.id for case in cases[at : at + size]] for at in range(0, len(cases), size)]
    # Forking is unsafe once Arrow has threads, and Windows cannot do it.
    context = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(min(jobs, len(chunks)), context) as pool:
        try:
            for rows in pool.map(partial(_run_chunk, batch), chunks):
                yield from rows
        except BrokenProcessPool:
            raise EngineError("a worker process died; run without --jobs to see where") from None


def _run_chunk(batch: Batch, ids: list[str]) -> list[Row]:
    workspace, cases, pool = _set_up_worker(batch)
    if not cases.keys() >= set(ids):
        raise WickraError(f"{shown_path(batch.path)} was edited during the run")
    return list(_rows(batch, workspace, [cases[case_id] for case_id in ids], pool))


@cache
def _set_up_worker(batch: Batch) -> tuple[Workspace, dict[str, Case], EnginePool]:
    suite, pool = batch.load(batch.path), EnginePool()
    atexit.register(pool.close)
    return Workspace.around(suite, batch.data_root), {case.id: case for case in suite.cases}, pool


def _rows(
    batch: Batch, workspace: Workspace, cases: Sequence[Case], pool: EnginePool
) -> Iterator[Row]:
    label = shown_path(batch.path)
    for case, spec in product(cases, batch.engines):
        row = _row(workspace, label, case, pool.get(spec))
        yield row if batch.keeps_reports else replace(row, report=b"null")


@contextmanager
def stdout_to_stderr() -> Iterator[None]:
    """Whatever an engine, a library or a child process prints must not spoil the results."""
    sys.stdout.flush()
    real_stdout = os.dup(1)
    os.dup2(2, 1)
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        sys.stdout.flush()
        os.dup2(real_stdout, 1)
        os.close(real_stdout)


def _row(workspace: Workspace, label: str, case: Case, engine: Engine) -> Row:
    try:
        run = runner.run(workspace, case, engine)
        finding = explain(run, label)
    except WickraError as error:
        return Row(explain_error(error, label, case.id, engine.spec.name))
    mistakes = strategy_mistakes(case.strategy) if engine.is_built_in else []
    warnings = (*run.dataset.warnings, *(f"{case.id}: {mistake}" for mistake in mistakes))
    return Row(finding, warnings, run.evaluation.canonical)
