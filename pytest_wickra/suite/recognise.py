"""Tells our suites from other people's files of the same name. Imports nothing heavy."""

import re
from pathlib import Path

# Judged on the text, not the parsed value: a broken suite of ours must not pass for a stranger.
_OUR_KEY = re.compile(rb'"(?:dataset_ref|expected_hash)"\s*:')
_CASES_WITH_IDS = re.compile(rb'"cases"\s*:.*?"id"\s*:', re.DOTALL)
_STRATEGY = re.compile(rb'"strategy"\s*:\s*\{')
# The start of the file nearly always tells.
_BYTES_SEARCHED = (2**16, 2**26)


def lock_path(suite_path: Path) -> Path:
    return suite_path.with_name(f"{suite_path.stem}.lock.json")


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
