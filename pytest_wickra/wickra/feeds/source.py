"""A table as the source of a feed, and the feed that comes of it."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pytest_wickra.data.columns.names import squashed
from pytest_wickra.data.notes import Mask, first, listed
from pytest_wickra.data.table import Table
from pytest_wickra.errors import EngineError
from pytest_wickra.support.dates import show_nanoseconds
from pytest_wickra.wickra.feeds.bar_times import Ints

Floats = NDArray[np.float64]

_UNKNOWN = 255
# Not every name of a ticker: a `code` may be a trade's condition, and a `contract` rolls over.
_SYMBOL_NAMES = (
    "symbol",
    "ticker",
    "sym",
    "pair",
    "instrument",
    "instrumentname",
    "instid",
    "productid",
)


@dataclass(frozen=True)
class Feed:
    # One for each bar, ready to be written as JSON. They may be made as they are taken, once.
    items: Iterable[Any]
    # What the engine will drop or misread in silence. Only bless asks, so it is found on demand.
    doubts: Callable[[], Iterator[str]]


@dataclass(frozen=True)
class Source:
    """Reads columns by their exact names, and raises EngineError for what cannot be sent."""

    name: str
    table: Table
    # The columns of numbers that have been asked for.
    used: dict[str, Floats] = field(default_factory=dict)

    @property
    def times(self) -> Ints:
        return self.table.time.view(np.int64)

    def column(self, name: str) -> NDArray[Any]:
        if name not in self.table:
            raise EngineError(
                f"the table {self.name!r} has no column {name!r} among {listed(list(self.table))}; "
                f'name it with the option columns, like {{"{name}": "NAME"}}, or use the option '
                "vendor"
            )
        return self.table[name]

    def numbers(self, name: str, *, may_be_empty: bool = False) -> Floats:
        """An empty cell is NaN."""
        column = self.column(name)
        if column.dtype.kind not in "fiu":
            raise EngineError(f"the column {name!r} of the table {self.name!r} must hold numbers")
        values = self.used[name] = column.astype(np.float64, copy=False)
        if (is_unfit := np.isinf(values) if may_be_empty else ~np.isfinite(values)).any():
            is_empty = np.isnan(values[first(is_unfit)])
            raise self.refusal(is_unfit, f"{'no' if is_empty else 'an infinite'} {name}")
        return values

    def stated(self, name: str) -> tuple[Ints, Floats]:
        """The times and the numbers of the cells that are not empty."""
        values = self.numbers(name, may_be_empty=True)
        return self.times[~np.isnan(values)], values[~np.isnan(values)]

    def codes(self, name: str, meanings: dict[str, int]) -> NDArray[np.uint8]:
        """What each cell means, whether it is written in upper or lower case."""
        cells = self.column(name).tolist()
        try:
            found = bytes(map(meanings.__getitem__, cells))
        except KeyError:  # The slower way, for other spellings.
            meaning_of = {cell: meanings.get(str(cell).lower(), _UNKNOWN) for cell in set(cells)}
            found = bytes(map(meaning_of.__getitem__, cells))
        codes = np.frombuffer(found, np.uint8)
        if (is_unknown := codes == _UNKNOWN).any():
            wanted = " or ".join(list(meanings)[:2])
            raise self.refusal(is_unknown, f"the {name} {cells[first(is_unknown)]!r}, not {wanted}")
        return codes

    def symbols(self) -> list[Any]:
        """Each row's instrument, or nothing if no column names it."""
        name = next((each for each in self.table if squashed(each) in _SYMBOL_NAMES), None)
        return self.table[name].tolist() if name else []

    def require_one_instrument(self) -> None:
        named = sorted(each for each in set(self.symbols()) if isinstance(each, str) and each)
        if len(named) > 1:
            raise EngineError(
                f"the table {self.name!r} must be of one instrument, but has {listed(named, 5)}"
            )

    def show(self, rows: Mask) -> str:
        """`3 rows, first at 2024-01-01 05:00 UTC`."""
        count, time = np.count_nonzero(rows), show_nanoseconds(int(self.times[first(rows)]))
        return f"the row at {time}" if count == 1 else f"{count:,} rows, first at {time}"

    def refusal(self, rows: Mask, what: str) -> EngineError:
        time = show_nanoseconds(int(self.times[first(rows)]))
        return EngineError(f"the table {self.name!r} has a row at {time} with {what}")
