"""The rows that the reports of all adapters share."""

from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

from pytest_wickra.errors import ReportError

Row: TypeAlias = dict[str, Any]


class Gained(list[Row]):
    """Rows that release 0.2.0 did not report, so that a case frozen by it is compared without them.

    The mark is on the value, so it lasts when a user adds figures of their own to the report.
    """


def fill_row(time: Any, instrument: str, qty: float, price: float, fee: float) -> Row:
    """`qty` is negative for a sale."""
    numbers = {"qty": float(qty), "price": float(price), "fee": float(fee)}
    return {"time": time, "instrument": instrument, **numbers}


def in_time_order(fills: Iterable[Row]) -> list[Row]:
    """Then by instrument, since a library may visit its instruments in the order of a set."""
    return sorted(fills, key=lambda fill: (fill["time"], fill["instrument"]))


def equity_rows(times: Iterable[Any], values: Iterable[float]) -> list[Row]:
    return [{"time": time, "equity": value} for time, value in zip(times, values, strict=True)]


def position_rows(times: Iterable[Any], held: Mapping[str, Iterable[float]]) -> list[Row]:
    """A row per time, with the units held of each instrument."""
    if "time" in held:
        raise ReportError("an instrument is called 'time', like the column of times: rename it")
    rows = zip(times, *held.values(), strict=True)
    return [dict(zip(["time", *held], row, strict=True)) for row in rows]
