"""Records of code in `suite.frozen/code/`, which the cases beside it share.

Each is named by its digest and never changes, so two branches cannot disagree about one.
"""

import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeAlias

import msgspec

from pytest_wickra.code import Code
from pytest_wickra.files import discard_leftovers
from pytest_wickra.store.written import Written
from pytest_wickra.suite.document import Document

# By its digest, a record that is to be stored along with a case.
FindCode: TypeAlias = Callable[[str], Code | None]

_DIGEST = "[0-9a-f]{20}"
_REFERENCE = re.compile(rf'"code"\s*:\s*"({_DIGEST})"'.encode())


def parse_code(text: bytes | msgspec.Raw, digest: str) -> Code | None:
    """None for a damaged record: code is then not tracked, which makes no case red."""
    try:
        code = msgspec.json.decode(text, type=Code)
    except (ValueError, msgspec.DecodeError):
        return None
    return code if code.digest == digest else None


class CodeFiles:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._saved: set[str] = set()

    def load(self, digest: str) -> Code | None:
        with suppress(OSError):
            if re.fullmatch(_DIGEST, digest):
                return parse_code(self._file(digest).read_bytes(), digest)
        return None

    def save(self, code: Code, written: Written) -> None:
        if code.digest not in self._saved and self.load(code.digest) is None:
            self._path.mkdir(exist_ok=True)
            discard_leftovers(self._path)
            self._file(code.digest).unlink(missing_ok=True)
            written.save(Document(self._file(code.digest), b""), code.to_bytes())
        self._saved.add(code.digest)

    def delete_unused(self, written: Written) -> None:
        """Those that no file in the folder above refers to."""
        unused = {
            file.stem for file in self._path.glob("*.json") if re.fullmatch(_DIGEST, file.stem)
        }
        for file in self._path.parent.glob("*.json") if unused else ():
            unused -= {
                found.decode()
                for found in _REFERENCE.findall(file.read_bytes().replace(b"\0", b""))
            }
        for digest in sorted(unused):
            written.delete(self._file(digest))
        with suppress(OSError):  # It goes only if it is empty.
            self._path.rmdir()

    def _file(self, digest: str) -> Path:
        return self._path / f"{digest}.json"
