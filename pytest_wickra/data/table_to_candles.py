"""From a table to candles: find the columns, drop the empty rows, read each column."""

import re
from dataclasses import replace

import numpy as np
import pyarrow as pa

from pytest_wickra.candles import COLUMNS, Candles
from pytest_wickra.data import arrays
from pytest_wickra.data.bar_checks import checked_candles, outside_range
from pytest_wickra.data.columns import numbers
from pytest_wickra.data.columns.layout import Layout, find_layout
from pytest_wickra.data.columns.names import ALIASES, squashed
from pytest_wickra.data.columns.numbers import Numbers, decimal_mark
from pytest_wickra.data.columns.volume import read_volume
from pytest_wickra.data.formats.native import AS_WRITTEN
from pytest_wickra.data.notes import OR_DATA, Mask, Notes, first, listed, quoted
from pytest_wickra.data.options import ReadOptions
from pytest_wickra.data.raw_table import Column, RawTable
from pytest_wickra.data.times import DAY_MICROS, Integers
from pytest_wickra.data.times.epochs import check_float32, time_numbers
from pytest_wickra.data.times.mentions import mentioned_zone
from pytest_wickra.data.times.timestamps import read_stamps
from pytest_wickra.data.times.utc import opening_times, seconds_in_utc, whole_seconds
from pytest_wickra.errors import DatasetError

# Real data has the odd bar that closes outside its range; columns in another order have many.
MISFITS_ALLOWED = 0.02
_MOST_HEADERS = 10_000
_ZERO = "[0.,]+(?:[eE][+-]?[0-9]+)?"
_LEAN_TIME = re.compile("[0-9]{8} [0-9]{2}:[0-9]{2}")


def table_candles(table: RawTable, options: ReadOptions, notes: Notes) -> Candles:
    if not len(table.places.numbers):
        raise DatasetError("a header but no candles" if table.names else "no candles")
    layout = find_layout(table, options)
    _note_layout(table, layout, notes)
    table = _only_bars(table, layout, notes)
    if layout.ticker is not None:
        _check_one_ticker(table.column(layout.ticker))
    amounts = [table.column(at) for at in layout.prices + layout.volumes]
    layout.decimal_mark = options.decimal or decimal_mark(amounts, table.suggests_point, notes)
    prices = _read_prices(table, layout, options.price_scale, notes)
    volume = read_volume(table, layout, prices, options, notes)
    time = _read_times(table, layout, options, notes)
    return checked_candles([time, *prices, volume], table.places, notes)


def _note_layout(table: RawTable, layout: Layout, notes: Notes) -> None:
    times = " + ".join(table.label(at) for at in (layout.time, layout.clock) if at is not None)
    labels = [times, *map(table.label, layout.prices)]
    if len(layout.volumes) == 1:
        labels.append(table.label(layout.volumes[0]))
    roles = ", ".join(f"{role} {label}" for role, label in zip(COLUMNS, labels, strict=False))
    notes.inferred.append(f"{'columns' if table.names else 'no header; columns'}: {roles}")


def _only_bars(table: RawTable, layout: Layout, notes: Notes) -> RawTable:
    """Without further headers, and without the rows of days on which nothing was traded."""
    required = [at for at in (layout.time, layout.clock, *layout.prices) if at is not None]
    missing = {at: table.column(at).missing() for at in required}
    empty = np.all([missing[at] for at in layout.prices], axis=0)
    for volume in map(table.column, layout.volumes if empty.any() else ()):
        empty &= volume.missing() | arrays.matching(volume.values.cast(pa.string()), _ZERO)
    bars = ~empty & ~_further_headers(table, layout, empty)
    if not bars.any():
        raise DatasetError("no candles: no row has a price")
    for at in required:
        if (lacking := missing[at] & ~empty).any():
            what = "price" if at in layout.prices else "time"
            cause = f"the {what} in column {table.label(at)} is missing"
            raise table.places.refusal(first(lacking), f"{cause}; fill it in or remove the row")
    if (dated := empty & ~missing[layout.time]).any():
        time = table.column(layout.time).pick(dated)
        # A whole bar that landed in one cell must not pass for an empty row.
        for row, cell in enumerate(time.values.to_pylist() if arrays.is_text(time.values) else ()):
            if sum(map(numbers.is_number, re.split(r"[\s;,|]+", cell))) >= 4:
                raise time.refusal(row, "is not a time, and its row has no prices")
        notes.inferred.append(f"rows without prices dropped: {table.places.of_all(dated)}")
    if bars.all():
        return table
    return replace(table, kept=np.flatnonzero(bars), places=table.places.pick(bars))


def _further_headers(table: RawTable, layout: Layout, empty: Mask) -> Mask:
    """Joined files have them. Only one that agrees with how the columns are read counts."""
    columns = [table.column(at) for at in layout.prices + layout.volumes[:1]]
    headers = np.zeros_like(empty)
    if arrays.is_text(columns[0].values):
        words = arrays.matching(columns[0].values, r"\D+") & ~empty
        for row in np.flatnonzero(words)[:_MOST_HEADERS].tolist():
            keys = [squashed(column.cell(row)) for column in columns]
            headers[row] = all(k in ALIASES[r] for k, r in zip(keys, COLUMNS[1:], strict=False))
    return headers


def _check_one_ticker(column: Column) -> None:
    if pa.types.is_timestamp(column.values.type):
        return
    column = column.pick(~column.missing())
    tickers, index = arrays.distinct(column.values.cast(pa.string()))
    if len(tickers) > 1:
        shown = listed(tickers, most=5).replace("'", "")
        cause = f"more than one ticker ({shown}) in column {column.label}; keep one per file"
        fix = 'if it is one series, set the option columns to {"ticker": null}'
        raise column.places.refusal(first(index == 1), f"{cause}, {OR_DATA}; {fix}")


def _read_prices(
    table: RawTable, layout: Layout, scale: float | None, notes: Notes
) -> list[Numbers]:
    columns = [table.column(at) for at in layout.prices]
    prices = [numbers.read_numbers(column, layout.decimal_mark) for column in columns]
    if layout.assumed and (misfits := outside_range(*prices)).mean() > MISFITS_ALLOWED:
        cause = "no header, and the column order is unclear: it does not fit open, high, low, close"
        fix = 'set the option columns, like ["time", "low", "high", "open", "close", "volume"]'
        raise table.places.refusal(first(misfits), f"{cause}; {fix}")
    if scale is None and not table.is_native:
        scale = inferred_scale(table, layout, prices, notes)
    return [numbers.scaled(*pair, scale) for pair in zip(prices, columns, strict=True)]


def inferred_scale(
    table: RawTable, layout: Layout, prices: list[Numbers], notes: Notes
) -> float | None:
    """Scaled prices pass every other check, so large whole ones are questioned."""
    if any((price % 1).any() for price in prices):
        return None
    keys = [squashed(name) for name in table.names or ()]
    whole = f"{table.places.of(0)}: the prices are whole numbers such as {prices[3][0]:.0f}"
    fix = "set the option price_scale to their unit, or to 1, and volume_scale to the volume's"
    if any(key.endswith("tsevent") for key in keys) and np.abs(prices).max() >= 10**6:
        is_databento = any(key.endswith(("rtype", "publisherid")) for key in keys)
        remarks = notes.inferred if is_databento else notes.warnings
        remarks.append(f"{whole} beside ts_event, and are read in units of 1e-9; to be sure, {fix}")
        return 1e-9
    if np.median(prices[3]) >= 10**5 or _LEAN_TIME.fullmatch(table.sample(layout.time)):
        notes.warnings.append(f"{whole} and may be scaled, as LEAN's are in units of 1e-4; {fix}")
    return None


def _read_times(table: RawTable, layout: Layout, options: ReadOptions, notes: Notes) -> Integers:
    column = table.column(layout.time)
    if pa.types.is_float32(table.values[layout.time].type):
        check_float32(column)
    as_written = table.is_native and not (options.time_unit or options.date_order)
    time = column.integers() if as_written else None
    if options.time_unit == "as_written":
        time = time_numbers(column)
        if time.dtype.kind != "i":
            raise column.refusal(first(time % 1 != 0), "is not an integer, as 'as_written' needs")
    elif time is not None:
        notes.inferred.append(AS_WRITTEN)
        if options.timezone:
            notes.warnings.append(f"the option timezone is not used for {AS_WRITTEN}")
    else:
        clock = None if layout.clock is None else table.column(layout.clock)
        stamps = read_stamps(column, clock, options, notes)
        if layout.other_date is not None:
            _check_dates_agree(table, layout.time, layout.other_date, options)
        wall = whole_seconds(stamps, column, options, notes)
        mention = mentioned_zone(table, column, clock)
        time = seconds_in_utc(wall, stamps, column, mention, options, notes)
        if stamps.dates_only:
            return time  # A date names the bar's day, whichever end of it is meant.
    if options.stamp == "close":
        return opening_times(time, column, options.bar_seconds, notes)
    return time


def _check_dates_agree(table: RawTable, time_at: int, date_at: int, options: ReadOptions) -> None:
    """A `timestamp` beside a `date` may be when the row was fetched."""
    time, date = table.column(time_at, 100), table.column(date_at, 100)
    try:
        one, other = (read_stamps(c, None, options, Notes()).micros for c in (time, date))
    except DatasetError:
        return  # A date that cannot be read says nothing against the time.
    # Zones, and sessions that open the evening before, account for a few days.
    if (apart := np.abs(one - other) > 4 * DAY_MICROS).any():
        cause = f"is far from {quoted(date.cell(first(apart)))} in column {date.label}"
        fix = 'say which is the time of the bar with the option columns, like {"time": "NAME"}'
        raise time.refusal(first(apart), f"{cause}; {fix}")
