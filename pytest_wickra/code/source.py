"""Cuts a file into named units."""

import ast
import warnings
from collections.abc import Iterator
from copy import copy
from dataclasses import dataclass, field
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

from pytest_wickra.code.record import IMPORTS, MODULE_LEVEL, ORDER, UNIT_DIGEST_LENGTH, WHOLE_FILE
from pytest_wickra.code.references import NO_REFERENCES, References, find_references, last_name
from pytest_wickra.code.syntax import digest_syntax, digest_words, does_nothing

_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)


@dataclass(frozen=True, eq=False)
class Unit:
    file: str
    name: str
    digest: str
    references: References = NO_REFERENCES


@dataclass(frozen=True)
class Source:
    # What counts for every backtest that uses the file.
    units: list[Unit]
    is_harness: bool = False
    computes_imports: bool = False
    # Tests, test classes and fixtures count only for a case that runs or names them.
    optional_by_line: dict[int, list[Unit]] = field(default_factory=dict)
    optional_by_name: dict[str, list[Unit]] = field(default_factory=dict)


class _Statement(NamedTuple):
    unit: str
    node: ast.stmt
    is_optional: bool


def read_source(path: Path, file: str, is_test_file: bool) -> Source:
    """Raises OSError. What is not Python, or not valid here, is one unit."""
    tree = _parse(path) if path.suffix == ".py" else None
    if tree is None:
        return Source([Unit(file, WHOLE_FILE, _digest_file(path))])
    is_harness = is_test_file or any(map(_imports_pytest, tree.body))
    statements = list(_statements(tree, is_harness))
    groups: dict[str, list[_Statement]] = {}
    for statement in statements:
        groups.setdefault(statement.unit, []).append(statement)

    units: list[Unit] = []
    by_line: dict[int, list[Unit]] = {}
    by_name: dict[str, list[Unit]] = {}
    computes_imports = False
    for name, group in groups.items():
        digest, nodes = digest_syntax(statement.node for statement in group)
        unit = Unit(file, name, digest, find_references(nodes))
        computes_imports |= unit.references.computes_imports
        if not all(statement.is_optional for statement in group):
            units.append(unit)
            continue
        for statement in group:
            for line in _lines(statement.node):
                by_line.setdefault(line, []).append(unit)
        if not _is_fixture(group[0].node):  # pytest says which are used; a name proves nothing.
            owner, _, own_name = name.rpartition(".")
            is_part_of_class = owner and not _is_test(group[0].node)
            by_name.setdefault(owner if is_part_of_class else own_name, []).append(unit)

    # Equal statements in another order can compute something else.
    order = [statement.unit for statement in statements if not statement.is_optional]
    if len(order) > 1:
        units.append(Unit(file, ORDER, digest_words(order)))
    return Source(units, is_harness, computes_imports, by_line, by_name)


def _parse(path: Path) -> ast.Module | None:
    try:
        with warnings.catch_warnings(action="ignore"):  # `-W error` would make them syntax errors.
            return ast.parse(path.read_bytes())
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def _digest_file(path: Path) -> str:
    with path.open("rb") as file:
        is_binary = b"\0" in file.read(8000)  # As git decides whether to convert line ends.
    digest = sha256()
    with path.open(encoding="latin-1", newline="" if is_binary else None) as file:
        while chunk := file.read(2**20):
            digest.update(chunk.encode("latin-1"))
    return digest.hexdigest()[:UNIT_DIGEST_LENGTH]


def _statements(tree: ast.Module, is_harness: bool) -> Iterator[_Statement]:
    for node in tree.body:
        if isinstance(node, ast.ClassDef):
            yield from _class_statements(node, is_harness)
        elif not does_nothing(node):
            yield _Statement(_unit_name(node), node, is_harness and _is_for_pytest(node))


def _class_statements(node: ast.ClassDef, is_harness: bool) -> Iterator[_Statement]:
    is_test_class = is_harness and _is_test_class(node)
    yield _Statement(node.name, _with_body(node, []), is_test_class)
    for member in node.body:
        if isinstance(member, _FUNCTIONS):
            is_optional = is_test_class or (is_harness and _is_for_pytest(member))
            yield _Statement(f"{node.name}.{member.name}", member, is_optional)
        elif _unit_name(member) == node.name:
            # By itself it would pass for the same line below the class, which joins this unit too.
            yield _Statement(node.name, _with_body(node, [member]), is_test_class)
        elif not does_nothing(member):
            yield _Statement(node.name, member, is_test_class)


def _with_body(node: ast.ClassDef, body: list[ast.stmt]) -> ast.ClassDef:
    part = copy(node)
    part.body = body
    return part


def _unit_name(node: ast.stmt) -> str:
    if isinstance(node, (*_FUNCTIONS, ast.ClassDef)):
        return node.name
    if isinstance(node, ast.Import | ast.ImportFrom):
        return IMPORTS
    if isinstance(node, ast.Assign):
        return _target_name(node.targets[0])
    if isinstance(node, ast.AnnAssign | ast.AugAssign):
        return _target_name(node.target)
    return MODULE_LEVEL


def _target_name(target: ast.expr) -> str:
    """`FEES` for `FEES`, `FEES["maker"]` and `FEES.maker`."""
    while isinstance(target, ast.Attribute | ast.Subscript | ast.Starred):
        target = target.value
    if isinstance(target, ast.Tuple | ast.List):
        return ", ".join(map(_target_name, target.elts))
    return target.id if isinstance(target, ast.Name) else MODULE_LEVEL


def _lines(node: ast.stmt) -> range:
    first = min(each.lineno for each in [node, *getattr(node, "decorator_list", [])])
    return range(first, (node.end_lineno or node.lineno) + 1)


def _is_for_pytest(node: ast.stmt) -> bool:
    return _is_test(node) or _is_fixture(node)


def _is_test(node: ast.stmt) -> bool:
    return isinstance(node, _FUNCTIONS) and node.name.startswith("test") and not _is_fixture(node)


def _is_test_class(node: ast.ClassDef) -> bool:
    """The name is not enough: many a strategy is called `TestStrategy`."""
    inherits_tests = any(last_name(base).startswith("Test") for base in node.bases)
    return node.name.startswith("Test") and (inherits_tests or any(map(_is_test, node.body)))


def _is_fixture(node: ast.stmt) -> bool:
    return isinstance(node, _FUNCTIONS) and "fixture" in map(last_name, node.decorator_list)


def _imports_pytest(node: ast.stmt) -> bool:
    if isinstance(node, ast.Import):
        return any(alias.name == "pytest" for alias in node.names)
    return isinstance(node, ast.ImportFrom) and node.module == "pytest"
