"""Protection that has been lost: orphans, and gaps in locks."""

from collections import defaultdict
from pathlib import Path

from pytest_wickra.explain.words import clip, count
from pytest_wickra.outcome import Label, Verdict
from pytest_wickra.store import Orphans
from pytest_wickra.support.files import joined_path, relative_path
from pytest_wickra.support.layout import lock_path

_RESTORE_OR_PRUNE = "restore what was lost, or delete the entry with --wickra-prune"


def name_orphans(verdict: Verdict, path: Path, root: Path, orphans: Orphans) -> None:
    source = relative_path(path, root)
    gone = f"is no longer in {source}" if path.exists() else f"is gone with {source}"
    for place, ids in orphans.items():
        what = f"{count(len(ids), 'orphan')} in {place}, whose case {gone}"
        verdict.losses.append(f"{what}: {', '.join(ids)}; {_RESTORE_OR_PRUNE}")
        problem = f"an orphan: it {gone}"
        verdict.lost += [Label(suite=source, id=case_id).error(problem) for case_id in ids]


def name_lock_gaps(verdict: Verdict, root: Path) -> None:
    """Their reports are still compared, so only a strict run has made these cases red."""
    ids: dict[tuple[str, str], dict[str, None]] = defaultdict(dict)
    for outcome in verdict.outcomes:
        if outcome.lock_gap:
            ids[outcome.suite, outcome.lock_gap][outcome.id] = None
    for (source, gap), cases in ids.items():
        lock = relative_path(lock_path(joined_path(root, source)), root)
        number, names = count(len(cases), "case"), clip(", ".join(cases), 400)
        what = {
            "missing": f"{lock} is missing, so changed data can go unseen in {number}",
            "stale": f"{number} with a stale or missing lock entry in {lock}, as after a merge or "
            f"an interrupted bless ({names}): changed data can go unseen",
            "unrecorded": f"{number} of {source} with a file that does not say what it was frozen "
            f"from ({names}): changed data can go unseen",
        }
        verdict.losses.append(f"{what[gap]} until --wickra-bless mends that")
