"""A suite's store: its `.frozen` folder, and also the suite itself, its lock and its pins."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path

import msgspec

from pytest_wickra.errors import SuiteError
from pytest_wickra.model import Expectation, Fingerprint, Proposal
from pytest_wickra.report.canonical import hash_bytes
from pytest_wickra.store import Claims, Orphans, Store
from pytest_wickra.store.folder import Unclaimed
from pytest_wickra.store.frame_files import may_have_frames, with_frame_files
from pytest_wickra.store.writes import Write, Written
from pytest_wickra.suite.data_root import Pins
from pytest_wickra.suite.inline import InlineStore, likeness, names_same_tables
from pytest_wickra.suite.model import Suite
from pytest_wickra.support.files import discard_leftovers, shown_path
from pytest_wickra.support.layout import lock_path

_MOST_PINS_NAMED = 5


class SuiteStore(Store):
    def __init__(self, suite: Suite, data_root: Path, variant: str | None = None) -> None:
        super().__init__(suite.path, variant)
        self.suite, self.inline, self.data_root = suite, InlineStore(suite), data_root
        self._cases = {case.id: case for case in suite.cases}

    def load_plain(self, case_id: str, former_id: str = "") -> Expectation:
        """One that lies in the wrong place is an error: a bless would leave it behind."""
        if self.is_inline(case_id):
            expectation = self.inline.load(case_id)
            if expectation.is_draft and self.folder.has_file(case_id):
                raise self._misplaced(f"in {self.folder.path.name}, but storage is", "inline")
            return self.with_inline_frames(case_id, expectation)
        if case_id in self.suite.inline and not self.suite.inline[case_id].is_draft:
            raise self._misplaced("in the suite, but storage is", "files")
        return super().load_plain(case_id, former_id)

    def with_inline_frames(self, case_id: str, expectation: Expectation) -> Expectation:
        if not may_have_frames(expectation):
            return expectation
        return with_frame_files(expectation, self.folder.plain_file(case_id), is_inline=True)

    def is_inline(self, case_id: str) -> bool:
        return self.suite.storage == "inline" and case_id in self.suite.inline

    def is_recorded(self, case_id: str) -> bool:
        return not self.is_inline(case_id) or self.inline.is_recorded(case_id)

    def knows_data(self, digest: str) -> bool:
        return self.inline.knows_data(digest)

    def case_digest(self, case_id: str) -> str | None:
        """Covers all that the suite says about a case, but its description."""
        if (case := self._cases.get(case_id)) is None:
            return None
        suite, bare = self.suite, msgspec.structs.replace(case, description="")
        options = suite.datasets if case.data else suite.read_options(case.dataset_ref)
        return hash_bytes(msgspec.json.encode((bare, suite.engine, options)))

    def pin_writes(self, proposals: Mapping[str, Proposal], written: Written) -> list[Write]:
        new = {ref: pin for each in proposals.values() for ref, pin in each.pins.items()}
        if not new:
            return []
        pins = Pins(self.data_root)
        changed = [ref for ref, pin in new.items() if pins.get(ref) not in (None, pin)]
        notes = [f"pinned the new bytes of {ref}, for all cases that use it" for ref in changed]
        if len(changed) > _MOST_PINS_NAMED:
            notes = [f"pinned the new bytes of {len(changed):,} files, for all their cases"]
        ids = [case_id for case_id, each in proposals.items() if each.pins and not each.report]
        return [
            msgspec.structs.replace(each, case_ids=ids, notes=notes) for each in pins.writes(new)
        ]

    def orphans(self, claims: Claims) -> Orphans:
        in_lock = self.inline.orphans()
        return ({"the lock": in_lock} if in_lock else {}) | super().orphans(claims)

    def pruning(self, claims: Claims) -> list[Write]:
        return self.inline.forgetting(self.inline.orphans()) + super().pruning(claims)

    def tidy(self, written: Written) -> None:
        discard_leftovers(self.path)
        discard_leftovers(lock_path(self.path))
        super().tidy(written)

    @cached_property
    def former_ids(self) -> dict[str, str]:
        """A case with no file was renamed if an unclaimed one was frozen from what it names."""
        recorded: dict[str, Fingerprint] = {}
        for file in self.folder.unclaimed(self._cases):
            if file.content and file.content.fingerprint and file.has_own_name and not file.test:
                recorded.setdefault(file.name, file.content.fingerprint)
        candidates = defaultdict(list)
        for old_id, fingerprint in recorded.items():
            with suppress(SuiteError):
                candidates[likeness(fingerprint)].append(old_id)
        former = {}
        for case in self.suite.cases if candidates else ():
            fitting = [] if self.folder.has_file(case.id) else candidates[likeness(case)]
            for old_id in fitting:
                # The plain expectation of an inline case travels with it in the suite.
                has_two = self.is_inline(case.id) and self.folder.has_file(old_id)
                if names_same_tables(case, recorded[old_id]) and not has_two:
                    former[case.id] = old_id
                    fitting.remove(old_id)
                    break
        return former

    def _inline_writes(self, proposals: Mapping[str, Proposal], written: Written) -> list[Write]:
        return self.inline.writes(proposals, written)

    def _orphaned_files(self, claims: Claims) -> Iterator[Unclaimed]:
        files = self.folder.unclaimed([*self._cases, *self.former_ids.values()])
        return (file for file in files if not file.test)

    def _misplaced(self, where: str, storage: str) -> SuiteError:
        command = f"pytest-wickra store --suite {shown_path(self.path)} --to {storage}"
        return SuiteError(f'its expectation is {where} "{storage}"; move it with `{command}`')
