"""Gathers what the items and the workers report, and has it closed when the run ends."""

import re
from typing import Any, NamedTuple

import pytest

from pytest_wickra.plugin.options import output_path

# Attributes of reports, and a key of xdist's `workeroutput`: what crosses from a worker.
FINDING = "wickra_finding"
BROKEN_SUITE = "wickra_broken_suite"
AUDITS = "wickra_audits"

# A suite outside pytest's root folder can have an empty path in its node ids.
_NODE_ID = re.compile(r"(.*\.json)?::")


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
        self.audits: list[bytes] = []
        self.broken_suites: dict[str, str] = {}
        self._summary: list[str] = []

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if suite := getattr(report, BROKEN_SUITE, None):
            self.broken_suites[suite] = f"{suite} could not be loaded: {report.longreprtext}"

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        # Taken off the report, which pytest keeps until the end.
        if keyed_finding := vars(report).pop(FINDING, None):
            key, finding = keyed_finding
            self.records[key] = Record(report.nodeid, report.location, finding)
        elif report.when not in ("setup", "call", "teardown") and _NODE_ID.match(report.nodeid):
            # xdist's stand-in for a worker that died.
            self.records.setdefault(report.nodeid, Record(report.nodeid, report.location, None))

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any) -> None:
        if audits := getattr(node, "workeroutput", {}).get(AUDITS):
            self.audits.append(audits)

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        config = self._config
        if config.option.collectonly:
            return
        wants_files = any(output_path(config, name) for name in ("wickra_html", "wickra_json"))
        if self.records or wants_files:
            from pytest_wickra.plugin.closing import close_run

            self._summary = close_run(session, self)
        if config.option.wickra_bless and not self.records:
            hint = "" if self.broken_suites else ": name a suite's folder, or add it to testpaths"
            self._summary.append(f"no case ran, so nothing was blessed{hint}")

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if self._summary:
            terminalreporter.section("wickra")
            for line in self._summary:
                terminalreporter.line(line)
