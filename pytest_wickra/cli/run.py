"""`run-suite`, `run-case` and `list-cases`. Results go to stdout, and all else to stderr."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click
import msgspec

from pytest_wickra.cli.results import case_json, finish, suite_json
from pytest_wickra.cli.running import run_file
from pytest_wickra.suite.load import load_case, load_suite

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
@click.option("--strict", is_flag=True, help="Fail on a missing or stale lock.")
@click.option("--prune", is_flag=True, help="Delete what is stored for cases that are gone.")
@click.option("--variant", metavar="NAME", help="Use its expectations, where it has its own.")
def run_suite(suite: Path, output_format: str, **how: Any) -> None:
    """Run every case of a suite."""
    verdict = run_file(load_suite, suite, keeps_reports=output_format == "json", **how)
    finish(verdict, suite_json(verdict) if output_format == "json" else None)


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
    finish(verdict, case_json(verdict.rows[0]) if output_format == "json" else None)


@click.command("list-cases")
@_suite_option
@_format_option
def list_cases(suite: Path, output_format: str) -> None:
    """Print the ids of a suite's cases."""
    ids = sorted(case.id for case in load_suite(suite).cases)
    for line in [msgspec.json.encode({"ids": ids}).decode()] if output_format == "json" else ids:
        click.echo(line)
