"""Finds the line of a gain that no fixed position gives, whatever the code makes it of."""

import numpy as np

from pytest_wickra.checks.lookahead.leaking_line import figures_behind
from pytest_wickra.checks.lookahead.past import rows_that_differ
from pytest_wickra.checks.lookahead.reruns import Reruns
from pytest_wickra.checks.lookahead.scenarios import Scenario
from pytest_wickra.checks.lookahead.statements import quoted
from pytest_wickra.checks.lookahead.traces import Changed, as_column, changed_values
from pytest_wickra.code.tracer import Cell, Value, numbered
from pytest_wickra.report.conventions import Floats

# From run to run, a price is further than this from a curve that bends.
_LIKENESS = 1e-6
# From bar to bar, a gain before costs follows the curve at least so closely.
_CORRELATION = 0.99


def gain_line(
    caught: Reruns, name: str, traced: list[Value], futures: dict[Scenario, list[Value]]
) -> list[str]:
    """The first value that goes with the curve of that name, from run to run and bar to bar."""
    subject, data, cut = caught.real.subject, caught.real.data, caught.cut.bar
    curve = caught.real.history.curves[name]
    by_run = np.array([curve[cut], *(caught[each].curves[name][cut] for each in futures)])
    others = [dict(numbered(each)) for each in futures.values()]
    tried: set[object] = set()
    for at, (key, value) in enumerate(numbered(traced)):
        for path, cell in value.cells.items():
            cells = [cell, *(each[key].cells.get(path) if key in each else None for each in others)]
            row, numbers = _first_that_differ(cells)
            if not _bends_alike(numbers, by_run):
                continue
            # So may a part of an indicator, such as the rises in an RSI, but not on every bar.
            if not isinstance(cell, float):
                column = as_column(cell)
            elif (variable := (value.place, path)) not in tried:
                tried.add(variable)  # A running total is alike on every later round.
                column, row = _by_round(traced, at, path)
            else:
                continue
            if not _follows(column, row, curve, cut):
                continue
            gain = Changed(value, path, cut)
            # A decision may turn in only one of the futures.
            earlier = (changed_values(traced[:at], e, data, cut + 1) for e in futures.values())
            changed = max(map(list, earlier), key=len)
            figures = figures_behind(subject, [*changed, gain], len(changed))
            return figures + quoted(subject, gain, "carries that bar's gain")
    return []


def _by_round(traced: list[Value], at: int, path: str) -> tuple[Floats, int]:
    """The numbers that a line in a loop gives, and which of them is the one at that place."""
    rounds = [number for number, each in enumerate(traced) if each.place == traced[at].place]
    cells = (traced[number].cells.get(path) for number in rounds)
    column = np.array([each if isinstance(each, float) else np.nan for each in cells])
    return column, rounds.index(at)


def _first_that_differ(cells: list[Cell | None]) -> tuple[int, Floats | None]:
    """The first row on which the runs disagree, with each run's number."""
    columns = list(map(as_column, cells)) if len(set(cells)) > 1 else []
    if len(set(map(len, columns))) != 1:
        return 0, None
    rows = np.concatenate([rows_that_differ(columns[0], each) for each in columns])
    return (int(rows.min()), np.array(columns)[:, rows.min()]) if len(rows) else (0, None)


@np.errstate(all="ignore")
def _bends_alike(numbers: Floats | None, curve: Floats) -> bool:
    """But for its scale and its level, as a return is like the equity that it leads to."""
    if numbers is None:
        return False
    one, other = ((each - each.min()) / np.ptp(each) for each in (numbers, curve))
    return np.allclose(one, other, rtol=0, atol=_LIKENESS)


@np.errstate(all="ignore")
def _follows(column: Floats, row: int, curve: Floats, cut: int) -> bool:
    """Whether it is the curve, its steps or its returns, where that row is the cut bar's."""
    stated = np.isfinite(curve)
    values, start = curve[stated], row - int(stated[:cut].sum())
    rows = start + np.arange(len(values))
    own = np.where((rows >= 0) & (rows < len(column)), column.take(rows, mode="clip"), np.nan)
    steps = np.diff(values, prepend=np.nan)
    for form in (values, steps, steps / (values - steps)):
        both = np.isfinite(own) & np.isfinite(form)
        if (
            both.sum() > len(values) // 2 > 1
            and np.corrcoef(own[both], form[both])[0, 1] > _CORRELATION
        ):
            return True
    return False
