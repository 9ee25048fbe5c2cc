"""Arithmetic and random numbers that give the same bits on every CPU, OS and NumPy version.

`np.exp`, `np.log`, `np.sin`, `**`, `np.sum` and their kin in `math` do not: their last bits
depend on the SIMD and FMA paths in use. IEEE 754 fixes + - * /, square roots, rounding and scaling
by powers of two, so the simulator is built from those alone, always in the same order.

NumPy promises a fixed stream only for raw integers, so `Draws` shapes them itself. Prices and
sizes are whole steps of a `Grid` until the moment they are shown.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from fractions import Fraction
from functools import cache

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]

_LN_2 = 0.6931471805599453
_SQRT_HALF = 0.7071067811865476

# Taylor coefficients, enough for 13 digits or more over the ranges they are used on.
_EXP_TERMS = [1 / math.factorial(n) for n in range(12)]
_ATANH_TERMS = [1 / (2 * n + 1) for n in range(8)]
_SINE_TERMS = [(-1) ** n / math.factorial(2 * n + 1) for n in range(9)]

_LAST_QUANTILE = 2**16 - 1

# The best bid stays this many ticks above zero, which leaves room for the deepest book.
FLOOR_TICKS = 100


def exp(x: ArrayLike) -> Floats:
    doublings = np.rint(np.divide(x, _LN_2))
    rest = np.subtract(x, doublings * _LN_2)
    result: Floats = np.ldexp(_polynomial(rest, _EXP_TERMS), doublings.astype(np.int32))
    return result


def log(x: ArrayLike) -> Floats:
    """For positive `x`."""
    # Splitting at the square root of two centres the mantissa on 1, where the series is fastest.
    _, doublings = np.frexp(np.multiply(x, _SQRT_HALF))
    mantissa = np.ldexp(x, -doublings)
    ratio = (mantissa - 1) / (mantissa + 1)
    result: Floats = 2 * ratio * _polynomial(ratio * ratio, _ATANH_TERMS) + doublings * _LN_2
    return result


def sin(x: Floats) -> Floats:
    """For `x` within a quarter turn of zero."""
    return x * _polynomial(x * x, _SINE_TERMS)


def running_sum(first: float, terms: Floats) -> Floats:
    """`first`, then the sum after each term. To go on from the last value changes no bit."""
    return np.cumsum(np.concatenate(([first], terms)))


def fading_sum(first: float, terms: Floats, keep: float) -> Floats:
    """As `running_sum`, but each step keeps only a share of the sum so far."""
    total = float(first)
    # Every vectorised form of this recursion rounds differently at different block sizes.
    return np.array([total] + [total := total * keep + term for term in terms.tolist()])


def bounded_sum(first: float, terms: Floats, keep: float, low: float, high: float) -> Floats:
    """As `fading_sum`, but a step that would pass a bound stops at it."""
    sums = running_sum(first, terms) if keep == 1 else fading_sum(first, terms, keep)
    if low <= sums.min() and sums.max() <= high:
        return sums
    totals = [total := float(first)]
    for term in terms.tolist():
        total = total * keep + term
        total = low if total < low else high if total > high else total
        totals.append(total)
    return np.array(totals)


def _polynomial(x: Floats, terms: Sequence[float]) -> Floats:
    total = x * terms[-1]
    for term in terms[-2:0:-1]:
        total += term
        total *= x
    return total + terms[0]


class Channel(IntEnum):
    """Each use has a generator of its own, so that how much one draws never shifts another."""

    PRICE = 0
    SHORT_VOLATILITY = 1
    JUMP = 2
    JUMP_SIZE = 3
    BURST = 4
    ARRIVAL = 5
    SIDE = 6
    TRADE_SIZE = 7
    BOOK_LEVEL = 8
    LONG_VOLATILITY = 9
    PERPETUAL = 10
    LIQUIDATION = 11
    MEMBER = 12


class Draws:
    """One generator. Two calls give the same values as one call for their total."""

    def __init__(self, seed: int, channel: Channel, level: int = 0) -> None:
        self._bits = np.random.PCG64(np.random.SeedSequence(seed, spawn_key=(int(channel), level)))

    def seed(self) -> int:
        """For a market that is independent of this one."""
        return int(self._bits.random_raw())

    def uniform(self, count: int) -> Floats:
        """From 0 up to, but not including, 1."""
        return (self._integers(count) & (2**53 - 1)) * (1 / 2**53)

    def uniform_pairs(self, count: int) -> Floats:
        """Two to a row, of 32 bits each."""
        halves = self._bits.random_raw(count).astype("<u8", copy=False).view("<u4")
        pairs: Floats = halves.reshape(count, 2) * (1 / 2**32)
        return pairs

    def exponential(self, count: int) -> Floats:
        return _exponentials().take(self._integers(count) & _LAST_QUANTILE)

    def normal(self, count: int) -> Floats:
        """By the Box-Muller transform."""
        integers = self._integers(count)
        radius = np.sqrt(2 * _exponentials().take(integers & _LAST_QUANTILE))
        result: Floats = radius * _sines().take((integers >> 32) & _LAST_QUANTILE)
        return result

    def _integers(self, count: int) -> Ints:
        return self._bits.random_raw(count).view(np.int64)


# Looking a quantile up takes a tenth of the time of computing it.
@cache
def _exponentials() -> Floats:
    return -log(_quantiles())


@cache
def _sines() -> Floats:
    return sin((_quantiles() - 0.5) * math.pi)


def _quantiles() -> Floats:
    return (np.arange(_LAST_QUANTILE + 1) + 0.5) / (_LAST_QUANTILE + 1)


@dataclass(frozen=True)
class Grid:
    """The multiples of a decimal step, such as 0.05: `units` (5) over `scale` (100)."""

    units: int
    scale: int

    @classmethod
    def of(cls, step: float) -> "Grid":
        exact, scale = Fraction(repr(step)), 1
        while (exact * scale).denominator > 1:
            scale *= 10
        return cls(int(exact * scale), scale)

    @property
    def ceiling(self) -> int:
        """The most steps for a mid price: quotes around it still fit a float's 15 digits."""
        return 10**14 // self.units

    def steps(self, value: float) -> float:
        return float(Fraction(repr(value)) * self.scale / self.units)

    def values(self, steps: Ints) -> Floats:
        """One division of exact numbers gives 100.1, where 1001 * 0.1 is 100.10000000000001."""
        return steps * float(self.units) / float(self.scale)
