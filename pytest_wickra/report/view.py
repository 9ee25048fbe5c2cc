"""The trades, fills, equity and metrics of any report, for explanations and checks."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import islice
from operator import itemgetter
from typing import Any, NamedTuple

import msgspec
import numpy as np

from pytest_wickra.report import names
from pytest_wickra.report.conventions import Floats
from pytest_wickra.report.fills import Fills, fills_of_trades, listed_fills, may_list_fills
from pytest_wickra.report.frame import Frame, top_of
from pytest_wickra.report.snapshot import is_summary
from pytest_wickra.report.timeline import NO_BAR, Bars, Timeline
from pytest_wickra.report.trades import Trades, as_floats

_CLOCK = re.compile(r"\d{4}-\d\d-\d\dT[\d:.]+(Z|[+-][\d:]+)?")
_MOST_KEYS_SAMPLED = 100


class Equity(NamedTuple):
    # As the report spells them; None for a bare list of numbers.
    times: list[Any] | None
    values: Floats


class ReportView:
    def __init__(self, report: dict[str, Any], bar_times: Bars | None = None) -> None:
        self.tree, self.report = report, top_of(report)
        self.timeline = Timeline(bar_times)
        # Of its trades, or else of its fills.
        self.trades_key = names.find_key(self.report, (*names.TRADES, *names.FILLS))

    @cached_property
    def zone(self) -> str:
        """That in which to show its times: empty if they have none, and UTC if in doubt."""
        zones = set(_zones_in(self.tree))
        others = zones - {"UTC"}
        return others.pop() if len(others) == 1 and zones != {"", "UTC"} else "UTC"

    @cached_property
    def trades(self) -> Trades | None:
        """None unless the report lists trades, each with the time or the bar of its entry."""
        key = names.find_key(self.report, names.TRADES)
        return self._trades_under(key) if key else None

    def _trades_under(self, key: str) -> Trades | None:
        rows = _plain(self.report[key])
        if type(rows) is not list or not set(map(type, rows)) <= {dict}:
            return None
        trades = Trades(key, rows, self.timeline)
        return trades if trades.has_entries else None

    @cached_property
    def listed_fills(self) -> Fills | None:
        """None unless the report lists fills, each with its time."""
        key = names.find_key(self.report, names.FILLS)
        return listed_fills(key, _plain(self.report[key]), self.timeline) if key else None

    @cached_property
    def fills(self) -> Fills | None:
        """Those that the report lists; failing that, the entries and exits of its trades."""
        if self.listed_fills is not None or self.trades is None:
            return self.listed_fills
        return fills_of_trades(self.trades)

    @cached_property
    def fills_by_key(self) -> dict[str, Fills | None]:
        """Of all that may list trades or fills. None where it cannot be read."""
        found: dict[str, Fills | None] = {}
        for key, rows in self.report.items():
            if names.bare(key) in names.TRADES and may_list_fills(key, rows):
                trades = self.trades if key == self.trades_key else self._trades_under(key)
                found[key] = None if trades is None else fills_of_trades(trades)
            elif names.bare(key) in names.FILLS and may_list_fills(key, rows):
                found[key] = listed_fills(key, rows, self.timeline)
        return found

    @property
    def lists_nothing_traded(self) -> bool:
        """Whether it has an empty list of trades, and no fills beside it in any form."""
        beside = [rows for key, rows in self.report.items() if names.bare(key) in names.FILLS]
        has_fills = self.fills_by_key or any(type(count) is int and count for count in beside)
        return self.trades is not None and not len(self.trades) and not has_fills

    @property
    def equity(self) -> Equity | None:
        """From rows with an equity, from numbers by date, or from a list of numbers."""
        key = names.find_key(self.report, names.EQUITY)
        curve = self.report[key] if key else None
        if type(curve) is Frame and curve.time and (found := self._equity_of_frame(curve)):
            return found
        curve = _plain(curve)
        times, values = None, curve
        if type(curve) is dict:
            times, values = list(curve), list(curve.values())
        elif type(curve) is not list or not curve:
            return None
        elif type(curve[0]) is dict:
            times, values = _column(curve, names.ROW_TIME), _column(curve, names.EQUITY_VALUE)
        if values is None or np.isnan(numbers := as_floats(values)).all():
            return None
        return Equity(times, numbers)

    def _equity_of_frame(self, frame: Frame) -> Equity | None:
        """Without a text for each time, since a curve may have millions."""
        key = names.find_key(frame.keys, names.EQUITY_VALUE)
        column = frame.columns[frame.keys.index(key) if key else -1]
        if not frame.time or column.kind != "float" or not (key or frame.is_series):
            return None
        times = self.timeline.of_nanoseconds(frame.time.bits).tolist()
        return Equity(times, column.values) if np.isfinite(column.values).any() else None

    @cached_property
    def equity_by_bar(self) -> Floats | None:
        """NaN at bars that the curve leaves out. None if it cannot be placed on the candles."""
        if (equity := self.equity) is None:
            return None
        count = len(self.timeline)
        if equity.times and (bars := self.timeline.bars_at(equity.times)).max() != NO_BAR:
            is_placed = (bars != NO_BAR) & (bars < count)
            placed = np.full(count, np.nan)
            placed[bars[is_placed]] = equity.values[is_placed]
            return placed
        # A curve may start with the capital, ahead of the first bar.
        return equity.values[-count:] if len(equity.values) - count in (0, 1) else None

    def metrics(self) -> Iterator[tuple[str, str, Any]]:
        """The path, the name and the value of each figure, at the top or in a group of metrics."""
        for key, value in self.report.items():
            if names.bare(key) in names.METRICS and type(value) is dict:
                yield from ((f"{key}.{name}", name, figure) for name, figure in value.items())
            else:
                yield key, key, value

    def time_at(self, steps: Sequence[str | int]) -> int | None:
        """The time of the row, or the dated key, that `steps` lead through."""
        value: Any = self.tree
        for step in steps:
            if type(value) is Frame and isinstance(step, int):
                return self._time_of_row(value, step)
            if isinstance(step, str):
                if (
                    names.is_row_label(step)
                    and (time := self._time_of_label(step, value)) is not None
                ):
                    return time
                value = value.get(step) if type(value) is dict else None
            elif type(value) is not list or step >= len(value):
                return None
            elif (stated := _time_of(value[step])) is not None:
                return self.timeline.parse(stated)
            elif len(value) == len(self.timeline):
                return int(self.timeline.times[step])
            else:
                value = value[step]
        return None

    def has_row_per_bar(self, steps: Sequence[str | int]) -> bool:
        """Whether the first array that `steps` lead into is as long as the candles."""
        value: Any = self.tree
        for step in steps:
            if type(value) is dict:
                value = value.get(step)
        if type(value) is Frame:
            return value.length == len(self.timeline)
        return type(value) is list and len(value) == len(self.timeline)

    def _time_of_row(self, frame: Frame, row: int) -> int | None:
        if row >= frame.length:
            return None
        cells = frame.take([row]).plain()
        if frame.is_by_label:
            return self._time_of_label(next(iter(cells)), frame)
        stated = frame.time.take([row]).plain()[0] if frame.time else _time_of(cells[0])
        if stated is None and frame.length == len(self.timeline):
            return int(self.timeline.times[row])
        return self.timeline.parse(stated)

    def _time_of_label(self, label: str, series: Any) -> int | None:
        """A number is a time within the candles, or a bar if the series ends at the last bar."""
        timeline, time = self.timeline, self.timeline.parse(label)
        if not label.isdecimal() or (time is not None and timeline.bar_at(time) is not None):
            return time
        series = _plain(series)
        bars, labels = len(timeline), series if type(series) is dict else ()
        counts_bars = str(bars - 1) in labels and str(bars) not in labels
        return (
            int(timeline.times[int(label)])
            if counts_bars and len(label) < 20 and int(label) < bars
            else None
        )


def _zones_in(part: Any) -> Iterator[str]:
    """Of the times in a report. The first row of a list speaks for the others."""
    if type(part) is Frame:
        yield from [part.time.zone] if part.time else ()
    elif type(part) is dict:
        for pair in islice(part.items(), _MOST_KEYS_SAMPLED):
            yield from (zone for each in pair for zone in _zones_in(each))
    elif type(part) is list and part:
        yield from _zones_in(part[0])
    elif type(part) is str and (clock := _CLOCK.fullmatch(part)):
        yield "UTC" if clock[1] else ""


def _plain(part: Any) -> Any:
    """A frame as rows, with None for NaN, as in a rounded report. Its summary has no rows."""
    if type(part) is Frame:
        return msgspec.json.decode(msgspec.json.encode(part.plain()))
    return None if is_summary(part) else part


def _time_of(row: Any) -> Any:
    if type(row) is not dict:
        return None
    stated = (key for key, value in row.items() if type(value) in (int, float, str))
    return row.get(names.find_key(stated, names.ROW_TIME))


def _column(rows: list[Any], wanted: Sequence[str]) -> list[Any] | None:
    try:
        return list(map(itemgetter(names.find_key(rows[0], wanted)), rows))
    except (KeyError, TypeError):
        return None
