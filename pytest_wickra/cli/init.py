"""`init`: a starter suite with one draft case on a simulated market."""

from pathlib import Path

import click

from pytest_wickra.errors import WickraError
from pytest_wickra.explain.message import shell_command

_SUITE = """\
{
  "name": "my strategies",
  "cases": [
    {
      "id": "sma-crossover",
      "description": "Long while the 10-bar average is above the 30-bar one.",
      "strategy": {
        "symbol": "DEMO",
        "timeframe": "1h",
        "indicators": {
          "fast": {"type": "Sma", "params": [10]},
          "slow": {"type": "Sma", "params": [30]}
        },
        "entry": {"cross_above": ["fast", "slow"]},
        "exit": {"cross_below": ["fast", "slow"]},
        "sizing": {"type": "fixed_fraction", "fraction": 0.95},
        "costs": {"taker_bps": 5}
      },
      "dataset_ref": "demo.sim.json"
    }
  ]
}
"""
_MANIFEST = """\
{
  "preset": "bull",
  "symbol": "DEMO",
  "seed": 7,
  "duration_seconds": 2592000,
  "bar_seconds": 3600,
  "book_update_interval_ms": 60000
}
"""


@click.command()
@click.argument("folder", metavar="[DIR]", type=click.Path(path_type=Path), default=".")
def init(folder: Path) -> None:
    """Write a starter suite. Nothing is overwritten."""
    suite = folder / "cases" / "suite.json"
    files = {folder / "datasets" / "demo.sim.json": _MANIFEST, suite: _SUITE}
    for path in files:
        if path.exists() or path.is_symlink():
            raise WickraError(f"{path} exists already; nothing was written")
    for path in files:
        path.parent.mkdir(parents=True, exist_ok=True)
    for path, text in files.items():
        with path.open("x", encoding="utf-8", newline="\n") as file:
            file.write(text)
        click.echo(f"wrote {path.as_posix()}")
    click.echo("If your pytest configuration sets testpaths, add the folder cases to it.")
    command = shell_command(["pytest", suite.as_posix(), "--wickra-bless"])
    click.echo(f"Next, freeze the case: {command}")
