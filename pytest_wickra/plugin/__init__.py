"""The pytest front. Every pytest run loads this, so the heavy imports wait for a suite."""

from collections.abc import Generator
from pathlib import Path

import pytest

from pytest_wickra.plugin.options import add_options, check_usage
from pytest_wickra.plugin.recorder import BROKEN_SUITE, Recorder
from pytest_wickra.suite.recognise import is_ours


def pytest_addoption(parser: pytest.Parser) -> None:
    add_options(parser)


# Last, so that the recorder closes the run before JUnit and the cache are written.
@pytest.hookimpl(trylast=True)
def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "wickra: an item made from a case of a suite.json")
    check_usage(config)
    if not hasattr(config, "workerinput"):  # xdist workers only report; they never write.
        config.pluginmanager.register(Recorder(config), "wickra-recorder")


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    if file_path.suffix != ".json" or file_path.name.endswith(".lock.json"):
        return None
    if file_path.name != "suite.json" and not parent.session.isinitpath(file_path):
        return None
    if not is_ours(file_path):
        return None
    from pytest_wickra.plugin.collector import SuiteFile

    return SuiteFile.from_parent(parent, path=file_path)


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(
    collector: pytest.Collector,
) -> Generator[None, pytest.CollectReport, pytest.CollectReport]:
    report = yield
    if report.failed and getattr(collector, "is_wickra_suite", False):
        setattr(report, BROKEN_SUITE, collector.nodeid or collector.name)
    return report
