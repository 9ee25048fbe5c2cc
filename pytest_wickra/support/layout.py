"""Where our files lie, and how they are told from others of their name. Imports nothing heavy."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from pytest_wickra.support.files import LFS_POINTER

LOCK_ENDING = ".lock.json"
FROZEN_ENDING = ".frozen"
# Judged on the text, not the parsed value: a broken suite of ours must not pass for a stranger.
_OUR_KEY = re.compile(rb'"(?:dataset_ref|expected_hash)"\s*:')
_CASES_WITH_IDS = re.compile(rb'"cases"\s*:.*?"id"\s*:', re.DOTALL)
_STRATEGY = re.compile(rb'"strategy"\s*:\s*\{')
_SIGN_OF_FREEZING = b"(expected|expected_hash|matrix|storage)"
# The start of the file nearly always tells.
_BYTES_SEARCHED = (2**16, 2**26)


def lock_path(suite_path: Path) -> Path:
    return _beside(suite_path, LOCK_ENDING)


def frozen_folder(suite_path: Path) -> Path:
    return _beside(suite_path, FROZEN_ENDING)


def _beside(suite_path: Path, ending: str) -> Path:
    """A linked suite shares what lies beside the file that it links to, unless it has its own."""
    beside = suite_path.with_name(suite_path.stem + ending)
    if os.path.islink(suite_path) and not os.path.exists(beside):
        target = Path(os.path.realpath(suite_path))
        return target.with_name(target.stem + ending)
    return beside


def is_our_folder(path: Path) -> bool:
    return owner_of_folder(path) is not None


def is_expectation(path: Path) -> bool:
    return _starts_with_keys(path, b"version", b"id", b"metrics")


def owner_of_folder(path: Path) -> Path | None:
    """The suite or the test module whose expectations it holds, which may be gone."""
    return next(_owners_of_files(path), None)


def _owners_of_files(folder: Path) -> Iterator[Path]:
    if folder.suffix == FROZEN_ENDING and os.path.isdir(folder):
        for file in filter(is_expectation, folder.glob("*.json")):
            is_of_test = _starts_with_keys(file, rb'provenance"\s*:\s*\{\s*"test')
            yield folder.with_suffix(".py" if is_of_test else ".json")


def is_our_lock(path: Path) -> bool:
    """Other tools have a `project.lock.json` too."""
    return _starts_with_keys(path, b"cases", b"expected_hash", b"data(set_ref)?")


def is_frozen_suite(path: Path) -> bool:
    """Stricter than `is_ours`, for a file whose name says nothing."""
    return _starts_with_keys(path, b"cases", b"strategy", b"data(set_ref)?", _SIGN_OF_FREEZING)


def has_expectations(path: Path) -> bool:
    """Whether anything has been frozen for a suite or a test module."""
    has_store = os.path.exists(lock_path(path)) or is_our_folder(frozen_folder(path))
    return has_store or is_frozen_suite(path)


def is_collected_unasked(path: Path) -> bool:
    """Whether pytest takes this JSON file for a suite without being given its name."""
    if path.name == "suite.json":
        return is_ours(path)
    if _has_frozen_cases(path):
        return True
    lock = lock_path(path)
    # Either file may be damaged, and must not hide the other.
    return os.path.isfile(lock) and (is_our_lock(lock) or is_frozen_suite(path))


def is_ours(path: Path) -> bool:
    try:
        has_store = lock_path(path).exists() or _has_frozen_cases(path)
        return has_store or any(_has_our_marks(path, size) for size in _BYTES_SEARCHED)
    except OSError:
        return True  # Loading it says why it cannot be read; skipping it might hide cases.


def _has_frozen_cases(suite_path: Path) -> bool:
    """`test_x.json` may be mere data beside `test_x.py`, or a suite that shares its folder."""
    return any(owner.suffix == ".json" for owner in _owners_of_files(frozen_folder(suite_path)))


def _starts_with_keys(path: Path, *keys: bytes) -> bool:
    try:
        start = _start_of(path, _BYTES_SEARCHED[0])
    except OSError:
        return False
    return all(re.search(rb'"%b"\s*:' % key, start) for key in keys)


def _start_of(path: Path, size: int) -> bytes:
    with path.open("rb") as file:
        # Without its NULs, UTF-16 is near enough to ASCII.
        return file.read(size).replace(b"\0", b"")


def _has_our_marks(path: Path, size: int) -> bool:
    text = _start_of(path, size)
    if _OUR_KEY.search(text) or (_STRATEGY.search(text) and _CASES_WITH_IDS.search(text)):
        return True
    return text.startswith(LFS_POINTER)


def any_parameters(test: str) -> str:
    """The name that stands for a test with whatever parameters."""
    return f"{test.partition('[')[0]}[*]"
