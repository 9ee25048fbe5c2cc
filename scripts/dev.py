"""Sets up a virtual environment for this checkout and runs one task in it.

    python scripts/dev.py cases|test|oldest|lint|bench|fuzz|languages|windows|arm [ARGUMENTS...]
    python scripts/dev.py adapters [LIBRARY...]

The environment is `.venv`, or the folder that WICKRA_VENV names. `oldest` and each library of
`adapters` have one of their own beside it, such as `.venv-bt`.
"""

from __future__ import annotations

import os
import string
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
VENV = Path(os.environ.get("WICKRA_VENV", ROOT / ".venv"))
BIN = "Scripts" if os.name == "nt" else "bin"

TASKS = {
    "cases": [["pytest", "cases"]],
    "test": [["pytest", "--numprocesses=auto", "--dist=worksteal", "-m", "not slow"]],
    "lint": [["ruff", "check"], ["ruff", "format", "--check"], ["mypy"], ["lint-imports"]],
    "bench": [["python", "-m", "benchmarks"]],
    "fuzz": [["python", "-m", "scripts.fuzz"]],
    "languages": [["python", "-m", "scripts.languages"]],
    "windows": [["python", "-m", "scripts.platforms.windows"]],
    "arm": [["python", "-m", "scripts.platforms.arm"]],
}
# What tests/libraries/test_NAME.py runs on. A number after the name is another major release.
LIBRARIES = {
    "backtesting": "backtesting==0.6.6",
    "backtrader": "backtrader==1.9.78.123",
    "bt": "bt==1.4.1",
    "freqtrade": "freqtrade==2026.11",
    "nautilus": "nautilus_trader==1.231.0",
    "nautilus2": "nautilus_trader==2.0.0rc6",
    "polars": "polars",
    "vectorbt": "vectorbt==1.2.2",
    "zipline": "zipline-reloaded==3.2.1",
}
# The tests of an upgrade find these in the folder `older` of the environment.
OLDER_RELEASES = {"backtesting": "backtesting==0.6.5", "bt": "bt==1.2.0"}
PIP_INSTALL = "python", "-m", "pip", "install", "--quiet", "--no-compile"


def run(folder: Path, program: str, *arguments: str) -> None:
    # Without cached bytecode, each of the tests' many processes would compile the package anew.
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": ""}
    if code := subprocess.call([folder / BIN / program, *arguments], cwd=ROOT, env=environment):
        sys.exit(code)


def set_up(folder: Path, name: str, *installs: list[str]) -> None:
    """Install once, and again whenever the dependencies may have changed."""
    wanted = (ROOT / "pyproject.toml").read_bytes() + repr(installs).encode()
    stamp = folder / f"installed-{name}"
    if stamp.exists() and stamp.read_bytes() == wanted:
        return
    if not (folder / BIN).exists():
        venv.create(folder, with_pip=True)
    for arguments in installs:
        run(folder, *PIP_INSTALL, *arguments)
    stamp.write_bytes(wanted)


def test_libraries(names: list[str]) -> None:
    if unknown := [name for name in names if name not in LIBRARIES]:
        sys.exit(f"{unknown[0]} is none of {', '.join(LIBRARIES)}")
    others = [name for name in names if not name.startswith("nautilus")]
    if others != names and sys.version_info < (3, 12):
        sys.exit(f"nautilus needs Python 3.12 or newer; this one can run: {' '.join(others)}")
    for name in names:
        folder = VENV.with_name(f"{VENV.name}-{name}")
        installs = [["--editable", ".", "pandas", LIBRARIES[name]]]
        if older := OLDER_RELEASES.get(name):
            installs.append(["--no-deps", "--upgrade", "--target", str(folder / "older"), older])
        set_up(folder, name, *installs)
        run(folder, "pytest", f"tests/libraries/test_{name.rstrip(string.digits)}.py")


def test_oldest_dependencies(*arguments: str) -> None:
    """Run the tests on the oldest minor release of each dependency that pyproject.toml allows."""
    if sys.version_info >= (3, 13):
        sys.exit("the oldest NumPy has no wheel for this Python: run `oldest` on 3.11 or 3.12")
    import tomllib  # Here, so that an older Python gets as far as the message in `main`.

    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    floors = dict(dependency.split(">=") for dependency in project["dependencies"])
    # The corpus is frozen on one engine release, and hatchling needs a newer `packaging`.
    del floors["wickra-backtest"], floors["packaging"]
    floors["pandas"] = "2.2"  # Of the same age as that pyarrow, which converts to it in a test.
    minors = {name: floor if "." in floor else f"{floor}.0" for name, floor in floors.items()}
    pins = [f"{name}=={minor}.*" for name, minor in minors.items()]
    folder = VENV.with_name(f"{VENV.name}-oldest")
    set_up(folder, "oldest", ["--editable", ".[dev]", *pins])
    run(folder, *TASKS["test"][0], *arguments)


def main(task: str = "", *arguments: str) -> None:
    if sys.version_info < (3, 11):  # noqa: UP036 - this script is what meets an older Python.
        sys.exit("pytest-wickra needs Python 3.11 or newer")
    if task == "adapters":
        test_libraries(list(arguments or LIBRARIES))
        return
    if task == "oldest":
        test_oldest_dependencies(*arguments)
        return
    if task not in TASKS:
        sys.exit(__doc__)
    extras = f"dev,{task}" if task in ("bench", "fuzz", "lint") else "dev"
    set_up(VENV, extras, ["--editable", f".[{extras}]"])
    for command in TASKS[task]:
        run(VENV, *command, *arguments)


if __name__ == "__main__":
    main(*sys.argv[1:])
