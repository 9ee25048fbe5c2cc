"""Writes proposals to a suite, its lock and its pins. Only this module changes a user's files.

Each file is replaced atomically, in that order. A bless that is killed in between leaves a
stale lock entry or a stale pin, which the next run names and the next bless mends.
"""

import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from filelock import FileLock

from pytest_wickra.bless.propose import Proposal, expectation_digest, inputs_digest
from pytest_wickra.canonical import hash_bytes
from pytest_wickra.errors import SuiteError
from pytest_wickra.files import atomic_write, discard_leftovers, shown_path
from pytest_wickra.suite.data_root import normal_ref
from pytest_wickra.suite.document import Document, Edit
from pytest_wickra.suite.load import parse_suite
from pytest_wickra.suite.lock import Lock, parse_lock, render_lock
from pytest_wickra.suite.model import Case, Suite
from pytest_wickra.suite.pins import PINS_FILE, parse_pins, with_pins
from pytest_wickra.suite.recognise import lock_path
from pytest_wickra.suite.rewrite import Expectation, with_expectations

_SECONDS_TO_WAIT_FOR_A_TURN = 300


@dataclass
class Written:
    """What became of the proposals for one suite."""

    files: list[str] = field(default_factory=list)
    repinned: list[str] = field(default_factory=list)
    # The reason, for each case that was not frozen after all.
    refused: dict[str, str] = field(default_factory=dict)
    error: str | None = None


def write_proposals(suite_path: Path, data_root: Path, proposals: Sequence[Proposal]) -> Written:
    written = Written()
    unsaved = proposals
    try:
        with FileLock(_turn_file(), timeout=_SECONDS_TO_WAIT_FOR_A_TURN):
            # Read anew: the user, or another bless, may have changed the files during the run.
            document = Document.read(suite_path)
            suite = parse_suite(document)
            cases = {case.id: case for case in suite.cases}
            for proposal in proposals:
                if conflict := _conflict(suite, cases.get(proposal.id), proposal):
                    written.refused[proposal.id] = conflict
            accepted = [each for each in proposals if each.id not in written.refused]
            _write_suite(document, accepted, written)
            unsaved = [each for each in proposals if each.expected is None]
            if accepted:
                _write_lock(lock_path(suite_path), cases, accepted, written)
                _write_pins(data_root / PINS_FILE, accepted, written)
    except (SuiteError, OSError) as error:
        written.error = str(error)
        written.refused = {each.id: str(error) for each in unsaved} | written.refused
    return written


def _turn_file() -> Path:
    """One per user, since suites share pins; and outside the project, to leave no litter there."""
    user = hash_bytes(str(Path("~").expanduser()).encode(errors="replace"))[:12]
    return Path(tempfile.gettempdir()) / f"pytest-wickra-{user}.lock"


def _conflict(suite: Suite, case: Case | None, proposal: Proposal) -> str | None:
    if case is None:
        return "the case was removed or renamed during the run"
    acceptable = {proposal.seen_expectation}
    if proposal.expected is not None:  # Another bless may have written the very same.
        acceptable.add(expectation_digest(proposal.expected.encode(), proposal.entry.expected_hash))
    is_as_seen = expectation_digest(case.expected_text(), case.expected_hash) in acceptable
    if is_as_seen and inputs_digest(suite, case) == proposal.seen_inputs:
        return None
    return "the case was edited during the run; the edit is kept, so bless it again"


def _write_suite(document: Document, proposals: Sequence[Proposal], written: Written) -> None:
    expectations = {
        proposal.id: Expectation(proposal.expected.encode(), proposal.entry.expected_hash)
        for proposal in proposals
        if proposal.expected is not None
    }
    if expectations:
        _replace(document, with_expectations(document, expectations), written)


def _write_lock(
    path: Path, cases: Mapping[str, Case], proposals: Sequence[Proposal], written: Written
) -> None:
    document = Document.read(path) if path.exists() else Document(path, b"")
    old = parse_lock(document) if document.text else Lock({}, {})
    entries = {case_id: entry for case_id, entry in old.cases.items() if case_id in cases}
    lock = Lock(
        cases=entries | {proposal.id: proposal.entry for proposal in proposals},
        candles=old.candles | {proposal.entry.candles: proposal.candles for proposal in proposals},
    )
    _replace(document, document.edited([Edit(0, len(document.text), render_lock(lock))]), written)


def _write_pins(path: Path, proposals: Sequence[Proposal], written: Written) -> None:
    pins = {normal_ref(each.entry.dataset_ref): each.pin for each in proposals if each.pin}
    if pins and path.exists():
        document = Document.read(path)
        old_pins = parse_pins(document)
        _replace(document, with_pins(document, pins), written)
        written.repinned += [ref for ref, pin in pins.items() if old_pins.get(ref, pin) != pin]


def _replace(document: Document, data: bytes, written: Written) -> None:
    path, before = document.path, document.edited()
    if data == before:
        return

    def refuse_if_edited() -> None:
        if (path.read_bytes() if path.exists() else b"") != before:
            raise SuiteError(
                f"{shown_path(path)} was edited while it was being written; bless again"
            )

    try:
        discard_leftovers(path)
        with atomic_write(path, last_check=refuse_if_edited) as file:
            file.write(data)
    except OSError as error:
        cause = error.strerror or error
        raise SuiteError(
            f"{shown_path(path)} could not be written and is unchanged: {cause}"
        ) from None
    written.files.append(shown_path(path))
