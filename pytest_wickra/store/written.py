"""What became of the files of one suite."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from pytest_wickra.errors import SuiteError, TooLargeError
from pytest_wickra.suite.document import Document
from pytest_wickra.support.files import delete_file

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
