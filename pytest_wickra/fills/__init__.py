"""Two lists of fills side by side, such as those of a backtest and of live trading.

    exports -> columns -> cells, fees -> read -> FillList -> line_up -> match -> gap

All of it works on whole columns, so that a million fills take seconds.
"""

import datetime as dt
from dataclasses import dataclass, field, replace

import numpy as np

from pytest_wickra.data.notes import Mask
from pytest_wickra.data.times import Integers
from pytest_wickra.report.conventions import Floats

NO_ORDER = -1
# For a name, among the multipliers that the user states.
EVERY_INSTRUMENT = "*"
_COLUMNS = "time", "instrument", "qty", "price", "fee", "order", "row"


@dataclass(frozen=True)
class FillList:
    # Microseconds since 1970.
    time: Integers
    # Positions in `names`.
    instrument: Integers
    # Negative for a sale.
    qty: Floats
    price: Floats
    # A cost is positive, and in the currency of the price.
    fee: Floats
    # The parts of one order have one number.
    order: Integers
    # Of the table that it was read from.
    row: Integers
    # Empty text where the table names no instrument.
    names: list[str]
    # None if nothing says on which clock the times are.
    zone: dt.tzinfo | None = dt.UTC
    # Whether the times are dates, as those of daily bars are.
    is_daily: bool = False
    # Whether one fee was stated for an entry and its exit.
    has_fees_by_trade: bool = False
    # By currency: each fill's fee, where that cannot be converted.
    fees_apart: dict[str, Floats] = field(default_factory=dict)
    # By name, where they are known: the currency of the price, and the size of a contract.
    currencies: dict[str, str] = field(default_factory=dict)
    multipliers: dict[str, float] = field(default_factory=dict)
    # What a reader should know of how it was read. Each follows the name of its side.
    notes: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.time)

    @property
    def group(self) -> Integers:
        """The same for fills of one instrument and side."""
        return 2 * self.instrument + (self.qty > 0)

    def noting(self, note: str) -> "FillList":
        return replace(self, notes=(*self.notes, note))

    def take(self, rows: Integers | Mask) -> "FillList":
        columns = {name: getattr(self, name)[rows] for name in _COLUMNS}
        apart = {currency: fees[rows] for currency, fees in self.fees_apart.items()}
        return replace(self, **columns, fees_apart=apart)

    def merged(self, label: Integers) -> "FillList":
        """Fills with one label become one, at their average price and the time of the first."""
        if np.bincount(label).max(initial=0) <= 1:
            return self
        by_time = np.argsort(self.time, kind="stable")
        _, first, parts = np.unique(label[by_time], return_index=True, return_counts=True)
        merged, heads = np.unique(label, return_inverse=True)[1], self.take(by_time[first])
        qty = sums(merged, self.qty)
        average = sums(merged, self.qty * self.price) / qty
        return replace(
            heads,
            qty=qty,
            price=np.where(parts == 1, heads.price, average),
            fee=sums(merged, self.fee),
            fees_apart={key: sums(merged, fees) for key, fees in self.fees_apart.items()},
        )


def no_fills() -> FillList:
    integers, floats = np.zeros(0, np.int64), np.zeros(0)
    return FillList(integers, integers, floats, floats, floats, integers, integers, names=[])


def sums(label: Integers, values: Floats, count: int = 0) -> Floats:
    """By label."""
    return np.bincount(label, values, count).astype(np.float64)


def labels(group: Integers, values: Integers | Floats) -> Integers:
    """One number for the rows that agree in both, and a lower one than there are rows."""
    distinct, of_value = np.unique(values, return_inverse=True)
    return np.unique(group * len(distinct) + of_value, return_inverse=True)[1]
