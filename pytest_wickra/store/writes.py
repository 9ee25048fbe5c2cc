"""Changes to files as values, and what became of them when they were applied."""

import os
import tempfile
from collections.abc import Collection, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from msgspec import Struct

from pytest_wickra.errors import SuiteError, TooLargeError
from pytest_wickra.report.canonical import hash_bytes
from pytest_wickra.store.document import Document
from pytest_wickra.support.files import delete_file, shown_path

TOO_LARGE_ADVICE = 'set `freeze` to "compact"'
_SECONDS_TO_WAIT = 300


class Write(Struct, frozen=True):
    """One file's new content."""

    # As it was read, so that an edit since then is noticed and kept.
    document: Document
    # None deletes the file.
    data: bytes | None
    # On whose behalf. It is left undone if an earlier write for one of them has failed.
    case_ids: Collection[str] = ()
    # Those of them that are frozen once it is done, whatever becomes of their further files.
    freezes: Collection[str] = ()
    # For the summary, once it is done.
    notes: Collection[str] = ()

    @classmethod
    def deleting(cls, path: Path, case_ids: Collection[str] = ()) -> "Write":
        return cls(Document(path, b""), None, case_ids)


@dataclass
class Written:
    files: list[Path] = field(default_factory=list)
    deleted: list[Path] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)
    # The reason, for each case that was not frozen after all.
    refused: dict[str, str] = field(default_factory=dict)
    _frozen: set[str] = field(default_factory=set)
    _stopped: set[str] = field(default_factory=set)

    def apply(self, writes: Iterable[Write]) -> None:
        """In their order. A case whose file cannot be written holds up no other."""
        for write in writes:
            if self._stopped.isdisjoint(write.case_ids):
                with self.attempt(write.case_ids):
                    self.apply_or_raise(write)
                    self._frozen.update(write.freezes)

    def apply_or_raise(self, write: Write) -> None:
        path = write.document.path
        if write.data is None:
            if path.exists():
                delete_file(path)
                self.deleted.append(path)
            return
        has_hard_links = path.exists() and path.stat().st_nlink > 1
        path.parent.mkdir(parents=True, exist_ok=True)
        if write.document.save(write.data):
            self.files.append(path)
            self.notes += write.notes
            if has_hard_links:
                note = "had other hard links, which keep the old content"
                self.notes.append(f"{shown_path(path)} {note}")

    @contextmanager
    def attempt(self, case_ids: Collection[str]) -> Iterator[None]:
        """If the block cannot read or write, these cases are refused."""
        try:
            yield
        except (SuiteError, OSError) as error:
            advice = f"; {TOO_LARGE_ADVICE}" if isinstance(error, TooLargeError) else ""
            self.errors.append(str(error))
            self._stopped.update(case_ids)
            for case_id in set(case_ids) - self._frozen:
                self.refused.setdefault(case_id, f"{error}{advice}")


def exclusive_writing() -> AbstractContextManager[object]:
    """One lock per user, since suites share pins; and outside the project, to leave no litter."""
    from filelock import FileLock

    # An account may have no home folder, and Windows has no user ids.
    user = os.path.expanduser("~"), os.getuid() if hasattr(os, "getuid") else None
    name = f"pytest-wickra-{hash_bytes(ascii(user).encode())[:12]}.lock"
    return FileLock(Path(tempfile.gettempdir(), name), timeout=_SECONDS_TO_WAIT)
