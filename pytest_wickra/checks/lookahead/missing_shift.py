"""Finds the lines of a forgotten shift, where no value depends on a later bar than its own."""

from collections.abc import Iterator
from itertools import product

import numpy as np

from pytest_wickra.checks.lookahead.data import Data
from pytest_wickra.checks.lookahead.gains import fits
from pytest_wickra.checks.lookahead.reruns import Baseline, Reruns
from pytest_wickra.checks.lookahead.statements import names_behind, quoted
from pytest_wickra.checks.lookahead.traces import MOST_TRACES, Changed, changed_values, trace_future
from pytest_wickra.checks.series import Steps
from pytest_wickra.code.tracer import Cell, Value
from pytest_wickra.report.conventions import Floats


def unshifted_position(caught: Reruns, traced: list[Value]) -> list[str]:
    """A value that changes with the cut bar, and is multiplied by that same bar's move."""
    subject, data, cut = caught.real.subject, caught.real.data, caught.cut.bar
    pairs = list(_unshifted_pairs(caught.real, traced))
    for scenario in list(caught.done)[:MOST_TRACES] if pairs else ():
        other = trace_future(caught, scenario)
        changed = [each for each in changed_values(traced, other, data, cut + 1) if each.bar]
        for (position, gain), held in product(pairs, changed):
            if _steps(held.value, held.path)[: len(position)] == position:
                return [
                    *quoted(subject, held, f"for {data.show_bar(cut)} changes with that bar"),
                    *quoted(subject, gain, "goes by that value times the same bar's move"),
                ]
    return []


def _unshifted_pairs(real: Baseline, traced: list[Value]) -> Iterator[tuple[Steps, Changed]]:
    """Each gain in the order of the run, with the earlier positions that it reads unshifted."""
    columns = _columns_by_bar(traced, real.data)
    lags: dict[Steps, dict[Steps, int]] = {}
    for fit in fits({steps: each for steps, (_, each) in columns.items()}, real.data, columns):
        lags.setdefault(fit.gain, {}).setdefault(fit.position, fit.lag)
    earlier: dict[Steps, str] = {}
    for steps, (value, _) in columns.items():
        reads = names_behind(real.subject, value.file, value.line) if steps in lags else set()
        for position, lag in lags.get(steps, {}).items():
            if lag == 0 and earlier.get(position) in reads:
                yield position, Changed(value, steps[-1], None)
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
