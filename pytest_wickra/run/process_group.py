"""Starts a child so that it can be killed with all that it starts, and dies when we do."""

import ctypes
import os
import shutil
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from ctypes import c_int64, c_size_t, c_uint32, c_uint64, c_void_p
from pathlib import Path
from subprocess import DEVNULL, PIPE, Popen
from typing import TypeAlias

import psutil

# The child, with pipes for stdin and stdout, and a function that kills its whole group.
Started: TypeAlias = tuple[Popen[bytes], Callable[[], None]]

_EXTENDED_LIMIT_INFORMATION = 9
_KILL_ON_JOB_CLOSE = 0x2000
_PROCESS_SET_QUOTA_AND_TERMINATE = 0x0101


if sys.platform == "win32":
    from subprocess import CREATE_NEW_PROCESS_GROUP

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

    def start_group(
        command: list[str], folder: Path, env: dict[str, str] | None, stderr: int | None
    ) -> Started:
        child = Popen(
            [_find_program(command[0], folder), *command[1:]],
            cwd=folder,
            env=env,
            stdin=PIPE,
            stdout=PIPE,
            stderr=stderr,
            # Suspended, so that it starts nothing before it is in the job.
            creationflags=_CREATE_SUSPENDED | CREATE_NEW_PROCESS_GROUP,
        )
        try:
            job = _WindowsJob(child.pid)
            psutil.Process(child.pid).resume()
        except BaseException:
            with child:
                child.kill()
            raise
        return child, job.kill

else:
    # Its stdin closes when we die, however that happens. A busy child would not notice by itself.
    _WATCHDOG = "import os, sys; sys.stdin.read(); os.killpg(int(sys.argv[1]), 9)"

    def start_group(
        command: list[str], folder: Path, env: dict[str, str] | None, stderr: int | None
    ) -> Started:
        child = Popen(
            command,
            cwd=folder,
            env=env,
            stdin=PIPE,
            stdout=PIPE,
            stderr=stderr,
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


class _Limits(ctypes.Structure):
    """The layout of JOBOBJECT_EXTENDED_LIMIT_INFORMATION. Only the flags are set."""

    _fields_ = (
        ("time_limits", c_int64 * 2),
        ("flags", c_uint32),
        ("working_set_sizes", c_size_t * 2),
        ("active_process_limit", c_uint32),
        ("affinity", c_size_t),
        ("priority_and_scheduling_classes", c_uint32 * 2),
        ("io_counters", c_uint64 * 6),
        ("memory_limits_and_peaks", c_size_t * 4),
    )


class _WindowsJob:
    """Holds a process and all that this starts, even once that has exited.

    Windows kills them when the job's last handle closes, and so also when we die.
    """

    def __init__(self, pid: int) -> None:
        """Raises OSError."""
        self._handle = _call("CreateJobObjectW", None, None)
        limits = _Limits(flags=_KILL_ON_JOB_CLOSE)
        setting = _EXTENDED_LIMIT_INFORMATION, ctypes.byref(limits), ctypes.sizeof(limits)
        _call("SetInformationJobObject", self._handle, *setting)
        process = _call("OpenProcess", _PROCESS_SET_QUOTA_AND_TERMINATE, False, pid)
        try:
            _call("AssignProcessToJobObject", self._handle, process)
        finally:
            _call("CloseHandle", process)

    def kill(self) -> None:
        if self._handle:
            _call("CloseHandle", self._handle)
            self._handle = c_void_p()


def _call(name: str, *arguments: object) -> c_void_p:
    """Each of these functions gives 0 for a failure, and else a handle or true, in 32 bits."""
    if sys.platform != "win32":
        raise NotImplementedError
    result = getattr(ctypes.WinDLL("kernel32", use_last_error=True), name)(*arguments)
    if not result:
        raise ctypes.WinError(ctypes.get_last_error())
    return c_void_p(result)
