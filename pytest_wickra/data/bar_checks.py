"""The last step for every format: put the bars in order, and check that they are bars."""

import datetime as dt
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pytest_wickra.candles import Candles
from pytest_wickra.data.notes import Notes, Places, first
from pytest_wickra.data.options import ReadOptions
from pytest_wickra.errors import DatasetError

_SWAP_SAMPLE = slice(2000)
_FEWEST_BARS_TO_SEE_A_SWAP = 8


def checked_candles(
    columns: Sequence[NDArray[Any]], places: Places, options: ReadOptions, notes: Notes
) -> Candles:
    """Time, open, high, low, close and volume in file order, as candles oldest first."""
    time, open_, high, low, close, volume = columns
    if (inverted := high < low).any():
        row = first(inverted)
        raise places.refusal(row, f"high is below low ({high[row]} < {low[row]})")
    if (outside := outside_range(open_, high, low, close)).any():
        notes.warnings.append(f"{places.of_all(outside)}: open or close lies outside high to low")
    if (negative := volume < 0).any():
        notes.warnings.append(f"{places.of_all(negative)}: the volume is negative")
    candles = Candles(*columns)
    if not (time[1:] > time[:-1]).all():
        candles = candles[_rows_in_order(candles, places, notes)]
    oldest, newest = int(candles.time[0]), int(candles.time[-1])
    if oldest > 10**9 and 500 < newest / oldest < 2000 and not options.time_unit:
        cause = "the times seem to change their unit, and native times are kept as written"
        fix = "call the column 'timestamp' to make them all seconds"
        notes.doubts.append(f"{cause}; {fix}, or set the option time_unit to 'as_written'")
    is_stated = not dict(options.columns or ()).keys().isdisjoint(("open", "close"))
    if not is_stated and _look_swapped(candles.open[_SWAP_SAMPLE], candles.close[_SWAP_SAMPLE]):
        cause = "open and close look swapped: bars close where the one before opened"
        fix = 'name both with the option columns, like {"open": "NAME", "close": "NAME"}'
        notes.doubts.append(f"{cause}; {fix}")
    return candles


def outside_range(
    open_: NDArray[Any], high: NDArray[Any], low: NDArray[Any], close: NDArray[Any]
) -> NDArray[np.bool_]:
    return (open_ > high) | (open_ < low) | (close > high) | (close < low)


def shown_time(time: int) -> str:
    """As a date where it can be Unix seconds; a native file may count in anything."""
    if not 10**7 < abs(time) < 10**10:
        return str(time)
    moment = dt.datetime(1970, 1, 1) + dt.timedelta(seconds=time)
    return f"{moment} UTC" if time % 86_400 else str(moment.date())


def _rows_in_order(candles: Candles, places: Places, notes: Notes) -> NDArray[np.intp]:
    order = np.argsort(candles.time, kind="stable")
    repeats = candles.time[order[1:]] == candles.time[order[:-1]]
    earlier, later = order[:-1][repeats], order[1:][repeats]
    differ = np.any([column[earlier] != column[later] for column in candles.columns()], axis=0)
    if differ.any():
        one, other = earlier[first(differ)], later[first(differ)]
        where = f"{places.noun}s {places.numbers[one]} and {places.numbers[other]}"
        cause = f"duplicate time {shown_time(int(candles.time[one]))} with different values"
        fix = "remove the wrong bar, or name a finer time column with the option columns"
        raise DatasetError(f"{where}: {cause}; {fix}")
    if len(later):
        notes.inferred.append(f"identical duplicates dropped: {len(later):,}")
    kept: NDArray[np.intp] = order[np.concatenate([[True], ~repeats])]
    if (steps_back := kept[1:] < kept[:-1]).any():
        notes.inferred.append("newest first: reversed" if steps_back.all() else "sorted by time")
    return kept


@np.errstate(over="ignore")
def _look_swapped(open_: NDArray[Any], close: NDArray[Any]) -> bool:
    """A bar opens near the last close. With the two swapped, it closes near the last open."""
    gap, gap_if_swapped = np.abs(open_[1:] - close[:-1]), np.abs(close[1:] - open_[:-1])
    return len(open_) >= _FEWEST_BARS_TO_SEE_A_SWAP and (3 * gap_if_swapped < gap).mean() > 0.7
