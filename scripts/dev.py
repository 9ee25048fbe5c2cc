"""Sets up a virtual environment for this checkout and runs one task in it.

    python scripts/dev.py cases|test|lint|bench [ARGUMENTS...]

The environment is `.venv`, or the folder that WICKRA_VENV names.
"""

import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
VENV = Path(os.environ.get("WICKRA_VENV", ROOT / ".venv"))
BIN = VENV / ("Scripts" if os.name == "nt" else "bin")

TASKS = {
    "cases": [["pytest", "cases"]],
    "test": [["pytest", "--numprocesses=auto", "--dist=worksteal"]],
    "lint": [["ruff", "check"], ["ruff", "format", "--check"], ["mypy"], ["lint-imports"]],
    "bench": [["python", "-m", "benchmarks"]],
}


def run(program: str, *arguments: str) -> None:
    # Without cached bytecode, each of the tests' many processes would compile the package anew.
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": ""}
    if code := subprocess.call([BIN / program, *arguments], cwd=ROOT, env=environment):
        sys.exit(code)


def set_up(extras: str) -> None:
    """Install once, and again whenever the dependencies may have changed."""
    project = (ROOT / "pyproject.toml").read_bytes()
    stamp = VENV / f"installed-{extras}"
    if stamp.exists() and stamp.read_bytes() == project:
        return
    if not BIN.exists():
        venv.create(VENV, with_pip=True)
    run("python", "-m", "pip", "install", "--quiet", "--no-compile", "--editable", f".[{extras}]")
    stamp.write_bytes(project)


def main(task: str = "", *arguments: str) -> None:
    if sys.version_info < (3, 11):  # noqa: UP036 - this script is what meets an older Python.
        sys.exit("pytest-wickra needs Python 3.11 or newer")
    if task not in TASKS:
        sys.exit(__doc__)
    set_up(f"dev,{task}" if task in ("bench", "lint") else "dev")
    for command in TASKS[task]:
        run(*command, *arguments)


if __name__ == "__main__":
    main(*sys.argv[1:])
