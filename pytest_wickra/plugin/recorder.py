"""Gathers each item's outcome as it is reported, and acts on them all when the run ends."""

from typing import Any

import pytest

from pytest_wickra.plugin.options import output_path

REPORT_ATTRIBUTE = "wickra_outcome"


class Recorder:
    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        # By node id, so that a case which a plugin reruns counts once.
        self._outcomes: dict[str, str] = {}
        self._crashed: list[str] = []
        self._unloadable: dict[str, str] = {}
        self._summary: list[str] = []

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed and report.nodeid.endswith(".json"):
            self._unloadable[report.nodeid] = report.longreprtext

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        # Taken off the report, which pytest keeps until the end.
        if outcome := vars(report).pop(REPORT_ATTRIBUTE, None):
            self._outcomes[report.nodeid] = outcome
        elif report.when not in ("setup", "call", "teardown") and ".json::" in report.nodeid:
            self._crashed.append(report.nodeid)  # xdist's stand-in for a worker that died.

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        config = self._config
        wants_files = any(output_path(config, name) for name in ("wickra_html", "wickra_json"))
        if config.option.collectonly or not (self._outcomes or self._crashed or wants_files):
            return
        if not self._close() and session.exitstatus == pytest.ExitCode.OK:
            session.exitstatus = pytest.ExitCode.TESTS_FAILED

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if self._summary:
            terminalreporter.section("wickra")
            for line in self._summary:
                terminalreporter.line(line)

    def _close(self) -> bool:
        """Write all files and prepare the summary. Tells whether all could be written."""
        from pytest_wickra.explain import summary
        from pytest_wickra.plugin.reports import FileLog, write_reports
        from pytest_wickra.plugin.terminal import for_terminal

        config, findings = self._config, []
        log = FileLog(
            errors=[
                f"{suite} could not be loaded: {why}" for suite, why in self._unloadable.items()
            ]
        )
        if self._outcomes or self._crashed:
            from pytest_wickra.plugin.closing import settle

            crashed = [nodeid for nodeid in self._crashed if nodeid not in self._outcomes]
            findings = settle(config, self._outcomes.values(), crashed, log)
        write_reports(config, findings, log)
        is_bless = config.option.wickra_bless
        lines = (
            summary.bless_lines(findings)
            if is_bless
            else summary.summary_lines(findings, config.option.verbose)
        )
        lines += log.lines()
        if any(finding.check is None for finding in findings):
            lines.append(summary.tally(findings, is_bless))
        self._summary = list(map(for_terminal, lines))
        return not log.errors and all(finding.status != "refused" for finding in findings)
