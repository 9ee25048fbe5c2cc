"""How the rows of candles, and those of any table, are told from the JSON around them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from pytest_wickra.data.columns.names import is_header, named
from pytest_wickra.data.columns.numbers import is_number
from pytest_wickra.data.times.timestamps import is_stamp

Members = dict[str, Any]


@dataclass(frozen=True)
class Shape:
    noun: str
    fewest_cells: int
    # Whether an object, flattened, is a row.
    is_row: Callable[[Members], bool]
    # Whether these lists are the columns.
    are_columns: Callable[[list[tuple[str, list[Any]]]], bool]
    # For an object of objects: "columns" or "rows", whichever the inner ones are, or None.
    keyed_members: Callable[[Members], str | None]


def _is_bar(cells: Members) -> bool:
    if any(isinstance(cell, list) and len(cell) > 0 for cell in cells.values()):
        return is_header([key for key, cell in cells.items() if not isinstance(cell, list)])
    numbers = sum(is_number(str(cell)) for cell in cells.values())
    has_time = any(is_stamp(str(cell)) for cell in cells.values())
    return is_header(list(cells)) or (numbers >= 4 and has_time)


def _are_bar_columns(lists: list[tuple[str, list[Any]]]) -> bool:
    return is_header([name for name, _ in lists])


def _keyed_bars(value: Members) -> str | None:
    if is_header(list(value)):
        return "columns"
    key, member = next(iter(value.items()))
    return "rows" if (is_stamp(key) or key.isdigit()) and is_header(list(member)) else None


def _is_timed_row(cells: Members) -> bool:
    plain = {key: cell for key, cell in cells.items() if not isinstance(cell, list)}
    lists = [cell for cell in cells.values() if isinstance(cell, list) and cell]
    if any(isinstance(cell[0], dict) for cell in lists):
        return False  # An envelope, which may have a time of its own.
    has_time = not lists and any(is_stamp(str(cell)) for cell in plain.values())
    return has_time or bool(named(list(plain), "time"))


def _are_timed_columns(lists: list[tuple[str, list[Any]]]) -> bool:
    has_time = any(is_stamp(str(cells[0])) for _, cells in lists)
    return len(lists) > 1 and (has_time or bool(named([name for name, _ in lists], "time")))


def _keyed_table(value: Members) -> str | None:
    outer, member = next(iter(value.items()))
    inner, cell = next(iter(member.items()), ("", None))
    if isinstance(cell, dict | list):
        return "rows" if is_stamp(outer) else None
    # Tickers can be digits too, so times count before row numbers.
    for is_key in (lambda key: is_stamp(key) and not key.isdigit(), is_stamp, str.isdigit):
        if is_key(inner) or is_key(outer):
            return "columns" if is_key(inner) else "rows"
    return None


BARS = Shape("candles", 5, _is_bar, _are_bar_columns, _keyed_bars)
TIMED_ROWS = Shape("rows", 2, _is_timed_row, _are_timed_columns, _keyed_table)
