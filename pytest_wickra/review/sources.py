"""What the names in a tree's Python files stand for. The files are parsed, and never run."""

import ast
import posixpath
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import PurePosixPath
from typing import Any, NamedTuple

from pytest_wickra.code.references import last_name
from pytest_wickra.code.source import parse
from pytest_wickra.review.trees import Tree

Function = ast.FunctionDef | ast.AsyncFunctionDef
_MOST_IMPORTS_FOLLOWED = 5


@dataclass(frozen=True)
class Computed:
    """An argument that only a run could evaluate, and the source of all that it depends on."""

    text: str
    sources: frozenset[str]


class Place(NamedTuple):
    """A piece of syntax, with the file and the function in which its names are looked up."""

    node: ast.AST
    file: str
    function: Function | None = None

    @classmethod
    def outside_functions(cls, node: ast.AST, file: str) -> "Place":
        return cls(node, file, node if isinstance(node, Function) else None)

    def at(self, node: ast.AST) -> "Place":
        return self._replace(node=node)


class Sources:
    def __init__(self, tree: Tree, passed_to: Callable[[Function, str], Iterator[Place]]) -> None:
        """`passed_to` gives the arguments that callers pass for a function's parameter."""
        self.files = [file for file in tree.files if file.endswith(".py")]
        self.module = cache(lambda file: parse(tree.read(file)))
        self.bindings = cache(_bindings)
        self._passed_to = passed_to
        self._file_of_module = cache(self._find_module)
        self._needed_by = cache(self._find_needed)

    def value(self, argument: Place) -> Any:
        """A literal, perhaps by way of constants; or else `Computed`."""
        nodes = [place.node for place in self.reached([argument], lambda place: True)]
        *names, last = nodes
        are_names = all(isinstance(node, ast.Name | ast.Attribute) for node in names)
        if are_names and isinstance(last, ast.expr):
            with suppress(ValueError, TypeError):
                return ast.literal_eval(last)
        return Computed(ast.unparse(argument.node), frozenset(map(ast.unparse, nodes)))

    def reached(self, start: list[Place], is_followed: Callable[[Place], bool]) -> list[Place]:
        """These places, and all that the names in them lead to."""
        reached, seen = list(start), {place.node for place in start}
        for place in reached:
            for needed in self._needed_by(place):
                if needed.node not in seen and is_followed(needed):
                    seen.add(needed.node)
                    reached.append(needed)
        return reached

    def _find_needed(self, place: Place) -> list[Place]:
        return [each for node in ast.walk(place.node) for each in self._meanings(place.at(node))]

    def _meanings(self, place: Place) -> list[Place]:
        """All that may give a name its value."""
        if isinstance(place.node, ast.Attribute):
            return self._attribute(place.file, last_name(place.node.value), place.node.attr)
        if isinstance(place.node, ast.Name):
            return self._variable(place, place.node.id)
        if isinstance(place.node, ast.arg):
            return self._variable(place, place.node.arg)
        return []

    def _attribute(self, file: str, owner: str, name: str) -> list[Place]:
        """Of any class in the file, or of a module."""
        if (module := self.module(file)) is None:
            return []
        if owner in ("self", "cls"):
            classes = (node for node in statements(module) if isinstance(node, ast.ClassDef))
            members = (node for each in classes for node in self.bindings(each).get(name, []))
            return [Place.outside_functions(node, file) for node in members]
        for node in self.bindings(module).get(owner, []):
            if isinstance(node, ast.Import | ast.ImportFrom):
                owner = _imported_as(node, owner)
        return self._global(self._file_of_module(file, owner), name)

    def _variable(self, place: Place, name: str) -> list[Place]:
        function = place.function
        if function is None or not (bound := self.bindings(function).get(name)):
            return self._global(place.file, name)
        assigned = [place.at(node) for node in bound if not isinstance(node, ast.arg)]
        if isinstance(bound[0], ast.arg):
            return [*self._parameter(place.file, function, name), *assigned]
        return assigned

    def _parameter(self, file: str, function: Function, name: str) -> Iterator[Place]:
        """Its default, a mark that names it, a fixture of its name, and what callers pass."""
        if default := _defaults(function).get(name):
            yield Place(default, file)
        for decorator in function.decorator_list:
            if name in ast.unparse(decorator):
                yield Place(decorator, file)
        for owner in (file, *conftests_above(file)):
            yield from (fixture for fixture in self._global(owner, name) if fixture.function)
        yield from self._passed_to(function, name)

    def _global(self, file: str, name: str, imports: int = 0) -> list[Place]:
        """`imports` is how many have been followed so far."""
        if imports == _MOST_IMPORTS_FOLLOWED or (module := self.module(file)) is None:
            return []
        found, bindings = [], self.bindings(module)
        for node in bindings.get(name) or bindings.get("*", []):
            if isinstance(node, ast.ImportFrom):
                source = self._file_of_module(file, node.module or "")
                found += self._global(source, _imported_as(node, name), imports + 1)
            elif not isinstance(node, ast.Import):
                found.append(Place.outside_functions(node, file))
        return found

    def _find_module(self, importer: str, module: str) -> str:
        """The nearest file of that name, if any. The import path is not known."""
        stem = module.replace(".", "/")
        endings = f"/{stem}.py", f"/{stem}/__init__.py"
        files = [file for file in self.files if f"/{file}".endswith(endings)]
        if not files:
            return ""
        return max(files, key=lambda file: len(posixpath.commonprefix([file, importer])))


def conftests_above(path: str) -> list[str]:
    """Where they would lie, the nearest first."""
    return [str(folder / "conftest.py") for folder in PurePosixPath(path).parents]


def statements(scope: ast.AST) -> Iterator[ast.AST]:
    """Those of a module, class or function, with its `if` and `with` blocks and its parameters."""
    for node in ast.iter_child_nodes(scope):
        yield node
        if not isinstance(node, Function | ast.ClassDef | ast.expr):
            yield from statements(node)


def positional_parameters(function: Function) -> list[str]:
    parameters = *function.args.posonlyargs, *function.args.args
    return [parameter.arg for parameter in parameters if parameter.arg != "self"]


def _defaults(function: Function) -> dict[str, ast.expr | None]:
    last_first = reversed(positional_parameters(function)), reversed(function.args.defaults)
    keywords = [parameter.arg for parameter in function.args.kwonlyargs]
    defaults: dict[str, ast.expr | None] = dict(zip(*last_first, strict=False))
    return defaults | dict(zip(keywords, function.args.kw_defaults, strict=True))


def _imported_as(node: ast.Import | ast.ImportFrom, name: str) -> str:
    """The own name of what this statement calls `name`."""
    return next((alias.name for alias in node.names if alias.asname == name), name)


def _bindings(scope: ast.AST) -> dict[str, list[ast.AST]]:
    """By name: each value that it is given, or the syntax that has a say in that."""
    found = defaultdict[str, list[ast.AST]](list)
    for statement in statements(scope):
        for name, value in _bound_by(statement):
            found[name].append(value)
    return dict(found)


def _bound_by(node: ast.AST) -> Iterator[tuple[str, ast.AST]]:
    match node:
        case ast.Import(aliases) | ast.ImportFrom(names=aliases):
            yield from ((alias.asname or alias.name, node) for alias in aliases)
        case ast.FunctionDef(name) | ast.AsyncFunctionDef(name) | ast.ClassDef(name):
            yield name, node
        case ast.arg(name):
            yield name, node
        case ast.Assign([ast.Name(name), *_], value):
            yield name, value
        case ast.AnnAssign(ast.Name(name), value=ast.expr() as value):
            yield name, value
        case ast.Assign([target, *_], value) | ast.AugAssign(target, _, value):
            yield from _bound_in_part(target, value)
        case ast.For(target, value):
            yield from _bound_in_part(target, value)


def _bound_in_part(target: ast.expr, value: ast.expr) -> Iterator[tuple[str, ast.AST]]:
    """As by `a, b = value` or `a["rel"] = value`, after which no name is just that value."""
    for node in ast.walk(target):
        if isinstance(node, ast.Name):
            yield node.id, ast.Tuple([target, value])
