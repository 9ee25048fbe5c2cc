"""Gathers what the items and the workers report, and has it closed when the run ends."""

import re
from pathlib import Path
from typing import Any, NamedTuple

import pytest

from pytest_wickra.plugin.modules import KNOWN_TESTS
from pytest_wickra.plugin.options import is_strict, output_path
from pytest_wickra.plugin.quick_summary import QuickSummary
from pytest_wickra.plugin.survey import unopened_suites

# Attributes of reports, and keys of xdist's `workeroutput`: what crosses from a worker.
FINDINGS = "wickra_findings"
SPOILED = "wickra_spoiled"
BROKEN_SUITE = "wickra_broken_suite"
HANDOVER = "wickra_handover"
COLLECTED_BY_WORKER = "wickra_collected"
# The suites that this process has collected, by their path from the root folder.
COLLECTED = pytest.StashKey[set[str]]()

# A suite outside pytest's root folder can have an empty path in its node ids.
_NODE_ID = re.compile(r"(.*\.json)?::")
# A hook that raises ends the run with one of these, even halfway through collecting a module.
_ABORTED = pytest.ExitCode.INTERNAL_ERROR, pytest.ExitCode.USAGE_ERROR


class Record(NamedTuple):
    nodeid: str
    location: tuple[str, int | None, str]
    # As JSON; None if the item's xdist worker died.
    finding: str | None


class Recorder:
    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        # By suite and item, so that a case which a plugin reruns counts once.
        self.records: dict[str, Record] = {}
        # What a failed teardown said, by the key of a record or by a whole suite.
        self.spoiled: dict[str, str] = {}
        self.failed_nodeids: set[str] = set()
        self.xfailed_nodeids: set[str] = set()
        self.passed_nodeids: set[str] = set()
        self.unfinished_nodeids: set[str] = set()
        self.handovers: list[bytes] = []
        self.broken_suites: dict[str, str] = {}
        self._finished = 0
        self._was_interrupted = False
        self._has_collected = False
        self._summary: list[str] = []

    def was_cut_short(self, run: pytest.Session) -> bool:
        was_aborted = run.exitstatus in _ABORTED
        was_stopped = was_aborted or self._was_interrupted or run.shouldfail or run.shouldstop
        return bool(was_stopped) and not 0 < run.testscollected <= self._finished

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if suite := getattr(report, BROKEN_SUITE, None):
            self.broken_suites[suite] = f"{suite} could not be loaded: {report.longreprtext}"

    def pytest_collection_modifyitems(self) -> None:
        self._has_collected = True

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        # Taken off the report, which pytest keeps until the end.
        self.spoiled |= vars(report).pop(SPOILED, {})
        for key, finding in vars(report).pop(FINDINGS, {}).items():
            self.records[key] = Record(report.nodeid, report.location, finding)
        if report.when not in ("setup", "call", "teardown") and _NODE_ID.match(report.nodeid):
            # xdist's stand-in for a worker that died.
            self.records[report.nodeid] = Record(report.nodeid, report.location, None)
        if report.failed:
            self.failed_nodeids.add(report.nodeid)
        elif hasattr(report, "wasxfail"):
            self.xfailed_nodeids.add(report.nodeid)
        if not report.passed:  # It may be that of a subtest.
            self.unfinished_nodeids.add(report.nodeid)
        elif type(report) is pytest.TestReport and report.when == "call":
            self.passed_nodeids.add(report.nodeid)

    def pytest_runtest_logfinish(self) -> None:
        self._finished += 1

    def pytest_keyboard_interrupt(self) -> None:
        """Also for `pytest.exit`, whose exit code may be 0."""
        self._was_interrupted = True

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any) -> None:
        output = getattr(node, "workeroutput", {})
        self.handovers += [output[HANDOVER]] if HANDOVER in output else []
        if COLLECTED_BY_WORKER in output:
            suites, known_tests = output[COLLECTED_BY_WORKER]
            self._config.stash[COLLECTED].update(suites)
            self._config.stash[KNOWN_TESTS].update(known_tests)
            self._has_collected = True

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        config = self._config
        if config.option.collectonly:
            return
        labels, unopened = {*config.stash[COLLECTED], *config.stash[KNOWN_TESTS]}, list[Path]()
        if self._has_collected and not self.was_cut_short(session):
            collected = {config.rootpath / label for label in labels}
            unopened = unopened_suites(config, collected, is_strict(config))
        wants_files = any(output_path(config, name) for name in ("wickra_html", "wickra_json"))
        if labels or self.records or unopened or wants_files:
            from pytest_wickra.plugin.closing import close_run

            self._summary = close_run(session, self, unopened)
            config.pluginmanager.register(QuickSummary(), "wickra-quick-summary")
        if config.option.wickra_bless and not self.records:
            has_known_cause = self.broken_suites or self.was_cut_short(session)
            hint = "" if has_known_cause else ": name a suite's folder, or add it to testpaths"
            self._summary.append(f"no case ran, so nothing was blessed{hint}")

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if self._summary:
            terminalreporter.section("wickra")
            for line in self._summary:
                terminalreporter.line(line)
