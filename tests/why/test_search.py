"""The search and the mixes of a file, without any process."""

from functools import cache
from itertools import combinations

import pytest

from pytest_wickra.explain.search import narrow, shrink
from pytest_wickra.why.edits import EditedFile


def search(count, gives_today):
    tried = cache(gives_today)

    def suffices(kept):
        return tried(frozenset(kept))

    found = shrink(narrow(range(count), suffices), suffices, lambda change: False)
    return set(found), tried.cache_info().currsize


@pytest.mark.parametrize(("count", "most"), [(1, 1), (10, 5), (100, 8)])
def test_one_cause_takes_one_bisection(count, most):
    for cause in range(count):
        found, tries = search(count, lambda kept, cause=cause: cause in kept)
        assert found == {cause}
        assert tries <= most


def test_changes_that_only_run_together_are_not_blamed():
    for first, second in combinations(range(7), 2):
        for causes in map(set, combinations({*range(7)} - {first, second}, 2)):

            def gives_today(kept, pair=frozenset([first, second]), causes=causes):
                return causes <= kept and len(pair & kept) != 1

            assert search(7, gives_today)[0] == causes


OLD = b'''"""Doc."""
import os, sys
seen = []
seen.append(1)
class A:
    n = 1
    def f(self): return 1
def g(): return 1
'''
NEW = b"""from __future__ import annotations
import sys
import os  # sorted
seen = []
seen.append(2)
class A(dict):
    n = 2
    def f(self): return 2
from math import inf as g
"""


def test_each_edit_of_a_module_is_undone_by_itself():
    def values(undone):
        names = {}
        exec(file.content(undone), names)
        a = names["A"]()
        return [
            names["seen"] == [2],
            isinstance(a, dict),
            a.n == 2,
            a.f() == 2,
            not callable(names["g"]),
        ]

    file = EditedFile("pkg/__init__.py", OLD, NEW)
    future, *edits = file.edits
    assert future.is_addition
    assert [edit.name for edit in edits] == [
        "pkg.(module level)",
        "pkg.A",
        "pkg.A.n",
        "pkg.A.f",
        "pkg.g",
    ]
    for edit in edits:
        assert values([edit]) == [each != edit for each in edits]
    assert (file.content([]), file.content(file.edits)) == (NEW, OLD)


@pytest.mark.parametrize(("old", "new"), [(b"def (", b"x = 1"), (None, b""), (b"", None)])
def test_a_module_without_units_is_one_edit(old, new):
    file = EditedFile("a.py", old, new)
    assert [edit.kind for edit in file.edits] == ["file"]
    assert file.content(file.edits) == old
