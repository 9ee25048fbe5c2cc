"""A Windows job object: it holds a process and all that this starts, even once that has exited.

Windows kills them when the job's last handle closes, and so also when we die.
"""

import ctypes
import sys
from ctypes import c_int64, c_size_t, c_uint32, c_uint64, c_void_p

_EXTENDED_LIMIT_INFORMATION = 9
_KILL_ON_JOB_CLOSE = 0x2000
_PROCESS_SET_QUOTA_AND_TERMINATE = 0x0101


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


class WindowsJob:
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
