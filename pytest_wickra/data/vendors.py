"""The option `vendor`: files of trades, books and funding whose columns we know."""

from itertools import count
from typing import Any

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from pytest_wickra.data.names import SETTLED_RATE, book_level, squashed
from pytest_wickra.data.notes import first, listed, quoted
from pytest_wickra.data.options import ReadOptions
from pytest_wickra.data.raw_table import RawTable
from pytest_wickra.data.times import Integers
from pytest_wickra.errors import DatasetError
from pytest_wickra.support.dates import show_nanoseconds

_Columns = dict[str, NDArray[Any]]

_NAME_OF_ROLE = {
    "tardis_trades": {"time": "timestamp", "price": "price", "size": "amount", "side": "side"},
    "tardis_book_snapshot": {"time": "timestamp"},
    "binance_agg_trades": {
        "time": "transact_time",
        "price": "price",
        "size": "quantity",
        "side": "is_buyer_maker",
    },
    "binance_funding": {"time": "calc_time", SETTLED_RATE: "last_funding_rate"},
}
# For files without a header: the widths that they come in, and the position of each role.
_POSITIONS = {
    "binance_agg_trades": ((7, 8), {"time": 6, "price": 2, "size": 3, "side": 7}),
    "binance_funding": ((3,), {"time": 1, SETTLED_RATE: 3}),
}
# The side is the taker's, so where the buyer is the maker, the trade is a sale.
_SIDE_IF_BUYER_IS_MAKER = {"true": "sell", "false": "buy"}


def with_vendor_columns(raw: RawTable, options: ReadOptions) -> ReadOptions:
    """The options with the vendor's columns, where the user's own `columns` names no others."""
    vendor, own = str(options.vendor), options.given_columns
    if raw.names is None:
        widths, positions = _POSITIONS.get(vendor, ((), {}))
        if len(raw.values) not in widths:
            cause = f"{len(raw.values)} columns and no header"
            raise DatasetError(f"the option vendor says {vendor}, but the file has {cause}")
        return replace(options, columns=tuple((positions | own).items()))
    present = set(map(squashed, raw.names))
    names = _NAME_OF_ROLE[vendor] | (_levels(present) if vendor == "tardis_book_snapshot" else {})
    for role, name in names.items():
        if role not in own and squashed(name) not in present:
            cause = f"no column {name!r} among {listed(list(raw.names))}"
            raise DatasetError(f"the option vendor says {vendor}, but the file has {cause}")
    if vendor == "tardis_trades" and "id" in present:  # Some venues' ids mix digits and letters.
        options = replace(options, text_columns=(*(options.text_columns or ()), "id"))
    return replace(options, columns=tuple((names | own).items()))


def with_vendor_values(time: Integers, columns: _Columns, options: ReadOptions) -> _Columns:
    if options.vendor == "binance_funding":
        _require_rates(time, columns[SETTLED_RATE])
    if options.vendor != "binance_agg_trades":
        return columns
    return columns | {"side": _taker_sides(columns["side"])}


def _levels(present: set[str]) -> dict[str, str]:
    """The first level, and as many more as the file has."""
    names: dict[str, str] = {}
    for at in count():
        level = [
            f"{side}[{at}].{part}" for side in ("bids", "asks") for part in ("price", "amount")
        ]
        if at and present.isdisjoint(map(squashed, level)):
            break
        names |= zip(book_level(at + 1), level, strict=True)
    return names


def _require_rates(time: Integers, rates: NDArray[Any]) -> None:
    """Every row is a settlement, and one without a rate would go unpaid."""
    if rates.dtype.kind == "f" and (is_empty := np.isnan(rates)).any():
        when = show_nanoseconds(int(time[first(is_empty)]))
        raise DatasetError(f"the settlement at {when} has no rate; fill it in or remove the row")


def _taker_sides(is_buyer_maker: NDArray[Any]) -> NDArray[Any]:
    cells = is_buyer_maker.tolist()
    side_of = {cell: _SIDE_IF_BUYER_IS_MAKER.get(str(cell).lower(), "") for cell in set(cells)}
    sides = np.array([side_of[cell] for cell in cells], dtype=object)
    if (unknown := sides == "").any():
        raise DatasetError(f"is_buyer_maker is true or false, not {quoted(cells[first(unknown)])}")
    return sides
