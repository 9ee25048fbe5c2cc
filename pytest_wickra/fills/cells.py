"""The cells of a table of fills, by the role of their column."""

import datetime as dt
import re
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from pytest_wickra.data import arrays, numbers
from pytest_wickra.data.notes import Mask, Notes, first
from pytest_wickra.data.options import ReadOptions, find_zone
from pytest_wickra.data.raw_table import Column, RawTable
from pytest_wickra.data.times import DAY_MICROS, MICROS, NO_OFFSET, Integers, Stamps
from pytest_wickra.data.times.stamps import read_stamps
from pytest_wickra.data.times.zones import local_midnights, utc_offsets
from pytest_wickra.fills import NO_ORDER
from pytest_wickra.fills.columns import Columns
from pytest_wickra.report.conventions import Floats

_ZONE_IN_HEADING = re.compile(r"(?<![A-Z])(?:UTC|GMT)(?: ?[+-][0-9:]+)?(?=\W*$)")
_GLUED_COIN = r"[^0-9.,+\- '][^.,+\- ]*$"
_AMOUNTS = re.compile(".*(price|quantity|fee|rate)|value|pnl")


class Times(NamedTuple):
    micros: Integers
    zone: dt.tzinfo | None
    are_dates: bool


class Words(NamedTuple):
    """The different cells of a column, and each row's position among them."""

    distinct: list[str]
    of_row: Integers

    def mapped(self, values: list[Any]) -> NDArray[Any]:
        return np.array(values)[self.of_row]

    def matching(self, pattern: str) -> Mask:
        return self.mapped([bool(re.fullmatch(pattern, word, re.I)) for word in self.distinct])


@dataclass(frozen=True)
class Cells:
    raw: RawTable
    columns: Columns
    options: ReadOptions
    # A report is held to its documented form, in which quantities and fees have signs.
    is_of_report: bool

    def __len__(self) -> int:
        return len(self.raw.places.numbers)

    def only(self, rows: Mask) -> "Cells":
        return self if rows.all() else replace(self, raw=self.raw.only(rows))

    def role(self, *roles: str) -> str | None:
        """The first of these that the table has."""
        return next((role for role in roles if self.columns.has(role)), None)

    def column(self, role: str) -> Column:
        return self._column(self.columns.at[role][0])

    def name(self, role: str) -> str:
        """As `--columns` takes it."""
        names = self.raw.names or ()
        return "+".join(
            names[at] if names and names[at] else str(at + 1) for at in self.columns.at[role]
        )

    def is_missing(self, role: str) -> Mask:
        return self.column(role).missing() if self.role(role) else np.ones(len(self), bool)

    def words(self, role: str) -> Words:
        """A missing cell is empty, and so is each where no column has the role."""
        if not self.role(role):
            return Words([""], np.zeros(len(self), np.int64))
        column = self.column(role)
        distinct, of_row = arrays.distinct(as_text(column.values))
        # NA and NAN are tickers.
        is_missing = column.missing() & (role != "instrument")
        return Words([*distinct, ""], np.where(is_missing, len(distinct), of_row).astype(np.int64))

    def order_ids(self) -> Integers:
        """Not a placeholder, nor `market` in a column that is only called `order`."""
        if not self.role("order"):
            return np.full(len(self), NO_ORDER)
        cells = as_text(self.column("order").values)
        is_id = ~self.is_missing("order") & ~arrays.matching(cells, r"-1(\.0)?")
        if not self.name("order").lower().endswith("id"):
            is_id &= arrays.matching(cells, ".*[0-9].*")
        is_id &= not arrays.matching(cells, "[0.]*").all()
        ids = arrays.to_numpy(cells.dictionary_encode().indices, np.int32).astype(np.int64)
        return np.where(is_id, ids, NO_ORDER)

    def amounts(self, role: str, *, may_lack: bool = False) -> Floats:
        """A missing one counts as 0, if it may lack."""
        total = np.zeros(len(self))
        for column in map(self._numbers, self.columns.at[role]):
            if not may_lack:
                _refuse_missing(column, role)
            missing = column.missing()
            total[~missing] += numbers.read_numbers(column.pick(~missing), self._decimal_mark)
        return total

    def coins(self, role: str) -> Words:
        """Those of a column of currencies, or those that are glued to its amounts."""
        if not self.columns.export.has_glued_coins or not self.role(role):
            return self.words(role)
        distinct, of_row = arrays.distinct(self._split(self.column(role))[1])
        return Words(distinct, of_row.astype(np.int64))

    def times(self, role: str) -> Times:
        column, clock = self.column(role), None
        if role == "time" and self.role("date"):
            column, clock = self.column("date"), column
        _refuse_missing(column, role)
        # Its doubts rest on the order of the rows, and fills may come in any.
        stamps = read_stamps(column, clock, self.options, Notes())
        zone = self._zone(stamps, (clock or column).label)
        offsets, is_naive = stamps.offsets.copy(), stamps.offsets == NO_OFFSET
        if not (stamps.micros % DAY_MICROS).any():
            return Times(stamps.micros, zone or dt.UTC, are_dates=True)
        if is_naive.all() and not zone:
            return Times(stamps.micros, None, are_dates=False)
        if is_naive.any() and not zone:
            cause = "has no offset, though other times do; set the option timezone to its zone"
            raise column.refusal(first(is_naive), cause)
        zone = zone or dt.timezone(dt.timedelta(seconds=int(offsets[0])))
        if is_naive.any():
            wall, hour = stamps.micros[is_naive] // MICROS, self.options.repeated_hour
            offsets[is_naive] = utc_offsets(wall, zone, column.pick(is_naive), hour, None)
        micros = stamps.micros - offsets * MICROS
        dates = None if (micros % MICROS).any() else local_midnights(micros // MICROS, zone)
        return Times(micros, zone, False) if dates is None else Times(dates * MICROS, zone, True)

    def _zone(self, stamps: Stamps, heading: str) -> dt.tzinfo | None:
        """The first that anything states."""
        in_heading = _ZONE_IN_HEADING.search(heading.upper())
        regions = [name for name in stamps.zone_names if "/" in name or name[0] in "+-"]
        stated = [self.options.timezone, *regions, in_heading and in_heading[0]]
        stated += [self.raw.zone_remark, self.columns.export.zone]
        return next(filter(None, (find_zone(name) for name in stated if name)), None)

    def _column(self, at: int) -> Column:
        if pa.types.is_boolean(self.raw.values[at].type):
            return Column(self.raw.label(at), as_text(self.raw.stored(at)), self.raw.places)
        return self.raw.column(at)

    @cached_property
    def _decimal_mark(self) -> str:
        at = [at for role, own in self.columns.at.items() if _AMOUNTS.fullmatch(role) for at in own]
        columns, mark = list(map(self._numbers, at)), self.options.decimal
        return mark or numbers.decimal_mark(columns, self.raw.suggests_point, Notes())

    def _numbers(self, at: int) -> Column:
        """Without Binance's glued coin, or the space in MetaTrader's `- 2.50`."""
        column = self._column(at)
        if not arrays.is_text(values := column.values):
            return column
        if self.columns.export.has_glued_coins:
            number = self._split(column)[0]
            values = pc.if_else(pc.utf8_length(number).cast(pa.bool_()), number, values)
        if arrays.may_contain(values, b"- "):
            values = pc.replace_substring(values, "- ", "-")
        return replace(column, values=values)

    def _split(self, column: Column) -> tuple[pa.Array, pa.Array]:
        """Into number and coin. In a pair such as 1INCHUSDT, `51INCH` is five of them."""
        number, coin = arrays.split_before(column.values.cast(pa.string()), f" ?{_GLUED_COIN}")
        pairs = self.words("instrument")
        if not any(pair[:1].isdigit() for pair in pairs.distinct):
            return number, coin
        amounts, coins = number.to_pylist(), coin.to_pylist()
        for row, pair in enumerate(pairs.mapped(pairs.distinct).tolist()):
            digits = pair.removesuffix(pair.lstrip("0123456789"))
            if digits and coins[row] and pair.startswith(digits + coins[row]):
                amounts[row], coins[row] = amounts[row].removesuffix(digits), digits + coins[row]
        return arrays.from_strings(amounts), arrays.from_strings(coins)


def as_text(values: pa.Array) -> pa.Array:
    """A null is empty."""
    return pc.coalesce(values.cast(pa.string()), arrays.from_strings([""])[0])


def _refuse_missing(column: Column, role: str) -> None:
    if (missing := column.missing()).any():
        raise column.places.lacking(
            missing, f"the {role.replace('_', ' ')} in column {column.label}"
        )
