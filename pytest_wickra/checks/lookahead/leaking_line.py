"""Finds the line at which a peek starts, from traces on the real future and on another."""

from bisect import bisect_left
from collections.abc import Iterator
from contextlib import suppress
from functools import cache, partial
from operator import itemgetter

from pytest_wickra.checks.lookahead.past import changes_before
from pytest_wickra.checks.lookahead.reruns import Reruns
from pytest_wickra.checks.lookahead.scenarios import DOWN, UP, Scenario
from pytest_wickra.checks.lookahead.statements import names_behind, quoted
from pytest_wickra.checks.lookahead.traces import Changed, changed_values, trace_future
from pytest_wickra.checks.subject import Subject
from pytest_wickra.code.tracer import Value
from pytest_wickra.errors import EngineError
from pytest_wickra.explain.words import count

_MOST_TRACES = 4
_MOST_FIGURES = 3


def leaking_line(caught: Reruns, traced: list[Value]) -> list[str]:
    """The first whose value for an earlier bar changes, after the figures that it reads."""
    subject, data = caught.real.subject, caught.real.data
    for reruns, scenario in _futures(caught)[:_MOST_TRACES]:
        cut = reruns.cut.bar
        other = trace_future(reruns, scenario)
        changed = list(changed_values(traced, other, data, cut))
        # The first of those that reach furthest: a nearer one may be honest, and shifted later.
        if dated := [(each.bar, at) for at, each in enumerate(changed) if each.bar is not None]:
            bar, at = min(dated)
            finding = f"depends on data at least {count(cut - bar, 'bar')} ahead"
            leak = quoted(subject, changed[at], f"for {data.show_bar(bar)} {finding}")
            return figures_behind(subject, changed, at) + leak
    return []


def figures_behind(subject: Subject, changed: list[Changed], at: int) -> list[str]:
    """Quotes the first few that lead to the value at that place, in the order of the run."""
    by_line = {(each.value.file, each.value.line): each for each in _origins(subject, changed, at)}
    figures = list(reversed(by_line.values()))[:_MOST_FIGURES]
    finding = "depends on the data that was changed"
    return [line for figure in figures for line in quoted(subject, figure, finding)]


def _futures(caught: Reruns) -> list[tuple[Reruns, Scenario]]:
    """Those first that change the report's past: at the later cut, and then furthest back."""
    # A peek is often caught on the first bars, which have too little past to show its reach.
    late_cut = caught.cut._replace(bar=len(caught.real.data) * 2 // 3)
    reach = []
    for reruns in (caught, Reruns(caught.real, late_cut)):
        for scenario in dict.fromkeys([*caught.done, UP, DOWN]):
            with suppress(EngineError):
                bars = reruns.cut.bar - _first_changed_bar(reruns, scenario)
                reach.append(((reruns.cut.bar, bars) if bars else (0, 0), (reruns, scenario)))
    return [future for _, future in sorted(reach, key=itemgetter(0), reverse=True)]


def _first_changed_bar(reruns: Reruns, scenario: Scenario) -> int:
    """In the report. That is the cut bar, if the past stays."""
    real, other = reruns.real, reruns[scenario]

    def has_changed(bar: int) -> bool:
        return any(changes_before(bar + 1, real.history, other, real.data))

    return bisect_left(range(reruns.cut.bar), True, key=has_changed)


def _origins(subject: Subject, changed: list[Changed], leak: int) -> Iterator[Changed]:
    """A figure without bars, such as a mean of all prices, that the leak reads; and so on back."""
    # By scope. The leak may show first in a helper, and then in the line that called that.
    users: dict[object, list[Value]] = {}
    for each in {_scopes(each): each for each in reversed(changed[leak:])}.values():
        for scope in _scopes(each):
            users.setdefault(scope, []).append(each.value)
    # In a loop, what changes on the earliest round has looked furthest ahead.
    firsts: dict[object, Changed] = {}
    for each in changed[:leak]:
        if each.bar is None:
            firsts.setdefault(each.value.place, each)
    reads = cache(partial(names_behind, subject))
    for figure in reversed(firsts.values()):
        value, (function, file) = figure.value, _scopes(figure)
        # An attribute such as `self.mean`, and a function's result, can be read anywhere.
        readers = users.get(function if value.name.isidentifier() else file, ())
        if any(value.name in reads(each.file, each.line) for each in readers):
            yield figure
            for scope in (function, file):
                users.setdefault(scope, []).append(value)


def _scopes(changed: Changed) -> tuple[object, object]:
    return (changed.value.file, changed.value.function), changed.value.file
