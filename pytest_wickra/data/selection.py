"""Which rows and columns of a raw table are read, and what each column is called."""

import re
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import count

import numpy as np
import pyarrow as pa

from pytest_wickra.data import arrays
from pytest_wickra.data.candles import COLUMNS
from pytest_wickra.data.layout import Layout, find_layout, further_headers, stated_columns
from pytest_wickra.data.names import MARKED_TICKER, PRICES, is_ticker_name, is_unnamed, squashed
from pytest_wickra.data.notes import Mask, Notes, quoted
from pytest_wickra.data.numbers import is_number
from pytest_wickra.data.options import ROLES, ReadOptions
from pytest_wickra.data.raw_table import RawTable
from pytest_wickra.data.times import TimeColumns
from pytest_wickra.data.times.columns import time_of_table
from pytest_wickra.data.vendors import with_vendor_columns
from pytest_wickra.errors import DatasetError

_LEVELS = re.compile(r"\((?:'[^']*'|[0-9]+)(?:, (?:'[^']*'|[0-9]+))+\)")
_ZERO = "[0.,]+(?:[eE][+-]?[0-9]+)?"
_MOST_EXTRAS = 50


@dataclass(frozen=True, kw_only=True)
class Selection:
    """Columns are given by their index in `raw`."""

    # With only the rows that count.
    raw: RawTable
    # With the columns that a vendor implies.
    options: ReadOptions
    times: TimeColumns
    # The other columns, in the table's order.
    names: dict[int, str]
    # Where the file may hold candles.
    bars: Layout | None
    only_bars: bool
    roles: dict[str, int]
    # Known to be text, and only named like it.
    texts: set[int]
    tickers: list[int]


def select_all(raw: RawTable, options: ReadOptions, notes: Notes) -> Selection:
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

    texts = {raw.find("text", name, "text_columns") for name in options.text_columns or ()}
    if texts.intersection(times.both()):
        raise DatasetError("the option text_columns names the time column; remove it there")
    wanted = _wanted_columns(raw, times.both(), {*roles.values(), *texts}, notes)
    if bars and not bars.assumed and options.has_no_volume:
        wanted = [at for at in wanted if at not in bars.volumes]
    names = _final_names(raw, wanted, roles, notes)
    tickers = [at for at in names if is_ticker_name(names[at])]
    return Selection(
        raw=raw,
        options=options,
        times=times,
        names=names,
        bars=bars,
        only_bars=False,
        roles=roles,
        texts=texts | {at for role, at in roles.items() if role == "ticker"},
        tickers=[] if "ticker" in options.given_columns else tickers,
    )


def select_bars(raw: RawTable, options: ReadOptions, notes: Notes) -> Selection:
    """Their own columns, and those of numbers, which may show what the volume counts."""
    _refuse_options_of_tables(options)
    if not len(raw.places.numbers):
        raise DatasetError("a header but no candles" if raw.names else "no candles")
    bars = find_layout(raw, stated_columns(raw, options), options)
    if options.has_no_volume:
        bars = replace(bars, volumes=())
    _note_layout(raw, bars, notes)
    raw = _without_other_rows(raw.only(~_commented_out(raw, notes)), bars, notes)
    if bars.ticker is not None and pa.types.is_timestamp(raw.values[bars.ticker].type):
        bars = replace(bars, ticker=None)  # Under `contract`, it is an expiry.
    texts = set() if bars.ticker is None else {bars.ticker}
    wanted = {*bars.prices, *bars.volumes, *texts}
    if bars.volumes and "volume" not in options.given_columns:
        free = set(range(len(raw.values))[:_MOST_EXTRAS]) - wanted - set(bars.times.both())
        wanted |= {at for at in free if is_number(raw.sample(at))}
    return Selection(
        raw=raw,
        options=options,
        times=bars.times,
        names=_final_names(raw, sorted(wanted), {}, Notes()),
        bars=bars,
        only_bars=True,
        roles={},
        texts=texts - {*bars.prices, *bars.volumes},
        tickers=[],
    )


def _refuse_options_of_tables(options: ReadOptions) -> None:
    for name in ("text_columns", "vendor"):
        if getattr(options, name) is not None:
            raise DatasetError(f"the option {name} is for a table in `data`, not for candles")
    for role in options.given_columns:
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


def _without_other_rows(raw: RawTable, layout: Layout, notes: Notes) -> RawTable:
    """Further headers, and days without trades, whose times must not sway those of the bars."""
    empty = np.all([raw.column(at).gaps() for at in layout.prices], axis=0)
    for volume in map(raw.column, layout.volumes if empty.any() else ()):
        empty &= volume.gaps() | arrays.matching(volume.values.cast(pa.string()), _ZERO)
    bars = ~empty & ~further_headers(raw, layout)
    if not bars.any():
        raise DatasetError("no candles: no row has a price")
    for at in layout.times.both():
        if (lacking := raw.column(at).gaps() & ~empty).any():
            raise raw.places.lacking(lacking, f"the time in column {raw.label(at)}")
    if empty.any() and (dated := empty & ~raw.column(layout.times.time).gaps()).any():
        time = raw.column(layout.times.time).pick(dated)
        # A whole bar that landed in one cell must not pass for an empty row.
        for row, cell in enumerate(time.values.to_pylist() if arrays.is_text(time.values) else ()):
            if sum(map(is_number, re.split(r"[\s;,|]+", cell))) >= 4:
                raise time.refusal(row, "is not a time, and its row has no prices")
        notes.inferred.append(f"rows without prices dropped: {raw.places.of_all(dated)}")
    return raw.only(bars)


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
            raise raw.places.lacking(lacking, f"the time in column {raw.label(at)}")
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
