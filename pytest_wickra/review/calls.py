"""The rules that tests give the fixture, read from their source.

No frozen file could show them: a wider tolerance or a dropped check keeps a test green, so nothing
is blessed.
"""

import ast
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import PurePosixPath
from typing import Any, NamedTuple

from pytest_wickra.code.source import parse
from pytest_wickra.errors import WickraError
from pytest_wickra.report.rules import Rules
from pytest_wickra.review.trees import Tree

_RULES = (*Rules.__struct_fields__, "checks")
_METHODS, _MENTION = ("verify", "run"), re.compile(rb"\b[Ww]ickra\b")
_FROZEN_FILE = re.compile(r"(.+)\.frozen/(\w+)")
_SKIP = re.compile(r"\b(?:pytest|mark)\.(xfail|importorskip|skipif|skip)$")
_Function = ast.FunctionDef | ast.AsyncFunctionDef


@dataclass(frozen=True)
class Computed:
    """An argument that only a run could evaluate, and the source of all that it depends on."""

    text: str
    sources: frozenset[str]


@dataclass(frozen=True, eq=False)
class Call:
    """One of `verify`, `run` or a helper that takes rules; or else a whole frozen test."""

    suite: str
    function: str
    name: str
    # The source of its positional arguments; None unless it calls the fixture itself.
    subject: str | None
    rules: dict[str, Any]

    @property
    def id(self) -> str:
        return f"{self.function}.{self.name}" if self.name else self.function


class _Place(NamedTuple):
    """A piece of syntax, with the file and the function in which its names are looked up."""

    node: ast.AST
    file: str
    function: _Function | None = None

    def at(self, node: ast.AST) -> "_Place":
        return self._replace(node=node)


class Sources:
    """The Python files of a tree. They are parsed, and never run."""

    def __init__(self, tree: Tree) -> None:
        self._module, self._bindings = cache(lambda file: parse(tree.read(file))), cache(_bindings)
        self._python = [file for file in tree.files if file.endswith(".py")]
        self._nearest, self._calls_in = cache(self._find_nearest), cache(_calls_in)
        self._frozen = {(f"{m[1]}.py", m[2]) for m in map(_FROZEN_FILE.match, tree.files) if m}
        self._functions: list[tuple[str, _Place, list[ast.AST]]] = []
        self._callers: dict[str, list[tuple[ast.Call, _Place]]] = defaultdict(list)
        modules = {file for file, _ in self._frozen}
        for file in self._python:
            may_call = file in modules or _MENTION.search(tree.read(file))
            if may_call and (module := self._module(file)):
                self._add_functions(file, module, "", [])
            elif file in modules:
                raise WickraError(f"{file}: not valid on this Python, so its rules cannot be read")

    def calls(self) -> Iterator[Call]:
        for function, place, marks in self._functions:
            calls = [c for c in self._calls_in(place.node) if self._takes_rules(c, place)]
            if not calls and (place.file, function.replace("::", "_")) in self._frozen:
                yield Call(place.file, function, "", None, {"skips": self._skips(place, marks)})
            for call in calls:
                stated = (each for each in call.keywords if each.arg in (*_RULES, "name", None))
                rules = {each.arg or "**": self._value(place.at(each.value)) for each in stated}
                rules |= rules.pop("**") if type(rules.get("**")) is dict else {}
                name, subject = rules.pop("name", "") or "", ", ".join(map(ast.unparse, call.args))
                label = name.text if isinstance(name, Computed) else str(name)
                rules["skips"] = self._skips(place, marks)
                yield Call(place.file, function, label, subject if _is_ours(call) else None, rules)

    def _add_functions(self, file: str, owner: Any, prefix: str, marks: list[ast.AST]) -> None:
        marks = [*marks, *self._bindings(owner).get("pytestmark", [])]
        for node in _statements(owner):
            if isinstance(node, ast.ClassDef):
                inner = [*marks, *node.decorator_list]
                self._add_functions(file, node, f"{prefix}{node.name}::", inner)
            elif isinstance(node, _Function):
                place = _Place(node, file, node)
                self._functions.append((prefix + node.name, place, [*marks, *node.decorator_list]))
                for call in self._calls_in(node):
                    self._callers[_name(call.func)].append((call, place))

    def _takes_rules(self, call: ast.Call, function: _Place) -> bool:
        """A helper is given the fixture, or is a fixture itself."""
        given = map(_name, (*call.args, *(each.value for each in call.keywords)))
        is_local = isinstance(call.func, ast.Name) and call.func.id in self._bindings(function.node)
        is_helper = is_local or "wickra" in given or _name(call.func) in _METHODS
        return _is_ours(call) or (is_helper and any(each.arg in _RULES for each in call.keywords))

    def _skips(self, test: _Place, marks: list[ast.AST]) -> set[str]:
        """Another reason changes nothing, but another condition does."""
        parts = (_Place(node, test.file) for mark in marks for node in ast.walk(mark))
        roots = [test.node, *marks, *(each.node for p in parts for each in self._meanings(p))]
        conditions = {call.func: call.args[:1] for root in roots for call in _calls_in(root)}
        names = (n for root in roots for n in ast.walk(root) if isinstance(n, ast.Attribute))
        return {
            f"skipif({ast.unparse(*conditions[node])})"
            if skip[1] == "skipif" and conditions.get(node)
            else skip[1]
            for node in names
            if (skip := _SKIP.search(f"{_name(node.value)}.{node.attr}"))
        }

    def _value(self, argument: _Place) -> Any:
        """A literal, perhaps by way of constants; or else `Computed`."""
        reached, seen = [argument], {argument.node}
        for place in reached:
            for node in ast.walk(place.node):
                new = [each for each in self._meanings(place.at(node)) if each.node not in seen]
                seen.update(each.node for each in new)
                reached += new
        *names, last = (each.node for each in reached)
        if isinstance(last, ast.expr) and {*map(type, names)} <= {ast.Name, ast.Attribute}:
            with suppress(ValueError, TypeError):
                return ast.literal_eval(last)
        return Computed(ast.unparse(argument.node), frozenset(map(ast.unparse, seen)))

    def _meanings(self, place: _Place) -> list[_Place]:
        node, file, function = place
        name = _name(node)
        if isinstance(node, ast.Attribute) and (owner := _name(node.value)) in ("self", "cls"):
            classes = (
                n for n in _statements(self._module(file) or node) if type(n) is ast.ClassDef
            )
            return [_Place(n, file) for each in classes for n in self._bindings(each).get(name, [])]
        if isinstance(node, ast.Attribute):
            imports = self._bindings(self._module(file) or node).get(owner, [])
            aliases = (a for each in imports for a in _statements(each) if type(a) is ast.alias)
            module = next((each.name for each in aliases if each.asname == owner), owner)
            return self._global(self._nearest(file, module), name)
        if not isinstance(node, ast.Name | ast.arg):
            return []
        if function is None or not (local := self._bindings(function).get(name)):
            return self._global(file, name)
        given = self._given(name, function, file) if isinstance(local[0], ast.arg) else ()
        return [*given, *(place.at(each) for each in local if not isinstance(each, ast.arg))]

    def _given(self, name: str, function: _Function, file: str) -> Iterator[_Place]:
        """All that may give a parameter its value: a default, a mark, a fixture or a caller."""
        spec = function.args
        names = [each.arg for each in (*spec.posonlyargs, *spec.args) if each.arg != "self"]
        defaults = [*zip(names[::-1], spec.defaults[::-1], strict=False)]
        keywords = zip(map(_name, spec.kwonlyargs), spec.kw_defaults, strict=True)
        yield from (_Place(n, file) for key, n in (*defaults, *keywords) if n and key == name)
        yield from (_Place(n, file) for n in function.decorator_list if name in ast.unparse(n))
        conftests = (f"{folder}/conftest.py" for folder in PurePosixPath(file).parents)
        for each in (file, *map(posixpath.normpath, conftests)):
            yield from (fixture for fixture in self._global(each, name) if fixture.function)
        is_helper = any(_name(call.func) in _METHODS for call in self._calls_in(function))
        for call, caller in self._callers[function.name] if is_helper else ():
            passed = [(each.arg, each.value) for each in call.keywords if each.arg not in _RULES]
            passed += zip(names, call.args, strict=False)
            yield from (caller.at(value) for key, value in passed if key == name)

    def _global(self, file: str, name: str, imports_left: int = 5) -> list[_Place]:
        found, module = [], self._module(file) if imports_left else None
        bindings = self._bindings(module) if module else {}
        for node in bindings.get(name) or bindings.get("*", []):
            if isinstance(node, ast.ImportFrom):
                own = next((each.name for each in node.names if each.asname == name), name)
                found += self._global(self._nearest(file, node.module or ""), own, imports_left - 1)
            elif not isinstance(node, ast.Import):
                found.append(_Place(node, file, node if isinstance(node, _Function) else None))
        return found

    def _find_nearest(self, importer: str, module: str) -> str:
        """The file of a module, if any. The import path is not known."""
        endings = tuple(f"/{module.replace('.', '/')}{end}" for end in (".py", "/__init__.py"))
        files = (file for file in self._python if f"/{file}".endswith(endings))
        return max(files, key=lambda f: len(posixpath.commonprefix([f, importer])), default="")


def _is_ours(call: ast.Call) -> bool:
    """The method may also be the first argument, as that of `partial`."""
    methods = (each for each in (call.func, *call.args[:1]) if isinstance(each, ast.Attribute))
    return any(m.attr in _METHODS and _name(m.value) == "wickra" for m in methods)


def _calls_in(root: ast.AST) -> list[ast.Call]:
    return [node for node in ast.walk(root) if isinstance(node, ast.Call)]


def _statements(scope: ast.AST) -> Iterator[ast.AST]:
    """Those of a module, class or function, with its `if` and `with` blocks and its parameters."""
    for node in ast.iter_child_nodes(scope):
        yield node
        if not isinstance(node, _Function | ast.ClassDef | ast.expr):
            yield from _statements(node)


def _bindings(scope: ast.AST) -> dict[str, list[ast.AST]]:
    """By name: each value that it is given, or the statement that has a say in that."""
    found = defaultdict[str, list[ast.AST]](list)
    for node in _statements(scope):
        if isinstance(node, ast.Import | ast.ImportFrom):
            for alias in node.names:
                found[alias.asname or alias.name].append(node)
        elif isinstance(node, _Function | ast.ClassDef | ast.arg):
            found[_name(node)].append(node)
        elif isinstance(node, ast.Assign | ast.AnnAssign | ast.AugAssign | ast.For):
            value = node.iter if isinstance(node, ast.For) else node.value
            target = node.targets[0] if isinstance(node, ast.Assign) else node.target
            is_plain = isinstance(target, ast.Name) and isinstance(node, ast.Assign | ast.AnnAssign)
            for name in (each.id for each in ast.walk(target) if isinstance(each, ast.Name)):
                if value:
                    found[name].append(value if is_plain else ast.Tuple([target, value]))
    return dict(found)


def _name(node: ast.AST) -> str:
    """`b` for `b`, `a.b`, a parameter `b` and a function `b`."""
    names = (getattr(node, field, None) for field in ("id", "attr", "arg", "name"))
    return next(filter(None, names), "")
