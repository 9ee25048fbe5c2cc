"""Narrows a peek down by further reruns, and says no more of it than those have shown."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np

from pytest_wickra.checks.lookahead.columns import ColumnId
from pytest_wickra.checks.lookahead.exposure import NO_FIXED_POSITION
from pytest_wickra.checks.lookahead.leaking_line import leaking_line, unshifted_position
from pytest_wickra.checks.lookahead.past import changes_before
from pytest_wickra.checks.lookahead.reruns import (
    Baseline,
    Reruns,
    past_that_changes,
    past_that_knows_survivors,
)
from pytest_wickra.checks.lookahead.scenarios import Cut
from pytest_wickra.errors import CannotCheck, EngineError
from pytest_wickra.explain.words import listed

# From the reruns of a cut to what they show of a peek.
Rule: TypeAlias = Callable[[Reruns], Iterator[str]]

_MOST_LATER_CUTS = 4
_MOST_TRIALS = 24
_FEW_COLUMNS = 6
_LINE_NOT_KNOWN = "the line is not known: no traced value for an earlier bar was seen to change"
# Over so many bars of a flat market, fees move an account by less than this share of its usual.
_FLAT_BARS, _FEES = 5, 0.2


@dataclass(frozen=True)
class Peek:
    text: str
    rule: Rule
    reruns: Reruns


def find_peek(rule: Rule, reruns: Reruns) -> Peek | None:
    """A scenario on which the backtest raises shows nothing. `reruns` keeps the error."""
    with suppress(EngineError):
        for text in rule(reruns):
            return Peek(text, rule, reruns)
    return None


def explain(peek: Peek, is_in_cut_bar: bool, later_cuts: list[Cut]) -> str:
    if not _repeats(real := peek.reruns.real):
        return (
            "two runs on the same data give different reports, so a peek cannot be told from "
            "chance; see the check `repeat`"
        )
    if is_in_cut_bar:
        peek = _own_bar_or_later(peek, later_cuts)
        is_in_cut_bar = peek.rule is not past_that_changes
        if is_in_cut_bar and real.other_curves.may_be_signal and not _rests_with_the_market(real):
            raise CannotCheck(
                f"{listed([*real.history.curves])} follows its own bar, as a position may and the "
                'equity must not; name what the function returns, as in {"equity": curve}'
            )
    elif not peek.reruns.cut.keeps_open:
        # If less has to change for it to show, that says more about the peek.
        peek = find_peek(peek.rule, peek.reruns.keeping_the_open()) or peek
    text, places = peek.text, []
    if real.subject.engine.runs_user_code:
        places = leaking_line(peek.reruns)
    # A value that looks further ahead is not mended by another shift.
    if text.endswith(NO_FIXED_POSITION) and not places:
        text += " (is a shift missing?)"
    if real.subject.engine.runs_user_code and not places:
        places = (is_in_cut_bar and unshifted_position(peek.reruns)) or [_LINE_NOT_KNOWN]
    lines = [f"the past depends on the future: {text}", _what_changed(peek), *places]
    # Any instrument that goes missing shows a choice of the survivors.
    return "\n".join(lines if peek.rule is past_that_knows_survivors else [*lines, _leak(peek)])


def _repeats(real: Baseline) -> bool:
    data, again = real.data, real.rerun({}, len(real.data))
    return not any(changes_before(len(data), real.history, again, data))


def _rests_with_the_market(real: Baseline) -> bool:
    """The report's one series does so if it is the account. An indicator's window moves on."""
    [name] = real.history.curves
    bars, gains = real.history.gains(name)
    start = int(bars[1:][gains != 0][np.count_nonzero(gains) // 2])
    with suppress(EngineError, KeyError):
        bars, flat = real.rerun(real.data.flat_from(start), len(real.data)).gains(name)
        left = np.abs(flat[bars[1:] >= start][:_FLAT_BARS])
        return len(left) > 0 and bool(left.mean() < _FEES * np.abs(gains[gains != 0]).mean())
    return False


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
