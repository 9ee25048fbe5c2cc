"""A report's purchases and sales, as columns."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from pytest_wickra.report import names
from pytest_wickra.report.conventions import Floats
from pytest_wickra.report.timeline import Bars, Timeline
from pytest_wickra.report.trades import Trades, as_floats

_SIGN_OF_SIDE = {"long": 1.0, "short": -1.0}
_CASH = re.compile("fees?|commission|deposit|withdrawal|dividend|interest|transfer|funding|tax")
_PRICE = re.compile("price|px", re.IGNORECASE)


@dataclass(frozen=True)
class Fills:
    """In the report's order. NaN, None or "" stands for what the report does not give."""

    # The report's list that they come from, its rows, and the row of each fill.
    key: str
    rows: list[dict[str, Any]]
    row: list[int]
    # "fill" in a list of fills; "entry" or "exit" in a list of trades.
    event: list[Literal["fill", "entry", "exit"]]
    # In the unit of the bars' times.
    time: list[int | None]
    # NO_BAR for a time that the bars do not cover.
    bar: Bars
    instrument: list[str]
    # Negative for a sale. NaN too where the side is a word that is not understood.
    qty: Floats
    # 1 for a purchase and -1 for a sale, which a side tells even without a size.
    sign: Floats
    # As the report words it.
    side: list[str]
    price: Floats
    # NaN for the ends of a trade, which states one fee for both.
    fee: Floats

    def __len__(self) -> int:
        return len(self.row)

    def label(self, fill: int) -> str:
        """`fills[3]`, or `the exit of trades[3]`."""
        path, event = f"{self.key}[{self.row[fill]}]", self.event[fill]
        return path if event == "fill" else f"the {event} of {path}"

    def unknown_side(self) -> str | None:
        """A sentence on the first fill whose side is a word that is not understood."""
        for row, side, sign in zip(self.row, self.side, self.sign.tolist(), strict=True):
            if side and math.isnan(sign):
                stated = f"{self.key}[{row}] has the side {side!r}"
                return f"{stated}, which is none of long, short, buy and sell"
        return None

    def first_gap(self, needs_size: bool = True) -> str | None:
        """Why some fill cannot be judged, if one cannot."""
        if reason := self.unknown_side():
            return reason
        if len(unpriced := np.flatnonzero(np.isnan(self.price))):
            return f"{self.label(unpriced[0])} has no price"
        if needs_size and len(unsized := np.flatnonzero(np.isnan(self.qty))):
            return f"{self.label(unsized[0])} has no size"
        return None


def listed_fills(key: str, rows: Any, timeline: Timeline) -> Fills | None:
    """None unless `rows` is a list of objects that each state a time or a bar."""
    if type(rows) is not list or not set(map(type, rows)) <= {dict}:
        return None
    keys: set[str] = set().union(*rows)

    def column(wanted: Sequence[str]) -> list[Any]:
        found = names.find_key(keys, wanted)
        return [row.get(found) for row in rows]

    times = column(names.FILL_TIME)
    if None in times:
        times = [_time_of_bar(bar, timeline) for bar in column(["bar"])]
    if None in times:
        return None
    sizes = as_floats(column((*names.SIZE, "amount")))
    sides = _sides(rows, keys)
    sign = _signs(sizes, sides)
    return Fills(
        key=key,
        rows=rows,
        row=list(range(len(rows))),
        event=["fill"] * len(rows),
        time=list(map(timeline.parse, times)),
        bar=timeline.bars_at(times),
        instrument=[str(name or "") for name in column(names.INSTRUMENT)],
        qty=np.abs(sizes) * sign,
        sign=sign,
        side=sides,
        price=as_floats(column(names.FILL_PRICE)),
        fee=as_floats(column(names.FEE)),
    )


def fills_of_trades(trades: Trades) -> Fills:
    """Each trade's entry, and then its exit unless it is still open."""
    entries, exits = trades.times(names.ENTRY), trades.times(names.EXIT)
    is_made = np.column_stack([np.ones(len(trades), bool), trades.is_closed])
    rows, is_exit = np.nonzero(is_made)
    ends = list(zip(rows.tolist(), is_exit.tolist(), strict=True))
    instruments = trades.instrument
    sign = _signs(trades.size, trades.side)[rows] * np.where(is_exit, -1, 1)
    return Fills(
        key=trades.key,
        rows=trades.rows,
        row=rows.tolist(),
        event=["exit" if leaves else "entry" for _, leaves in ends],
        time=[exits[row] if leaves else entries[row] for row, leaves in ends],
        bar=np.where(is_exit, trades.exit_bar[rows], trades.entry_bar[rows]),
        instrument=[instruments[row] for row, _ in ends],
        qty=np.abs(trades.size[rows]) * sign,
        sign=sign,
        side=[trades.side[row] for row, _ in ends],
        price=np.where(is_exit, trades.exit_price[rows], trades.entry_price[rows]),
        fee=np.full(len(rows), np.nan),
    )


def _sides(rows: list[dict[str, Any]], keys: set[str]) -> list[str]:
    worded = (
        key
        for key in sorted(keys)
        if all(str(row.get(key)).lower() in names.FILL_SIDE_WORDS for row in rows)
    )
    key = names.find_key(keys, names.FILL_SIDE) or next(worded, "")
    return ["" if row.get(key) is None else str(row[key]).lower() for row in rows]


def _time_of_bar(bar: Any, timeline: Timeline) -> int | None:
    return int(timeline.times[bar]) if type(bar) is int and 0 <= bar < len(timeline) else None


def _signs(sizes: Floats, sides: Sequence[str]) -> Floats:
    """By the side where one is stated, and else by the size's own sign."""
    worded = [_SIGN_OF_SIDE.get(names.SIDE_OF_WORD.get(side, ""), np.nan) for side in sides]
    return np.where([bool(side) for side in sides], worded, np.sign(sizes))


def may_list_fills(key: str, value: Any) -> bool:
    """False for a count, a setting, a flat summary, and transactions of cash alone."""
    if type(value) is str:
        return any(map(str.isdigit, value))
    if type(value) is dict:
        return any(
            type(member) in (list, dict) or not name.isidentifier() or _PRICE.search(name)
            for name, member in value.items()
        )
    if type(value) is not list:
        return False
    if names.bare(key) == "transactions":
        return not all(map(_moves_only_cash, value))
    return bool(value)


def _moves_only_cash(row: Any) -> bool:
    """It has to say so, since a fill may give its price under a name that we do not know."""
    if type(row) is not dict:
        return False
    has_price = any(_PRICE.search(name) and value is not None for name, value in row.items())
    return not has_price and any(_CASH.fullmatch(str(value).lower()) for value in row.values())
