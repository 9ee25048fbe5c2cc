"""A suite may carry keys of the user's own, but none that seems meant for us passes in silence."""

from collections.abc import Iterable
from difflib import get_close_matches
from typing import get_args

from pytest_wickra.data.options import OPTION_NAMES
from pytest_wickra.errors import did_you_mean
from pytest_wickra.suite.model import Case, Storage

_SUITE_KEYS = ("name", "cases", "engine", "datasets")
_CASE_KEYS = {*Case.__struct_fields__, "matrix"} - {"id", "description", "strategy", "dataset_ref"}
# Any later key of ours may be the user's own in a suite of 0.1.0, which must keep opening.
_RESERVED = {"capital", "tolerance", "freeze", "limits", "timezone", "date_order", "stamp"}
_RESERVED |= {"columns", "time_unit", "decimal", "bar_seconds", "repeated_hour"}


def refusal(key: str) -> str | None:
    """Why a suite with this key cannot be read."""
    if key in _RESERVED:
        return _belongs_elsewhere(key)
    if key not in _SUITE_KEYS and _like(key, _SUITE_KEYS):
        return f"unknown key {key!r}{did_you_mean(key, _SUITE_KEYS)}"
    return None


def reason_to_ignore(key: str, text: str | None) -> str | None:
    """Why a member has no effect, though it seems meant for us. `text` is a string's value."""
    if key == "storage":
        return None if text in get_args(Storage) else "'storage' is neither 'inline' nor 'files'"
    if text == "files" and (hint := did_you_mean(key, ["storage"])):
        return f"{key!r} is no key of a suite{hint}"
    return _belongs_elsewhere(key)


def _belongs_elsewhere(key: str) -> str | None:
    if key in _CASE_KEYS:
        return f"{key!r} belongs in a case, not in the suite"
    if meant := _like(key, _CASE_KEYS):
        return f"{key!r} looks like {meant!r}, which belongs in a case"
    if key in OPTION_NAMES:
        return f'{key!r} belongs in "datasets", under the name of a file'
    return None


def _like(key: str, known: Iterable[str]) -> str | None:
    return next(iter(get_close_matches(key.lower(), known, cutoff=0.8)), None)
