"""Finds the few changes that give a result, among many, by trying subsets."""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from itertools import combinations
from typing import TypeVar

MOST_CAUSES = 12

_Change = TypeVar("_Change")


def narrow(
    changes: Sequence[_Change], suffices: Callable[[list[_Change]], bool]
) -> list[_Change] | None:
    """Some that suffice, given that all do and none does not. None if that takes too many.

    Each costs one bisection: the last change of the shortest sufficient prefix is needed.
    """
    needed, rest = list[_Change](), list(changes)
    while rest and len(needed) < MOST_CAUSES:
        length = bisect_left(
            range(len(rest)), True, lo=1, key=lambda n: suffices(rest[:n] + needed)
        )
        *rest, last = rest[:length]
        needed.insert(0, last)
        # Those found before may only have mended a prefix that could not run.
        for found in [last], needed:
            if suffices(found):
                return found
    return None


def shrink(
    needed: list[_Change],
    suffices: Callable[[list[_Change]], bool],
    is_addition: Callable[[_Change], bool],
) -> list[_Change]:
    """Without those that it can spare: singly, or as a few that only cancel or mend each other."""
    largest = 3 if len(needed) <= MOST_CAUSES // 2 else 1
    for size in range(1, min(largest, len(needed) - 1) + 1):
        for spared in combinations(needed, size):
            others = [change for change in needed if change not in spared]
            # Additions that nothing uses go one by one, so their many groups need no try.
            if sum(map(is_addition, spared)) <= 1 and suffices(others):
                return shrink(others, suffices, is_addition)
    return needed
