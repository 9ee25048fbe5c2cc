"""`store`: moves a suite's expectations, and runs nothing."""

from pathlib import Path
from typing import get_args

import click

from pytest_wickra.explain import summary, words
from pytest_wickra.suite.model import Storage
from pytest_wickra.suite.move import move_expectations
from pytest_wickra.support.files import shown_path


@click.command()
@click.option("--suite", required=True, type=click.Path(path_type=Path), help="A JSON suite.")
@click.option("--to", required=True, type=click.Choice(get_args(Storage)), help="Where they go.")
def store(suite: Path, to: Storage) -> None:
    """Move a suite's expectations into files of their own, or back into the suite."""
    count, written = move_expectations(suite, to)
    for verb, paths in (("wrote", written.files), ("deleted", written.deleted)):
        for line in summary.file_lines(verb, map(shown_path, paths)):
            click.echo(words.printable(line))
    where = "in files" if to == "files" else "inline"
    click.echo(f"{words.count(count, 'expectation')} {where}")
