"""From a raw table to a `Table`: find the time, drop the empty rows, read each column, sort."""

from contextlib import suppress
from dataclasses import replace

import msgspec
import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from pytest_wickra.data import arrays
from pytest_wickra.data.columns.layout import Layout, find_column, find_layout
from pytest_wickra.data.columns.names import PRICES, squashed
from pytest_wickra.data.notes import Mask, Notes, first, listed
from pytest_wickra.data.options import ReadOptions
from pytest_wickra.data.raw_table import RawTable
from pytest_wickra.data.table import Table
from pytest_wickra.data.tables.cells import read_cells
from pytest_wickra.data.tables.names import (
    column_order,
    final_names,
    is_ticker_name,
    with_joined_levels,
)
from pytest_wickra.data.tables.nanoseconds import read_nanoseconds
from pytest_wickra.data.tables.scales import scaled_columns
from pytest_wickra.data.tables.time_column import UNNAMED, TimeColumns, find_time
from pytest_wickra.data.tables.vendors import with_vendor_columns, with_vendor_values
from pytest_wickra.errors import DatasetError


def build_table(raw: RawTable, options: ReadOptions, notes: Notes) -> Table:
    if not len(raw.places.numbers):
        raise DatasetError("a header but no rows" if raw.names else "no rows")
    if raw.names:
        raw = replace(raw, names=tuple(map(with_joined_levels, raw.names)))
    if options.vendor:
        options = with_vendor_columns(raw, options)
    given = dict(options.columns or ())
    stated = _stated_columns(raw, given)
    found = find_time(raw, stated, options)
    times = [at for at in (found.time, found.clock) if at is not None]
    notes.inferred.append(f"the time is column {' + '.join(map(raw.label, times))}")
    raw = _without_empty_rows(raw, times)

    texts = {find_column(raw, "text", name, "text_columns") for name in options.text_columns or ()}
    if texts.intersection(times):
        raise DatasetError("the option text_columns names the time column; remove it there")
    roles = {role: at for role, at in stated.items() if at not in times}
    bars = _bar_layout(raw, found, roles, options)
    if bars and roles.keys() & set(PRICES):
        roles |= dict(zip(PRICES, bars.prices, strict=True))  # One price can choose a set of four.
    wanted = _wanted_columns(raw, times, {*roles.values(), *texts}, notes)
    if bars and given.get("volume", "") is None:
        wanted = [at for at in wanted if at not in bars.volumes]
    names = final_names(raw, wanted, roles, notes)
    tickers = [] if "ticker" in given else [at for at in wanted if is_ticker_name(names[at])]
    if "ticker" in roles:
        texts.add(roles["ticker"])

    ticker = roles.get("ticker", next(iter(tickers), None))
    time = read_nanoseconds(raw, found, ticker, options, notes)
    values = read_cells(raw, wanted, texts, set(tickers), time, options, notes)
    values |= scaled_columns(raw, values, bars, roles, options, notes)
    if words := [names[at] for at in wanted if values[at].dtype.kind == "O"]:
        notes.inferred.append(f"text: {listed(words)}")
    order: slice | NDArray[np.intp] = slice(None)
    if (time[1:] < time[:-1]).any():
        notes.inferred.append("sorted by time")
        order = np.argsort(time, kind="stable")
    table = Table(time[order].view("M8[ns]"), {names[at]: values[at][order] for at in wanted})
    return with_vendor_values(table, options)


def _stated_columns(raw: RawTable, given: dict[str, str | int | None]) -> dict[str, int]:
    stated: dict[str, int] = {}
    for role, name in given.items():
        if name is not None:
            if (at := find_column(raw, role, name)) in stated.values():
                raise DatasetError(f"the option columns gives column {raw.label(at)} two roles")
            stated[role] = at
    return stated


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
            cause = f"the time in column {raw.label(at)} is missing; fill it in or remove the row"
            raise raw.places.refusal(first(lacking), cause)
    if empty.all():
        raise DatasetError("no rows")
    return replace(raw, kept=np.flatnonzero(~empty), places=raw.places.pick(~empty))


def _wanted_columns(raw: RawTable, times: list[int], stated: set[int], notes: Notes) -> list[int]:
    """Without empty margins and row numbers."""
    wanted = []
    for at in column_order(raw):
        if at in times:
            continue
        if raw.names and at not in stated and UNNAMED.fullmatch(raw.names[at] and _key(raw, at)):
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


def _bar_layout(
    raw: RawTable, found: TimeColumns, roles: dict[str, int], options: ReadOptions
) -> Layout | None:
    """Where the file's names, or the options, make it a candle file."""
    times = (
        {"time": found.time} if found.clock is None else {"date": found.time, "time": found.clock}
    )
    positions = tuple((role, at + 1) for role, at in (roles | times).items())
    # Without a header, only a scale says that the file has prices in the usual order.
    is_scaled = options.price_scale or options.volume_scale
    if raw.names is None and (roles or not is_scaled):
        raw = replace(raw, names=("",) * len(raw.values))
    with suppress(DatasetError):
        return find_layout(raw, msgspec.structs.replace(options, columns=positions))
    return None
