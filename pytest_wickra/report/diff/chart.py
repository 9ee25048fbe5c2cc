"""The equity curves of two reports, thinned for a chart, and where their trades differ."""

from typing import TypeAlias

import numpy as np
from msgspec import Struct

from pytest_wickra.report.conventions import Floats
from pytest_wickra.report.diff.trades import TradeDiff
from pytest_wickra.report.frame import RESULT, Frame
from pytest_wickra.report.names import ENTRY, EXIT
from pytest_wickra.report.trades import as_floats
from pytest_wickra.report.view import Equity, ReportView
from pytest_wickra.support.dates import show_time

_BUCKETS = 300
_Series: TypeAlias = tuple[Floats, Floats]


class Curve(Struct, frozen=True):
    x: list[float]
    y: list[float]


class Mark(Struct, frozen=True):
    """A trade that differs, on the chart's time axis."""

    what: str
    entry: float
    exit: float


class Chart(Struct, frozen=True):
    frozen: Curve | None
    new: Curve
    difference: Curve | None
    divergence_x: float | None
    first_label: str
    last_label: str
    marks: list[Mark] = []


def make_chart(
    old: ReportView | None,
    new: ReportView,
    diverges_at: int | None,
    trades: TradeDiff | None = None,
) -> Chart | None:
    """None if the new report has no equity curve. A compact case has no frozen one to draw."""
    frozen, fresh = _points(old) if old else None, _points(new)
    if fresh is None:
        return None
    ends = [int(end) for times, _ in filter(None, (frozen, fresh)) for end in times[[0, -1]]]
    return Chart(
        frozen=frozen and _thin(frozen),
        new=_thin(fresh),
        difference=frozen and _difference(frozen, fresh),
        divergence_x=None if diverges_at is None else float(diverges_at),
        first_label=show_time(min(ends), new.zone),
        last_label=show_time(max(ends), new.zone),
        marks=_marks(old, new, trades) if old and trades else [],
    )


def _difference(frozen: _Series, fresh: _Series) -> Curve | None:
    """At the times that both have."""
    if np.array_equal(frozen[0], fresh[0]):  # As a rule they are, and matching takes much memory.
        return _thin((fresh[0], fresh[1] - frozen[1]))
    times, in_frozen, in_fresh = np.intersect1d(frozen[0], fresh[0], return_indices=True)
    return _thin((times, fresh[1][in_fresh] - frozen[1][in_frozen])) if len(times) else None


def _marks(old: ReportView, new: ReportView, trades: TradeDiff) -> list[Mark]:
    if old.trades is None or new.trades is None:
        return []
    in_old, in_new = ((each.times(ENTRY), each.times(EXIT)) for each in (old.trades, new.trades))
    marks = []
    for trade in trades.first:
        entries, exits = in_old if trade.what == "removed" else in_new
        entry, left = entries[trade.number - 1], exits[trade.number - 1]
        if entry is not None:
            marks.append(Mark(trade.what, float(entry), float(entry if left is None else left)))
    return marks


def _curve_of_lone_frame(view: ReportView) -> Equity | None:
    frame = view.tree.get(RESULT)
    if type(frame) is not Frame or (curve := frame.curve(RESULT)) is None:
        return None
    times = view.timeline.of_nanoseconds(frame.time.bits).tolist() if frame.time else None
    return Equity(times, curve.values)


def _points(view: ReportView) -> _Series | None:
    if (equity := view.equity or _curve_of_lone_frame(view)) is None:
        return None
    times, y = equity
    if times is None:  # The curve ends with the candles.
        count = min(len(y), len(view.timeline))
        x, y = view.timeline.times[len(view.timeline) - count :].astype(float), y[len(y) - count :]
    else:
        is_as_in_candles = view.timeline.parse(times[0]) == times[0]
        x = as_floats(times if is_as_in_candles else list(map(view.timeline.parse, times)))
    drawable = (np.abs(x) < 2**63) & (np.abs(y) < 1e300)
    order = np.argsort(x[drawable], kind="stable")
    return (x[drawable][order], y[drawable][order]) if drawable.any() else None


def _thin(series: _Series) -> Curve:
    """Keep the lowest and the highest point of each bucket, so that no spike is lost."""
    x, y = series
    kept = {0, len(y) - 1}
    size = -(-len(y) // _BUCKETS)
    for start in range(0, len(y), size):
        bucket = y[start : start + size]
        kept |= {start + int(bucket.argmin()), start + int(bucket.argmax())}
    return Curve(x[sorted(kept)].tolist(), y[sorted(kept)].tolist())
