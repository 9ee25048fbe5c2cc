"""Where expectations are kept. Nothing above this package knows the files of a `.frozen` folder."""

from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import TypeAlias

from msgspec import Struct
from msgspec.structs import replace

from pytest_wickra.code import Code
from pytest_wickra.model import Expectation, Proposal
from pytest_wickra.report.canonical import hash_bytes
from pytest_wickra.store.code_files import CodeFiles
from pytest_wickra.store.folder import Folder, Unclaimed
from pytest_wickra.store.frame_files import delete_unused_frames, frame_writes
from pytest_wickra.store.writes import Write, Written
from pytest_wickra.support.files import discard_leftovers
from pytest_wickra.support.layout import frozen_folder

# The ids of what is stored for cases that are gone, by where it is.
Orphans: TypeAlias = dict[str, list[str]]


class Claims(Struct, frozen=True):
    """What a run has shown of a file's cases, where they cannot be read off the file."""

    ids: frozenset[str] = frozenset()
    # Tests that have not run to their end, and so may have further cases.
    unfinished_tests: frozenset[str] = frozenset()
    # Those of them that use the fixture, and were not even started.
    deselected_tests: frozenset[str] = frozenset()


class Store:
    """The expectations in the folder beside a file. Each front has its own kind."""

    def __init__(self, path: Path, variant: str | None = None) -> None:
        self.path, self.folder = path, Folder(frozen_folder(path))
        self.variant, self._code = variant, CodeFiles(path)
        self.load_code = cache(self._code.load)

    def load(self, case_id: str, former_id: str = "") -> Expectation:
        """The variant's, if it has one. Raises SuiteError."""
        own = self.folder.load(case_id, self.variant, former_id) if self.variant else None
        return own or self.load_plain(case_id, former_id)

    def load_plain(self, case_id: str, former_id: str = "") -> Expectation:
        return self.folder.load(case_id, None, former_id) or Expectation()

    def is_inline(self, case_id: str) -> bool:
        """Whether its plain expectation is kept in the file itself, rather than in the folder."""
        return False

    def is_recorded(self, case_id: str) -> bool:
        """Whether its fingerprint is stored under its own id."""
        return True

    def knows_data(self, digest: str) -> bool:
        """Whether another case is known to have been frozen on these candles, or this table."""
        return False

    def case_digest(self, case_id: str) -> str | None:
        """Of what the file says about a case, as far as that can be read. None if it is gone."""
        return ""

    def writes(
        self, proposals: Mapping[str, Proposal], code: Mapping[str, Code], written: Written
    ) -> list[Write]:
        """All that storing these takes. `code` has, by digest, the records that they refer to."""
        in_folder, inline, users = [], {}, dict[str, list[str]]()
        for case_id, proposal in proposals.items():
            with written.attempt([case_id]):
                files: dict[str | None, Expectation | None] = {}
                plain = self.load_plain(case_id, proposal.former_id)
                is_inline, own = self.is_inline(case_id), proposal.applied_to(plain)
                if self.variant:
                    files[self.variant] = self._of_variant(case_id, proposal, plain)
                    proposal = replace(proposal, report=None)
                # A variant touches the plain expectation only to give it the fingerprint that it
                # lacks, and only if it uses that expectation itself.
                sets_plain = not self.variant or (plain.gap and not files[self.variant])
                # A variant that uses the plain report mends its lost frames too.
                if own.has_report_of(plain) if self.variant else is_inline:
                    owner = self.folder.plain_file(case_id)
                    in_folder += frame_writes(own, owner, [case_id], is_inline)
                if sets_plain and is_inline:
                    inline[case_id] = proposal
                elif sets_plain:
                    files[None] = proposal.applied_to(plain)
                test = proposal.fingerprint.test if proposal.fingerprint else ""
                in_folder += self.folder.writes(case_id, files, proposal.former_id, test)
                if proposal.fingerprint and (sets_plain or any(files.values())):
                    users.setdefault(proposal.fingerprint.code, []).append(case_id)
        records = (self._code.writes(code[key], ids) for key, ids in users.items() if key in code)
        first = [write for writes in records for write in writes]
        return first + in_folder + self._inline_writes(inline, written)

    def pin_writes(self, proposals: Mapping[str, Proposal], written: Written) -> list[Write]:
        """What sets the pins of these cases' data, once the cases have been stored."""
        return []

    def orphans(self, claims: Claims) -> Orphans:
        names = sorted({file.name for file in self._orphaned_files(claims)})
        return {self.folder.path.name: names} if names else {}

    def pruning(self, claims: Claims) -> list[Write]:
        return [Write.deleting(file.path) for file in self._orphaned_files(claims)]

    def tidy(self, written: Written) -> None:
        """After writing: remove scratch files, what no case uses, and folders left empty."""
        discard_leftovers(self.folder.path)
        delete_unused_frames(self.folder.path, written)
        self._code.tidy(written)

    def _of_variant(
        self, case_id: str, proposal: Proposal, plain: Expectation
    ) -> Expectation | None:
        """None where the plain expectation will do."""
        own = proposal.applied_to(self.load(case_id, proposal.former_id))
        old, new = plain.fingerprint, own.fingerprint
        has_other_data = old and new and not old.has_data_of(new)
        return own if has_other_data or not plain.has_report_of(own) else None

    def _inline_writes(self, proposals: Mapping[str, Proposal], written: Written) -> list[Write]:
        return []

    def _orphaned_files(self, claims: Claims) -> Iterator[Unclaimed]:
        """Which files are its own, and gone, is for the front that wrote them to say."""
        return iter(())


def expectation_digest(expectation: Expectation) -> str:
    return hash_bytes(expectation.text() + expectation.hash.encode())
