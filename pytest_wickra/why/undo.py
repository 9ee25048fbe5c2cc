"""Reruns a red case in a copy of the project, with edits to code, files or packages undone."""

import math
from collections.abc import Collection

from pytest_wickra.explain.search import Search
from pytest_wickra.outcome import Gives, Outcome
from pytest_wickra.report.diff.change import Change
from pytest_wickra.why.edits import Edit, in_bundles
from pytest_wickra.why.past import Past
from pytest_wickra.why.reruns import Reruns

_NOISE = 1e-9


class InCopy(Search[Edit, Outcome]):
    """For the first of `cases`. The others are still to come, and so share its reruns."""

    def __init__(self, past: Past, cases: list[Outcome], reruns: Reruns) -> None:
        super().__init__(past.edits)
        self.past, self.cases, self._reruns = past, cases, reruns

    def without(self, undone: Collection[Edit], is_probe: bool = False) -> Outcome:
        cases = self.cases[:1] if is_probe else self.cases
        return self._reruns.outcome(self.past, {*undone}, cases)

    def gives(self, result: Outcome) -> Gives:
        if result.status == "error":
            return "error"
        if result.passed:
            return "frozen"
        return "new" if self.is_alike(result, self.cases[0]) else "other"

    def is_alike(self, one: Outcome, other: Outcome) -> bool:
        """The same report, but for the noise or the tolerance that a harmless edit may use up."""
        if one.status == "error" or one.passed != other.passed:
            return False
        moves = [sorted(each.diff.moves, key=lambda move: move.path) for each in (one, other)]
        has_same_moves = len(moves[0]) == len(moves[1]) > 0 and all(map(_is_same_move, *moves))
        shapes = [(each.diff.fields, [f.layout for f in each.diff.frames]) for each in (one, other)]
        return one.hash == other.hash or (has_same_moves and shapes[0] == shapes[1])

    def bundles(self, changes: list[Edit]) -> list[list[Edit]]:
        return in_bundles(changes)

    def is_addition(self, change: Edit) -> bool:
        return change.is_addition

    def alone(self, edit: Edit, imports: list[Edit]) -> Outcome | None:
        """What it gives by itself, or with imports that serve it. None if it needs other causes."""
        tries = map(self.with_only, ([edit], [edit, *imports]))
        return next((each for each in tries if self.gives(each) in ("new", "other")), None)


def _is_same_move(one: Change, other: Change) -> bool:
    if (one.path, one.what) != (other.path, other.what):
        return False
    if type(one.new) is type(other.new) is float:
        return math.isclose(one.new, other.new, rel_tol=_NOISE)
    return bool(one.new == other.new)
