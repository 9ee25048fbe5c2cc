"""Where a few values of a strategy changed together: what each of them does alone."""

from collections.abc import Sequence
from functools import reduce
from operator import getitem
from typing import Any

import msgspec
from msgspec.structs import replace

from pytest_wickra.compare import canonical_form
from pytest_wickra.errors import WickraError
from pytest_wickra.explain.diff import Difference, differences
from pytest_wickra.finding import Effect
from pytest_wickra.inputs import Inputs
from pytest_wickra.report.names import headline_place
from pytest_wickra.run import Engine
from pytest_wickra.suite.model import Rules
from pytest_wickra.support.paths import join_path, with_value

# Each costs a run.
MOST_RERUNS = 5


def effects_alone(
    changes: Sequence[Difference],
    old: Inputs,
    new: Inputs,
    old_report: bytes,
    engine: Engine,
    rules: Rules,
) -> list[Effect]:
    """`old` has the old strategy and today's data, and gives `old_report`.

    A change is a step into `{"strategy": ..., "capital": ...}`.
    """
    if not 2 <= len(changes) <= MOST_RERUNS or not all(map(_is_one_value, changes)):
        return []
    before, effects = msgspec.json.decode(old_report), []
    for change in changes:
        path = join_path(change.steps[1:] or change.steps)
        try:
            report = canonical_form(engine.run(_with_only(change, old, new)), rules)
        except WickraError:
            effects.append(Effect(path, "error"))
            continue
        main = min(differences(before, msgspec.json.decode(report)), key=_rank, default=None)
        effects.append(Effect(path, "moves", main.as_change()) if main else Effect(path, "nothing"))
    return effects


def _is_one_value(change: Difference) -> bool:
    return change.rows == 1 and change.what != "resized"


def _with_only(change: Difference, old: Inputs, new: Inputs) -> Inputs:
    if change.steps == ("capital",):
        return replace(old, capital=new.capital)
    _, *parents, key = change.steps
    strategy: Any = old.strategy
    parent = reduce(getitem, parents, strategy).copy()
    if change.what == "removed":
        del parent[key]
    else:
        parent[key] = change.new
    return replace(old, strategy=with_value(old.strategy, tuple(parents), parent))


def _rank(move: Difference) -> tuple[bool, bool, bool, tuple[int, ...], float]:
    """A headline figure comes first, so that the effects of several changes can be compared."""
    place = headline_place(str(move.steps[-1]))
    return move.is_noise, move.is_in_rows, place is None, place or (), -move.size
