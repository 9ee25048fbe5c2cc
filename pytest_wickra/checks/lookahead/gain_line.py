"""Finds the line of a gain that no fixed position gives, whatever the code makes it of."""

import numpy as np

from pytest_wickra.checks.lookahead.leaking_line import figures_behind
from pytest_wickra.checks.lookahead.past import rows_that_differ
from pytest_wickra.checks.lookahead.reruns import Reruns
from pytest_wickra.checks.lookahead.scenarios import Scenario
from pytest_wickra.checks.lookahead.statements import quoted
from pytest_wickra.checks.lookahead.traces import Changed, changed_values
from pytest_wickra.code.tracer import Cell, Value, numbered
from pytest_wickra.report.conventions import Floats

# Too close for a price to match a curve that bends, or for a match by chance.
_LIKENESS = 1e-6


def gain_line(
    caught: Reruns, curve: str, traced: list[Value], futures: dict[Scenario, list[Value]]
) -> list[str]:
    """The first value that goes from run to run as the curve does in the cut bar."""
    subject, data, cut = caught.real.subject, caught.real.data, caught.cut.bar
    runs = [caught.real.history, *(caught[each] for each in futures)]
    wanted = np.array([run.curves[curve][cut] for run in runs])
    others = [dict(numbered(each)) for each in futures.values()]
    for at, (key, value) in enumerate(numbered(traced)):
        for path, cell in value.cells.items():
            cells = [cell, *(each[key].cells.get(path) if key in each else None for each in others)]
            numbers = _first_that_differ(cells)
            if numbers is None or not _is_like(numbers, wanted):
                continue
            gain = Changed(value, path, cut)
            # A decision may turn in only one of the futures.
            earlier = (changed_values(traced[:at], e, data, cut + 1) for e in futures.values())
            changed = max(map(list, earlier), key=len)
            figures = figures_behind(subject, [*changed, gain], len(changed))
            return figures + quoted(subject, gain, "is the first to carry that bar's gain")
    return []


def _first_that_differ(cells: list[Cell | None]) -> Floats | None:
    """A number of each run. Of a column, that is in the first row on which the runs disagree."""
    if len(set(cells)) == 1:
        return None
    columns = []
    for cell in cells:
        if isinstance(cell, float):
            columns.append(np.array([cell]))
        elif isinstance(cell, tuple) and isinstance(cell[0], bytes):
            columns.append(np.frombuffer(cell[0]))
    if len(columns) < len(cells) or len(set(map(len, columns))) > 1:
        return None
    rows = np.concatenate([rows_that_differ(columns[0], each) for each in columns])
    return np.array(columns)[:, rows.min()] if len(rows) else None


@np.errstate(all="ignore")
def _is_like(numbers: Floats, curve: Floats) -> bool:
    """But for its scale and its level, as a return is like the equity that it leads to."""
    if len(np.unique(curve)) < 3:  # Any flag would be, so it has to be the curve itself.
        return np.array_equal(numbers, curve)
    one, other = ((each - each.min()) / np.ptp(each) for each in (numbers, curve))
    return np.allclose(one, other, rtol=0, atol=_LIKENESS)
