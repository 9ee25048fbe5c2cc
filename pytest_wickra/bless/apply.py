"""Stores the proposals for one suite or test module. Each file is replaced atomically."""

from collections.abc import Callable, Mapping

from pytest_wickra.code import Code
from pytest_wickra.model import Proposal
from pytest_wickra.store import Claims, Store, expectation_digest
from pytest_wickra.store.writes import Written, exclusive_writing

_EDITED = "the case was edited during the run; the edit is kept, so bless it again"


def apply(
    open_store: Callable[[], Store], proposals: Mapping[str, Proposal], code: Mapping[str, Code]
) -> Written:
    written = Written()
    with written.attempt(proposals), exclusive_writing():
        # Read anew: the user, or another bless, may have changed the files during the run.
        store = open_store()
        for case_id, proposal in proposals.items():
            with written.attempt([case_id]):
                if conflict := _conflict(store, case_id, proposal):
                    written.refused[case_id] = conflict
        written.apply(store.writes(_not_refused(proposals, written), code, written))
        with written.attempt([]):
            written.apply(store.pin_writes(_not_refused(proposals, written), written))
            store.tidy(written)
    return written


def prune(open_store: Callable[[], Store], claims: Claims) -> tuple[list[str], Written]:
    """Deletes the orphans. Returns their ids, and what became of the files."""
    written, ids = Written(), []
    with written.attempt([]), exclusive_writing():
        store = open_store()
        orphans = store.orphans(claims)
        for write in store.pruning(claims):
            written.apply_or_raise(write)
        store.tidy(written)
        ids = sorted({case_id for found in orphans.values() for case_id in found})
    return ids, written


def _not_refused(proposals: Mapping[str, Proposal], written: Written) -> dict[str, Proposal]:
    return {key: each for key, each in proposals.items() if key not in written.refused}


def _conflict(store: Store, case_id: str, proposal: Proposal) -> str | None:
    if (case := store.case_digest(case_id)) is None:
        return "the case was removed or renamed during the run"
    stored = store.load(case_id, proposal.former_id)
    # Another bless may have written the very same.
    is_done = proposal.report is not None and stored.has_report_of(proposal.applied_to(stored))
    is_as_seen = is_done or expectation_digest(stored) == proposal.seen_expectation
    return None if is_as_seen and case == proposal.seen_case else _EDITED
