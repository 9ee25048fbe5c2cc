"""The rows that the reports of all adapters share."""

import math
from collections.abc import Collection, Iterable, Mapping
from operator import itemgetter
from typing import Any, TypeAlias

from pytest_wickra.errors import ReportError
from pytest_wickra.report.plain import to_plain

Row: TypeAlias = dict[str, Any]


class Gained(list[Row]):
    """Rows that release 0.2.0 reported without these `columns`, or not at all if none is named.

    The mark is on the value, so it lasts when a user adds figures of their own to the report.
    """

    def __init__(self, rows: Iterable[Row], columns: Collection[str] = ()) -> None:
        super().__init__(rows)
        self.columns = columns


def as_released(report: Row) -> Row:
    released = {}
    for key, value in report.items():
        if type(value) is not Gained:
            released[key] = value
        elif gained := value.columns:
            released[key] = [
                {name: row[name] for name in row if name not in gained} for row in value
            ]
    return released


def fill_row(time: Any, instrument: str, qty: float, price: float, fee: float) -> Row:
    """`qty` is negative for a sale."""
    qty, price, fee = float(qty), float(price), float(fee)
    return {"time": time, "instrument": instrument, "qty": qty, "price": price, "fee": fee}


def order_row(time: Any, instrument: str, qty: float, status: str, **terms: Any) -> Row:
    """Without the `terms` that the order does not set, so that a market order stays short."""
    row = {"time": time, "instrument": instrument, "qty": float(qty), "status": status.lower()}
    return row | {name: value for name, value in terms.items() if value is not None}


def side_of(qty: float) -> str:
    return "long" if qty > 0 else "short"


def tag_of(tag: Any) -> Any:
    """A tag may be any object. One that has no canonical form stands for its attributes."""
    if isinstance(tag, float) and math.isnan(tag):
        return None  # What pandas makes of None depends on its release and on the other tags.
    try:
        to_plain(tag)
    except ReportError:
        if (hasattr(tag, "__dict__") and not callable(tag)) or type(tag) is object:
            return {type(tag).__name__: getattr(tag, "__dict__", {})}
    return tag


def in_time_order(fills: Iterable[Row]) -> list[Row]:
    """Then by instrument, since a library may visit its instruments in the order of a set."""
    return sorted(fills, key=itemgetter("time", "instrument"))


def equity_rows(times: Iterable[Any], values: Iterable[float]) -> list[Row]:
    return [{"time": time, "equity": value} for time, value in zip(times, values, strict=True)]


def rows_by_time(times: Iterable[Any], columns: Mapping[str, Iterable[float]]) -> list[Row]:
    """A row per time, such as of the units held of each instrument."""
    if "time" in columns:
        raise ReportError("an instrument is called 'time', like the column of times: rename it")
    names, rows = ["time", *columns], zip(times, *columns.values(), strict=True)
    return [dict(zip(names, row, strict=True)) for row in rows]
