"""Keeps the time that pytest takes to print failures in proportion to their number.

For each failure, it searches all passed setups and teardowns for output to show. With 4,000 red
cases that takes three times as long as all the rest, so those without are set aside.
"""

from collections.abc import Generator
from typing import Any

import pytest

# pytest's name for the outcome of a setup or teardown that has passed.
_PASSED_PHASES = ""


class QuickSummary:
    def __init__(self) -> None:
        self._phases: list[pytest.TestReport] = []

    @pytest.hookimpl(specname="pytest_terminal_summary", wrapper=True, tryfirst=True)
    def pytest_before_failures(self, terminalreporter: Any) -> Generator[None, None, None]:
        self._phases = terminalreporter.stats.get(_PASSED_PHASES, [])
        terminalreporter.stats[_PASSED_PHASES] = list(filter(_has_teardown_output, self._phases))
        return (yield)

    @pytest.hookimpl(specname="pytest_terminal_summary", tryfirst=True)
    def pytest_after_failures(self, terminalreporter: Any) -> None:
        """`--durations` and other plugins find them all again."""
        terminalreporter.stats[_PASSED_PHASES] = self._phases


def _has_teardown_output(report: pytest.TestReport) -> bool:
    """A teardown's report also repeats what the setup and the call have printed."""
    return any("teardown" in title for title, _ in report.sections)
