"""The candles in a table: find the columns, drop the rows that are no bars, read the others."""

import re
from contextlib import suppress
from dataclasses import replace
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from pytest_wickra.data import arrays, numbers
from pytest_wickra.data.candles import COLUMNS, Candles, checked_candles, outside_range
from pytest_wickra.data.layout import (
    MISFITS_ALLOWED,
    Layout,
    find_layout,
    further_headers,
    inferred_scale,
    stated_columns,
)
from pytest_wickra.data.names import MARKED_TICKER, PRICES
from pytest_wickra.data.notes import OR_DATA, Mask, Notes, Places, first, listed
from pytest_wickra.data.numbers import Numbers
from pytest_wickra.data.options import ROLES, ReadOptions
from pytest_wickra.data.raw_table import Column, RawTable
from pytest_wickra.data.table import Table
from pytest_wickra.data.times import NANOS
from pytest_wickra.data.times.utc import read_bar_times
from pytest_wickra.data.volume import choose_volume, read_volume
from pytest_wickra.errors import DatasetError

_ZERO = "[0.,]+(?:[eE][+-]?[0-9]+)?"


def to_candles(raw: RawTable, options: ReadOptions, notes: Notes) -> Candles:
    _check_options(options)
    if not len(raw.places.numbers):
        raise DatasetError("a header but no candles" if raw.names else "no candles")
    layout = find_layout(raw, stated_columns(raw, options), options)
    if dict(options.columns or ()).get("volume", "") is None:
        layout = replace(layout, volumes=())
    _note_layout(raw, layout, notes)
    raw = _only_bars(raw.only(~_commented_out(raw, notes)), layout, notes)
    if layout.ticker is not None:
        _check_one_ticker(raw.column(layout.ticker))
    amounts = [raw.column(at) for at in layout.prices + layout.volumes]
    mark = options.decimal or numbers.decimal_mark(amounts, raw.suggests_point, notes)
    prices = _read_prices(raw, layout, mark, options.price_scale, notes)
    volume = read_volume(raw, layout, prices, mark, options, notes)
    time = read_bar_times(raw, layout.times, options, notes)
    return checked_candles([time, *prices, volume], raw.places, options, notes)


def candles_of(table: Table, volume: str | None) -> Candles:
    """By the rules for a file. `volume` names its column, where the file has decided that."""
    raw, options = _as_raw(table, volume)
    try:
        if (fractions := table.time.view(np.int64) % NANOS != 0).any():
            raise DatasetError(f"{table.time[first(fractions)]} has a fraction of a second")
        prices = _prices_of(table, find_layout(raw, stated_columns(raw, options), options))
        if all(price.dtype.kind == "f" and np.isnan(price).all() for price in prices):
            nothing: NDArray[Any] = np.empty(0)  # A window may have left no bar.
            return Candles(*[nothing] * len(COLUMNS))
        return to_candles(raw, options, Notes())
    except DatasetError as error:
        raise DatasetError(f"the table does not hold candles: {error}") from None


def volume_column_of(table: Table) -> str | None:
    """A part of the table may be too short to show which it is."""
    raw, options = _as_raw(table, None)
    with suppress(DatasetError):
        layout = find_layout(raw, stated_columns(raw, options), options)
        prices = _prices_of(table, layout)
        if layout.volumes and all(price.dtype.kind == "f" for price in prices):
            at = choose_volume(raw, layout, prices, ".", Notes())
            return None if at in layout.volumes else table.columns[at - 1]
    return None


def doubts_of_candles(table: Table, volume: str | None, given: ReadOptions) -> list[str]:
    """They are raised as the file is read, since `Table.candles` must serve frozen cases too."""
    raw, options = _as_raw(table, volume)
    absent = [pair for pair in given.columns or () if pair[1] is None]
    columns, notes = (*(options.columns or ()), *absent), Notes()
    scale = given.volume_scale and 1
    with suppress(DatasetError):
        to_candles(
            raw, msgspec.structs.replace(options, columns=columns, volume_scale=scale), notes
        )
        return notes.doubts
    return []


def _as_raw(table: Table, volume: str | None) -> tuple[RawTable, ReadOptions]:
    names = table.columns
    columns = [table.time.view(np.int64) // NANOS, *(table[name] for name in names)]
    values = [pa.chunked_array([arrays.from_column(column)]) for column in columns]
    # Without a header, columns are called by their positions, less those of the time.
    positions = [str(at) for at in range(1, len(names) + 3) if str(at) in table]
    is_headerless = len(names) >= len(PRICES) and list(names) == positions
    header = None if is_headerless else ("", *names)
    # The option columns renames a column to its role, so those names count as stated.
    stated = {"time": 1} | {name: at for at, name in enumerate(names, 2) if name in PRICES}
    if volume is not None:
        stated["volume"] = names.index(volume) + 2
    options = ReadOptions(columns=tuple(stated.items()), time_unit="as_written", price_scale=1)
    return RawTable(header, values, Places.counting("row", 1, len(table))), options


def _prices_of(table: Table, layout: Layout) -> list[NDArray[Any]]:
    return [table[table.columns[at - 1]] for at in layout.prices]


def _check_options(options: ReadOptions) -> None:
    for name in ("text_columns", "vendor"):
        if getattr(options, name) is not None:
            raise DatasetError(f"the option {name} is for a table in `data`, not for candles")
    for role, _ in options.columns or ():
        if role not in ROLES:
            raise DatasetError(f"columns: {role!r} is for a table in `data`, not for candles")


def _note_layout(raw: RawTable, layout: Layout, notes: Notes) -> None:
    times = " + ".join(map(raw.label, layout.times.both()))
    labels = [times, *map(raw.label, layout.prices)]
    if len(layout.volumes) == 1:
        labels.append(raw.label(layout.volumes[0]))
    roles = ", ".join(f"{role} {label}" for role, label in zip(COLUMNS, labels, strict=False))
    notes.inferred.append(f"{'columns' if raw.names else 'no header; columns'}: {roles}")


def _commented_out(raw: RawTable, notes: Notes) -> Mask:
    """A table has `#US30` as one more ticker, which candles have no room for."""
    marked = np.zeros(len(raw.places.numbers), np.bool_)
    if raw.places.noun != "line" or not arrays.may_contain(raw.column(0).values, b"#"):
        return marked
    starts = raw.column(0)
    if not arrays.matching(starts.values, "#.*").all():
        marked = arrays.matching(starts.values, MARKED_TICKER) & ~starts.missing()
    if rows := np.flatnonzero(marked).tolist():
        notes.doubts.append(raw.places.commented_out(rows, starts.cell(rows[0])))
    return marked


def _only_bars(raw: RawTable, layout: Layout, notes: Notes) -> RawTable:
    """Without further headers, and without the rows of days on which nothing was traded."""
    required = [*layout.times.both(), *layout.prices]
    missing = {at: raw.column(at).gaps() for at in required}
    empty = np.all([missing[at] for at in layout.prices], axis=0)
    for volume in map(raw.column, layout.volumes if empty.any() else ()):
        empty &= volume.gaps() | arrays.matching(volume.values.cast(pa.string()), _ZERO)
    bars = ~empty & ~further_headers(raw, layout)
    if not bars.any():
        raise DatasetError("no candles: no row has a price")
    for at in required:
        if (lacking := missing[at] & ~empty).any():
            what = "price" if at in layout.prices else "time"
            cause = f"the {what} in column {raw.label(at)} is missing"
            fix = raw.places.how_to_skip(np.flatnonzero(lacking)[:20].tolist())
            raise raw.places.refusal(first(lacking), f"{cause}; fill it in, or {fix}")
    if (dated := empty & ~missing[layout.times.time]).any():
        time = raw.column(layout.times.time).pick(dated)
        # A whole bar that landed in one cell must not pass for an empty row.
        for row, cell in enumerate(time.values.to_pylist() if arrays.is_text(time.values) else ()):
            if sum(map(numbers.is_number, re.split(r"[\s;,|]+", cell))) >= 4:
                raise time.refusal(row, "is not a time, and its row has no prices")
        notes.inferred.append(f"rows without prices dropped: {raw.places.of_all(dated)}")
    return raw.only(bars)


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
    raw: RawTable, layout: Layout, mark: str, scale: float | None, notes: Notes
) -> list[Numbers]:
    columns = [raw.column(at) for at in layout.prices]
    try:
        prices = [numbers.read_numbers(column, mark) for column in columns]
    except DatasetError as error:
        # On a holiday, every price has the same code.
        words = [set(numbers.words_in(column)) for column in columns]
        codes = sorted(set.intersection(*words))
        if not codes or re.search("[0-9]", "".join(codes)):
            raise
        fix = numbers.how_to_declare_missing(codes)
        raise DatasetError(f"{error}; if it stands for no price, {fix}") from None
    if layout.assumed and (misfits := outside_range(*prices)).mean() > MISFITS_ALLOWED:
        cause = "no header, and the column order is unclear: it does not fit open, high, low, close"
        fix = 'set the option columns, like ["time", "low", "high", "open", "close", "volume"]'
        raise raw.places.refusal(first(misfits), f"{cause}; {fix}")
    if scale is None:
        scale = inferred_scale(raw, layout, prices, notes)
    return [numbers.scaled(*pair, scale) for pair in zip(prices, columns, strict=True)]
