"""The signs of a renamed test, which a run and `review` must read alike."""

from collections.abc import Mapping
from typing import Any

_Params = Mapping[str, Any]


def has_same_id(old_test: str, new_test: str) -> bool:
    """Whether the parts in brackets agree."""
    return old_test.partition("[")[2] == new_test.partition("[")[2]


def may_be_same_case(old_test: str, new_test: str, old: _Params, new: _Params) -> bool:
    """`test_x[5]` is another case than `test_x[6]`, unless only its id is new."""
    if has_same_id(old_test, new_test):
        return old == new or not old.keys().isdisjoint(new)
    return bool(old) and old == new


def params_in_common(old: _Params, new: _Params) -> int:
    return sum(new.get(name) == value for name, value in old.items())
