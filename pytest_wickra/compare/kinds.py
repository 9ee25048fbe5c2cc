"""The kind of change that a red case has, which is its headline."""

import re
from collections.abc import Iterator
from typing import Any, Literal

from pytest_wickra.compare import Comparison
from pytest_wickra.compare.change import Difference
from pytest_wickra.compare.compact import is_compact
from pytest_wickra.compare.trades import Alignment
from pytest_wickra.report import names
from pytest_wickra.report.canonical import hash_bytes
from pytest_wickra.report.exact import rounded

_RATIO = re.compile("return|ratio|factor|rate|gain.?to|ann|drawdown|pct|percent|%")

Kind = Literal[
    "extended",
    "same_report",
    "within_tolerance",
    "hash_edited",
    "expected_edited",
    "other_freeze",
    "other_exact",
    "shape",
    "fields",
    "replaced",
    "rounded_times",
    "layout",
    "noise",
    "accounting",
    "sizes",
    "trades",
    "values",
]


def kind_without_comparing(comparison: Comparison) -> Kind | None:
    """What the two checks and the lock settle by themselves."""
    frozen = comparison.expectation
    has_frozen_hash = comparison.hash == frozen.hash
    if comparison.matches:
        return "same_report" if has_frozen_hash else "within_tolerance"
    if has_frozen_hash:
        wants_compact = comparison.frozen_form != comparison.new.text
        return (
            "other_freeze"
            if is_compact(comparison.old.text) != wants_compact
            else "expected_edited"
        )
    if comparison.with_old_exact:
        is_same = hash_bytes(comparison.with_old_exact.text) == frozen.hash
        rounds_alike = rounded(comparison.old.text) == rounded(comparison.new.text)
        return "other_exact" if is_same or rounds_alike else None
    if not comparison.passed:
        return None
    if hash_bytes(frozen.text()) == frozen.hash:
        return "other_exact"  # It has its own hash, and only rounding makes it equal.
    if is_compact(comparison.old.text) and frozen.blessed_hash != comparison.hash:
        return "shape"  # A series and a list of its rows have the same digests.
    return "hash_edited"


def kind_of_change(found: list[Difference], aligned: Alignment | None, trades: str | None) -> Kind:
    """`trades` is the key of the report's trades."""
    values = [difference for difference in found if not difference.is_field]
    if all(difference.is_noise for difference in values) and _may_hide_a_change(found):
        return "replaced"
    if not values:
        return "fields"
    if all(difference.is_noise for difference in values):
        return "noise"
    if all(difference.what == "retyped" for difference in found):
        return "layout"
    if aligned is None:
        is_resized = any(each.steps == (trades,) and each.what == "resized" for each in values)
        return "trades" if is_resized else "values"
    if not aligned.trades.old == aligned.trades.new == aligned.trades.same_timing:
        return "trades"
    if aligned.starts_with_other_size:
        return "sizes"
    moves_money = any(map(_is_of_money, values))
    is_relaid = any(difference.what == "retyped" for difference in values)
    is_understood = aligned.trades.new and not aligned.has_unknown_changes and not is_relaid
    return "accounting" if moves_money and is_understood else "values"


def _is_of_money(difference: Difference) -> bool:
    """A price, a fee or a sum. A ratio can move by its formula alone, with the books the same."""
    keys = [step for step in difference.steps if isinstance(step, str)]
    is_money = any(map(names.is_money, keys)) and not names.names_time_or_count(keys[-1])
    return is_money and not difference.is_noise and not _RATIO.search(names.bare(keys[-1]))


def _may_hide_a_change(found: list[Difference]) -> bool:
    """Whether a field that went may have come back under a new name with another value."""
    fields = [each for each in found if each.is_field]
    for gone in (each for each in fields if each.what == "removed"):
        # A new field of each row cannot be the heir of a single figure.
        added = (e for e in fields if e.what == "added" and (gone.is_in_rows or not e.is_in_rows))
        new = {leaf for each in added for leaf in _leaves(each.new)}
        new_types = {type(leaf) is str for leaf in new}
        for leaf in _leaves(gone.old):
            # Of a column, only the first row is at hand.
            if (type(leaf) is str) in new_types and (gone.rows > 1 or leaf not in new):
                return True
    return False


def _leaves(value: Any) -> Iterator[Any]:
    if type(value) not in (dict, list):
        yield value
        return
    for member in value.values() if type(value) is dict else value:
        yield from _leaves(member)
