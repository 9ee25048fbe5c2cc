"""Traces a backtest on the real future and on another, to find the line at which a peek starts."""

import ast
import linecache
import re
from bisect import bisect_left
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from itertools import product
from operator import getitem, itemgetter
from typing import NamedTuple

import numpy as np

from pytest_wickra.checks.lookahead.data import Data
from pytest_wickra.checks.lookahead.gains import fits
from pytest_wickra.checks.lookahead.past import changes_before, differs, rows_that_differ
from pytest_wickra.checks.lookahead.reruns import Baseline, Reruns
from pytest_wickra.checks.lookahead.scenarios import DOWN, UP, Scenario
from pytest_wickra.checks.series import Steps
from pytest_wickra.checks.subject import Subject
from pytest_wickra.code.source import lines_of
from pytest_wickra.code.tracer import Cell, Tracer, Value, numbered
from pytest_wickra.errors import EngineError
from pytest_wickra.explain.words import clip, count
from pytest_wickra.report.conventions import Floats
from pytest_wickra.support.dates import in_nanoseconds
from pytest_wickra.support.secrets import without_secrets

_MOST_TRACES = 4
_MOST_FIGURES = 3
_LONGEST_LINE = 160
_TARGET = re.compile(r"""[\w.]+(\[["']\w+["']\])? = (?!\w*["'])""")
_SIMPLE_STATEMENT = ast.Assign | ast.AugAssign | ast.AnnAssign | ast.Return | ast.Expr


class _Changed(NamedTuple):
    """A value that the other future has changed."""

    value: Value
    # Within the value, such as `["close"]`.
    path: str
    # The first bar for which it differs; None for a value that has no bars.
    bar: int | None


def leaking_line(caught: Reruns) -> list[str]:
    """The first whose value for an earlier bar changes, after the figures that it reads."""
    subject, data = caught.real.subject, caught.real.data
    traced = _trace(subject, partial(subject.engine.run, data.inputs))
    for reruns, scenario in _futures(caught)[:_MOST_TRACES]:
        cut = reruns.cut.bar
        other = _trace(subject, partial(getitem, replace(reruns), scenario))
        changed = list(_changed_values(traced, other, data, cut))
        # The first of those that reach furthest: a nearer one may be honest, and shifted later.
        if dated := [(each.bar, at) for at, each in enumerate(changed) if each.bar is not None]:
            bar, at = min(dated)
            finding = f"depends on data at least {count(cut - bar, 'bar')} ahead"
            lines = _quoted(subject, changed[at], f"for {data.show_bar(bar)} {finding}")
            for figure in list(_origins(subject, changed, at))[-_MOST_FIGURES:]:
                lines = _quoted(subject, figure, "depends on the data that was changed") + lines
            return lines
    return []


def unshifted_position(caught: Reruns) -> list[str]:
    """A value that changes with the cut bar, and is multiplied by that same bar's move."""
    subject, data, cut = caught.real.subject, caught.real.data, caught.cut.bar
    traced = _trace(subject, partial(subject.engine.run, data.inputs))
    pairs = list(_unshifted_pairs(caught.real, traced))
    for scenario in list(caught.done)[:_MOST_TRACES] if pairs else ():
        other = _trace(subject, partial(getitem, replace(caught), scenario))
        changed = [each for each in _changed_values(traced, other, data, cut + 1) if each.bar]
        for (position, gain), held in product(pairs, changed):
            if _steps(held.value, held.path)[: len(position)] == position:
                return [
                    *_quoted(subject, held, f"for {data.show_bar(cut)} changes with that bar"),
                    *_quoted(subject, gain, "goes by that value times the same bar's move"),
                ]
    return []


def _unshifted_pairs(real: Baseline, traced: list[Value]) -> Iterator[tuple[Steps, _Changed]]:
    """Each gain in the order of the run, with the earlier positions that it reads unshifted."""
    columns = _columns_by_bar(traced, real.data)
    lags: dict[Steps, dict[Steps, int]] = {}
    for fit in fits({steps: each for steps, (_, each) in columns.items()}, real.data, columns):
        lags.setdefault(fit.gain, {}).setdefault(fit.position, fit.lag)
    earlier: dict[Steps, str] = {}
    for steps, (value, _) in columns.items():
        reads = _names_behind(real.subject, value.file, value.line) if steps in lags else set()
        for position, lag in lags.get(steps, {}).items():
            if lag == 0 and earlier.get(position) in reads:
                yield position, _Changed(value, steps[-1], None)
        earlier |= dict.fromkeys([steps, steps[:-1]], value.name.removesuffix("()"))


def _columns_by_bar(traced: list[Value], data: Data) -> dict[Steps, tuple[Value, Floats]]:
    """Each at the line that changed it, as that line last left it."""
    columns, latest = {}, dict[object, Cell]()
    instruments = [each.instrument for each in data.tradable]
    for value in traced:
        for path, cell in value.cells.items():
            variable = value.file, value.function, value.name, path
            is_new, latest[variable] = latest.get(variable) != cell, cell
            if not (is_new and isinstance(cell, tuple) and isinstance(cell[0], bytes)):
                continue
            numbers = np.frombuffer(cell[0])
            if len(data) // 2 < len(numbers) <= len(data):  # Rows go missing at the start.
                missing = np.full(len(data) - len(numbers), np.nan)
                columns[_steps(value, path)] = value, np.append(missing, numbers)
            elif instruments and not path and len(numbers) == len(data) * len(instruments):
                for name, column in zip(instruments, numbers.reshape(len(data), -1).T, strict=True):
                    columns[_steps(value, name)] = value, column
    return columns


def _steps(value: Value, path: str) -> Steps:
    return value.file, str(value.line), value.name, path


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


def _trace(subject: Subject, run: Callable[[], object]) -> list[Value]:
    tracer = Tracer(subject.project, in_steps=True)
    with suppress(EngineError), tracer.tracing():
        run()
    return tracer.values


def _changed_values(old: list[Value], new: list[Value], data: Data, cut: int) -> Iterator[_Changed]:
    """In the order of the run. A column counts only if it differs before the cut."""
    others = dict(numbered(new))
    for key, value in numbered(old):
        for path, cell in value.cells.items():
            cells = others[key].cells if key in others else {}
            other = cells.get(path, _without_values(cell) if cells and path else None)
            if other is None or other == cell:
                continue
            if isinstance(cell, float) and isinstance(other, float) and not differs(cell, other):
                continue
            bar = _first_other_bar(cell, other, data, cut)
            if bar is None or bar < cut:
                yield _Changed(value, path, bar)


def _without_values(cell: Cell) -> Cell | None:
    """What stands for a frame's column that the other run has dropped."""
    if isinstance(cell, tuple) and isinstance(cell[0], bytes) and cell[1]:
        return np.full_like(np.frombuffer(cell[0]), np.nan).tobytes(), cell[1]
    return None


def _first_other_bar(old: Cell, new: Cell, data: Data, cut: int) -> int | None:
    """None if the rows cannot be dated. In doubt it is a later bar, which blames nothing."""
    if not (isinstance(old, tuple) and isinstance(new, tuple)):
        return None
    (was, times), (now, other_times) = old, new
    then, later = (np.frombuffer(x) if isinstance(x, bytes) else np.array(x) for x in (was, now))
    if isinstance(was, tuple) and len(then) <= len(data) // 2 and not times:
        return None  # Such as the names of those that were chosen.
    if len(then) != len(later) or times != other_times or type(was) is not type(now):
        return cut  # Other rows were selected, as by a signal after the cut.
    # Other cells than bytes are texts, or a shifted column of booleans.
    rows = (
        rows_that_differ(then, later) if isinstance(was, bytes) else np.flatnonzero(then != later)
    )
    if not len(rows):
        return cut
    fits_bars = len(data) // 2 < len(then) <= len(data)
    if times:
        seconds, starts = np.frombuffer(times, np.int64), in_nanoseconds(data.times) // 10**9
        # Times that are not the data's own may have lost their zone, so the rows say more.
        if not fits_bars or np.isin(seconds, starts).all():
            return int(starts.searchsorted(seconds[rows].min()))
    if len(then) > len(data) and len(then) % len(data) == 0:
        # A panel, laid out by bar or by instrument.
        return int(max(rows[0] * len(data) // len(then), (rows % len(data)).min()))
    if not fits_bars:
        return None
    # Rows go missing at the start, as in a difference. But they may also run from new to old.
    may_be_reversed = rows[-1] < len(data) - cut < 4 * len(rows)
    return cut if may_be_reversed else int(rows[0]) + len(data) - len(then)


def _origins(subject: Subject, changed: list[_Changed], leak: int) -> Iterator[_Changed]:
    """A figure without bars, such as a mean of all prices, that the leak reads; and so on back."""
    # By scope. The leak may show first in a helper, and then in the line that called that.
    users: dict[object, list[Value]] = {}
    for each in {_scopes(each): each for each in reversed(changed[leak:])}.values():
        for scope in _scopes(each):
            users.setdefault(scope, []).append(each.value)
    # In a loop, what changes on the earliest round has looked furthest ahead.
    firsts: dict[object, _Changed] = {}
    for each in changed[:leak]:
        if each.bar is None:
            firsts.setdefault((each.value.file, each.value.line), each)
    reads = cache(partial(_names_behind, subject))
    for figure in reversed(firsts.values()):
        value, scopes = figure.value, _scopes(figure)
        readers = users.get(scopes["." in value.name], ())
        if any(value.name.removesuffix("()") in reads(each.file, each.line) for each in readers):
            yield figure
            for scope in scopes:
                users.setdefault(scope, []).append(value)


def _names_behind(subject: Subject, file: str, line: int) -> set[str]:
    """What a statement reads, with the conditions that it runs under and the lists that it uses."""

    def read_in(node: ast.AST) -> set[str]:
        names = (each for each in ast.walk(node) if isinstance(each, ast.Name | ast.Attribute))
        return {ast.unparse(each) for each in names if isinstance(each.ctx, ast.Load)}

    def behind(line: int) -> Iterator[str]:
        for node in nodes:
            if isinstance(node, ast.If | ast.While | _SIMPLE_STATEMENT) and line in lines_of(node):
                yield from read_in(getattr(node, "test", node))

    nodes = _nodes(subject, file)
    names = set(behind(line))
    appends = [each for each in nodes if isinstance(each, ast.Attribute) and each.attr == "append"]
    return names.union(*(behind(each.lineno) for each in appends if read_in(each.value) & names))


def _scopes(changed: _Changed) -> tuple[object, object]:
    """Where a variable can be read, and where an attribute such as `self.mean`."""
    return (changed.value.file, changed.value.function), changed.value.file


def _quoted(subject: Subject, changed: _Changed, finding: str) -> list[str]:
    value = changed.value
    source = _source(subject, value.file, value.line)
    # What is assigned here comes from the data, so it is no secret even under the name `sig`.
    target = found[0] if (found := _TARGET.match(source)) else ""
    source = clip(target + without_secrets(source.removeprefix(target)), _LONGEST_LINE)
    return [f"{value.file}:{value.line}: {value.name}{changed.path} {finding}", f"    {source}"]


def _source(subject: Subject, file: str, line: int) -> str:
    """The statement that starts there, as one line."""
    for node in _nodes(subject, file):
        if isinstance(node, _SIMPLE_STATEMENT) and node.lineno == line != node.end_lineno:
            return ast.unparse(node)
    return linecache.getline(str(subject.project / file), line).strip()


def _nodes(subject: Subject, file: str) -> list[ast.AST]:
    linecache.checkcache(path := str(subject.project / file))
    with suppress(SyntaxError):
        return list(ast.walk(ast.parse("".join(linecache.getlines(path)))))
    return []
