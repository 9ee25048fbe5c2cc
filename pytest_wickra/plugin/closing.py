"""The end of a run: write what was blessed, write the reports, and sum up."""

import os
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import msgspec
import pytest

from pytest_wickra.bless.propose import Proposal
from pytest_wickra.explain import json_report, page, summary
from pytest_wickra.explain.finding import Finding
from pytest_wickra.files import atomic_write, shown_path
from pytest_wickra.plugin.options import output_path, read_settings
from pytest_wickra.plugin.outcome import Outcome
from pytest_wickra.plugin.terminal import for_terminal
from pytest_wickra.suite.workspace import resolve_data_root


@dataclass
class Closing:
    lines: list[str] = field(default_factory=list)
    has_failed: bool = False


def close_run(
    config: pytest.Config,
    encoded: Mapping[str, str],
    crashed: Sequence[str],
    unloadable: Mapping[str, str],
) -> Closing:
    decode = msgspec.json.Decoder(Outcome).decode
    outcomes = [*map(decode, encoded.values()), *map(_crash, crashed)]
    outcomes.sort(key=_order)
    findings = [outcome.finding for outcome in outcomes]
    errors = [f"{suite} could not be loaded: {cause}" for suite, cause in unloadable.items()]
    written: list[str] = []
    if config.option.wickra_bless:
        findings = _bless(config, outcomes, written, errors)
        *lines, last = [*summary.bless_lines(findings), summary.bless_tally(findings)]
    else:
        *lines, last = summary.summary_lines(findings, config.option.verbose)
    _write_reports(config, findings, written, errors)
    lines += [*(f"wrote {path}" for path in written), *(f"error: {error}" for error in errors)]
    has_cases = any(finding.check is None for finding in findings)
    has_refusals = any(finding.status == "refused" for finding in findings)
    lines += [last] if has_cases else []
    return Closing(list(map(for_terminal, lines)), bool(errors) or has_refusals)


def _order(outcome: Outcome) -> tuple[object, ...]:
    finding = outcome.finding
    return finding.suite, outcome.position, finding.id, finding.check or ""


def _crash(nodeid: str) -> Outcome:
    suite, _, name = nodeid.partition("::")
    problems = ["the xdist worker crashed"]
    return Outcome(Finding(suite=suite, id=name, engine="", status="error", problems=problems))


def _bless(
    config: pytest.Config, outcomes: Sequence[Outcome], written: list[str], errors: list[str]
) -> list[Finding]:
    """Write the proposals, and return the findings as they stand afterwards."""
    from pytest_wickra.bless.write import write_proposals

    proposals: dict[str, list[Proposal]] = defaultdict(list)
    for outcome in outcomes:
        if outcome.proposal:
            proposals[outcome.finding.suite].append(outcome.proposal)
    refused: dict[tuple[str, str, str | None], str] = {}
    for suite, its_proposals in proposals.items():
        path = Path(os.path.normpath(config.rootpath / suite))
        data_root = resolve_data_root(path, read_settings(config).data_root)
        result = write_proposals(path, data_root, its_proposals)
        written += [file for file in result.files if file not in written]
        errors += [result.error] if result.error else []
        refused |= {(suite, case_id, None): why for case_id, why in result.refused.items()}

    def settled(finding: Finding) -> Finding:
        why = refused.get((finding.suite, finding.id, finding.check))
        return (
            msgspec.structs.replace(finding, status="refused", problems=[why]) if why else finding
        )

    return [settled(outcome.finding) for outcome in outcomes]


def _write_reports(
    config: pytest.Config, findings: Sequence[Finding], written: list[str], errors: list[str]
) -> None:
    for option, render in (("wickra_html", page.render), ("wickra_json", json_report.render)):
        if path := output_path(config, option):
            try:
                path.parent.mkdir(parents=True, exist_ok=True)
                with atomic_write(path) as file:
                    file.write(render(findings, errors, config.option.wickra_bless))
                written.append(shown_path(path))
            except OSError as error:
                errors.append(f"{shown_path(path)} could not be written: {error.strerror}")
