"""The pytest front. Every pytest run loads this, so the heavy imports wait for a suite."""

from collections.abc import Generator
from pathlib import Path

import pytest

from pytest_wickra.files import relative_path
from pytest_wickra.plugin.options import add_options, check_usage
from pytest_wickra.plugin.recorder import BROKEN_SUITE, COLLECTED, COLLECTED_BY_WORKER, Recorder
from pytest_wickra.plugin.selection import bless_only_what_is_named, keep_chosen_cases
from pytest_wickra.suite.recognise import (
    FROZEN_ENDING,
    LOCK_ENDING,
    is_collected_unasked,
    is_expectation,
    is_ours,
)


def pytest_addoption(parser: pytest.Parser) -> None:
    add_options(parser)


# Last, so that the recorder closes the run before JUnit and the cache are written.
@pytest.hookimpl(trylast=True)
def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "wickra: an item made from a case of a suite.json")
    config.option.wickra_bless |= config.option.wickra_bless_only is not None
    check_usage(config)
    bless_only_what_is_named(config)
    config.stash[COLLECTED] = set()
    if not hasattr(config, "workerinput"):  # xdist workers only report; they never write.
        config.pluginmanager.register(Recorder(config), "wickra-recorder")


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    if file_path.suffix != ".json" or file_path.name.endswith(LOCK_ENDING):
        return None
    if file_path.parent.suffix == FROZEN_ENDING and is_expectation(file_path):
        return None
    is_named = parent.session.isinitpath(file_path)
    if not (is_ours(file_path) if is_named else is_collected_unasked(file_path)):
        return None
    parent.config.stash[COLLECTED].add(relative_path(file_path, parent.config.rootpath))
    from pytest_wickra.plugin.collector import SuiteFile

    return SuiteFile.from_parent(parent, path=file_path)


def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    keep_chosen_cases(config, items)


def pytest_sessionfinish(session: pytest.Session) -> None:
    if (output := getattr(session.config, "workeroutput", None)) is not None:
        output[COLLECTED_BY_WORKER] = sorted(session.config.stash[COLLECTED])


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(
    collector: pytest.Collector,
) -> Generator[None, pytest.CollectReport, pytest.CollectReport]:
    report = yield
    if report.failed and getattr(collector, "is_wickra_suite", False):
        setattr(report, BROKEN_SUITE, collector.nodeid or collector.name)
    return report
