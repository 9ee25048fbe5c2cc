"""Functions that give the same bits on every CPU, OS and NumPy version.

`np.exp`, `np.log`, `np.sin`, `**`, `np.sum` and their kin in `math` do not: their last bits
depend on the SIMD and FMA paths in use. IEEE 754 fixes + - * /, square roots, rounding and scaling
by powers of two, so the simulator is built from those alone, always in the same order.
"""

import math
from collections.abc import Sequence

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
