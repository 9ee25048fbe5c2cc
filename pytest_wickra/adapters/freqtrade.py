"""freqtrade: a `Backtesting` that has been started."""

import datetime as dt
from collections import deque
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from pytest_wickra.adapters.rows import (
    Row,
    equity_rows,
    fill_row,
    in_time_order,
    order_row,
    side_of,
    tag_of,
)
from pytest_wickra.errors import ReportError

_WALL_CLOCK = ("backtest_run_start_ts", "backtest_run_end_ts")
# Sums of the trades by day, pair and tag.
_BREAKDOWNS = ("periodic_breakdown", "best_pair", "worst_pair")
_LOCK = ("pair", "side", "lock_time", "lock_end_time", "reason")
# What is left of an amount once its parts are taken off, as a share of it.
_DUST = 1e-12


def adapt(backtesting: Any) -> Row:
    runs = backtesting.results["strategy"]
    if not runs or runs.keys() != backtesting.all_bt_content.keys():
        raise ReportError(
            "the Backtesting holds no result, or one from freqtrade's cache: "
            'return it after start(), with "backtest_cache": "none" in its config'
        )
    tables: dict[str, list[Row]] = {"trades": [], "fills": [], "orders": [], "locks": []}
    for run, stats in runs.items():
        own = read_trades(stats["trades"])
        own["locks"] = [{key: lock[key] for key in _LOCK} for lock in stats["locks"]]
        for key, rows in own.items():
            tables[key] += [row | {"run": run} for row in rows] if len(runs) > 1 else rows
    metrics = {run: metrics_of(stats) for run, stats in runs.items()}
    first = next(iter(runs.values()))
    starting_cash = sum(stats["starting_balance"] for stats in runs.values())
    candles = _candles(backtesting, first["pairlist"])
    return {
        "metrics": metrics if len(runs) > 1 else metrics[first["strategy_name"]],
        "starting_cash": starting_cash,
        **tables,
        "fills": in_time_order(tables["fills"]),
        "equity": _equity(starting_cash, tables["trades"], candles, first),
    }


def read_trades(trades: Iterable[Row]) -> dict[str, list[Row]]:
    """The `trades`, `fills` and unfilled `orders` in freqtrade's trades, as it exports them."""
    tables: dict[str, list[Row]] = {"trades": [], "fills": [], "orders": []}
    for trade in trades:
        fills = []
        for order in trade["orders"]:
            qty = order["amount"] if order["ft_order_side"] == "buy" else -order["amount"]
            pair, price, tag = trade["pair"], order["safe_price"], order["ft_order_tag"]
            if (time := order["order_filled_timestamp"]) is None:
                tables["orders"].append(order_row(None, pair, qty, "open", limit=price, tag=tag))
                continue
            fee = abs(qty) * price * trade["fee_open" if order["ft_is_entry"] else "fee_close"]
            fills.append(fill_row(_time(time), pair, qty, price, fee) | {"tag": tag})
        tables["fills"] += fills
        tables["trades"] += _round_trips(trade, fills)
    return tables


def _round_trips(trade: Row, fills: list[Row]) -> list[Row]:
    """One, unless the position was adjusted: freqtrade's average price then never traded."""
    terms = {
        "instrument": trade["pair"],
        "tag": tag_of(trade["enter_tag"]),
        "exit_reason": trade["exit_reason"],
        "initial_stop_loss": trade["initial_stop_loss_abs"],
        "stop_loss": trade["stop_loss_abs"],
        "leverage": trade["leverage"],
        "funding": 0.0,
    }
    *earlier, last = rows = [_round_trip(*lot) | terms for lot in _first_in_first_out(fills)]
    # freqtrade states the profit and the funding of the whole trade.
    last["funding"] = trade["funding_fees"] or 0.0
    last["fee"] -= last["funding"]
    last["pnl"] = trade["profit_abs"] - sum(row["pnl"] for row in earlier)
    return rows


def _first_in_first_out(fills: list[Row]) -> Iterator[tuple[Row, Row, float]]:
    """Each entry with an exit, and the amount that they have in common."""
    held: deque[tuple[Row, float]] = deque()
    for fill in fills:
        left = abs(fill["qty"])
        if side_of(fill["qty"]) == side_of(fills[0]["qty"]):
            held.append((fill, left))
            continue
        while left > _DUST * abs(fill["qty"]):
            entry, amount = held.popleft()
            yield entry, fill, min(amount, left)
            if amount - left > _DUST * abs(entry["qty"]):
                held.appendleft((entry, amount - left))
            left -= amount


def _round_trip(entry: Row, exit: Row, amount: float) -> Row:
    qty = amount if entry["qty"] > 0 else -amount
    fee = sum(fill["fee"] * (amount / abs(fill["qty"])) for fill in (entry, exit))
    return {
        "entry_time": entry["time"],
        "exit_time": exit["time"],
        "side": side_of(qty),
        "qty": qty,
        "entry_price": entry["price"],
        "exit_price": exit["price"],
        "pnl": qty * (exit["price"] - entry["price"]) - fee,
        "fee": fee,
    }


def metrics_of(stats: Row) -> Row:
    left_out = (*_WALL_CLOCK, *_BREAKDOWNS)
    return {
        name: value
        for name, value in stats.items()
        if name not in left_out and not isinstance(value, list)
    }


def _candles(backtesting: Any, pairs: list[str]) -> dict[str, Any]:
    """From where freqtrade keeps them whole: its public methods give the last thousand."""
    kept = backtesting.dataprovider._DataProvider__cached_pairs
    kind = backtesting.timeframe, backtesting.config["candle_type_def"]
    return {pair: kept[pair, *kind][0] for pair in pairs if (pair, *kind) in kept}


def _equity(cash: float, trades: list[Row], candles: dict[str, Any], stats: Row) -> list[Row]:
    """At each close, since freqtrade's own wallet is valued at the opens, before their orders."""
    starts = {
        pair: bars["date"].to_numpy("M8[ms]").view(np.int64) for pair, bars in candles.items()
    }
    times = np.unique(np.concatenate(list(starts.values())))
    times = times[(stats["backtest_start_ts"] <= times) & (times <= stats["backtest_end_ts"])]
    closes = {
        pair: bars["close"].to_numpy()[starts[pair].searchsorted(times, "right") - 1]
        for pair, bars in candles.items()
    }
    realised, unrealised = np.zeros((2, len(times)))
    for trade in trades:
        span = [round(trade[end].timestamp() * 1000) for end in ("entry_time", "exit_time")]
        entered, left = times.searchsorted(span, "right") - 1
        gain = closes[trade["instrument"]][entered:left] - trade["entry_price"]
        unrealised[entered:left] += trade["qty"] * gain
        realised[left] += trade["pnl"]
    return equity_rows(map(_time, times.tolist()), (cash + realised.cumsum() + unrealised).tolist())


def _time(milliseconds: float) -> dt.datetime:
    return dt.datetime.fromtimestamp(milliseconds / 1000, dt.UTC)
