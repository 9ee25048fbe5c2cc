"""backtrader: the list of strategies that `cerebro.run()` returns, or one of them."""

import datetime as dt
from typing import Any

from pytest_wickra.adapters.rows import Row, equity_rows, fill_row, in_time_order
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
    fills, instruments = [], {}
    for order in broker.orders:
        name = order.data._name or _unnamed(order.data, first.datas)
        for part in order.executed.exbits:
            fills.append(fill_row(_time(part.dt), name, part.size, part.price, part.comm))
            instruments[name] = {"multiplier": _multiplier(order.comminfo)}
    return {
        "metrics": {"final_equity": broker.getvalue(), **_analyses(strategies)},
        "starting_cash": broker.startingcash,
        "instruments": instruments,
        "fills": in_time_order(fills),
        "equity": equity_rows(times, _values(first)),
    }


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
    """By the analyzer's name, which is numbered where it repeats."""
    found: Row = {}
    for strategy in strategies:
        for name, analyzer in strategy.analyzers.getitems():
            found[f"{name}#{len(found)}" if name in found else name] = analyzer.get_analysis()
    return found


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
