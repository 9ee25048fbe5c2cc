"""Reports and hashes in the suite itself, and their provenance in the lock beside it."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import cached_property
from pathlib import Path

import msgspec

from pytest_wickra.expectation import Expectation, Gap, Proposal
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
        listed = entry or self._lock.cases.get(case.id)
        provenance = self._lock.provenance(entry) if entry else None
        blessed_hash = listed.expected_hash if listed else None
        return Expectation(inline.stored, inline.hash, provenance, blessed_hash)

    def is_recorded(self, case: Case) -> bool:
        return case.id in self._lock.cases and self._entry(case) is not None

    def gap(self, case: Case) -> Gap | None:
        if self._entry(case) or self._suite.inline[case.id].is_draft:
            return None
        if self._has_lock:
            return "stale"
        return "missing" if self._suite.can_be_blessed else None

    def knows_candles(self, digest: str) -> bool:
        return digest in self._lock.candles

    def orphans(self) -> list[str]:
        unclaimed = self._lock.cases.keys() - self._suite.inline.keys()
        return sorted(unclaimed - set(self._former_ids.values()))

    def save(self, proposals: Mapping[str, Proposal]) -> Iterator[Path]:
        """The suite first: a kill in between leaves a stale entry, which the next run names."""
        suite_file, lock_file = self._suite.document, self._lock_file
        refrozen = {
            case_id: Expectation(msgspec.Raw(proposal.report), proposal.hash)
            for case_id, proposal in proposals.items()
            if proposal.report is not None
        }
        renamed = {self._former_ids.get(each, "") for each in proposals} - {*self._suite.inline}
        changes = [(suite_file, with_expectations(suite_file, refrozen))] if refrozen else []
        lock = self._lock.updated(proposals, dropped=renamed)
        changes.append((lock_file, lock_file.with_text(render_lock(lock))))
        for document, data in changes:
            document.check_writable(data)
        yield from (document.path for document, data in changes if document.save(data))

    def prune(self) -> Path:
        lock, file = self._lock.updated({}, dropped=self.orphans()), self._lock_file
        if lock.cases:
            file.save(file.with_text(render_lock(lock)))
        else:
            file.path.unlink(missing_ok=True)
        return file.path

    def _entry(self, case: Case) -> Entry | None:
        """An entry that describes another expectation is stale, and counts as none."""
        if case.id not in self._lock.cases:  # Renaming a case must not hide that its data changed.
            return self._lock.cases.get(self._former_ids.get(case.id, ""))
        entry = self._lock.cases[case.id]
        return entry if entry.expected_hash == self._suite.inline[case.id].hash else None

    @cached_property
    def _former_ids(self) -> dict[str, str]:
        """For each case that the lock does not list, the entry with its hash and its dataset."""
        ids = defaultdict(list)
        for case_id, entry in self._lock.cases.items():
            ids[entry.expected_hash, entry.dataset_ref].append(case_id)
        former, taken = {}, set(self._suite.inline)
        for case in (case for case in self._suite.cases if case.id not in self._lock.cases):
            if fitting := ids[self._suite.inline[case.id].hash, case.dataset_ref]:
                # A renamed case has an entry to itself; a copy shares that of its original.
                former[case.id] = next((each for each in fitting if each not in taken), fitting[0])
                taken.add(former[case.id])
        return former
