"""The session of a pytest run, in which test modules have stores too."""

from collections.abc import Iterator
from pathlib import Path

from pytest_wickra.session import Session
from pytest_wickra.store import Claims, Store
from pytest_wickra.store.folder import Unclaimed
from pytest_wickra.support.layout import any_parameters


class ModuleStore(Store):
    def _orphaned_files(self, claims: Claims) -> Iterator[Unclaimed]:
        """Only the files of tests: `test_x.py` and `test_x.json` would share the folder."""
        files = self.folder.unclaimed(claims.ids | claims.unfinished_tests)
        fileless = claims.deselected_tests - {file.test for file in files}
        if all(map(self.folder.has_file, fileless)):  # Or else one of them may have been renamed.
            for file in files:
                names = file.test, any_parameters(file.test)
                if file.test and claims.unfinished_tests.isdisjoint(names):
                    yield file


class PytestSession(Session):
    def _open_store(self, path: Path) -> Store:
        if path.suffix == ".py":
            return ModuleStore(path, self.settings.variant)
        return super()._open_store(path)
