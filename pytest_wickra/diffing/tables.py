"""What two sides have in common where one is only a table, as reports for the core's `diff`."""

from typing import Any

import numpy as np
import pyarrow as pa
from msgspec.structs import replace
from numpy.typing import NDArray

from pytest_wickra.data import arrays
from pytest_wickra.data.notes import Notes, listed
from pytest_wickra.data.selection import select_all
from pytest_wickra.data.to_table import to_table
from pytest_wickra.diffing.sides import Side
from pytest_wickra.errors import DatasetError
from pytest_wickra.fills import FillList
from pytest_wickra.report import names
from pytest_wickra.report.column import Column, array_of
from pytest_wickra.report.frame import Frame
from pytest_wickra.report.view import ReportView

_EQUITY = *names.EQUITY, "value", "nav", "balance", "portfoliovalue", "accountvalue"
_Trees = tuple[dict[str, Any], dict[str, Any]]


def curve(times: NDArray[Any], values: NDArray[Any]) -> Frame:
    return _frame(times, {"equity": values})


def shared_columns(a: Side, b: Side) -> tuple[_Trees, list[str]]:
    """All columns of two tables that have the same, or else the equity alone; and notes."""
    one, two = _timed_columns(a), _timed_columns(b)
    curves = [_equity(side, columns) for side, columns in ((a, one), (b, two))]
    trees: list[dict[str, Any]] = [{}, {}]
    if None not in curves:
        trees = [{"final_equity": _last(each), "equity": each} for each in curves if each]
    if one and two and one[1].keys() == two[1].keys():
        others = [key for key in one[1] if not trees[0] or key != _equity_key(a, one[1])]
        for tree, (time, columns) in zip(trees, (one, two), strict=True):
            tree |= {"table": _frame(time, {key: columns[key] for key in others})} if others else {}
        return (trees[0], trees[1]), []
    if not trees[0]:
        raise DatasetError(
            f"nothing to compare: {contents(a, curves[0])}, and {contents(b, curves[1])}"
        )
    is_all = one and two and a.kind == b.kind and len(one[1]) == len(two[1]) == 1
    return (trees[0], trees[1]), [] if is_all else ["Only the equity is compared."]


def other_columns(a: Side, b: Side) -> _Trees | None:
    """Of two tables of fills with one layout and as many rows: all that fills do not tell."""
    if not a.rows or not b.rows or sorted(a.rows.names or ()) != sorted(b.rows.names or ()):
        return None
    rows = _in_order(a.fills), _in_order(b.fills)
    if len(rows[0]) != len(rows[1]) or not len(rows[0]):
        return None
    return _other_columns(a, rows[0]), _other_columns(b, rows[1])


def _in_order(fills: FillList) -> NDArray[Any]:
    rank = np.argsort(np.argsort(fills.names, kind="stable"))[fills.instrument]
    rows = fills.row[np.lexsort((fills.price, fills.qty, rank, fills.time))]
    return rows[np.sort(np.unique(rows, return_index=True)[1])]


def _other_columns(side: Side, rows: NDArray[Any]) -> dict[str, Any]:
    assert side.rows, "it has fills"
    raw, tree = side.rows, {}
    used = {at for role, own in side.roles.at.items() if role != "pnl" for at in own}
    for at, name in enumerate(raw.names or ()):
        # A column with no name numbers the rows.
        if (
            at not in used
            and name not in ("", "index")
            and not pa.types.is_nested(raw.values[at].type)
        ):
            texts = raw.stored(at).take(arrays.from_numpy(rows)).cast(pa.string()).fill_null("")
            values = arrays.plain_floats(texts)
            cells = np.array(texts.to_pylist(), object) if values is None else values
            tree[name] = Frame((_column(None, cells),), len(rows), is_series=True)
    return tree


def _timed_columns(side: Side) -> tuple[NDArray[Any], dict[str, NDArray[Any]]] | None:
    if side.rows is None or side.has_documented_rows or side.has_fills:
        return None
    stated = tuple((role, at) for role, at in side.columns.items() if role in ("date", "time"))
    notes = Notes()
    with side.named_in_errors():
        options = replace(side.options, columns=stated or None)
        table = to_table(select_all(side.rows, options, notes), notes).table
        if notes.doubts:
            raise DatasetError(notes.doubts[0])
    return table.time, {name: table[name] for name in table}


def _equity_key(side: Side, columns: dict[str, NDArray[Any]]) -> str | None:
    numbers = [name for name, values in columns.items() if values.dtype.kind in "fi"]
    if stated := side.roles.at.get("equity"):
        name = side.rows.names[stated[0]] if side.rows and side.rows.names else str(stated[0] + 1)
        return name if name in numbers else None
    return names.find_key(numbers, _EQUITY) or (
        numbers[0] if len(columns) == len(numbers) == 1 else None
    )


def _equity(side: Side, table: tuple[NDArray[Any], dict[str, NDArray[Any]]] | None) -> Frame | None:
    if table:
        key = _equity_key(side, table[1])
        return curve(table[0], table[1][key]) if key else None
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
    return f"{name} has the columns {listed(list(side.rows.names or ())) or 'unnamed'}; {fix}"


def _last(equity: Frame) -> float | None:
    values = equity.columns[-1].values
    return next(iter(values[np.isfinite(values)][-1:].tolist()), None)


def _frame(times: NDArray[Any], columns: dict[str, NDArray[Any]]) -> Frame:
    index = Column("time", "time", array_of("time", times), "UTC", is_index=True)
    own = (_column(name, values) for name, values in columns.items())
    return Frame((index, *own), len(times), is_series=len(columns) == 1 and "equity" in columns)


def _column(name: str | None, values: NDArray[Any]) -> Column:
    """A file does not tell whole numbers from others."""
    if values.dtype.kind in "fib":
        return Column(name, "float", array_of("float", values))
    return Column(name, "text", values.astype(str).astype(object))
