"""The Parquet files of large frames, which lie beside the frozen file that has their digests.

Each is named by that file and its digest. So bless writes it first, which changes no case, and
then the frozen file, which switches over in one step; what is no longer used goes last.
"""

import re
from collections.abc import Collection
from pathlib import Path

from msgspec.structs import replace

from pytest_wickra.errors import SuiteError
from pytest_wickra.model import Expectation, FrameFile
from pytest_wickra.report.snapshot import kept_in_files
from pytest_wickra.store.document import Document
from pytest_wickra.store.writes import Write, Written
from pytest_wickra.support.files import shown_path

_DIGEST_LENGTH = 12
_NAME = re.compile(rf"(.+)\.([0-9a-f]{{{_DIGEST_LENGTH}}})\.parquet")


def may_have_frames(expectation: Expectation) -> bool:
    """Without a fingerprint, it may have lost the statement of its form too."""
    return expectation.form == "full" or expectation.fingerprint is None


def with_frame_files(expectation: Expectation, owner: Path, is_inline: bool = False) -> Expectation:
    """`owner` is the path of its frozen file, which an inline expectation does not really have."""
    if not may_have_frames(expectation) or b'"parquet"' not in bytes(expectation.stored):
        return expectation
    paths = {
        digest: _path(owner, digest, is_inline) for digest in kept_in_files(expectation.text())
    }
    files = {digest: FrameFile(shown_path(path), _read(path)) for digest, path in paths.items()}
    return replace(expectation, frame_files=files)


def frame_writes(
    expectation: Expectation, owner: Path, case_ids: Collection[str], is_inline: bool = False
) -> list[Write]:
    writes = []
    for digest, (_, data) in expectation.frame_files.items():
        path = _path(owner, digest, is_inline)
        if data is not None and data != (before := _read(path)):
            writes.append(Write(Document(path, before or b""), data, case_ids))
    return writes


def delete_unused_frames(folder: Path, written: Written) -> None:
    for path in sorted(folder.glob("*.parquet")):
        if name := _NAME.fullmatch(path.name):
            users = folder / f"{name[1]}.json", folder.with_suffix(".json")
            # Without a parse, so that a damaged file keeps its frames. It may be UTF-16.
            texts = ((_read(user) or b"").replace(b"\0", b"") for user in users)
            if not any(name[2].encode() in text for text in texts):
                written.apply_or_raise(Write.deleting(path))


def _path(owner: Path, digest: str, is_inline: bool) -> Path:
    """An inline expectation travels with its case through a rename, and leaves its files behind."""
    ending = f".{digest[:_DIGEST_LENGTH]}.parquet"
    own = owner.with_suffix(ending)
    if not is_inline or own.exists():
        return own
    return min(owner.parent.glob(f"*{ending}"), default=own)


def _read(path: Path) -> bytes | None:
    try:
        return path.read_bytes()
    except FileNotFoundError:
        return None
    except OSError as error:
        raise SuiteError(f"{shown_path(path)}: cannot be read: {error.strerror}") from None
