"""Follows a test that was renamed, so that a rename cannot hide a change to its result."""

from difflib import SequenceMatcher

import pytest

from pytest_wickra.backtest import Backtest
from pytest_wickra.compare import compare
from pytest_wickra.explain.words import printable
from pytest_wickra.model import Expectation
from pytest_wickra.plugin.known_tests import members_beside, uses_fixture
from pytest_wickra.report import Report
from pytest_wickra.store.folder import Unclaimed
from pytest_wickra.support.layout import any_parameters


def former_id(item: pytest.Item, backtest: Backtest, report: Report) -> str:
    """For a call that has no file: the id of the likeliest case whose test is gone, if any.

    That is one with the same report; failing that, the same kind of call with the same kind of
    report, unless another new test has at least as good a claim to it.
    """
    store, case_id = backtest.store, backtest.label.id
    if store.folder.has_file(case_id):
        return ""
    groups = {
        printable(group): {printable(name): node for name, node in members.items()}
        for group, members in members_beside(item)
    }
    tests = [name for each in groups.values() for name, node in each.items() if uses_fixture(node)]
    files = store.folder.unclaimed(tests)
    with_files = {backtest.test, *(file.test for file in files)}
    rivals = [test for test in tests if test not in with_files and not store.folder.has_file(test)]
    candidates = []
    for file in files:
        if not (file.test and file.has_own_name and _is_gone(file.test, groups)):
            continue
        frozen = store.load(case_id, file.name)
        is_same = compare(frozen, report, backtest.rules).matches
        likeness = _likeness(file.test, backtest.test)
        if is_same or (
            _is_same_call(file, frozen, backtest)
            and frozen.report().keys() == report.without(backtest.rules.ignore).values.keys()
            and all(_likeness(file.test, rival) < likeness for rival in rivals)
        ):
            candidates.append((is_same, _likeness(file.name, case_id), file.name))
    return max(candidates)[-1] if candidates else ""


def _is_gone(test: str, groups: dict[str, dict[str, object]]) -> bool:
    """Whether it is missing from a group that should hold it."""
    return any(
        not any(f"{test}::".startswith(f"{name}::") for name in members)
        and any_parameters(test) not in members
        for group, members in groups.items()
        if not group or test.startswith(f"{group}::")
    )


def _is_same_call(file: Unclaimed, frozen: Expectation, backtest: Backtest) -> bool:
    """By all that a rename leaves alone: the ids of parameters, and the names of all else."""
    if (old := frozen.fingerprint) is None:
        return False
    new = backtest.load(0).inputs
    return (
        file.test.partition("[")[2] == backtest.test.partition("[")[2]
        and file.name.removeprefix(file.test) == backtest.label.id.removeprefix(backtest.test)
        and old.tables.keys() == new.tables.keys()
        and (old.candles is None) == (new.candles is None)
    )


def _likeness(one: str, other: str) -> float:
    return SequenceMatcher(None, one, other).ratio()
