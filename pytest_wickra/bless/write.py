"""Stores the proposals for one suite, and then their pins. Each file is replaced atomically."""

from collections.abc import Callable, Mapping
from pathlib import Path

import msgspec

from pytest_wickra.code import Code
from pytest_wickra.expectation import Expectation, Proposal
from pytest_wickra.report.canonical import hash_bytes
from pytest_wickra.store import Store
from pytest_wickra.store.turns import exclusive_writing
from pytest_wickra.store.written import Written
from pytest_wickra.suite.data_root import PINS_FILE
from pytest_wickra.suite.load import load_suite
from pytest_wickra.suite.model import Case, Suite
from pytest_wickra.suite.pins import Pins

_EDITED = "the case was edited during the run; the edit is kept, so bless it again"
_MOST_PINS_NAMED = 5


def case_digest(suite: Suite, case: Case) -> str:
    """Covers all that the suite says about a case, but its description."""
    if suite.is_test_module:
        return ""
    bare = msgspec.structs.replace(case, description="")
    options = suite.datasets if case.data else suite.read_options(case.dataset_ref)
    return hash_bytes(msgspec.json.encode((bare, suite.engine, options)))


def expectation_digest(expectation: Expectation) -> str:
    return hash_bytes(expectation.text() + expectation.hash.encode())


def write_proposals(
    path: Path,
    data_root: Path,
    variant: str | None,
    proposals: Mapping[str, Proposal],
    code: Mapping[str, Code],
) -> Written:
    written = Written()
    with written.attempt(proposals), exclusive_writing():
        # Read anew: the user, or another bless, may have changed the files during the run.
        suite = Suite.of_tests(path, proposals) if path.suffix == ".py" else load_suite(path)
        store, cases = Store(suite, variant), {case.id: case for case in suite.cases}
        for case_id, proposal in proposals.items():
            with written.attempt([case_id]):
                if conflict := _conflict(suite, store, cases.get(case_id), proposal):
                    written.refused[case_id] = conflict
        accepted = _not_refused(proposals, written)
        store.save([(cases[key], each) for key, each in accepted.items()], code, written)
        saved = _not_refused(proposals, written)
        # A case whose new report has been written is frozen, whatever becomes of its pins.
        with written.attempt(key for key, each in saved.items() if each.pins and not each.report):
            pins = {ref: pin for each in saved.values() for ref, pin in each.pins.items()}
            _write_pins(data_root, pins, written)
    return written


def prune_orphans(read_suite: Callable[[], Suite]) -> tuple[list[str], Written]:
    """Returns the ids that were deleted, and what became of the files."""
    written, ids = Written(), []
    with written.attempt([]), exclusive_writing():
        store = Store(read_suite())
        orphans = store.orphans()
        store.prune(written)
        ids = sorted({case_id for found in orphans.values() for case_id in found})
    return ids, written


def _not_refused(proposals: Mapping[str, Proposal], written: Written) -> dict[str, Proposal]:
    return {key: each for key, each in proposals.items() if key not in written.refused}


def _conflict(suite: Suite, store: Store, case: Case | None, proposal: Proposal) -> str | None:
    if case is None:
        return "the case was removed or renamed during the run"
    stored = store.load(case)
    # Another bless may have written the very same.
    is_done = proposal.report is not None and stored.has_report_of(proposal.applied_to(stored))
    is_as_seen = is_done or expectation_digest(stored) == proposal.seen_expectation
    return None if is_as_seen and case_digest(suite, case) == proposal.seen_case else _EDITED


def _write_pins(data_root: Path, new_pins: Mapping[str, str], written: Written) -> None:
    if not new_pins or not (pins := Pins(data_root)).save(new_pins):
        return
    written.files.append(data_root / PINS_FILE)
    changed = [ref for ref, pin in new_pins.items() if pins.get(ref) not in (None, pin)]
    if len(changed) > _MOST_PINS_NAMED:
        written.notes.append(f"pinned the new bytes of {len(changed):,} files, for all their cases")
    else:
        written.notes += [
            f"pinned the new bytes of {ref}, for all cases that use it" for ref in changed
        ]
