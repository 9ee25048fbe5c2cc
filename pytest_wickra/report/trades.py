"""A report's list of round trips, as columns."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pytest_wickra.report import names
from pytest_wickra.report.conventions import Floats, is_number
from pytest_wickra.report.timeline import NO_BAR, Bars, Timeline


class Trades:
    """NaN, None or "" stands for what the report does not give."""

    def __init__(self, key: str, rows: list[dict[str, Any]], timeline: Timeline) -> None:
        self.key, self.rows, self._timeline = key, rows, timeline
        self._keys: set[str] = set().union(*rows)
        # vectorbt gives an open trade the last bar for an exit.
        self._is_called_open = [str(word).lower() == "open" for word in self._column(names.STATUS)]
        self.entry_price = as_floats(self._column(["entryprice"]))
        self.exit_price = as_floats(self._of_closed(["exitprice"]))
        self.pnl = as_floats(self._column(["pnl"]))
        self.fee = as_floats(self._column(names.FEE))
        if names.find_key(self._keys, names.FEE) is None:
            halves = self._column(names.ENTRY_FEE), self._column(names.EXIT_FEE)
            self.fee = as_floats(halves[0]) + as_floats(halves[1])
        self.return_pct = as_floats(self._column(["returnpct"]))
        self.reason = [str(reason or "") for reason in self._column(["reason"])]
        self.size = as_floats(self._column(names.SIZE))
        self.has_qty = not np.isnan(self.size).any()

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def has_entries(self) -> bool:
        """Whether each trade states the time or the bar of its entry."""
        return None not in self._column(names.ENTRY)

    @cached_property
    def entry_bar(self) -> Bars:
        return self._bars(names.ENTRY)

    @cached_property
    def exit_bar(self) -> Bars:
        """One past the last bar for a trade that is listed as still open."""
        return self._bars(names.EXIT)

    @cached_property
    def is_closed(self) -> NDArray[np.bool_]:
        return np.array([stated is not None for stated in self._moments(names.EXIT)], bool)

    def times(self, event: Sequence[str]) -> list[int | None]:
        """`event` is `names.ENTRY` or `names.EXIT`."""
        if not self._counts_bars(event) or not len(self._timeline):
            return list(map(self._timeline.parse, self._moments(event)))
        times = self._timeline.times
        return [int(times[bar]) if 0 <= bar < len(times) else None for bar in self._bars(event)]

    @cached_property
    def side(self) -> list[str]:
        """Long or short, by a word or else by the sign of the size; any other word as it is."""
        by_sign = np.where(self.size < 0, "short", np.where(self.size > 0, "long", "")).tolist()
        return [
            names.SIDE_OF_WORD.get(word, word) or sign
            for word, sign in zip(self._side_words(), by_sign, strict=True)
        ]

    @cached_property
    def qty(self) -> Floats:
        """Negative when short; 1 or -1 if no size is given."""
        size = np.nan_to_num(self.size, nan=1.0)
        return np.where([side == "short" for side in self.side], -np.abs(size), size)

    @property
    def has_exits(self) -> bool:
        return not self.rows or names.find_key(self._keys, names.EXIT) is not None

    @property
    def has_side_column(self) -> bool:
        return all(self._side_words())

    @property
    def instrument(self) -> list[str]:
        return [str(name or "") for name in self._column(names.INSTRUMENT)]

    def _column(self, wanted: Sequence[str]) -> list[Any]:
        key = names.find_key(self._keys, wanted)
        return [row.get(key) for row in self.rows] if key else [None] * len(self)

    def _of_closed(self, wanted: Sequence[str]) -> list[Any]:
        cells = zip(self._column(wanted), self._is_called_open, strict=True)
        # pandas leaves NaN where a trade has no exit.
        return [None if is_open or _is_nan(cell) else cell for cell, is_open in cells]

    def _moments(self, event: Sequence[str]) -> list[Any]:
        return self._of_closed(event) if event == names.EXIT else self._column(event)

    def _side_words(self) -> list[str]:
        for wanted, if_true, if_false in (
            (names.IS_LONG, "long", "short"),
            (names.IS_SHORT, "short", "long"),
        ):
            if (flags := self._column(wanted)) and set(map(type, flags)) == {bool}:
                return [if_true if flag else if_false for flag in flags]
        worded = (
            key
            for key in sorted(self._keys)
            if "exit" not in key.lower()
            if all(str(row.get(key)).lower() in names.SIDE_WORDS for row in self.rows)
        )
        key = names.find_key(self._keys, names.SIDE) or next(worded, "")
        return ["" if row.get(key) is None else str(row[key]).lower() for row in self.rows]

    def _counts_bars(self, event: Sequence[str]) -> bool:
        key = names.find_key(self._keys, event)
        return key is not None and names.bare(key).endswith("bar")

    def _bars(self, event: Sequence[str]) -> Bars:
        column, bars = self._moments(event), len(self._timeline)
        if not self._counts_bars(event):
            return self._timeline.bars_at(column)
        numbers = np.nan_to_num(as_floats(column), nan=bars)
        return np.where((numbers >= 0) & (numbers <= bars), numbers, NO_BAR).astype(int)


def _is_nan(cell: Any) -> bool:
    return cell == "NaN" or (type(cell) is float and math.isnan(cell))


def as_floats(values: list[Any]) -> Floats:
    try:
        return np.array(values, dtype=np.float64).reshape(len(values))
    except (TypeError, ValueError, OverflowError):
        numbers = [each if type(each) is float or is_number(each) else np.nan for each in values]
        return np.array(numbers, dtype=np.float64)
