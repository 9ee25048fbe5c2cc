"""Tells pytest of items that it has reported as passed, and that have since turned red."""

from collections.abc import Sequence
from typing import Any

import pytest

from pytest_wickra.explain.message import failure_message
from pytest_wickra.finding import Finding
from pytest_wickra.plugin.recorder import Record
from pytest_wickra.plugin.terminal import for_terminal


def report_late_failures(config: pytest.Config, late: Sequence[tuple[Record, Finding]]) -> None:
    """As errors in their teardown, which reach the terminal, JUnit and `--lf`."""
    for record, finding in late:
        message = for_terminal(failure_message(finding, config.option.verbose))
        report = pytest.TestReport(
            record.nodeid, record.location, {}, "failed", message, "teardown"
        )
        config.hook.pytest_runtest_logreport(report=report)
    for plugin in config.pluginmanager.get_plugins():
        if late and hasattr(plugin, "node_reporters_ordered"):
            _drop_passed_twins(plugin, len(late))


def _drop_passed_twins(junit: Any, count: int) -> None:
    """JUnit has a new element for each of the last `count` reports, and still the green one."""
    elements = [reporter.to_xml() for reporter in junit.node_reporters_ordered]
    red = {(each.get("classname"), each.get("name")) for each in elements[-count:]}
    for at in reversed(range(len(elements) - count)):
        has_passed = all(child.tag not in ("failure", "error", "skipped") for child in elements[at])
        if has_passed and (elements[at].get("classname"), elements[at].get("name")) in red:
            del junit.node_reporters_ordered[at]
            junit.stats["passed"] -= 1
