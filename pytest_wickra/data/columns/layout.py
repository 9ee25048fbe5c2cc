"""Which column holds what: as the user says, else by name, else by position."""

import re
from dataclasses import dataclass

from pytest_wickra.data.columns.names import ALIASES, PRICES, named, price_families, squashed
from pytest_wickra.data.columns.numbers import is_number
from pytest_wickra.data.notes import OR_DATA, listed
from pytest_wickra.data.options import ReadOptions
from pytest_wickra.data.raw_table import RawTable
from pytest_wickra.data.times.time_of_day import is_clock
from pytest_wickra.data.times.timestamps import is_stamp
from pytest_wickra.errors import DatasetError, did_you_mean

_VOLUME = re.compile("^vol|vol(ume)?$")
_NOT_THE_VOLUME = re.compile(
    "quote|taker|buy|sell|bid|ask|up|down|change|weight|average|avg|adj|ratio|delta|volatil"
    "|vol(ume)?[sew]?ma[0-9]*$"
)


@dataclass
class Layout:
    """Columns by their index."""

    time: int
    # The time of day, where it stands apart from the date.
    clock: int | None
    prices: tuple[int, ...]
    # Every column that may be the volume, best first; its values decide.
    volumes: tuple[int, ...]
    ticker: int | None = None
    # A date column that lost to a finer time column, which must then agree with it.
    other_date: int | None = None
    # Whether the order of the prices is an assumption that the values have to bear out.
    assumed: bool = False
    decimal_mark: str = "."


def find_layout(table: RawTable, options: ReadOptions) -> Layout:
    given = dict(options.columns or ())
    stated = {
        role: find_column(table, role, name) for role, name in given.items() if name is not None
    }
    if options.time_unit == "as_written" and table.names and not named(table.names, "time"):
        stated.setdefault("time", 0)
    layout = _by_position(table, stated) if table.names is None else _by_name(table, stated)
    if "volume" in given:
        layout.volumes = (stated["volume"],) if "volume" in stated else ()
    if "ticker" in given:
        layout.ticker = stated.get("ticker")
    return layout


def _by_name(table: RawTable, stated: dict[str, int]) -> Layout:
    taken = set(stated.values())
    names = ["(taken)" if at in taken else name for at, name in enumerate(table.names or ())]
    found = _price_columns(table, names, stated) | stated
    time, clock = stated_times(stated) or _time_columns(table, names, set(found.values()))
    volumes = [found["volume"]] if "volume" in found else _volume_columns(names)
    ticker = next((columns[0] for columns in named(names, "ticker")), None)
    prices = tuple(found[role] for role in PRICES)
    dates = (at for at, name in enumerate(names) if squashed(name) == "date" and at != time)
    other_date = None if stated_times(stated) else next(dates, None)
    return Layout(time, clock, prices, tuple(volumes), ticker, other_date)


def find_column(table: RawTable, role: str, column: str | int, option: str = "columns") -> int:
    if isinstance(column, int):
        if column > len(table.values):
            cause = f"puts {role} in column {column}, but the file has {len(table.values)}"
            raise DatasetError(f"the option {option} {cause}")
        return column - 1
    option = f"the option {option} names {column!r}"
    if table.names is None:
        raise DatasetError(f"{option}, but the file has no header; give positions")
    exact = [at for at, name in enumerate(table.names) if name == column]
    fitting = exact or [at for at, n in enumerate(table.names) if squashed(n) == squashed(column)]
    if len(fitting) > 1:
        raise DatasetError(f"{option}, of which there are several")
    if not fitting:
        hint = did_you_mean(column, table.names) or f" among {listed(list(table.names))}"
        raise DatasetError(f"{option}, which is no column{hint}")
    return fitting[0]


def stated_times(stated: dict[str, int]) -> tuple[int, int | None] | None:
    if "date" in stated:
        return stated["date"], stated.get("time")
    return (stated["time"], None) if "time" in stated else None


def _price_columns(table: RawTable, names: list[str], stated: dict[str, int]) -> dict[str, int]:
    wanted = [role for role in PRICES if role not in stated]
    best = {role: columns[0] for role in wanted if (columns := named(names, role))}
    families = price_families(table.names or ())
    # pandas numbers the names that repeat: Close, Close.1.
    repeated = [columns for columns in best.values() if len(columns) > 1]
    repeated += [[f["close"]] for key, f in families.items() if key == "1" and wanted]
    if repeated:
        cause = f"more than one column is called {table.label(repeated[0][0])}, as with two tickers"
        raise DatasetError(f"{cause}; keep one, give positions with the option columns, {OR_DATA}")
    if len(best) == len(wanted):
        return {role: columns[0] for role, columns in best.items()}
    unadjusted = [family for key, family in families.items() if "adj" not in key]
    candidates = unadjusted or list(families.values())
    chosen = [f for f in candidates if all(f[r] == stated[r] for r in PRICES if r in stated)]
    if len(chosen) == 1:
        return chosen[0]
    if chosen:
        closes = [names[family["close"]] for family in chosen]
        fix = f'choose one with the option columns, like {{"close": "{closes[0]}"}}'
        raise DatasetError(
            f"more than one ticker or set of prices ({listed(closes)}); {fix}, {OR_DATA}"
        )
    raise _no_column(table, next(role for role in wanted if role not in best))


def _time_columns(table: RawTable, names: list[str], used: set[int]) -> tuple[int, int | None]:
    free = [at for at in range(len(names)) if at not in used]
    candidates = [at for columns in named(names, "time") for at in columns if at not in used]
    # An index has no name, or under a header of several rows a name that means something else.
    indexes = [at for at in free if re.fullmatch("|unnamed[0-9]*|price", squashed(names[at]))]
    stamps = [at for at in candidates + indexes if is_stamp(table.sample(at))]
    stamps = stamps or [at for at in free if at < 3 and _may_be_opening_date(table, at, names[at])]
    clocks = [at for at in free if at not in stamps and holds_clocks(table, at, names[at])]
    if dates := stamps or [at for at in candidates if at not in clocks]:
        return dates[0], (clocks[0] if clocks else None)
    if candidates:
        return candidates[0], None
    raise _no_column(table, "time")


def holds_clocks(table: RawTable, at: int, name: str) -> bool:
    """Under a clock's own name anything counts: better refused than left out of the time."""
    key = squashed(name)
    if key in ("time", "hour", "zeit", "uhrzeit", "hora", "heure", "ora", "czas"):
        return bool(table.sample(at))
    is_of_the_bar = "time" in key and not re.search("close|end|high|low|last|update", key)
    return (is_of_the_bar or key in ALIASES["time"]) and is_clock(table.sample(at))


def _may_be_opening_date(table: RawTable, at: int, name: str) -> bool:
    """Written as a date, in the first column or after row numbers."""
    sample = table.sample(at)
    is_leading = all(table.sample(before).isdigit() for before in range(at))
    is_date = is_stamp(sample) and not is_number(sample)
    return is_leading and is_date and not re.search("close|end", name.lower())


def _volume_columns(names: list[str]) -> list[int]:
    if exact := named(names, "volume"):
        return [at for columns in exact for at in columns]
    keys = enumerate(map(squashed, names))
    return [at for at, key in keys if _VOLUME.search(key) and not _NOT_THE_VOLUME.search(key)]


def _by_position(table: RawTable, stated: dict[str, int]) -> Layout:
    """Time, open, high, low, close and volume, after any ticker or row number."""
    samples = [table.sample(at) for at in range(len(table.values))]
    stamp = next((at for at, cell in enumerate(samples[:3]) if is_stamp(cell)), 0)
    has_clock = stamp + 1 < len(samples) and is_clock(samples[stamp + 1])
    time, clock = stated_times(stated) or (stamp, stamp + 1 if has_clock else None)
    start = max(time, clock or 0) + 1
    words = [at for at, cell in enumerate(samples[:time]) if _is_word(cell)]
    # After the time, a word is a ticker only if it stays one; else it is a damaged price.
    if start < len(samples) and _is_word(samples[start]):
        top = table.column(start, 10).values.cast("string").to_pylist()
        if not any(is_number(cell or "") for cell in top):
            words, start = [*words, start], start + 1
    prices = tuple(stated.get(role, start + at) for at, role in enumerate(PRICES))
    if max(prices) >= len(samples):
        cause = f"{len(samples)} columns are too few for time, open, high, low, close"
        raise DatasetError(f"no header, and {cause}")
    after = max(prices) + 1
    volumes = (after,) if after < len(samples) and after not in (time, clock) else ()
    assumed = not all(role in stated for role in PRICES)
    return Layout(time, clock, prices, volumes, words[0] if words else None, assumed=assumed)


def _is_word(cell: str) -> bool:
    return bool(cell) and not (is_number(cell) or is_stamp(cell) or is_clock(cell))


def _no_column(table: RawTable, role: str) -> DatasetError:
    names = list(table.names or ())
    where = f"line {table.header_line}: " if table.header_line else ""
    kind = "a table rather than candles, of the kind that a case's `data` is for"
    has_range = any(named(names, price) for price in ("open", "high", "low"))
    if len(names) < 5 and not has_range:
        return DatasetError(f"{where}no open, high or low among {listed(names)}: this is {kind}")
    fix = f'if one of them is it, say so with the option columns, like {{"{role}": "NAME"}}'
    if not "".join(names).isascii():
        fix += "; if they look garbled, set the option encoding"
    if not has_range:
        fix += f"; if none is, this is {kind}"
    return DatasetError(f"{where}no {role} column among {listed(names)}; {fix}")
