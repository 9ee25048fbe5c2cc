"""Builds a driver in a copy of its folder, so that no binary or lock file lands in docs/."""

import os
import shlex
import shutil
import subprocess

from scripts.dev import ROOT, VENV
from scripts.languages.drivers import Driver

SOURCES = ROOT / "docs" / "examples" / "languages"
BUILD = VENV.resolve().with_name(f"{VENV.name}-languages")


class DriverError(Exception):
    pass


def environment() -> dict[str, str]:
    """For the builds and for the drivers."""
    library = BUILD / "target" / "release"
    paths = {"CPATH": BUILD / "c-library", "LIBRARY_PATH": library, "LD_LIBRARY_PATH": library}
    return {
        # Optimising the engine would take longer than it saves on the corpus.
        "CARGO_PROFILE_RELEASE_OPT_LEVEL": "0",
        "DOTNET_CLI_TELEMETRY_OPTOUT": "1",
        **os.environ,
        "CARGO_TARGET_DIR": str(BUILD / "target"),
        **{
            name: os.pathsep.join(filter(None, [str(folder), os.environ.get(name)]))
            for name, folder in paths.items()
        },
    }


def build(driver: Driver) -> str:
    """The command line that starts it."""
    here = BUILD / driver.name
    shutil.copytree(SOURCES / "c-library", BUILD / "c-library", dirs_exist_ok=True)
    shutil.copytree(SOURCES / driver.folder, here, dirs_exist_ok=True)
    for step in driver.build:
        done = subprocess.run(shlex.split(step), cwd=here, env=environment(), capture_output=True)
        if done.returncode != 0:
            output = (done.stdout + done.stderr).decode(errors="replace")
            raise DriverError(f"`{step}` failed\n{output}")
    return driver.command.replace("{here}", shlex.quote(str(here)))
