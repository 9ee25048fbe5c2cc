"""Prices and sizes are whole numbers of ticks and lots until the moment they are shown."""

from dataclasses import dataclass
from fractions import Fraction

from pytest_wickra.market.portable import Floats, Ints

# The best bid stays this many ticks above zero, which leaves room for the deepest book.
FLOOR_TICKS = 100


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
