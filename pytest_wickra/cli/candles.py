"""`pytest-wickra candles`: see a file the way a case will."""

import csv
import io
import sys
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, get_args, get_type_hints

import click
import numpy as np
from numpy.typing import NDArray

from pytest_wickra.data import ReadOptions, Table, parse_options
from pytest_wickra.data.candles import native_csv
from pytest_wickra.datasets import DatasetCache
from pytest_wickra.errors import DatasetError
from pytest_wickra.support.json_text import load_json

_Command = Callable[..., None]
_ROWS_PER_CHUNK = 4096


def _columns(_context: click.Context, _flag: click.Parameter, text: str | None) -> Any:
    """`time,low,high,open,close` lists the file's columns; `close=Last,volume=7` picks some."""
    if text is None:
        return None
    if text.lstrip().startswith(("{", "[")):
        return _json(text)
    items = [item.strip() for item in text.split(",")]
    if not any("=" in item for item in items):
        return items
    if not all("=" in item for item in items):
        raise click.BadParameter("give every item as ROLE=COLUMN, or none")
    pairs = (map(str.strip, item.split("=", 1)) for item in items)
    return {role: int(name) if name.isdecimal() else name or None for role, name in pairs}


def _list(_context: click.Context, _flag: click.Parameter, text: str | None) -> Any:
    if text is None:
        return None
    return [int(name) if name.isdecimal() else name for name in map(str.strip, text.split(","))]


def _lines(_context: click.Context, _flag: click.Parameter, text: str | None) -> Any:
    """`2` is a number, and `2,5` or `[2]` a list."""
    if text is None:
        return None
    items = [item.strip() for item in text.strip("[]").split(",") if item.strip()]
    if not all(item.isdecimal() for item in items):
        raise click.BadParameter("give a number, or lines such as 2,5 or [2]")
    return int(text) if text.isdecimal() else list(map(int, items))


def _words(_context: click.Context, _flag: click.Parameter, text: str | None) -> Any:
    if text is None:
        return None
    return _json(text) if text.startswith("[") else [word.strip() for word in text.split(",")]


def _json(text: str) -> Any:
    try:
        return load_json(text.encode())
    except ValueError as error:
        raise click.BadParameter(f"bad JSON: {error}") from None


def _choice(option: str, description: str) -> Callable[[_Command], _Command]:
    flag = "--" + option.replace("_", "-")
    literal, _ = get_args(get_type_hints(ReadOptions)[option])
    return click.option(flag, type=click.Choice(get_args(literal)), help=description)


@click.command()
@click.argument("file", type=click.Path(path_type=Path))
@click.option(
    "--timezone", metavar="ZONE", help="Zone of times that have none: Europe/Athens, -05:00."
)
@_choice("date_order", "Order of day, month and year in dates like 01/02/03.")
@_choice("stamp", "Which end of a bar its time marks.")
@click.option(
    "--columns",
    metavar="LIST",
    callback=_columns,
    help="The columns in order (time,low,high,open,close) or by role (close=Last,volume=7).",
)
@_choice("time_unit", "What times written as numbers count, or as_written to keep them.")
@_choice("decimal", "The decimal mark.")
@click.option("--bar-seconds", type=int, metavar="N", help="A bar's length, for --stamp close.")
@_choice("repeated_hour", "Which one is meant where clocks went back and the file has only one.")
@click.option("--price-scale", type=float, metavar="X", help="Multiply the prices by this: 1e-4.")
@click.option("--volume-scale", type=float, metavar="X", help="Multiply the volume by this.")
@click.option("--encoding", metavar="NAME", help="The encoding of a text file: shift_jis, cp1251.")
@click.option("--sheet", metavar="NAME", help="The sheet of a workbook that has several.")
@click.option(
    "--header-rows", metavar="LINES", callback=_lines, help="The header's lines: 2, or 2,3."
)
@click.option(
    "--skip-rows",
    metavar="LINES",
    callback=_lines,
    help="How many lines to skip at the top (2), or which: 2,5 or [2].",
)
@click.option("--block", type=int, metavar="N", help="Which of several tables, one under another.")
@click.option(
    "--missing-values",
    metavar="LIST",
    callback=_words,
    help="What stands for no number: ND,-99.99.",
)
@click.option("--time-format", metavar="FORMAT", help="The times' notation for strptime: %Y%m.")
@click.option(
    "--text-columns",
    metavar="LIST",
    callback=_list,
    help="A table's columns that are text.",
)
@_choice("vendor", "Whose file of trades, books or funding a table is.")
@click.option("--table", is_flag=True, help="Read a panel, factors or ticks, and not bars.")
def candles(file: Path, table: bool, **flags: Any) -> None:
    """Print a data file as it is read.

    What was inferred goes to stderr. Each flag but --table is also a keyword of `read_candles`
    and `read_table`, and a key of a suite's `datasets` entry.
    """
    try:
        options = parse_options(flags)
    except DatasetError as error:
        raise click.UsageError(str(error)) from None
    cache = DatasetCache()
    dataset = cache.load_table(file, options) if table else cache.load(file, options)
    dataset.refuse_doubts()
    for note in dataset.inferred:
        click.echo(f"inferred: {note}", err=True)
    for warning in dataset.warnings:
        click.echo(f"warning: {warning}", err=True)
    click.echo(dataset.span(), err=True)
    if table:
        sys.stdout.buffer.writelines(_table_csv(dataset.table))
    else:
        sys.stdout.buffer.writelines(native_csv(dataset.candles))
    sys.stdout.buffer.flush()


def _table_csv(table: Table) -> Iterator[bytes]:
    yield _csv_lines([["time", *table.columns]])
    for start in range(0, len(table), _ROWS_PER_CHUNK):
        part = table.rows(start, start + _ROWS_PER_CHUNK)
        columns = [part.time, *(part[name] for name in part)]
        yield _csv_lines(zip(*map(_cells, columns), strict=True))


def _cells(column: NDArray[Any]) -> Any:
    if column.dtype.kind == "M":
        return np.datetime_as_string(column, unit="auto", timezone="UTC").tolist()
    return column.tolist()


def _csv_lines(rows: Iterable[Iterable[Any]]) -> bytes:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(rows)
    return text.getvalue().encode()
