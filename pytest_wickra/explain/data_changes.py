"""Where the data of a case differs from what it was frozen on."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pytest_wickra.candles import Candles
from pytest_wickra.data.frames import LONE_TABLE
from pytest_wickra.data.outline import Block, TableOutline, bars_digest, rows_digest
from pytest_wickra.data.table import Table
from pytest_wickra.explain.words import listed
from pytest_wickra.finding import TableState
from pytest_wickra.inputs import Inputs
from pytest_wickra.provenance import Provenance
from pytest_wickra.support.dates import show_nanoseconds, show_time


@dataclass(frozen=True)
class _Rows:
    """Candles or a table, as far as blocks are concerned."""

    noun: str
    times: NDArray[np.int64]
    digest: Callable[[int, int], str]
    show: Callable[[int], str]
    has_times: bool = True


def changed_data(recorded: Provenance | None, inputs: Inputs) -> Iterator[str]:
    """The problems that make a case red, whatever its report is."""
    if recorded is None or recorded.has_data_of(inputs):
        return
    if recorded.candles_digest != inputs.candles_digest:
        ref = inputs.dataset_ref or recorded.dataset_ref
        yield f"the candles of {ref} differ from those the case was frozen on"
    old, new = recorded.table_digests, inputs.table_digests
    if names := [name for name in new | old if old.get(name) != new.get(name)]:
        which = "" if names == [LONE_TABLE] else f" of {listed(names)}"
        yield f"the data{which} differs from what the case was frozen on"


def candle_changes(recorded: Provenance, candles: Candles | None) -> list[str]:
    if recorded.candles is None:
        return [] if candles is None else ["new"]
    if candles is None:
        return ["gone"]
    if recorded.candles_digest == candles.digest:
        return []
    old = recorded.candles
    rows = _Rows("bar", candles.time, partial(bars_digest, candles), show_time)
    return [*_resizing(old.bars, rows), *_changed_stretches(old.blocks, rows)] or ["somewhere"]


def table_states(recorded: Provenance, inputs: Inputs) -> Iterator[TableState]:
    for name, table in inputs.tables.items():
        locked, changes = recorded.tables.get(name), ["new"]
        if locked:
            # A column that is empty leaves the digest alone, though an engine can see it.
            is_same = locked.digest == table.digest and (*locked.outline.columns,) == table.columns
            changes = [] if is_same else _table_changes(locked.outline, table)
        ref = inputs.table_refs.get(name, "")
        yield TableState(name, locked.ref if locked else "", ref, len(table), changes)
    for name, locked in recorded.tables.items():
        if name not in inputs.tables:
            yield TableState(name, locked.ref, "", 0, ["gone"])


def _table_changes(old: TableOutline, table: Table) -> list[str]:
    digest = partial(rows_digest, table, names=tuple(old.columns))
    times = table.time.view(np.int64)
    # A frame without times has the numbers of its rows for them.
    is_numbered = len(times) > 0 and np.array_equal(times, np.arange(len(times)))
    rows = _Rows("row", times, digest, show_nanoseconds, has_times=not is_numbered)
    added = [name for name in table.columns if name not in old.columns]
    gone = [name for name in old.columns if name not in table.columns]
    sentences = _resizing(old.rows, rows)
    sentences += _columns(added, " added") + _columns(gone, " gone")
    sentences += _columns(_revised_columns(old, table, rows), "")
    if not gone:  # A block's digest covers all the columns.
        sentences += _changed_stretches(old.blocks, rows)
    return sentences or ["the order of its columns"]


def _revised_columns(old: TableOutline, table: Table, rows: _Rows) -> list[str]:
    """None can be named unless the old times are all there, with no others between them."""
    if not old.blocks:
        return []
    start, stop = _positions(rows, old.blocks[0].first_time, old.blocks[-1].last_time)
    if rows_digest(table, start, stop, ()) != old.times:
        return []
    shared = (name for name in table.columns if name in old.columns)
    return [n for n in shared if rows_digest(table, start, stop, (n,)) != old.columns[n]]


def _columns(names: list[str], verb: str) -> list[str]:
    return [f"column{'s' if names[1:] else ''} {listed(names)}{verb}"] if names else []


def _resizing(old: int, rows: _Rows) -> list[str]:
    return [] if old == len(rows.times) else [f"{old:,} → {len(rows.times):,} {rows.noun}s"]


def _changed_stretches(blocks: Sequence[Block], rows: _Rows) -> list[str]:
    """Blocks are matched by time, so rows added in one place leave the others unchanged."""
    changed = np.zeros(len(rows.times), dtype=bool)
    added = np.ones(len(rows.times), dtype=bool)
    gone = []
    for number, block in enumerate(blocks):
        start, stop = _positions(rows, block.first_time, block.last_time)
        added[start:stop] = False
        if start == stop:
            gone.append(number)
        elif rows.digest(start, stop) != block.digest:
            changed[start:stop] = True
    sentences = _where("within", changed, rows) + _where("added", added, rows)
    if gone and rows.has_times:
        span = _span(rows, blocks[gone[0]].first_time, blocks[gone[-1]].last_time)
        sentences.append(f"{rows.noun}s gone from {span}{_places(gone)}")
    return sentences


def _positions(rows: _Rows, first: int, last: int) -> tuple[int, int]:
    return int(np.searchsorted(rows.times, first)), int(np.searchsorted(rows.times, last, "right"))


def _where(verb: str, marked: NDArray[np.bool_], rows: _Rows) -> list[str]:
    found = marked.nonzero()[0]
    if not len(found):
        return []
    first, last = int(found[0]), int(found[-1])
    which = f"{rows.noun} {first}" if first == last else f"{rows.noun}s {first}-{last}"
    if rows.has_times:
        which += f" ({_span(rows, int(rows.times[first]), int(rows.times[last]))})"
    return [f"{verb} {which}{_places(found)}"]


def _places(numbers: ArrayLike) -> str:
    """Nothing if they are consecutive."""
    places = 1 + int((np.diff(numbers) > 1).sum())
    return f", in {places} places" if places > 1 else ""


def _span(rows: _Rows, first: int, last: int) -> str:
    if first == last:
        return rows.show(first)
    return f"{rows.show(first).removesuffix(' UTC')} to {rows.show(last)}"
