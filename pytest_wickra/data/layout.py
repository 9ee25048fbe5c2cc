"""The columns of a bar's prices and volume: as the user says, else by name, else by position."""

import re
from dataclasses import dataclass, replace

import numpy as np

from pytest_wickra.data import arrays
from pytest_wickra.data.candles import COLUMNS
from pytest_wickra.data.names import ALIASES, PRICES, named, price_families, squashed
from pytest_wickra.data.notes import OR_DATA, Mask, Notes, listed
from pytest_wickra.data.numbers import Numbers, is_number
from pytest_wickra.data.options import ReadOptions
from pytest_wickra.data.raw_table import RawTable
from pytest_wickra.data.times import TimeColumns
from pytest_wickra.data.times.columns import time_of_bars
from pytest_wickra.data.times.stamps import is_clock, is_stamp
from pytest_wickra.errors import DatasetError

# Real data has the odd bar that closes outside its range; columns in another order have many.
MISFITS_ALLOWED = 0.02
_MOST_HEADERS = 10_000
_LEAN_TIME = re.compile("[0-9]{8} [0-9]{2}:[0-9]{2}")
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
    given = options.columns or ()
    return {role: raw.find(role, column) for role, column in given if column is not None}


def find_layout(raw: RawTable, stated: dict[str, int], options: ReadOptions) -> Layout:
    layout = (_by_name if raw.has_names else _by_position)(raw, stated, options)
    if "volume" in stated:
        layout = replace(layout, volumes=(stated["volume"],))
    if "ticker" in dict(options.columns or ()):
        layout = replace(layout, ticker=stated.get("ticker"))
    return layout


def further_headers(raw: RawTable, layout: Layout) -> Mask:
    """Joined files have them. Only one that agrees with how the columns are read counts."""
    headers = np.zeros(len(raw.places.numbers), np.bool_)
    if arrays.is_text((opens := raw.column(layout.prices[0])).values):
        columns = [raw.column(at) for at in layout.prices + layout.volumes[:1]]
        words = arrays.matching(opens.values, r"\D+") & ~opens.gaps()
        for row in np.flatnonzero(words)[:_MOST_HEADERS].tolist():
            keys = [squashed(column.cell(row)) for column in columns]
            headers[row] = all(k in ALIASES[r] for k, r in zip(keys, COLUMNS[1:], strict=False))
    return headers


def inferred_scale(
    raw: RawTable, layout: Layout, prices: list[Numbers], notes: Notes
) -> float | None:
    """Scaled prices pass every other check. Only a vendor's layout tells them from whole yen."""
    if raw.is_native or any((price % 1).any() for price in prices):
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
    return None


def _by_name(raw: RawTable, stated: dict[str, int], options: ReadOptions) -> Layout:
    taken = set(stated.values())
    names = ["(taken)" if at in taken else name for at, name in enumerate(raw.names or ())]
    found = _price_columns(raw, names, stated) | stated
    volumes = [found["volume"]] if "volume" in found else _volume_columns(names)
    ticker = next((columns[0] for columns in named(names, "ticker")), None)
    prices = tuple(found[role] for role in PRICES)
    return Layout(time_of_bars(raw, found, options), prices, tuple(volumes), ticker)


def _price_columns(raw: RawTable, names: list[str], stated: dict[str, int]) -> dict[str, int]:
    wanted = [role for role in PRICES if role not in stated]
    best = {role: columns[0] for role in wanted if (columns := named(names, role))}
    families = price_families(raw.names or ())
    # pandas numbers the names that repeat: Close, Close.1.
    repeated = [columns for columns in best.values() if len(columns) > 1]
    repeated += [[f["close"]] for key, f in families.items() if key == "1" and wanted]
    if repeated:
        cause = f"more than one column is called {raw.label(repeated[0][0])}, as with two tickers"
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
    raise _no_column(raw, next(role for role in wanted if role not in best))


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


def _no_column(raw: RawTable, role: str) -> DatasetError:
    names = list(raw.names or ())
    kind = "a table rather than candles, of the kind that a case's `data` is for"
    has_range = any(named(names, price) for price in ("open", "high", "low"))
    if len(names) < 5 and not has_range:
        return raw.refusal(f"no open, high or low among {listed(names)}: this is {kind}")
    fix = f'if one of them is it, say so with the option columns, like {{"{role}": "NAME"}}'
    if not "".join(names).isascii():
        fix += "; if they look garbled, set the option encoding"
    if not has_range:
        fix += f"; if none is, this is {kind}"
    return raw.refusal(f"no {role} column among {listed(names)}; {fix}")
