"""The end of a run in which cases ran: put their outcomes in order, and write what was blessed."""

import os
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

import msgspec
import pytest
from msgspec.structs import replace

from pytest_wickra.bless.propose import Proposal
from pytest_wickra.explain.finding import Finding
from pytest_wickra.plugin.options import read_settings
from pytest_wickra.plugin.outcome import Outcome
from pytest_wickra.plugin.reports import RunLog
from pytest_wickra.suite.workspace import resolve_data_root

_OUT_OF_TURN = "sent more replies than it was asked for, so a case may have got another's report"


def settle(
    config: pytest.Config,
    encoded: Iterable[str],
    crashed: Iterable[str],
    distrusted: Collection[str],
    log: RunLog,
) -> list[Finding]:
    """The findings as they stand once every proposal has been written or refused."""
    decode = msgspec.json.Decoder(Outcome).decode
    outcomes = sorted([*map(decode, encoded), *map(_crash, crashed)], key=_order)
    log.errors += [f"the engine {name} {_OUT_OF_TURN}" for name in sorted(distrusted)]
    trusted = [outcome for outcome in outcomes if outcome.finding.engine not in distrusted]
    refused = _write_proposals(config, trusted, log)
    findings = []
    for outcome in outcomes:
        finding = outcome.finding
        why = refused.get((finding.suite, finding.id))
        if finding.engine in distrusted:
            why = f"the engine {_OUT_OF_TURN}"
        if outcome.proposal and why:
            finding = replace(finding, status="refused", problems=[why])
        findings.append(finding)
    return findings


def _order(outcome: Outcome) -> tuple[str, tuple[int, int], str, str]:
    finding = outcome.finding
    return finding.suite, outcome.position, finding.id, finding.check or ""


def _crash(nodeid: str) -> Outcome:
    suite, _, name = nodeid.partition("::")
    problems = ["the xdist worker crashed"]
    return Outcome(Finding(suite=suite, id=name, engine="", status="error", problems=problems))


def _write_proposals(
    config: pytest.Config, outcomes: Sequence[Outcome], log: RunLog
) -> dict[tuple[str, str], str]:
    """Returns the reason, by suite and id, for each proposal that was not written."""
    by_suite: dict[str, list[Proposal]] = defaultdict(list)
    for outcome in outcomes:
        if outcome.proposal:
            by_suite[outcome.finding.suite].append(outcome.proposal)
    refused: dict[tuple[str, str], str] = {}
    for suite, proposals in by_suite.items():
        from pytest_wickra.bless.write import write_proposals

        path = Path(os.path.normpath(config.rootpath / suite))
        data_root = resolve_data_root(path, read_settings(config).data_root)
        written = write_proposals(path, data_root, proposals)
        log.written += written.files
        log.notes += [
            f"pinned the new bytes of {ref}, for all cases that use it" for ref in written.repinned
        ]
        log.errors += [written.error] if written.error else []
        refused |= {(suite, case_id): why for case_id, why in written.refused.items()}
    return refused
