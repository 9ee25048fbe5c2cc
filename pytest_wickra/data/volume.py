"""The volume, in units of the asset, among the columns that may be it."""

import re
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pytest_wickra.data.names import ALIASES, is_header, squashed
from pytest_wickra.data.notes import Notes, label, listed
from pytest_wickra.data.numbers import Numbers, read_numbers
from pytest_wickra.data.raw_table import RawTable
from pytest_wickra.errors import DatasetError

# A table's columns of numbers, by name.
Amounts = Mapping[str, NDArray[Any]]

_SETTLE = 'name it with the option columns: {"volume": "NAME"}, {"volume": 7} or {"volume": null}'
LIKE_A_PRICE = f"looks like a price, and no header says where the volume is; {_SETTLE}"
_AMOUNT = "vol(?!atil)|qty|quantit|shares|size|amount|turnover|umsatz|notional|^up$|^down$"
_INDICATOR = "change|average|avg|ratio|delta|weight|vol(ume)?[sew]?ma[0-9]*$"
_PART_OR_DERIVED = "taker|maker|buy|sell|bid|ask|adj|change|count$|trades"
# These may jump from bar to bar too.
_NO_VOLUME = f"{_PART_OR_DERIVED}|interest|spread|range|cap$|dividend|^(oi|id|a?tr|rsi)$"
ROWS_COMPARED = 500
_QUOTE = (
    r"(\w{0,2}usd[tc]?|dollars?|eur|gbp|jpy|chf|[ac][au]d|krw|cny|inr|rs|brl|rub|try|ccy|currency"
    "|value|notional|[$€£¥₹])"
)
_IN_CURRENCY = (
    rf"(vol|volume|close)[\W_]*(in )?{_QUOTE}\W*$|^\W*{_QUOTE}[\W_]*(vol|close)|^volume_?to$"
)
_SCALED = (
    "000|x ?100|00s|thousand|million|lakh|crore|[千万萬천만]"
    r"|(\(|\bin )(k|ml?n|mm?|mi[lo]|bn)\.?(\)|$)"
)
_FEWEST_RISES = 8
# A volume is mostly above this count, and changes by more than this share from bar to bar.
_USUAL_COUNT, _USUAL_JUMP = 100, 0.1
_COLUMNS_COMPARED = 50


@np.errstate(all="ignore")
def choose_volume(
    amounts: Amounts, prices: Sequence[str], candidates: Sequence[str], notes: Notes
) -> str:
    """The best named of the candidates, unless the values show that another counts the asset."""
    name = _best_named({name: _or_zero(amounts[name]) for name in candidates}, amounts[prices[3]])
    others = {
        other: _or_zero(amounts[other][:ROWS_COMPARED])
        for other in list(amounts)[:_COLUMNS_COMPARED]
        if other not in (name, *prices) and not re.search(_PART_OR_DERIVED, squashed(other))
    }
    volume = _or_zero(amounts[name][:ROWS_COMPARED])
    high, low = (amounts[price][:ROWS_COMPARED] for price in prices[1:3])
    if any(_mostly_within(value, volume * low, volume * high) for value in others.values()):
        return name
    if (better := _asset_volume(volume, others, high, low)) is not None:
        notes.inferred.append(f"column {label(name)} is a value, contracts or a running total")
        return better
    fix = f"if it is the volume all the same, or another column is, {_SETTLE}"
    if len(candidates) == 1 and _name_says(_IN_CURRENCY, name, prices[3]):
        notes.doubts.append(f"column {label(name)} may be a value in the quote currency; {fix}")
    elif _name_says("cum|running|24 ?h", name, prices[3]):
        notes.doubts.append(f"column {label(name)} is named as a running total; {fix}")
    elif _is_like_total(volume):
        notes.doubts.append(f"column {label(name)} keeps rising, as a running total does; {fix}")
    return name


def doubt_no_volume(
    raw: RawTable, prices: Sequence[int], taken: Collection[int | None], notes: Notes
) -> None:
    """`taken` are the other columns that have a role."""
    names = raw.names or ()
    of_prices = [names[at] for at in prices if at < len(names)]
    # Where the prices go by names that are not known, so may the volume.
    is_foreign = raw.has_names and not (is_header(of_prices) and "".join(of_prices).isascii())
    free = (at for at in range(len(names)) if at not in (*prices, *taken))
    if similar := [names[at] for at in free if _may_be_volume(raw, at, names[at], is_foreign)]:
        cause = f"no column is called the volume, but it may be {listed(similar)}"
        notes.doubts.append(f"{cause}; {_SETTLE}")


def doubt_scale(
    amounts: Amounts, volume: str, close: str, *, is_nautilus: bool, notes: Notes
) -> None:
    """nautilus_trader scales the volume as it does the prices."""
    is_large = is_nautilus and np.median(_or_zero(amounts[volume])) >= 10**6
    if is_large or _name_says(_SCALED, volume, close):
        cause = f"the volume in column {label(volume)} may be scaled"
        notes.doubts.append(f"{cause}; set the option volume_scale to its unit, or to 1")


def _or_zero(values: NDArray[Any]) -> Numbers:
    return np.where(np.isnan(values), 0.0, values)


def _name_says(pattern: str, volume: str, close: str) -> bool:
    """Not where the close's name does too: that is a ticker, as in `Volume.BTC-USD`."""
    return bool(re.search(pattern, volume, re.I) and not re.search(pattern, close, re.I))


def _may_be_volume(raw: RawTable, at: int, name: str, is_foreign: bool) -> bool:
    """By its name, or by its values, which jump from bar to bar as those of no price do."""
    if not name.isascii() and raw.sample(at).isdigit():
        return True
    if re.search(_INDICATOR, squashed(name)):
        return False
    if re.search(_AMOUNT, squashed(name)):
        return True
    values = _top_numbers(raw, at) if at < _COLUMNS_COMPARED else np.zeros(0)
    traded = values[values > 0]
    if len(traded) < 3 or values.min() < 0 or re.search(_NO_VOLUME, squashed(name)):
        return False
    # A name in another script, unlike `Média` or `ATR (€)`.
    is_foreign |= bool(re.search("[\u0400-\u06ff\u2e80-\uffff]", name))
    is_count = np.median(traded) >= _USUAL_COUNT and not (traded % 1).any()
    return bool((is_count or is_foreign) and np.median(abs(np.diff(np.log(traded)))) > _USUAL_JUMP)


def _top_numbers(raw: RawTable, at: int) -> Numbers:
    """Empty for a column of anything else."""
    for mark in ".,":
        with suppress(DatasetError):
            column = raw.column(at, ROWS_COMPARED)
            return read_numbers(column.pick(~column.gaps()), mark)
    return np.zeros(0)


def _best_named(volumes: dict[str, Numbers], close: Numbers) -> str:
    in_use = [name for name in volumes if volumes[name].any()] or list(volumes)[:1]
    # A table numbers the names that repeat.
    keys = {name: squashed(re.sub(r"\.[0-9]+$", "", name)) for name in in_use}
    best = keys[in_use[0]]
    rivals = [name for name in in_use if best not in ALIASES["volume"] or keys[name] == best]
    base = _base_volume([volumes[name] for name in rivals], close) if len(rivals) > 1 else 0
    if base is None:
        labels = ", ".join(map(label, rivals))
        raise DatasetError(f"the volume may be any of {labels}; {_SETTLE}")
    return rivals[base]


def _asset_volume(
    volume: Numbers, amounts: dict[str, Numbers], high: Numbers, low: Numbers
) -> str | None:
    """Another column, if the values show that it counts the asset and `volume` does not."""

    def is_value_of(value: Numbers, units: Numbers) -> bool:
        return _mostly_within(value, units * low, units * high)

    steps, middle = np.diff(volume), (high + low) / 2
    # A running total moves one way, but for the start of a session. The file may be newest first.
    grows = min((steps > 0).sum(), (steps < 0).sum()) <= len(steps) / 4
    for name, units in amounts.items():
        # An inverse contract is worth 1, 10 or 100 of the quote currency.
        is_value = any(is_value_of(volume * worth, units) for worth in (1, 10, 100))
        # While the price hardly moves, the volume's own value in other units would fit too.
        is_value &= _spread(volume / units / middle) < _spread(volume / units * middle)
        has_value = any(is_value_of(amounts[other], units) for other in amounts.keys() - {name})
        is_contracts = has_value and np.allclose(volume / volume.sum(), units / units.sum())
        is_total = grows and any(_mostly_within(abs(steps), u, u) for u in (units[1:], units[:-1]))
        # A column with fewer values is a flag or a split factor, and proves nothing.
        if len(np.unique(units)) >= 3 and (is_value or is_contracts or is_total):
            return name
    return None


def _is_like_total(volume: Numbers) -> bool:
    """It moves one way, but for a session's start, and not by made-up data's even steps."""
    steps = np.diff(volume)
    against, along = sorted((steps[steps < 0], steps[steps > 0]), key=len)
    is_uneven = len(np.unique(along.astype(np.float32))) > len(along) / 2
    return len(along) >= max(_FEWEST_RISES, 6 * len(against)) and is_uneven


def _spread(ratios: Numbers) -> float:
    logs = np.log(ratios)
    return float(logs[np.isfinite(logs)].std()) if np.isfinite(logs).any() else 0


def _mostly_within(values: Numbers, lowest: Numbers, highest: Numbers) -> bool:
    """Allows for rounding, and for the odd row, such as a session's first in a running total."""
    within = ((values >= lowest * 0.999) & (values <= highest * 1.001))[values > 0]
    return len(within) >= 3 and bool(within.mean() > 0.8)


@np.errstate(all="ignore")
def looks_like_a_price(volume: Numbers, close: Numbers) -> bool:
    """Without a header, an average or adjusted price after the close would pass for the volume."""
    ratio = (volume / close)[_or_zero(volume) != 0]
    follows_price = len(ratio) > 1 and (np.abs(ratio[1:] / ratio[:-1] - 1) < 0.1).mean() > 0.9
    is_price = len(ratio) > 0 and (np.abs(ratio - 1) < 0.05).all()
    varies = np.ptp(_or_zero(volume)) > 0
    return bool(is_price or (follows_price and varies and 0.01 < np.median(ratio) < 1.1))


def _base_volume(volumes: list[Numbers], close: Numbers) -> int | None:
    """Of two volumes, the one that gives the other when it is multiplied by the price."""
    if len(volumes) != 2:
        return None
    one, other = volumes
    if (one == other).all():
        return 0
    usable = (one > 0) & (other > 0) & (close > 0)
    if not usable.any():
        return None
    ratio, price = np.log(other[usable]) - np.log(one[usable]), np.log(close[usable])
    errors = [float(np.median(np.abs(sign * ratio - price))) for sign in (1, -1)]
    is_clear = min(errors) < 0.2 and max(errors) > 3 * min(errors)
    return errors.index(min(errors)) if is_clear else None
