"""Asking git. No command of ours writes, refreshes the index or starts a file system monitor."""

import subprocess
from pathlib import Path

from pytest_wickra.errors import WickraError

GIT = (
    *("git", "--literal-pathspecs", "--no-optional-locks"),
    *("-c", "log.showSignature=false", "-c", "core.fsmonitor="),
)


def run_git(folder: Path, *arguments: str) -> bytes:
    """Raises WickraError, with git's own words."""
    try:
        done = subprocess.run(
            [*GIT, *arguments],
            cwd=folder,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            check=False,
        )
    except OSError as error:
        raise WickraError(f"git cannot be started: {error.strerror}") from None
    if done.returncode:
        said = done.stderr.decode(errors="replace").strip().removeprefix("fatal: ")
        raise WickraError(f"git: {said}")
    return done.stdout
