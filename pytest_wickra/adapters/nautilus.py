"""nautilus_trader: a `BacktestEngine` that has run."""

from collections import Counter
from typing import Any

import numpy as np

from pytest_wickra.adapters.nautilus_equity import equity_curve, signed_qty
from pytest_wickra.adapters.rows import Row, equity_rows, fill_row, in_time_order
from pytest_wickra.errors import ReportError


def adapt(engine: Any) -> Row:
    cache = engine.cache
    if engine.run_finished is None or not cache.accounts():
        raise ReportError(
            "the BacktestEngine holds no finished run: return it after run(), or after end() "
            "if it streams, and without reset() or dispose()"
        )
    orders = sorted(cache.orders(), key=lambda order: (order.ts_init, _counter(order)))
    events = [each for order in orders for each in order.events if _is_a(each, "OrderFilled")]
    events.sort(key=lambda event: event.ts_event)
    traded = {event.instrument_id: cache.instrument(event.instrument_id) for event in events}
    names = _names(list(traded))
    bars = _bars(engine)
    # The engine's clock shows when a bar arrived, which may be later than the time that it bears.
    bar_time = {bar.ts_init: bar.ts_event for bar in bars}
    fills = []
    for event in events:
        time, fee = bar_time.get(event.ts_event, event.ts_event), event.commission
        fill = fill_row(time, names[event.instrument_id], signed_qty(event), event.last_px, fee)
        fills.append(fill | {"fee_currency": fee.currency.code})
    report: Row = {
        "metrics": _metrics(engine.get_result()),
        "instruments": {names[key]: _terms(instrument) for key, instrument in traded.items()},
        "fills": [fill | {"time": _time(fill["time"])} for fill in in_time_order(fills)],
    }
    if curve := equity_curve(cache.accounts(), traded, events, bars):
        times = [_time(bar_time[clock]) for clock in curve.values]
        report["equity"] = equity_rows(times, curve.values.values())
        report |= {"starting_cash": curve.starting_cash, "cash_step": curve.cash_step}
    return report


def _bars(engine: Any) -> list[Any]:
    """Those that the run saw, which `start` and `end` may have made fewer than the engine holds."""
    start, end = engine.backtest_start.value, engine.backtest_end.value
    bars = [each for each in engine.data if _is_a(each, "Bar") and start <= each.ts_init <= end]
    return sorted(bars, key=lambda bar: bar.ts_init)


def _metrics(result: Any) -> Row:
    """The figures of money come by currency, if there are several."""
    by_currency = result.stats_pnls
    money = next(iter(by_currency.values())) if len(by_currency) == 1 else by_currency
    counts = {"total_orders": result.total_orders, "total_positions": result.total_positions}
    return {**money, **result.stats_returns, **counts}


def _terms(instrument: Any) -> Row:
    step = float(instrument.price_increment)
    return {"multiplier": float(instrument.multiplier), "price_step": step}


def _names(instrument_ids: list[Any]) -> dict[Any, str]:
    """The symbol, with the venue only where it is traded on several."""
    uses = Counter(each.symbol for each in instrument_ids)
    return {each: str(each.symbol if uses[each.symbol] == 1 else each) for each in instrument_ids}


def _counter(order: Any) -> tuple[int, str]:
    """The venue numbers its orders. A client's ids may be random."""
    number = str(order.venue_order_id)
    return len(number), number


def _is_a(value: Any, class_name: str) -> bool:
    return any(kind.__name__ == class_name for kind in type(value).__mro__)


def _time(nanoseconds: int) -> str:
    """In the canonical spelling. A `datetime` would drop the nanoseconds."""
    return str(np.datetime64(nanoseconds, "ns")).rstrip("0").removesuffix(".") + "Z"
