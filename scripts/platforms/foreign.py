"""Another platform's Python, from conda-forge, and its wheels, from pip's index."""

import platform
import shutil
import subprocess
import sys
import tomllib
from collections.abc import Callable, Iterable
from pathlib import Path

from scripts.dev import ROOT, VENV

PYTHON_VERSION = "3.12"
PYPROJECT = ROOT / "pyproject.toml"


def folder_of(name: str) -> Path:
    """Beside the development environment, as `.venv-windows`."""
    return VENV.absolute().with_name(f"{VENV.name}-{name}")


def require(debian_packages: dict[str, str]) -> None:
    """Stop unless micromamba and these programs are there. Each is given with its packages."""
    if (sys.platform, platform.machine()) != ("linux", "x86_64"):
        sys.exit("this emulates another platform, and needs x86-64 Linux for that")
    advice = [
        f"{program} is missing; on Debian: apt-get install --no-install-recommends {packages}"
        for program, packages in debian_packages.items()
        if not shutil.which(program)
    ]
    if not shutil.which("micromamba"):
        advice.append("micromamba is missing; see https://mamba.readthedocs.io for its installer")
    if advice:
        sys.exit("\n".join(advice))


def run(*command: str | Path) -> None:
    if code := subprocess.call(command, cwd=ROOT):
        sys.exit(f"{' '.join(map(str, command))}\nexited with code {code}")


def set_up_once(folder: Path, set_up: Callable[[], None], script: str) -> None:
    """Start anew if an earlier try broke off, or the dependencies or the scripts changed."""
    wanted = b"".join(Path(file).read_bytes() for file in (PYPROJECT, __file__, script))
    stamp = folder / "installed"
    if stamp.exists() and stamp.read_bytes() == wanted:
        return
    print(f"Setting up {folder}, which takes a few minutes", flush=True)
    if folder.exists():
        shutil.rmtree(folder)
    folder.mkdir(parents=True)
    set_up()
    stamp.write_bytes(wanted)


def fetch_python(folder: Path, conda_platform: str, *other_packages: str) -> None:
    run(
        *("micromamba", "create", "--yes", "--quiet", "--prefix", folder, "--no-pyc"),
        *("--platform", conda_platform, "--channel", "conda-forge", "--override-channels"),
        *(f"python={PYTHON_VERSION}", *other_packages),
    )


def pip(command: str, wheel_platforms: Iterable[str], *arguments: str | Path) -> None:
    """This machine's pip, choosing wheels for another."""
    run(
        *(sys.executable, "-m", "pip", command, "--quiet", "--only-binary=:all:"),
        *(f"--platform={name}" for name in wheel_platforms),
        *(f"--python-version={PYTHON_VERSION}", *arguments),
    )


def requirements() -> list[str]:
    """What the package and its tests depend on."""
    project = tomllib.loads(PYPROJECT.read_text(encoding="utf-8"))["project"]
    return [*project["dependencies"], *project["optional-dependencies"]["dev"]]
