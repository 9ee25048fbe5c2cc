"""The equity curves of two reports, thinned for a chart."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from pytest_wickra.candles import Candles
from pytest_wickra.dates import parse_time, show_time
from pytest_wickra.explain.finding import Chart, Curve, Divergence
from pytest_wickra.runner.compact import times_of

_BUCKETS = 300
_Series: TypeAlias = tuple[NDArray[np.float64], NDArray[np.float64]]


def make_chart(old: Any, new: Any, candles: Candles, divergence: Divergence | None) -> Chart | None:
    """None if the new report has no equity curve. A compact case has no frozen one to draw."""
    frozen, fresh = _equity(old, candles), _equity(new, candles)
    if fresh is None:
        return None
    difference = None
    if frozen is not None:
        times, in_frozen, in_fresh = np.intersect1d(frozen[0], fresh[0], return_indices=True)
        if len(times):
            difference = _thin((times, fresh[1][in_fresh] - frozen[1][in_frozen]))
    ends = [int(end) for times, _ in filter(None, (frozen, fresh)) for end in times[[0, -1]]]
    return Chart(
        frozen=frozen and _thin(frozen),
        new=_thin(fresh),
        difference=difference,
        divergence_x=float(divergence.time) if divergence else None,
        first_label=show_time(min(ends)),
        last_label=show_time(max(ends)),
    )


def _equity(report: dict[str, Any], candles: Candles) -> _Series | None:
    """Rows with a time and an equity, a number per bar, or numbers by date."""
    curve = next((v for k, v in report.items() if _is_equity(k) and type(v) in (list, dict)), None)
    if not curve:
        return None
    try:
        if type(curve) is dict:
            times, values = list(curve), list(curve.values())
        elif type(curve[0]) is dict:
            value_key = next(key for key in curve[0] if _is_equity(key) or key == "value")
            time_key = next(key for key in curve[0] if times_of({key: curve[0][key]}))
            times, values = [row[time_key] for row in curve], [row[value_key] for row in curve]
        else:
            times, values = candles.time[-len(curve) :].tolist(), curve
        if type(times[0]) is str:
            times = [parse_time(time, int(candles.time[0])) for time in times]
        x, y = np.array([times, values], dtype=np.float64)
    except (StopIteration, LookupError, TypeError, ValueError, OverflowError):
        return None  # Not a curve after all. The rest of the page does without it.
    drawable = (np.abs(x) < 2**63) & (np.abs(y) < 1e300)
    order = np.argsort(x[drawable], kind="stable")
    return (x[drawable][order], y[drawable][order]) if drawable.any() else None


def _is_equity(key: str) -> bool:
    return key.strip("_").lower() in ("equity", "equity_curve", "equitycurve")


def _thin(series: _Series) -> Curve:
    """Keep the lowest and the highest point of each bucket, so that no spike is lost."""
    x, y = series
    kept = {0, len(y) - 1}
    size = -(-len(y) // _BUCKETS)
    for start in range(0, len(y), size):
        bucket = y[start : start + size]
        kept |= {start + int(bucket.argmin()), start + int(bucket.argmax())}
    return Curve(x[sorted(kept)].tolist(), y[sorted(kept)].tolist())
