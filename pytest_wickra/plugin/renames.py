"""Follows a test that was renamed, so that a rename cannot hide a change to its result."""

from difflib import SequenceMatcher
from typing import NamedTuple

import pytest

from pytest_wickra.backtest import Backtest
from pytest_wickra.comparison import compare
from pytest_wickra.explain.words import printable
from pytest_wickra.model import Fingerprint, Inputs
from pytest_wickra.plugin.known_tests import members_beside, uses_fixture
from pytest_wickra.report import Report
from pytest_wickra.store.folder import Unclaimed
from pytest_wickra.store.renames import has_same_id, may_be_same_case, params_in_common
from pytest_wickra.support.layout import any_parameters


class _Candidate(NamedTuple):
    has_same_report: bool
    in_common: int
    likeness_of_names: float
    has_same_params: bool
    file: Unclaimed


def former_id(item: pytest.Item, backtest: Backtest, report: Report) -> str:
    """For a call that has no file: the id of the likeliest case whose test is gone, if any.

    That is one with the same report; failing that, the same kind of call with the same kind of
    report, unless another new test may have as good a claim to it.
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

    def candidates_among(some: list[Unclaimed]) -> list[_Candidate]:
        named = (file for file in some if file.test and file.has_own_name)
        gone = (file for file in named if _is_gone(file.test, groups))
        return list(filter(None, (_candidate(file, backtest, report) for file in gone)))

    # A test with hundreds of parameters would otherwise compare each with all the others.
    candidates = candidates_among([file for file in files if has_same_id(file.test, backtest.test)])
    if not any(each.has_same_report or each.has_same_params for each in candidates):
        candidates = candidates_among(files)
    if not candidates:
        return ""
    best, *others = sorted(candidates, key=lambda each: each[:3], reverse=True)
    if best.has_same_report or (others and best.in_common > others[0].in_common):
        return best.file.name
    with_files = {backtest.test, *(file.test for file in files)}
    rivals = (test for test in tests if test not in with_files and not store.folder.has_file(test))
    own_claim = _likeness(best.file.test, backtest.test)
    has_no_rival = all(_likeness(best.file.test, rival) < own_claim for rival in rivals)
    return best.file.name if has_no_rival else ""


def _candidate(file: Unclaimed, backtest: Backtest, report: Report) -> _Candidate | None:
    frozen = backtest.store.load(backtest.label.id, file.name)
    comparison = compare(frozen, report, backtest.rules)
    has_like_report = not frozen.report().keys().isdisjoint(comparison.new.tree())
    old, new = frozen.fingerprint, backtest.load(0).inputs
    if not (comparison.matches or (old and _is_same_call(file, old, backtest) and has_like_report)):
        return None
    return _Candidate(
        has_same_report=comparison.matches,
        in_common=_in_common(old, new) if old else 0,
        likeness_of_names=_likeness(file.name, backtest.label.id),
        has_same_params=bool(old and old.params and old.params == new.params),
        file=file,
    )


def _is_gone(test: str, groups: dict[str, dict[str, object]]) -> bool:
    """Whether it is missing from a group that should hold it."""
    return any(
        not any(f"{test}::".startswith(f"{name}::") for name in members)
        and any_parameters(test) not in members
        for group, members in groups.items()
        if not group or test.startswith(f"{group}::")
    )


def _is_same_call(file: Unclaimed, old: Fingerprint, backtest: Backtest) -> bool:
    """By all that a rename leaves alone: which parameters it has, and which data."""
    new = backtest.load(0).inputs
    return (
        may_be_same_case(file.test, backtest.test, old.params, new.params)
        and file.name.removeprefix(file.test) == backtest.label.id.removeprefix(backtest.test)
        and old.tables.keys() == new.tables.keys()
        and (old.candles is None) == (new.candles is None)
    )


def _in_common(old: Fingerprint, new: Inputs) -> int:
    """How many of the parameters, and whether the data, are as they were."""
    return params_in_common(old.params, new.params) + old.has_data_of(new)


def _likeness(one: str, other: str) -> float:
    return SequenceMatcher(None, one, other).ratio()
