"""Finds the lines of a forgotten shift, where no value depends on a later bar than its own."""

from collections.abc import Iterable, Iterator
from itertools import product

import numpy as np

from pytest_wickra.checks.lookahead.data import Data
from pytest_wickra.checks.lookahead.gain_line import gain_line
from pytest_wickra.checks.lookahead.gains import fits
from pytest_wickra.checks.lookahead.reruns import Baseline, Reruns
from pytest_wickra.checks.lookahead.statements import names_behind, quoted
from pytest_wickra.checks.lookahead.traces import Changed, as_column, changed_values, trace_future
from pytest_wickra.checks.series import Steps
from pytest_wickra.code.tracer import Cell, Value
from pytest_wickra.report.conventions import Floats


def missing_shift(caught: Reruns, traced: list[Value], curve: str | None) -> list[str]:
    """`curve` is the one that no fixed position gives, if the peek has shown in one."""
    pairs = list(_unshifted_pairs(caught.real, traced))
    if not pairs and not curve:
        return []
    # The first two span the bar, and the last have shown the peek.
    done = list(caught.done)
    futures = {each: trace_future(caught, each) for each in dict.fromkeys(done[:2] + done[-2:])}
    lines = _unshifted_position(caught, traced, futures.values(), pairs)
    return lines or (gain_line(caught, curve, traced, futures) if curve else [])


def _unshifted_position(
    caught: Reruns,
    traced: list[Value],
    futures: Iterable[list[Value]],
    pairs: list[tuple[Steps, Changed]],
) -> list[str]:
    """A value that changes with the cut bar, and is multiplied by that same bar's move."""
    subject, data, cut = caught.real.subject, caught.real.data, caught.cut.bar
    for other in futures if pairs else ():
        changed = [each for each in changed_values(traced, other, data, cut + 1) if each.bar]
        for (position, gain), held in product(pairs, changed):
            if _steps(held.value, held.path)[: len(position)] == position:
                finding = f"for {data.show_bar(cut)} changes with that bar"
                return [
                    *quoted(subject, _where_it_is_set(held, changed), finding),
                    *quoted(subject, gain, "goes by that value times the same bar's move"),
                ]
    return []


def _where_it_is_set(held: Changed, changed: list[Changed]) -> Changed:
    """A frame's column is set in one line, and then handed on with its frame."""
    path, cell = held.path, held.value.cells[held.path]
    copies = (each for each in changed if each.path == path and each.value.cells[path] == cell)
    return next(copies) if path else held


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
    # The columns of a matrix are taken to be in the data's order.
    instruments = {f"[:, {at}]": each.instrument for at, each in enumerate(data.tradable)}
    for value in traced:
        for path, cell in value.cells.items():
            variable = value.file, value.function, value.name, path
            is_new, latest[variable] = latest.get(variable) != cell, cell
            if not is_new:
                continue
            numbers = as_column(cell)
            if len(data) // 2 < len(numbers) <= len(data):  # Rows go missing at the start.
                missing = np.full(len(data) - len(numbers), np.nan)
                steps = _steps(value, instruments.get(path, path))
                columns[steps] = value, np.append(missing, numbers)
    return columns


def _steps(value: Value, path: str) -> Steps:
    return value.file, str(value.line), value.name, path
