"""The rules that tests give the fixture, read from their source.

No frozen file could show them: a wider tolerance or a dropped check keeps a test green, so nothing
is blessed.
"""

import ast
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

from pytest_wickra.code.references import last_name
from pytest_wickra.errors import WickraError
from pytest_wickra.report.rules import Rules
from pytest_wickra.review.sources import (
    Computed,
    Function,
    Place,
    Sources,
    conftests_above,
    positional_parameters,
    statements,
)
from pytest_wickra.review.trees import Tree

_RULES = (*Rules.__struct_fields__, "checks")
_METHODS = "verify", "run"
_SKIPS = "skip", "skipif", "skipIf", "skipUnless", "importorskip", "xfail"
_MENTION = re.compile(rb"\b[Ww]ickra\b")
_FROZEN_FILE = re.compile(r"(.+)\.frozen/(\w+)")


class Context(NamedTuple):
    """What a function has, or draws on through its fixtures, helpers and constants."""

    # Such as `xfail` and `skipif(WINDOWS)`, as often as they are written.
    skips: list[str]
    marks: set[str]
    # The other functions that call the fixture for it.
    helpers: set[str]


@dataclass(frozen=True, eq=False)
class Call:
    """One of `verify`, `run` or a helper that takes rules; or else a whole frozen test."""

    suite: str
    function: str
    context: Context
    rules: dict[str, Any]
    name: str = ""
    # Both are empty unless it calls the fixture itself. This is "verify" or "run".
    method: str = ""
    # The source of its positional arguments.
    subject: str = ""

    @property
    def id(self) -> str:
        return f"{self.function}.{self.name}" if self.name else self.function


class _Definition(NamedTuple):
    # As in a test's id: `TestBook::test_fees`.
    name: str
    place: Place
    # The marks and automatic fixtures that its classes, its module and conftest.py put on it.
    around: list[Place]


def read_calls(tree: Tree) -> list[Call]:
    with tree.named_in_errors():
        return list(_Reader(tree).calls())


class _Reader:
    def __init__(self, tree: Tree) -> None:
        self._sources = Sources(tree, self._passed_to)
        self._calls_in = cache(_calls_in)
        self._is_of_tests = cache(lambda file: _is_of_tests(tree.read(file)))
        frozen_files = filter(None, map(_FROZEN_FILE.match, tree.files))
        self._frozen_tests = {(f"{match[1]}.py", match[2]) for match in frozen_files}
        self._definitions = list(self._find_definitions(tree))
        self._callers = defaultdict[str, list[tuple[ast.Call, Place]]](list)
        for definition in self._definitions:
            for call in self._calls_in(definition.place.node):
                self._callers[last_name(call.func)].append((call, definition.place))

    def calls(self) -> Iterator[Call]:
        for definition in self._definitions:
            name, place, _ = definition
            calls = [call for call in self._calls_in(place.node) if self._takes_rules(call, place)]
            if calls:
                context = self._context(definition)
                yield from (self._read(call, definition, context) for call in calls)
            elif (place.file, name.replace("::", "_")) in self._frozen_tests:
                yield Call(place.file, name, self._context(definition), {})

    def _find_definitions(self, tree: Tree) -> Iterator[_Definition]:
        frozen_modules = {file for file, _ in self._frozen_tests}
        for file in self._sources.files:
            if file not in frozen_modules and not _MENTION.search(tree.read(file)):
                continue
            if module := self._sources.module(file):
                around = [Place(skip, file) for skip in _skips_of_module(module)]
                for conftest in conftests_above(file):
                    around += _automatic_fixtures(self._sources.module(conftest), conftest)
                yield from self._definitions_in(module, file, "", around)
            elif file in frozen_modules:
                raise WickraError(f"{file}: not valid on this Python, so its rules cannot be read")

    def _definitions_in(
        self, scope: ast.AST, file: str, prefix: str, around: list[Place]
    ) -> Iterator[_Definition]:
        marks = self._sources.bindings(scope).get("pytestmark", [])
        if isinstance(scope, ast.ClassDef):
            marks = [*marks, *scope.decorator_list]
        around = around + [Place(mark, file) for mark in marks] + _automatic_fixtures(scope, file)
        for node in statements(scope):
            if isinstance(node, Function):
                yield _Definition(prefix + node.name, Place(node, file, node), around)
            elif isinstance(node, ast.ClassDef):
                yield from self._definitions_in(node, file, f"{prefix}{node.name}::", around)

    def _passed_to(self, function: Function, parameter: str) -> Iterator[Place]:
        """Only for a helper. A rule that is passed by its own name is read at the caller."""
        if not any(last_name(call.func) in _METHODS for call in self._calls_in(function)):
            return
        for call, caller in self._callers[function.name]:
            passed = {each.arg: each.value for each in call.keywords if each.arg not in _RULES}
            passed |= zip(positional_parameters(function), call.args, strict=False)
            if parameter in passed:
                yield caller.at(passed[parameter])

    def _takes_rules(self, call: ast.Call, caller: Place) -> bool:
        if _method(call):
            return True
        if not any(keyword.arg in _RULES for keyword in call.keywords):
            return False
        # A helper is given the fixture, or is a fixture itself.
        arguments = *call.args, *(keyword.value for keyword in call.keywords)
        name = last_name(call.func)
        is_local = isinstance(call.func, ast.Name) and name in self._sources.bindings(caller.node)
        return is_local or name in _METHODS or "wickra" in map(last_name, arguments)

    def _read(self, call: ast.Call, definition: _Definition, context: Context) -> Call:
        place, rules = definition.place, dict[str, Any]()
        for keyword in call.keywords:
            if keyword.arg in (*_RULES, "name", None):
                value = self._sources.value(place.at(keyword.value))
                is_spread = keyword.arg is None and type(value) is dict
                rules |= value if is_spread else {keyword.arg or "**": value}
        name = rules.pop("name", None) or ""
        label = name.text if isinstance(name, Computed) else str(name)
        method = _method(call)
        subject = ", ".join(map(ast.unparse, call.args)) if method else ""
        return Call(place.file, definition.name, context, rules, label, method, subject)

    def _context(self, definition: _Definition) -> Context:
        def is_followed(place: Place) -> bool:
            """Not what other tests pass to a helper of this one."""
            return place.function in (None, place.node) and self._is_of_tests(place.file)

        start = [definition.place, *definition.around]
        reached = [place.node for place in self._sources.reached(start, is_followed)]
        inside = dict.fromkeys(node for root in reached for node in ast.walk(root))
        nodes = [node for node in inside if isinstance(node, ast.expr)]
        other_functions = [node for node in reached[1:] if isinstance(node, Function)]
        return Context(
            skips=list(_skips_among(nodes)),
            marks={last_name(node) for node in nodes if _owner(node) == "mark"},
            helpers={each.name for each in other_functions if self._calls_fixture(each)},
        )

    def _calls_fixture(self, function: Function) -> bool:
        return any(_method(call) for call in self._calls_in(function))


def _owner(node: ast.AST) -> str:
    """`mark` of `pytest.mark.slow`; empty for all but an attribute."""
    return last_name(node.value) if isinstance(node, ast.Attribute) else ""


def _method(call: ast.Call) -> str:
    """That of the fixture which it calls, if any. It may be the first argument, as of `partial`."""
    for node in (call.func, *call.args[:1]):
        if _owner(node) == "wickra" and last_name(node) in _METHODS:
            return last_name(node)
    return ""


def _skips_among(nodes: list[ast.expr]) -> Iterator[str]:
    """Each with its condition, since another reason changes nothing, but another condition does."""
    arguments = {node.func: node.args for node in nodes if isinstance(node, ast.Call)}
    for node in nodes:
        is_called_by_name = isinstance(node, ast.Name) and node in arguments
        if not is_called_by_name and _owner(node) not in ("pytest", "mark", "unittest"):
            continue
        if (name := last_name(node)) not in _SKIPS:
            continue
        is_mark = _owner(node) in ("mark", "unittest")
        takes_condition = name == "importorskip" or (is_mark and name != "skip")
        given = arguments.get(node)
        yield f"{name}({ast.unparse(given[0])})" if takes_condition and given else name


def _skips_of_module(module: ast.Module) -> list[ast.AST]:
    """Those that take effect as it is imported, unlike a mark that is only given a name."""
    calls = (node for node in statements(module) if isinstance(node, ast.Call))
    return [call for call in calls if ast.unparse(call.func).removeprefix("pytest.") in _SKIPS]


def _automatic_fixtures(scope: ast.AST | None, file: str) -> list[Place]:
    functions = [node for node in statements(scope) if isinstance(node, Function)] if scope else []
    return [
        Place(function, file, function)
        for function in functions
        if any("autouse=True" in ast.unparse(each) for each in function.decorator_list)
    ]


def _is_of_tests(source: bytes) -> bool:
    return b"pytest" in source or b"wickra" in source


def _calls_in(root: ast.AST) -> list[ast.Call]:
    return [node for node in ast.walk(root) if isinstance(node, ast.Call)]
