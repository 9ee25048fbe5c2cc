"""`run-suite`, `run-case` and `list-cases`. Results go to stdout, and all else to stderr."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar

import click
import msgspec

from pytest_wickra.cli.batch import Batch, Row, run_batch, stdout_to_stderr
from pytest_wickra.cli.progress import progress_bar
from pytest_wickra.errors import EngineError
from pytest_wickra.explain import summary, words
from pytest_wickra.explain.finding import Finding
from pytest_wickra.explain.message import failure_message, shell_command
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
def run_suite(suite: Path, output_format: str, **how: Any) -> None:
    """Run every case of a suite."""
    rows = run_file(load_suite, suite, keeps_reports=output_format == "json", **how)
    passed = sum(row.finding.is_green for row in rows)
    document = {"results": _as_json(rows), "passed": passed, "failed": len(rows) - passed}
    finish(rows, document if output_format == "json" else None)


@click.command("run-case")
@click.option("--case", required=True, type=_PATH, help="A file with one case, JSON or TOML.")
@_data_root_option
@_format_option
@engine_options
def run_case(case: Path, output_format: str, **how: Any) -> None:
    """Run a file that holds one case."""
    if len(how["engines"]) > 1 and output_format == "json":
        raise click.UsageError("run-case prints one JSON result, so it takes one --engine")
    rows = run_file(load_case, case, keeps_reports=output_format == "json", **how)
    finish(rows, _as_json(rows)[0] if output_format == "json" else None)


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
    keeps_reports: bool = False,
    config_folder: Path | None = None,
    offers_bless: bool = True,
) -> list[Row]:
    """Run a file's cases, then explain the red ones on stderr."""
    suite = load(path)
    try:
        settings = settings_near(config_folder or path.parent, data_root, engines, timeout)
    except EngineError as error:
        raise click.UsageError(str(error)) from None
    specs = settings.engines_for(suite.engine)
    batch = Batch(load, path, settings.data_root, specs, keeps_reports)
    rows = []
    title, total = words.printable(suite.name or path.name), len(suite.cases) * len(specs)
    with stdout_to_stderr(), progress_bar(title, total) as show_done:
        for row in run_batch(batch, suite, jobs or os.cpu_count() or 1):
            rows.append(row)
            show_done(len(rows))
    for warning in dict.fromkeys(warning for row in rows for warning in row.warnings):
        click.echo(f"warning: {words.printable(warning)}", err=True)
    offers_bless = (
        offers_bless and len(specs) == 1 and load is load_suite and path.suffix == ".json"
    )
    for finding in (row.finding for row in rows if row.finding.is_red):
        if offers_bless and finding.can_be_blessed:
            command = _bless_command(finding, batch, data_root, names_engine=bool(engines))
            finding = msgspec.structs.replace(finding, command=command)
        prefix = f"[{finding.engine}] " if len(specs) > 1 else ""
        click.echo(f"{prefix}{failure_message(finding)}\n", err=True)
    return rows


def finish(rows: Sequence[Row], document: object = None) -> None:
    """Print the document, or else the table, and exit with 1 unless all reproduced."""
    findings = [row.finding for row in rows]
    for line in [*summary.failure_groups(findings), *summary.notes(findings)]:
        click.echo(words.printable(line), err=True)
    if document is not None:
        click.echo(msgspec.json.encode(document))
    else:
        table = [["id", "passed", "hash_match", "hash"]]
        for name, f in zip(_names(rows), findings, strict=True):
            table.append(
                [name, words.value(f.passed), words.value(f.hash_match), (f.hash or "-")[:12]]
            )
        click.echo("\n".join(words.aligned(table)))
        click.echo(f"{sum(finding.is_green for finding in findings)}/{len(findings)} passed")
    if any(finding.is_red for finding in findings):
        raise SystemExit(1)


def _names(rows: Sequence[Row]) -> list[str]:
    findings = [row.finding for row in rows]
    if len({finding.engine for finding in findings}) == 1:
        return [finding.id for finding in findings]
    return [f"{finding.id}[{finding.engine}]" for finding in findings]


def _as_json(rows: Sequence[Row]) -> list[dict[str, object]]:
    results = []
    for name, row in zip(_names(rows), rows, strict=True):
        finding = row.finding
        result: dict[str, object] = {
            "id": name,
            "passed": finding.passed,
            "hash_match": finding.hash_match,
            "recomputed": msgspec.Raw(row.report),
            "hash": finding.hash,
        }
        if finding.status == "error":
            result["error"] = "\n".join(finding.problems)
        elif finding.problems:
            result["problems"] = finding.problems
        results.append(result)
    return results


def _bless_command(
    finding: Finding, batch: Batch, data_root: Path | None, names_engine: bool
) -> str:
    command = ["pytest", f"{finding.suite}::{finding.id}", "--wickra-bless"]
    if names_engine:
        command.append(f"--wickra-engine={batch.engines[0].as_flag}")
    if data_root is not None:
        command.append(f"--wickra-data-root={data_root}")
    return shell_command(command)
