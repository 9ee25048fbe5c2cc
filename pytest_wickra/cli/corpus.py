"""`corpus`: the project's own cases, for authors of engines who have only the installed package."""

import shutil
from pathlib import Path
from typing import Any

import click

from pytest_wickra.cli.results import finish
from pytest_wickra.cli.run import engine_options, jobs_option
from pytest_wickra.cli.running import run_file
from pytest_wickra.errors import WickraError, did_you_mean
from pytest_wickra.outcome import Verdict
from pytest_wickra.suite.load import load_suite

_PACKAGE = Path(__file__).resolve().parent.parent
_FOLDERS = ("cases", "datasets")


@click.command()
@click.argument("topics", nargs=-1)
@engine_options
@jobs_option
@click.option(
    "--copy-to",
    type=click.Path(path_type=Path, file_okay=False),
    help="Copy the corpus into this folder, to run it with pytest, instead of running it.",
)
def corpus(topics: tuple[str, ...], copy_to: Path | None, **how: Any) -> None:
    """Run the corpus that comes with the package, or only some TOPICS, such as `reference`."""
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
