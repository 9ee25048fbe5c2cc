"""Which tests the modules with a `.frozen` folder have, to tell orphans and renames.

Imports nothing heavy.
"""

import os
from collections.abc import Iterator
from typing import Any, TypeAlias

import pytest

from pytest_wickra.support.files import relative_path
from pytest_wickra.support.layout import any_parameters, frozen_folder

# By a module's path from the root folder, each test's node id and whether it uses the fixture.
# None if some of its tests are unknown.
KnownTests: TypeAlias = dict[str, dict[str, tuple[str, bool]] | None]
KNOWN_TESTS = pytest.StashKey[KnownTests]()
# Of a module: by the name of each group in it that was collected, "" for itself, its members.
_MEMBERS = pytest.StashKey[dict[str, dict[str, pytest.Item | pytest.Collector]]]()
_NAME = pytest.StashKey[str]()


def name_in_module(node: pytest.Item | pytest.Collector) -> str:
    """`TestMomentum::test_returns[12]`, as it was when first asked: a hook may rename items."""
    # Classes, and the groups that a plugin may make.
    names = [each.name for each in node.listchain() if _is_within_file(each)]
    return node.stash.setdefault(_NAME, "::".join(names))


def uses_fixture(node: object) -> bool:
    return "wickra" in getattr(node, "fixturenames", ())


def note_tests(collector: pytest.Collector, report: pytest.CollectReport) -> None:
    config, path = collector.config, collector.path
    if (module := collector.getparent(pytest.Module)) is None:  # It counts as its own parent.
        return
    if type(collector).__name__ == "DoctestModule" or not os.path.isdir(frozen_folder(path)):
        return
    members = {_stands_for(node): node for node in report.result or ()}
    if report.passed:
        module.stash.setdefault(_MEMBERS, {})[name_in_module(collector)] = members
    source, known = relative_path(path, config.rootpath), config.stash[KNOWN_TESTS]
    # `--lf` gives an empty report for a module that it passes over. With a node id, pytest does
    # not look at all of a module.
    is_partial = config.getoption("lf", False) and not members
    is_partial = is_partial or any("::" in str(arg) for arg in config.args)
    if is_partial or not report.passed:
        known[source] = None
    elif (tests := known.setdefault(source, {})) is not None:
        items = {name: node for name, node in members.items() if isinstance(node, pytest.Item)}
        tests |= {name: (item.nodeid, uses_fixture(item)) for name, item in items.items()}


def members_beside(item: pytest.Item) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each group of its module that this run has looked into, with its members by full name."""
    module = item.getparent(pytest.Module)
    yield from module.stash.get(_MEMBERS, {}).items() if module else ()


def _is_within_file(node: Any) -> bool:
    return node.parent is not None and node.parent.getparent(pytest.File) is not None


def _stands_for(node: pytest.Item | pytest.Collector) -> str:
    """With an empty list of parameters, pytest makes one item in place of all the usual ones."""
    reasons = (str(mark.kwargs.get("reason")) for mark in node.own_markers)
    is_stand_in = any(reason.startswith("got empty parameter set") for reason in reasons)
    return any_parameters(name_in_module(node)) if is_stand_in else name_in_module(node)
