"""Random numbers. NumPy promises a fixed stream only for raw integers, so we shape them here."""

import math
from enum import IntEnum
from functools import cache

import numpy as np

from pytest_wickra.market.portable import Floats, Ints, log, sin

_LAST_QUANTILE = 2**16 - 1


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
