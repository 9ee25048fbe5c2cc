"""Narrows a failure down to the columns whose future leaked."""

from collections.abc import Callable

from pytest_wickra.checks.lookahead.columns import ColumnId
from pytest_wickra.explain.words import listed

_MOST_TRIALS = 24
_FEW_COLUMNS = 6


def name_the_leak(columns: list[ColumnId], still_fails: Callable[[list[ColumnId]], bool]) -> str:
    """Leaves ever smaller groups of columns as they really are, for as long as the check fails."""
    # A bar's high and low give way to its close and its open, so those are ruled out first.
    needed = sorted(
        columns, key=lambda each: (not _is_close(each), "open" not in each.name.lower())
    )
    size, trials = len(needed), 0
    while size > 1:
        size = (size + 1) // 2 if len(needed) > _FEW_COLUMNS else 1
        for group in [needed[start : start + size] for start in range(0, len(needed), size)]:
            rest = [column for column in needed if column not in group]
            if trials == _MOST_TRIALS:
                return f"it leaks through one or more of {_listed(needed)}"
            trials += 1
            if rest and still_fails(rest):
                needed = rest
    # A close that is not enough alone has to move only for the peek to show.
    return f"it leaks through {_listed([each for each in needed if not _is_close(each)] or needed)}"


def _is_close(column: ColumnId) -> bool:
    return "close" in column.name.lower()


def _listed(columns: list[ColumnId]) -> str:
    return listed(sorted(map(str, columns)))
