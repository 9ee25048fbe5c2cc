"""Gathers each item's outcome as it is reported, and acts on them all when the run ends."""

import re
from typing import Any

import pytest

from pytest_wickra.plugin.options import output_path

# Attributes of reports, and a key of xdist's `workeroutput`: what crosses from a worker.
OUTCOME = "wickra_outcome"
BROKEN_SUITE = "wickra_broken_suite"
DISTRUSTED = "wickra_distrusted"
RECORDER = "wickra-recorder"

# A suite outside pytest's root folder can have an empty path in its node ids.
_NODE_ID = re.compile(r"(.*\.json)?::")


class Recorder:
    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        # By suite and item, so that a case which a plugin reruns counts once.
        self._outcomes: dict[str, str] = {}
        self._crashed: list[str] = []
        self._broken_suites: dict[str, str] = {}
        self._summary: list[str] = []
        # Engines whose reports may belong to other cases than they were taken for.
        self.distrusted: set[str] = set()

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if suite := getattr(report, BROKEN_SUITE, None):
            self._broken_suites[suite] = f"{suite} could not be loaded: {report.longreprtext}"

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        # Taken off the report, which pytest keeps until the end.
        if keyed_outcome := vars(report).pop(OUTCOME, None):
            self._outcomes.update([keyed_outcome])
        elif report.when not in ("setup", "call", "teardown") and _NODE_ID.match(report.nodeid):
            self._crashed.append(report.nodeid)  # xdist's stand-in for a worker that died.

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any) -> None:
        self.distrusted.update(getattr(node, "workeroutput", {}).get(DISTRUSTED, ()))

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        config = self._config
        if config.option.collectonly:
            return
        wants_files = any(output_path(config, name) for name in ("wickra_html", "wickra_json"))
        if self._outcomes or self._crashed or wants_files:
            is_sound = self._close(was_cut_short=session.exitstatus == pytest.ExitCode.INTERRUPTED)
            if not is_sound and session.exitstatus == pytest.ExitCode.OK:
                session.exitstatus = pytest.ExitCode.TESTS_FAILED
        if config.option.wickra_bless and not (self._outcomes or self._crashed):
            hint = "" if self._broken_suites else ": name a suite's folder, or add it to testpaths"
            self._summary.append(f"no case ran, so nothing was blessed{hint}")

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if self._summary:
            terminalreporter.section("wickra")
            for line in self._summary:
                terminalreporter.line(line)

    def _close(self, was_cut_short: bool) -> bool:
        """Write all files and prepare the summary. Tells whether that went without an error."""
        from pytest_wickra.explain import summary
        from pytest_wickra.plugin.reports import RunLog, write_reports
        from pytest_wickra.plugin.terminal import for_terminal

        config, findings = self._config, []
        log = RunLog(errors=list(self._broken_suites.values()))
        if was_cut_short and not log.errors:
            log.errors.append("the run was cut short, so some cases may not have run")
        if self._outcomes or self._crashed:
            from pytest_wickra.plugin.closing import settle

            crashed = [nodeid for nodeid in self._crashed if nodeid not in self._outcomes]
            findings = settle(config, self._outcomes.values(), crashed, self.distrusted, log)
        write_reports(config, findings, log)
        if is_bless := config.option.wickra_bless:
            lines = summary.bless_lines(findings) + log.lines()
        else:
            lines = summary.summary_lines(findings, config.option.verbose) + log.lines()
        if any(finding.check is None for finding in findings):
            lines.append(summary.tally(findings, is_bless))
        self._summary = list(map(for_terminal, lines))
        return not log.errors and all(finding.status != "refused" for finding in findings)
