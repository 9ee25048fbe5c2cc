"""backtesting.py: the stats that `Backtest.run` and `Backtest.optimize` return."""

from typing import Any

from pytest_wickra.adapters.rows import Row, equity_rows


def adapt(stats: Any) -> Row | None:
    broker = getattr(stats.get("_strategy"), "_broker", None)
    if broker is None:
        return None  # Stats whose strategy was removed or replaced have a canonical form already.
    curve, closed = stats["_equity_curve"]["Equity"], stats["_trades"]
    has_times = curve.index.dtype.kind == "M"
    trades = [_closed_trade(row, has_times) for row in closed.to_dict("records")]
    # The stats leave out what is still open, though the equity holds it. That of a selection of
    # the trades, from `lib.compute_stats`, does not.
    if len(closed) == len(broker.closed_trades):
        unit = _unit(closed, broker)
        trades += [_open_trade(trade, broker, unit, has_times) for trade in broker.trades]
    return {
        "metrics": {name: value for name, value in stats.items() if not name.startswith("_")},
        "starting_cash": curve.iloc[0],
        "trades": trades,
        "equity": equity_rows(curve.index, curve) if has_times else curve.tolist(),
    }


def _closed_trade(row: Row, has_times: bool) -> Row:
    """Without the indicators' columns, whose names change with their parameters."""
    if has_times:
        span = {"entry_time": row["EntryTime"], "exit_time": row["ExitTime"]}
    else:
        span = {"entry_bar": row["EntryBar"], "exit_bar": row["ExitBar"]}
    return span | {
        "side": _side(row["Size"]),
        "qty": row["Size"],
        "entry_price": row["EntryPrice"],
        "exit_price": row["ExitPrice"],
        "pnl": row["PnL"],
        "fee": row.get("Commission"),
    }


def _open_trade(trade: Any, broker: Any, unit: float, has_times: bool) -> Row:
    if has_times:
        span = {"entry_time": trade.entry_time, "exit_time": None}
    else:
        span = {"entry_bar": trade.entry_bar, "exit_bar": None}
    return span | {
        "side": _side(trade.size),
        "qty": trade.size * unit,
        "entry_price": trade.entry_price / unit,
        "exit_price": None,
        "pnl": None,
        "fee": broker._commission(trade.size, trade.entry_price),
    }


def _unit(closed: Any, broker: Any) -> float:
    """A `FractionalBacktest` trades fractions as whole shares, and converts only its stats."""
    counted = sum(abs(trade.size) for trade in broker.closed_trades)
    return float(closed["Size"].abs().sum() / counted) if counted else 1.0


def _side(size: float) -> str:
    return "long" if size > 0 else "short"
