"""What became of the files of one suite, and the turns that writers take."""

import os
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from pytest_wickra.errors import SuiteError, TooLargeError
from pytest_wickra.files import delete_file
from pytest_wickra.report.canonical import hash_bytes
from pytest_wickra.suite.document import Document

_SECONDS_TO_WAIT = 300
TOO_LARGE_ADVICE = 'give the case "freeze": "compact"'


@dataclass
class Written:
    files: list[Path] = field(default_factory=list)
    deleted: list[Path] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    # Files that had further hard links, which a replacement leaves behind.
    unlinked: list[Path] = field(default_factory=list)
    # The reason, for each case that was not frozen after all.
    refused: dict[str, str] = field(default_factory=dict)
    errors: list[str] = field(default_factory=list)

    def save(self, document: Document, data: bytes) -> None:
        has_hard_links = document.path.exists() and document.path.stat().st_nlink > 1
        if document.save(data):
            self.files.append(document.path)
            self.unlinked += [document.path] if has_hard_links else []

    def delete(self, path: Path) -> None:
        if path.exists():
            delete_file(path)
            self.deleted.append(path)

    @contextmanager
    def attempt(self, case_ids: Iterable[str]) -> Iterator[None]:
        """If the block cannot write, these cases are refused."""
        try:
            yield
        except (SuiteError, OSError) as error:
            advice = f"; {TOO_LARGE_ADVICE}" if isinstance(error, TooLargeError) else ""
            self.errors.append(str(error))
            for case_id in case_ids:
                self.refused.setdefault(case_id, f"{error}{advice}")


def exclusive_writing() -> AbstractContextManager[object]:
    """One lock per user, since suites share pins; and outside the project, to leave no litter."""
    from filelock import FileLock

    # An account may have no home folder, and Windows has no user ids.
    user = os.path.expanduser("~"), os.getuid() if hasattr(os, "getuid") else None
    name = f"pytest-wickra-{hash_bytes(ascii(user).encode())[:12]}.lock"
    return FileLock(Path(tempfile.gettempdir(), name), timeout=_SECONDS_TO_WAIT)
