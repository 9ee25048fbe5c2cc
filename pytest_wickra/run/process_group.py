"""Starts a child so that it can be killed with all that it starts, and dies when we do."""

import os
import shutil
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from subprocess import DEVNULL, PIPE, Popen
from typing import TypeAlias

import psutil

# The child, which has three pipes, and a function that kills its whole group.
Started: TypeAlias = tuple[Popen[bytes], Callable[[], None]]

if sys.platform == "win32":
    from subprocess import CREATE_NEW_PROCESS_GROUP

    from pytest_wickra.run.windows_job import WindowsJob

    _CREATE_SUSPENDED = 0x4

    def _find_program(name: str, folder: Path) -> str:
        """Windows would look for a relative program from our folder, and would miss `npx.cmd`."""
        candidates = [name]
        if os.path.dirname(name):
            name = str(folder / name)
            # Before Python 3.12, `which` tries no suffix on a name that has a folder.
            suffixes = os.environ.get("PATHEXT", "").split(os.pathsep)
            candidates = [name + suffix for suffix in (*suffixes, "")]
        found = next(filter(None, map(shutil.which, candidates)), None)
        return os.path.abspath(found) if found else name

    def start_group(command: list[str], folder: Path, env: dict[str, str] | None) -> Started:
        child = Popen(
            [_find_program(command[0], folder), *command[1:]],
            cwd=folder,
            env=env,
            stdin=PIPE,
            stdout=PIPE,
            stderr=PIPE,
            # Suspended, so that it starts nothing before it is in the job.
            creationflags=_CREATE_SUSPENDED | CREATE_NEW_PROCESS_GROUP,
        )
        try:
            job = WindowsJob(child.pid)
            psutil.Process(child.pid).resume()
        except BaseException:
            with child:
                child.kill()
            raise
        return child, job.kill

else:
    # Its stdin closes when we die, however that happens. A busy child would not notice by itself.
    _WATCHDOG = "import os, sys; sys.stdin.read(); os.killpg(int(sys.argv[1]), 9)"

    def start_group(command: list[str], folder: Path, env: dict[str, str] | None) -> Started:
        child = Popen(
            command,
            cwd=folder,
            env=env,
            stdin=PIPE,
            stdout=PIPE,
            stderr=PIPE,
            start_new_session=True,
        )
        watchdog = Popen(
            [sys.executable, "-I", "-S", "-c", _WATCHDOG, str(child.pid)],
            stdin=PIPE,
            stdout=DEVNULL,
            stderr=DEVNULL,
            start_new_session=True,
        )

        def kill() -> None:
            with suppress(OSError):
                os.killpg(child.pid, signal.SIGKILL)
            with watchdog:
                watchdog.kill()

        return child, kill
