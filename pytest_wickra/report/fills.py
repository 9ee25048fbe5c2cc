"""A report's purchases and sales, as columns."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from pytest_wickra.report import names
from pytest_wickra.report.timeline import Bars, Timeline
from pytest_wickra.report.trades import Floats, Trades, as_floats

_SIGN_OF_SIDE = {"long": 1.0, "short": -1.0}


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
    price: Floats
    # NaN for the ends of a trade, which states one fee for both.
    fee: Floats

    def __len__(self) -> int:
        return len(self.row)

    def label(self, fill: int) -> str:
        """`fills[3]`, or `the exit of trades[3]`."""
        path, event = f"{self.key}[{self.row[fill]}]", self.event[fill]
        return path if event == "fill" else f"the {event} of {path}"


def listed_fills(key: str, rows: Any, timeline: Timeline) -> Fills | None:
    """None unless `rows` is a list of objects that each state a time."""
    if type(rows) is not list or not set(map(type, rows)) <= {dict}:
        return None
    keys: set[str] = set().union(*rows)

    def column(wanted: Sequence[str]) -> list[Any]:
        found = names.find_key(keys, wanted)
        return [row.get(found) for row in rows]

    times = column(names.FILL_TIME)
    if None in times:
        return None
    sizes = as_floats(column((*names.SIZE, "amount")))
    return Fills(
        key=key,
        rows=rows,
        row=list(range(len(rows))),
        event=["fill"] * len(rows),
        time=list(map(timeline.parse, times)),
        bar=timeline.bars_at(times),
        instrument=[str(name or "") for name in column(names.INSTRUMENT)],
        qty=_signed(sizes, column(names.SIDE)),
        price=as_floats(column(names.FILL_PRICE)),
        fee=as_floats(column(names.FEE)),
    )


def fills_of_trades(trades: Trades) -> Fills:
    """Each trade's entry, and then its exit unless it is still open."""
    qty = _signed(trades.size, trades.side)
    entries, exits = trades.times(names.ENTRY), trades.times(names.EXIT)
    is_made = np.column_stack([np.ones(len(trades), bool), trades.is_closed])
    rows, is_exit = np.nonzero(is_made)
    ends = list(zip(rows.tolist(), is_exit.tolist(), strict=True))
    instruments = trades.instrument
    return Fills(
        key=trades.key,
        rows=trades.rows,
        row=rows.tolist(),
        event=["exit" if leaves else "entry" for _, leaves in ends],
        time=[exits[row] if leaves else entries[row] for row, leaves in ends],
        bar=np.where(is_exit, trades.exit_bar[rows], trades.entry_bar[rows]),
        instrument=[instruments[row] for row, _ in ends],
        qty=np.where(is_exit, -qty[rows], qty[rows]),
        price=np.where(is_exit, trades.exit_price[rows], trades.entry_price[rows]),
        fee=np.full(len(rows), np.nan),
    )


def _signed(sizes: Floats, sides: Sequence[Any]) -> Floats:
    """By the side where one is stated, and else by the size's own sign."""
    words = ["" if side is None else str(side).lower() for side in sides]
    signs = [_SIGN_OF_SIDE.get(names.SIDE_OF_WORD.get(word, ""), np.nan) for word in words]
    return np.where([bool(word) for word in words], np.abs(sizes) * signs, sizes)
