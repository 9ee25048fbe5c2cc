"""The pytest front. Every pytest run loads this, so the heavy imports wait for a case."""

import time
from collections.abc import Generator
from pathlib import Path
from typing import TYPE_CHECKING

import pytest

from pytest_wickra.plugin.known_tests import KNOWN_TESTS, name_in_module, note_tests, uses_fixture
from pytest_wickra.plugin.options import STARTED, add_options, check_usage
from pytest_wickra.plugin.recorder import Recorder
from pytest_wickra.plugin.run_log import BROKEN_SUITE, COLLECTED, COLLECTED_BY_WORKER, PASSED_OVER
from pytest_wickra.plugin.selection import (
    bless_only_what_is_named,
    collect_all_for_chosen_cases,
    keep_chosen_cases,
)
from pytest_wickra.support.files import relative_path
from pytest_wickra.support.layout import (
    LOCK_ENDING,
    is_collected_unasked,
    is_our_folder,
    is_ours,
)

if TYPE_CHECKING:
    from pytest_wickra.plugin.fixture import Wickra


@pytest.fixture
def wickra(request: pytest.FixtureRequest) -> "Wickra":
    """Freezes a backtest: `wickra.verify(result)`, or `wickra.run(function, data, params)`."""
    from pytest_wickra.plugin.fixture import Wickra

    return Wickra(request)


def pytest_addoption(parser: pytest.Parser) -> None:
    add_options(parser)


# Last, so that the recorder closes the run before JUnit and the cache are written.
@pytest.hookimpl(trylast=True)
def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "wickra: a case of a suite, or a test with that fixture")
    config.option.wickra_bless |= config.option.wickra_bless_only is not None
    config.stash[STARTED] = time.time_ns()
    check_usage(config)
    bless_only_what_is_named(config)
    collect_all_for_chosen_cases(config)
    config.stash[COLLECTED], config.stash[KNOWN_TESTS] = {}, {}
    config.stash[PASSED_OVER] = set()
    if not hasattr(config, "workerinput"):  # xdist workers only report; they never write.
        config.pluginmanager.register(Recorder(config), "wickra-recorder")


@pytest.hookimpl(wrapper=True)
def pytest_ignore_collect(
    collection_path: Path, config: pytest.Config
) -> Generator[None, bool | None, bool | None]:
    is_ignored = yield
    if is_our_folder(collection_path):
        return True
    # `norecursedirs` is mostly pytest's default, which nobody has chosen with a suite in mind.
    by_default = any(
        collection_path.match(each) for each in config.getini("norecursedirs") if is_ignored
    )
    if is_ignored and not by_default:
        config.stash[PASSED_OVER].add(relative_path(collection_path, config.rootpath))
    return is_ignored


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    if file_path.suffix != ".json" or file_path.name.endswith(LOCK_ENDING):
        return None
    is_named = parent.session.isinitpath(file_path)
    if not (is_ours(file_path) if is_named else is_collected_unasked(file_path)):
        return None
    parent.config.stash[COLLECTED].setdefault(
        relative_path(file_path, parent.config.rootpath), False
    )
    from pytest_wickra.plugin.suites import SuiteFile

    return SuiteFile.from_parent(parent, path=file_path)


def pytest_itemcollected(item: pytest.Item) -> None:
    if uses_fixture(item):
        item.add_marker("wickra")
        name_in_module(item)  # Fixes the name.


# First, so that a case which `--stepwise` or a conftest deselects is not taken for a typo.
@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(session: pytest.Session, items: list[pytest.Item]) -> None:
    keep_chosen_cases(session, items)


def pytest_sessionfinish(session: pytest.Session) -> None:
    if (output := getattr(session.config, "workeroutput", None)) is not None:
        stash = session.config.stash
        output[COLLECTED_BY_WORKER] = stash[COLLECTED], stash[KNOWN_TESTS], stash[PASSED_OVER]


# Innermost, so that it sees the tests which `--lf` takes out of the report.
@pytest.hookimpl(wrapper=True, trylast=True)
def pytest_make_collect_report(
    collector: pytest.Collector,
) -> Generator[None, pytest.CollectReport, pytest.CollectReport]:
    report = yield
    note_tests(collector, report)
    if isinstance(collector, pytest.Directory) and not report.passed:  # By its conftest.
        config = collector.config
        config.stash[PASSED_OVER].add(relative_path(collector.path, config.rootpath))
    if report.failed and getattr(collector, "is_wickra_suite", False):
        setattr(report, BROKEN_SUITE, collector.nodeid or collector.name)
    return report
