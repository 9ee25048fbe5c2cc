"""What the calls of the fixture within one test have found."""

from pathlib import Path
from typing import Any

import pytest
from msgspec.structs import replace

from pytest_wickra.explain.message import failure_message
from pytest_wickra.finding import Finding
from pytest_wickra.plugin.terminal import for_terminal
from pytest_wickra.support.files import relative_path


class CaseFailure(AssertionError):
    """Carries a finished message."""


def bare_message(excinfo: pytest.ExceptionInfo[BaseException], path: Path, line: int) -> Any:
    """How pytest is to show a CaseFailure: without a traceback."""
    representation = excinfo.getrepr(style="value", chain=False)
    if crash := representation.reprcrash:  # The one line of the short summary and of JUnit.
        crash.path, crash.lineno = str(path), line
        crash.message = "; ".join(str(excinfo.value).splitlines()[:2])
    return representation


class CallLog:
    def __init__(self, item: pytest.Item, earlier_failures: dict[str, Finding]) -> None:
        self._item = item
        self._findings: dict[str, Finding] = {}
        self._unreported: list[str] = []
        self._last_call: list[str] = []
        self._shown: list[str] = []
        # A plugin may retry a failed test, but a mismatch that a run has shown stays true.
        self._earlier_failures = earlier_failures

    @classmethod
    def start(cls, item: pytest.Item) -> "CallLog":
        before = item.stash.get(CALLS, None)
        log = item.stash[CALLS] = cls(item, before._earlier_failures if before else {})
        return log

    @property
    def keys(self) -> list[str]:
        return [f"{each.suite}::{each.name}" for each in self._findings.values()]

    def has(self, case_id: str) -> bool:
        return case_id in self._findings

    def add(self, findings: list[Finding], test: str) -> None:
        """Those of one call, its checks last. Raises CaseFailure if one is red."""
        __tracebackhide__ = True
        findings = [self._earlier_failures.get(each.name, each) for each in findings]
        for finding in findings:
            self._keep(finding)
        self._last_call = [finding.name for finding in findings]
        prefix = findings[0].id.removeprefix(test).removeprefix(".")
        for name in ("passed", "hash_match", "hash"):
            label = f"{prefix}.{name}" if prefix else name
            self._item.user_properties.append((label, getattr(findings[0], name)))
        if message := self._message(findings):
            raise CaseFailure(message)

    def add_error(self, case_id: str, error: BaseException) -> None:
        if isinstance(error, CaseFailure):
            return
        suite = relative_path(self._item.path, self._item.config.rootpath)
        subject = Finding(suite=suite, id=case_id, name=case_id, engine="test", status="error")
        summary = str(error).partition("\n")[0]
        self._keep(subject.as_error([f"{type(error).__name__}: {summary}"]))

    def note_shown(self) -> None:
        """pytest has reported the last call's failure, as that of the test or of a subtest."""
        self._shown += self._last_call

    def raise_if_red(self) -> None:
        """For a test that has not failed by itself."""
        __tracebackhide__ = True
        unseen = [each for name, each in self._findings.items() if name not in self._shown]
        if message := self._message(unseen):
            raise CaseFailure(f"{message}\nThe test caught this failure, but it still counts.")

    def take(self, report: pytest.TestReport) -> list[Finding]:
        """Those that no report has carried yet, as the outcome of this one leaves them."""
        if report.when == "setup" and report.passed:
            return []
        names, self._unreported = dict.fromkeys(self._unreported), []
        findings = [self._findings[name] for name in names]
        if report.when == "teardown":  # pytest keeps its items to the end.
            self._findings.clear()
        return [_after(report, finding) for finding in findings]

    def _keep(self, finding: Finding) -> None:
        self._findings[finding.name] = finding
        self._unreported.append(finding.name)
        if finding.status in ("failed", "refused"):
            self._earlier_failures[finding.name] = finding

    def _message(self, findings: list[Finding]) -> str:
        verbosity = self._item.config.option.verbose
        messages = (failure_message(each, verbosity) for each in findings if each.is_red)
        return for_terminal("\n\n".join(messages))


CALLS = pytest.StashKey[CallLog]()


def _after(report: pytest.TestReport, finding: Finding) -> Finding:
    if report.passed and not hasattr(report, "wasxfail"):
        return finding
    if report.failed:
        return finding.withdrawn("its test failed")
    if hasattr(report, "wasxfail") and finding.is_red:
        return replace(finding, status="xfailed", problems=[report.wasxfail or "an xfail mark"])
    if finding.status != "blessed":
        return replace(finding, proposal=None)
    problem = "its test was skipped or marked xfail after the call, so it is not frozen"
    return replace(finding, status="skipped", problems=[problem], proposal=None)
