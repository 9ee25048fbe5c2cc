"""A case's `matrix`: one case for each combination of its values."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import product
from typing import Any

import msgspec

from pytest_wickra.errors import did_you_mean
from pytest_wickra.report.canonical import hash_bytes
from pytest_wickra.suite.model import Case
from pytest_wickra.support.paths import Steps, join_path, places, with_value
from pytest_wickra.support.validation import shown, validate

MOST_CASES = 10_000
# In the order that they have in an id, after the paths into the strategy.
CASE_KEYS = ("capital", "dataset_ref", "data", "window")
_TYPES = {field.name: field.type for field in msgspec.structs.fields(Case)}
_LONGEST_LABEL = 60


def expand(case: Case, matrix: Mapping[str, Any]) -> Iterator[Case]:
    """The cases, in the order of the values. Raises ValueError."""
    _check_size(matrix)
    paths = {key: _steps(case.strategy, key) for key in sorted(matrix) if key not in CASE_KEYS}
    _check_apart(paths)
    for key in matrix.keys() & case.strategy.keys() & {"window", "data"}:
        if any(type(value) in (int, float) for value in matrix[key]):
            raise ValueError(
                f"takes {key!r} for that of the case; the strategy's is 'strategy.{key}'"
            )
    keys = [*paths, *(key for key in CASE_KEYS if key in matrix)]
    names = _short_names(paths)
    axes = [_axis(key, names.get(key), matrix[key]) for key in keys]
    for combination in product(*axes):
        strategy, changes = case.strategy, {}
        for key, (_, value) in zip(keys, combination, strict=True):
            if key in paths:
                strategy = with_value(strategy, paths[key], value)
            else:
                changes[key] = value
        case_id = f"{case.id}[{','.join(label for label, _ in combination)}]"
        yield msgspec.structs.replace(case, id=case_id, strategy=strategy, **changes)


def _check_size(matrix: Mapping[str, Any]) -> None:
    if not matrix:
        raise ValueError('is empty; it reads like {"params.fast": [5, 10]}')
    for key, values in matrix.items():
        if type(values) is not list or not values:
            raise ValueError(f"takes a list of values for {key!r}, not {shown(values)}")
    if (size := math.prod(map(len, matrix.values()))) > MOST_CASES:
        raise ValueError(f"would make {size:,} cases, over the limit of {MOST_CASES:,}")


def _steps(strategy: dict[str, Any], path: str) -> Steps:
    """A path must be there already, or a misspelt one would freeze the same run many times."""
    if "strategy" not in strategy:
        path = path.removeprefix("strategy.")  # For a parameter that is called `window`, say.
    try:
        found = [steps for steps, _ in places(strategy, path, counts_from_start=True)]
    except KeyError as error:
        hint = did_you_mean(path, [*error.args[0], *CASE_KEYS])
        raise ValueError(
            f"names {path!r}, which is not in the strategy{hint or '; give it a value there'}"
        ) from None
    if "[*]" in path or not path:
        raise ValueError(f"names {path!r}, which is not one value of the strategy")
    return found[0]


def _check_apart(paths: Mapping[str, Steps]) -> None:
    for one, other in product(paths, paths):
        if one != other and paths[other][: len(paths[one])] == paths[one]:
            raise ValueError(f"sets {other!r} twice, since it also names {one!r}")


def _short_names(paths: Mapping[str, Steps]) -> dict[str, str]:
    """The end of each path, from the last key that tells it from the others."""
    names = {}
    for key, steps in paths.items():
        others = [other for other in paths.values() if other != steps]
        endings = (steps[start:] for start in reversed(range(len(steps))))
        own = (
            ending
            for ending in endings
            if isinstance(ending[0], str) and all(each[-len(ending) :] != ending for each in others)
        )
        names[key] = _label(join_path(next(own, steps)))
    return names


def _axis(key: str, name: str | None, values: list[Any]) -> list[tuple[str, Any]]:
    """Each value with its label, which depends on no other value. `name` is that of a path."""
    if name is not None:
        axis = [(f"{name}={_label(value)}", value) for value in values]
    else:
        checked = [validate(value, _TYPES[key], f"on {key!r}:") for value in values]
        axis = [(_label_of_key(key, value), value) for value in checked]
    for label, uses in Counter(label for label, _ in axis).items():
        if uses > 1:
            raise ValueError(f"has two values for {key!r} that both give the id [{label}]")
    return axis


def _label_of_key(key: str, value: Any) -> str:
    if key == "capital":
        return f"capital={value!r}".removesuffix(".0")
    if type(value) is dict:
        return _label("+".join(f"{name}={value[name]}" for name in sorted(value)))
    return "all" if value is None else _label(str(value))


def _label(value: Any) -> str:
    """Short, and fit for a node id."""
    exact = msgspec.json.encode(value, order="sorted").decode()
    text = value if type(value) is str else exact.replace('"', "")
    if len(text) <= _LONGEST_LABEL and text.isprintable() and "::" not in text:
        return text
    start = "".join(c for c in text[:24] if c.isprintable() and c != ":")
    return f"{start}~{hash_bytes(exact.encode())[:8]}"
