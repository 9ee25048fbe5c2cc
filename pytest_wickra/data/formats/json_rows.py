"""The table inside a JSON document, in whichever way it is laid out or wrapped."""

import json
import re
import statistics
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pytest_wickra.data import arrays
from pytest_wickra.data.limits import MAX_JSON_DEPTH, check_shape
from pytest_wickra.data.names import ALIASES, is_header, named, squashed
from pytest_wickra.data.notes import Notes, Places, listed, quoted
from pytest_wickra.data.numbers import is_number
from pytest_wickra.data.raw_table import RawTable
from pytest_wickra.data.times.dates import is_period
from pytest_wickra.data.times.stamps import is_stamp
from pytest_wickra.errors import DatasetError
from pytest_wickra.support.json_text import load_json


@dataclass(frozen=True)
class _Cells:
    names: list[str] | None
    columns: list[list[Any]]
    index: list[Any] | None = None

    def may_be_bars(self) -> bool:
        return is_header(self.names) if self.names else len(self.columns) >= 5


def is_json(text: bytes) -> bool:
    """Also under a comment or a code fence, so that the complaint is about that."""
    return bool(re.match(rb'\s*((//|/\*|#|```).*\n\s*){0,9}(\{\s*["}]|\[\s*[][{"0-9-])', text))


def json_table(text: bytes, notes: Notes) -> RawTable:
    try:
        document = load_json(text, max_depth=MAX_JSON_DEPTH, lenient=True)
    except json.JSONDecodeError as error:
        cause = "the JSON is truncated" if error.pos >= len(error.doc) else f"bad JSON: {error.msg}"
        raise DatasetError(f"line {error.lineno}, column {error.colno}: {cause}") from None
    except ValueError as error:
        raise DatasetError(str(error)) from None
    found = list(_tables(document, ""))
    if not found:
        shown = quoted(" ".join(text[:200].decode(errors="ignore").split()))
        raise DatasetError(f"no candles or other rows in this JSON, which starts with {shown}")
    # Splits and dividends may come along with the bars.
    found = [(path, cells) for path, cells in found if cells.may_be_bars()] or found
    if len(found) > 1:
        paths = listed([path for path, _ in found])
        raise DatasetError(f"more than one ticker or series ({paths}); keep one per file")
    path, cells = found[0]
    notes.inferred.append(f"JSON, with the rows under {path}" if path else "JSON")
    return replace(_table(cells), zone_remark=_zone_remark(document))


def table_of_rows(rows: list[Any]) -> RawTable:
    """From objects that are at hand."""
    return _table(_from_objects(rows))


def _tables(value: Any, path: str) -> Iterator[tuple[str, _Cells]]:
    """Every series in the value, with the keys that lead to it."""
    table = _from_list(value) if isinstance(value, list) else None
    if isinstance(value, dict) and value:
        table = _from_named_rows(value) or _from_columns(value) or _from_keyed(value)
    if table is not None:
        yield path, table
    elif isinstance(value, dict | list):
        for key, member in value.items() if isinstance(value, dict) else enumerate(value):
            if isinstance(member, dict | list):
                yield from _tables(member, f"{path}.{key}" if path else str(key))


def _from_list(rows: list[Any]) -> _Cells | None:
    top = next((row for row in rows if row), None)
    if isinstance(top, dict):
        return _from_objects(rows) if _is_row(_flattened(top)) else None
    if not isinstance(top, list) or len(top) < 2:
        return None
    if any(isinstance(cell, list | dict) for cell in top):
        return None
    if all(isinstance(cell, str) and not (is_number(cell) or is_stamp(cell)) for cell in top):
        return _from_rows(top, rows[rows.index(top) + 1 :])
    return _from_rows(None, rows)


def _is_row(cells: dict[str, Any]) -> bool:
    """Or else it is an envelope, which may have a time of its own."""
    plain = [key for key, cell in cells.items() if not isinstance(cell, list)]
    lists = {key: cell[0] for key, cell in cells.items() if isinstance(cell, list) and cell}
    if is_header(plain):
        return True
    if is_header(list(lists)) or any(map(_is_inner_row, lists.values())):
        return False
    has_time = not lists and any(is_stamp(str(cells[key])) for key in plain)
    return has_time or bool(named(plain, "time")) or (not lists and "year" in plain)


def _is_inner_row(value: Any) -> bool:
    is_bar = isinstance(value, list) and len(value) >= 5 and is_stamp(str(value[0]))
    return is_bar or isinstance(value, dict)


def _from_objects(rows: list[Any], keys: list[str] | None = None) -> _Cells:
    for number, row in enumerate(rows, 1):
        if row is not None and not isinstance(row, dict):
            raise DatasetError(f"row {number}: {quoted(row)} is not an object like the others")
    bars = [_flattened(row or {}) for row in rows]
    names = list(dict.fromkeys(name for bar in bars for name in bar))
    check_shape(len(bars), len(names))
    return _Cells(names, [[bar.get(name) for bar in bars] for name in names], keys)


def _from_rows(names: list[str] | None, rows: list[Any], index: Any = None) -> _Cells:
    width = len(names or next(row for row in rows if row))
    for number, row in enumerate(rows, 1):
        if row and not (isinstance(row, list) and len(row) == width):
            raise DatasetError(f"row {number}: {quoted(row)} is not a list of {width} values")
    columns = [[row[at] if row else None for row in rows] for at in range(width)]
    return _Cells(names, columns, index if isinstance(index, list) else None)


def _from_named_rows(value: dict[str, Any]) -> _Cells | None:
    """Rows with their names beside them, as pandas' `split` has it."""
    names = value.get("columns") or value.get("column_names") or value.get("fields")
    rows = value.get("data")
    if not (isinstance(names, list) and isinstance(rows, list) and rows and type(rows[0]) is list):
        return None
    names = [str(name.get("name") if isinstance(name, dict) else name) for name in names]
    return _from_rows(names, rows, value.get("index"))


def _from_columns(value: dict[str, Any]) -> _Cells | None:
    """A list per column, at any depth."""
    found = list(_lists_of_cells(value))
    lists = [(name, cells) for name, cells in found if not isinstance(cells[0], list)]
    names = [name for name, _ in lists]
    has_time = named(names, "time") or any(is_stamp(str(cells[0])) for _, cells in lists)
    if not is_header(names) and not (has_time and len(lists) > 1):
        return None
    known = {alias for aliases in ALIASES.values() for alias in aliases}
    length = statistics.mode(len(cells) for _, cells in lists)
    for name, cells in lists:
        # Any other list is a remark of the envelope's.
        is_column = squashed(name) in known or (name in value and not is_header(names))
        if len(cells) != length and is_column:
            raise DatasetError(f"{quoted(name)} has {len(cells)} values, the others {length}")
    columns = [(name, cells) for name, cells in found if len(cells) == length]
    return _Cells([name for name, _ in columns], [cells for _, cells in columns])


def _lists_of_cells(value: dict[str, Any]) -> Iterator[tuple[str, list[Any]]]:
    for key, member in value.items():
        if isinstance(member, list) and len(member) == 1 and isinstance(member[0], dict):
            member = member[0]
        if isinstance(member, dict):
            yield from _lists_of_cells(member)
        elif isinstance(member, list) and member and not isinstance(member[0], dict):
            yield key, member


def _from_keyed(value: dict[str, Any]) -> _Cells | None:
    """An object per column or per row, keyed by time or row number."""
    members = list(value.values())
    if not all(isinstance(member, dict) for member in members):
        is_series = not any(isinstance(member, dict | list) for member in members)
        if is_series and all(is_stamp(key) or is_period(key) for key in value):
            return _Cells(["value"], [members], list(value))
        return None
    kind = _keyed_members(value)
    if kind == "columns":
        keys = list(dict.fromkeys(key for member in members for key in member))
        return _Cells(list(value), [[m.get(key) for key in keys] for m in members], keys)
    return _from_objects(members, list(value)) if kind == "rows" else None


def _keyed_members(value: dict[str, Any]) -> str | None:
    """Whether the inner objects are "columns" or "rows"."""
    outer, member = next(iter(value.items()))
    inner, cell = next(iter(member.items()), ("", None))
    if isinstance(cell, dict | list):
        return "rows" if is_stamp(outer) else None
    # Tickers can be digits too, so times count before row numbers.
    for is_key in (
        lambda key: is_stamp(key) and not key.isdigit(),
        is_stamp,
        is_period,
        str.isdigit,
    ):
        if is_key(inner) or is_key(outer):
            return "columns" if is_key(inner) else "rows"
    return None


def _flattened(member: dict[str, Any]) -> dict[str, Any]:
    if dict not in map(type, member.values()):
        return member
    cells: dict[str, Any] = {}
    for key, cell in member.items():
        if isinstance(cell, dict):
            cells |= {f"{key}.{name}": inner for name, inner in _flattened(cell).items()}
        else:
            cells[key] = cell
    return cells


def _table(found: _Cells) -> RawTable:
    names, columns, index = found.names, found.columns, found.index
    count = len(columns[0]) if columns else 0
    check_shape(count, len(columns))
    if names is not None and index is not None:
        if len(index) != count:
            raise DatasetError(f"the index has {len(index)} values for {count} rows")
        names, columns = ["", *names], [index, *columns]
    values = [pa.chunked_array([array_of_json(cells)]) for cells in columns]
    places = Places.counting("row", 1, count)
    return RawTable(None if names is None else tuple(names), values, places)


def array_of_json(cells: list[Any]) -> pa.Array:
    """Lists become JSON text."""
    kinds = set(map(type, cells))
    if kinds - {type(None)} == {bool}:
        flags = arrays.from_column(np.array(cells, np.bool_))
        present = arrays.from_column(np.array([cell is not None for cell in cells]))
        return pc.if_else(present, flags, pa.nulls(len(cells), pa.bool_()))
    if kinds & {list, dict}:
        cells = [json.dumps(cell) if isinstance(cell, list | dict) else cell for cell in cells]
    # Integers alone go as text, which keeps every digit of an epoch in nanoseconds.
    if float in kinds and kinds <= {float, int, type(None)}:
        with suppress(OverflowError):
            return arrays.from_numpy(np.array(cells, np.float64))
    return arrays.from_strings(["" if cell is None else str(cell) for cell in cells])


def _zone_remark(document: Any) -> str | None:
    """A zone other than UTC that the envelope names."""
    if isinstance(document, dict):
        for key, value in document.items():
            if isinstance(value, dict) and len(value) < 50 and (zone := _zone_remark(value)):
                return zone
            if isinstance(value, str) and "timezone" in squashed(key):
                return None if value.upper().endswith(("UTC", "GMT")) else value
    return None
