"""The edits between two versions of a file, and that file with only some of them undone."""

import ast
from collections.abc import Callable, Collection, Iterator, Sequence
from copy import copy
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from hashlib import sha256
from importlib.util import decode_source
from pathlib import PurePosixPath
from typing import Literal, TypeAlias

from pytest_wickra.code.record import MODULE_LEVEL
from pytest_wickra.code.source import does_nothing, lines_of, parse, spell, unit_name, with_body

_IMPORTS = ast.Import, ast.ImportFrom
_FUNCTIONS = ast.FunctionDef, ast.AsyncFunctionDef
# Given a unit's name and its old and its new statement, if it has them: which to use.
_Choose: TypeAlias = Callable[[str, ast.stmt | None, ast.stmt | None], ast.stmt | None]


@dataclass(frozen=True)
class Edit:
    """One change since the bless that can be undone by itself."""

    kind: Literal["code", "file", "package", "params"]
    name: str
    # Its source, a file's digest, or a package's version. None for what is absent.
    old: str | None
    new: str | None
    file: str | None = None
    # The function, method, import or other statement, and its first line today.
    unit: str | None = None
    line: int | None = None
    is_import: bool = False
    # A function whose parameters have changed, and the names that a unit mentions.
    breaks_callers: bool = False
    names: frozenset[str] = field(default=frozenset(), compare=False)

    @property
    def is_addition(self) -> bool:
        return self.old is None

    @property
    def own_name(self) -> str:
        """As its callers write it."""
        return (self.unit or "").removesuffix(".__init__").rpartition(".")[2]


class EditedFile:
    """Python is cut into units. Any other file, and one that does not parse, is a single edit."""

    def __init__(self, file: str, old: bytes | None, new: bytes | None) -> None:
        self.file, self.old, self.new = file, old, new
        trees = [parse(each or b"") for each in (old, new)] if file.endswith(".py") else []
        self._bodies = [tree.body for tree in trees if tree]
        is_code = len(self._bodies) == 2
        self.edits = list(self._edits_of_code()) if is_code else []
        if not is_code or (not self.edits and None in (old, new)):
            self.edits = [Edit("file", file, _digest(old), _digest(new), file)]

    def content(self, undone: Collection[Edit]) -> bytes | None:
        units = {edit.unit for edit in self.edits if edit in undone}
        if not units or len(units) == len(self.edits):
            return self.old if units else self.new
        old, new = self._bodies
        body = _merged(old, new, "", lambda unit, then, now: then if unit in units else now)
        body.sort(key=lambda node: getattr(node, "module", None) != "__future__")
        return ast.unparse(ast.Module(body, [])).encode()

    def _edits_of_code(self) -> Iterator[Edit]:
        differing: dict[str, tuple[list[ast.stmt], list[ast.stmt]]] = {}

        def note(unit: str, then: ast.stmt | None, now: ast.stmt | None) -> ast.stmt | None:
            old, new = differing.setdefault(unit, ([], []))
            old += [then] if then else []
            new += [now] if now else []
            return now

        _merged(self._bodies[0], self._bodies[1], "", note)
        path = PurePosixPath(self.file)
        module = path.parent.name if path.stem == "__init__" else path.stem
        for unit, (old, new) in differing.items():
            is_import = all(isinstance(node, _IMPORTS) for node in new or old)
            if is_import and spell(old)[0] == spell(new)[0]:
                continue  # They were only sorted.
            nodes = spell(old + new)[1]
            yield Edit(
                kind="code",
                name=f"{module}.{unit.partition('#')[0]}",
                old=_source(old, self.old),
                new=_source(new, self.new),
                file=self.file,
                unit=unit,
                line=lines_of(new[0]).start if new else None,
                is_import=is_import,
                breaks_callers=bool(old and new) and _parameters(old[0]) != _parameters(new[0]),
                names=frozenset(getattr(n, "id", None) or getattr(n, "attr", "") for n in nodes),
            )


def in_bundles(edits: Sequence[Edit]) -> list[list[Edit]]:
    """In an order in which most prefixes run, and with a new signature tied to its callers.

    Additions come first and removals last, so that both sides of a rename find their names.
    """
    bundles = [[edit] for edit in sorted(edits, key=lambda e: (e.old is not None, e.new is None))]
    changed = [edit for edit in edits if edit.old and edit.new]
    for function in (edit for edit in changed if edit.breaks_callers):
        callers = [each for each in changed if function.own_name in each.names]
        tied = [bundle for bundle in bundles if not {function, *callers}.isdisjoint(bundle)]
        for bundle in tied[1:]:
            bundles.remove(bundle)
            tied[0] += bundle
    return bundles


def _merged(
    old: list[ast.stmt], new: list[ast.stmt], owner: str, choose: _Choose
) -> list[ast.stmt]:
    """One body of two, in which each statement keeps its place among its neighbours."""
    body: list[ast.stmt | None] = []
    for number, (name, then, now) in enumerate(_aligned([*_statements(old)], [*_statements(new)])):
        unit = owner + (f"{name}#{number}" if name == MODULE_LEVEL else name)
        if isinstance(then, ast.ClassDef) and isinstance(now, ast.ClassDef):
            heads = [with_body(each, []) for each in (then, now)]
            head = heads[1] if _is_same(*heads) else choose(unit, *heads)
            assert isinstance(head, ast.ClassDef)
            members = _merged(then.body, now.body, f"{unit}.", choose)
            body.append(with_body(head, members or [ast.Pass()]))
        else:
            body.append(now if then and now and _is_same(then, now) else choose(unit, then, now))
    return [node for node in body if node]


def _aligned(
    old: list[ast.stmt], new: list[ast.stmt]
) -> Iterator[tuple[str, ast.stmt | None, ast.stmt | None]]:
    """By name; and where there is none, by what the statement says, if both sides have it."""
    old_keys, new_keys = list(map(_key, old)), list(map(_key, new))
    shared = {*old_keys} & {*new_keys}
    old_keys = [key if key in shared else (key[0], "") for key in old_keys]
    new_keys = [key if key in shared else (key[0], "") for key in new_keys]
    for verb, a, b, c, d in SequenceMatcher(None, old_keys, new_keys, autojunk=False).get_opcodes():
        if verb == "equal":
            yield from zip(map(_name, new[c:d]), old[a:b], new[c:d], strict=True)
        else:
            yield from ((_name(then), then, None) for then in old[a:b])
            yield from ((_name(now), None, now) for now in new[c:d])


def _key(node: ast.stmt) -> tuple[str, str]:
    name = _name(node)
    return name, spell([node])[0] if name == MODULE_LEVEL else ""


def _digest(content: bytes | None) -> str | None:
    return None if content is None else sha256(content).hexdigest()


def _statements(body: list[ast.stmt]) -> Iterator[ast.stmt]:
    """Those that do something, with an import for each name."""
    for node in body:
        if isinstance(node, _IMPORTS):
            for alias in node.names:
                single = copy(node)
                single.names = [alias]
                yield single
        elif not does_nothing(node):
            yield node


def _name(node: ast.stmt) -> str:
    """An import has the name that it binds, so that it takes the place of a function that moved."""
    if isinstance(node, _IMPORTS):
        return node.names[0].asname or node.names[0].name
    return unit_name(node)


def _is_same(*nodes: ast.stmt) -> bool:
    return len({spell([node])[0] for node in nodes}) == 1


def _parameters(node: ast.stmt) -> list[str]:
    if not isinstance(node, _FUNCTIONS):
        return []
    return [each.arg for each in ast.walk(node.args) if isinstance(each, ast.arg)]


def _source(nodes: list[ast.stmt], content: bytes | None) -> str | None:
    lines, parts = decode_source(content or b"").split("\n"), []
    for node in nodes:
        # A docstring is blanked, so that the other lines keep their place.
        for each in ast.walk(node):
            if isinstance(each, ast.Expr) and does_nothing(each) and each.lineno > node.lineno:
                span = lines_of(each)
                lines[span.start - 1 : span.stop - 1] = [""] * len(span)
        span = lines_of(node)
        is_part = isinstance(node, _IMPORTS) or (isinstance(node, ast.ClassDef) and not node.body)
        parts += [ast.unparse(node)] if is_part else lines[span.start - 1 : span.stop - 1]
    return "\n".join(parts) if nodes else None
