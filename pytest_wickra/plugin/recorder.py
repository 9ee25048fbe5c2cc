"""Gathers what the items and the workers report, and has it closed when the run ends."""

import re
from pathlib import Path
from typing import Any

import pytest

from pytest_wickra.plugin.known_tests import KNOWN_TESTS
from pytest_wickra.plugin.options import is_strict, output_path
from pytest_wickra.plugin.quick_summary import QuickSummary
from pytest_wickra.plugin.run_log import (
    BROKEN_SUITE,
    CODE_RECORDS,
    COLLECTED,
    COLLECTED_BY_WORKER,
    HELD_BACK,
    OUTCOMES,
    PASSED_OVER,
    Record,
    RunLog,
)
from pytest_wickra.plugin.survey import uncollected_suites

# A suite outside pytest's root folder can have an empty path in its node ids.
_NODE_ID = re.compile(r"(.*\.json)?::")
# A hook that raises ends the run with one of these, even halfway through collecting a module.
_ABORTED = pytest.ExitCode.INTERNAL_ERROR, pytest.ExitCode.USAGE_ERROR


class Recorder:
    def __init__(self, config: pytest.Config) -> None:
        self._config, self._log = config, RunLog()
        self._finished = 0
        self._has_collected = False
        self._summary: list[str] = []

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if suite := getattr(report, BROKEN_SUITE, None):
            self._log.broken_suites[suite] = f"{suite} could not be loaded: {report.longreprtext}"

    def pytest_collection_modifyitems(self) -> None:
        self._has_collected = True

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        # Taken off the report, which pytest keeps until the end.
        log = self._log
        log.held_back |= vars(report).pop(HELD_BACK, {})
        for key, outcome in vars(report).pop(OUTCOMES, {}).items():
            log.records[key] = Record(report.nodeid, report.location, outcome)
        if report.when not in ("setup", "call", "teardown") and _NODE_ID.match(report.nodeid):
            # xdist's stand-in for a worker that died.
            log.records[report.nodeid] = Record(report.nodeid, report.location, None)
        if report.failed:
            log.failed.add(report.nodeid)
        if not report.passed:
            log.not_passed.add(report.nodeid)
        elif type(report) is pytest.TestReport and report.when == "call":  # And no subtest's.
            log.called_and_passed.add(report.nodeid)

    def pytest_runtest_logfinish(self) -> None:
        self._finished += 1

    def pytest_keyboard_interrupt(self) -> None:
        """Also for `pytest.exit`, whose exit code may be 0."""
        self._log.was_interrupted = True

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any) -> None:
        output = getattr(node, "workeroutput", {})
        self._log.code_records += [output[CODE_RECORDS]] if CODE_RECORDS in output else []
        if COLLECTED_BY_WORKER in output:
            suites, known_tests, passed_over = output[COLLECTED_BY_WORKER]
            self._config.stash[COLLECTED].update(suites)
            self._config.stash[KNOWN_TESTS].update(known_tests)
            self._config.stash[PASSED_OVER].update(passed_over)
            self._has_collected = True

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        config = self._config
        if config.option.collectonly:
            return
        log, uncollected = self._log, list[Path]()
        log.was_cut_short = self._was_cut_short(session)
        sources = {*config.stash[COLLECTED], *config.stash[KNOWN_TESTS]}
        if self._has_collected and not log.was_cut_short:
            collected = {config.rootpath / source for source in sources}
            uncollected = uncollected_suites(config, collected, is_strict(config))
        wants_files = any(output_path(config, name) for name in ("wickra_html", "wickra_json"))
        if sources or log.records or uncollected or wants_files:
            from pytest_wickra.plugin.closing import close_run

            self._summary = close_run(session, log, uncollected)
            config.pluginmanager.register(QuickSummary(), "wickra-quick-summary")
        if config.option.wickra_bless and not log.records:
            has_known_cause = log.broken_suites or log.was_cut_short
            hint = "" if has_known_cause else ": name a suite's folder, or add it to testpaths"
            self._summary.append(f"no case ran, so nothing was blessed{hint}")

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if self._summary:
            terminalreporter.section("wickra")
            for line in self._summary:
                terminalreporter.line(line)

    def _was_cut_short(self, run: pytest.Session) -> bool:
        was_aborted = run.exitstatus in _ABORTED
        was_stopped = was_aborted or self._log.was_interrupted or run.shouldfail or run.shouldstop
        return bool(was_stopped) and not 0 < run.testscollected <= self._finished
