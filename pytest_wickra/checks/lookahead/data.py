"""All inputs of a backtest as series on one line of bars, and the way back to `Inputs`."""

import datetime as dt
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from pytest_wickra.checks.lookahead.columns import (
    ColumnId,
    Meaning,
    Role,
    holds_bars,
    meanings,
    ticker_column,
)
from pytest_wickra.checks.subject import show_bar
from pytest_wickra.data.candles import COLUMNS, Candles
from pytest_wickra.data.frames import LAYOUT_COLUMN, zone_of_table
from pytest_wickra.data.table import Table
from pytest_wickra.model import Inputs
from pytest_wickra.report.conventions import Floats
from pytest_wickra.report.timeline import Bars
from pytest_wickra.support.dates import ticks_per_second

# Whole columns, which take the place of the real ones.
Changes: TypeAlias = Mapping[ColumnId, NDArray[Any]]


@dataclass(frozen=True, eq=False)
class Series:
    """One instrument's rows of one column."""

    column: ColumnId
    meaning: Meaning
    rows: Bars
    # The bar within which each row falls; -1 before the first.
    bars: Bars
    values: Floats
    # Whether a bar has rows of several times, as it has of ticks.
    is_intrabar: bool

    @cached_property
    def known_bars(self) -> Bars:
        return np.unique(self.bars[np.isfinite(self.values)])

    def rows_of(self, bar: int) -> slice:
        return slice(*self.bars.searchsorted([bar, bar + 1]))

    def at(self, bar: int, changes: Changes) -> float:
        """The last value up to the end of a bar."""
        row = int(self.bars.searchsorted(bar, side="right")) - 1
        if row < 0:
            return np.nan
        changed = changes.get(self.column)
        return float(self.values[row] if changed is None else changed[self.rows[row]])

    def by_bar(self, count: int, changes: Changes) -> Floats:
        """The same for each of the first `count` bars."""
        values = changes[self.column][self.rows] if self.column in changes else self.values
        rows = self.bars.searchsorted(np.arange(count), side="right") - 1
        return np.where(rows < 0, np.nan, values[rows])


@dataclass(frozen=True, eq=False)
class Prices:
    """The open, high, low and close of some bars, as far as given. A lone price is a close."""

    instrument: str
    series: dict[Role, Series]

    @property
    def main(self) -> Series:
        return self.series.get("close") or next(iter(self.series.values()))

    def open_and_close(self, bar: int, changes: Changes) -> tuple[float, float]:
        """Without opens, a bar starts at the close before it."""
        opens = self.series.get("open")
        start = opens.at(bar, changes) if opens else self.main.at(bar - 1, changes)
        return start, self.main.at(bar, changes)


class Data:
    def __init__(self, inputs: Inputs, times: Bars) -> None:
        self.inputs, self.times, self.zone = inputs, times, zone_of(inputs)
        self._bars_of_table = {
            name: bars_of_rows(table, times) for name, table in inputs.tables.items()
        }
        series = list(self._series())
        self.prices = _group_prices(series)
        self.volumes = [each for each in series if each.meaning.role == "volume"]
        self.signals = [each for each in series if each.meaning.role == "signal"]
        changing = (each.column for each in series if each.meaning.role != "label")
        self.changing_columns = list(dict.fromkeys(changing))
        self.closes = {each.column for each in series if each.meaning.role == "close"}

    def __len__(self) -> int:
        return len(self.times)

    @property
    def table_columns(self) -> list[ColumnId]:
        tables = self.inputs.tables
        columns = (ColumnId(name, column) for name in tables for column in tables[name])
        return [column for column in columns if column.name != LAYOUT_COLUMN]

    @property
    def tradable(self) -> list[Prices]:
        """The prices that a position is likely to be valued at: closes, if any are so named."""
        per_bar = [each for each in self.prices if not each.main.is_intrabar] or self.prices
        return [each for each in per_bar if each.main.meaning.role == "close"] or per_bar

    @cached_property
    def _tradable_by_bar(self) -> Floats:
        return np.array([each.main.by_bar(len(self), {}) for each in self.tradable])

    @np.errstate(all="ignore")
    def sizes_of_moves(self, bars: Bars) -> Floats:
        """For each tradable instrument, how far it moved from each of these bars to the next."""
        closes = self._tradable_by_bar[:, bars]
        return np.asarray(np.abs(np.diff(closes) / closes[:, :-1]))

    @cached_property
    def resuming(self) -> dict[int, list[Series]]:
        """By bar, the series that have a value there again after a gap."""
        found: dict[int, list[Series]] = {}
        for series in self._moving:
            bars = series.known_bars
            for bar in bars[1:][np.diff(bars) > 1].tolist():
                found.setdefault(bar, []).append(series)
        return found

    @cached_property
    def may_end(self) -> dict[str, list[Series]]:
        """By instrument, the series of each table in which some instrument really goes missing."""
        found: dict[str, list[Series]] = {}
        for table in self.inputs.tables:
            own = [each for each in self._moving if each.column.table == table]
            every_bar = np.unique(np.concatenate([[-1], *(each.known_bars for each in own)]))
            if any((every_bar >= each.known_bars[0]).sum() > len(each.known_bars) for each in own):
                for each in own:
                    if self.real(each.column).dtype.kind == "f":
                        found.setdefault(each.meaning.instrument, []).append(each)
        return found if len(found) > 1 else {}

    @property
    def _moving(self) -> list[Series]:
        prices = (series for each in self.prices for series in each.series.values())
        return [each for each in (*prices, *self.signals) if len(each.known_bars)]

    def show_bar(self, bar: int) -> str:
        return show_bar(self.times, bar)

    def real(self, column: ColumnId) -> NDArray[Any]:
        if column.table is None:
            return np.asarray(getattr(self.inputs.candles, column.name))
        return self.inputs.tables[column.table][column.name]

    def as_changes(self, rewritten: Iterable[tuple[Series, Floats]]) -> Changes:
        """The whole columns, with these values in place of those series' own."""
        changes: dict[ColumnId, NDArray[Any]] = {}
        for series, values in rewritten:
            if series.column not in changes:
                changes[series.column] = self.real(series.column).copy()
            changes[series.column][series.rows] = values
        return changes

    def flat_from(self, bar: int) -> Changes:
        """Every price stays at the close before that bar."""
        return self.as_changes(
            (series, np.where(series.bars < bar, series.values, prices.main.at(bar - 1, {})))
            for prices in self.prices
            for series in prices.series.values()
        )

    def changed(self, changes: Changes, stop: int) -> Inputs:
        """The inputs with these changes, up to the bar `stop`."""

        def values(column: ColumnId) -> NDArray[Any]:
            return changes[column] if column in changes else self.real(column)

        candles = self.inputs.candles
        if candles is not None:
            candles = Candles(*(values(ColumnId(None, name))[:stop] for name in COLUMNS))
        tables = {}
        for name, table in self.inputs.tables.items():
            rows = int(self._bars_of_table[name].searchsorted(stop)) or len(table)
            columns = {column: values(ColumnId(name, column))[:rows] for column in table}
            tables[name] = Table(table.time[:rows], columns)
        return replace(self.inputs, candles=candles, tables=tables)

    def _series(self) -> Iterator[Series]:
        if (candles := self.inputs.candles) is not None:
            bars = np.arange(len(candles))
            roles: tuple[Role, ...] = ("open", "high", "low", "close", "volume")
            for role in roles:
                values, meaning = getattr(candles, role), Meaning(role, "candles")
                yield Series(ColumnId(None, role), meaning, bars, bars, values, is_intrabar=False)
        for name, table in self.inputs.tables.items():
            yield from _table_series(name, table, self._bars_of_table[name])


def possible_bar_times(inputs: Inputs) -> list[Bars]:
    """The times that a report may take for its bars, the likeliest first."""
    if inputs.candles is not None:
        return [inputs.candles.time]
    tables = inputs.tables
    of_bars = {name: each for name, each in tables.items() if holds_bars(_columns(each))}
    choices = [of_bars, tables, *({name: table} for name, table in tables.items())]
    return [replace(inputs, tables=choice).bar_times() for choice in choices if choice]


def zone_of(inputs: Inputs) -> dt.tzinfo:
    """That of the first frame that has a named one, or else UTC."""
    for name in filter(None, map(zone_of_table, inputs.tables.values())):
        with suppress(ZoneInfoNotFoundError, ValueError):
            return ZoneInfo(name)
    return dt.UTC


def _columns(table: Table) -> dict[str, NDArray[Any]]:
    return {name: table[name] for name in table}


def bars_of_rows(table: Table, times: Bars) -> Bars:
    nanoseconds = table.time.view(np.int64)
    nanoseconds_per_tick = 10**9 // ticks_per_second(int(np.abs(times).max()))
    if np.isin(nanoseconds[nanoseconds != 0], times).any():
        nanoseconds_per_tick = 1  # Row numbers are too small to show their unit.
    return times.searchsorted(nanoseconds // nanoseconds_per_tick, side="right") - 1


def _table_series(name: str, table: Table, bars: Bars) -> Iterator[Series]:
    columns = _columns(table)
    rows_of_ticker: Mapping[str | None, Bars] = {None: np.arange(len(table))}
    if (key := ticker_column(table.time, columns)) is not None:
        tickers = columns.pop(key).astype(str)
        rows_of_ticker = {str(each): np.flatnonzero(tickers == each) for each in np.unique(tickers)}
    for ticker, rows in rows_of_ticker.items():
        own = {column: values[rows] for column, values in columns.items()}
        own_bars = bars[rows]
        # Rows before the first bar, and those after the last one's start, pile up in any table.
        inside = rows[(own_bars >= 0) & (own_bars < bars[-1])]
        is_intrabar = len(np.unique(table.time[inside])) > len(np.unique(bars[inside]))
        for column, meaning in meanings(name, own, ticker).items():
            if meaning.role != "label":
                values = own[column].astype(float)
                yield Series(ColumnId(name, column), meaning, rows, own_bars, values, is_intrabar)


def _group_prices(series: list[Series]) -> list[Prices]:
    groups: dict[tuple[str, str], list[Prices]] = {}
    for each in series:
        meaning = each.meaning
        if meaning.role in ("volume", "signal"):
            continue
        role: Role = "close" if meaning.role == "price" else meaning.role
        alike = groups.setdefault((meaning.instrument, meaning.qualifier), [])
        if not alike or role in alike[-1].series or not _line_up(each, alike[-1].main):
            alike.append(Prices(meaning.instrument, {}))
        alike[-1].series[role] = each
    return [prices for alike in groups.values() for prices in alike]


def _line_up(one: Series, other: Series) -> bool:
    return np.array_equal(one.bars, other.bars)
