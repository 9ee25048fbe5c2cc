"""The turns that writers take."""

import os
import tempfile
from contextlib import AbstractContextManager
from pathlib import Path

from pytest_wickra.report.canonical import hash_bytes

_SECONDS_TO_WAIT = 300


def exclusive_writing() -> AbstractContextManager[object]:
    """One lock per user, since suites share pins; and outside the project, to leave no litter."""
    from filelock import FileLock

    # An account may have no home folder, and Windows has no user ids.
    user = os.path.expanduser("~"), os.getuid() if hasattr(os, "getuid") else None
    name = f"pytest-wickra-{hash_bytes(ascii(user).encode())[:12]}.lock"
    return FileLock(Path(tempfile.gettempdir(), name), timeout=_SECONDS_TO_WAIT)
