"""The cells of a table of fills, by the role of their column."""

import datetime as dt
import re
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from pytest_wickra.data import arrays, numbers
from pytest_wickra.data.notes import Mask, Notes, first
from pytest_wickra.data.options import ReadOptions, find_zone
from pytest_wickra.data.raw_table import Column, RawTable
from pytest_wickra.data.times import DAY_MICROS, MICROS, NO_OFFSET, Integers
from pytest_wickra.data.times.stamps import read_stamps
from pytest_wickra.data.times.zones import local_midnights, utc_offsets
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

    def __len__(self) -> int:
        return len(self.raw.places.numbers)

    def only(self, rows: Mask) -> "Cells":
        return self if rows.all() else replace(self, raw=self.raw.only(rows))

    def role(self, *roles: str) -> str | None:
        """The first of these that the table has."""
        return next((role for role in roles if role in self.columns.at), None)

    def column(self, role: str) -> Column:
        return self._column(self.columns.at[role][0])

    def is_missing(self, role: str) -> Mask:
        return self.column(role).missing() if self.role(role) else np.ones(len(self), bool)

    def words(self, role: str) -> Words:
        """A missing cell is empty, and so is each where no column has the role."""
        if not self.role(role):
            return Words([""], np.zeros(len(self), np.int64))
        column = self.column(role)
        distinct, of_row = arrays.distinct(column.values.cast(pa.string()).fill_null(""))
        # NA and NAN are tickers.
        is_missing = column.missing() & (role != "instrument")
        return Words([*distinct, ""], np.where(is_missing, len(distinct), of_row).astype(np.int64))

    def amounts(self, role: str, *, may_lack: bool = False) -> Floats:
        """A missing one counts as 0, if it may lack."""
        total = np.zeros(len(self))
        for column in map(self._without_coin, map(self._column, self.columns.at[role])):
            if (missing := column.missing()).any() and not may_lack:
                raise self._lacks(column, missing, role)
            total[~missing] += numbers.read_numbers(column.pick(~missing), self._decimal_mark)
        return total

    def coins(self, role: str) -> Words:
        """What is glued to the amounts."""
        distinct, of_row = arrays.distinct(self._split(self.column(role))[1])
        return Words(distinct, of_row.astype(np.int64))

    def times(self, role: str) -> Times:
        column, clock = self.column(role), None
        if role == "time" and self.role("date"):
            column, clock = self.column("date"), column
        if (missing := column.missing()).any():
            raise self._lacks(column, missing, role)
        # Its doubts rest on the order of the rows, and fills may come in any.
        stamps = read_stamps(column, clock, self.options, Notes())
        in_heading = _ZONE_IN_HEADING.search((clock or column).label.upper())
        regions = [name for name in stamps.zone_names if "/" in name or name[0] in "+-"]
        stated = [self.options.timezone, *regions, in_heading and in_heading[0]]
        stated += [self.raw.zone_remark, self.columns.export.zone]
        zone = next(filter(None, (find_zone(name) for name in stated if name)), None)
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

    def _column(self, at: int) -> Column:
        if pa.types.is_boolean(self.raw.values[at].type):
            words = self.raw.stored(at).cast(pa.string()).fill_null("")
            return Column(self.raw.label(at), words, self.raw.places)
        return self.raw.column(at)

    def _lacks(self, column: Column, missing: Mask, role: str) -> Exception:
        fix = column.places.how_to_skip(np.flatnonzero(missing)[:20].tolist())
        cause = f"the {role.replace('_', ' ')} in column {column.label} is missing"
        return column.places.refusal(first(missing), f"{cause}; fill it in, or {fix}")

    @cached_property
    def _decimal_mark(self) -> str:
        at = [at for role, own in self.columns.at.items() if _AMOUNTS.fullmatch(role) for at in own]
        columns = [self._without_coin(self._column(each)) for each in at]
        mark = self.options.decimal
        return mark or numbers.decimal_mark(columns, self.raw.suggests_point, Notes())

    def _without_coin(self, column: Column) -> Column:
        is_glued = self.columns.export.has_glued_coins and arrays.is_text(column.values)
        return replace(column, values=self._split(column)[0]) if is_glued else column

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
