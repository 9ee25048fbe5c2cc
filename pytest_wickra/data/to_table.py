"""From the cells that were selected to a `Table`: its times, its values, and where its bars are."""

import re
from contextlib import suppress
from dataclasses import replace

import numpy as np

from pytest_wickra.data import numbers, volume
from pytest_wickra.data.bars import MISFITS_ALLOWED, Bars, outside_range
from pytest_wickra.data.cells import Values, read_cells
from pytest_wickra.data.layout import Layout, inferred_scale
from pytest_wickra.data.names import PRICES, is_feed_price, is_feed_size, named
from pytest_wickra.data.notes import Notes, listed, quoted
from pytest_wickra.data.raw_table import Column, RawTable
from pytest_wickra.data.selection import Selection
from pytest_wickra.data.table import FileRows, Table
from pytest_wickra.data.times import DAY, NANOS, Integers
from pytest_wickra.data.times.dates import is_period
from pytest_wickra.data.times.utc import read_nanoseconds, times_as_written
from pytest_wickra.data.vendors import with_vendor_values
from pytest_wickra.errors import DatasetError

_CLOCK_DIGITS = re.compile("[0-2]?[0-9][0-5][0-9]([0-5][0-9]([0-9]{3})?)?")
_OTHER_SCRIPT = re.compile(r"[^\x00-\x7f]{3}|[\x80-\x9f\u2e80-\uffff]")


def to_table(chosen: Selection, notes: Notes) -> FileRows:
    raw, options = chosen.raw, chosen.options
    time, nanos_per_tick = _read_times(chosen, notes)
    values = read_cells(chosen, time, notes)
    layout = _borne_out(chosen, values)
    values |= _scaled_prices(chosen, layout, values, notes)

    # A table that holds no candles is sound all the same, and none of their doubts applies to it.
    bars, of_bars = None, notes if chosen.only_bars else Notes()
    with suppress(*() if chosen.only_bars else (DatasetError,)):
        bars = _find_bars(chosen, layout, values, nanos_per_tick, of_bars) if layout else None
    values |= _scaled_volumes(chosen, layout, bars, values)

    columns = with_vendor_values(time, {chosen.names[at]: values[at] for at in values}, options)
    rows = FileRows.in_order(time, columns, bars, raw.places, notes)
    if chosen.only_bars:
        return rows
    if words := [name for name, column in columns.items() if column.dtype.kind == "O"]:
        notes.inferred.append(f"text: {listed(words)}")
    # A known name of a price, such as 收盘, bears the guess out.
    if notes.guessed_encoding and not named([*filter(_OTHER_SCRIPT.search, columns)], "close"):
        _doubt_text(rows.table, notes)
    if bars:
        # They are raised as the file is read, since `Table.candles` must serve frozen cases too.
        with suppress(DatasetError):
            top = slice(volume.ROWS_COMPARED)
            FileRows(rows.table.rows(0, top.stop), rows.places.pick(top)).candles(options, of_bars)
            notes.doubts += of_bars.doubts
    return rows


def _read_times(chosen: Selection, notes: Notes) -> tuple[Integers, int]:
    """And how many of their counts make one of a candle's time."""
    raw, times, options = chosen.raw, chosen.times, chosen.options
    if chosen.only_bars and (counts := times_as_written(raw, times, options, notes)) is not None:
        return counts, 1
    ticker = chosen.roles.get("ticker", next(iter(chosen.tickers), None))
    time = read_nanoseconds(raw, times, ticker, options, notes, of_bars=chosen.only_bars)
    is_stated = options.given_columns.keys() & {"date", "time"}
    if not (raw.has_names or times.clock or is_stated or chosen.only_bars):
        _doubt_clock(raw, times.time, time, notes)
        if times.time and is_period(raw.sample(0)) and numbers.is_number(raw.sample(times.time)):
            fix = f'set the option columns to {{"time": 1}} or {{"time": {times.time + 1}}}'
            notes.doubts.append(f"the time may be in column 1 or {times.time + 1}; {fix}")
    return time, NANOS


def _borne_out(chosen: Selection, values: Values) -> Layout | None:
    """The layout of bars, unless it is a mere guess that a table's values speak against."""
    layout = chosen.bars
    if not (layout and layout.assumed) or chosen.only_bars:
        return layout
    if not _amounts(values).keys() >= set(layout.prices):
        return None
    misfits = outside_range(*(values[at] for at in layout.prices))
    return layout if misfits.mean() <= MISFITS_ALLOWED else None


def _amounts(values: Values) -> Values:
    return {at: column for at, column in values.items() if column.dtype.kind in "fi"}


def _find_bars(
    chosen: Selection, layout: Layout, values: Values, nanos_per_tick: int, notes: Notes
) -> Bars | None:
    options, names = chosen.options, chosen.names
    if options.has_no_volume:
        layout = replace(layout, volumes=())
    if not _amounts(values).keys() >= {*layout.prices, *layout.volumes}:
        return None
    at = _volume_column(chosen, layout, values, notes) if layout.volumes else None
    if at is None:
        notes.inferred.append("no volume column: read as 0")
        taken = (*layout.times.both(), layout.ticker)
        if "volume" not in options.given_columns:
            volume.doubt_no_volume(chosen.raw, layout.prices, taken, notes)
    return Bars(
        prices=tuple(names[at] for at in layout.prices),
        volume=None if at is None else names[at],
        ticker=None if layout.ticker is None else names.get(layout.ticker),
        assumed=layout.assumed,
        nanos_per_tick=nanos_per_tick,
    )


def _volume_column(chosen: Selection, layout: Layout, values: Values, notes: Notes) -> int:
    """As the options, the names and then the other columns' values show it."""
    raw, names, at = chosen.raw, chosen.names, layout.volumes[0]
    amounts = {names[at]: column for at, column in _amounts(values).items()}
    prices = [names[at] for at in layout.prices]
    if "volume" not in chosen.options.given_columns and not raw.is_native:
        name = volume.choose_volume(amounts, prices, [names[at] for at in layout.volumes], notes)
        at = next(at for at in names if names[at] == name)
        may_be_other = not raw.has_names and at + 1 < len(raw.values)
        if may_be_other and volume.looks_like_a_price(values[at], amounts[prices[3]]):
            raise raw.column(at).refusal(0, volume.LIKE_A_PRICE)
    if layout.volumes != (at,):
        notes.inferred.append(f"the volume is column {raw.label(at)}")
    if chosen.options.volume_scale is None:
        is_nautilus = "ts_init" in (raw.names or ())
        volume.doubt_scale(amounts, names[at], prices[3], is_nautilus=is_nautilus, notes=notes)
    if (missing := np.isnan(values[at])).all():
        notes.inferred.append("the volume is empty: read as 0")
    elif missing.any() and chosen.only_bars:  # Any other table keeps the gap.
        _doubt_missing_volume(raw.column(at).pick(missing), notes)
    return at


def _doubt_missing_volume(gaps: Column, notes: Notes) -> None:
    """A bar with prices was traded, so 0 is a value that the file does not give."""
    cells = [gaps.cell(row) for row in range(min(len(gaps.values), 1000))]
    if undeclared := [cell for cell in cells if not gaps.is_declared_missing(cell)]:
        where = gaps.places.of_all(np.ones(len(gaps.values), np.bool_))
        fix = f"fill it in or, to read it as 0, {numbers.how_to_declare_missing(undeclared)}"
        notes.doubts.append(f"{where}: the volume in column {gaps.label} is missing; {fix}")


def _scaled_prices(
    chosen: Selection, layout: Layout | None, values: Values, notes: Notes
) -> Values:
    """Outside a candle file, only the user knows which columns are prices."""
    roles, scale = chosen.roles, chosen.options.price_scale
    prices = [*(layout.prices if layout else (roles[role] for role in PRICES if role in roles))]
    if scale is not None:
        prices += [at for role, at in roles.items() if is_feed_price(role)]
    elif layout and _amounts(values).keys() >= set(prices):
        scale = inferred_scale(chosen.raw, layout, [values[at] for at in prices], notes)
    return _scaled_columns(chosen.raw, values, prices, scale, "price")


def _scaled_volumes(
    chosen: Selection, layout: Layout | None, bars: Bars | None, values: Values
) -> Values:
    if chosen.only_bars and bars:
        if not (volumes := [at for at in values if chosen.names[at] == bars.volume]):
            return {}
    else:
        volumes = [
            at for role, at in chosen.roles.items() if role == "volume" or is_feed_size(role)
        ]
        volumes += layout.volumes if layout else ()
    return _scaled_columns(chosen.raw, values, volumes, chosen.options.volume_scale, "volume")


def _scaled_columns(
    raw: RawTable, values: Values, columns: list[int], scale: float | None, kind: str
) -> Values:
    if scale is None:
        return {}
    if not (numeric := _amounts(values).keys() & columns):
        role = "close" if kind == "price" else kind
        fix = f'name one with the option columns, like {{"{role}": "NAME"}}, or remove it'
        raise DatasetError(f"the option {kind}_scale has no column to scale; {fix}")
    return {at: numbers.scaled(values[at], raw.column(at), scale) for at in numeric}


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
