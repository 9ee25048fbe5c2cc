"""The columns of a bar's prices and volume: as the user says, else by name, else by position."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pytest_wickra.data import arrays
from pytest_wickra.data.bars import Bars
from pytest_wickra.data.candles import COLUMNS
from pytest_wickra.data.names import ALIASES, PRICES, is_header, named, price_families, squashed
from pytest_wickra.data.notes import OR_DATA, Mask, Notes, listed, quoted
from pytest_wickra.data.numbers import Numbers, is_number
from pytest_wickra.data.options import ReadOptions
from pytest_wickra.data.raw_table import RawTable
from pytest_wickra.data.times import TimeColumns
from pytest_wickra.data.times.columns import time_of_bars
from pytest_wickra.data.times.stamps import is_clock, is_stamp
from pytest_wickra.data.volume import LIKE_A_PRICE, choose_volume, looks_like_a_price
from pytest_wickra.errors import DatasetError

_MOST_HEADERS = 10_000
_LEAN_TIME = re.compile("[0-9]{8} [0-9]{2}:[0-9]{2}")
_SCALED_NAME = re.compile(r"(?i)[ _(](?:[x*] ?100+|[x*]? ?1?e-?[0-9]|scaled)\b")
_VOLUME = re.compile("^vol|vol(ume)?$")
_NOT_THE_VOLUME = re.compile(
    "quote|taker|buy|sell|bid|ask|up|down|change|weight|average|avg|adj|ratio|delta|volatil"
    "|vol(ume)?[sew]?ma[0-9]*$"
)


@dataclass(frozen=True)
class Layout:
    """Columns by their index."""

    times: TimeColumns
    prices: tuple[int, ...]
    # Every column that may be the volume, best first; its values decide.
    volumes: tuple[int, ...]
    ticker: int | None
    # Whether the order of the prices is an assumption that the values have to bear out.
    assumed: bool = False


def stated_columns(raw: RawTable, options: ReadOptions) -> dict[str, int]:
    given = options.given_columns.items()
    return {role: raw.find(role, column) for role, column in given if column is not None}


def find_layout(raw: RawTable, stated: dict[str, int], options: ReadOptions) -> Layout:
    layout = (_by_name if raw.has_names else _by_position)(raw, stated, options)
    if "volume" in stated:
        layout = replace(layout, volumes=(stated["volume"],))
    if "ticker" in options.given_columns:
        layout = replace(layout, ticker=stated.get("ticker"))
    return layout


def bars_in(table: Mapping[str, NDArray[Any]]) -> Bars:
    """For a table that no file has told where its bars are."""
    names = list(table)
    amounts = {name: table[name] for name in table if table[name].dtype.kind in "fi"}
    # Without a header, columns are called by their positions, less those of the time.
    positions = [str(at) for at in range(1, len(names) + 3) if str(at) in table]
    assumed = len(amounts) >= len(PRICES) and names == positions
    if assumed:
        prices, volumes = list(amounts)[:4], list(amounts)[4:5]
        ticker = next((name for name in names[: names.index(prices[0])]), None)
    else:
        # The option columns renames a column to its role, so those names count as stated.
        stated = {name: at for at, name in enumerate(names) if name in PRICES}
        found = _named_columns(names, stated)
        prices, volumes = ([names[at] for at in columns] for columns in found[:2])
        ticker = None if found[2] is None else names[found[2]]
    volume = next(iter(volumes), None)
    if volumes and amounts.keys() >= {*prices, *volumes}:
        volume = choose_volume(amounts, prices, volumes, Notes())
        if assumed and volume != names[-1] and looks_like_a_price(table[volume], table[prices[3]]):
            raise DatasetError(f"column {volume} {LIKE_A_PRICE}")
    return Bars(tuple(prices), volume, ticker, assumed)


def further_headers(raw: RawTable, layout: Layout) -> Mask:
    """Joined files have them. Only one that agrees with how the columns are read counts."""
    headers = np.zeros(len(raw.places.numbers), np.bool_)
    if arrays.is_text((opens := raw.column(layout.prices[0])).values):
        columns = [raw.column(at) for at in layout.prices + layout.volumes[:1]]
        words = arrays.matching(opens.values, r"\D+") & ~opens.gaps()
        for row in np.flatnonzero(words)[:_MOST_HEADERS].tolist():
            keys = [squashed(column.cell(row)) for column in columns]
            others = [
                c
                for c, k, r in zip(columns, keys, COLUMNS[1:], strict=False)
                if k not in ALIASES[r]
            ]
            if others and is_header(keys):
                cause = "is in a header that has other columns than the rows above it"
                raise others[0].refusal(row, f"{cause}; keep one layout per file")
            headers[row] = not others
    return headers


def inferred_scale(
    raw: RawTable, layout: Layout, prices: list[Numbers], notes: Notes
) -> float | None:
    """Scaled prices pass every other check. Only a vendor's layout tells them from whole yen."""
    complete = np.isfinite(prices).all(axis=0)
    prices = [price[complete] for price in prices]
    if raw.is_native or not complete.any() or any((price % 1).any() for price in prices):
        return None
    keys = [squashed(name) for name in raw.names or ()]
    whole = f"{raw.places.of(0)}: the prices are whole numbers such as {prices[3][0]:.0f}"
    fix = "set the option price_scale to that, or to 1 if they are as written"
    if any(key.endswith("tsevent") for key in keys) and np.abs(prices).max() >= 10**6:
        if any(key.endswith(("rtype", "publisherid")) for key in keys):
            notes.inferred.append(f"{whole} under Databento's header: read in units of 1e-9")
        else:
            notes.doubts.append(f"{whole} beside ts_event, and may be in units of 1e-9; {fix}")
        return 1e-9
    if _LEAN_TIME.fullmatch(raw.sample(layout.times.time)):
        notes.doubts.append(f"{whole} beside LEAN's times, and may be in units of 1e-4; {fix}")
    elif _SCALED_NAME.search(close := raw.label(layout.prices[3])):
        notes.doubts.append(f"{whole} under {close}, and may be in units such as 1e-4; {fix}")
    return None


def _by_name(raw: RawTable, stated: dict[str, int], options: ReadOptions) -> Layout:
    try:
        prices, volumes, ticker = _named_columns(raw.names or (), stated)
    except DatasetError as error:
        raise raw.refusal(str(error)) from None
    taken = dict(zip(PRICES, prices, strict=True)) | stated
    times = time_of_bars(raw, taken, options)
    # In a header of several rows, `Code` stands above the dates.
    return Layout(times, prices, volumes, None if ticker in times.both() else ticker)


def _named_columns(
    names: Sequence[str], stated: dict[str, int]
) -> tuple[tuple[int, ...], tuple[int, ...], int | None]:
    """The prices, every column that may be the volume, and the ticker."""
    taken = set(stated.values())
    free = ["(taken)" if at in taken else name for at, name in enumerate(names)]
    found = _price_columns(names, free, stated) | stated
    volumes = [found["volume"]] if "volume" in found else _volume_columns(free)
    ticker = next((columns[0] for columns in named(free, "ticker")), None)
    return tuple(found[role] for role in PRICES), tuple(volumes), ticker


def _price_columns(names: Sequence[str], free: list[str], stated: dict[str, int]) -> dict[str, int]:
    wanted = [role for role in PRICES if role not in stated]
    best = {role: columns[0] for role in wanted if (columns := named(free, role))}
    families = price_families(names)
    # pandas numbers the names that repeat: Close, Close.1.
    repeated = [columns for columns in best.values() if len(columns) > 1]
    repeated += [[f["close"]] for key, f in families.items() if key == "1" and wanted]
    if repeated:
        cause = (
            f"more than one column is called {quoted(names[repeated[0][0]])}, as with two tickers"
        )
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
    raise _no_column(list(names), [role for role in wanted if role not in best])


def _volume_columns(names: list[str]) -> list[int]:
    if exact := named(names, "volume"):
        return [at for columns in exact for at in columns]
    keys = enumerate(map(squashed, names))
    return [at for at, key in keys if _VOLUME.search(key) and not _NOT_THE_VOLUME.search(key)]


def _by_position(raw: RawTable, stated: dict[str, int], options: ReadOptions) -> Layout:
    """Time, open, high, low, close and volume, after any ticker or row number."""
    samples = [raw.sample(at) for at in range(len(raw.values))]
    times = time_of_bars(raw, stated, options)
    start = max(times.both()) + 1
    words = [at for at, cell in enumerate(samples[: times.time]) if _is_word(cell)]
    # After the time, a word is a ticker only if it stays one; else it is a damaged price.
    if start < len(samples) and _is_word(samples[start]):
        top = raw.column(start, 10).values.cast("string").to_pylist()
        if not any(is_number(cell or "") for cell in top):
            words, start = [*words, start], start + 1
    prices = tuple(stated.get(role, start + at) for at, role in enumerate(PRICES))
    if max(prices) >= len(samples):
        cause = f"{len(samples)} columns are too few for time, open, high, low, close"
        raise DatasetError(f"no header, and {cause}; check the file, {OR_DATA}")
    after = max(prices) + 1
    volumes = (after,) if after < len(samples) and after not in times.both() else ()
    assumed = not all(role in stated for role in PRICES)
    return Layout(times, prices, volumes, words[0] if words else None, assumed=assumed)


def _is_word(cell: str) -> bool:
    return bool(cell) and not (is_number(cell) or is_stamp(cell) or is_clock(cell))


def _no_column(names: list[str], roles: list[str]) -> DatasetError:
    kind = "a table rather than candles, of the kind that a case's `data` is for"
    has_range = any(named(names, price) for price in ("open", "high", "low"))
    if len(names) < 5 and not has_range:
        return DatasetError(f"no open, high or low among {listed(names)}: this is {kind}")
    example = json.dumps(dict.fromkeys(roles, "NAME"))
    fix = f"name what is missing with the option columns, like {example}"
    if not "".join(names).isascii():
        fix += "; if they look garbled, set the option encoding, such as 'cp932' or 'cp949'"
    if not has_range:
        fix += f"; if it has no such prices, this is {kind}"
    return DatasetError(f"no {roles[0]} column among {listed(names)}; {fix}")
