"""From a raw table to a `Table`: find the time, drop the empty rows, name and read each column."""

import re
from contextlib import suppress
from dataclasses import replace
from itertools import count
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from pytest_wickra.data import arrays, numbers
from pytest_wickra.data.candles import outside_range
from pytest_wickra.data.cells import read_cells
from pytest_wickra.data.layout import (
    MISFITS_ALLOWED,
    Layout,
    find_layout,
    further_headers,
    inferred_scale,
    stated_columns,
)
from pytest_wickra.data.names import (
    PRICES,
    is_feed_price,
    is_feed_size,
    is_ticker_name,
    is_unnamed,
    named,
    squashed,
)
from pytest_wickra.data.notes import Mask, Notes, first, listed, quoted
from pytest_wickra.data.options import ReadOptions
from pytest_wickra.data.raw_table import Column, RawTable
from pytest_wickra.data.table import Table, with_volume_column
from pytest_wickra.data.times import DAY, NANOS, Integers, TimeColumns
from pytest_wickra.data.times.columns import time_of_table
from pytest_wickra.data.times.utc import read_nanoseconds
from pytest_wickra.data.to_candles import doubts_of_candles, volume_column_of
from pytest_wickra.data.vendors import with_vendor_columns, with_vendor_values
from pytest_wickra.data.volume import ROWS_COMPARED
from pytest_wickra.errors import DatasetError

_LEVELS = re.compile(r"\((?:'[^']*'|[0-9]+)(?:, (?:'[^']*'|[0-9]+))+\)")
_CLOCK_DIGITS = re.compile("[0-2]?[0-9][0-5][0-9]([0-5][0-9]([0-9]{3})?)?")
_OTHER_SCRIPT = re.compile(r"[^\x00-\x7f]{3}|[\x80-\x9f\u2e80-\uffff]")

_Values = dict[int, NDArray[Any]]


def to_table(raw: RawTable, options: ReadOptions, notes: Notes) -> Table:
    if not len(raw.places.numbers):
        raise DatasetError("a header but no rows" if raw.names else "no rows")
    if raw.names:
        raw = replace(raw, names=tuple(map(_with_joined_levels, raw.names)))
    if options.vendor:
        options = with_vendor_columns(raw, options)
    stated = _one_role_each(raw, stated_columns(raw, options))
    times = time_of_table(raw, stated, options)
    notes.inferred.append(f"the time is column {' + '.join(map(raw.label, times.both()))}")
    roles = {role: at for role, at in stated.items() if at not in times.both()}
    bars = _bar_layout(raw, times, roles, options)
    if bars:
        with suppress(DatasetError):  # Such as for a column of booleans.
            raw = raw.only(~further_headers(raw, bars))
        if roles.keys() & set(PRICES):
            roles |= dict(zip(PRICES, bars.prices, strict=True))  # One price can choose all four.
    raw = _without_empty_rows(raw, times.both())

    given = dict(options.columns or ())
    texts = {raw.find("text", name, "text_columns") for name in options.text_columns or ()}
    if texts.intersection(times.both()):
        raise DatasetError("the option text_columns names the time column; remove it there")
    wanted = _wanted_columns(raw, times.both(), {*roles.values(), *texts}, notes)
    if bars and not bars.assumed and given.get("volume", "") is None:
        wanted = [at for at in wanted if at not in bars.volumes]
    names = _final_names(raw, wanted, roles, notes)
    tickers = [] if "ticker" in given else [at for at in wanted if is_ticker_name(names[at])]
    if "ticker" in roles:
        texts.add(roles["ticker"])

    ticker = roles.get("ticker", next(iter(tickers), None))
    time = read_nanoseconds(raw, times, ticker, options, notes)
    if not (raw.has_names or times.clock or stated.keys() & {"date", "time"}):
        _doubt_clock(raw, times.time, time, notes)
    values = read_cells(raw, wanted, texts, set(tickers), time, options, notes)
    values |= _scaled_columns(raw, values, bars, roles, options, notes)
    table = with_vendor_values(
        _sorted(time, {names[at]: values[at] for at in wanted}, notes), options
    )
    # A known name of a price, such as 收盘, bears the guess out.
    if notes.guessed_encoding and not named([*filter(_OTHER_SCRIPT.search, table)], "close"):
        _doubt_text(table, notes)
    volume = "volume" if "volume" in roles else None
    if bars:
        top = table.rows(0, ROWS_COMPARED)
        volume = volume or volume_column_of(top)
        notes.doubts += doubts_of_candles(top, volume, options)
    return with_volume_column(table, volume)


def _doubt_text(table: Table, notes: Notes) -> None:
    """Words of another script are as valid in the wrong encoding as in the right one."""
    cells = (cell for name in table if table[name].dtype.kind == "O" for cell in table[name])
    if text := next(filter(_OTHER_SCRIPT.search, dict.fromkeys([*table, *cells])), None):
        cause = (
            f"{quoted(text)} may be garbled, as the encoding {notes.guessed_encoding} is a guess"
        )
        notes.doubts.append(f"{cause}; set the option encoding, such as 'gbk', 'cp949' or 'cp932'")


def _doubt_clock(raw: RawTable, date: int, time: Integers, notes: Notes) -> None:
    """Without a header, the digits after a date that repeats may be the time of day."""
    if date + 1 == len(raw.values) or not _CLOCK_DIGITS.fullmatch(raw.sample(date + 1)):
        return
    if not (time % (DAY * NANOS)).any() and (time[1:] == time[:-1]).any():
        fix = f'set the option columns to {{"date": {date + 1}, "time": {date + 2}}} if it is'
        fix += f', or else to {{"time": {date + 1}}}'
        notes.doubts.append(f"column {date + 2} may be the time of day; {fix}")


def _sorted(time: Integers, columns: dict[str, NDArray[Any]], notes: Notes) -> Table:
    if words := [name for name, column in columns.items() if column.dtype.kind == "O"]:
        notes.inferred.append(f"text: {listed(words)}")
    order: slice | NDArray[np.intp] = slice(None)
    if (time[1:] < time[:-1]).any():
        notes.inferred.append("sorted by time")
        order = np.argsort(time, kind="stable")
    return Table(time[order].view("M8[ns]"), {name: each[order] for name, each in columns.items()})


def _one_role_each(raw: RawTable, stated: dict[str, int]) -> dict[str, int]:
    for at in stated.values():
        if list(stated.values()).count(at) > 1:
            raise DatasetError(f"the option columns gives column {raw.label(at)} two roles")
    return stated


def _bar_layout(
    raw: RawTable, times: TimeColumns, roles: dict[str, int], options: ReadOptions
) -> Layout | None:
    """Where the file may hold candles. Without a header, a role for some prices says no."""
    stated = dict(
        zip(("time",) if times.clock is None else ("date", "time"), times.both(), strict=True)
    )
    with suppress(DatasetError):
        layout = find_layout(raw, roles | stated, options)
        if raw.has_names or not roles:
            return layout
        if not layout.assumed:
            return replace(layout, volumes=(roles["volume"],) if "volume" in roles else ())
    return None


def _missing(raw: RawTable, at: int) -> Mask:
    kind = raw.values[at].type
    if pa.types.is_boolean(kind) or pa.types.is_nested(kind):
        return arrays.to_mask(raw.stored(at).is_null())
    return raw.column(at).missing()


def _without_empty_rows(raw: RawTable, times: list[int]) -> RawTable:
    """A row with a time stays even if it has no values: that is a gap in a panel."""
    timeless = {at: raw.column(at).missing() for at in times}
    if not any(missing.any() for missing in timeless.values()):
        return raw
    empty = np.all([_missing(raw, at) for at in range(len(raw.values))], axis=0)
    for at, missing in timeless.items():
        if (lacking := missing & ~empty).any():
            cause = f"the time in column {raw.label(at)} is missing"
            fix = raw.places.how_to_skip(np.flatnonzero(lacking)[:20].tolist())
            raise raw.places.refusal(first(lacking), f"{cause}; fill it in, or {fix}")
    if empty.all():
        raise DatasetError("no rows")
    return raw.only(~empty)


def _wanted_columns(raw: RawTable, times: list[int], stated: set[int], notes: Notes) -> list[int]:
    """Without empty margins and row numbers."""
    wanted = []
    for at in _column_order(raw):
        if at in times:
            continue
        if raw.names and at not in stated and is_unnamed(raw.names[at] and _key(raw, at)):
            if _missing(raw, at).all():
                continue
            is_index = at in (0, *raw.index_columns) or bool(raw.names[at])
            if is_index and _are_row_numbers(raw, at):
                notes.inferred.append(f"column {raw.label(at)} numbers the rows: left out")
                continue
        wanted.append(at)
    return wanted


def _key(raw: RawTable, at: int) -> str:
    """A name of signs alone, such as `%`, is a name all the same."""
    return squashed(raw.label(at)) or raw.label(at)


def _are_row_numbers(raw: RawTable, at: int) -> bool:
    """An index of tickers repeats its values, or is one of several."""
    if len(raw.index_columns) > 1 or not raw.sample(at).isdigit():
        return False
    counts = raw.column(at).integers()
    return counts is not None and (counts.min() <= 1 or len(np.unique(counts)) == len(counts))


def _with_joined_levels(name: str) -> str:
    """pandas stores `('Close', 'AAPL')` in Parquet. It becomes `Close.AAPL`, as from CSV."""
    if not _LEVELS.fullmatch(name):
        return name
    return ".".join(filter(None, map("".join, re.findall("'([^']*)'|([0-9]+)", name))))


def _column_order(raw: RawTable) -> list[int]:
    """Parquet has a pandas index last. Here it comes first, as in CSV."""
    return list(dict.fromkeys([*raw.index_columns, *range(len(raw.values))]))


def _final_names(
    raw: RawTable, columns: list[int], roles: dict[str, int], notes: Notes
) -> dict[int, str]:
    """A column has the name of its role, else the file's name, else its position."""
    role_of = {at: role for role, at in roles.items()}
    positions = {at: position for position, at in enumerate(_column_order(raw), 1)}
    names = {}
    for at in columns:
        name = (raw.names[at] if raw.names else "") or str(positions[at])
        is_displaced = name in roles or name == "time"
        names[at] = role_of.get(at, f"{name}_original" if is_displaced else name)
    taken, seen = set(names.values()), set()
    for at, name in names.items():
        if name in seen:
            # As pandas numbers them.
            names[at] = next(f"{name}.{n}" for n in count(1) if f"{name}.{n}" not in taken)
            taken.add(names[at])
            cause = f"column {at + 1} repeats the name {quoted(name)}"
            notes.warnings.append(f"{cause} and is called {quoted(names[at])}")
        seen.add(name)
    return names


def _scaled_columns(
    raw: RawTable,
    values: _Values,
    bars: Layout | None,
    roles: dict[str, int],
    options: ReadOptions,
    notes: Notes,
) -> _Values:
    """Outside a candle file, only the user knows which columns are prices."""
    prices = bars.prices if bars else tuple(roles[role] for role in PRICES if role in roles)
    volumes = bars.volumes if bars else tuple(at for role, at in roles.items() if role == "volume")
    amounts = {at: values[at] for at in values if values[at].dtype.kind in "fi"}
    if bars and bars.assumed and not _fit_as_bars(amounts, prices):
        prices, volumes = (), ()
    price_scale = options.price_scale
    if price_scale is not None:
        prices += tuple(at for role, at in roles.items() if is_feed_price(role))
    elif bars and prices:
        price_scale = _scale_of_bars(raw, bars, amounts, notes)
    volumes += tuple(at for role, at in roles.items() if is_feed_size(role))
    scaled: _Values = {}
    for option, role, scale, columns in (
        ("price_scale", "close", price_scale, prices),
        ("volume_scale", "volume", options.volume_scale, volumes),
    ):
        if scale is None:
            continue
        if not (numeric := [at for at in columns if at in amounts]):
            fix = f'name one with the option columns, like {{"{role}": "NAME"}}, or remove it'
            raise DatasetError(f"the option {option} has no column to scale; {fix}")
        scaled |= {at: _scaled(amounts[at], raw.column(at), scale) for at in numeric}
    return scaled


def _fit_as_bars(amounts: _Values, prices: tuple[int, ...]) -> bool:
    if not amounts.keys() >= set(prices):
        return False
    return bool(outside_range(*(amounts[at] for at in prices)).mean() <= MISFITS_ALLOWED)


def _scale_of_bars(raw: RawTable, bars: Layout, amounts: _Values, notes: Notes) -> float | None:
    """From the rows that have all four prices."""
    if not amounts.keys() >= set(bars.prices):
        return None
    prices = [amounts[at] for at in bars.prices]
    if not (complete := np.isfinite(prices).all(axis=0)).any():
        return None
    return inferred_scale(raw, bars, [price[complete] for price in prices], notes)


def _scaled(values: NDArray[Any], column: Column, scale: float) -> NDArray[Any]:
    if scale == 1:
        return values
    result, finite = values.astype(np.float64), np.isfinite(values)
    if finite.any():
        result[finite] = numbers.scaled(result[finite], column.pick(finite), scale)
    return result
