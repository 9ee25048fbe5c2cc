"""Reruns with some changes undone, and the bisection by which `--wickra-why` finds the causes.

It knows no kind of change, and runs nothing itself. A subclass brings the way to undo some and
rerun: `explain/attribute.py` in this process, and `why/undo.py` in a copy of the project.
"""

from abc import ABC, abstractmethod
from bisect import bisect_left
from collections.abc import Callable, Collection, Sequence
from functools import partial
from itertools import chain, combinations
from typing import Generic, TypeVar

from pytest_wickra.outcome import Gives

MOST_CAUSES = 12

_Change = TypeVar("_Change")
_Result = TypeVar("_Result")


class Search(ABC, Generic[_Change, _Result]):
    """What reruns show of the changes since a bless."""

    def __init__(self, changes: Sequence[_Change]) -> None:
        self.changes = changes

    @abstractmethod
    def without(self, undone: Collection[_Change], is_probe: bool = False) -> _Result:
        """A rerun with these undone. A probe is a step of a bisection, and not worth sharing."""

    @abstractmethod
    def gives(self, result: _Result) -> Gives:
        pass

    @abstractmethod
    def is_alike(self, one: _Result, other: _Result) -> bool:
        """Whether two reruns give one report."""

    def bundles(self, changes: list[_Change]) -> list[list[_Change]]:
        """Changes that only work together are tried together."""
        return [[change] for change in changes]

    def is_addition(self, change: _Change) -> bool:
        """Whether it does nothing unless another change uses it."""
        return False

    def all_undone(self) -> _Result:
        return self.without(self.changes)

    def with_only(self, kept: Collection[_Change], is_probe: bool = False) -> _Result:
        return self.without([change for change in self.changes if change not in kept], is_probe)

    def causes(
        self, today: _Result, likely: list[list[_Change]]
    ) -> tuple[list[_Change], list[_Change]] | None:
        """The changes that give today's result; and those whose undoing gives the frozen one.

        Undoing all must give the frozen one. None if it takes more than `MOST_CAUSES`. `likely`
        has the causes of earlier searches, which are tried first, and gains those of this one.
        """
        causes, undone, target = list[_Change](), list[_Change](), today
        # Again while the others still make it red, as when either of two changes is enough.
        while self.gives(target) != "frozen":
            others = [change for change in self.changes if change not in undone]
            if not (found := self._smallest(others, target, likely)):
                return None
            if found not in likely:
                likely.append(found)
            causes += [change for change in found if change not in causes]
            # Harmless changes may need a new helper too, or not run at all without the causes.
            choices = found, [each for each in found if not self.is_addition(each)], self.changes
            for choice in filter(None, choices):
                if self.gives(target := self.without([*undone, *choice])) != "error":
                    break
            undone += [change for change in choice if change not in undone]
        return causes, undone

    def _smallest(
        self, changes: list[_Change], target: _Result, likely: list[list[_Change]]
    ) -> list[_Change]:
        def suffices(kept: Collection[_Change], is_probe: bool = False) -> bool:
            return self.is_alike(self.with_only(kept, is_probe), target)

        probe = partial(suffices, is_probe=True)
        fitting = (each for each in likely if all(change in changes for change in each))
        if (found := next(filter(suffices, fitting), None)) is None:
            bundles = narrow(self.bundles(changes), lambda some: probe(list(chain(*some))))
            found = list(chain(*bundles))
            if len(found) > len(bundles):  # A part of a bundle may do.
                found = narrow(found, probe)
        return shrink(found, suffices, self.is_addition)


def narrow(changes: Sequence[_Change], suffices: Callable[[list[_Change]], bool]) -> list[_Change]:
    """Some that suffice, given that all do and none does not. Empty if that takes too many.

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
    return []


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
