"""A test's parameters as JSON, to be recorded, and back again, to rerun old ones."""

import math
from collections.abc import Mapping
from enum import Enum
from types import ModuleType
from typing import Any

import numpy as np

from pytest_wickra.errors import ReportError, WickraError
from pytest_wickra.report.canonical import hash_bytes
from pytest_wickra.report.exact import encode_exact
from pytest_wickra.report.plain import to_plain
from pytest_wickra.support.json_text import MAX_DEPTH

NOT_TRACKED = ", not tracked>"
_LONGEST_KEPT_BYTES = 2000


def recorded_params(params: Mapping[str, Any]) -> dict[str, Any]:
    if not isinstance(params, Mapping) or not all(type(name) is str for name in params):
        raise WickraError('params is a mapping of names, like {"lookback": 12}')
    return {name: _recorded(value, MAX_DEPTH // 2) for name, value in params.items()}


def restored_params(recorded: dict[str, Any], today: Mapping[str, Any]) -> dict[str, Any] | None:
    """None if one has changed that is not plain JSON, since only its description is left."""
    params, recorded_today = {}, recorded_params(today)
    for name, value in recorded.items():
        now = today.get(name)
        if name in today and repr(value) == repr(recorded_today[name]):
            params[name] = now
        elif _is_description(value) or not _is_plain(list(now) if type(now) is tuple else now):
            return None
        else:
            params[name] = tuple(value) if type(now) is tuple and type(value) is list else value
    return params


def _recorded(value: Any, depth: int) -> Any:
    if isinstance(value, Enum):
        return f"<{type(value).__name__}.{value.name}>"
    if isinstance(value, float) and not math.isfinite(value):
        return f"<{float(value)}>"
    if isinstance(value, Mapping) and depth:
        return {str(key): _recorded(member, depth - 1) for key, member in value.items()}
    if isinstance(value, list | tuple) and depth:
        return [_recorded(item, depth - 1) for item in value]
    if isinstance(value, set | frozenset) and depth:
        return sorted((_recorded(item, depth - 1) for item in value), key=repr)
    if hasattr(value, "__qualname__"):  # A function or a class, whose code is tracked as code.
        owner = getattr(value, "__self__", None)
        has_state = getattr(value, "__closure__", None) or not isinstance(owner, ModuleType | None)
        return f"<{value.__qualname__}{NOT_TRACKED if has_state else '>'}"
    try:
        plain = to_plain(value)
    except ReportError:
        return f"<{type(value).__name__}{NOT_TRACKED}"
    if type(plain) not in (dict, list):
        is_as_given = isinstance(value, bool | int | float | str | np.number | np.bool_ | None)
        return plain if is_as_given and plain == plain else f"<{plain}>"
    if len(text := encode_exact(plain)) > _LONGEST_KEPT_BYTES:
        return f"<{type(value).__name__} {hash_bytes(text)[:12]}>"
    return _recorded(plain, depth)


def _is_plain(value: Any) -> bool:
    if type(value) is dict:
        return all(type(key) is str and _is_plain(member) for key, member in value.items())
    if type(value) is list:
        return all(map(_is_plain, value))
    return value is None or (
        isinstance(value, bool | int | float | str) and not isinstance(value, Enum)
    )


def _is_description(value: Any) -> bool:
    if type(value) in (dict, list):
        return any(map(_is_description, value.values() if type(value) is dict else value))
    return type(value) is str and value.startswith("<") and value.endswith(">")
