"""What a table's columns are called."""

import re
from itertools import count

from pytest_wickra.data.columns.names import ALIASES, squashed
from pytest_wickra.data.notes import Notes, quoted
from pytest_wickra.data.raw_table import RawTable

_TICKER_NAMES = frozenset((*ALIASES["ticker"], "cusip", "sedol", "wkn"))
_LEVELS = re.compile(r"\((?:'[^']*'|[0-9]+)(?:, (?:'[^']*'|[0-9]+))+\)")


def is_ticker_name(name: str) -> bool:
    return squashed(name) in _TICKER_NAMES


def with_joined_levels(name: str) -> str:
    """pandas stores `('Close', 'AAPL')` in Parquet. It becomes `Close.AAPL`, as from CSV."""
    if not _LEVELS.fullmatch(name):
        return name
    return ".".join(filter(None, map("".join, re.findall("'([^']*)'|([0-9]+)", name))))


def column_order(raw: RawTable) -> list[int]:
    """Parquet has a pandas index last. Here it comes first, as in CSV."""
    return list(dict.fromkeys([*raw.index_columns, *range(len(raw.values))]))


def final_names(
    raw: RawTable, columns: list[int], roles: dict[str, int], notes: Notes
) -> dict[int, str]:
    """A column has the name of its role, else the file's name, else its position."""
    role_of = {at: role for role, at in roles.items()}
    positions = {at: position for position, at in enumerate(column_order(raw), 1)}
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
