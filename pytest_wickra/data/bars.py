"""Candles as a view of a table: five of its columns, checked, with one row for each time."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pytest_wickra.data.candles import Candles, shown_time
from pytest_wickra.data.names import NULLS
from pytest_wickra.data.notes import OR_DATA, Mask, Notes, Places, first, label, listed
from pytest_wickra.data.options import ReadOptions
from pytest_wickra.errors import DatasetError

# Real data has the odd bar that closes outside its range; columns in another order have many.
MISFITS_ALLOWED = 0.02
_SWAP_SAMPLE = slice(2000)
_FEWEST_BARS_TO_SEE_A_SWAP = 8


@dataclass(frozen=True)
class Bars:
    """Where a table has its bars, by the names of its columns."""

    prices: tuple[str, ...]
    volume: str | None
    ticker: str | None = None
    # Whether the order of the prices is an assumption that the values have to bear out.
    assumed: bool = False
    # What the candles' times count: seconds, or 1 for integers that are kept as written.
    nanos_per_tick: int = 10**9


def candles_of(
    times: NDArray[np.datetime64],
    columns: Mapping[str, NDArray[Any]],
    bars: Bars,
    places: Places,
    options: ReadOptions,
    notes: Notes,
) -> Candles:
    """They share their memory with the table, unless a row has to be left out."""
    time = times.view(np.int64)
    if bars.nanos_per_tick > 1:
        time, fraction = np.divmod(time, bars.nanos_per_tick)
        if fraction.any():
            raise DatasetError(f"{times[first(fraction != 0)]} has a fraction of a second")
    open_, high, low, close = (_numbers(columns, name) for name in bars.prices)
    volume = _numbers(columns, bars.volume) if bars.volume else np.zeros(len(time))
    candles, rows = Candles(time, open_, high, low, close, volume), np.ones(len(time), np.bool_)
    if not all(np.isfinite(column).all() for column in candles.columns()[1:]):
        candles, rows = _without_gaps(candles, bars, places)
        places = places.pick(rows)
    if not len(candles):
        return candles  # A window may have left no bar.
    if bars.ticker:
        _check_one_ticker(columns[bars.ticker][rows], bars.ticker, places)
    _check_ranges(candles, bars, places, notes)
    candles = _without_duplicates(candles, places, notes)
    _doubt_series(candles, options, notes)
    return candles


def outside_range(
    open_: NDArray[Any], high: NDArray[Any], low: NDArray[Any], close: NDArray[Any]
) -> NDArray[np.bool_]:
    return (open_ > high) | (open_ < low) | (close > high) | (close < low)


def _numbers(columns: Mapping[str, NDArray[Any]], name: str) -> NDArray[np.float64]:
    column = columns[name]
    try:
        casting: Any = "unsafe" if column.dtype.kind == "O" else "same_kind"
        return column.astype(np.float64, casting=casting, copy=False)
    except (TypeError, ValueError):
        raise DatasetError(f"column {label(name)} does not hold numbers") from None


def _without_gaps(candles: Candles, bars: Bars, places: Places) -> tuple[Candles, Mask]:
    """And the rows that are left. The others are of days on which nothing was traded."""
    for name, column in zip((*bars.prices, bars.volume), candles.columns()[1:], strict=True):
        if name and (infinite := np.isinf(column)).any():
            raise places.refusal(first(infinite), f"column {label(name)} is not a finite number")
    missing, volume = np.isnan(candles.columns()[1:5]), np.nan_to_num(candles.volume)
    rows: Mask = ~missing.all(axis=0) | (volume != 0)
    for name, lacking in zip(bars.prices, missing & rows, strict=True):
        if lacking.any():
            raise places.lacking(lacking, f"the price in column {label(name)}")
    return replace(candles, volume=volume)[rows], rows


def _check_one_ticker(column: NDArray[Any], name: str, places: Places) -> None:
    in_file_order = np.argsort(places.numbers, kind="stable")
    cells = column[in_file_order].tolist()
    tickers = {
        text: cell for cell in dict.fromkeys(cells) if (text := str(cell).strip()) not in NULLS
    }
    if len(tickers) > 1 and column.dtype.kind != "M":
        shown = listed(list(tickers), most=5).replace("'", "")
        cause = f"more than one ticker ({shown}) in column {label(name)}; keep one per file"
        fix = 'if it is one series, set the option columns to {"ticker": null}'
        row = in_file_order[cells.index(list(tickers.values())[1])]
        raise places.refusal(row, f"{cause}, {OR_DATA}; {fix}")


def _check_ranges(candles: Candles, bars: Bars, places: Places, notes: Notes) -> None:
    outside = outside_range(candles.open, candles.high, candles.low, candles.close)
    if bars.assumed and outside.mean() > MISFITS_ALLOWED:
        cause = "no header, and the column order is unclear: it does not fit open, high, low, close"
        fix = 'set the option columns, like ["time", "low", "high", "open", "close", "volume"]'
        raise places.refusal(places.topmost(outside), f"{cause}; {fix}")
    if (inverted := candles.high < candles.low).any():
        row = places.topmost(inverted)
        raise places.refusal(row, f"high is below low ({candles.high[row]} < {candles.low[row]})")
    if outside.any():
        notes.warnings.append(f"{places.of_all(outside)}: open or close lies outside high to low")
    if (negative := candles.volume < 0).any():
        notes.warnings.append(f"{places.of_all(negative)}: the volume is negative")


def _without_duplicates(candles: Candles, places: Places, notes: Notes) -> Candles:
    repeats = candles.time[1:] == candles.time[:-1]
    if not repeats.any():
        return candles
    differ = repeats & np.any([column[1:] != column[:-1] for column in candles.columns()], axis=0)
    if differ.any():
        row = first(differ)
        where = f"{places.noun}s {places.numbers[row]} and {places.numbers[row + 1]}"
        cause = f"duplicate time {shown_time(int(candles.time[row]))} with different values"
        fix = "remove the wrong bar, or name a finer time column with the option columns"
        raise DatasetError(f"{where}: {cause}; {fix}")
    notes.inferred.append(f"identical duplicates dropped: {repeats.sum():,}")
    return candles[np.concatenate([[True], ~repeats])]


def _doubt_series(candles: Candles, options: ReadOptions, notes: Notes) -> None:
    oldest, newest = int(candles.time[0]), int(candles.time[-1])
    if oldest > 10**9 and 500 < newest / oldest < 2000 and not options.time_unit:
        cause = "the times seem to change their unit, and native times are kept as written"
        fix = "call the column 'timestamp' to make them all seconds"
        notes.doubts.append(f"{cause}; {fix}, or set the option time_unit to 'as_written'")
    is_stated = not options.given_columns.keys().isdisjoint(("open", "close"))
    if not is_stated and _look_swapped(candles.open[_SWAP_SAMPLE], candles.close[_SWAP_SAMPLE]):
        cause = "open and close look swapped: bars close where the one before opened"
        fix = 'name both with the option columns, like {"open": "NAME", "close": "NAME"}'
        notes.doubts.append(f"{cause}; {fix}")


@np.errstate(over="ignore")
def _look_swapped(open_: NDArray[Any], close: NDArray[Any]) -> bool:
    """A bar opens near the last close. With the two swapped, it closes near the last open."""
    gap, gap_if_swapped = np.abs(open_[1:] - close[:-1]), np.abs(close[1:] - open_[:-1])
    swapped = int(np.count_nonzero(3 * gap_if_swapped < gap))
    return len(open_) >= _FEWEST_BARS_TO_SEE_A_SWAP and swapped > 0.7 * len(gap)
