"""Runs the cases of one file for a command, and keeps stdout free for the results."""

import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, redirect_stdout
from functools import partial
from pathlib import Path

import click

from pytest_wickra.cli import progress_bar
from pytest_wickra.errors import EngineError
from pytest_wickra.explain import words
from pytest_wickra.explain.message import failure_message
from pytest_wickra.outcome import Outcome, Verdict
from pytest_wickra.session import Session
from pytest_wickra.settings import CheckOptions, Options
from pytest_wickra.settings.commands import pytest_flags
from pytest_wickra.settings.ini import settings_near
from pytest_wickra.suite.backtests import claims_of
from pytest_wickra.suite.model import Suite


def run_file(
    load: Callable[[Path], Suite],
    path: Path,
    *,
    data_root: Path | None,
    engines: Sequence[str],
    timeout: float | None,
    jobs: int = 1,
    strict: bool = False,
    prune: bool = False,
    variant: str | None = None,
    checks: CheckOptions | None = None,
    keeps_reports: bool = False,
    config_folder: Path | None = None,
    offers_bless: bool = True,
) -> Verdict:
    """Run a file's cases, then explain the red ones on stderr."""
    suite = load(path)
    try:
        settings = settings_near(
            config_folder or path.parent, data_root, engines, timeout, strict, variant
        )
    except EngineError as error:
        raise click.UsageError(str(error)) from None
    flags = pytest_flags(data_root, variant)
    options = Options(
        prune=prune,
        checks=checks or CheckOptions(),
        keeps_reports=keeps_reports,
        pytest_flags=flags if offers_bless else None,
    )
    with _stdout_to_stderr():
        verdict = _run(Session(settings, options), load, suite, jobs or os.cpu_count() or 1)
    for warning in verdict.warnings:
        click.echo(f"warning: {words.printable(warning)}", err=True)
    for outcome in verdict.rows:
        if outcome.is_red:
            tags = outcome.name.removeprefix(outcome.id)
            prefix = f"{tags} " if tags else ""
            click.echo(f"{prefix}{failure_message(outcome)}\n", err=True)
    return verdict


def _run(session: Session, load: Callable[[Path], Suite], suite: Suite, workers: int) -> Verdict:
    backtests = session.backtests_by_id(suite)
    outcomes: list[Outcome] = []
    title = words.printable(suite.name or suite.path.name)
    with closing(session), progress_bar(title, len(backtests)) as show_done:
        if workers > 1 or any(each.engine and each.engine.runs_user_code for each in backtests):
            from pytest_wickra.cli.workers import run_in_workers

            labels = [backtest.label for backtest in backtests]
            outcomes = run_in_workers(
                session, partial(load, suite.path), labels, workers, show_done
            )
        else:
            for backtest in backtests:
                outcomes.append(session.run(backtest))
                show_done(len(outcomes))
    return session.finish(outcomes, claims_of(suite))


@contextmanager
def _stdout_to_stderr() -> Iterator[None]:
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
