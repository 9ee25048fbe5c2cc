"""What a report says was decided at each bar: positions, signals and any other column."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from pytest_wickra.report import Report, names
from pytest_wickra.report.conventions import is_number
from pytest_wickra.report.timeline import NO_BAR, Timeline
from pytest_wickra.report.view import ReportView

_MOST_STATES = 5
_NOT_BY_BAR = (*names.TRADES, *names.FILLS, *names.ORDERS, *names.METRICS)


@dataclass(frozen=True, eq=False)
class Column:
    name: str
    # By bar, where it has one that is not NaN.
    values: dict[int, Any]
    # What stands for the others: a report may leave out what is not held.
    default: int | None = None
    # By bar, for a position.
    equity: dict[int, float] = field(default_factory=dict)
    is_from_trades: bool = False

    def at(self, bar: int) -> Any:
        return self.values.get(bar, self.default)

    @cached_property
    def usual_size(self) -> float:
        sizes = [abs(value) for value in self.values.values() if value and is_number(value)]
        return float(np.median(sizes)) if sizes else 0.0

    @property
    def switches(self) -> list[int]:
        """The bars on either side of each change, if it has only a few states."""
        if len(set(self.values.values())) > _MOST_STATES:
            return []
        pairs = pairwise(sorted(self.values))
        return [bar for pair in pairs if self.at(pair[0]) != self.at(pair[1]) for bar in pair]


def read_decisions(
    report: Report, timeline: Timeline, bars: slice | None = None
) -> dict[str, Column]:
    """By name, of a run on these `bars` of the timeline, or on all. Sums of money are left out."""
    stop = bars.stop if bars else len(timeline)
    # In the full run, a list that is much shorter than the data is of something else than bars.
    reader = _Reader(timeline, stop, fewest_rows=0 if bars else stop / 2)
    found = dict(reader.columns((), report.values))
    equity = next((found[steps] for steps in found if names.bare(steps[-1]) in names.EQUITY), {})
    columns = []
    for steps, values in found.items():
        name = "`" + ".".join(steps[1:] if steps[0] == "result" and steps[1:] else steps) + "`"
        if any(names.bare(step) in names.POSITIONS for step in steps):
            columns.append(Column(name, values, default=0, equity=equity))
        elif not any(map(names.is_result_of_trading, steps)):
            columns.append(Column(name, values))
    if bars or not columns:
        columns += _sides_held(report, timeline, bars or slice(0, stop))
    return {column.name: column for column in columns}


def with_named_levels(value: Any) -> Any:
    """Names the levels of an index of dates and instruments, as `stack()` may not have."""
    if not (type(value) is list and value and type(value[0]) is dict):
        return value
    keys = {
        "date" if names.is_row_label(label) else "instrument": key
        for key in ("level_0", "level_1")
        if type(label := value[0].get(key)) is str
    }
    renamed = {key: name for name, key in keys.items() if name not in value[0]}
    if not renamed or set(map(type, value)) != {dict}:
        return value
    return [{renamed.get(key, key): cell for key, cell in row.items()} for row in value]


_Found = Iterator[tuple[tuple[str, ...], dict[int, Any]]]


@dataclass(frozen=True)
class _Reader:
    timeline: Timeline
    # One past the last bar of the run.
    stop: int
    fewest_rows: float

    def columns(self, steps: tuple[str, ...], value: Any) -> _Found:
        if steps and names.bare(steps[-1]) in _NOT_BY_BAR:
            return
        if type(value) is dict and not (steps and value and all(map(names.is_row_label, value))):
            for key, member in value.items():
                yield from self.columns((*steps, key), member)
        elif type(value) is dict:
            yield from self._series(steps, list(value), list(value.values()))
        elif type(value) is list and set(map(type, value)) == {dict}:
            yield from self._rows(steps, with_named_levels(value))
        elif type(value) is list:
            yield from self._series(steps, None, value)

    def _rows(self, steps: tuple[str, ...], rows: list[dict[str, Any]]) -> _Found:
        time_key = names.find_key(rows[0], names.FILL_TIME)
        instrument_key = names.find_key(rows[0], names.INSTRUMENT)
        if names.find_key(rows[0], names.ENTRY):
            return  # Trades.
        by_instrument: dict[tuple[str, ...], list[dict[str, Any]]] = {}
        for row in rows:
            own = (str(row.get(instrument_key)),) if instrument_key else ()
            by_instrument.setdefault(own, []).append(row)
        for instrument, its_rows in by_instrument.items():
            times = [row.get(time_key) for row in its_rows] if time_key else None
            for key in rows[0]:
                if key != instrument_key and names.bare(key) not in (*names.FILL_TIME, "bar"):
                    cells = [row.get(key) for row in its_rows]
                    yield from self._series((*steps, *instrument, key), times, cells)

    def _series(self, steps: tuple[str, ...], times: list[Any] | None, cells: list[Any]) -> _Found:
        if {dict, list} & set(map(type, cells)):
            # A row of several values, such as the weights of all instruments.
            rows = [dict(enumerate(cell)) if type(cell) is list else cell for cell in cells]
            rows = [row if type(row) is dict else {} for row in rows]
            for key in dict.fromkeys(key for row in rows for key in row):
                yield from self._series((*steps, str(key)), times, [row.get(key) for row in rows])
            return
        is_dated = times and list(map(str, times)) != list(map(str, range(len(times))))
        bars = self.timeline.bars_at(times).tolist() if times and is_dated else []
        if not set(bars) - {NO_BAR}:
            # Without times, its last cell is that of the last bar.
            is_by_bar = self.fewest_rows <= len(cells) <= len(self.timeline) + 1
            bars = list(range(self.stop - len(cells), self.stop)) if is_by_bar else []
        values = {
            bar: cell
            for bar, cell in zip(bars, cells, strict=False)
            if 0 <= bar < self.stop and cell is not None and cell == cell
        }
        if values:
            yield steps, values


def _sides_held(report: Report, timeline: Timeline, bars: slice) -> Iterator[Column]:
    """1 or -1 from the bar of a trade's entry to that of its exit. Its size goes by the equity."""
    trades = ReportView(report.values, timeline.times[bars]).trades
    if trades is None:
        return
    held: dict[str, Any] = {}
    for at, instrument in enumerate(trades.instrument):
        sides = held.setdefault(instrument, np.zeros(bars.stop - bars.start))
        sides[trades.entry_bar[at] : trades.exit_bar[at] + 1] = -1 if trades.qty[at] < 0 else 1
    for instrument, sides in held.items():
        name = f"the side held in {instrument}" if instrument else "the side held"
        values = dict(enumerate(sides.tolist(), bars.start))
        yield Column(name, values, default=0, is_from_trades=True)
