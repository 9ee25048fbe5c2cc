"""`run-suite`, `run-case` and `list-cases`. Results go to stdout, and all else to stderr."""

import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import Any, TypeVar

import click
import msgspec

from pytest_wickra.cli.progress import progress_bar
from pytest_wickra.errors import EngineError
from pytest_wickra.explain import summary, words
from pytest_wickra.explain.message import failure_message
from pytest_wickra.finding import Finding, Verdict
from pytest_wickra.session import Handover, Options, Session
from pytest_wickra.session.commands import pytest_flags
from pytest_wickra.settings.ini import settings_near
from pytest_wickra.suite.load import load_case, load_suite
from pytest_wickra.suite.model import Suite

_Command = TypeVar("_Command", bound=Callable[..., None])
_PATH = click.Path(path_type=Path, readable=False)

_suite_option = click.option("--suite", required=True, type=_PATH, help="A suite, JSON or TOML.")
_data_root_option = click.option(
    "--data-root", type=_PATH, help="The datasets' folder [default: the nearest datasets/]."
)
_format_option = click.option(
    "--format", "output_format", type=click.Choice(["text", "json"]), default="text"
)
jobs_option = click.option(
    "--jobs",
    "-j",
    type=click.IntRange(min=0),
    default=1,
    help="How many processes run cases; 0 for one per core [default: 1].",
)


def engine_options(command: _Command) -> _Command:
    specs = "wickra, wickra-stream, module:function, cmd:COMMAND or a declared name; repeatable."
    seconds = click.FloatRange(min=0, min_open=True)
    timeout = "How long a cmd: engine may take per case, in seconds [default: 60]."
    command = click.option("--engine-timeout", "timeout", type=seconds, help=timeout)(command)
    return click.option("--engine", "engines", multiple=True, metavar="SPEC", help=specs)(command)


@click.command("run-suite")
@_suite_option
@_data_root_option
@_format_option
@engine_options
@jobs_option
@click.option("--strict", is_flag=True, help="Fail on an orphan, or a missing or stale lock.")
@click.option("--prune", is_flag=True, help="Delete what is stored for cases that are gone.")
@click.option("--variant", metavar="NAME", help="Use its expectations, where it has its own.")
def run_suite(suite: Path, output_format: str, **how: Any) -> None:
    """Run every case of a suite."""
    verdict = run_file(load_suite, suite, keeps_reports=output_format == "json", **how)
    results, failed = list(map(_as_json, verdict.findings)), sum(f.is_red for f in verdict.findings)
    document = {"results": results, "passed": _count_green(verdict), "failed": failed}
    finish(verdict, document if output_format == "json" else None)


@click.command("run-case")
@click.option("--case", required=True, type=_PATH, help="A file with one case, JSON or TOML.")
@_data_root_option
@_format_option
@engine_options
def run_case(case: Path, output_format: str, **how: Any) -> None:
    """Run a file that holds one case."""
    if len(how["engines"]) > 1 and output_format == "json":
        raise click.UsageError("run-case prints one JSON result, so it takes one --engine")
    verdict = run_file(load_case, case, keeps_reports=output_format == "json", **how)
    finish(verdict, _as_json(verdict.findings[0]) if output_format == "json" else None)


@click.command("list-cases")
@_suite_option
@_format_option
def list_cases(suite: Path, output_format: str) -> None:
    """Print the ids of a suite's cases."""
    ids = sorted(case.id for case in load_suite(suite).cases)
    for line in [msgspec.json.encode({"ids": ids}).decode()] if output_format == "json" else ids:
        click.echo(line)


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
        prune=prune, keeps_reports=keeps_reports, pytest_flags=flags if offers_bless else None
    )
    with _stdout_to_stderr():
        verdict = _run(Session(settings, options), load, suite, jobs or os.cpu_count() or 1)
    for warning in verdict.warnings:
        click.echo(f"warning: {words.printable(warning)}", err=True)
    for finding in verdict.findings:
        if finding.is_red:
            prefix = "" if finding.name == finding.id else f"[{finding.engine}] "
            click.echo(f"{prefix}{failure_message(finding)}\n", err=True)
    return verdict


def finish(verdict: Verdict, document: object = None) -> None:
    """Print the document, or else the table, and exit with 1 unless all is green."""
    findings = verdict.findings
    lines = [*summary.failure_groups(findings), *summary.notes(findings), *verdict.notes]
    lines += [f"{f.name} {f.status}: {f.problems[0]}" for f in findings if f.is_excused]
    lines += summary.file_lines("deleted", verdict.deleted)
    for line in [*lines, *summary.run_problems(verdict)]:
        click.echo(words.printable(line), err=True)
    if document is not None:
        click.echo(msgspec.json.encode(document))
    else:
        table = [["id", "passed", "hash_match", "hash"]]
        for f in findings:
            table.append(
                [f.name, *map(words.value, (f.passed, f.hash_match)), (f.hash or "-")[:12]]
            )
        click.echo("\n".join(words.aligned(table)))
        click.echo(
            f"{summary.excused_counts(findings)}{_count_green(verdict)}/{len(findings)} passed"
        )
    if not verdict.is_green:
        raise SystemExit(1)


def _run(session: Session, load: Callable[[Path], Suite], suite: Suite, workers: int) -> Verdict:
    jobs = session.jobs_by_id(suite)
    findings: list[Finding] = []
    handovers: list[Handover] = []
    try:
        with progress_bar(words.printable(suite.name or suite.path.name), len(jobs)) as show_done:
            if workers > 1 or any(job.engine.runs_user_code for job in jobs):
                from pytest_wickra.cli.workers import run_in_workers

                findings, handovers = run_in_workers(session, load, jobs, workers, show_done)
            else:
                for job in jobs:
                    findings.append(session.run(job))
                    show_done(len(findings))
    finally:
        verdict = session.close(findings, handovers)
    return verdict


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


def _count_green(verdict: Verdict) -> int:
    return sum(finding.is_green for finding in verdict.findings)


def _as_json(finding: Finding) -> dict[str, object]:
    result: dict[str, object] = {
        "id": finding.name,
        "passed": finding.passed,
        "hash_match": finding.hash_match,
        "recomputed": finding.report,
        "hash": finding.hash,
    }
    if finding.status == "error":
        result["error"] = "\n".join(finding.problems)
    elif finding.is_excused:
        result[finding.status] = finding.problems[0]
    elif finding.problems:
        result["problems"] = finding.problems
    return result
