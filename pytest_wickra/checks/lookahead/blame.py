"""Narrows a failure down to the columns whose future leaked."""

from collections.abc import Callable

from pytest_wickra.checks.lookahead.columns import ColumnId

_MOST_TRIALS = 24


def leaking_columns(
    columns: list[ColumnId], still_fails: Callable[[list[ColumnId]], bool]
) -> list[ColumnId]:
    """Few columns that it is enough to change. Leaves out ever smaller runs of the others."""
    # A bar's high and low must give way to its close, so they stay in question the longest.
    needed = sorted(columns, key=lambda column: "close" not in column.name.lower())
    size, trials = len(needed), 0
    while size > 1:
        size = (size + 1) // 2 if len(needed) > 6 else 1
        for run in [needed[start : start + size] for start in range(0, len(needed), size)]:
            rest = [column for column in needed if column not in run]
            if rest and trials < _MOST_TRIALS:
                trials += 1
                needed = rest if still_fails(rest) else needed
    return [column for column in columns if column in needed]
