"""`changes`: what differs between two fingerprints. It runs nothing, so these are suspects."""

import dataclasses
import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pytest_wickra.code import CodeCauses
from pytest_wickra.data.candles import Candles
from pytest_wickra.data.frames import ROW_ORDER
from pytest_wickra.data.outline import Block, TableOutline, bars_digest, rows_digest
from pytest_wickra.data.table import Table
from pytest_wickra.explain.words import listed
from pytest_wickra.model import Fingerprint, Inputs
from pytest_wickra.outcome import Causes, TableState
from pytest_wickra.report.diff.change import MOST_LISTED, Change, Difference
from pytest_wickra.report.diff.differences import differences
from pytest_wickra.run.params import compare_params
from pytest_wickra.support.dates import show_nanoseconds, show_time
from pytest_wickra.support.paths import child_path


def changes(old: Fingerprint, new: Fingerprint, code: CodeCauses | None, data: Inputs) -> Causes:
    """`data` is what `new` was taken of. With its rows, a changed digest can be given a date."""
    params = compare_params(old.params, new.params)
    changed = list(map(_as_change, changed_params(old, new)))
    candles = _candle_changes(old, data.candles)
    tables = sorted(_table_states(old, data), key=lambda table: not table.changes)
    if new.zone_rules not in (None, old.zone_rules):
        then, now = old.zone_rules, new.zone_rules
        remark = f"times now follow the zone rules of tzdata {now}; the bless recorded none"
        if then:
            remark = f"tzdata {then} → {now}, whose zone rules can move times"
        if candles:
            candles.append(remark)
        elif tables and tables[0].changes:
            tables[0].changes.append(remark)
    has_engines = old.engine and new.engine
    return Causes(
        strategy=(changed or list(_respellings(params.old, params.new, "")))[:MOST_LISTED],
        param_count=len(params.new),
        untracked_params=params.untracked,
        dataset=new.dataset_ref,
        old_dataset=old.dataset_ref,
        bars=new.candles.bars if new.candles else 0,
        data=candles,
        tables=[each for n, each in enumerate(tables) if each.changes or n < MOST_LISTED],
        table_count=len(new.tables),
        table_rows=sum(table.outline.rows for table in new.tables.values()),
        keys=dict(_changed_keys(old, new)),
        old_engine=str(old.engine) if has_engines else "",
        engine=str(new.engine) if has_engines else "",
        has_engine_version=bool(new.engine and new.engine.version),
        code=code,
    )


def changed_params(old: Fingerprint, new: Fingerprint) -> list[Difference]:
    """The steps of each start with "params", or are just "capital"."""
    params = compare_params(old.params, new.params)
    found = list(differences(params.old, params.new, ("params",)))
    if old.capital is not None and new.capital is not None:
        found += differences(old.capital, new.capital, ("capital",))
    return found


def _as_change(difference: Difference) -> Change:
    """Its path starts within the strategy."""
    return dataclasses.replace(difference, steps=difference.steps[1:] or ("capital",)).as_change()


def _changed_keys(old: Fingerprint, new: Fingerprint) -> Iterator[tuple[str, str]]:
    if old.window != new.window:
        yield "window", f"{old.window or 'none'} → {new.window or 'none'}"
    if set(old.ignore) != set(new.ignore):
        then, now = (json.dumps(each.ignore, ensure_ascii=False) for each in (old, new))
        yield "ignore", f"{then} → {now}"
    if old.tables.keys() == new.tables.keys() and [*old.tables] != [*new.tables]:
        yield "order", "the tables are given in another order"


def _respellings(old: Any, new: Any, path: str) -> Iterator[Change]:
    """What an engine can tell apart in two equal values: the order of keys, and 5 from 5.0."""
    if type(old) is dict:
        if list(old) != list(new):
            yield Change(path or "the strategy", "reordered", list(old), list(new))
        for key in old:
            yield from _respellings(old[key], new[key], child_path(path, key))
    elif type(old) is list:
        for row, pair in enumerate(zip(old, new, strict=True)):
            yield from _respellings(*pair, child_path(path, row))
    elif type(old) is not type(new):
        yield Change(path, "retyped", repr(old), repr(new))


@dataclass(frozen=True)
class _Rows:
    """Candles or a table, as far as blocks are concerned."""

    noun: str
    times: NDArray[np.int64]
    digest: Callable[[int, int], str]
    show: Callable[[int], str]
    has_times: bool = True


def _candle_changes(recorded: Fingerprint, candles: Candles | None) -> list[str]:
    if recorded.candles is None:
        return [] if candles is None else ["new"]
    if candles is None:
        return ["gone"]
    if recorded.candles_digest == candles.digest:
        return []
    old = recorded.candles
    rows = _Rows("bar", candles.time, partial(bars_digest, candles), show_time)
    return [*_resizing(old.bars, rows), *_changed_stretches(old.blocks, rows)] or ["somewhere"]


def _table_states(recorded: Fingerprint, inputs: Inputs) -> Iterator[TableState]:
    layouts = inputs.layouts
    for name, table in inputs.tables.items():
        locked, changes = recorded.tables.get(name), ["new"]
        if locked:
            # A column that is empty leaves the digest alone, though an engine can see it.
            is_same = locked.digest == table.digest and (*locked.outline.columns,) == table.columns
            changes = list(_layout_changes(locked.layout, layouts.get(name, {}), is_same))
            if not is_same:
                changes += _table_changes(locked.outline, table)
        ref = inputs.table_refs.get(name, "")
        yield TableState(name, locked.ref if locked else "", ref, len(table), changes)
    for name, locked in recorded.tables.items():
        if name not in inputs.tables:
            yield TableState(name, locked.ref, "", 0, ["gone"])


def _layout_changes(
    old: dict[str, str], new: dict[str, str], has_same_values: bool
) -> Iterator[str]:
    retyped = [name for name in new if name != ROW_ORDER and old.get(name, new[name]) != new[name]]
    if retyped:
        others = f", and {len(retyped) - 1:,} more" if retyped[1:] else ""
        yield f"column {retyped[0]}: {old[retyped[0]]} → {new[retyped[0]]}{others}"
    elif old and has_same_values and [*old.items()] != [*new.items()]:
        is_reordered = old.get(ROW_ORDER) != new.get(ROW_ORDER)
        yield "the order of its rows" if is_reordered else "the name or the place of its times"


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
