"""Old versions of installed packages, each in a folder of its own. None enters the environment."""

import shutil
import subprocess
import sys
import sysconfig
from contextlib import suppress
from importlib import metadata, util
from pathlib import Path
from tempfile import TemporaryDirectory

from packaging.utils import canonicalize_name
from packaging.version import Version

from pytest_wickra.errors import WickraError

_SECONDS = 600


def installed_version(name: str) -> str | None:
    with suppress(metadata.PackageNotFoundError, ValueError):
        return metadata.version(canonicalize_name(name, validate=True))
    return None


def fetch(name: str, version: str, cache: Path) -> Path:
    """The folder to put on the import path. Raises WickraError.

    Name and version come from a frozen file, which must not be able to install what it likes.
    """
    if installed_version(name) is None:
        raise WickraError("it is not installed now; install any version of it")
    try:
        version = str(Version(version))
    except ValueError:
        raise WickraError("it did not come from an index") from None
    platform = f"{sys.implementation.cache_tag}-{sysconfig.get_platform()}"
    folder = cache / platform / f"{name}-{version}"
    if not folder.is_dir():
        folder.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=folder.parent) as scratch:
            _install(f"{name}=={version}", target := Path(scratch, "wheel"))
            with suppress(OSError):  # Another run was quicker.
                target.rename(folder)
    return folder


def _install(requirement: str, target: Path) -> None:
    """Only from a wheel, since building one would run its code."""
    installers = [[sys.executable, "-m", "pip", "install"]] if util.find_spec("pip") else []
    if uv := shutil.which("uv"):
        installers.append([uv, "pip", "install", "--python", sys.executable])
    options = "--no-deps", "--only-binary=:all:", f"--target={target}"
    reason = "there is neither pip nor uv to fetch it"
    for installer in installers:
        command = [*installer, *options, requirement]
        try:
            subprocess.run(
                command, stdin=subprocess.DEVNULL, capture_output=True, check=True, timeout=_SECONDS
            )
        except subprocess.SubprocessError:
            reason = f"no wheel could be fetched; try `pip download --no-deps {requirement}`"
        else:
            return
    raise WickraError(reason)
