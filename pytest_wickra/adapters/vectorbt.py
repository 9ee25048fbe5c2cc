"""vectorbt: a `Portfolio`.

Its orders are reported and not its trades, whose entry price is an average that never traded.
"""

from typing import Any

import numpy as np

from pytest_wickra.adapters.rows import Row, equity_rows, fill_row, in_time_order, position_rows

_BUY = 0


def adapt(portfolio: Any) -> Row:
    wrapper = portfolio.wrapper
    has_times, columns = wrapper.index.dtype.kind == "M", list(wrapper.columns)
    times = wrapper.index if has_times else range(len(wrapper.index))
    # A run is a group of columns, or a column that is in no group.
    runs = [_label(run) for run in wrapper.get_columns()]
    run_of_column = wrapper.grouper.get_groups()
    fills = []
    for order in portfolio.orders.values:
        qty = order["size"] if order["side"] == _BUY else -order["size"]
        instrument = _instrument(columns[order["col"]])
        fill = fill_row(times[order["idx"]], instrument, qty, order["price"], order["fees"])
        fills.append(fill | {"run": runs[run_of_column[order["col"]]]} if runs[1:] else fill)
    value = np.asarray(portfolio.value()).reshape(len(times), -1).sum(axis=1)
    held = np.asarray(portfolio.assets()).reshape(len(times), -1).T.tolist()
    positions = dict(zip(_distinct(columns), held, strict=True))
    report: Row = {
        "metrics": _metrics(portfolio, runs),
        "starting_cash": np.sum(portfolio.init_cash),
        "fills": in_time_order(fills),
    }
    if has_times:
        equity = equity_rows(times, value.tolist())
        return report | {"equity": equity, "positions": position_rows(times, positions)}
    for fill in fills:
        fill["bar"] = fill.pop("time")
    return report | {"equity": value.tolist(), "positions": positions}


def _metrics(portfolio: Any, runs: list[str]) -> Row:
    # By default the stats of several runs are averaged.
    stats = portfolio.stats(agg_func=None)
    if stats.ndim == 1:
        return dict(stats.items())
    rows: list[Row] = stats.to_dict("records")
    return dict(zip(_distinct(runs), rows, strict=True)) if runs[1:] else rows[0]


def _instrument(column: Any) -> str:
    """vectorbt puts the levels of parameters before that of the symbol."""
    last = column[-1] if isinstance(column, tuple) else column
    return last if isinstance(last, str) else ""


def _label(column: Any) -> str:
    return ".".join(map(str, column)) if isinstance(column, tuple) else str(column)


def _distinct(columns: list[Any]) -> list[str]:
    """Labels may repeat, and are then numbered."""
    labels = [_label(column) for column in columns]
    if len(set(labels)) == len(labels):
        return labels
    return [f"{label}#{number}" for number, label in enumerate(labels)]
