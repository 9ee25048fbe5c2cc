"""Round values and round times at which to put the ticks of an axis."""

import datetime as dt
import math
from decimal import Decimal

from pytest_wickra.support.dates import show_time, ticks_per_second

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
