"""A chart in the coordinates of the page's SVG, where each plot is 1000 units wide and high."""

from dataclasses import dataclass

import numpy as np

from pytest_wickra.explain import words
from pytest_wickra.explain.axes import time_ticks, value_ticks
from pytest_wickra.report.diff.chart import Chart, Curve, Mark

_UNITS = 1000
_LANES = ("added", "removed", "retimed", "changed")

_Range = tuple[float, float]
# A position and its label.
_Ticks = list[tuple[int, str]]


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
