"""The pytest command that runs one backtest and no other."""

import os
import re
import shlex
import subprocess
from collections.abc import Sequence
from itertools import takewhile
from pathlib import Path

from pytest_wickra.settings import Options, Settings
from pytest_wickra.support.files import relative_path


def pytest_command(
    file: Path, name: str, flags: list[str], settings: Settings, options: Options
) -> str | None:
    """To be run from the current folder."""
    if options.pytest_flags is None:
        return None
    path = relative_path(file, settings.cwd)
    # pytest refuses a path with `[` or `::`, so it gets the nearest folder that has neither.
    usable = "/".join(takewhile(lambda part: "[" not in part and "::" not in part, path.split("/")))
    selection = [f"{path}::{name}"]
    if usable != path:
        selection = [usable or ".", f"--wickra-case={path}::{name}"]
    if selection[0].startswith(("-", "@")):  # Or it would pass for a flag, or a file of flags.
        selection[0] = f"./{selection[0]}"
    return shell_command(["pytest", *selection, *flags, *options.pytest_flags])


def pytest_flags(data_root: Path | None, variant: str | None) -> tuple[str, ...]:
    """Those that stand for the arguments of the command line and of the Python API."""
    given = {"data-root": data_root, "variant": variant}
    return tuple(f"--wickra-{name}={value}" for name, value in given.items() if value is not None)


def shell_command(arguments: Sequence[str]) -> str:
    if os.name != "nt":
        return shlex.join(arguments)
    quoted = (subprocess.list2cmdline([argument]) for argument in arguments)
    # list2cmdline quotes for programs; cmd.exe also acts on characters such as & and |.
    return " ".join(q if re.fullmatch(r'".*"|[\w./\\:=-]+', q) else f'"{q}"' for q in quoted)
