"""What each column of the inputs is taken for: a price, a volume or a signal."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, TypeAlias, cast

import numpy as np
from numpy.typing import NDArray

from pytest_wickra.data.names import (
    LABEL_WORDS,
    PRICES,
    QUOTE_WORDS,
    named,
    spells_out_a_close,
    words_of,
)
from pytest_wickra.report.names import SIDE, SIZE, bare

Columns: TypeAlias = Mapping[str, NDArray[Any]]
# "price" is one that belongs to no bar, such as a column of a panel. "label" is never changed.
Role = Literal["open", "high", "low", "close", "price", "volume", "signal", "label"]

_PRICE_ROLES = {name: cast(Role, name) for name in PRICES}
_BAR_ROLES: dict[str, Role] = {**_PRICE_ROLES, "volume": "volume"}
# A price usually moves by less than this from row to row, or than this share of its deviation.
_USUAL_MOVE, _USUAL_SHARE = 0.1, 1 / 3
_LARGEST_CODE = 10
_ROWS_PER_ID = 10


class ColumnId(NamedTuple):
    # None for the candles.
    table: str | None
    name: str

    def __str__(self) -> str:
        return f"{'candles' if self.table is None else self.table}.{self.name}"


@dataclass(frozen=True)
class Meaning:
    role: Role
    # The prices of one instrument move together, so that a bid stays below its ask.
    instrument: str
    # Shared by the open, high, low and close of one bar, as `adj` is by `Adj Open` and `Adj Close`.
    qualifier: str = ""


def meanings(table: str, columns: Columns, ticker: str | None) -> dict[str, Meaning]:
    """Of the columns that hold one ticker's rows of a long table, or all rows of any other."""
    roles = {name: _role_by_values(name, column) for name, column in columns.items()}
    numbers = [name for name, column in columns.items() if column.dtype == np.float64]
    bars = _bar_columns([name for name in numbers if roles[name] != "label"])
    if bars or spells_out_a_close(numbers):
        for at, *_ in named(numbers, "volume")[:1]:
            if roles[numbers[at]] != "label":
                roles[numbers[at]] = "volume"
    table_role, table_qualifier = _bar_role(table)
    if table_role and not bars and not table_qualifier.replace("prices", "").replace("price", ""):
        # One table per field, such as {"open": ..., "close": ...}, with a column per instrument.
        return {
            name: Meaning(
                table_role if name in numbers and roles[name] != "label" else "label",
                ticker or (name if len(numbers) > 1 else ""),
            )
            for name in columns
        }
    qualifiers = {qualifier for _, qualifier in bars.values()}
    is_quoted = any(not QUOTE_WORDS.isdisjoint(words_of(name)) for name in numbers)
    is_one_instrument = (
        is_quoted or "" in qualifiers or any(words_of(n) == ["close"] for n in numbers)
    )
    found = {}
    for name in columns:
        role, qualifier = bars.get(name, (roles[name], name))
        instrument = ticker or (table if is_one_instrument else qualifier)
        found[name] = Meaning(role, instrument, qualifier)
    return found


def ticker_column(time: NDArray[Any], columns: Columns) -> str | None:
    """The column that tells apart the rows which share a time, in a long table."""
    times = len(np.unique(time))
    if times == len(time):
        return None
    names = list(columns)
    for at, *_ in named(names, "ticker")[:1]:
        return names[at]
    texts = [name for name in names if columns[name].dtype.kind == "O" and bare(name) not in SIDE]
    # Numbers name instruments only where most times have several rows, and each number many.
    numbers = [
        name
        for name in names
        if columns[name].dtype.kind in "fiu"
        and len(np.unique(columns[name])) <= len(time) / _ROWS_PER_ID
        and len(time) >= 1.5 * times
    ]
    for name in texts + numbers:
        if len(set(zip(time.tolist(), columns[name].tolist(), strict=True))) == len(time):
            return name
    return None


def holds_bars(columns: Columns) -> bool:
    return bool(_bar_columns(list(columns)))


def is_coded(values: NDArray[Any]) -> bool:
    """Whether these are flags or small whole numbers, such as a signal of -1, 0 and 1."""
    known = values[np.isfinite(values)].astype(float)
    return bool(np.all((known == np.round(known)) & (np.abs(known) <= _LARGEST_CODE)))


def _role_by_values(name: str, column: NDArray[Any]) -> Role:
    words = words_of(name)
    if column.dtype not in (np.float64, np.bool_) or not LABEL_WORDS.isdisjoint(words[-1:]):
        return "label"
    known = column[np.isfinite(column)]
    if not len(known):
        return "label"
    if column.dtype == np.bool_:
        return "signal"
    if "volume" in words:
        return "volume"
    if words in (["open"], ["close"]):
        return _PRICE_ROLES[words[0]]
    if known.min() <= 0:
        return "signal"
    if not QUOTE_WORDS.isdisjoint(words[-2:]) and set(SIZE).isdisjoint(words):
        return "price"
    if known.min() == known.max() or is_coded(known):
        return "signal"
    logs = np.log(known)
    wanders = np.median(np.abs(np.diff(logs))) < max(_USUAL_MOVE, _USUAL_SHARE * logs.std())
    return "price" if wanders else "signal"


def _bar_columns(names: list[str]) -> dict[str, tuple[Role, str]]:
    """The role and the qualifier of each column that is part of a close with another price."""
    families: dict[str, dict[Role, str]] = {}
    for name in names:
        role, qualifier = _bar_role(name)
        if role and role != "volume":
            families.setdefault(qualifier, {})[role] = name
    by_alias = {role: named(names, role) for role in _PRICE_ROLES.values()}
    if all(by_alias.values()) and len(families.get("", ())) < len(PRICES):
        families[""] = {role: names[places[0][0]] for role, places in by_alias.items()}
    return {
        name: (role, qualifier)
        for qualifier, family in families.items()
        if "close" in family and len(family) > 1
        for role, name in family.items()
    }


def _bar_role(name: str) -> tuple[Role | None, str]:
    """`Adj Close` is a close with the qualifier `adj`."""
    words = words_of(name)
    for at, word in enumerate(words):
        if role := _BAR_ROLES.get(word.removesuffix("s")):
            return role, "".join(words[:at] + words[at + 1 :])
    return None, ""
