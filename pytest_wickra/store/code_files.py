"""Records of code in `suite.frozen/code/`, which a suite's cases share, however they are stored.

Each is named by its digest and never changes, so two branches cannot disagree about one.
"""

import re
from contextlib import suppress
from hashlib import shake_128
from pathlib import Path

import msgspec

from pytest_wickra.code import Code
from pytest_wickra.store.document import Document
from pytest_wickra.store.writes import Write, Written
from pytest_wickra.support.files import discard_leftovers
from pytest_wickra.support.layout import frozen_folder, lock_path

_DIGEST = "[0-9a-f]{20}"
_REFERENCE = re.compile(rf'"code"\s*:\s*"({_DIGEST})"'.encode())


def parse_code(text: bytes | msgspec.Raw, digest: str) -> Code | None:
    """None for a damaged record: code is then not tracked, which makes no case red."""
    try:
        code = msgspec.json.decode(text, type=Code)
    except (ValueError, msgspec.DecodeError):
        return None
    return code if code.digest == digest else None


def _padded(code: Code) -> bytes:
    """Over half of the file is its own, so that git does not take it for another one, renamed.

    Two branches that each replace a record would else conflict over what it was renamed to.
    """
    record = code.to_bytes()
    padding = shake_128(record).hexdigest(len(record) * 3 // 5).encode()
    return record.removesuffix(b"\n}\n") + b',\n  "padding": "%b"\n}\n' % padding


class CodeFiles:
    def __init__(self, suite_path: Path) -> None:
        self._lock, self._path = lock_path(suite_path), frozen_folder(suite_path) / "code"

    def load(self, digest: str) -> Code | None:
        with suppress(OSError):
            if re.fullmatch(_DIGEST, digest):
                return parse_code(self._file(digest).read_bytes(), digest)
        return None

    def writes(self, code: Code, case_ids: list[str]) -> list[Write]:
        if self.load(code.digest) is not None:
            return []
        path = self._file(code.digest)  # If it is there, it is damaged.
        return [
            Write.deleting(path, case_ids),
            Write(Document(path, b""), _padded(code), case_ids),
        ]

    def tidy(self, written: Written) -> None:
        """After a write: delete the records that no case refers to, and folders that are empty."""
        if not written.files and not written.deleted:
            return
        discard_leftovers(self._path)
        stems = (file.stem for file in self._path.glob("*.json"))
        unused = {stem for stem in stems if re.fullmatch(_DIGEST, stem)}
        for file in (self._lock, *self._path.parent.glob("*.json")):
            if unused and file.is_file():
                text = file.read_bytes().replace(b"\0", b"")  # It may be UTF-16.
                unused -= {digest.decode() for digest in _REFERENCE.findall(text)}
        for file in map(self._file, sorted(unused)):
            written.apply_or_raise(Write.deleting(file))
        for folder in (self._path, self._path.parent):
            with suppress(OSError):
                folder.rmdir()

    def _file(self, digest: str) -> Path:
        return self._path / f"{digest}.json"
