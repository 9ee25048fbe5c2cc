"""A test's parameters as JSON, to be recorded and compared; and back again, to rerun old ones."""

import dataclasses
import math
from collections.abc import Iterator, Mapping, Sequence
from enum import Enum
from itertools import groupby
from pathlib import Path, PurePath
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np

from pytest_wickra.errors import ReportError, WickraError
from pytest_wickra.model import PARAM_TYPES
from pytest_wickra.report.canonical import encode_exact, hash_bytes
from pytest_wickra.report.plain import to_plain
from pytest_wickra.support.json_text import MAX_DEPTH
from pytest_wickra.support.secrets import NOT_TRACKED, SECRET, is_secret, without_secrets

# A number or a text is recorded with no type.
_REBUILT_TYPES = {None, "dict", "list", "tuple"}
_SCALARS = bool | int | float | str | np.number | np.bool_ | None
_LONGEST_KEPT_BYTES = 2000
_DEPTH = MAX_DEPTH // 2


class ComparedParams(NamedTuple):
    # As they are shown: without secrets, and equal wherever no change is known.
    old: dict[str, Any]
    new: dict[str, Any]
    untracked: list[str]
    # The old ones in the form of today's. None if they cannot be rebuilt as they were.
    to_rerun: dict[str, Any] | None


def recorded_params(params: Mapping[str, Any], project: Path) -> dict[str, Any]:
    if not isinstance(params, Mapping) or not all(type(name) is str for name in params):
        raise WickraError('params is a mapping of names, like {"lookback": 12}')
    recorded = without_secrets(
        {name: _recorded(each, project, _DEPTH) for name, each in params.items()}
    )
    types = {
        name: ", ".join(kind for kind, _ in groupby(_types(value, project, _DEPTH)))
        for name, value in params.items()
        if recorded[name] != SECRET
    }
    return _joined(recorded, types)


def restored_params(
    recorded: dict[str, Any], today: Mapping[str, Any], project: Path
) -> dict[str, Any] | None:
    """None if one has changed of which only a description is left."""
    (old, old_types), (new, types) = _split(recorded), _split(recorded_params(today, project))
    params = {}
    for name, value in old.items():
        kind = old_types.get(name)
        if name in new and repr(value) == repr(new[name]) and kind in (None, types.get(name)):
            params[name] = today[name]
        elif _is_description(value) or not {kind, types.get(name)} <= _REBUILT_TYPES:
            return None
        elif kind is None and type(value) in (dict, list) and repr(value) != repr(new.get(name)):
            return None  # An earlier release did not record whether it was a tuple, say.
        else:
            params[name] = tuple(value) if kind == "tuple" and type(value) is list else value
    return params


def compare_params(recorded: dict[str, Any], today: dict[str, Any]) -> ComparedParams:
    """Also for the strategy of a suite, which is plain JSON and has no types."""
    (old, old_types), (given, types) = _split(without_secrets(recorded)), _split(today)
    new = without_secrets(given)
    untracked = [name for name, value in new.items() if NOT_TRACKED in repr(value)]
    for name in [name for name in new if name in old]:
        has_no_type = name in types and name not in old_types  # As an earlier release recorded it.
        known = _as_far_as_known(old[name], new[name], has_no_type)
        if known != old[name] or (has_no_type and "." in types[name]):
            untracked.append(name)
        if has_no_type and repr(known) == repr(new[name]):
            old_types[name] = types[name]
        old[name] = known

    rerun = _with_secrets(old, given)
    is_rebuilt = repr(rerun).count(SECRET) <= repr(given).count(SECRET)
    for name, was in old_types.items():
        kind = types.get(name, type(new.get(name)).__name__)
        # A list that has gained its first tuple differs anyway, and says so better.
        is_hidden = old[name] == new.get(name) or (type(old[name]) is dict and "." in was)
        if name in new and was != kind and is_hidden:
            old[f"type of {name}"], new[f"type of {name}"], is_rebuilt = was, kind, False
    to_rerun = _joined(rerun, old_types) if is_rebuilt else None
    return ComparedParams(old, new, list(dict.fromkeys(untracked)), to_rerun)


def _joined(values: dict[str, Any], types: dict[str, str]) -> dict[str, Any]:
    lines = [f"{name}: {kind}" for name, kind in types.items() if kind]
    return values | {PARAM_TYPES: lines} if lines else values


def _split(recorded: dict[str, Any]) -> tuple[dict[str, Any], dict[str, str]]:
    values = dict(recorded)
    lines = (str(line).rpartition(": ") for line in values.pop(PARAM_TYPES, []))
    return values, {name: kind for name, _, kind in lines if name in values}


def _as_far_as_known(old: Any, new: Any, has_no_type: bool) -> Any:
    """The old value, with the new wherever it is a secret or was only recorded in another way."""
    if type(old) is dict and type(new) is dict:
        return {key: _as_far_as_known(old[key], new.get(key), has_no_type) for key in old}
    if type(old) is list and type(new) is list:
        shared = [_as_far_as_known(*pair, has_no_type) for pair in zip(old, new, strict=False)]
        return shared + old[len(shared) :]
    if has_no_type and type(old) is str and new is not None:
        is_same_path = old.replace("\\", "/").endswith(f"/{new}")
        if is_same_path or old.endswith(NOT_TRACKED) or str(new).endswith(NOT_TRACKED):
            return new
    return new if new == SECRET else old


def _with_secrets(old: Any, today: Any) -> Any:
    if repr(old) == repr(without_secrets(today)) or (old == SECRET and today is not None):
        return today
    if type(old) is dict and type(today) is dict:
        return {key: _with_secrets(member, today.get(key)) for key, member in old.items()}
    return old


def _recorded(value: Any, project: Path, depth: int) -> Any:
    if isinstance(value, Enum):
        return f"<{type(value).__name__}.{value.name}>"
    if isinstance(value, float) and not math.isfinite(value):
        return f"<{float(value)}>"
    if isinstance(value, Mapping) and depth:
        return {str(key): _recorded(member, project, depth - 1) for key, member in value.items()}
    if isinstance(value, list | tuple) and depth:
        return [_recorded(item, project, depth - 1) for item in _items(value)]
    if isinstance(value, set | frozenset) and depth:
        return sorted((_recorded(item, project, depth - 1) for item in value), key=repr)
    if hasattr(value, "__qualname__"):  # A function or a class, whose code is tracked as code.
        owner = getattr(value, "__self__", None)
        has_state = getattr(value, "__closure__", None) or not isinstance(owner, ModuleType | None)
        is_told_by_name = not has_state and not str(value.__qualname__).endswith("<lambda>")
        return f"<{value.__qualname__}{'>' if is_told_by_name else NOT_TRACKED}"
    try:
        plain = to_plain(_storable(value, project, depth))
    except ReportError:
        return f"<{type(value).__name__}{NOT_TRACKED}"
    if type(plain) not in (dict, list):
        return plain if isinstance(value, _SCALARS | PurePath) and plain == plain else f"<{plain}>"
    if len(text := encode_exact(plain)) > _LONGEST_KEPT_BYTES:
        return f"<{type(value).__name__} {hash_bytes(text)[:12]}>"
    return _recorded(plain, project, depth)


def _storable(value: Any, project: Path, depth: int) -> Any:
    """Without the fields that a dataclass hides, and with paths that count from the project."""
    if isinstance(value, str | PurePath):
        return _relative(value, project)
    if not depth:
        return value
    if _is_dataclass(value):
        fields = dataclasses.fields(value)
        value = {each.name: getattr(value, each.name) if each.repr else SECRET for each in fields}
    if isinstance(value, Mapping):
        return {key: _storable(member, project, depth - 1) for key, member in value.items()}
    if isinstance(value, list | tuple):
        return [_storable(item, project, depth - 1) for item in _items(value)]
    return value


def _relative(value: str | PurePath, project: Path) -> str | PurePath:
    """A path elsewhere stays a path, which has no form in JSON: it differs between machines."""
    path = PurePath(value)
    if path.is_relative_to(project):
        return path.relative_to(project).as_posix()
    if isinstance(value, PurePath):
        return value if path.is_absolute() else path.as_posix()
    within = project.as_posix() + "/"  # As in sqlite:////project/prices.db
    return value.replace(within, "") if project.name and within in value else value


def _items(value: Sequence[Any]) -> Sequence[Any]:
    names = getattr(value, "_fields", None)  # Those of a named tuple are not recorded.
    pairs = zip(names or (), value, strict=False)
    return [SECRET if is_secret(*pair) else pair[1] for pair in pairs] if names else value


def _types(value: Any, project: Path, depth: int) -> Iterator[str]:
    """The value's own, and those within it that are not JSON's. The user's own have a dot."""
    kind, members = type(value), []
    if hasattr(value, "__qualname__"):
        yield f"{getattr(value, '__module__', None)}.{value.__qualname__}"
    elif _is_dataclass(value) or isinstance(value, Enum) or hasattr(value, "_fields"):
        yield f"{kind.__module__}.{kind.__qualname__}"
    elif isinstance(value, PurePath) or (kind is str and _relative(value, project) != value):
        yield "path"
    elif not isinstance(value, _SCALARS) and (kind not in (dict, list) or depth == _DEPTH):
        yield kind.__name__
    if _is_dataclass(value):
        members = [
            getattr(value, each.name, None) for each in dataclasses.fields(value) if each.repr
        ]
    elif isinstance(value, Mapping):
        yield from (f"{type(key).__name__} key" for key in value if type(key) is not str)
        members = list(value.values())
    elif isinstance(value, list | tuple):
        members = list(value)
    for member in members if depth else ():
        yield from _types(member, project, depth - 1)


def _is_dataclass(value: object) -> bool:
    return dataclasses.is_dataclass(value) and not isinstance(value, type)


def _is_description(value: Any) -> bool:
    if type(value) in (dict, list):
        return any(map(_is_description, value.values() if type(value) is dict else value))
    return type(value) is str and (NOT_TRACKED in value or value[:1] + value[-1:] == "<>")
