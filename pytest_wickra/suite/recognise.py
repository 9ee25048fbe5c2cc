"""Tells our suites from other people's files of the same name. Imports nothing heavy."""

import os
import re
from pathlib import Path

LOCK_ENDING = ".lock.json"
# Judged on the text, not the parsed value: a broken suite of ours must not pass for a stranger.
_OUR_KEY = re.compile(rb'"(?:dataset_ref|expected_hash)"\s*:')
_CASES_WITH_IDS = re.compile(rb'"cases"\s*:.*?"id"\s*:', re.DOTALL)
_STRATEGY = re.compile(rb'"strategy"\s*:\s*\{')
# The start of the file nearly always tells.
_BYTES_SEARCHED = (2**16, 2**26)


def lock_path(suite_path: Path) -> Path:
    """A linked suite shares the lock of the file that it links to, unless it has its own."""
    beside = suite_path.with_name(suite_path.stem + LOCK_ENDING)
    if os.path.islink(suite_path) and not os.path.exists(beside):
        target = Path(os.path.realpath(suite_path))
        return target.with_name(target.stem + LOCK_ENDING)
    return beside


def is_our_lock(path: Path) -> bool:
    """Other tools have a `project.lock.json` too."""
    try:
        with path.open("rb") as file:
            return _OUR_KEY.search(file.read(_BYTES_SEARCHED[0]).replace(b"\0", b"")) is not None
    except OSError:
        return False


def is_collected_unasked(path: Path) -> bool:
    """Whether pytest takes this JSON file for a suite without being given its name."""
    if path.name == "suite.json":
        return is_ours(path)
    lock = lock_path(path)
    # The suite's own marks count too, so that damage to its lock cannot hide it.
    return os.path.isfile(lock) and (is_our_lock(lock) or _has_our_marks(path, _BYTES_SEARCHED[0]))


def is_ours(path: Path) -> bool:
    try:
        return lock_path(path).exists() or any(
            _has_our_marks(path, size) for size in _BYTES_SEARCHED
        )
    except OSError:
        return True  # Loading it says why it cannot be read; skipping it might hide cases.


def _has_our_marks(path: Path, size: int) -> bool:
    with path.open("rb") as file:
        # Without its NULs, UTF-16 is near enough to ASCII.
        text = file.read(size).replace(b"\0", b"")
    if _OUR_KEY.search(text) or (_STRATEGY.search(text) and _CASES_WITH_IDS.search(text)):
        return True
    return text.startswith(b"version https://git-lfs")
