"""A digest of syntax that is the same on every Python, which that of `ast.dump` is not."""

import ast
from collections.abc import Iterable
from hashlib import sha256
from typing import TypeGuard

from pytest_wickra.code.record import UNIT_DIGEST_LENGTH

# `kind` is the `u` of u"text".
_IGNORED_FIELDS = frozenset({"ctx", "kind", "type_comment"})


def digest_words(words: Iterable[str]) -> str:
    return sha256(" ".join(words).encode()).hexdigest()[:UNIT_DIGEST_LENGTH]


def digest_syntax(statements: Iterable[ast.stmt]) -> tuple[str, list[ast.AST]]:
    """Their digest, and all the nodes that went into it."""
    words: list[str] = []
    nodes: list[ast.AST] = []
    # No recursion, since a sum of a thousand terms is a tree a thousand deep.
    pending: list[object] = list(statements)
    while pending:
        item = pending.pop()
        if isinstance(item, ast.JoinedStr):
            item = _plain_f_string(item)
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
                if (value or value is False) and name not in _IGNORED_FIELDS:
                    words.append(name)
                    pending.append(value)
            words.append(";")
        elif isinstance(item, list):
            words.append(f"[{len(item)}]")
            pending += item
        else:
            words.append(f"={item}")
    return digest_words(words), nodes


def does_nothing(node: object) -> bool:
    """A docstring, `pass` or `...`."""
    if isinstance(node, ast.Expr):
        return isinstance(node.value, ast.Constant)
    return isinstance(node, ast.Pass)


def is_text(node: object) -> TypeGuard[ast.Constant]:
    return isinstance(node, ast.Constant) and isinstance(node.value, str)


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
