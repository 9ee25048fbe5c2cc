"""The kind of change that a red case has, which is its headline."""

import re
from collections.abc import Iterator
from typing import Any, Literal

from pytest_wickra.report import names
from pytest_wickra.report.diff.change import Difference
from pytest_wickra.report.diff.trades import Alignment

# By a name's letters alone. `pnl_sharpe` and `profit_factor` are none.
_SUM_OF_MONEY = re.compile(
    "(price|pnl|pl|profit|loss|gain|fee|comm|commission|cost|slippage|funding|cash|equity|capital"
    "|balance|value|curve|paid|total|net|gross|final|end|peak|entry|exit|fill|open|close|avg"
    "|reali[sz]ed|portfolio|s)+"
)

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
    field = next((key for key in reversed(keys) if not names.is_row_label(key)), "")
    is_sum = _SUM_OF_MONEY.fullmatch(re.sub("[^a-z%]", "", field.lower()))
    return bool(is_sum) and any(map(names.is_money, keys)) and not difference.is_noise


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
