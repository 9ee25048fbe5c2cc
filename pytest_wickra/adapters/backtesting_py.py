"""backtesting.py: the stats that `Backtest.run` and `Backtest.optimize` return."""

from typing import Any

from pytest_wickra.adapters.rows import Row, equity_rows


def adapt(stats: Any) -> Row | None:
    if stats.get("_strategy") is None:
        return None  # A selection of the stats has a canonical form of its own.
    broker, curve = stats["_strategy"]._broker, stats["_equity_curve"]["Equity"]
    has_times = curve.index.dtype.kind == "M"
    trades = [_closed_trade(row, has_times) for row in stats["_trades"].to_dict("records")]
    # The stats leave out what is still open, though the equity holds it.
    trades += [_open_trade(trade, broker, has_times) for trade in broker.trades]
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


def _open_trade(trade: Any, broker: Any, has_times: bool) -> Row:
    if has_times:
        span = {"entry_time": trade.entry_time, "exit_time": None}
    else:
        span = {"entry_bar": trade.entry_bar, "exit_bar": None}
    return span | {
        "side": _side(trade.size),
        "qty": trade.size,
        "entry_price": trade.entry_price,
        "exit_price": None,
        "pnl": None,
        "fee": broker._commission(trade.size, trade.entry_price),
    }


def _side(size: float) -> str:
    return "long" if size > 0 else "short"
