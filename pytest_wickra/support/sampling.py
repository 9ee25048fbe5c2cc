"""Short names for the hypothesis strategies that the others are built from."""

from typing import Any

from hypothesis import strategies as st


def sampled(*values: Any) -> st.SearchStrategy[Any]:
    return st.sampled_from(values)


def record(**members: st.SearchStrategy[Any]) -> st.SearchStrategy[dict[str, Any]]:
    return st.fixed_dictionaries(members)


def some_of(**members: st.SearchStrategy[Any]) -> st.SearchStrategy[dict[str, Any]]:
    return st.fixed_dictionaries({}, optional=members)
