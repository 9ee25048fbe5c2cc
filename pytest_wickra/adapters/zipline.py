"""zipline: the performance frame that `run_algorithm` returns."""

import datetime as dt
from collections import Counter, defaultdict
from typing import Any

from pytest_wickra.adapters.rows import Row, equity_rows, fill_row, in_time_order, position_rows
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
    shift = _shift_into_session(frame)
    times = [close - shift for close in frame["period_close"]]
    assets = {deal["sid"] for deals in frame["transactions"] for deal in deals}
    names = _names(assets | {each["sid"] for day in frame["positions"] for each in day})
    held = {name: [0] * len(frame) for name in names.values()}
    for day, positions in enumerate(frame["positions"]):
        for position in positions:
            held[names[position["sid"]]][day] = position["amount"]
    return {
        "metrics": {name: frame[name].iloc[-1] for name in _METRICS if name in columns},
        "starting_cash": frame["starting_cash"].iloc[0],
        "instruments": {
            names[asset]: {"multiplier": asset.price_multiplier, "price_step": _PRICE_STEP}
            for asset in assets
        },
        "fills": in_time_order(_fills(frame, names, shift)),
        "equity": equity_rows(times, frame["portfolio_value"]),
        "positions": position_rows(times, held),
    }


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
