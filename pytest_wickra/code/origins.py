"""Where the code of a callable was written: its own, and that of all it wraps or holds."""

import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from types import BuiltinFunctionType, FunctionType, MethodType, ModuleType
from typing import Any, NamedTuple


class Origin(NamedTuple):
    module: str
    path: str | None
    # A function is found by its line, and a class by its qualified name.
    line: int = 0
    name: str = ""
    # Set for the class of a value that is only held, which may come and go between runs.
    is_data: bool = False


def find_origins(entry: object) -> frozenset[Origin]:
    found: set[Origin] = set()
    seen: dict[int, object] = {}  # Keeps them alive, so that no id is used twice.
    pending = [entry]
    while pending:
        item = pending.pop()
        if id(item) in seen:
            continue
        seen[id(item)] = item
        found.update(_own_origins(item))
        if type(item) is MethodType:
            pending += item.__func__, item.__self__
            pending += _held_by(item.__self__)
        elif callable(item):
            pending += _held_by(item)
    return frozenset(found)


def _own_origins(item: Any) -> Iterator[Origin]:
    # By `type`, since `isinstance` asks a proxy for its class and so runs the user's code.
    kind = type(item)
    if kind is FunctionType:
        # `wraps` overwrites `__module__`, and cached bytecode may name a file that has moved.
        module, path = item.__globals__.get("__name__"), item.__globals__.get("__file__")
        yield Origin(str(module), _text(path), item.__code__.co_firstlineno)
    elif kind is BuiltinFunctionType or kind.__name__ == "cython_function_or_method":
        yield _in_module(item.__module__ or type(item.__self__).__module__)
    elif issubclass(kind, ModuleType):
        yield _in_module(str(_attributes(item).get("__name__")))._replace(is_data=True)
    else:
        for base in (item if issubclass(kind, type) else kind).__mro__:
            origin = _in_module(str(base.__module__))
            yield origin._replace(name=base.__qualname__, is_data=not callable(item))


def _held_by(item: Any) -> Iterator[object]:
    if issubclass(type(item), type):
        return
    yield from _attributes(item).values()  # `__wrapped__` is among them.
    if issubclass(type(item), partial):
        yield from (item.func, *item.args, *item.keywords.values())
    elif type(item) is FunctionType:
        yield from item.__defaults__ or ()
        yield from (item.__kwdefaults__ or {}).values()
        for cell in item.__closure__ or ():
            with suppress(ValueError):  # Not assigned yet.
                yield cell.cell_contents


def _in_module(name: str) -> Origin:
    return Origin(name, _text(_attributes(sys.modules.get(name)).get("__file__")))


def _attributes(item: object) -> dict[str, object]:
    try:
        return dict(object.__getattribute__(item, "__dict__"))
    except (AttributeError, TypeError):
        return {}


def _text(value: object) -> str | None:
    return value if isinstance(value, str) else None
