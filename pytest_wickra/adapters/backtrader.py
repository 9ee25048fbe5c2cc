"""backtrader: the list of strategies that `cerebro.run()` returns, or one of them."""

import datetime as dt
from typing import Any

from pytest_wickra.adapters.rows import (
    Gained,
    Row,
    equity_rows,
    fill_row,
    in_time_order,
    order_row,
    rows_by_time,
    tag_of,
)
from pytest_wickra.errors import ReportError

_MILLISECONDS_A_DAY = 86_400_000


def adapt(result: Any) -> Row:
    strategies = result if type(result) is list else [result]
    if type(strategies[0]) is list:
        raise ReportError(
            "cerebro.optstrategy() gives many runs, and a case pins one: "
            "use cerebro.addstrategy(), with a `matrix` for the parameters"
        )
    # The strategies of one run share the broker.
    first, broker = strategies[0], strategies[0].broker
    if first.env.p.exactbars > 0:
        raise ReportError("backtrader kept no equity curve: run it with exactbars=False")
    times = [_time(number) for number in first.lines.datetime.array[: len(first)]]
    fills, orders, instruments = [], [], {}
    sent = _orders(first.env)
    row_of = {order.ref: row for row, order in enumerate(sent)}
    for order in sent:
        name = order.data._name or _unnamed(order.data, first.datas)
        orders.append(_order_row(order, name, broker, row_of))
        for part in order.executed.exbits:
            fills.append(fill_row(_time(part.dt), name, part.size, part.price, part.comm))
            instruments[name] = {"multiplier": _multiplier(order.comminfo)}
    return {
        "metrics": {"final_equity": broker.getvalue(), **_analyses(strategies)},
        "starting_cash": broker.startingcash,
        "instruments": instruments,
        "fills": in_time_order(fills),
        "orders": Gained(orders),
        "equity": equity_rows(times, _values(first)),
        "recorded": Gained(_observed(strategies, times)),
    }


def _orders(cerebro: Any) -> list[Any]:
    """Each as it was last notified. The broker's own list has only those that it checked."""
    strategies, broker = cerebro.runningstrats, cerebro.broker
    notified = [order for each in strategies for order in (*each._orders, *each._orderspending)]
    # The checked ones come first for their order, and last for their state.
    orders = (*broker.orders, *notified, *broker.notifs, *broker.orders)
    return list({order.ref: order for order in orders}.values())


def _order_row(order: Any, instrument: str, broker: Any, row_of: dict[int, int]) -> Row:
    """`row_of` stands in for the ids by which an order names its bracket or its alternative."""
    asked, kind = order.p, order.getordername()
    cancels_with = broker._ocos.get(order.ref)
    return order_row(
        _time(order.created.dt),
        instrument,
        order.created.size,
        order.getstatusname(),
        type=kind,
        limit=asked.price or asked.pricelimit if kind == "Limit" else asked.pricelimit,
        stop=asked.price if kind.startswith("Stop") else None,
        trail_amount=asked.trailamount,
        trail_percent=asked.trailpercent,
        valid_until=_time(order.valid) if order.valid else None,
        parent=None if asked.parent is None else row_of.get(asked.parent.ref),
        oco=None if cancels_with == order.ref else row_of.get(cancels_with),
        tag={name: tag_of(value) for name, value in order.info.items()} or None,
    )


def _observed(strategies: list[Any], times: list[dt.datetime]) -> list[Row]:
    """The lines of a user's own observers, which is how a strategy records a value."""
    lines: dict[str, Any] = {}
    for strategy in strategies:
        for observer in strategy.getobservers():
            if type(observer).__module__.partition(".")[0] != "backtrader":
                for alias, line in zip(
                    observer.lines.getlinealiases(), observer.lines, strict=False
                ):
                    name = f"{type(observer).__name__}.{alias}"
                    lines[_unused(name, lines)] = line.array[: len(times)]
    return rows_by_time(times, lines) if lines else []


def _values(strategy: Any) -> list[float]:
    for observer in strategy.getobservers():
        kinds = {kind.__name__ for kind in type(observer).__mro__}
        if kinds & {"Broker", "Value"} and not getattr(observer, "_fundmode", False):
            return list(observer.lines.value.array[: len(strategy)])
    raise ReportError(
        "backtrader kept no equity curve: leave stdstats=True, "
        "or add cerebro.addobserver(backtrader.observers.Broker, fund=False)"
    )


def _analyses(strategies: list[Any]) -> Row:
    found: Row = {}
    for strategy in strategies:
        for name, analyzer in strategy.analyzers.getitems():
            found[_unused(name, found)] = analyzer.get_analysis()
    return found


def _unused(name: str, taken: Row) -> str:
    return f"{name}#{len(taken)}" if name in taken else name


def _unnamed(feed: Any, feeds: list[Any]) -> str:
    """As a strategy calls it. `==` on feeds would compare their prices."""
    number = next(number for number, each in enumerate(feeds) if each is feed)
    return f"data{number}" if feeds[1:] else ""


def _multiplier(commission: Any) -> float:
    return 1.0 if commission.stocklike else float(commission.p.mult)


def _time(days: float) -> dt.datetime:
    """A float of days is only good to some microseconds. The end of a session stays in its day."""
    day, fraction = divmod(days, 1)
    milliseconds = min(round(fraction * _MILLISECONDS_A_DAY), _MILLISECONDS_A_DAY - 1)
    midnight = dt.datetime.fromordinal(int(day)).replace(tzinfo=dt.UTC)
    return midnight + dt.timedelta(milliseconds=milliseconds)
