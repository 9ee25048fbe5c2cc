"""zipline: the performance frame that `run_algorithm` returns."""

import datetime as dt
from collections import Counter, defaultdict
from collections.abc import Mapping
from typing import Any

import numpy as np

from pytest_wickra.adapters.rows import (
    Gained,
    Row,
    equity_rows,
    fill_row,
    in_time_order,
    order_row,
    rows_by_time,
)
from pytest_wickra.errors import ReportError

# All that a run without metrics has.
_SESSION = {"period_open", "period_close"}
# These hold zipline's own objects, which have no canonical form.
_LISTS = ("transactions", "orders", "positions")
_NEEDED = ("portfolio_value", "starting_cash", *_LISTS)
# The columns whose last row sums the run up.
_METRICS = (
    *("algorithm_period_return", "algo_volatility", "sharpe", "sortino", "max_drawdown"),
    *("max_leverage", "alpha", "beta", "benchmark_period_return", "benchmark_volatility"),
    *("portfolio_value", "ending_cash", "trading_days"),
)
# Any column but these comes from `record`.
_OWN_COLUMNS = {
    *(*_SESSION, *_NEEDED, *_METRICS, "period_label", "pnl", "returns", "capital_used"),
    *("starting_value", "ending_value", "starting_exposure", "ending_exposure"),
    *("long_value", "short_value", "long_exposure", "short_exposure", "longs_count"),
    *("shorts_count", "gross_leverage", "net_leverage", "excess_return", "treasury_period_return"),
}
# A bundle keeps prices in thousandths.
_PRICE_STEP = 0.001


def adapt(frame: Any) -> Row | None:
    columns = set(frame.columns)
    if not columns >= _SESSION or (columns > _SESSION and columns.isdisjoint(_LISTS)):
        return None  # Any other frame, or a selection of the figures, keeps its canonical form.
    if lacking := [name for name in _NEEDED if name not in columns]:
        raise ReportError(
            f"zipline's frame lacks {', '.join(lacking)}: "
            'return all its columns, from a run with metrics_set="default"'
        )
    replaced = _replaced_by_record(frame)
    if lost := sorted(replaced - {"positions"}):
        raise ReportError(
            f"record({lost[0]}=...) has replaced zipline's own column: record it under another name"
        )
    shift = _shift_into_session(frame)
    times = [close - shift for close in frame["period_close"]]
    holdings = [] if replaced else frame["positions"]
    assets = {deal["sid"] for deals in frame["transactions"] for deal in deals}
    names = _names(assets | {each["sid"] for day in holdings for each in day})
    held = {name: [0] * len(frame) for name in names.values()}
    for day, positions in enumerate(holdings):
        for position in positions:
            held[names[position["sid"]]][day] = position["amount"]
    recorded = {
        # zipline's `time` would be the session's, so a recorded one needs another name.
        "recorded_time" if name == "time" else name: list(map(_with_symbols, frame[name]))
        for name in sorted((columns - _OWN_COLUMNS) | replaced | _recorded_gains(frame), key=str)
    }
    return {
        "metrics": {name: frame[name].iloc[-1] for name in _METRICS if name in columns},
        "starting_cash": frame["starting_cash"].iloc[0],
        "instruments": {
            names[asset]: {"multiplier": asset.price_multiplier, "price_step": _PRICE_STEP}
            for asset in assets
        },
        "fills": in_time_order(_fills(frame, names, shift)),
        "orders": Gained(in_time_order(_orders(frame, names, shift))),
        "equity": equity_rows(times, frame["portfolio_value"]),
        **({} if replaced else {"positions": rows_by_time(times, held)}),
        "recorded": Gained(rows_by_time(times, recorded) if recorded else []),
    }


def _replaced_by_record(frame: Any) -> set[str]:
    """Those of the columns that the report is made of which no longer hold what zipline wrote."""

    def is_own(cell: Any) -> bool:
        return type(cell) is list and all(type(row) is dict and "sid" in row for row in cell)

    replaced = {name for name in _LISTS if not all(map(is_own, frame[name]))}
    if {"ending_cash", "ending_value"} <= set(frame.columns):
        worth = frame["ending_cash"] + frame["ending_value"]
        if not np.allclose(frame["portfolio_value"], worth, rtol=1e-9, atol=0.02, equal_nan=True):
            replaced.add("portfolio_value")
    return replaced


def _recorded_gains(frame: Any) -> set[str]:
    """`pnl` and `returns`, where they do not follow from the books and so come from `record`."""
    if not {"pnl", "returns", "starting_value"} <= set(frame.columns):
        return set()
    start = frame["starting_cash"] + frame["starting_value"]
    gain = frame["portfolio_value"] - start
    return {
        name
        for name, own in (("pnl", gain), ("returns", gain / start))
        if frame[name].dtype.kind != "f" or not np.allclose(frame[name], own, atol=1e-6)
    }


def _with_symbols(value: Any) -> Any:
    """A recorded value may hold assets, as weights by asset do."""
    if isinstance(value, Mapping) or type(value).__name__ == "Series":
        return {_with_symbols(key): _with_symbols(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_with_symbols, value))
    return f"{value.symbol}#{value.sid}" if hasattr(value, "price_multiplier") else value


def _orders(frame: Any, names: dict[Any, str], shift: dt.timedelta) -> list[Row]:
    """An order is listed on each day that changes it, and the last has its outcome."""
    last = {order["id"]: order for orders in frame["orders"] for order in orders}
    return [
        order_row(
            order["created"] - shift,
            names.get(order["sid"], order["sid"].symbol),
            order["amount"],
            order["status"].name,
            **{term: order[term] for term in ("limit", "stop", "reason")},
        )
        for order in last.values()
    ]


def _shift_into_session(frame: Any) -> dt.timedelta:
    """A daily session that closes at midnight would be taken for the bar of the next day."""
    for close, deals in zip(frame["period_close"], frame["transactions"], strict=True):
        if close != close.normalize() or any(deal["dt"] != close for deal in deals):
            return dt.timedelta(0)
    return dt.timedelta(days=1)


def _names(assets: set[Any]) -> dict[Any, str]:
    """A symbol may have belonged to several assets."""
    uses = Counter(asset.symbol for asset in assets)
    return {
        asset: asset.symbol if uses[asset.symbol] == 1 else f"{asset.symbol}#{asset.sid}"
        for asset in assets
    }


def _fills(frame: Any, names: dict[Any, str], shift: dt.timedelta) -> list[Row]:
    """An order states its commission so far. Its fills of one day share what that day added."""
    fills = []
    charged: dict[str, float] = defaultdict(float)
    for deals, orders in zip(frame["transactions"], frame["orders"], strict=True):
        so_far = {order["id"]: order["commission"] for order in orders}
        filled: dict[str, float] = defaultdict(float)
        for deal in deals:
            filled[deal["order_id"]] += deal["amount"]
        for deal in deals:
            order, qty = deal["order_id"], deal["amount"]
            # The sale of a delisted asset has no order.
            fee = (so_far[order] - charged[order]) * qty / filled[order] if order in so_far else 0
            fills.append(fill_row(deal["dt"] - shift, names[deal["sid"]], qty, deal["price"], fee))
        charged.update(so_far)
    return fills
