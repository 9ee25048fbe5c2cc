"""Which tests the modules with a `.frozen` folder have, so that orphans can be told.

Imports nothing heavy.
"""

import os
from typing import Any, TypeAlias

import pytest

from pytest_wickra.suite.recognise import any_parameters, frozen_folder
from pytest_wickra.support.files import relative_path

# By a module's path from the root folder: the node id of each test, or None if some are unknown.
KnownTests: TypeAlias = dict[str, dict[str, str] | None]
KNOWN_TESTS = pytest.StashKey[KnownTests]()
_NAME = pytest.StashKey[str]()


def name_in_module(item: pytest.Item) -> str:
    """`TestMomentum::test_returns[12]`, as it was when first asked: a hook may rename items."""
    # Classes, and the groups that a plugin may make.
    groups = [node.name for node in item.listchain()[:-1] if _is_within_file(node)]
    return item.stash.setdefault(_NAME, "::".join([*groups, item.name]))


def _is_within_file(node: Any) -> bool:
    return node.parent is not None and node.parent.getparent(pytest.File) is not None


def note_tests(collector: pytest.Collector, report: pytest.CollectReport) -> None:
    config, path = collector.config, collector.path
    if collector.getparent(pytest.Module) is None:  # It counts as its own parent.
        return
    if type(collector).__name__ == "DoctestModule" or not os.path.isdir(frozen_folder(path)):
        return
    label, known = relative_path(path, config.rootpath), config.stash[KNOWN_TESTS]
    # With `--lf` or a node id, pytest does not look at all of a module.
    is_partial = config.getoption("lf", False) or any("::" in str(arg) for arg in config.args)
    if is_partial or not report.passed:
        known[label] = None
    elif (tests := known.setdefault(label, {})) is not None:
        items = (node for node in report.result if isinstance(node, pytest.Item))
        tests |= {_stands_for(item): item.nodeid for item in items}


def _stands_for(item: pytest.Item) -> str:
    """With an empty list of parameters, pytest makes one item in place of all the usual ones."""
    reasons = (str(mark.kwargs.get("reason")) for mark in item.own_markers)
    is_stand_in = any(reason.startswith("got empty parameter set") for reason in reasons)
    return any_parameters(name_in_module(item)) if is_stand_in else name_in_module(item)
