"""`pytest-wickra review`."""

from pathlib import Path

import click

from pytest_wickra.errors import WickraError
from pytest_wickra.explain.words import printable
from pytest_wickra.review import review as review_trees
from pytest_wickra.review.render import as_html, as_json, as_markdown
from pytest_wickra.review.trees import open_trees

_FORMATS = {"markdown": as_markdown, "json": as_json, "html": as_html}


@click.command()
@click.argument("base", default="HEAD")
@click.argument("head", required=False)
@click.option("--format", "form", type=click.Choice(list(_FORMATS)), default="markdown")
def review(base: str, head: str | None, form: str) -> None:
    """Tell what a change does to the frozen results.

    It compares two git revisions, by default HEAD and the work tree; A...B counts from their merge
    base. It runs nothing of the project, and exits 0 unless it cannot read.
    """
    try:
        with open_trees(Path.cwd(), base, head) as (old, new):
            text = _FORMATS[form](review_trees(old, new, with_charts=form == "html"))
    except (WickraError, OSError, RecursionError, UnicodeError) as error:
        click.echo(f"Error: {printable(str(error))}", err=True)
        raise SystemExit(2) from None
    click.echo(text, nl=False)
