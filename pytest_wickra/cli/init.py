"""`init`: a starter suite with one draft case on a simulated market."""

import json
from importlib.resources import files
from pathlib import Path

import click

from pytest_wickra.errors import WickraError
from pytest_wickra.settings import CONFIG_FILES
from pytest_wickra.settings.commands import shell_command

_LIBRARIES = "backtesting backtrader bt freqtrade nautilus pandas vectorbt zipline"
# The other starters trade two.
_WITH_ONE_INSTRUMENT = ("backtesting", "pandas")
_INI_SETTING = "wickra_engines = crossover = crossover:engine"
_TOML_SETTING = 'wickra_engines = ["crossover = crossover:engine"]'
_CONFIGURATION_ADVICE = """\
If your pytest configuration sets testpaths, add the folder cases to it.
Put `wickra_strict = true` there too, so that a lost lock fails the run,
and add pytest-wickra to `required_plugins`, or a machine without it stays green."""


@click.command()
@click.argument("folder", metavar="[DIR]", type=click.Path(path_type=Path), default=".")
@click.option(
    "--for",
    "library",
    type=click.Choice(_LIBRARIES.split()),
    help="Start with a strategy in this library, not in wickra-backtest.",
)
def init(folder: Path, library: str | None) -> None:
    """Write a starter suite. Nothing is overwritten."""
    texts = _library_starter(library) if library else _built_in_starter()
    # A new pytest.ini would hide the settings in any of these.
    configuration = next((name for name in CONFIG_FILES if (folder / name).exists()), None)
    if library and not configuration:
        texts["pytest.ini"] = _template("pytest.ini.txt") + f"{_INI_SETTING}\n"
    _write_new({folder / name: text for name, text in texts.items()})
    if "pytest.ini" not in texts:
        click.echo(_CONFIGURATION_ADVICE)
    if library and configuration:
        setting = _TOML_SETTING if configuration.endswith(".toml") else _INI_SETTING
        click.echo(f"Declare the engine among pytest's settings in {configuration}: {setting}")
    command = shell_command(["pytest", (folder / "cases/suite.json").as_posix(), "--wickra-bless"])
    click.echo(f"Next, freeze the case: {command}")


def _built_in_starter() -> dict[str, str]:
    return {
        "datasets/demo.sim.json": _template("demo.sim.json"),
        "cases/suite.json": _template("suite.json.txt"),
    }


def _library_starter(library: str) -> dict[str, str]:
    has_one = library in _WITH_ONE_INSTRUMENT
    market = json.loads(_template("daily.sim.json"))
    texts = {
        f"datasets/prices/{symbol}.sim.json": _json(market | {"symbol": symbol, "seed": seed})
        for seed, symbol in enumerate(["ACME"] if has_one else ["ACME", "BOLT"], 1)
    }
    case = {
        "id": "sma-crossover",
        "description": "Long while the 10-day average is above the 30-day one.",
        "strategy": {"fast": 10, "slow": 30, "fee": 0.001},
        **({"dataset_ref": "prices/ACME.sim.json"} if has_one else {"data": "prices/*.sim.json"}),
    }
    suite = {"name": "my strategies", "engine": "crossover", "storage": "files", "cases": [case]}
    texts["crossover.py"] = _template(f"{library}.py.txt")
    texts["cases/suite.json"] = _json(suite)
    return texts


def _template(name: str) -> str:
    """Most have the ending `.txt`, so that pytest and linters pass them by."""
    return files(__package__).joinpath("starter", name).read_text(encoding="utf-8")


def _json(value: object) -> str:
    return json.dumps(value, indent=2) + "\n"


def _write_new(texts: dict[Path, str]) -> None:
    for path in texts:
        if path.exists() or path.is_symlink():
            raise WickraError(f"{path} exists already; nothing was written")
    for path in texts:
        path.parent.mkdir(parents=True, exist_ok=True)
    for path, text in texts.items():
        with path.open("x", encoding="utf-8", newline="\n") as file:
            file.write(text)
        click.echo(f"wrote {path.as_posix()}")
