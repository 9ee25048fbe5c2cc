"""Finds the bars of each traded instrument among a case's candles and tables."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from pytest_wickra.checks.subject import require_rising_times
from pytest_wickra.data.candles import COLUMNS, Candles
from pytest_wickra.data.names import ALIASES, PRICES, named, spells_out_a_close, squashed
from pytest_wickra.data.table import Table
from pytest_wickra.errors import CannotCheck, DatasetError
from pytest_wickra.model import Inputs
from pytest_wickra.report.names import INSTRUMENT
from pytest_wickra.report.timeline import Bars
from pytest_wickra.support.dates import ticks_per_second

_Columns: TypeAlias = Mapping[str, NDArray[Any]]
_ROLES = COLUMNS[1:]


def find_bars(inputs: Inputs, instruments: Iterable[str]) -> dict[str, Candles]:
    """Their times are in the unit of `inputs.bar_times()`. What the data lacks is NaN."""
    wanted = list(dict.fromkeys(instruments))
    found = {name: _by_name(inputs, name) if name else None for name in wanted}
    unplaced = [name for name, bars in found.items() if bars is None]
    # Bars that bear no name can stand for one instrument only.
    if len(unplaced) == 1 and inputs.candles is not None:
        found[unplaced[0]] = inputs.candles
    elif len(unplaced) == 1 == len(wanted):
        # Among several tables, one with a single column is more likely a signal.
        tables = list(inputs.tables.values())
        tables = [table for table in tables if len(table.columns) > 1 or len(tables) == 1]
        found[unplaced[0]] = _only_one(map(_lone_bars, tables))
    placed = {}
    for name, bars in found.items():
        if bars is None or not len(bars):
            raise CannotCheck(_no_prices(name))
        require_rising_times(bars)
        placed[name] = bars
    tick = _nanoseconds_per_tick(inputs)
    return {
        name: bars if bars is inputs.candles else Candles(bars.time // tick, *bars.columns()[1:])
        for name, bars in placed.items()
    }


def find_marks(inputs: Inputs, instruments: Iterable[str]) -> dict[str, Candles]:
    """As `find_bars`, but with a bar for each of `inputs.bar_times()`, to value positions at."""
    found, times = find_bars(inputs, instruments), inputs.bar_times()
    spacings = {int(np.diff(bars.time).min()) for bars in found.values() if len(bars) > 1}
    if spacings and max(spacings) >= 2 * min(spacings):
        raise CannotCheck("the instruments have bars of different lengths")
    return {name: _on_times(bars, times, name) for name, bars in found.items()}


def _on_times(bars: Candles, times: Bars, name: str) -> Candles:
    """A missing bar is the last one before it, or else the first."""
    is_priced = ~np.isnan(bars.close)
    if is_priced.all() and np.array_equal(bars.time, times):
        return bars
    if not is_priced.any():
        raise CannotCheck(_no_prices(name))
    priced = bars[is_priced]
    rows = (np.searchsorted(priced.time, times, side="right") - 1).clip(min=0)
    return Candles(times, *priced[rows].columns()[1:])


def _no_prices(name: str) -> str:
    if not name:
        return "the report names no instrument, and the case has no one series of prices"
    return (
        f"the case's data does not say which are the prices of {name!r}: "
        "give a table, a column or a ticker that name"
    )


def _by_name(inputs: Inputs, name: str) -> Candles | None:
    """The plainest claim to the name wins, and two equal claims count as none.

    A lone column of that name comes last, as it need not hold prices. Times are in nanoseconds here
    and below.
    """
    tables = inputs.tables
    own = [_lone_bars(table) for key, table in tables.items() if key.lower() == name.lower()]
    own = own or [_lone_bars(table) for key, table in tables.items() if _is_of_pair(key, name)]
    if (bars := _only_one(own)) is not None:
        return bars
    for find in (_in_long_table, _in_two_levels):
        if (bars := _only_one(find(table, name) for table in tables.values())) is not None:
            return bars
    wide = {key: table for key, table in tables.items() if name in table}
    if (bars := _in_table_per_price(wide, name)) is not None or inputs.candles is not None:
        return bars
    # Beside candles, or beside a second such table, this could as well be a signal.
    return _only_one(_of_column(table, name) for table in wide.values())


def _is_of_pair(key: str, name: str) -> bool:
    """A file's name has no slash: BTC/USDT is in `BTC`, `BTCUSDT` or `BTC_USDT-1h`."""
    base, slash, quote = name.partition(":")[0].partition("/")
    spellings = f"{re.escape(base)}([-_/]?{re.escape(quote)}([-_].*)?)?"
    return bool(slash and re.fullmatch(spellings, key, re.IGNORECASE))


def _of_column(table: Table, name: str) -> Candles | None:
    """A series bears the name of its column, so `Close` stands for the bars that it closes."""
    closes, bars = _candles(table.time, {"close": table[name]}), _lone_bars(table)
    if closes is None or bars is None:
        return closes
    return bars if np.array_equal(bars.close, closes.close, equal_nan=True) else closes


def _lone_bars(table: Table) -> Candles | None:
    """A table of one instrument: its bars, its closes, or its only column."""
    if (tickers := _tickers(table)) is not None and len(set(tickers.tolist())) > 1:
        return None
    columns = _by_role({name: table[name] for name in table})
    if len(table.columns) == 1 and not columns:
        columns = {"close": table[table.columns[0]]}
    if (
        len(table.columns) == 1
        or spells_out_a_close(table.columns)
        or columns.keys() >= set(PRICES)
    ):
        return _candles(table.time, columns)
    try:
        bars = table.candles  # It has no header, or prices such as `BidOpen`.
    except DatasetError:
        return None
    return Candles(bars.time * 10**9, *bars.columns()[1:])


def _in_long_table(table: Table, name: str) -> Candles | None:
    if (tickers := _tickers(table)) is None or not (rows := tickers == name).any():
        return None
    return _candles(table.time[rows], _by_role({key: table[key][rows] for key in table}))


def _in_two_levels(table: Table, name: str) -> Candles | None:
    """Columns such as `Close.AAPL` or `AAPL.Close`."""
    columns = {}
    for key in table:
        for rest in (key.removeprefix(f"{name}."), key.removesuffix(f".{name}")):
            if rest != key:
                columns[rest] = table[key]
    return _candles(table.time, _by_role(columns))


def _in_table_per_price(wide: Mapping[str, Table], name: str) -> Candles | None:
    """Wide tables called `close` or `prices`, `open` and so on."""
    tables = dict(_roles([key.removesuffix("s") for key in wide]))
    if "close" not in tables:
        return None
    listed = list(wide.values())
    times = listed[tables["close"]].time
    return _candles(
        times,
        {
            role: listed[at][name]
            for role, at in tables.items()
            if np.array_equal(listed[at].time, times)
        },
    )


def _tickers(table: Table) -> NDArray[Any] | None:
    texts = [name for name in table if table[name].dtype.kind == "O"]
    known = (*ALIASES["ticker"], *INSTRUMENT)
    return next((table[name] for name in texts if squashed(name) in known), None)


def _by_role(columns: _Columns) -> dict[str, NDArray[Any]]:
    names = list(columns)
    return {role: columns[names[at]] for role, at in _roles(names)}


def _roles(names: list[str]) -> Iterator[tuple[str, int]]:
    for role in _ROLES:
        if found := named(names, role):
            yield role, found[0][0]


def _candles(times: NDArray[np.datetime64], columns: _Columns) -> Candles | None:
    numbers = {role: column for role, column in columns.items() if column.dtype.kind in "fiu"}
    if "close" not in numbers:
        return None
    missing = np.full(len(times), np.nan)
    return Candles(times.view(np.int64), *(numbers.get(role, missing) for role in _ROLES))


def _only_one(candidates: Iterable[Candles | None]) -> Candles | None:
    found = [bars for bars in candidates if bars is not None]
    return found[0] if len(found) == 1 else None


def _nanoseconds_per_tick(inputs: Inputs) -> int:
    times = inputs.bar_times()
    if not len(times):
        return 1
    if inputs.candles is None:
        # The size of a time would not tell: a frame without dates counts its rows in nanoseconds.
        has_fractions = (
            np.any(each.time.view(np.int64) % 10**9) for each in inputs.tables.values()
        )
        return 1 if any(has_fractions) else 10**9
    return 10**9 // ticks_per_second(int(times[-1]))
