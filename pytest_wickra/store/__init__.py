"""Where expectations are kept. Nothing above this package knows the files of a store."""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import TypeAlias

from msgspec.structs import replace

from pytest_wickra.code import Code
from pytest_wickra.errors import SuiteError
from pytest_wickra.expectation import Expectation, Proposal
from pytest_wickra.store.code_files import CodeFiles
from pytest_wickra.store.folder import FolderStore
from pytest_wickra.store.inline import InlineStore
from pytest_wickra.store.written import Written
from pytest_wickra.suite.model import Case, Suite
from pytest_wickra.support.files import shown_path

# The ids of what is stored for cases that a suite no longer has, by where it is.
Orphans: TypeAlias = dict[str, list[str]]


class Store:
    """A suite's expectations: in the suite with its lock, or in the folder beside it."""

    def __init__(self, suite: Suite, variant: str | None = None) -> None:
        self._suite, self._variant = suite, variant
        self._inline, self._folder = InlineStore(suite), FolderStore(suite)
        self._code = CodeFiles(suite.path)
        self.load_code = cache(self._code.load)

    def load(self, case: Case) -> Expectation:
        """The variant's, if it has one. Raises SuiteError."""
        own = self._folder.load(case.id, self._variant) if self._variant else None
        return own or self.load_plain(case)

    def load_plain(self, case: Case) -> Expectation:
        """One that lies in the wrong place is an error: a bless would leave it behind."""
        if self._suite.is_inline(case.id):
            expectation = self._inline.load(case)
            if expectation.is_draft and self._folder.has_file(case.id):
                raise self._misplaced(f"in {self._folder.path.name}, but storage is", "inline")
            return expectation
        if not self._suite.inline.get(case.id, Expectation()).is_draft:
            raise self._misplaced("in the suite, but storage is", "files")
        return self._folder.load(case.id) or Expectation()

    def is_recorded(self, case: Case) -> bool:
        """Whether all that is stored for the case is under its own id, provenance too."""
        is_locked = not self._suite.is_inline(case.id) or self._inline.is_recorded(case)
        return is_locked and not self._folder.was_renamed(case.id)

    def knows_data(self, digest: str) -> bool:
        """Whether the lock has a case that was frozen on these candles, or on this table."""
        return self._inline.knows_data(digest)

    def orphans(self) -> Orphans:
        found = {"the lock": self._inline.orphans(), self._folder.path.name: self._folder.orphans()}
        return {place: ids for place, ids in found.items() if ids}

    def prune(self, written: Written) -> None:
        self._inline.forget(self._inline.orphans(), written)
        self._folder.prune(written)
        self._code.tidy(written)

    def save(
        self, proposals: Sequence[tuple[Case, Proposal]], code: Mapping[str, Code], written: Written
    ) -> None:
        """A case that cannot be written is refused, and the others are still stored.

        `code` has, by digest, the records that the proposals refer to.
        """
        inline, unsaved = {}, dict(code)
        for case, proposal in proposals:
            with written.attempt([case.id]):
                if proposal.provenance and proposal.provenance.code in unsaved:
                    self._code.save(unsaved.pop(proposal.provenance.code), written)
                self._folder.follow_rename(case.id, written)
                if self._variant:
                    self._save_variant(case, proposal.applied_to(self.load(case)), written)
                    # A variant touches the plain expectation only to give it the provenance that
                    # it lacks, and only if it uses that expectation itself.
                    in_use = self.load(case)
                    if in_use.variant or not in_use.gap:
                        continue
                    proposal = replace(proposal, report=None)
                if self._suite.is_inline(case.id):
                    inline[case.id] = proposal
                else:
                    expectation = proposal.applied_to(self.load(case))
                    self._folder.save(case.id, None, expectation, written)
        self._inline.save(inline, written)
        with written.attempt([]):
            self._code.tidy(written)

    def _save_variant(self, case: Case, expectation: Expectation, written: Written) -> None:
        plain, provenance = self.load_plain(case), expectation.provenance
        has_other_data = (
            plain.provenance and provenance and not plain.provenance.has_data_of(provenance)
        )
        if has_other_data or not plain.has_report_of(expectation):
            self._folder.save(case.id, self._variant, expectation, written)
        else:
            self._folder.delete(case.id, self._variant, written)

    def _misplaced(self, where: str, storage: str) -> SuiteError:
        command = f"pytest-wickra store --suite {shown_path(self._suite.path)} --to {storage}"
        return SuiteError(f'its expectation is {where} "{storage}"; move it with `{command}`')
