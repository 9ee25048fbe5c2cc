"""The first value in which the traces of an old and a new run differ."""

from typing import Any

import numpy as np

from pytest_wickra.code.tracer import Cell, Value, numbered
from pytest_wickra.outcome import FirstDifference
from pytest_wickra.support.secrets import without_secrets

_NOISE = 1e-12
_LONGEST_SHOWN = 40


def first_differences(
    old: list[Value], old_again: list[Value], new: list[Value]
) -> dict[tuple[str, ...], FirstDifference]:
    """By owners, in the order of the new run. Where the old runs differ, it is the clock."""
    before, again, found = dict(numbered(old)), dict(numbered(old_again)), {}
    for key, value in numbered(new):
        if value.owners in found or key not in before or key not in again:
            continue
        for path, cell in value.cells.items():
            if (then := before[key].cells.get(path)) is None or then == cell:
                continue
            is_steady = repr(then) == repr(again[key].cells.get(path))
            if is_steady and (move := _move(then, cell)):
                text = without_secrets(value.name + path + move)
                found[value.owners] = FirstDifference(value.file, value.line, text)
                break
    return found


def _move(old: Cell, new: Cell) -> str | None:
    """Such as ` on 2020-01-28, 0.5 → NaN`. None for noise."""
    if not (isinstance(old, tuple) and isinstance(new, tuple)):
        if isinstance(old, tuple) or isinstance(new, tuple):
            return " has another shape"
        is_noise = isinstance(old, float) and isinstance(new, float) and _agree(old, new)
        return None if is_noise else _arrow(old, new)
    (old_cells, old_times), (new_cells, times) = old, new
    then, now = _as_array(old_cells), _as_array(new_cells)
    if len(then) != len(now):
        return f", {len(then):,} → {len(now):,} rows"
    same = _agree(then, now) if then.dtype == now.dtype == np.float64 else then == now
    if same.all():
        return " has other times" if old_times and times and old_times != times else None
    row = int(same.argmin())
    if not times:
        return f"[{row}]{_arrow(then[row], now[row])}"
    time = np.datetime_as_string(np.frombuffer(times, "datetime64[s]")[row], "auto")
    return f" on {time}{_arrow(then[row], now[row])}"


def _as_array(cells: bytes | tuple[str, ...]) -> Any:
    return np.frombuffer(cells) if isinstance(cells, bytes) else np.array(cells, object)


def _agree(old: Any, new: Any) -> Any:
    return np.isclose(old, new, rtol=_NOISE, atol=0, equal_nan=True)


def _arrow(old: object, new: object) -> str:
    if not (isinstance(old, float) and isinstance(new, float)):
        is_short = len(f"{old}{new}") <= 2 * _LONGEST_SHOWN
        return f", {old} → {new}" if is_short else " is another text"
    digits = next((n for n in range(4, 17) if f"{old:.{n}g}" != f"{new:.{n}g}"), 17)
    return f", {old:.{digits}g} → {new:.{digits}g}".replace("nan", "NaN")
