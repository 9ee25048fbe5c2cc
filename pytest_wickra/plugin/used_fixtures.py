"""The functions of the fixtures that a test uses. pytest has no public way to tell."""

from collections.abc import Iterator
from inspect import unwrap
from typing import Any, TypeAlias

import pytest

_Fixture: TypeAlias = "pytest.FixtureDef[Any]"


def used_fixtures(request: pytest.FixtureRequest) -> list[object]:
    """The same in any order of tests."""
    used, pending = list[_Fixture](), list(request._fixture_defs.values())
    while pending:
        if (fixture := pending.pop()) not in used:
            used.append(fixture)
            pending += _needed_by(fixture, request)
    return [each.func for each in used]


def _needed_by(fixture: _Fixture, request: pytest.FixtureRequest) -> Iterator[_Fixture]:
    """Also those that the test's request does not list, as they are overridden or cached."""
    function, names = unwrap(fixture.func), list(fixture.argnames)
    code = getattr(function, "__code__", None)
    if code and "getfixturevalue" in code.co_names:
        names += [each for each in code.co_consts if type(each) is str]
        if fixture.scope != "function":  # It asked only once, perhaps by a name that it computed.
            names += function.__globals__
    for name in names:
        found = list(request._fixturemanager.getfixturedefs(name, request.node) or ())
        if fixture in found:  # Its own name stands for the one that it overrides.
            found = found[: found.index(fixture)]
        if found and (fixture.scope == "function" or found[-1].scope != "function"):
            yield found[-1]
