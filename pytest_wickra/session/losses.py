"""Protection that has been lost: orphans, gaps in locks, and suites that were not collected."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from pytest_wickra.bless.write import prune_orphans
from pytest_wickra.errors import SuiteError
from pytest_wickra.explain.words import clip, count
from pytest_wickra.finding import Finding, Verdict
from pytest_wickra.session.verdict import add_files
from pytest_wickra.store import Orphans, Store
from pytest_wickra.suite.load import load_suite_or_empty
from pytest_wickra.suite.model import Suite
from pytest_wickra.suite.recognise import is_collected_unasked, lock_path
from pytest_wickra.support.files import joined_path, relative_path

_RESTORE_OR_PRUNE = "restore what was lost, or delete the entry with --wickra-prune"


@dataclass(frozen=True)
class Losses:
    """Adds each loss to the verdict as a warning and, if strict, as a red finding."""

    verdict: Verdict
    root: Path
    strict: bool
    prune: bool

    def name_lock_gaps(self) -> None:
        """In a strict run these cases are red already."""
        ids: dict[tuple[str, str], dict[str, None]] = defaultdict(dict)
        for finding in self.verdict.cases:
            if finding.lock_gap:
                ids[finding.suite, finding.lock_gap][finding.id] = None
        for (label, gap), cases in ids.items():
            lock = relative_path(lock_path(joined_path(self.root, label)), self.root)
            what = (
                f"{lock} is missing, so changed data can go unseen in {count(len(cases), 'case')}"
            )
            if gap == "stale":
                what = (
                    f"{count(len(cases), 'case')} with a stale or missing lock entry in {lock}, as "
                    f"after a merge or an interrupted bless ({clip(', '.join(cases), 400)}): "
                    "changed data can go unseen"
                )
            if gap == "unrecorded":
                what = (
                    f"{count(len(cases), 'case')} of {label} with a file that does not say what it "
                    f"was frozen from ({clip(', '.join(cases), 400)}): changed data can go unseen"
                )
            self.verdict.losses.append(f"{what} until --wickra-bless mends that")

    def name_orphans_of_tests(self, module: Suite) -> None:
        label = relative_path(module.path, self.root)
        try:
            self.name_orphans(label, Store(module).orphans(), module)
        except SuiteError as error:
            self.verdict.errors.append(str(error))

    def name_orphans(self, label: str, orphans: Orphans, module: Suite | None = None) -> None:
        if orphans and self.prune:
            path = joined_path(self.root, label)
            ids, written = prune_orphans(lambda: module or load_suite_or_empty(path))
            self.verdict.notes += [f"pruned {label}::{case_id}" for case_id in ids]
            add_files(self.verdict, written)
            return
        for place, ids in orphans.items():
            gone = "is no longer in" if joined_path(self.root, label).exists() else "is gone with"
            what = f"{count(len(ids), 'orphan')} in {place}, whose case {gone} {label}"
            self.verdict.losses.append(f"{what}: {', '.join(ids)}; {_RESTORE_OR_PRUNE}")
            for case_id in ids:
                self._fail(label, case_id, f"an orphan: it {gone} {label}; {_RESTORE_OR_PRUNE}")

    def name_unopened(self, path: Path) -> None:
        label = relative_path(path, self.root)
        if path.exists():
            advice = "add its folder to testpaths"
            if path.suffix == ".json" and not is_collected_unasked(path):
                advice = "restore its lock, without which pytest does not know it"
            loss = f"was not collected, so it protects nothing: {advice}, or --ignore it"
            self.verdict.losses.append(f"{label} {loss}")
            self._fail(label, "(all cases)", f"the suite {loss}")
            return
        try:
            self.name_orphans(label, Store(load_suite_or_empty(path)).orphans())
        except SuiteError as error:
            self.verdict.losses.append(f"{label} is gone, and its lock cannot be read: {error}")
            self._fail(label, "(all cases)", "the suite is gone")

    def _fail(self, label: str, case_id: str, problem: str) -> None:
        if self.strict:
            subject = Finding(suite=label, id=case_id, name=case_id, engine="", status="error")
            self.verdict.findings.append(subject.as_error([problem]))
