"""Reports and hashes in the suite itself, and their provenance in the lock beside it."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from pathlib import Path

import msgspec

from pytest_wickra.expectation import Expectation, Proposal
from pytest_wickra.store.lock import Entry, Lock, parse_lock, render_lock
from pytest_wickra.store.suite_text import with_expectations
from pytest_wickra.suite.document import Document
from pytest_wickra.suite.model import Case, Suite
from pytest_wickra.suite.recognise import lock_path


class InlineStore:
    def __init__(self, suite: Suite) -> None:
        self._suite = suite
        path = lock_path(suite.path)
        self._has_lock = path.exists()
        self._lock_file = Document.read(path) if self._has_lock else Document(path, b"")
        self._lock = parse_lock(self._lock_file) if self._has_lock else Lock({}, {})

    def load(self, case: Case) -> Expectation:
        inline, entry = self._suite.inline[case.id], self._entry(case)
        return Expectation(
            inline.stored, inline.hash, self._lock.provenance(entry) if entry else None
        )

    def is_recorded(self, case: Case) -> bool:
        return case.id in self._lock.cases and self._entry(case) is not None

    def is_stale(self, case: Case) -> bool:
        return self._has_lock and not self._entry(case) and not self._suite.inline[case.id].is_draft

    def save(self, proposals: Mapping[str, Proposal]) -> Iterator[Path]:
        """The suite first: a kill in between leaves a stale entry, which the next run names."""
        document = self._suite.document
        refrozen = {
            case_id: Expectation(msgspec.Raw(proposal.report), proposal.hash)
            for case_id, proposal in proposals.items()
            if proposal.report is not None
        }
        if refrozen and document.save(with_expectations(document, refrozen)):
            yield document.path
        lock = self._lock.with_proposals(proposals, kept=self._suite.inline)
        if self._lock_file.save(self._lock_file.with_text(render_lock(lock))):
            yield self._lock_file.path

    def _entry(self, case: Case) -> Entry | None:
        """An entry that describes another expectation is stale, and counts as none."""
        frozen_hash = self._suite.inline[case.id].hash
        if case.id not in self._lock.cases:  # Renaming a case must not hide that its data changed.
            return self._by_hash_and_dataset.get((frozen_hash, case.dataset_ref))
        entry = self._lock.cases[case.id]
        return entry if entry.expected_hash == frozen_hash else None

    @cached_property
    def _by_hash_and_dataset(self) -> dict[tuple[str, str], Entry]:
        return {(each.expected_hash, each.dataset_ref): each for each in self._lock.cases.values()}
