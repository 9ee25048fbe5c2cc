"""The periods and the clocks of two lists of fills, and the window under which they match."""

import re
from dataclasses import replace

import numpy as np

from pytest_wickra.data.times import DAY_MICROS, MICROS, Integers
from pytest_wickra.errors import DatasetError
from pytest_wickra.fills import FillList
from pytest_wickra.fills.match import as_orders, comparable_times, match, nearest
from pytest_wickra.support.dates import show_nanoseconds

_HOUR = 3600 * MICROS
_SHIFTS = [hours * _HOUR for hours in range(1, 15)]
_SHIFTS += [int(hours * _HOUR) for hours in (3.5, 4.5, 5.5, 5.75, 6.5, 9.5, 10.5)]
_WINDOWS = "1s 2s 5s 10s 30s 1m 90s 2m 5m 10m 15m 30m 1h 2h 4h 12h 1d 2d 3d 4d 7d".split()  # noqa: SIM905
_UNITS = {"ms": 1000, "s": MICROS, "m": 60 * MICROS, "h": _HOUR, "d": DAY_MICROS}
_SPAN = re.compile(r"([0-9]{1,12}(?:\.[0-9]+)?) ?(ms|s(?:ec)?|m(?:in)?|h|d)")
# Two fills that are this near are on the same clock.
_NEAR = 15 * 60 * MICROS
_SAMPLED = 1000

_Both = tuple[FillList, FillList]


def parse_window(text: str) -> int:
    """Microseconds, from `90s` or `1h30m`."""
    parts = _SPAN.findall(lowered := text.lower())
    if text != "0" and (not parts or _SPAN.sub("", lowered).strip()):
        raise DatasetError(f"--within takes a time such as 500ms, 90s, 5m, 2h or 1d, not {text!r}")
    micros = sum(float(count) * _UNITS.get(unit, _UNITS[unit[0]]) for count, unit in parts)
    return round(min(micros, 2.0**60))


def in_shared_period(a: FillList, b: FillList, within: int) -> _Both:
    if not len(a) or not len(b):
        return a, b
    times_a, times_b = comparable_times(a, b)
    start = max(times_a.min(), times_b.min()) - within
    end = min(times_a.max(), times_b.max()) + within
    return a.take((start <= times_a) & (times_a <= end)), b.take(
        (start <= times_b) & (times_b <= end)
    )


def note_on_periods(a: FillList, b: FillList, within: int) -> list[str]:
    """One fill more at an end is no other period, and neither is a delay."""
    shared = in_shared_period(a, b, max(within, _NEAR))
    outside = [len(own) - len(part) for own, part in zip((a, b), shared, strict=True)]
    sides = zip(outside, (a, b), strict=True)
    if not any(count and count >= min(len(own), max(2, len(own) / 10)) for count, own in sides):
        return []
    spans = [
        " to ".join(_shown(own, t) for t in (own.time.min(), own.time.max())) for own in (a, b)
    ]
    cause = f"The sides cover other periods: A {spans[0]}, and B {spans[1]}."
    if not all(map(len, shared)):
        return [f"{cause} They do not overlap."]
    counts = f"{outside[0]:,} of A's fills and {outside[1]:,} of B's lie outside the other's"
    return [f"{cause} {counts}; --overlap leaves those out."]


def _shown(fills: FillList, time: int) -> str:
    return show_nanoseconds(int(time) // MICROS * 10**9, "UTC" if fills.zone else "")


def note_on_zones(a: FillList, b: FillList, within: int) -> list[str]:
    """Times with no zone are taken as UTC beside times with one only if the fills bear that out."""
    if (a.zone is None) == (b.zone is None) or a.is_daily or b.is_daily or not len(a) * len(b):
        return []
    side, flag = ("A", "--timezone-a") if a.zone is None else ("B", "--timezone")
    shift, distances = _best_shift(a, b, within)
    could_meet = all(map(len, in_shared_period(a, b, DAY_MICROS + within)))
    is_borne_out = not shift and (distances <= max(within, _NEAR)).any()
    if is_borne_out or not could_meet or distances.min() > DAY_MICROS + within:
        return [f"{side}'s times have no zone and are read as UTC; {flag} sets another."]
    fix = f"give {flag} with their zone, such as America/New_York or UTC"
    if shift:
        fix = f"they would fit with {flag}={_offset(shift if side == 'B' else -shift)}; "
        fix += "give that, or the name of their zone if its clocks change"
    raise DatasetError(f"{side}'s times have no zone, and the other side's have one; {fix}")


def advice_on_matching(a: FillList, b: FillList, within: int, matched: int) -> list[str]:
    """The shift of zone and the window under which many more would match, as a trial shows."""
    a, b = as_orders(a), as_orders(b)
    if 2 * matched >= min(len(a), len(b)):
        return []
    shift, distances = _best_shift(a, b, within)
    windows = {name: parse_window(name) for name in _WINDOWS if parse_window(name) > within}
    # The first window that takes in nearly all that any would, or after which a long gap follows.
    counts = np.array([(distances <= each).sum() for each in (within, *windows.values())])
    later = np.maximum.reduce([counts, np.r_[counts[4:], [counts[-1]] * 4][: len(counts)]])
    at = int(((counts >= 0.9 * later) & (counts >= counts[-1] / 2)).argmax())
    name = [None, *windows][at]
    then = len(match(a, replace(b, time=b.time - shift), windows[name] if name else within).a)
    if then <= 2 * matched:
        return []
    ways = [f"with --within {name}"] if name else []
    if shift:
        hours = f"{abs(shift) / _HOUR:g} h {'ahead of' if shift > 0 else 'behind'}"
        flag = f" (--timezone={_offset(shift)}, if A's is UTC)" if b.zone is None else ""
        ways.insert(0, f"if B's time zone were {hours} A's{flag}")
    return [f"Few fills match. {then:,} would {' and '.join(ways)}."]


def _best_shift(a: FillList, b: FillList, within: int) -> tuple[int, Integers]:
    """How far B's clock seems ahead; and then, for some fills, how far the nearest partner is."""
    times_a, times_b = comparable_times(a, b)
    shifts = np.array([0] if a.is_daily or b.is_daily else [0, *_SHIFTS, *np.negative(_SHIFTS)])
    few, many, way = ((a, times_a), (b, times_b), 1)
    if len(b) < len(a):
        few, many, way = many, few, -1
    rows = np.arange(0, len(few[0]), 1 + len(few[0]) // _SAMPLED)
    shifted = (few[1][rows] + way * shifts[:, None]).ravel()
    groups = np.tile(few[0].group[rows], len(shifts))
    distances = nearest(groups, shifted, many[0].group, many[1])[1].reshape(len(shifts), -1)
    # A quantile, since some fills have no partner under any shift.
    typical = np.quantile(distances, 0.3, axis=1, method="lower")
    best = int(typical.argmin())
    is_clear = typical[best] <= max(within, _NEAR) and typical[best] < typical[0] // 4
    return (int(shifts[best]), distances[best]) if is_clear else (0, distances[0])


def _offset(micros: int) -> str:
    hours, minutes = divmod(abs(micros) // (60 * MICROS), 60)
    return f"{'-' if micros < 0 else '+'}{hours:02}:{minutes:02}"
