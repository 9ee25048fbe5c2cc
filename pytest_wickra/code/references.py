"""What a piece of code refers to: the modules that it may import, and the names that it uses."""

import ast
import re
from collections.abc import Iterator
from typing import NamedTuple, TypeGuard

_LOADERS = frozenset(
    {
        "SourceFileLoader",
        "__import__",
        "import_module",
        "importorskip",
        "iter_modules",
        "resolve_name",
        "run_module",
        "run_path",
        "spec_from_file_location",
        "walk_packages",
    }
)
_OWN_PACKAGE = frozenset({"__file__", "__name__", "__package__", "__path__"})
# The fixed start of a computed name: "strategies." + name, "strategies.{}", "strategies/%s.py".
_PREFIX = re.compile(r"(\.*(?:\w+[./])+|\.+)\w*(?:[{%].*)?")
_DOTTED = re.compile(r"\w+(\.\w+)*")


class References(NamedTuple):
    # Dotted names. Leading dots make one relative, and a final `*` means a whole package.
    imports: frozenset[str]
    # Strings, any of which may name a module if the file loads modules by computed names.
    strings: frozenset[str]
    computes_imports: bool
    # Names that look like a test's, and so may bring in a unit that is otherwise left out.
    test_names: frozenset[str]
    # Every name and attribute that it mentions.
    names: frozenset[str]


NO_REFERENCES = References(frozenset(), frozenset(), False, frozenset(), frozenset())


def find_references(nodes: list[ast.AST]) -> References:
    imports: set[str] = set()
    strings: set[str] = set()
    names: set[str] = set()
    computes_imports = False
    for node in nodes:
        if isinstance(node, ast.Name):
            names.add(node.id)
        elif isinstance(node, ast.Attribute):
            names.add(node.attr)
        elif is_text(node):
            strings.add(str(node.value))
        elif isinstance(node, ast.Import):
            imports.update(alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            start = "." * node.level + (f"{node.module}." if node.module else "")
            imports.update(start + alias.name for alias in node.names)
            names.update(alias.name for alias in node.names)
        elif isinstance(node, ast.Call) and last_name(node.func) in _LOADERS:
            if literal := _literal_name(node):
                imports.add(literal)
            else:
                imports.update(_packages_named_in(node))
                computes_imports = True
    test_names = frozenset(name for name in names | strings if name.startswith(("test", "Test")))
    return References(
        frozenset(imports), frozenset(strings), computes_imports, test_names, frozenset(names)
    )


def last_name(node: ast.expr) -> str:
    """`fixture` for `fixture`, `pytest.fixture` and `pytest.fixture(scope="module")`."""
    if isinstance(node, ast.Call):
        node = node.func
    if isinstance(node, ast.Attribute):
        return node.attr
    return node.id if isinstance(node, ast.Name) else ""


def package_of_prefix(text: str) -> str | None:
    """`strategies.*` for the start of a computed name, such as `strategies.` or `strategies.{}`."""
    match = _PREFIX.fullmatch(text)
    if match is None or (_DOTTED.fullmatch(text) and not text.endswith("_")):
        return None
    return match[1].replace("/", ".") + "*"


def _literal_name(call: ast.Call) -> str | None:
    """`rules.sma` for `import_module("rules.sma")`."""
    if len(call.args) != 1 or not is_text(call.args[0]):
        return None
    name = str(call.args[0].value)
    is_file = name.endswith(".py")
    return name if _DOTTED.fullmatch(name) and not is_file else None


def _packages_named_in(call: ast.Call) -> Iterator[str]:
    arguments = [*call.args, *(keyword.value for keyword in call.keywords)]
    for node in (node for argument in arguments for node in ast.walk(argument)):
        if isinstance(node, ast.Name) and node.id in _OWN_PACKAGE:
            yield ".*"
        elif isinstance(node, ast.Attribute) and node.attr in _OWN_PACKAGE:
            yield f"{last_name(node.value)}.*"
        elif is_text(node) and _DOTTED.fullmatch(str(node.value)):
            yield f"{node.value!s}.*"


def is_text(node: object) -> TypeGuard[ast.Constant]:
    return isinstance(node, ast.Constant) and isinstance(node.value, str)
