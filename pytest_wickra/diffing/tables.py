"""What two sides have in common where one is only a table, as reports for the core's `diff`."""

from itertools import compress
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from msgspec.structs import replace
from numpy.typing import NDArray

from pytest_wickra.data import arrays
from pytest_wickra.data.notes import Notes, listed
from pytest_wickra.data.raw_table import RawTable
from pytest_wickra.data.selection import select_all
from pytest_wickra.data.times import Integers
from pytest_wickra.data.to_table import to_table
from pytest_wickra.diffing.sides import Side
from pytest_wickra.errors import DatasetError
from pytest_wickra.fills import FillList
from pytest_wickra.fills.cells import as_text
from pytest_wickra.report import names
from pytest_wickra.report.column import Column, array_of
from pytest_wickra.report.frame import Frame
from pytest_wickra.report.view import ReportView

_EQUITY = *names.EQUITY, "value", "nav", "balance", "portfoliovalue", "accountvalue"
ONLY_FILLS = "Only fills are compared."

_Trees = tuple[dict[str, Any], dict[str, Any]]


class _Timed(NamedTuple):
    time: NDArray[Any]
    columns: dict[str, NDArray[Any]]


def curve(times: NDArray[Any], values: NDArray[Any]) -> Frame:
    return _frame(times, {"equity": values})


def shared_columns(a: Side, b: Side) -> tuple[_Trees, list[str]]:
    """The equity, and the other columns of tables that have one layout; with notes."""
    one, two = _timed(a, b), _timed(b, a)
    of_a, of_b = _equity(a, one), _equity(b, two)
    trees: _Trees = (_with_last(of_a), _with_last(of_b)) if of_a and of_b else ({}, {})
    notes = ["Only the equity is compared."]
    if one and two:
        equity = {_equity_key(a, one.columns), _equity_key(b, two.columns)} if trees[0] else set()
        in_a, in_b = one.columns.keys() - equity, two.columns.keys() - equity
        if shared := _comparable(a, b, in_a, in_b):
            for tree, own in zip(trees, (one, two), strict=True):
                tree["table"] = _frame(own.time, {name: own.columns[name] for name in shared})
        if shared or not in_a | in_b:
            notes = _not_compared((in_a | in_b) - set(shared))
    if not trees[0]:
        raise DatasetError(f"nothing to compare: {contents(a, of_a)}, and {contents(b, of_b)}")
    return trees, notes


def other_columns(a: Side, b: Side) -> tuple[_Trees, list[str]]:
    """What the fills do not tell, if their tables have one layout; with notes."""
    # A column with no name numbers the rows.
    in_a, in_b = (set(side.names) - {"", "index"} for side in (a, b))
    shared, read = _comparable(a, b, in_a, in_b), _read_names(a) | _read_names(b)
    rows_a, rows_b = _in_order(a.fills), _in_order(b.fills)
    if not shared or len(rows_a) != len(rows_b):
        return ({}, {}), [ONLY_FILLS]
    unread = [name for name in shared if name not in read]
    trees = _unread(a, rows_a, shared, unread), _unread(b, rows_b, shared, unread)
    if a.kind == b.kind == "table":
        return trees, _not_compared((in_a | in_b) - read - set(shared))
    return trees, ["Only the list of fills or trades is compared."]


def _comparable(a: Side, b: Side, in_a: set[str], in_b: set[str]) -> list[str]:
    """Of two sets of columns, of which one holds the other. Text does not compare with a time."""
    if not (in_a <= in_b or in_b <= in_a):
        return []
    return sorted((in_a & in_b) - (_typed(a) ^ _typed(b)))


def _typed(side: Side) -> set[str]:
    """The columns of times, durations or booleans, which a file spells in its own way."""
    kinds = (values.type for values in side.rows.values) if side.rows else ()
    typed = (pa.types.is_temporal(kind) or pa.types.is_boolean(kind) for kind in kinds)
    return set(compress(side.names, typed))


def _not_compared(columns: set[str]) -> list[str]:
    return [f"These columns are not compared: {listed(sorted(columns))}."] if columns else []


def _in_order(fills: FillList) -> Integers:
    """The rows that hold fills, in an order that does not depend on the file's."""
    rank = np.argsort(np.argsort(fills.names, kind="stable"))[fills.instrument]
    rows = fills.row[np.lexsort((fills.price, fills.qty, rank, fills.time))]
    return rows[np.sort(np.unique(rows, return_index=True)[1])]


def _read_names(side: Side) -> set[str]:
    read = {at for role, own in side.roles.at.items() if role != "pnl" for at in own}
    return {name for at, name in enumerate(side.names) if at in read}


def _unread(side: Side, rows: Integers, shared: list[str], unread: list[str]) -> dict[str, Any]:
    """Those columns of the fills, and all of the rows that are no fills."""
    assert side.rows, "it has fills"
    others = np.setdiff1d(np.arange(len(side.rows.places.numbers)), rows, assume_unique=True)
    parts = {"columns": (unread, rows), "other_rows": (shared, others)}
    return {
        key: Frame(tuple(_cells(side.rows, name, own) for name in names), len(own))
        for key, (names, own) in parts.items()
        if names and len(own)
    }


def _cells(raw: RawTable, name: str, rows: Integers) -> Column:
    stored = raw.stored((raw.names or ()).index(name)).take(arrays.from_numpy(rows))
    if pa.types.is_nested(stored.type):
        stored = arrays.from_strings(list(map(str, stored.to_pylist())))
    elif pa.types.is_timestamp(stored.type):
        stored = stored.cast(pa.timestamp("ns"))
    elif pa.types.is_duration(stored.type):
        stored = stored.cast(pa.duration("ns"))
    texts = as_text(stored)
    values = arrays.plain_floats(texts)
    return _column(name, np.array(texts.to_pylist(), object) if values is None else values)


def _timed(side: Side, other: Side) -> _Timed | None:
    """A table of anything but fills."""
    if side.rows is None or side.key or side.has_fills:
        return None
    stated = tuple((role, at) for role, at in side.columns.items() if role in ("date", "time"))
    notes = Notes()
    try:
        with side.named_in_errors():
            options = replace(side.options, columns=stated or None)
            table = to_table(select_all(side.rows, options, notes), notes).table
            if notes.doubts:
                raise DatasetError(notes.doubts[0])
    except DatasetError:
        # More likely these are fills as well, and what is amiss is the name of a column.
        if other.has_fills and any(map(side.roles.has, ("instrument", "side", "price"))):
            return None
        raise
    return _Timed(table.time, {name: table[name] for name in table})


def _equity_key(side: Side, columns: dict[str, NDArray[Any]]) -> str | None:
    numbers = [name for name, values in columns.items() if values.dtype.kind in "fi"]
    if stated := side.roles.at.get("equity"):
        name = side.names[stated[0]] if side.names else str(stated[0] + 1)
        return name if name in numbers else None
    if len(columns) == len(numbers) == 1 and not names.is_returns(numbers[0]):
        return numbers[0]
    return names.find_key(numbers, _EQUITY)


def _equity(side: Side, table: _Timed | None) -> Frame | None:
    if table:
        key = _equity_key(side, table.columns)
        return curve(table.time, table.columns[key]) if key else None
    view = ReportView(side.tree or {})
    if (equity := view.equity) is None or equity.times is None:
        return None
    seconds = list(map(view.timeline.parse, equity.times))
    return None if None in seconds else curve(np.array(seconds, "M8[s]"), equity.values)


def contents(side: Side, equity: Frame | None = None) -> str:
    name, flag = side.path or side.letter, "--columns-a" if side.letter == "A" else "--columns"
    if side.has_fills or equity:
        return f"{name} has {'fills' if side.has_fills else 'equity'}"
    if side.rows is None:
        return f"{name} lists no fills or trades with their times"
    roles = ",".join(f"{role}=NAME" for role in side.roles.lacking)
    fix = f"name those of fills with {flag} {roles}, or one with {flag} equity=NAME"
    return f"{name} has the columns {listed(list(side.names)) or 'unnamed'} ({fix})"


def _with_last(equity: Frame) -> dict[str, Any]:
    values = equity.columns[-1].values
    last = values[np.isfinite(values)][-1:].tolist()
    return {"final_equity": last[0] if last else None, "equity": equity}


def _frame(times: NDArray[Any], columns: dict[str, NDArray[Any]]) -> Frame:
    index = Column("time", "time", array_of("time", times), "UTC", is_index=True)
    own = (_column(name, values) for name, values in columns.items())
    return Frame((index, *own), len(times), is_series=len(columns) == 1 and "equity" in columns)


def _column(name: str | None, values: NDArray[Any]) -> Column:
    """A file does not tell whole numbers from others."""
    if values.dtype.kind in "fib":
        return Column(name, "float", array_of("float", values))
    return Column(name, "text", values.astype(str).astype(object))
