"""Traces a backtest, and finds the values that differ between two of its runs."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from pytest_wickra.checks.lookahead.data import Data
from pytest_wickra.checks.lookahead.past import differs, rows_that_differ
from pytest_wickra.checks.lookahead.reruns import Baseline, Reruns
from pytest_wickra.checks.lookahead.scenarios import Scenario
from pytest_wickra.checks.subject import Subject
from pytest_wickra.code.tracer import Cell, Tracer, Value, numbered
from pytest_wickra.errors import EngineError
from pytest_wickra.report.conventions import Floats
from pytest_wickra.support.dates import in_nanoseconds

# A wider array may be a multiple of the bars by chance.
_FEW_COLUMNS = 10
# A growing window has more lengths than this.
_FEW_ROUNDS = 5


class Changed(NamedTuple):
    """A value that the other future has changed."""

    value: Value
    # Within the value, such as `["close"]`.
    path: str
    # The first bar for which it differs; None for a value that has no bars.
    bar: int | None


def trace_real(real: Baseline) -> list[Value]:
    return _trace(real.subject, lambda: real.subject.engine.run(real.data.inputs))


def trace_future(reruns: Reruns, scenario: Scenario) -> list[Value]:
    # `reruns` would answer from its cache, and leave no trace. A copy starts without one.
    return _trace(reruns.real.subject, lambda: replace(reruns)[scenario])


def _trace(subject: Subject, run: Callable[[], object]) -> list[Value]:
    tracer = Tracer(subject.project, in_steps=True)
    with suppress(EngineError), tracer.tracing():
        run()
    return tracer.values


def changed_values(old: list[Value], new: list[Value], data: Data, cut: int) -> Iterator[Changed]:
    """In the order of the run. A column counts only if it differs before the cut."""
    others, windows = dict(numbered(new)), _windows(old, data)
    for key, value in numbered(old):
        for path, cell in value.cells.items():
            cells = others[key].cells if key in others else {}
            other = cells.get(path, _without_values(cell) if cells and path else None)
            if other is None or other == cell:
                continue
            if isinstance(cell, float) and isinstance(other, float) and not differs(cell, other):
                continue
            bar = _first_other_bar(cell, other, data, cut)
            # A window is there for one round of a loop, and only its own times can date it.
            if isinstance(cell, tuple) and value.place in windows:
                bar = bar if cell[1] and bar is not None and bar < cut else None
            if bar is None or bar < cut:
                yield Changed(value, path, bar)


def as_column(cell: Cell | None) -> Floats:
    """Empty for what is no number."""
    if isinstance(cell, tuple) and isinstance(cell[0], bytes):
        return np.frombuffer(cell[0])
    return np.array([cell] if isinstance(cell, float) else [])


def _windows(traced: list[Value], data: Data) -> set[tuple[str, int, str]]:
    """The variables that get a few rows again and again, or ever more of them."""
    lengths: dict[tuple[str, int, str], list[int]] = {}
    for value in traced:
        cell = next(iter(value.cells.values()), None)
        if isinstance(cell, tuple):
            rows = len(np.frombuffer(cell[0]) if isinstance(cell[0], bytes) else cell[0])
            lengths.setdefault(value.place, []).append(rows)
    return {place for place, rows in lengths.items() if _is_window(rows, data)}


def _is_window(lengths: list[int], data: Data) -> bool:
    # A helper's values have many lengths too, as for tickers with other histories, but in no order.
    grows = len(set(lengths)) > _FEW_ROUNDS and np.mean(np.diff(lengths) >= 0) > 0.9
    return bool(grows) or (len(lengths) > 2 and max(lengths) <= len(data) // 2)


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
    width, rest = divmod(len(then), len(data))
    if not rest and (1 < width <= _FEW_COLUMNS or 1 < width == len(data.tradable or data.signals)):
        # A panel, laid out by bar or by instrument.
        return int(max(rows[0] * len(data) // len(then), (rows % len(data)).min()))
    if not fits_bars:
        return None
    # Rows go missing at the start, as in a difference. But they may also run from new to old.
    may_be_reversed = rows[-1] < len(data) - cut < 4 * len(rows)
    return cut if may_be_reversed else int(rows[0]) + len(data) - len(then)
