"""What the engine's JSON parser makes of a number. It is not always the nearest float."""

import math
from decimal import Decimal

import msgspec
import numpy as np

from pytest_wickra.wickra.feeds.source import Floats

_LARGEST_POWER = 308


def as_parsed(value: float) -> float:
    """It takes the digits for a whole number, and multiplies or divides once by a power of ten."""
    _, digits, exponent = Decimal(msgspec.json.encode(abs(value)).decode()).as_tuple()
    number, power = float(int("".join(map(str, digits)))), int(exponent)
    if power < -_LARGEST_POWER:
        number, power = number / 1e308, power + _LARGEST_POWER
    scale = float(10 ** abs(power))
    return math.copysign(number * scale if power >= 0 else number / scale, value)


def first_misread(values: Floats) -> float | None:
    values = values[np.isfinite(values)]
    # Up to 15 digits always pass, and nearly all market data is that short.
    small = np.where(np.abs(values) < 1e7, values, np.nan)
    long = values[np.rint(small * 1e8) / 1e8 != values]
    return next((each for each in dict.fromkeys(long.tolist()) if as_parsed(each) != each), None)
