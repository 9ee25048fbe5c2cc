"""bt: the `Result` that `bt.run` returns."""

from collections import defaultdict
from typing import Any

from pytest_wickra.adapters.rows import Row, equity_rows, fill_row, in_time_order, position_rows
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
    times = value.index[1:]
    return {
        "metrics": metrics if has_several else metrics[next(iter(runs))],
        "starting_cash": value.iloc[0],
        "instruments": instruments,
        "fills": in_time_order(fills),
        "equity": equity_rows(times, value.tolist()[1:]),
        "positions": position_rows(times, held),
    }


def _fills(strategy: Any) -> list[Row]:
    """bt keeps only the sum of a day's fees. The day's fills share it by their value."""
    if not strategy.securities:
        return []
    fees = _total([member.fees for member in strategy.members if hasattr(member, "fees")])
    deals = list(strategy.get_transactions()[["quantity", "price"]].itertuples())
    turnover: dict[Any, float] = defaultdict(float)
    for (time, _), qty, price in deals:
        turnover[time] += abs(qty * price)
    fills = []
    for (time, name), qty, price in deals:
        share = abs(qty * price) / turnover[time] if turnover[time] else 0.0
        fills.append(fill_row(time, str(name), qty, price, fees[time] * share))
    return fills


def _total(curves: list[Any]) -> Any:
    """A series counts with its first value before it starts, and with its last afterwards."""
    times = curves[0].index
    for curve in curves[1:]:
        times = times.union(curve.index)
    return sum(curve.reindex(times).ffill().bfill() for curve in curves)
