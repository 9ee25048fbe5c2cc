"""`init`: a starter suite with one draft case on a simulated market."""

from importlib.resources import files
from pathlib import Path

import click

from pytest_wickra.errors import WickraError
from pytest_wickra.explain.message import shell_command


@click.command()
@click.argument("folder", metavar="[DIR]", type=click.Path(path_type=Path), default=".")
def init(folder: Path) -> None:
    """Write a starter suite. Nothing is overwritten."""
    suite = folder / "cases" / "suite.json"
    # The suite's template has another ending, or pytest would collect it.
    templates = {folder / "datasets" / "demo.sim.json": "demo.sim.json", suite: "suite.json.txt"}
    for path in templates:
        if path.exists() or path.is_symlink():
            raise WickraError(f"{path} exists already; nothing was written")
    for path in templates:
        path.parent.mkdir(parents=True, exist_ok=True)
    for path, name in templates.items():
        text = files(__package__).joinpath("starter", name).read_text(encoding="utf-8")
        with path.open("x", encoding="utf-8", newline="\n") as file:
            file.write(text)
        click.echo(f"wrote {path.as_posix()}")
    click.echo("If your pytest configuration sets testpaths, add the folder cases to it.")
    click.echo("Put `wickra_strict = true` there too, so that a lost case or lock fails the run.")
    command = shell_command(["pytest", suite.as_posix(), "--wickra-bless"])
    click.echo(f"Next, freeze the case: {command}")
