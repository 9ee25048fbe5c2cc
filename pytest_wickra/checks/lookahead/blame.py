"""Narrows a peek down by further reruns, and says no more of it than those have shown."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import TypeAlias

from pytest_wickra.checks.lookahead.columns import ColumnId
from pytest_wickra.checks.lookahead.early_fills import fills_that_peek
from pytest_wickra.checks.lookahead.exposure import (
    NO_FIXED_POSITION,
    described_curve,
    positions_that_peek,
    positions_that_peek_in_small_moves,
)
from pytest_wickra.checks.lookahead.leaking_line import leaking_line
from pytest_wickra.checks.lookahead.missing_shift import missing_shift
from pytest_wickra.checks.lookahead.past import changes_before
from pytest_wickra.checks.lookahead.reruns import (
    Reruns,
    past_that_changes,
    past_that_knows_survivors,
)
from pytest_wickra.checks.lookahead.scenarios import Cut
from pytest_wickra.checks.lookahead.traces import trace_real
from pytest_wickra.errors import EngineError
from pytest_wickra.explain.words import listed

# From the reruns of a cut to what they show of a peek.
Rule: TypeAlias = Callable[[Reruns], Iterator[str]]

_MOST_LATER_CUTS = 4
_MOST_TRIALS = 24
_FEW_COLUMNS = 6
_LINE_NOT_KNOWN = "the line is not known: no traced variable was seen to carry the peek"
_RULES_OF_THE_CUT_BAR = (fills_that_peek, positions_that_peek, positions_that_peek_in_small_moves)


@dataclass(frozen=True)
class Peek:
    text: str
    rule: Rule
    reruns: Reruns

    @property
    def is_in_cut_bar(self) -> bool:
        return self.rule in _RULES_OF_THE_CUT_BAR


def find_peek(rule: Rule, reruns: Reruns) -> Peek | None:
    """A scenario on which the backtest raises shows nothing. `reruns` keeps the error."""
    with suppress(EngineError):
        for text in rule(reruns):
            return Peek(text, rule, reruns)
    return None


def explain(caught: Peek, later_cuts: list[Cut]) -> str:
    real, bars = caught.reruns.real, len(caught.reruns.real.data)
    if any(changes_before(bars, real.history, real.rerun({}, bars), real.data)):
        return (
            "two runs on the same data give different reports, so a peek cannot be told from "
            "chance; see the check `repeat`"
        )
    peek = _narrowed(caught, later_cuts)
    traced = trace_real(real) if real.subject.engine.runs_user_code else None
    text = peek.text
    places = [] if traced is None else leaking_line(peek.reruns, traced)
    # A value that looks further ahead is not mended by another shift.
    if not places and text.endswith(NO_FIXED_POSITION):
        text += " (is a shift missing?)"
    if not places and traced is not None:
        curve = described_curve(text, real.history)
        unshifted = missing_shift(peek.reruns, traced, curve) if peek.is_in_cut_bar else []
        places = unshifted or [_LINE_NOT_KNOWN]
    lines = [f"the past depends on the future: {text}", _what_changed(peek), *places]
    # Any instrument that goes missing shows a choice of the survivors.
    return "\n".join(lines if peek.rule is past_that_knows_survivors else [*lines, _leak(peek)])


def _narrowed(peek: Peek, later_cuts: list[Cut]) -> Peek:
    if peek.is_in_cut_bar:
        return _own_bar_or_later(peek, later_cuts)
    if peek.reruns.cut.keeps_open:
        return peek
    # If less has to change for it to show, that says more about the peek.
    return find_peek(peek.rule, peek.reruns.keeping_the_open()) or peek


def _own_bar_or_later(peek: Peek, later_cuts: list[Cut]) -> Peek:
    """A scenario changes the cut bar and all after it, and another shift mends only the first."""
    real, cut = peek.reruns.real, peek.reruns.cut
    next_bar = [Cut(cut.bar + 1, keeps_open=False)] if cut.bar + 2 < len(real.data) else []
    for later in [*next_bar, *later_cuts[:_MOST_LATER_CUTS]]:
        if found := find_peek(past_that_changes, Reruns(real, later)):
            return found
    own_bar = Reruns(real, cut, keeps_later_bars=True)
    for reruns in (own_bar.keeping_the_open(), own_bar):
        if found := find_peek(peek.rule, reruns):
            return found
    bar = real.data.show_bar(cut.bar)
    return replace(peek, text=f"what is traded or held in {bar} depends on that bar or a later one")


def _what_changed(peek: Peek) -> str:
    cut = peek.reruns.cut
    bar = peek.reruns.real.data.show_bar(cut.bar)
    if peek.rule is past_that_knows_survivors:
        return f"when some instruments have no values after {bar}"
    start = "after the open of" if cut.keeps_open else "from the start of"
    return f"when only the data {start} {bar} is changed"


def _leak(peek: Peek) -> str:
    """Leaves ever smaller groups of columns as they really are, for as long as the peek shows."""
    data = peek.reruns.real.data
    needed = sorted(data.changing_columns, key=lambda column: column not in data.closes)
    # A column without which the backtest raised has not been shown to be needed.
    unproved: set[ColumnId] = set()
    size, trials = len(needed), 0
    while size > 1:
        size = (size + 1) // 2 if len(needed) > _FEW_COLUMNS else 1
        for group in [needed[start : start + size] for start in range(0, len(needed), size)]:
            if trials == _MOST_TRIALS:
                return f"it leaks through one or more of {_listed(needed)}"
            trials += 1
            rest = [column for column in needed if column not in group]
            reruns = replace(peek.reruns, columns=rest)
            if rest and find_peek(peek.rule, reruns):
                needed = rest
            elif reruns.errors and size == 1:
                unproved.update(group)
    proved = [column for column in needed if column not in unproved]
    if not proved:
        return f"it leaks through one or more of {_listed(needed)}"
    # A close that is not enough alone has to move only for the peek to show.
    beside_closes = [column for column in proved if column not in data.closes]
    return f"it leaks through {_listed(beside_closes or proved)}"


def _listed(columns: list[ColumnId]) -> str:
    return listed(sorted(map(str, columns)))
