"""Which of a table's columns are prices and volumes, and their values once they are scaled."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from pytest_wickra.data.bar_checks import outside_range
from pytest_wickra.data.columns import numbers
from pytest_wickra.data.columns.feed_roles import is_feed_price, is_feed_size
from pytest_wickra.data.columns.layout import Layout
from pytest_wickra.data.columns.names import PRICES
from pytest_wickra.data.notes import Notes
from pytest_wickra.data.options import ReadOptions
from pytest_wickra.data.raw_table import Column, RawTable
from pytest_wickra.data.table_to_candles import MISFITS_ALLOWED, inferred_scale
from pytest_wickra.errors import DatasetError

_Values = dict[int, NDArray[Any]]


def scaled_columns(
    raw: RawTable,
    values: _Values,
    bars: Layout | None,
    roles: dict[str, int],
    options: ReadOptions,
    notes: Notes,
) -> _Values:
    """Outside a candle file, only the user knows which columns are prices."""
    prices = bars.prices if bars else tuple(roles[role] for role in PRICES if role in roles)
    volumes = bars.volumes if bars else tuple(at for role, at in roles.items() if role == "volume")
    amounts = {at: values[at] for at in values if values[at].dtype.kind in "fi"}
    if bars and bars.assumed and not _fit_as_bars(amounts, prices):
        prices, volumes = (), ()
    price_scale = options.price_scale
    if price_scale is not None:
        prices += tuple(at for role, at in roles.items() if is_feed_price(role))
    elif bars and prices:
        price_scale = _scale_of_bars(raw, bars, amounts, notes)
    volumes += tuple(at for role, at in roles.items() if is_feed_size(role))
    scaled: _Values = {}
    for option, role, scale, columns in (
        ("price_scale", "close", price_scale, prices),
        ("volume_scale", "volume", options.volume_scale, volumes),
    ):
        if scale is None:
            continue
        if not (numeric := [at for at in columns if at in amounts]):
            fix = f'name one with the option columns, like {{"{role}": "NAME"}}, or remove it'
            raise DatasetError(f"the option {option} has no column to scale; {fix}")
        scaled |= {at: _scaled(amounts[at], raw.column(at), scale) for at in numeric}
    return scaled


def _fit_as_bars(amounts: _Values, prices: tuple[int, ...]) -> bool:
    if not amounts.keys() >= set(prices):
        return False
    return bool(outside_range(*(amounts[at] for at in prices)).mean() <= MISFITS_ALLOWED)


def _scale_of_bars(raw: RawTable, bars: Layout, amounts: _Values, notes: Notes) -> float | None:
    """As the candle reader infers it, from the rows that have all four prices."""
    if raw.is_native or not amounts.keys() >= set(bars.prices):
        return None
    prices = [amounts[at] for at in bars.prices]
    if not (complete := np.isfinite(prices).all(axis=0)).any():
        return None
    return inferred_scale(raw, bars, [price[complete] for price in prices], notes)


def _scaled(values: NDArray[Any], column: Column, scale: float) -> NDArray[Any]:
    if scale == 1:
        return values
    result, finite = values.astype(np.float64), np.isfinite(values)
    if finite.any():
        result[finite] = numbers.scaled(result[finite], column.pick(finite), scale)
    return result
