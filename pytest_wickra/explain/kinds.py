"""The kind of change that a red case has, which is its headline."""

from typing import Any

from pytest_wickra.compare import Comparison
from pytest_wickra.compare.compact import BLOCKS
from pytest_wickra.explain.diff import Difference
from pytest_wickra.explain.trades import Alignment
from pytest_wickra.finding import Kind
from pytest_wickra.report.canonical import hash_bytes
from pytest_wickra.report.exact import rounded


def is_compact(comparison: Comparison) -> bool:
    """Whether the stored report has digests in place of an array."""
    return b'"%b":' % BLOCKS.encode() in comparison.expected


def has_other_exact(comparison: Comparison) -> bool:
    provenance = comparison.expectation.provenance
    return provenance is not None and provenance.exact != comparison.rules.exact


def kind_without_comparing(comparison: Comparison) -> Kind | None:
    """What the two checks and the lock settle by themselves."""
    frozen = comparison.expectation
    has_frozen_hash = comparison.hash == frozen.hash
    if comparison.matches:
        return "same_report" if has_frozen_hash else "within_tolerance"
    if has_frozen_hash:
        wants_compact = comparison.frozen_form != comparison.canonical
        return "other_freeze" if is_compact(comparison) != wants_compact else "expected_edited"
    if has_other_exact(comparison):
        is_same = rounded(comparison.expected) == rounded(comparison.canonical)
        return "other_exact" if is_same or is_compact(comparison) else None
    if not comparison.passed:
        return None
    if hash_bytes(frozen.text()) == frozen.hash:
        return "other_exact"  # It has its own hash, and only rounding makes it equal.
    if is_compact(comparison) and frozen.blessed_hash != comparison.hash:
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
    if aligned is None:
        is_resized = any(each.steps == (trades,) and each.what == "resized" for each in values)
        return "trades" if is_resized else "values"
    if not aligned.trades.old == aligned.trades.new == aligned.trades.same_timing:
        return "trades"
    if aligned.starts_with_other_size:
        return "sizes"
    moves_only_numbers = all(type(each.new) not in (str, bool) for each in values)
    return "accounting" if moves_only_numbers and aligned.trades.new else "values"


def _may_hide_a_change(found: list[Difference]) -> bool:
    """Whether a field that went may have come back under a new name with another value."""
    fields = [each for each in found if each.is_field]
    added = [each for each in fields if each.what == "added"]
    for gone in (each for each in fields if each.what == "removed"):
        like = _sort_of(gone.old), gone.is_in_rows
        heirs = [each.new for each in added if (_sort_of(each.new), each.is_in_rows) == like]
        # Of a column, only the first row is at hand.
        if heirs and (gone.rows > 1 or gone.old not in heirs):
            return True
    return False


def _sort_of(value: Any) -> type:
    return float if value is None or type(value) is int else type(value)
