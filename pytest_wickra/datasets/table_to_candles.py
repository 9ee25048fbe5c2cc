"""From a table to candles: find the columns, drop the empty rows, read each column."""

import re
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from pytest_wickra.candles import COLUMNS, Candles
from pytest_wickra.datasets import arrays
from pytest_wickra.datasets.bar_checks import checked_candles, outside_range
from pytest_wickra.datasets.columns.layout import Layout, find_layout
from pytest_wickra.datasets.columns.names import local_zone_in, named, squashed
from pytest_wickra.datasets.columns.numbers import decimal_mark, is_number, read_numbers
from pytest_wickra.datasets.columns.volume import (
    check_unnamed_volume,
    note_absent_volume,
    read_volume,
)
from pytest_wickra.datasets.formats.native import AS_WRITTEN
from pytest_wickra.datasets.notes import Notes, first, quoted
from pytest_wickra.datasets.options import ReadOptions
from pytest_wickra.datasets.raw_table import Column, RawTable
from pytest_wickra.datasets.times.epochs import written_integers
from pytest_wickra.datasets.times.timestamps import DAY_MICROS, read_stamps
from pytest_wickra.datasets.times.utc import opening_times, utc_seconds
from pytest_wickra.errors import DatasetError

# Real data has the odd bar that closes outside its range; columns in another order have many.
_MISFITS_ALLOWED = 0.02


def table_candles(table: RawTable, options: ReadOptions, notes: Notes) -> Candles:
    if not len(table.places.numbers):
        raise DatasetError("a header but no candles" if table.names else "no candles")
    layout = find_layout(table, options)
    _note_layout(table, layout, notes)
    columns = _filled_columns(table, layout, notes)
    if layout.ticker is not None:
        _check_one_ticker(columns[layout.ticker])
    prices, volume = _read_amounts(table, layout, columns, options, notes)
    time = _read_times(table, layout, columns, options, notes)
    return checked_candles([time, *prices, volume], columns[layout.time].places, notes)


def _note_layout(table: RawTable, layout: Layout, notes: Notes) -> None:
    times = " + ".join(table.label(at) for at in (layout.time, layout.clock) if at is not None)
    labels = [times, *map(table.label, layout.prices)]
    if len(layout.volumes) == 1:
        labels.append(table.label(layout.volumes[0]))
    roles = ", ".join(f"{role} {label}" for role, label in zip(COLUMNS, labels, strict=False))
    notes.inferred.append(f"{'columns' if table.names else 'no header; columns'}: {roles}")


def _filled_columns(table: RawTable, layout: Layout, notes: Notes) -> dict[int, Column]:
    """The columns in use, without the rows that have no value, such as holidays."""
    required = [at for at in (layout.time, layout.clock, *layout.prices) if at is not None]
    optional = [at for at in (*layout.volumes, layout.ticker) if at is not None]
    columns = {at: table.column(at) for at in required + optional}
    missing = {at: column.missing() for at, column in columns.items()}
    empty = np.all([missing[at] for at in layout.prices + layout.volumes], axis=0)
    if empty.all():
        raise DatasetError("no candles: no row has a price")
    for at in required:
        if (lacking := missing[at] & ~empty).any():
            what = "price" if at in layout.prices else "time"
            raise DatasetError(
                f"{table.places.of(first(lacking))}: the {what} in column {table.label(at)} is "
                "missing; fill it in or remove the row"
            )
    if (dated := empty & ~missing[layout.time]).any():
        _check_only_dates(columns[layout.time].pick(dated))
        notes.inferred.append(f"rows without values dropped: {table.places.of_all(dated)}")
    return {at: column.pick(~empty) for at, column in columns.items()}


def _check_only_dates(time: Column) -> None:
    """A whole bar that landed in one cell must not pass for an empty row."""
    if arrays.is_text(time.values):
        for row, cell in enumerate(time.values.to_pylist()):
            if sum(map(is_number, re.split(r"[\s;,|]+", cell))) >= 4:
                raise time.refusal(row, "is not a time, and its row has no prices")


def _check_one_ticker(column: Column) -> None:
    if pa.types.is_timestamp(column.values.type):
        return
    column = column.pick(~column.missing())
    tickers, index = arrays.distinct(column.values.cast(pa.string()))
    if len(tickers) > 1:
        row = first(index == 1)
        shown = ", ".join(quoted(ticker)[1:-1] for ticker in tickers[:5])
        raise DatasetError(
            f"{column.places.of(row)}: more than one ticker ({shown}) in column {column.label}; "
            'keep one per file or, if it is one series, set the option columns to {"ticker": null}'
        )


def _read_amounts(
    table: RawTable, layout: Layout, columns: dict[int, Column], options: ReadOptions, notes: Notes
) -> tuple[list[NDArray[Any]], NDArray[Any]]:
    price_columns = [columns[at] for at in layout.prices]
    candidates = [columns[at] for at in layout.volumes]
    mark = options.decimal or decimal_mark(price_columns + candidates, table.suggests_point, notes)
    prices = [read_numbers(column, mark) for column in price_columns]
    if layout.assumed:
        _check_order_fits(prices, price_columns[0])
    if _is_fixed_point(table, prices):
        notes.inferred.append("integer prices beside ts_event are in units of 1e-9")
        prices = [np.array([int(n) / 10**9 for n in _exact(c, mark)]) for c in price_columns]
    volume_given = "volume" in dict(options.columns or ())
    if not candidates:
        if not volume_given:
            note_absent_volume(table.names or (), notes)
        return prices, np.zeros(len(prices[0]))
    volume = read_volume(candidates, prices[3], mark, notes)
    if table.names is None and not volume_given and layout.volumes[0] + 1 < len(table.values):
        check_unnamed_volume(volume, prices[3], candidates[0])
    return prices, volume


def _check_order_fits(prices: list[NDArray[Any]], column: Column) -> None:
    if (misfits := outside_range(*prices)).mean() > _MISFITS_ALLOWED:
        raise DatasetError(
            f"{column.places.of(first(misfits))}: no header, and the column order is unclear: it "
            "does not fit open, high, low, close; give it with the option columns, like "
            '["time", "low", "high", "open", "close", "volume"]'
        )


def _is_fixed_point(table: RawTable, prices: list[NDArray[Any]]) -> bool:
    """Databento's raw records, which would pass every check unscaled."""
    if not any(squashed(name).endswith("tsevent") for name in table.names or ()):
        return False
    return all((price % 1 == 0).all() for price in prices) and np.abs(prices).max() >= 10**6


def _exact(column: Column, mark: str) -> list[Any]:
    """Python divides integers of any size with one rounding."""
    integers = written_integers(column)
    return list((read_numbers(column, mark) if integers is None else integers).tolist())


def _read_times(
    table: RawTable, layout: Layout, columns: dict[int, Column], options: ReadOptions, notes: Notes
) -> NDArray[np.int64]:
    column = columns[layout.time]
    is_native = table.header_line and table.names in (COLUMNS, COLUMNS[:5])
    as_written = is_native and not (options.time_unit or options.date_order)
    time = written_integers(column) if as_written else None
    if time is not None:
        notes.inferred.append(AS_WRITTEN)
    else:
        clock = None if layout.clock is None else columns[layout.clock]
        stamps = read_stamps(column, clock, options, notes)
        if layout.other_date is not None:
            _check_dates_agree(column, table.column(layout.other_date), options)
        remark = table.zone_remark or local_zone_in((clock or column).label) or _zone_column(table)
        time = utc_seconds(stamps, column, remark, options, notes)
        if stamps.dates_only:
            return time  # A date names the bar's day, whichever end of it is meant.
    if options.stamp == "close":
        return opening_times(time, column, options.bar_seconds, notes)
    return time


def _check_dates_agree(time: Column, date: Column, options: ReadOptions) -> None:
    """A `timestamp` beside a `date` may be when the row was fetched."""
    sample = time.places.numbers[:100]
    time, date = (column.pick(np.isin(column.places.numbers, sample)) for column in (time, date))
    try:
        one, other = (read_stamps(c, None, options, Notes()).micros for c in (time, date))
    except DatasetError:
        return  # A date that cannot be read says nothing against the time.
    # Zones, and sessions that open the evening before, account for a few days.
    if (apart := np.abs(one - other) > 4 * DAY_MICROS).any():
        raise time.refusal(
            first(apart),
            f"is far from {quoted(date.cell(first(apart)))} in column {date.label}; say which is "
            'the time of the bar with the option columns, like {"time": "NAME"}',
        )


def _zone_column(table: RawTable) -> str | None:
    columns = named(table.names or (), "zone")
    return local_zone_in(table.sample(columns[0][0])) if columns else None
