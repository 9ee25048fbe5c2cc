"""The periods and the clocks of two lists of fills, and the window under which they match."""

import re
from dataclasses import replace

import numpy as np

from pytest_wickra.data.times import DAY_MICROS, MICROS, Integers
from pytest_wickra.errors import DatasetError
from pytest_wickra.fills import FillList
from pytest_wickra.fills.gap import Counts
from pytest_wickra.fills.match import as_orders, comparable_times, match, nearest
from pytest_wickra.support.dates import show_nanoseconds

_HOUR = 3600 * MICROS
_SHIFTS = [hours * _HOUR for hours in range(1, 15)]
_SHIFTS += [int(hours * _HOUR) for hours in (3.5, 4.5, 5.5, 5.75, 6.5, 9.5, 10.5)]
_WINDOWS = "1s 2s 5s 10s 30s 1m 90s 2m 5m 10m 15m 30m 1h 2h 4h 12h 1d 2d 3d 4d 7d".split()  # noqa: SIM905
_UNITS = {"ms": 1000, "s": MICROS, "m": 60 * MICROS, "h": _HOUR, "d": DAY_MICROS}
_SPAN = re.compile(
    r"([0-9]{1,12}(?:\.[0-9]+)?) ?(ms|(?:s|sec|second|m|min|minute|h|hour|d|day)s?)(?![a-z])"
)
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
    is_in_a, is_in_b = ((start <= times) & (times <= end) for times in (times_a, times_b))
    return a.take(is_in_a), b.take(is_in_b)


def note_on_periods(a: FillList, b: FillList, within: int) -> list[str]:
    """One fill more at an end is no other period, and neither is a delay."""
    shared = in_shared_period(a, b, max(within, _NEAR))
    outside = [len(own) - len(part) for own, part in zip((a, b), shared, strict=True)]
    sides = zip(outside, (a, b), strict=True)
    if not any(count and count >= min(len(own), max(2, len(own) / 10)) for count, own in sides):
        return []
    cause = f"The sides cover other periods: A {_period(a)}, and B {_period(b)}."
    if not all(map(len, shared)):
        return [f"{cause} They do not overlap."]
    counts = f"{outside[0]:,} of A's fills and {outside[1]:,} of B's lie outside the other's"
    return [f"{cause} {counts}; --overlap leaves those out."]


def _period(fills: FillList) -> str:
    seconds = (int(time) // MICROS for time in (fills.time.min(), fills.time.max()))
    return " to ".join(show_nanoseconds(s * 10**9, "UTC" if fills.zone else "") for s in seconds)


def note_on_zones(a: FillList, b: FillList, within: int) -> list[str]:
    """Times with no zone are taken as UTC beside times with one only if the fills bear that out."""
    if (a.zone is None) == (b.zone is None) or a.is_daily or b.is_daily or not len(a) * len(b):
        return []
    side, flag = ("A", "--timezone-a") if a.zone is None else ("B", "--timezone")
    by_shift, near = _distances_by_shift(a, b), max(within, _NEAR)
    shift, distances = _best_shift(by_shift, within), by_shift[0]
    # London's clock is UTC in winter only.
    is_summer_time = np.minimum(by_shift[_HOUR], by_shift[-_HOUR])[distances > near] <= _NEAR
    has_summer_time = is_summer_time.sum() > max(1, len(is_summer_time) / 2)
    is_borne_out = not shift and not has_summer_time and (distances <= near).any()
    if is_borne_out or distances.min() > DAY_MICROS + within:
        return [f"{side}'s times have no zone and are read as UTC; {flag} sets another."]
    fix = f"give {flag} with their zone, such as America/New_York or UTC"
    if shift:
        fix = f"they would fit with {flag}={_offset(shift if side == 'B' else -shift)}; "
        fix += "give that, or the name of their zone if its clocks change"
    raise DatasetError(f"{side}'s times have no zone, and the other side's have one; {fix}")


def advice_on_matching(a: FillList, b: FillList, within: int, counts: Counts) -> list[str]:
    """The shift of zone and the window under which many more would match, as a trial shows."""
    if counts.matched >= min(counts.only_a, counts.only_b):
        return []
    by_shift = _distances_by_shift(as_orders(a), as_orders(b))
    shift = _best_shift(by_shift, within)
    window = _best_window(by_shift[shift], within)
    shifted = replace(b, time=b.time - shift)
    then = len(match(a, shifted, parse_window(window) if window else within).a)
    if then <= 2 * counts.matched:
        return []
    ways = [f"with --within {window}"] if window else []
    if shift:
        hours = f"{abs(shift) / _HOUR:g} h {'ahead of' if shift > 0 else 'behind'}"
        flag = f" (--timezone={_offset(shift)}, if A's is UTC)" if b.zone is None else ""
        ways.insert(0, f"if B's time zone were {hours} A's{flag}")
    return [f"Few fills match. {then:,} would {' and '.join(ways)}."]


def _distances_by_shift(a: FillList, b: FillList) -> dict[int, Integers]:
    """For some fills, how far the nearest partner is if B's clock is so much ahead."""
    shifts = [0] if a.is_daily or b.is_daily else [0, *_SHIFTS, *(-each for each in _SHIFTS)]
    sides = zip((a.group, b.group), comparable_times(a, b), strict=True)
    (group, time), among = sorted(sides, key=lambda side: len(side[0]))
    way = 1 if len(a) <= len(b) else -1
    rows = np.arange(0, len(time), 1 + len(time) // _SAMPLED)
    shifted = (time[rows] + way * np.array(shifts)[:, None]).ravel()
    distances = nearest(np.tile(group[rows], len(shifts)), shifted, *among)[1]
    return dict(zip(shifts, distances.reshape(len(shifts), -1), strict=True))


def _best_shift(by_shift: dict[int, Integers], within: int) -> int:
    """How far B's clock seems ahead; 0 unless that is clear."""
    # A quantile, since some fills have no partner under any shift.
    typical = {shift: np.quantile(each, 0.3, method="lower") for shift, each in by_shift.items()}
    best = min(typical, key=typical.__getitem__)
    return best if typical[best] <= max(within, _NEAR) and typical[best] < typical[0] // 4 else 0


def _best_window(distances: Integers, within: int) -> str | None:
    """The first that takes in most fills, and to which the next four add few. None is `within`."""
    wider = [name for name in _WINDOWS if parse_window(name) > within]
    counts = [(distances <= each).sum() for each in (within, *map(parse_window, wider))]
    for at, name in enumerate([None, *wider]):
        if counts[at] >= max(counts[-1] / 2, 0.9 * max(counts[at : at + 5])):
            return name
    return None


def _offset(micros: int) -> str:
    hours, minutes = divmod(abs(micros) // (60 * MICROS), 60)
    return f"{'-' if micros < 0 else '+'}{hours:02}:{minutes:02}"
