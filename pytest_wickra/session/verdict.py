"""Known only when all jobs have run: what was stored."""

from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path

from pytest_wickra.bless.write import write_proposals
from pytest_wickra.code import Code
from pytest_wickra.finding import Verdict
from pytest_wickra.settings import Settings
from pytest_wickra.store.written import Written
from pytest_wickra.suite.data_root import find_data_root
from pytest_wickra.support.files import joined_path, shown_path


def refuse_after_failed_checks(verdict: Verdict) -> None:
    failed = {
        (each.suite, each.id): each.check for each in verdict.findings if each.check and each.is_red
    }
    for number, finding in enumerate(verdict.findings):
        if finding.status == "blessed" and (check := failed.get((finding.suite, finding.id))):
            verdict.findings[number] = finding.as_refused([f"its check `{check}` failed"])


def store_proposals(
    verdict: Verdict, root: Path, settings: Settings, code: Mapping[str, Code]
) -> None:
    findings, numbers_by_suite = verdict.findings, defaultdict(list)
    for number, finding in enumerate(findings):
        if finding.proposal:
            numbers_by_suite[finding.suite].append(number)
    for suite, numbers in numbers_by_suite.items():
        path = joined_path(root, suite)
        proposals = {findings[n].id: each for n in numbers if (each := findings[n].proposal)}
        data_root = find_data_root(path, settings.data_root)
        written = write_proposals(path, data_root, settings.variant, proposals, code)
        add_files(verdict, written)
        verdict.notes += written.notes
        for number in numbers:
            if reason := written.refused.get(findings[number].id):
                findings[number] = findings[number].as_refused([reason])
            verdict.notes += [] if reason else findings[number].notes
    verdict.notes[:] = dict.fromkeys(verdict.notes)


def add_files(verdict: Verdict, written: Written) -> None:
    verdict.written += map(shown_path, written.files)
    verdict.deleted += map(shown_path, written.deleted)
    verdict.errors += dict.fromkeys(written.errors)
    for name in map(shown_path, written.unlinked):
        verdict.notes.append(f"{name} had other hard links, which keep the old content")
