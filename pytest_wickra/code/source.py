"""Cuts a file into named units, each with a digest and with what it refers to."""

import ast
import re
import warnings
from collections.abc import Iterable, Iterator, Mapping
from copy import copy
from dataclasses import dataclass, field
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

from pytest_wickra.code.record import IMPORTS, MODULE_LEVEL, ORDER, UNIT_DIGEST_LENGTH, WHOLE_FILE
from pytest_wickra.code.references import (
    NO_REFERENCES,
    References,
    find_references,
    is_text,
    last_name,
)

_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
# `kind` is the `u` of u"text".
_IGNORED_FIELDS = frozenset({"ctx", "kind", "type_comment"})
_ANNOTATIONS = frozenset({"annotation", "returns"})
# How `spell` writes an identifier.
_NAME_WORD = re.compile(r"(?<= =)[\w.]+")


@dataclass(frozen=True, eq=False)
class Unit:
    file: str
    name: str
    digest: str
    references: References = NO_REFERENCES
    # Its syntax as words, from which the digest was taken.
    spellings: tuple[str, ...] = ()

    def digest_if_renamed(self, renames: Mapping[str, str]) -> str:
        """The digest that it would have with other names."""

        def rename(word: re.Match[str]) -> str:
            return ".".join(renames.get(name, name) for name in word[0].split("."))

        return " ".join(_digest(_NAME_WORD.sub(rename, each)) for each in self.spellings)


@dataclass(frozen=True)
class Source:
    # What counts for every backtest that uses the file.
    units: list[Unit]
    is_harness: bool = False
    computes_imports: bool = False
    # Tests, test classes and fixtures count only for a case that runs or names them.
    optional_by_line: dict[int, list[Unit]] = field(default_factory=dict)
    optional_by_name: dict[str, list[Unit]] = field(default_factory=dict)

    @property
    def all_units(self) -> list[Unit]:
        optional = (unit for units in self.optional_by_line.values() for unit in units)
        return list(dict.fromkeys([*self.units, *optional]))


class _Statement(NamedTuple):
    unit: str
    node: ast.stmt
    is_optional: bool


def read_source(path: Path, file: str, is_test_file: bool) -> Source:
    """Raises OSError. What is not Python, or not valid here, is one unit."""
    tree = parse(path.read_bytes()) if path.suffix == ".py" else None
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
        unit = _unit(file, name, [statement.node for statement in group])
        computes_imports |= unit.references.computes_imports
        if not all(statement.is_optional for statement in group):
            units.append(unit)
            continue
        for statement in group:
            for line in lines_of(statement.node):
                by_line.setdefault(line, []).append(unit)
        if not _is_fixture(group[0].node):  # pytest says which are used; a name proves nothing.
            owner, _, own_name = name.rpartition(".")
            is_part_of_class = owner and not _is_test(group[0].node)
            by_name.setdefault(owner if is_part_of_class else own_name, []).append(unit)

    # Equal statements in another order can compute something else.
    order = [statement.unit for statement in statements if not statement.is_optional]
    if len(order) > 1:
        units.append(Unit(file, ORDER, _digest(" ".join(order))))
    return Source(units, is_harness, computes_imports, by_line, by_name)


def _unit(file: str, name: str, statements: list[ast.stmt]) -> Unit:
    spelling, nodes = spell(statements)
    spellings = [spelling]
    # In the body of a class, an annotation may declare a field.
    is_class = isinstance(statements[0], ast.ClassDef)
    if not is_class and any(getattr(node, key, None) for node in nodes for key in _ANNOTATIONS):
        spellings.append(spell(statements, with_annotations=False)[0])
    digest = " ".join(map(_digest, spellings))
    return Unit(file, name, digest, find_references(nodes), tuple(spellings))


def parse(content: bytes) -> ast.Module | None:
    try:
        with warnings.catch_warnings(action="ignore"):  # `-W error` would make them syntax errors.
            return ast.parse(content)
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
            yield _Statement(unit_name(node), node, is_harness and _is_for_pytest(node))


def _class_statements(node: ast.ClassDef, is_harness: bool) -> Iterator[_Statement]:
    is_test_class = is_harness and _is_test_class(node)
    yield _Statement(node.name, with_body(node, []), is_test_class)
    for member in node.body:
        if isinstance(member, _FUNCTIONS):
            is_optional = is_test_class or (is_harness and _is_for_pytest(member))
            yield _Statement(f"{node.name}.{member.name}", member, is_optional)
        elif unit_name(member) == node.name:
            # By itself it would pass for the same line below the class, which joins this unit too.
            yield _Statement(node.name, with_body(node, [member]), is_test_class)
        elif not does_nothing(member):
            yield _Statement(node.name, member, is_test_class)


def with_body(node: ast.ClassDef, body: list[ast.stmt]) -> ast.ClassDef:
    part = copy(node)
    part.body = body
    return part


def unit_name(node: ast.stmt) -> str:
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


def lines_of(node: ast.stmt) -> range:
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


def _digest(spelling: str) -> str:
    return sha256(spelling.encode()).hexdigest()[:UNIT_DIGEST_LENGTH]


def spell(
    statements: Iterable[ast.stmt], with_annotations: bool = True
) -> tuple[str, list[ast.AST]]:
    """Syntax as words that are the same on every Python, unlike `ast.dump`; and all its nodes."""
    ignored = _IGNORED_FIELDS if with_annotations else _IGNORED_FIELDS | _ANNOTATIONS
    words: list[str] = []
    nodes: list[ast.AST] = []
    # No recursion, since a sum of a thousand terms is a tree a thousand deep.
    pending: list[object] = list(statements)
    while pending:
        item = pending.pop()
        if isinstance(item, ast.JoinedStr):
            item = _plain_f_string(item)
        elif isinstance(item, ast.AnnAssign) and item.value and not with_annotations:
            item = ast.Assign([item.target], item.value)
        if isinstance(item, ast.Constant):
            nodes.append(item)
            # Long integers have no decimal form, and `repr` depends on the Unicode version.
            words += "Constant", hex(item.value) if type(item.value) is int else ascii(item.value)
        elif isinstance(item, ast.AST):
            nodes.append(item)
            words.append(type(item).__name__)
            for name in item._fields:
                value = getattr(item, name, None)
                if isinstance(value, list):
                    value = [each for each in value if not does_nothing(each)]
                # A field that a later Python adds is empty in code that an earlier one can run.
                # `False` is no empty field, but what tells `case False` from `case None`.
                if (value or value is False) and name not in ignored:
                    words.append(name)
                    pending.append(value)
            words.append(";")
        elif isinstance(item, list):
            words.append(f"[{len(item)}]")
            pending += item
        else:
            words.append(f"={item}")
    return " ".join(words), nodes


def does_nothing(node: object) -> bool:
    """A docstring, `pass` or `...`."""
    if isinstance(node, ast.Expr):
        return isinstance(node.value, ast.Constant)
    return isinstance(node, ast.Pass)


def _plain_f_string(node: ast.JoinedStr) -> ast.expr:
    """Pythons differ in where they cut the literal text, and in whether they keep empty pieces."""
    parts: list[ast.expr] = []
    text = ""
    for part in node.values:
        if is_text(part):
            text += str(part.value)
        else:
            parts += ast.Constant(text), part
            text = ""
    return ast.JoinedStr([*parts, ast.Constant(text)]) if parts else ast.Constant(text)
