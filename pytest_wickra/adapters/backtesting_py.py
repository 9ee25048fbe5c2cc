"""backtesting.py: the stats that `Backtest.run` and `Backtest.optimize` return."""

from collections import defaultdict
from typing import Any

import numpy as np

from pytest_wickra.adapters.rows import Gained, Row, equity_rows, order_row, side_of, tag_of


def adapt(stats: Any) -> Row | None:
    broker = getattr(stats.get("_strategy"), "_broker", None)
    if broker is None:
        return None  # Stats whose strategy was removed or replaced have a canonical form already.
    curve, closed = stats["_equity_curve"]["Equity"], stats["_trades"]
    has_times = curve.index.dtype.kind == "M"
    trades = [_closed_trade(row, has_times) for row in closed.to_dict("records")]
    starting_cash, equity, orders = curve.iloc[0], curve.tolist(), []
    # The stats leave out what is still open, though the equity holds it. That of a selection of
    # the trades, from `lib.compute_stats`, does not.
    if len(closed) == len(broker.closed_trades):
        unit = _unit(closed, broker)
        trades += [_open_trade(trade, broker, unit, has_times) for trade in broker.trades]
        orders = [_open_order(order, unit) for order in broker.orders if not order.is_contingent]
        first_bar = int(np.isnan(broker._equity).argmin())
        if early := _trades_from_init(broker, first_bar):
            starting_cash = _cash_before(early, broker, first_bar)
            # backtesting.py skipped these bars, and gave them the equity after the first fill.
            equity[:first_bar] = [None] * first_bar
    return {
        "metrics": {name: value for name, value in stats.items() if not name.startswith("_")},
        "starting_cash": starting_cash,
        "trades": Gained(trades, columns=("stop_loss", "take_profit", "tag")),
        "orders": Gained(orders),
        "equity": equity_rows(curve.index, equity) if has_times else equity,
    }


def _trades_from_init(broker: Any, first_bar: int) -> list[Any]:
    """With `trade_on_close`, the first `next()` also enters on that bar: at its close."""
    close = broker._data.Close[first_bar]

    def is_from_init(trade: Any) -> bool:
        is_at_close = trade.entry_price == broker._adjusted_price(trade.size, close)
        return bool(trade.entry_bar + (broker._trade_on_close and is_at_close) <= first_bar)

    return list(filter(is_from_init, [*broker.closed_trades, *broker.trades]))


def _cash_before(trades: list[Any], broker: Any, bar: int) -> float:
    """The stats do not hold the cash, so take off the equity what these made in their first bar."""
    cash, close = broker._equity[bar], broker._data.Close[bar]
    # A trade that was closed in parts paid to enter only once.
    entries: dict[float, float] = defaultdict(float)
    for trade in trades:
        entries[trade.entry_price] += trade.size
        is_from_next = broker._trade_on_close and trade.exit_price == close
        has_left = trade.exit_bar == bar and not is_from_next
        price = trade.exit_price if has_left else close
        cash -= trade.size * (price - trade.entry_price)
        cash += broker._commission(trade.size, price) if has_left else 0
    cash += sum(broker._commission(size, price) for price, size in entries.items())
    return float(f"{cash:.13g}")  # Without the noise of that arithmetic.


def _closed_trade(row: Row, has_times: bool) -> Row:
    """Without the indicators' columns, whose names change with their parameters."""
    if has_times:
        span = {"entry_time": row["EntryTime"], "exit_time": row["ExitTime"]}
    else:
        span = {"entry_bar": row["EntryBar"], "exit_bar": row["ExitBar"]}
    return span | {
        "side": side_of(row["Size"]),
        "qty": row["Size"],
        "entry_price": row["EntryPrice"],
        "exit_price": row["ExitPrice"],
        "pnl": row["PnL"],
        "fee": row.get("Commission"),
        "stop_loss": _price(row.get("SL")),
        "take_profit": _price(row.get("TP")),
        "tag": tag_of(row.get("Tag")),
    }


def _open_trade(trade: Any, broker: Any, unit: float, has_times: bool) -> Row:
    if has_times:
        span = {"entry_time": trade.entry_time, "exit_time": None}
    else:
        span = {"entry_bar": trade.entry_bar, "exit_bar": None}
    return span | {
        "side": side_of(trade.size),
        "qty": trade.size * unit,
        "entry_price": trade.entry_price / unit,
        "exit_price": None,
        "pnl": None,
        "fee": broker._commission(trade.size, trade.entry_price),
        "stop_loss": _price(trade.sl, unit),
        "take_profit": _price(trade.tp, unit),
        "tag": tag_of(trade.tag),
    }


def _open_order(order: Any, unit: float) -> Row:
    """A size below 1 is a share of the equity. An order keeps no time."""
    qty = order.size * unit if abs(order.size) >= 1 else order.size
    prices = {"limit": order.limit, "stop": order.stop}
    prices |= {"stop_loss": order.sl, "take_profit": order.tp}
    terms = {name: _price(price, unit) for name, price in prices.items()}
    return order_row(None, "", qty, "open", **terms, tag=tag_of(order.tag))


def _price(price: float | None, unit: float = 1.0) -> float | None:
    return None if price is None or np.isnan(price) else price / unit


def _unit(closed: Any, broker: Any) -> float:
    """A `FractionalBacktest` trades fractions as whole shares, and converts only its stats."""
    counted = sum(abs(trade.size) for trade in broker.closed_trades)
    return float(closed["Size"].abs().sum() / counted) if counted else 1.0
