"""What a report says was held at each bar, in units or as weights."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from pytest_wickra.report import names
from pytest_wickra.report.conventions import Floats
from pytest_wickra.report.timeline import NO_BAR, Timeline
from pytest_wickra.report.trades import as_floats


@dataclass(frozen=True)
class Positions:
    key: str
    # By instrument, or under "" for a lone series. NaN at bars that the report leaves out.
    # An instrument that was never held may be missing.
    by_bar: dict[str, Floats]


def read_positions(key: str, stated: Any, timeline: Timeline) -> Positions | None:
    """From one series, a series per instrument, or rows in the wide or the long form."""
    if type(stated) is list and stated and set(map(type, stated)) == {dict}:
        columns = _from_rows(stated, timeline)
    elif type(stated) is dict and not all(map(names.is_row_label, stated)):
        columns = {name: _from_series(series, timeline) for name, series in stated.items()}
    else:
        columns = {"": _from_series(stated, timeline)}
    placed = {name: column for name, column in columns.items() if column is not None}
    return Positions(key, placed) if placed else None


def _from_series(series: Any, timeline: Timeline) -> Floats | None:
    if type(series) is dict:
        return _placed(list(series), list(series.values()), timeline)
    return _placed(None, series, timeline) if type(series) is list else None


def _from_rows(rows: list[dict[str, Any]], timeline: Timeline) -> dict[str, Floats | None]:
    keys: set[str] = set().union(*rows)
    time_key = names.find_key(keys, names.FILL_TIME)
    name_key = names.find_key(keys, names.INSTRUMENT)
    times = [row.get(time_key) for row in rows] if time_key else None
    if name_key is None:
        instruments = sorted(keys - {time_key})
        return {
            name: _placed(times, [row.get(name) for row in rows], timeline) for name in instruments
        }
    size_key = names.find_key(keys, (*names.SIZE, "amount", "position", "weight"))
    if time_key is None or size_key is None:
        return {}
    # In the long form, an instrument that has no row at a listed time is not held.
    held: dict[str, dict[str, Any]] = {}
    nothing = dict.fromkeys(map(str, times or ()), 0.0)
    for row in rows:
        name = str(row.get(name_key))
        if name not in held:
            held[name] = dict(nothing)
        held[name][str(row.get(time_key))] = row.get(size_key)
    return {name: _from_series(series, timeline) for name, series in held.items()}


def _placed(times: list[Any] | None, values: list[Any], timeline: Timeline) -> Floats | None:
    numbers = as_floats(values)
    if np.isnan(numbers).all():
        return None
    if times is None:
        return numbers if len(numbers) == len(timeline) else None
    bars = timeline.bars_at(times)
    is_placed = (bars != NO_BAR) & (bars < len(timeline))
    placed = np.full(len(timeline), np.nan)
    placed[bars[is_placed]] = numbers[is_placed]
    return placed if is_placed.any() else None
