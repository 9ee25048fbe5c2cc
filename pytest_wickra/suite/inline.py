"""Reports and hashes in the suite itself, and their fingerprint in the lock beside it."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from functools import cached_property

import msgspec

from pytest_wickra.errors import TooLargeError
from pytest_wickra.model import Expectation, Fingerprint, Gap, Proposal
from pytest_wickra.store.document import Document
from pytest_wickra.store.writes import TOO_LARGE_ADVICE, Write, Written
from pytest_wickra.suite.data_root import fits_pattern, normal_ref
from pytest_wickra.suite.lock import Entry, Lock, parse_lock, render_lock
from pytest_wickra.suite.model import Case, Suite
from pytest_wickra.suite.suite_text import with_expectations
from pytest_wickra.support.layout import lock_path
from pytest_wickra.support.secrets import without_secrets

# A renamed case is compared with so many entries of its hash, or a whole grid would be quadratic.
_MOST_COMPARED = 100


class InlineStore:
    def __init__(self, suite: Suite) -> None:
        self._suite = suite
        path = lock_path(suite.path)
        self._has_lock = path.exists()
        self._lock_file = Document.read(path) if self._has_lock else Document(path, b"")
        self._lock = parse_lock(self._lock_file) if self._has_lock else Lock({}, {})

    def load(self, case_id: str) -> Expectation:
        inline, entry = self._suite.inline[case_id], self._entry(case_id)
        if entry:
            fingerprint = self._lock.fingerprint(entry)
            blessed = entry.expected_hash
            return Expectation(inline.stored, inline.hash, fingerprint, blessed, form=entry.form)
        listed = self._lock.cases.get(case_id)
        blessed_hash = listed.expected_hash if listed else None
        return Expectation(inline.stored, inline.hash, None, blessed_hash, self._gap(inline))

    def is_recorded(self, case_id: str) -> bool:
        return case_id in self._lock.cases and self._entry(case_id) is not None

    def knows_data(self, digest: str) -> bool:
        return digest in self._lock.candles or digest in self._lock.tables

    def orphans(self) -> list[str]:
        unclaimed = self._lock.cases.keys() - self._suite.lines.keys()
        return sorted(unclaimed - set(self._former_ids.values()))

    def claimed(self) -> list[str]:
        """The ids in the lock that are no orphans."""
        return sorted(self._lock.cases.keys() - set(self.orphans()))

    def writes(self, proposals: Mapping[str, Proposal], written: Written) -> list[Write]:
        """The suite first: a kill in between leaves a stale entry, which the next run names."""
        with written.attempt(proposals):
            fitting, suite_data, lock_data = self._what_fits(proposals, written)
            refrozen = [key for key, each in fitting.items() if each.report is not None]
            suite = Write(self._suite.document, suite_data, fitting, refrozen)
            return [suite, Write(self._lock_file, lock_data, fitting, fitting)] if fitting else []
        return []

    def recording(self, expectations: Mapping[str, Expectation]) -> list[Write]:
        """What puts their fingerprints into the lock."""
        if not any(each.fingerprint for each in expectations.values()):
            return []
        return [Write(self._lock_file, self._lock_data(self._lock.updated(expectations, ())))]

    def forgetting(self, ids: Collection[str]) -> list[Write]:
        """What takes these entries out of the lock, and deletes it if they were the last."""
        lock = self._lock.updated({}, dropped=ids)
        return (
            [Write(self._lock_file, self._lock_data(lock) if lock.cases else None)] if ids else []
        )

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
        return {}, b"", b""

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

    def _entry(self, case_id: str) -> Entry | None:
        """An entry that describes another expectation is stale, and counts as none."""
        if case_id not in self._lock.cases:  # Renaming a case must not hide that its data changed.
            return self._lock.cases.get(self._former_ids.get(case_id, ""))
        entry = self._lock.cases[case_id]
        return entry if entry.expected_hash == self._suite.inline[case_id].hash else None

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
        recorded = self._lock.fingerprint(self._lock.cases[former_id])
        return likeness(case) == likeness(recorded) and names_same_tables(case, recorded)


def likeness(source: Case | Fingerprint) -> bytes:
    """What a renamed case has in common with the record of its former name.

    The digests of the data are no part of it: a rename must not hide that they changed.
    """
    strategy = source.strategy if isinstance(source, Case) else source.params
    parts = without_secrets(strategy), source.capital, source.window, source.exact, source.ignore
    return msgspec.json.encode((*parts, normal_ref(source.dataset_ref)), order="sorted")


def names_same_tables(case: Case, recorded: Fingerprint) -> bool:
    refs = {name: normal_ref(table.ref) for name, table in recorded.tables.items()}
    if isinstance(case.data, dict):
        return refs == {name: normal_ref(ref) for name, ref in case.data.items()}
    if not case.data or not refs:
        return not case.data and not refs
    return all(fits_pattern(ref, normal_ref(case.data)) for ref in refs.values())
