"""vectorbt: a `Portfolio`.

Its orders are reported and not its trades, whose entry price is an average that never traded.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pytest_wickra.adapters.rows import Row, equity_rows, fill_row, in_time_order, position_rows
from pytest_wickra.errors import ReportError

_BUY = 0


def adapt(portfolio: Any) -> Row:
    wrapper = portfolio.wrapper
    times, count = _times(wrapper.index), len(wrapper.index)
    # A run is a group of columns, or a column that is in no group.
    runs = _distinct(list(wrapper.get_columns()))
    value = _by_column(portfolio.value(), count).sum(axis=1).tolist()
    held = _by_column(portfolio.assets(), count).T.tolist()
    positions = dict(zip(_distinct(list(wrapper.columns)), held, strict=True))
    fills = in_time_order(_fills(portfolio, range(count) if times is None else times, runs))
    if times is None:
        for fill in fills:
            fill["bar"] = fill.pop("time")
    return {
        "metrics": _metrics(portfolio, runs),
        "starting_cash": np.sum(portfolio.init_cash),
        "fills": fills,
        "equity": value if times is None else equity_rows(times, value),
        "positions": positions if times is None else position_rows(times, positions),
    }


def _times(index: Any) -> Any:
    """None for an index of anything but dates."""
    if index.inferred_type == "period":
        return index.to_timestamp()
    return index if index.inferred_type in ("datetime64", "datetime", "date") else None


def _fills(portfolio: Any, times: Any, runs: list[str]) -> Iterator[Row]:
    instruments, run_of_column = _instruments(portfolio), portfolio.wrapper.grouper.get_groups()
    for order in portfolio.orders.values:
        column, time = order["col"], times[order["idx"]]
        qty = order["size"] if order["side"] == _BUY else -order["size"]
        fill = fill_row(time, instruments[column], qty, order["price"], order["fees"])
        yield fill | {"run": runs[run_of_column[column]]} if len(runs) > 1 else fill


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
