"""The commands on suites. Results go to stdout, and all else to stderr."""

import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, get_args

import click
import msgspec

from pytest_wickra.cli.results import case_json, finish, suite_json
from pytest_wickra.cli.running import run_file
from pytest_wickra.errors import WickraError, did_you_mean
from pytest_wickra.explain import summary, words
from pytest_wickra.outcome import Verdict
from pytest_wickra.settings import CHECK_NAMES
from pytest_wickra.settings.ini import checks_near
from pytest_wickra.suite.load import load_case, load_suite
from pytest_wickra.suite.model import Storage
from pytest_wickra.suite.move import move_expectations
from pytest_wickra.support.files import shown_path

_Command = TypeVar("_Command", bound=Callable[..., None])
_PATH = click.Path(path_type=Path, readable=False)

_suite_option = click.option("--suite", required=True, type=_PATH, help="A suite, JSON or TOML.")
_data_root_option = click.option(
    "--data-root", type=_PATH, help="The datasets' folder [default: the nearest datasets/]."
)
_format_option = click.option(
    "--format",
    "output_format",
    type=click.Choice(["text", "json"]),
    default="text",
    help="How results are printed [default: text].",
)
_jobs_option = click.option(
    "--jobs",
    "-j",
    type=click.IntRange(min=0),
    default=1,
    help="How many processes run cases; 0 for one per core [default: 1].",
)

_PACKAGE = Path(__file__).resolve().parent.parent
_FOLDERS = ("cases", "datasets")


def _engine_options(command: _Command) -> _Command:
    specs = "wickra, wickra-stream, module:function, cmd:COMMAND or a declared name; repeatable."
    seconds = click.FloatRange(min=0, min_open=True)
    timeout = "How long a cmd: engine may take per case, in seconds [default: 60]."
    command = click.option("--engine-timeout", "timeout", type=seconds, help=timeout)(command)
    return click.option("--engine", "engines", multiple=True, metavar="SPEC", help=specs)(command)


@click.command("run-suite")
@_suite_option
@_data_root_option
@_format_option
@_engine_options
@_jobs_option
@click.option("--strict", is_flag=True, help="Fail on a skipped check, or a missing or stale lock.")
@click.option("--prune", is_flag=True, help="Delete what is stored for cases that are gone.")
@click.option("--variant", metavar="NAME", help="Use this variant's results, where it has its own.")
@click.option("--check", metavar="NAMES", help=f"Also run {','.join(CHECK_NAMES)} or all.")
@click.option("--cuts", metavar="N", help="How many cuts lookahead makes, or all [default: 32].")
def run_suite(
    suite: Path, output_format: str, check: str | None, cuts: str | None, **how: Any
) -> None:
    """Run every case of a suite, without pytest.

    Exits with 1 if one is red. To accept a change, run pytest with --wickra-bless.
    """
    try:
        how["checks"] = checks_near(suite.parent, check, cuts)
    except WickraError as error:
        raise click.UsageError(str(error)) from None
    verdict = run_file(load_suite, suite, keeps_reports=output_format == "json", **how)
    finish(verdict, suite_json(verdict) if output_format == "json" else None)


@click.command("run-case")
@click.option("--case", required=True, type=_PATH, help="A file with one case, JSON or TOML.")
@_data_root_option
@_format_option
@_engine_options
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


@click.command()
@click.option("--suite", required=True, type=click.Path(path_type=Path), help="A JSON suite.")
@click.option("--to", required=True, type=click.Choice(get_args(Storage)), help="Where they go.")
def store(suite: Path, to: Storage) -> None:
    """Move a suite's frozen reports into files, or back.

    With a file per case, branches that bless different cases merge cleanly.
    """
    count, written = move_expectations(suite, to)
    for verb, paths in (("wrote", written.files), ("deleted", written.deleted)):
        for line in summary.file_lines(verb, map(shown_path, paths)):
            click.echo(words.printable(line))
    where = "in files" if to == "files" else "inline"
    click.echo(f"{words.count(count, 'expectation')} {where}")


@click.command()
@click.argument("topics", nargs=-1)
@_engine_options
@_jobs_option
@click.option(
    "--copy-to",
    type=click.Path(path_type=Path, file_okay=False),
    help="Copy the corpus into this folder, to run it with pytest, instead of running it.",
)
def corpus(topics: tuple[str, ...], copy_to: Path | None, **how: Any) -> None:
    """Run the frozen cases that come with the package.

    TOPICS, such as `reference` or `indicators`, select some of them.
    """
    # A wheel holds the corpus inside the package, and a checkout beside it.
    home = _PACKAGE / "corpus" if (_PACKAGE / "corpus").is_dir() else _PACKAGE.parent
    if copy_to is not None:
        if topics:
            raise click.UsageError("--copy-to copies the whole corpus and takes no topics")
        _copy(home, copy_to)
        return
    suites = {"reference": home / "cases" / "suite.json"}
    suites |= {path.parent.name: path for path in sorted(home.glob("cases/*/suite.json"))}
    for topic in topics:
        if topic not in suites:
            known = f"the topics are {', '.join(suites)}"
            raise click.UsageError(f"no topic {topic!r}{did_you_mean(topic, suites)}; {known}")
    how |= {"data_root": home / "datasets", "config_folder": Path.cwd(), "offers_bless": False}
    total = Verdict([])
    for name in topics or suites:
        verdict = run_file(load_suite, suites[name], **how)
        total.outcomes += verdict.outcomes
        total.lost += verdict.lost
        total.errors += verdict.errors
        total.losses += verdict.losses
    finish(total)


def _copy(home: Path, target: Path) -> None:
    for name in _FOLDERS:
        if (target / name).exists():
            raise WickraError(f"{target / name} exists already; nothing was copied")
    for name in _FOLDERS:
        shutil.copytree(home / name, target / name, copy_function=shutil.copyfile)
    click.echo(f"copied the corpus to {target / 'cases'} and {target / 'datasets'}")
