"""vectorbt: a `Portfolio`.

Its orders are reported and not its trades, whose entry price is an average that never traded.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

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

_BUY = 0
_STATUSES = ("filled", "ignored", "rejected")


def adapt(portfolio: Any) -> Row:
    wrapper = portfolio.wrapper
    times, count = _times(wrapper.index), len(wrapper.index)
    # A run is a group of columns, or a column that is in no group.
    runs = _distinct(list(wrapper.get_columns()))
    value = _by_column(portfolio.value(), count).sum(axis=1).tolist()
    held = _by_column(portfolio.assets(), count).T.tolist()
    positions = dict(zip(_distinct(list(wrapper.columns)), held, strict=True))
    fills = _placed(portfolio, portfolio.orders.values, _fill, times, runs)
    orders = _placed(portfolio, portfolio.logs.values, _logged_order, times, runs)
    return {
        "metrics": _metrics(portfolio, runs),
        "starting_cash": np.sum(portfolio.init_cash),
        "fills": fills,
        "orders": Gained(orders),
        "equity": value if times is None else equity_rows(times, value),
        "positions": positions if times is None else rows_by_time(times, positions),
    }


def _times(index: Any) -> Any:
    """None for an index of anything but dates."""
    if index.inferred_type == "period":
        return list(index.to_timestamp())
    return list(index) if index.inferred_type in ("datetime64", "datetime", "date") else None


def _placed(
    portfolio: Any, records: Any, read: Callable[[Any, str, Any], Row], times: Any, runs: list[str]
) -> list[Row]:
    """A row for each record, with its time or its bar, its instrument and its run."""
    instruments, run_of_column = _instruments(portfolio), portfolio.wrapper.grouper.get_groups()
    rows = []
    for record in records:
        bar, column = int(record["idx"]), record["col"]
        row = read(bar if times is None else times[bar], instruments[column], record)
        rows.append(row | {"run": runs[run_of_column[column]]} if len(runs) > 1 else row)
    rows = in_time_order(rows)
    return [{"bar": row.pop("time"), **row} for row in rows] if times is None else rows


def _fill(time: Any, instrument: str, order: Any) -> Row:
    qty = order["size"] if order["side"] == _BUY else -order["size"]
    return fill_row(time, instrument, qty, order["price"], order["fees"])


def _logged_order(time: Any, instrument: str, log: Any) -> Row:
    """There are logs only with `log=True`. The size is as asked for, so it may be infinite."""
    asked = {name[4:]: log[name] for name in ("req_price", "req_size_type", "req_direction")}
    return order_row(time, instrument, log["req_size"], _STATUSES[log["res_status"]], **asked)


def _metrics(portfolio: Any, runs: list[str]) -> Row:
    try:
        _ = portfolio.wrapper.freq
    except ValueError as error:
        raise ReportError(
            f'vectorbt has no stats for this index ({error}): give it a freq, such as freq="1D"'
        ) from None
    # By default the stats of several runs are averaged.
    stats = portfolio.stats(agg_func=None)
    if stats.ndim == 1:
        return dict(stats.items())
    rows: list[Row] = stats.to_dict("records")
    return dict(zip(runs, rows, strict=True)) if len(runs) > 1 else rows[0]


def _instruments(portfolio: Any) -> list[str]:
    """vectorbt puts the levels of parameters before that of the symbol, if there is one."""
    wrapper = portfolio.wrapper
    labels = [each[-1] if isinstance(each, tuple) else each for each in wrapper.columns]
    # A number is a parameter where all columns have the same prices, and otherwise a ticker.
    first, *others = _by_column(portfolio.close, len(wrapper.index)).T
    are_one = all(np.array_equal(first, other, equal_nan=True) for other in others)
    return ["" if are_one and not isinstance(label, str) else str(label) for label in labels]


def _by_column(values: Any, rows: int) -> NDArray[np.float64]:
    return np.asarray(values, float).reshape(rows, -1)


def _label(column: Any) -> str:
    return ".".join(map(str, column)) if isinstance(column, tuple) else str(column)


def _distinct(columns: list[Any]) -> list[str]:
    """Labels may repeat, and are then numbered."""
    labels = [_label(column) for column in columns]
    if len(set(labels)) == len(labels):
        return labels
    return [f"{label}#{number}" for number, label in enumerate(labels)]
