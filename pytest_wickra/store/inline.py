"""Reports and hashes in the suite itself, and their provenance in the lock beside it."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from functools import cached_property

from pytest_wickra.errors import TooLargeError
from pytest_wickra.expectation import Expectation, Gap, Proposal
from pytest_wickra.store.lock import Entry, Lock, parse_lock, render_lock
from pytest_wickra.store.renames import likeness, names_same_tables
from pytest_wickra.store.suite_text import with_expectations
from pytest_wickra.store.written import TOO_LARGE_ADVICE, Written
from pytest_wickra.suite.document import Document
from pytest_wickra.suite.model import Case, Suite
from pytest_wickra.suite.recognise import lock_path
from pytest_wickra.support.files import discard_leftovers

# A renamed case is compared with so many entries of its hash, or a whole grid would be quadratic.
_MOST_COMPARED = 100


class InlineStore:
    def __init__(self, suite: Suite) -> None:
        self._suite = suite
        path = lock_path(suite.path)
        # `test_x.lock.json` belongs to the suite `test_x.json`, and never to `test_x.py`.
        self._has_lock = not suite.is_test_module and path.exists()
        self._lock_file = Document.read(path) if self._has_lock else Document(path, b"")
        self._lock = parse_lock(self._lock_file) if self._has_lock else Lock({}, {})

    def load(self, case: Case) -> Expectation:
        inline, entry = self._suite.inline[case.id], self._entry(case)
        if entry:
            provenance = self._lock.provenance(entry)
            return Expectation(inline.stored, inline.hash, provenance, entry.expected_hash)
        listed = self._lock.cases.get(case.id)
        blessed_hash = listed.expected_hash if listed else None
        return Expectation(inline.stored, inline.hash, None, blessed_hash, self._gap(inline))

    def is_recorded(self, case: Case) -> bool:
        return case.id in self._lock.cases and self._entry(case) is not None

    def knows_data(self, digest: str) -> bool:
        return digest in self._lock.candles or digest in self._lock.tables

    def orphans(self) -> list[str]:
        unclaimed = self._lock.cases.keys() - self._suite.lines.keys()
        return sorted(unclaimed - set(self._former_ids.values()))

    def claimed(self) -> list[str]:
        """The ids in the lock that are no orphans."""
        return sorted(self._lock.cases.keys() - set(self.orphans()))

    def save(self, proposals: Mapping[str, Proposal], written: Written) -> None:
        """The suite first: a kill in between leaves a stale entry, which the next run names."""
        if not proposals:
            return
        with written.attempt(proposals):
            proposals, suite_data, lock_data = self._what_fits(proposals, written)
            discard_leftovers(self._suite.path)
            discard_leftovers(self._lock_file.path)
            written.save(self._suite.document, suite_data)
            with written.attempt(key for key, each in proposals.items() if each.report is None):
                written.save(self._lock_file, lock_data)

    def record(self, expectations: Mapping[str, Expectation], written: Written) -> None:
        """Put their provenance into the lock."""
        if any(each.provenance for each in expectations.values()):
            written.save(self._lock_file, self._lock_data(self._lock.updated(expectations, ())))

    def forget(self, ids: Collection[str], written: Written) -> None:
        """Take these entries out of the lock, and delete it if they were the last."""
        lock = self._lock.updated({}, dropped=ids)
        if ids and lock.cases:
            written.save(self._lock_file, self._lock_data(lock))
        elif ids:
            written.delete(self._lock_file.path)

    def _what_fits(
        self, proposals: Mapping[str, Proposal], written: Written
    ) -> tuple[Mapping[str, Proposal], bytes, bytes]:
        """The proposals and both files. Leaves out the largest reports until the others fit."""
        fitting = dict(proposals)
        while fitting:
            try:
                return fitting, *self._files_with(fitting)
            except TooLargeError as error:
                largest = max(fitting, key=lambda case_id: len(fitting[case_id].report or ""))
                del fitting[largest]
                written.refused[largest] = f"{error}; {TOO_LARGE_ADVICE}"
        return fitting, self._suite.document.edited(), self._lock_file.edited()

    def _files_with(self, proposals: Mapping[str, Proposal]) -> tuple[bytes, bytes]:
        suite = self._suite
        new = {key: each.applied_to(suite.inline[key]) for key, each in proposals.items()}
        refrozen = {key: new[key] for key, each in proposals.items() if each.report is not None}
        renamed = {self._former_ids.get(each, "") for each in proposals} - {*suite.lines}
        suite_data = with_expectations(suite.document, refrozen)
        lock_data = self._lock_data(self._lock.updated(new, dropped=renamed))
        suite.document.check_writable(suite_data)
        self._lock_file.check_writable(lock_data)
        return suite_data, lock_data

    def _lock_data(self, lock: Lock) -> bytes:
        return self._lock_file.with_text(render_lock(lock))

    def _gap(self, inline: Expectation) -> Gap | None:
        if inline.is_draft:
            return None
        if self._has_lock:
            return "stale"
        return "missing" if self._suite.can_be_blessed else None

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
        former, taken, inline = {}, set(self._suite.lines), self._suite.inline
        for case in self._suite.cases:
            if case.id in self._lock.cases or case.id not in inline:
                continue
            if fitting := ids[inline[case.id].hash, case.dataset_ref]:
                # A renamed case has an entry to itself; a copy shares that of its original.
                alike = [
                    each for each in fitting[:_MOST_COMPARED] if self._is_alike(case, each)
                ] or fitting
                former[case.id] = next((each for each in alike if each not in taken), alike[0])
                taken.add(former[case.id])
        return former

    def _is_alike(self, case: Case, former_id: str) -> bool:
        """Cases that make no trades, say, can share a hash and differ in all else."""
        recorded = self._lock.provenance(self._lock.cases[former_id])
        return likeness(case) == likeness(recorded) and names_same_tables(case, recorded)
