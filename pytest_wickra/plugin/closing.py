"""The end of a pytest run: the session's verdict, as reports, files, a summary and an exit code."""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import msgspec
import pytest

from pytest_wickra.errors import WickraError
from pytest_wickra.explain import json_report, page, summary
from pytest_wickra.explain.words import printable
from pytest_wickra.finding import Finding, Verdict
from pytest_wickra.plugin.late_failures import report_late_failures
from pytest_wickra.plugin.modules import KNOWN_TESTS
from pytest_wickra.plugin.options import CHECK_NAMES, output_path
from pytest_wickra.plugin.recorder import Record, Recorder
from pytest_wickra.plugin.runner import Runner
from pytest_wickra.plugin.survey import is_collected_by_default
from pytest_wickra.plugin.teardowns import finish_teardowns
from pytest_wickra.plugin.terminal import for_terminal
from pytest_wickra.session import Handover
from pytest_wickra.suite.model import Suite
from pytest_wickra.support.files import atomic_write, joined_path, shown_path

_DECODER = msgspec.json.Decoder(Finding)
_NAME = re.compile(rf"(.*?)(?:\[({'|'.join(CHECK_NAMES)}|fuzz)])?", re.DOTALL)


def close_run(run: pytest.Session, recorder: Recorder, unopened: list[Path]) -> list[str]:
    """Returns the lines of the summary."""
    config = run.config
    try:
        verdict = _verdict(run, recorder, unopened)
    except (WickraError, pytest.UsageError) as error:  # The configuration is at fault.
        verdict = Verdict([], errors=[] if recorder.broken_suites else [str(error)])
    verdict.errors[:0] = recorder.broken_suites.values()
    if recorder.was_cut_short(run) and not recorder.broken_suites:
        verdict.errors.append("the run was cut short, so some cases may not have run")
    if config.option.wickra_bless:
        verdict.losses += _uncollected_by_default(config, verdict)
    _write_reports(config, verdict)
    # A finding that pytest itself has excused, as with an xfail mark, leaves the exit code alone.
    is_calm = run.exitstatus in (pytest.ExitCode.OK, pytest.ExitCode.NO_TESTS_COLLECTED)
    if (verdict.errors or run.testsfailed) and is_calm:
        run.exitstatus = pytest.ExitCode.TESTS_FAILED
    lines = summary.closing_lines(verdict, config.option.wickra_bless, config.option.verbose)
    return list(map(for_terminal, lines))


def _verdict(run: pytest.Session, recorder: Recorder, unopened: list[Path]) -> Verdict:
    config = run.config
    is_writing = config.option.wickra_bless or config.option.wickra_relock
    if is_writing and recorder.records and (cause := finish_teardowns(run)):
        recorder.spoiled |= dict.fromkeys(recorder.records, cause)
    reported = [(_finding(key, recorder), record) for key, record in recorder.records.items()]
    # Under xdist they have arrived in any order.
    reported.sort(
        key=lambda pair: (pair[0].suite, pair[0].position, pair[0].id, pair[0].check or "")
    )
    handovers = [msgspec.json.decode(text, type=Handover) for text in recorder.handovers]
    session = Runner.of(config).session
    findings = [finding for finding, _ in reported]
    modules = [] if recorder.was_cut_short(run) else list(_test_modules(config, recorder, findings))
    verdict = session.close(findings, handovers, unopened, modules)
    records = [record for _, record in reported]
    for added in verdict.findings[len(records) :]:
        run.testscollected += 1  # Or the progress would pass 100%.
        place = added.suite, None, f"[wickra] {added.id}"
        records.append(Record(f"{added.suite}::{added.id}", place, None))
    late = [
        (record, finding)
        for record, finding in zip(records, verdict.findings, strict=True)
        if finding.is_red and record.nodeid not in recorder.failed_nodeids
        if record.nodeid not in recorder.xfailed_nodeids or _was_green(record)
    ]
    report_late_failures(config, late)
    return verdict


def _finding(key: str, recorder: Recorder) -> Finding:
    record = recorder.records[key]
    if record.finding is None:
        suite, _, name = record.nodeid.partition("::")
        case_id, check = _NAME.fullmatch(name).groups()  # type: ignore[union-attr]
        subject = Finding(suite=suite, id=case_id, engine="", check=check, status="error")
        return subject.as_error(["the xdist worker crashed"])
    finding = _DECODER.decode(record.finding)
    cause = recorder.spoiled.get(key) or recorder.spoiled.get(finding.suite)
    if cause and (finding.is_green or finding.proposal):
        return finding.as_error([f"a teardown failed: {cause}"])
    if record.nodeid in recorder.failed_nodeids and finding.proposal and finding.is_green:
        return finding.withdrawn("its test failed")
    return finding


def _was_green(record: Record) -> bool:
    return record.finding is None or _DECODER.decode(record.finding).is_green


def _test_modules(
    config: pytest.Config, recorder: Recorder, findings: list[Finding]
) -> Iterator[Suite]:
    """Only a test that has run to its end shows which cases it has."""
    passed = recorder.passed_nodeids - recorder.unfinished_nodeids
    case_ids = defaultdict(list)
    for finding in findings:
        case_ids[finding.suite].append(finding.id)
    for label, tests in sorted(config.stash[KNOWN_TESTS].items()):
        if tests is not None:
            unfinished = [printable(name) for name, nodeid in tests.items() if nodeid not in passed]
            path = joined_path(config.rootpath, label)
            yield Suite.of_tests(path, [*case_ids[label], *unfinished], unfinished)


def _uncollected_by_default(config: pytest.Config, verdict: Verdict) -> Iterator[str]:
    for label in dict.fromkeys(each.suite for each in verdict.cases if each.is_green):
        if not is_collected_by_default(joined_path(config.rootpath, label), config):
            yield f"a plain `pytest` would not collect {label}: add its folder to testpaths"


def _write_reports(config: pytest.Config, verdict: Verdict) -> None:
    for option, render in (("wickra_html", page.render), ("wickra_json", json_report.render)):
        if path := output_path(config, option):
            try:
                path.parent.mkdir(parents=True, exist_ok=True)
                with atomic_write(path) as file:
                    file.write(render(verdict, config.option.wickra_bless))
                verdict.written.append(shown_path(path))
            except OSError as error:
                verdict.errors.append(f"{shown_path(path)} could not be written: {error.strerror}")
