"""The volume, in units of the asset, among the columns that may be it."""

import re
from contextlib import suppress

import numpy as np

from pytest_wickra.data.layout import Layout
from pytest_wickra.data.names import ALIASES, squashed
from pytest_wickra.data.notes import Notes, listed
from pytest_wickra.data.numbers import Numbers, numbers_or_zero, scaled
from pytest_wickra.data.options import ReadOptions
from pytest_wickra.data.raw_table import Column, RawTable
from pytest_wickra.errors import DatasetError

_SETTLE = 'name it with the option columns: {"volume": "NAME"}, {"volume": 7} or {"volume": null}'
_AMOUNT = "vol(?!atil)|qty|quantit|shares|size|amount|turnover|umsatz|notional|^up$|^down$"
_INDICATOR = "change|average|avg|ratio|delta|weight|vol(ume)?[sew]?ma[0-9]*$"
_PART_OR_DERIVED = "taker|maker|buy|sell|bid|ask|adj|change|count$|trades"
ROWS_COMPARED = 500
_QUOTE = "(usd[tc]?|dollars?|eur|gbp|jpy|krw|cny|inr|ccy|[$€£¥])"
_IN_CURRENCY = rf"(vol|volume|close)[\W_]*(in )?{_QUOTE}\W*$|^\W*{_QUOTE}[\W_]*(vol|close)"
_SCALED = r"000|thousand|million|lakh|\((k|m[mn]?|bn)\)"
_FEWEST_RISES = 8


def read_volume(
    raw: RawTable,
    layout: Layout,
    prices: list[Numbers],
    mark: str,
    options: ReadOptions,
    notes: Notes,
) -> Numbers:
    """The volume as the options, the names and then the other columns' values show it."""
    given = dict(options.columns or ())
    if not layout.volumes:
        notes.inferred.append("no volume column: read as 0")
        taken = (*layout.times.both(), layout.ticker, *layout.prices)
        unused = [(at, name) for at, name in enumerate(raw.names or ()) if at not in taken]
        similar = [name for at, name in unused if _may_be_volume(name, raw.sample(at))]
        if similar and "volume" not in given:
            cause = f"no column is called the volume, but it may be {listed(similar)}"
            notes.doubts.append(f"{cause}; {_SETTLE}")
        return np.zeros(len(prices[0]))
    at = layout.volumes[0] if "volume" in given else choose_volume(raw, layout, prices, mark, notes)
    column = raw.column(at)
    volume = numbers_or_zero(column, mark)
    if not raw.has_names and "volume" not in given and at + 1 < len(raw.values):
        _check_unnamed_volume(volume, prices[3], column)
    if layout.volumes != (at,):
        notes.inferred.append(f"the volume is column {column.label}")
    # nautilus_trader, whose files have ts_init, scales the volume as it does the prices.
    is_nautilus = "ts_init" in (raw.names or ()) and np.median(volume) >= 10**6
    is_scaled = is_nautilus or _name_says(_SCALED, raw, at, layout)
    if is_scaled and options.volume_scale is None:
        cause = f"the volume in column {column.label} may be scaled"
        notes.doubts.append(f"{cause}; set the option volume_scale to its unit, or to 1")
    if (missing := column.gaps()).all():
        notes.inferred.append("the volume is empty: read as 0")
    elif missing.any():
        notes.warnings.append(f"{column.places.of_all(missing)}: a missing volume is read as 0")
    return scaled(volume, column, options.volume_scale)


@np.errstate(all="ignore")
def choose_volume(
    raw: RawTable, layout: Layout, prices: list[Numbers], mark: str, notes: Notes
) -> int:
    """The best named column, unless the values show that another counts the asset."""
    at = _best_named(raw, layout, prices[3], mark)
    others = _amounts(raw, layout, mark)
    others.pop(at, None)
    volume = numbers_or_zero(raw.column(at, ROWS_COMPARED), mark)
    high, low = (price[:ROWS_COMPARED] for price in prices[1:3])
    if any(_mostly_within(value, volume * low, volume * high) for value in others.values()):
        return at
    if (better := _asset_volume(volume, others, high, low)) is not None:
        notes.inferred.append(f"column {raw.label(at)} is a value, contracts or a running total")
        return better
    fix = f"if it is the volume all the same, or another column is, {_SETTLE}"
    if len(layout.volumes) == 1 and _name_says(_IN_CURRENCY, raw, at, layout):
        notes.doubts.append(f"column {raw.label(at)} may be a value in the quote currency; {fix}")
    elif _name_says("cum|running", raw, at, layout):
        notes.doubts.append(f"column {raw.label(at)} is named as a running total; {fix}")
    elif not raw.is_native and _is_like_total(volume):
        notes.doubts.append(f"column {raw.label(at)} keeps rising, as a running total does; {fix}")
    return at


def _name_says(pattern: str, raw: RawTable, at: int, layout: Layout) -> bool:
    """Not where the close's name does too: that is a ticker, as in `Volume.BTC-USD`."""
    volume, close = (re.search(pattern, raw.label(each), re.I) for each in (at, layout.prices[3]))
    return bool(volume and not close)


def _may_be_volume(name: str, sample: str) -> bool:
    """By its name, or as a count under a name in another script or a garbled one."""
    is_amount = re.search(_AMOUNT, squashed(name)) and not re.search(_INDICATOR, squashed(name))
    return bool(is_amount) or (not name.isascii() and sample.isdigit())


def _best_named(raw: RawTable, layout: Layout, close: Numbers, mark: str) -> int:
    if len(layout.volumes) == 1:
        return layout.volumes[0]
    keys = {at: squashed(raw.label(at)) for at in layout.volumes}
    volumes = {at: numbers_or_zero(raw.column(at), mark) for at in layout.volumes}
    in_use = [at for at in layout.volumes if volumes[at].any()] or [layout.volumes[0]]
    best = keys[in_use[0]]
    rivals = [at for at in in_use if best not in ALIASES["volume"] or keys[at] == best]
    base = _base_volume([volumes[at] for at in rivals], close) if len(rivals) > 1 else 0
    if base is None:
        labels = ", ".join(map(raw.label, rivals))
        raise DatasetError(f"the volume may be any of {labels}; {_SETTLE}")
    return rivals[base]


def _amounts(raw: RawTable, layout: Layout, mark: str) -> dict[int, Numbers]:
    """The top rows of the columns that may count or value all that was traded."""
    amounts, taken = {}, (*layout.times.both(), *layout.prices)
    for at in range(min(len(raw.values), 50)):
        if at not in taken and not re.search(_PART_OR_DERIVED, squashed(raw.label(at))):
            with suppress(DatasetError):
                amounts[at] = numbers_or_zero(raw.column(at, ROWS_COMPARED), mark)
    return amounts


def _asset_volume(
    volume: Numbers, amounts: dict[int, Numbers], high: Numbers, low: Numbers
) -> int | None:
    """Another column, if the values show that it counts the asset and `volume` does not."""

    def is_value_of(value: Numbers, units: Numbers) -> bool:
        return _mostly_within(value, units * low, units * high)

    steps, middle = np.diff(volume), (high + low) / 2
    # A running total moves one way, but for the start of a session. The file may be newest first.
    grows = min((steps > 0).sum(), (steps < 0).sum()) <= len(steps) / 4
    for at, units in amounts.items():
        # An inverse contract is worth 1, 10 or 100 of the quote currency.
        is_value = any(is_value_of(volume * worth, units) for worth in (1, 10, 100))
        # While the price hardly moves, the volume's own value in other units would fit too.
        is_value &= _spread(volume / units / middle) < _spread(volume / units * middle)
        has_value = any(is_value_of(amounts[other], units) for other in amounts.keys() - {at})
        is_contracts = has_value and np.allclose(volume / volume.sum(), units / units.sum())
        is_total = grows and any(_mostly_within(abs(steps), u, u) for u in (units[1:], units[:-1]))
        # A column with fewer values is a flag or a split factor, and proves nothing.
        if len(np.unique(units)) >= 3 and (is_value or is_contracts or is_total):
            return at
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
def _check_unnamed_volume(volume: Numbers, close: Numbers, column: Column) -> None:
    """Without a header, an average or adjusted price after the close would pass for the volume."""
    ratio = (volume / close)[volume != 0]
    follows_price = len(ratio) > 1 and (np.abs(ratio[1:] / ratio[:-1] - 1) < 0.1).mean() > 0.9
    is_price = len(ratio) > 0 and (np.abs(ratio - 1) < 0.05).all()
    if is_price or (follows_price and np.ptp(volume) > 0 and 0.01 < np.median(ratio) < 1.1):
        cause = "looks like a price, and no header says where the volume is"
        raise column.refusal(0, f"{cause}; {_SETTLE}")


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
