"""One side of a `diff`: a file of any kind that holds a result, or a result in Python."""

import os
import re
import sqlite3
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import pyarrow as pa

from pytest_wickra.adapters.freqtrade import metrics_of
from pytest_wickra.comparison import stored_report
from pytest_wickra.data import ReadOptions, arrays
from pytest_wickra.data.formats import ARROW_FILE, read_raw_table, utf8_text
from pytest_wickra.data.formats.json_rows import array_of_json, table_of_rows
from pytest_wickra.data.limits import check_size
from pytest_wickra.data.notes import Notes, Places, listed
from pytest_wickra.data.raw_table import RawTable
from pytest_wickra.data.unpack import is_workbook, unpacked
from pytest_wickra.datasets.reader import raw_table_of
from pytest_wickra.errors import DatasetError, ReportError, did_you_mean
from pytest_wickra.fills import FillList, exports, no_fills
from pytest_wickra.fills.cells import Cells
from pytest_wickra.fills.columns import Columns, find_columns
from pytest_wickra.fills.read import read_fills
from pytest_wickra.model import Expectation
from pytest_wickra.report import names
from pytest_wickra.report.frame import RESULT, Frame
from pytest_wickra.report.snapshot import Snapshot
from pytest_wickra.run.call import as_report
from pytest_wickra.store.document import Document
from pytest_wickra.store.frame_files import with_frame_files
from pytest_wickra.store.frozen_file import parse_frozen
from pytest_wickra.suite.load import load_case, load_suite
from pytest_wickra.suite.store import SuiteStore
from pytest_wickra.support.json_text import load_json

_CONFLICT = b"<<<<<<< "


@dataclass(frozen=True)
class Side:
    letter: Literal["A", "B"]
    # Of its file; empty for a result in Python.
    path: str
    columns: Mapping[str, str | int]
    options: ReadOptions
    multipliers: Mapping[str, float]
    # Two reports, or two of freqtrade's, are compared whole.
    kind: Literal["report", "freqtrade", "table"] = "table"
    # None for a file that holds only a table.
    tree: dict[str, Any] | None = None
    frozen: Snapshot | None = None
    # False for a frozen report that was rounded to 8 decimals.
    has_all_digits: bool = True
    # The one table that it is, or else its list of fills or trades.
    rows: RawTable | None = None
    # Of those in the tree, if it is a documented one, under which quantities and fees have signs.
    key: str | None = None

    @property
    def snapshot(self) -> Snapshot:
        return self.frozen or Snapshot.of(self.tree or {})

    @property
    def names(self) -> tuple[str, ...]:
        """Of the columns."""
        return (self.rows.names or ()) if self.rows else ()

    @cached_property
    def roles(self) -> Columns:
        assert self.rows, "only a table has columns"
        with self.named_in_errors():
            return find_columns(self.rows, self.columns)

    @property
    def has_fills(self) -> bool:
        return self.rows is not None and (not self.rows.values or not self.roles.lacking)

    @cached_property
    def fills(self) -> FillList:
        assert self.rows, "`has_fills` comes first"
        if not len(self.rows.places.numbers):
            return no_fills()
        cells = Cells(self.rows, self.roles, self.options, is_of_report=bool(self.key))
        with self.named_in_errors():
            return read_fills(cells, self.multipliers)

    @contextmanager
    def named_in_errors(self) -> Iterator[None]:
        """With the reader's options under the flags that `diff` has for them."""
        ending = "-a" if self.letter == "A" else ""

        def flag(found: re.Match[str]) -> str:
            is_own = found[1] in ("columns", "timezone")
            return f"--{found[1]}{ending}" if is_own else f"--option{ending} {found[1]}"

        try:
            yield
        except (DatasetError, ReportError, OSError, sqlite3.Error, zipfile.BadZipFile) as error:
            cause = re.sub(r"the option (\w+)", flag, getattr(error, "strerror", "") or str(error))
            cause = re.sub(r""", like \{"(\w+)": "?(\w+)"?}""", r" \1=\2", cause)
            raise DatasetError(f"{self.path or self.letter}: {cause}") from None


def read_side(empty: Side, source: object) -> Side:
    """Text is a path. `FILE::NAME` picks a case of a suite, or a strategy of freqtrade's."""
    if not isinstance(source, str | os.PathLike):
        with empty.named_in_errors():
            return _with_report(empty, as_report(source).without(()).tree or {RESULT: []})
    side = replace(empty, path=os.fspath(source))
    name, _, part = (side.path, "", "") if os.path.exists(side.path) else side.path.partition("::")
    with side.named_in_errors():
        return _from_file(side, Path(name), part)


def _from_file(side: Side, path: Path, part: str) -> Side:
    check_size(path.stat().st_size, "the file")
    data = path.read_bytes()
    if data.startswith(exports.SQLITE):
        trades = _of_strategy(exports.freqtrade_database(path), part)
        return replace(side, rows=exports.freqtrade_table(trades))
    if not is_workbook(data):
        data = exports.freqtrade_zip(data) or unpacked(data, Notes())
    if not is_workbook(data) and not data.startswith(ARROW_FILE):
        text = utf8_text(data, side.options.encoding, Notes())
        if text.startswith(_CONFLICT) or b"\n" + _CONFLICT in text:
            raise DatasetError("has an unresolved merge conflict")
        if re.match(rb"\s*[\[{]", text) and (found := _from_json(side, path, part, text)):
            return found
        if rows := exports.statement_table(text) or _header_alone(text):
            _refuse_part(part)
            return replace(side, rows=rows)
    _refuse_part(part)
    notes = Notes()
    rows = raw_table_of(data, side.options, notes)
    if notes.doubts:
        raise DatasetError(notes.doubts[0])
    return replace(side, rows=rows)


def _header_alone(text: bytes) -> RawTable | None:
    """An export of a period in which nothing was traded."""
    if not re.fullmatch(rb"[^\n]*\s*", text):
        return None
    header = dict.fromkeys(cell.strip(' "') for cell in re.split("[,;\t]", text.decode().strip()))
    return None if find_columns(table_of_rows([header]), {}).lacking else table_of_rows([])


def _from_json(side: Side, path: Path, part: str, text: bytes) -> Side | None:
    """None for JSON that is a table in another layout."""
    try:
        tree = load_json(text, lenient=True)
    except ValueError:
        return None  # The reader names the fault.
    if type(tree) is dict and (picked := _part_of_json(side, path, part, tree)):
        return picked
    _refuse_part(part)
    if type(tree) is list:
        if rows := _as_table(tree):
            return replace(side, rows=rows)
        return None if list in map(type, tree) else _with_report(side, as_report(tree).tree)
    if {"version", "hash", "report"} <= tree.keys():
        frozen = parse_frozen(Document.read(path)).expectation(None)
        return _with_frozen(side, with_frame_files(frozen, path))
    report = _with_report(side, as_report(tree).tree)
    if report.rows is None and names.find_key(tree, (*names.EQUITY, *names.METRICS)) is None:
        with suppress(DatasetError):  # As pandas saves a frame, or an envelope around rows.
            return replace(report, kind="table", rows=read_raw_table(text, side.options, Notes()))
    return report


def _part_of_json(side: Side, path: Path, part: str, tree: dict[str, Any]) -> Side | None:
    """None unless it is a suite, a file with one case, or a backtest of freqtrade's."""
    if _is_suite(tree) or "expected_hash" in tree:
        suite = load_suite(path) if "cases" in tree else load_case(path)
        case = _picked([case.id for case in suite.cases], part, "case")
        return _with_frozen(side, SuiteStore(suite, path.parent).load_plain(case))
    if runs := exports.freqtrade_runs(tree):
        run = runs[_picked(list(runs), part, "strategy")]
        report = as_report({"metrics": metrics_of(run), "trades": run["trades"]}).tree
        rows = exports.freqtrade_table(run["trades"])
        return replace(side, kind="freqtrade", tree=report, rows=rows)
    return None


def _is_suite(tree: dict[str, Any]) -> bool:
    cases = tree.get("cases")
    return type(cases) is list and any(type(case) is dict and "strategy" in case for case in cases)


def _refuse_part(part: str) -> None:
    if part:
        raise DatasetError("only a suite and freqtrade's files have parts to pick with ::")


def _picked(choices: list[str], part: str, noun: str) -> str:
    if part in choices or (not part and len(choices) == 1):
        return part or choices[0]
    cause = f"has no {noun} {part!r}{did_you_mean(part, choices)}; " if part else ""
    raise DatasetError(f"{cause}add ::NAME to the path to pick a {noun} of {listed(choices)}")


def _of_strategy(trades: list[dict[str, Any]], part: str) -> list[dict[str, Any]]:
    if part:
        _picked(sorted({str(trade.get("strategy")) for trade in trades}), part, "strategy")
    return [trade for trade in trades if not part or trade.get("strategy") == part]


def _with_frozen(side: Side, frozen: Expectation) -> Side:
    if frozen.is_draft:
        raise DatasetError("the case is a draft, with nothing frozen yet")
    snapshot, lost = stored_report(frozen, b"", frozen.form, exact=True)
    if lost:
        raise DatasetError(lost[0])
    side = replace(side, frozen=snapshot, has_all_digits=frozen.has_all_digits)
    return _with_report(side, snapshot.tree())


def _with_report(side: Side, tree: dict[str, Any]) -> Side:
    """A result that is only a frame or a list of rows is a table, as in a file."""
    key = names.find_key(tree, (*names.FILLS, *names.TRADES, RESULT))
    rows = _as_table(tree[key]) if key else None
    if rows is None:
        return replace(side, kind="report", tree=tree)
    kind: Any = "table" if len(tree) == 1 else "report"
    return replace(side, kind=kind, tree=tree, rows=rows, key=None if key == RESULT else key)


def _as_table(part: Any) -> RawTable | None:
    """Of a frame, or of a list of rows."""
    if type(part) is list:
        return table_of_rows(part) if set(map(type, part)) <= {dict} else None
    if type(part) is not Frame or part.names_figures:
        return None
    columns = []
    for column in part.columns:
        if column.values.dtype.kind == "M":
            values = arrays.from_column(column.values).view(pa.timestamp("ns", column.zone or None))
        elif column.values.dtype.kind in "fibm":
            values = arrays.from_column(column.values)
        elif column.kind == "text":
            values = pa.array(column.values, pa.string())
        else:
            values = array_of_json(column.cells())
        columns.append(pa.chunked_array([values]))
    return RawTable(tuple(part.keys), columns, Places.counting("row", 1, part.length))
