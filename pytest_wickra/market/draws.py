"""Random numbers. NumPy promises a fixed stream only for raw integers, so we shape them here."""

import math
from enum import IntEnum

import numpy as np

from pytest_wickra.market.portable import Floats, log, sin


class Channel(IntEnum):
    """Each use has a generator of its own, so that how much one draws never shifts another."""

    PRICE = 0
    VOLATILITY = 1
    JUMP = 2
    JUMP_SIZE = 3
    BURST = 4
    ARRIVAL = 5
    SIDE = 6
    TRADE_SIZE = 7
    BOOK_LEVEL = 8


class Draws:
    """One generator. Two calls give the same values as one call for their total."""

    def __init__(self, seed: int, channel: Channel, level: int = 0) -> None:
        self._bits = np.random.PCG64(np.random.SeedSequence(seed, spawn_key=(int(channel), level)))

    def uniform(self, count: int) -> Floats:
        """Strictly between 0 and 1."""
        top_bits = (self._bits.random_raw(count) >> np.uint64(12)).view(np.int64)
        return (top_bits + 0.5) / float(1 << 52)

    def exponential(self, count: int) -> Floats:
        return -log(self.uniform(count))

    def normal(self, count: int) -> Floats:
        """By the Box-Muller transform."""
        radius, angle = self.uniform(2 * count).reshape(count, 2).T
        result: Floats = np.sqrt(-2 * log(radius)) * sin((angle - 0.5) * math.pi)
        return result
