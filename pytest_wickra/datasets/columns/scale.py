"""Prices and volumes that a file stores as multiples of a small unit."""

from fractions import Fraction

import numpy as np

from pytest_wickra.datasets.columns.names import squashed
from pytest_wickra.datasets.columns.numbers import Numbers
from pytest_wickra.datasets.notes import Notes
from pytest_wickra.datasets.raw_table import Column, RawTable


def scaled(numbers: Numbers, column: Column, scale: float | None) -> Numbers:
    """In decimal and rounded once, because 12043700 * 1e-4 is not 1204.37."""
    if scale in (None, 1):
        return numbers
    if np.abs(numbers).max() > 1e250:
        raise column.refusal(int(np.abs(numbers).argmax()), "is too large to be scaled")
    integers = column.integers() if not column.values.null_count else None
    exact = map(Fraction, map(repr, numbers.tolist())) if integers is None else integers.tolist()
    numerator, denominator = Fraction(repr(scale)).as_integer_ratio()
    return np.array([value * numerator / denominator for value in exact], np.float64)


def inferred_price_scale(table: RawTable, prices: list[Numbers], notes: Notes) -> float | None:
    """Scaled prices pass every other check, so large whole ones are questioned."""
    if any((price % 1).any() for price in prices):
        return None
    keys = [squashed(name) for name in table.names or ()]
    whole = f"{table.places.of(0)}: the prices are whole numbers such as {prices[3][0]:.0f}"
    if any(key.endswith("tsevent") for key in keys) and np.abs(prices).max() >= 10**6:
        is_databento = any(key.endswith(("rtype", "publisherid")) for key in keys)
        remarks = notes.inferred if is_databento else notes.warnings
        remarks.append(
            f"{whole} beside ts_event, read in units of 1e-9; set the option price_scale to 1e-9 "
            "if they are, or to 1 if they are not, and volume_scale if the volume is scaled too"
        )
        return 1e-9
    if np.median(prices[3]) >= (10**5 if table.names else 10**4):
        notes.warnings.append(
            f"{whole} and may be scaled; set the option price_scale to their unit (1e-4 for "
            "LEAN's equities) or to 1, and volume_scale if the volume is scaled too"
        )
    return None
