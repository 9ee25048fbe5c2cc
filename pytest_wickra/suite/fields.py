"""What each key of a case may hold. A reader returns the value or raises ValueError."""

import re
import sys
from collections.abc import Callable, Collection
from typing import Any

from pytest_wickra.errors import did_you_mean
from pytest_wickra.suite.model import Limit, Tolerance

_HASH = re.compile(r"[0-9a-fA-F]{64}")


def text(value: Any) -> str:
    if not isinstance(value, str):
        raise ValueError("must be a string")
    return value


def mapping(value: Any, known: Collection[str] | None = None) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise ValueError("must be an object")
    for key in value:
        if known is not None and key not in known:
            raise ValueError(f"has an {unknown_key(key, known)}")
    return value


def unknown_key(key: str, known: Collection[str]) -> str:
    hint = did_you_mean(key, known) or f" (the keys are {', '.join(known)})"
    return f"unknown key {key!r}{hint}"


def _number(value: Any, name: str) -> float:
    if type(value) not in (int, float) or abs(value) > sys.float_info.max:
        raise ValueError(f"{name} must be a number".lstrip())
    return float(value)


def _case_id(value: Any) -> str:
    case_id = text(value)
    if not case_id or case_id != case_id.strip() or not case_id.isprintable():
        raise ValueError("must be printable text, not empty and with no space at either end")
    if "::" in case_id or case_id.startswith(":"):
        raise ValueError("cannot hold '::' or start with ':', or pytest could not select it")
    return case_id


def _dataset_ref(value: Any) -> str:
    if not text(value) or "\0" in value:
        raise ValueError("must name a file")
    return text(value)


def _capital(value: Any) -> float:
    if (capital := _number(value, "")) <= 0:
        raise ValueError("must be above 0")
    return capital


def _tolerance(value: Any) -> Tolerance:
    bounds = {key: _number(bound, key) for key, bound in mapping(value, ("rel", "abs")).items()}
    if not bounds or min(bounds.values()) < 0:
        raise ValueError('needs "rel", "abs" or both, neither below 0')
    if bounds.get("rel", 0) >= 1:
        raise ValueError("rel is a fraction and must be below 1: 0.01 is one percent")
    return Tolerance(**bounds)


def _freeze(value: Any) -> str:
    if text(value) not in ("full", "compact"):
        raise ValueError(f'must be "full" or "compact"{did_you_mean(value, ["full", "compact"])}')
    return text(value)


def _limits(value: Any) -> dict[str, Limit]:
    limits = {}
    for path, bounds in mapping(value).items():
        try:
            limit = Limit(**{k: _number(v, k) for k, v in mapping(bounds, ("min", "max")).items()})
            if limit.min is None and limit.max is None:
                raise ValueError('needs "min", "max" or both')
            if limit.min is not None and limit.max is not None and limit.min > limit.max:
                raise ValueError("has its min above its max")
        except ValueError as error:
            raise ValueError(f"on {path!r} {error}") from None
        limits[path] = limit
    return limits


def is_hash(value: object) -> bool:
    return isinstance(value, str) and _HASH.fullmatch(value) is not None


READERS: dict[str, Callable[[Any], Any]] = {
    "id": _case_id,
    "description": text,
    "strategy": mapping,
    "dataset_ref": _dataset_ref,
    # Any text: a damaged hash turns its own case red, and bless mends it.
    "expected_hash": text,
    "capital": _capital,
    "tolerance": _tolerance,
    "freeze": _freeze,
    "limits": _limits,
}
CASE_KEYS = (*READERS, "expected")
REQUIRED_KEYS = ("id", "strategy", "dataset_ref")
