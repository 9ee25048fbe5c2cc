"""Stores the proposals for one suite, and then their pins. Each file is replaced atomically."""

import os
import tempfile
from collections.abc import Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from pytest_wickra.errors import SuiteError, TooLargeError
from pytest_wickra.expectation import Expectation, Proposal
from pytest_wickra.report.canonical import hash_bytes
from pytest_wickra.store import Store, open_store
from pytest_wickra.suite.data_root import normal_ref
from pytest_wickra.suite.load import load_suite, load_suite_or_empty
from pytest_wickra.suite.model import Case, Suite
from pytest_wickra.suite.pins import PINS_FILE, Pins

_SECONDS_TO_WAIT = 300


@dataclass
class Written:
    """What became of the proposals for one suite."""

    files: list[Path] = field(default_factory=list)
    repinned: list[str] = field(default_factory=list)
    # Files that had further hard links, which a replacement leaves behind.
    unlinked: list[Path] = field(default_factory=list)
    # The reason, for each case that was not frozen after all.
    refused: dict[str, str] = field(default_factory=dict)
    error: str | None = None


def case_digest(suite: Suite, case: Case) -> str:
    """Covers all that the suite says about a case, but its description."""
    bare = msgspec.structs.replace(case, description="")
    return hash_bytes(msgspec.json.encode((bare, suite.engine, suite.read_options(case))))


def expectation_digest(expectation: Expectation) -> str:
    return hash_bytes(expectation.text() + expectation.hash.encode())


def write_proposals(path: Path, data_root: Path, proposals: Mapping[str, Proposal]) -> Written:
    written = Written()
    try:
        with _exclusive_writing():
            # Read anew: the user, or another bless, may have changed the files during the run.
            suite = load_suite(path)
            store, cases = open_store(suite), {case.id: case for case in suite.cases}
            accepted = {}
            for case_id, proposal in proposals.items():
                if conflict := _conflict(suite, store, cases.get(case_id), proposal):
                    written.refused[case_id] = conflict
                else:
                    accepted[case_id] = proposal
            has_hard_links = path.stat().st_nlink > 1
            _save(store, accepted, written)
            if has_hard_links and path in written.files:
                written.unlinked.append(path)
            refs = {normal_ref(cases[i].dataset_ref): p.pin for i, p in accepted.items() if p.pin}
            _write_pins(data_root, refs, written)
    except (SuiteError, OSError) as error:
        written.error = str(error)
        for case_id, proposal in proposals.items():
            if proposal.report is None or not written.files:
                written.refused.setdefault(case_id, str(error))
    return written


def prune_orphans(path: Path) -> tuple[list[str], Path]:
    """The ids that were deleted, and their file. Raises SuiteError or OSError."""
    with _exclusive_writing():
        store = open_store(load_suite_or_empty(path))
        return store.orphans(), store.prune()


def _save(store: Store, proposals: dict[str, Proposal], written: Written) -> None:
    """Leaves out the largest reports until the others fit."""
    while proposals:
        try:
            for file in store.save(proposals):
                written.files.append(file)
            return
        except TooLargeError as error:
            largest = max(proposals, key=lambda case_id: len(proposals[case_id].report or ""))
            del proposals[largest]
            written.refused[largest] = f'{error}; give the case "freeze": "compact"'


def _exclusive_writing() -> AbstractContextManager[object]:
    """One lock per user, since suites share pins; and outside the project, to leave no litter."""
    from filelock import FileLock

    # An account may have no home folder, and Windows has no user ids.
    user = os.path.expanduser("~"), os.getuid() if hasattr(os, "getuid") else None
    name = f"pytest-wickra-{hash_bytes(ascii(user).encode())[:12]}.lock"
    return FileLock(Path(tempfile.gettempdir(), name), timeout=_SECONDS_TO_WAIT)


def _conflict(suite: Suite, store: Store, case: Case | None, proposal: Proposal) -> str | None:
    if case is None:
        return "the case was removed or renamed during the run"
    acceptable = {proposal.seen_expectation}
    if proposal.report is not None:  # Another bless may have written the very same.
        acceptable.add(expectation_digest(Expectation(msgspec.Raw(proposal.report), proposal.hash)))
    is_as_seen = expectation_digest(store.load(case)) in acceptable
    if is_as_seen and case_digest(suite, case) == proposal.seen_case:
        return None
    return "the case was edited during the run; the edit is kept, so bless it again"


def _write_pins(data_root: Path, new_pins: Mapping[str, str], written: Written) -> None:
    pins = Pins(data_root)
    if pins.save(new_pins):
        written.files.append(data_root / PINS_FILE)
        written.repinned += [
            ref for ref, pin in new_pins.items() if pins.get(ref) not in (None, pin)
        ]
