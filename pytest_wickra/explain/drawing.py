"""A chart in the coordinates of the page's SVG, where each plot is 1000 units wide and high."""

import datetime as dt
import math
from dataclasses import dataclass
from decimal import Decimal

import numpy as np

from pytest_wickra.explain import words
from pytest_wickra.report.diff.chart import Chart, Curve, Mark
from pytest_wickra.support.dates import show_time, ticks_per_second

_UNITS = 1000
_LANES = ("added", "removed", "retimed", "changed")

_Range = tuple[float, float]
# A position and its label.
_Ticks = list[tuple[int, str]]
_EPOCH = dt.datetime(1970, 1, 1)
_MOST_TIMES = 7
_MINUTE, _HOUR, _DAY = 60_000, 3_600_000, 86_400_000
# Steps in milliseconds, by the stretch of an ISO time that their labels show.
_STEPS = {
    (14, 23): (1, 2, 5, 10, 20, 50, 100, 200, 500),  # 13:20.250
    (11, 19): (1000, 2000, 5000, 10_000, 15_000, 30_000),  # 22:13:20
    (11, 16): tuple(count * _MINUTE for count in (1, 2, 5, 10, 15, 30)),  # 22:13
    (5, 16): tuple(count * _HOUR for count in (1, 2, 3, 6, 12)),  # 11-14 22:00
    (0, 10): tuple(count * _DAY for count in (1, 2, 4, 7, 14)),  # 2023-11-14
}
_MONTH_STEPS = (1, 2, 3, 6, *(12 * years for years in (1, 2, 5, 10, 20, 50, 100, 500, 2000)))


@dataclass(frozen=True)
class Plot:
    # The points of a polyline, by the curve's name.
    lines: dict[str, str]
    ticks: _Ticks
    low: str
    high: str


@dataclass(frozen=True)
class Drawing:
    equity: Plot
    difference: Plot | None
    # A path that marks trades, by what became of them.
    lanes: dict[str, str]
    times: _Ticks
    divergence_x: int | None

    @property
    def gutter(self) -> int:
        """The characters that the labels to the left of the plots take."""
        ticks = self.equity.ticks + (self.difference.ticks if self.difference else [])
        return max([len("removed"), *(len(label) for _, label in ticks)])


def draw(chart: Chart) -> Drawing:
    curves = {"frozen": chart.frozen, "new": chart.new}
    equity = {name: curve for name, curve in curves.items() if curve}
    ends = [curve.x[end] for curve in equity.values() for end in (0, -1)]
    span = min(ends), max(ends)
    difference = None
    if chart.difference:
        difference = _plot({"difference": chart.difference}, span, most_ticks=5, with_zero=True)
    times = time_ticks(*span)
    divergence = chart.divergence_x
    if divergence is not None and not span[0] <= divergence <= span[1]:
        divergence = None
    return Drawing(
        equity=_plot(equity, span, most_ticks=8),
        difference=difference,
        lanes={what: path for what in _LANES if (path := _lane(chart.marks, what, span))},
        times=list(zip(_placed(list(times), span), times.values(), strict=True)),
        divergence_x=None if divergence is None else _placed([divergence], span)[0],
    )


def _plot(curves: dict[str, Curve], span: _Range, most_ticks: int, with_zero: bool = False) -> Plot:
    low = min(min(curve.y) for curve in curves.values())
    high = max(max(curve.y) for curve in curves.values())
    bottom, top = (min(low, 0.0), max(high, 0.0)) if with_zero else (low, high)
    ticks = value_ticks(bottom, top, most_ticks)

    def points(curve: Curve) -> str:
        x, y = _placed(curve.x, span), _placed(curve.y, (top, bottom))
        return " ".join(map("{},{}".format, x, y))

    return Plot(
        lines={name: points(curve) for name, curve in curves.items()},
        ticks=list(zip(_placed(list(ticks), (top, bottom)), ticks.values(), strict=True)),
        low=words.value(low, digits=4),
        high=words.value(high, digits=4),
    )


def _lane(marks: list[Mark], what: str, span: _Range) -> str:
    """For each trade a stroke at its entry, and a line from there to its exit."""
    first, last = span
    marks = [m for m in marks if m.what == what and m.entry <= last and m.exit >= first]
    entries = _placed([mark.entry for mark in marks], span)
    exits = _placed([mark.exit for mark in marks], span)
    return "".join(dict.fromkeys(map("M{} 2v10m0-5H{}".format, entries, exits)))


def _placed(values: list[float], ends: _Range) -> list[int]:
    """From 0 at the first end to `_UNITS` at the second. Whole numbers keep the page small."""
    start, end = ends
    if start == end:
        return [_UNITS // 2] * len(values)
    shares = (np.clip(values, min(ends), max(ends)) - start) / (end - start)
    placed: list[int] = np.rint(shares * _UNITS).astype(int).tolist()
    return placed


def value_ticks(low: float, high: float, most: int) -> dict[float, str]:
    """Labels by value, at multiples of 1, 2 or 5 times a power of ten."""
    if low == high:
        return {low: f"{low + 0.0:,.10g}"}
    # Decimals neither overflow nor turn 0.3 into 0.30000000000000004.
    start, end = Decimal(repr(low)), Decimal(repr(high))
    least = (end - start) / most
    steps = (Decimal(digit).scaleb(least.adjusted()) for digit in (1, 2, 5, 10))
    step = next(step for step in steps if step > least).normalize()
    values = [step * n for n in range(math.ceil(start / step), math.floor(end / step) + 1)]
    is_plain = -7 < step.adjusted() < 10
    return {
        float(value): f"{value:,f}" if is_plain else f"{value.normalize():g}" for value in values
    }


def time_ticks(first: float, last: float) -> dict[float, str]:
    """Labels in UTC by time, in the unit of `first` and `last`."""
    largest = max(first, last, key=abs)
    if show_time(int(largest)).startswith("time"):  # Bar numbers, most likely.
        return value_ticks(first, last, _MOST_TIMES)
    per_second = ticks_per_second(largest)
    try:
        labels = _dates(first * 1000 / per_second, last * 1000 / per_second)
    except (OverflowError, ValueError):  # Beyond the calendar.
        return value_ticks(first, last, _MOST_TIMES)
    return {millisecond * per_second / 1000: label for millisecond, label in labels.items()}


def _dates(first: float, last: float) -> dict[float, str]:
    """In milliseconds since 1970."""
    for (start, end), steps in _STEPS.items():
        for step in steps:
            if last - first < step * _MOST_TIMES:
                times = range(math.ceil(first / step) * step, math.floor(last) + 1, step)
                texts = {time: _moment(time).isoformat(" ", "milliseconds") for time in times}
                return {time: text[start:end] for time, text in texts.items()}
    return _months(first, last)


def _months(first: float, last: float) -> dict[float, str]:
    start, end = (moment.year * 12 + moment.month - 1 for moment in map(_moment, (first, last)))
    step = next(step for step in _MONTH_STEPS if end - start < step * _MOST_TIMES)
    labels = {}
    for month in range(math.ceil(start / step) * step, end + 1, step):
        moment = dt.datetime(month // 12, month % 12 + 1, 1)
        if (time := (moment - _EPOCH).total_seconds() * 1000) >= first:
            labels[time] = moment.isoformat()[: 7 if step < 12 else 4]
    return labels


def _moment(milliseconds: float) -> dt.datetime:
    return _EPOCH + dt.timedelta(milliseconds=milliseconds)
