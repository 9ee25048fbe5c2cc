"""bt: the `Result` that `bt.run` returns."""

from collections import defaultdict
from typing import Any

import numpy as np

from pytest_wickra.adapters.rows import Row, equity_rows, fill_row, in_time_order, rows_by_time
from pytest_wickra.errors import ReportError


def adapt(result: Any) -> Row:
    runs = {backtest.name: backtest.strategy for backtest in result.backtest_list}
    if len(runs) < len(result.backtest_list):
        raise ReportError("two backtests of this bt result have one name: give each its own")
    has_several = len(runs) > 1
    value = _total([strategy.values for strategy in runs.values()])
    fills, held, instruments = [], {}, {}
    for run, strategy in runs.items():
        fills += [fill | {"run": run} if has_several else fill for fill in _fills(strategy)]
        for name, units in strategy.positions.reindex(value.index).ffill().fillna(0).items():
            held[f"{run}.{name}" if has_several else str(name)] = units.tolist()[1:]
        for security in strategy.securities:
            instruments[str(security.name)] = {"multiplier": security.multiplier}
    metrics = {run: dict(result.stats[run].items()) for run in runs}
    # bt starts its curve a day before the data, with the capital.
    times = list(value.index[1:])
    return {
        "metrics": metrics if has_several else metrics[next(iter(runs))],
        "starting_cash": value.iloc[0],
        "instruments": instruments,
        "fills": in_time_order(fills),
        "equity": equity_rows(times, value.tolist()[1:]),
        "positions": rows_by_time(times, held),
    }


def _fills(strategy: Any) -> list[Row]:
    """By day and name. bt keeps only the sum of a day's fees, which its fills share by value."""
    # A security has a node in each strategy that trades it.
    nodes = defaultdict(list)
    for security in strategy.securities:
        nodes[str(security.name)].append(security)
    if not (names := sorted(nodes)):
        return []
    times = strategy.values.index
    deals = np.array([_deals(nodes[name], times) for name in names])
    days, columns = np.nonzero(deals[:, 0].T)
    qty, price, value = deals[columns, :, days].T
    turnover = np.bincount(days, value)[days]
    fees = _total([member.fees for member in strategy.members if hasattr(member, "fees")])
    fee = fees.to_numpy()[days] * (value / np.where(turnover, turnover, 1))
    dates = list(times)
    rows = zip(*(each.tolist() for each in (days, columns, qty, price, fee)), strict=True)
    return [fill_row(dates[day], names[column], *numbers) for day, column, *numbers in rows]


def _deals(nodes: list[Any], times: Any) -> list[Any]:
    """Each day's net quantity of one security, with its price and its value."""

    def total(series: str) -> Any:
        return sum(getattr(node, series).reindex(times).fillna(0).to_numpy() for node in nodes)

    held, multiplier = total("positions"), nodes[0].multiplier
    if any(node.multiplier != multiplier for node in nodes):
        raise ReportError(f"bt has {nodes[0].name} with two multipliers: give each its own name")
    quote = nodes[-1].prices.reindex(times).to_numpy(float)
    spread = total("bidoffers_paid") / multiplier if nodes[0]._bidoffer_set else 0.0
    qty = np.diff(held, prepend=0)
    with np.errstate(divide="ignore", invalid="ignore"):
        # A split changes the position too. Only the outlay tells what was bought on that day.
        paid_for = (total("outlays") / multiplier - spread) / quote
        noise = 1e-9 * (np.abs(held) + np.abs(qty) + np.abs(paid_for))
        qty = np.where(np.abs(paid_for - qty) > noise, paid_for.round(9), qty)
        price = quote + spread / qty
        return [qty, price, np.abs(qty * price * multiplier)]


def _total(curves: list[Any]) -> Any:
    """A series counts with its first value before it starts, and with its last afterwards."""
    times = curves[0].index
    for curve in curves[1:]:
        times = times.union(curve.index)
    return sum(curve.reindex(times).ffill().bfill() for curve in curves)
