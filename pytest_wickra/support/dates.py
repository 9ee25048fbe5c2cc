"""Times as people read them. Native candles keep their unit, so it is told from the size."""

import datetime as dt
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import numpy as np
from numpy.typing import NDArray

_EPOCH = dt.datetime(1970, 1, 1, tzinfo=dt.UTC)
# 1e11 is the year 5138 in seconds and 1973 in milliseconds.
_LARGEST_IN_SECONDS = 10**11
# Anything smaller is more likely a bar number, or `20250303`, than a time before 1973.
_SMALLEST_DATE = 10**8


def ticks_per_second(time: float) -> int:
    """1 for seconds, 1000 for milliseconds, and so on."""
    ticks = 1
    while abs(time) >= _LARGEST_IN_SECONDS * ticks and ticks < 10**9:
        ticks *= 1000
    return ticks


def in_nanoseconds(times: NDArray[np.int64]) -> NDArray[np.int64]:
    return times * (10**9 // ticks_per_second(float(np.abs(times).max(initial=0))))


def show_time(time: float, zone: str = "UTC") -> str:
    """`2023-11-14 22:13:20 UTC`, with only as much of the clock as it takes."""
    if not _SMALLEST_DATE <= abs(time) < 2**63:
        return f"time {time}"
    try:
        return show_nanoseconds(int(time) * (10**9 // ticks_per_second(time)), zone)
    except OverflowError:
        return f"time {time}"


def show_nanoseconds(time: int, zone: str = "UTC") -> str:
    """`zone` is empty for a time that has none."""
    seconds, fraction = divmod(time, 10**9)
    moment = _EPOCH + dt.timedelta(seconds=seconds)
    if zone not in ("", "UTC"):
        try:
            moment = moment.astimezone(_rules_of(zone))
        except (ZoneInfoNotFoundError, ValueError, OSError):
            zone = "UTC"
    clock = moment.time().isoformat()
    clock = f"{clock}.{fraction:09}".rstrip("0") if fraction else clock.removesuffix(":00")
    return moment.date().isoformat() + ("" if clock == "00:00" else f" {clock} {zone}".rstrip())


def _rules_of(zone: str) -> dt.tzinfo | None:
    return dt.datetime.strptime(zone, "%z").tzinfo if zone[0] in "+-" else ZoneInfo(zone)


def parse_time(value: object, like: int) -> int | None:
    """A time from a report, a number or ISO text, in the unit of the candle time `like`."""
    if type(value) is int and like <= value < 2 * like:
        return value  # The usual case, which is plainly in the same unit.
    if isinstance(value, str):
        if value[4:5] != "-":
            return None
        try:
            moment = dt.datetime.fromisoformat(value)
        except ValueError:
            return None
        since_epoch = moment.replace(tzinfo=moment.tzinfo or dt.UTC) - _EPOCH
        return since_epoch // dt.timedelta(microseconds=1) * ticks_per_second(like) // 10**6
    if isinstance(value, bool) or not isinstance(value, int | float) or not abs(value) < 2**63:
        return None
    if abs(like) < _SMALLEST_DATE:
        return int(value)
    return int(value) * ticks_per_second(like) // ticks_per_second(value)
