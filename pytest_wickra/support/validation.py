"""Checks what people wrote against a type. msgspec decides; this module words its refusals."""

import reprlib
from collections.abc import Collection, Iterable, Mapping
from typing import Annotated, Any, Literal, TypeVar, Union, get_args, get_origin

import msgspec

from pytest_wickra.errors import did_you_mean
from pytest_wickra.support.paths import child_path

_Valid = TypeVar("_Valid")
_NAME_OF_TYPE = {str: "a string", float: "a number", int: "a whole number", bool: "true or false"}


def validate(value: Any, kind: type[_Valid], path: str = "") -> _Valid:
    """The value as a `kind`, or a ValueError that names the part at fault.

    `Meta(description=...)` on a type says what a value of it must be. A struct states its
    further rules by raising ValueError in `__post_init__`.
    """
    try:
        return msgspec.convert(value, kind)
    except msgspec.ValidationError as error:
        message = str(error)
    kind, rule = _unwrap(kind)
    if isinstance(value, Mapping) and hasattr(kind, "__struct_fields__"):
        fields = {field.encode_name: field for field in msgspec.structs.fields(kind)}
        for key, member in value.items():
            if key not in fields:
                raise ValueError(f"{path} has an {unknown_key(key, fields)}")
            validate(member, fields[key].type, f"{path} {key}".lstrip())
        raise ValueError(f"{path} {message}")
    if isinstance(value, Mapping) and get_origin(kind) is dict:
        for key, member in value.items():
            validate(member, get_args(kind)[1], f"{path} on {key!r}")
    if get_origin(kind) is Literal:
        choices, hint = (
            ", ".join(map(repr, get_args(kind))),
            did_you_mean(str(value), get_args(kind)),
        )
        raise ValueError(f"{path} is one of {choices}, not {shown(value)}{hint}")
    rule = rule or f"must be {_NAME_OF_TYPE.get(kind, 'an object')}"
    raise ValueError(f"{path} {rule}, not {shown(value)}")


def check_keys(
    given: Collection[Any],
    known: Collection[str],
    required: Iterable[str] = (),
    path: str = "",
    noun: str = "key",
) -> None:
    """Raises ValueError for an unknown key, with the nearest known one, or for a missing key."""
    for key in given:
        if key not in known:
            raise ValueError(unknown_key(str(key), known, path, noun))
    if missing := [child_path(path, key) for key in required if key not in given]:
        raise ValueError(f"missing {noun}: {', '.join(missing)}")


def unknown_key(key: str, known: Collection[str], path: str = "", noun: str = "key") -> str:
    hint = did_you_mean(key, known) or f" (the {noun}s are {', '.join(known)})"
    return f"unknown {noun} {shown(child_path(path, key))}{hint}"


def shown(value: object) -> str:
    """A short form for a message, however large the value."""
    if isinstance(value, int) and value.bit_length() > 256:
        return "an integer that large"
    return repr(value[:60]) if isinstance(value, str) else reprlib.repr(value)


def _unwrap(kind: Any) -> tuple[Any, str | None]:
    """The type without `| None` and its annotations, and the description among those."""
    if get_origin(kind) in (Union, type(int | None)):
        kind = get_args(kind)[0]
    if get_origin(kind) is Annotated:
        return get_args(kind)[0], get_args(kind)[1].description
    return kind, None
