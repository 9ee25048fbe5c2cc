"""The outcomes of the fixture's calls within one test, and how pytest is to show a red one."""

from pathlib import Path
from typing import Any

import msgspec
import pytest
from _pytest.skipping import evaluate_xfail_marks
from msgspec.structs import replace

from pytest_wickra.explain.message import failure_message
from pytest_wickra.explain.words import for_terminal
from pytest_wickra.outcome import Outcome
from pytest_wickra.support.secrets import hide

_CAUGHT = "The test caught this failure, but it still counts."


class CaseFailure(AssertionError):
    """Carries a finished message."""


def bare_message(excinfo: pytest.ExceptionInfo[BaseException], path: Path, line: int) -> Any:
    """How pytest is to show a CaseFailure: without a traceback."""
    representation = excinfo.getrepr(style="value", chain=False)
    if crash := representation.reprcrash:  # The one line of the short summary and of JUnit.
        crash.path, crash.lineno = str(path), line
        first, *others = str(excinfo.value).splitlines()
        checks = [line for line in others if line.startswith("passed=")]
        crash.message = "; ".join([first, *(checks or others)[:1]])
    return representation


def has_xfail_mark(item: pytest.Item) -> bool:
    """One whose condition, if it has any, holds."""
    return evaluate_xfail_marks(item) is not None


class CallLog:
    """It outlives the attempts of a plugin that retries: a mismatch that was shown stays true."""

    def __init__(self, item: pytest.Item) -> None:
        self._item = item
        # All by name. Those of this attempt, and the mismatches of any attempt.
        self._outcomes: dict[str, Outcome] = {}
        self._mismatches: dict[str, Outcome] = {}
        # Those that no report has carried yet.
        self._untaken: dict[str, Outcome] = {}
        # Red ones that have not yet failed this attempt; and those that came under an xfail mark.
        self._unshown: dict[str, Outcome] = {}
        self._expected: set[str] = set()
        self._last_call: list[str] = []
        # Those among the parameters of its calls. A result or an error may repeat them.
        self.secrets: set[str] = set()

    def has(self, case_id: str) -> bool:
        return case_id in self._outcomes

    def add(self, outcomes: list[Outcome], test: str) -> None:
        """Those of one call, its checks last. Raises CaseFailure if one is red."""
        __tracebackhide__ = True
        outcomes = [self._mismatches.get(each.name, each) for each in outcomes]
        for outcome in outcomes:
            self.keep(outcome)
        self._last_call = [outcome.name for outcome in outcomes]
        prefix = outcomes[0].id.removeprefix(test).removeprefix(".")
        for name in ("passed", "hash_match", "hash"):
            label = f"{prefix}.{name}" if prefix else name
            self._item.user_properties.append((label, getattr(outcomes[0], name)))
        if reds := [outcome for outcome in outcomes if outcome.is_red]:
            raise CaseFailure(self._message(reds))

    def keep(self, outcome: Outcome) -> None:
        self._outcomes[outcome.name] = self._untaken[outcome.name] = outcome
        if outcome.is_red:
            self._unshown[outcome.name] = outcome
            if outcome.name not in self._mismatches and has_xfail_mark(self._item):
                self._expected.add(outcome.name)
        if outcome.status in ("failed", "refused"):
            self._mismatches[outcome.name] = outcome

    def without_secrets(self, outcome: Outcome) -> Outcome:
        if not self.secrets:
            return outcome
        report = outcome.proposal.report if outcome.proposal else None
        if report and hide(self.secrets, report) != report:
            outcome = outcome.refused("the result repeats a secret of `params`; `ignore` that part")
        text = hide(self.secrets, msgspec.json.encode(replace(outcome, proposal=None)).decode())
        hidden = msgspec.json.decode(text, type=Outcome)
        return replace(hidden, **outcome.fields(), proposal=outcome.proposal)

    def hide_secrets(self, report: pytest.TestReport) -> None:
        """pytest shows the arguments of every function in a traceback."""
        if (
            self.secrets
            and report.failed
            and (text := report.longreprtext) != hide(self.secrets, text)
        ):
            report.longrepr = hide(self.secrets, text)

    def raise_if_caught(self) -> None:
        """For a test that has returned."""
        __tracebackhide__ = True
        if self._unshown:
            raise CaseFailure(f"{self._message(list(self._unshown.values()))}\n{_CAUGHT}")

    def note_shown(self) -> None:
        """pytest has reported the last call's failure, as that of the test or of a subtest."""
        for name in self._last_call:
            self._unshown.pop(name, None)

    def settle(self, report: pytest.TestReport) -> list[Outcome]:
        """Fails a phase of the test that would hide a red outcome, and gives its outcomes.

        Neither `except`, nor a skip, nor a late xfail, nor a retry without the call hides one.
        """
        if report.when == "setup" and report.passed:
            return []
        hidden = [each for name, each in self._unshown.items() if name not in self._expected]
        if hidden and not report.failed:
            report.outcome, report.longrepr = "failed", self._as_caught(hidden)
            vars(report).pop("wasxfail", None)
        outcomes, self._untaken, self._unshown = list(self._untaken.values()), {}, {}
        return [as_reported(report, outcome) for outcome in outcomes]

    def start_attempt(self) -> None:
        self._unshown = dict(self._mismatches)

    def end_attempt(self) -> list[str]:
        """The keys of its outcomes, which are dropped: pytest keeps its items to the end."""
        outcomes, self._outcomes = self._outcomes, {}
        return [each.key for each in outcomes.values()]

    def _as_caught(self, reds: list[Outcome]) -> Any:
        try:
            raise CaseFailure(f"{self._message(reds)}\n{_CAUGHT}")
        except CaseFailure:
            line = (self._item.location[1] or 0) + 1
            return bare_message(pytest.ExceptionInfo.from_current(), self._item.path, line)

    def _message(self, reds: list[Outcome]) -> str:
        verbosity = self._item.config.option.verbose
        return for_terminal("\n\n".join(failure_message(each, verbosity) for each in reds))


CALLS = pytest.StashKey[CallLog]()


def as_reported(report: pytest.TestReport, outcome: Outcome) -> Outcome:
    """What is left of an outcome once its test has ended: only one that passed freezes anything."""
    if report.passed and not hasattr(report, "wasxfail"):
        return outcome
    if hasattr(report, "wasxfail") and outcome.is_red:
        return replace(outcome, status="xfailed", problems=[report.wasxfail or "an xfail mark"])
    if outcome.status != "blessed":
        return replace(outcome, proposal=None)
    if report.failed:
        return outcome.refused("its test failed")
    problem = "its test was skipped or marked xfail after the call, so it is not frozen"
    return replace(outcome, status="skipped", problems=[problem], proposal=None)
