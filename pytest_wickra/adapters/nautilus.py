"""nautilus_trader: a `BacktestEngine` that has run, of release 1 or 2."""

import re
from collections import Counter, defaultdict, deque
from collections.abc import Iterator
from dataclasses import dataclass
from importlib import import_module
from itertools import accumulate, groupby
from operator import attrgetter
from typing import Any

import numpy as np

from pytest_wickra.adapters.rows import Gained, Row, equity_rows, fill_row, in_time_order, order_row
from pytest_wickra.errors import ReportError

# Ids, times that the row states, and what is no decision of the strategy.
_NOT_A_TERM = re.compile(r".*_ids?|ts_.*|type|reconciliation|options")
_TERM_NAMES = {"order_type": "type", "price": "limit", "trigger_price": "stop", "tags": "tag"}
# How either release says that a term is not set.
_UNSET = (None, False, "NO_TRIGGER", "NO_CONTINGENCY")


def adapt(engine: Any) -> Row:
    cache, accounts = engine.cache, _accounts(engine)
    if engine.run_finished is None or not accounts:
        raise ReportError(
            "the BacktestEngine holds no finished run: return it after run(), or after end() "
            "if it streams, and without reset() or dispose()"
        )
    orders = sorted(cache.orders(), key=lambda order: (order.ts_init, _counter(order)))
    events = [each for order in orders for each in _events(order, "OrderFilled")]
    events.sort(key=lambda event: event.ts_event)
    traded = {event.instrument_id: cache.instrument(event.instrument_id) for event in events}
    names = _names(list({order.instrument_id for order in orders})) | _names(list(traded))
    bars = _bars(engine)
    bar_times = _bar_times(bars)
    fills = []
    for event in events:
        time, fee = bar_times.get(event.ts_event, event.ts_event), event.commission
        fill = fill_row(time, names[event.instrument_id], _signed_qty(event), event.last_px, fee)
        fills.append(fill | {"fee_currency": fee.currency.code})
    # Only ids tell the order of those that the venue never saw, so their terms decide.
    asked = sorted(
        (row for order in orders for row in _order_rows(order, names, bar_times)), key=str
    )
    return {
        "metrics": _metrics(engine.get_result()),
        "instruments": {names[key]: _terms(instrument) for key, instrument in traded.items()},
        "fills": _dated(fills),
        "orders": Gained(_dated(asked)),
        **_equity(accounts, traded, events, bars),
    }


def _accounts(engine: Any) -> list[Any]:
    accounts = map(engine.cache.account_for_venue, sorted(engine.list_venues(), key=str))
    return [account for account in accounts if account is not None]


def _events(order: Any, *kinds: str) -> list[Any]:
    events = order.events() if callable(order.events) else order.events
    return [event for event in events if type(event).__name__ in kinds]


def _order_rows(order: Any, names: dict[Any, str], bar_times: dict[int, int]) -> Iterator[Row]:
    """The order as it was sent, with its outcome, and then each change to it."""
    status = order.status.name
    for event in _events(order, "OrderInitialized", "OrderUpdated"):
        stated = type(event).to_dict(event)
        terms = {
            _TERM_NAMES.get(name, name): value
            for name, value in (stated | stated.get("options", {})).items()
            if value not in _UNSET and not _NOT_A_TERM.fullmatch(name)
        }
        terms |= {name: float(terms[name]) for name in ("limit", "stop") if name in terms}
        terms.pop("order_side", None)
        qty = float(terms.pop("quantity")) * (1 if order.is_buy else -1)
        time = bar_times.get(event.ts_event, event.ts_event)
        yield order_row(time, names[order.instrument_id], qty, status, **terms)
        status = "updated"


def _bars(engine: Any) -> list[Any]:
    """Those that the run was given and saw, in the order of their arrival."""
    # Release 1 counts in a Timestamp, and release 2 in nanoseconds.
    start, end = (getattr(at, "value", at) for at in (engine.backtest_start, engine.backtest_end))
    seen = [each for each in getattr(engine, "data", ()) if start <= each.ts_init <= end]
    if len(seen) < engine.iteration:  # Release 2 shows no data, and a stream only its last batch.
        seen = _cached_bars(engine, start)
    return sorted(
        (each for each in seen if type(each).__name__ == "Bar"), key=attrgetter("ts_init")
    )


def _cached_bars(engine: Any, start: int) -> list[Any]:
    model = "model.enums" if hasattr(engine, "data") else "model"
    from_data = import_module(f"nautilus_trader.{model}").AggregationSource.EXTERNAL
    kinds = sorted(engine.cache.bar_types(aggregation_source=from_data), key=str)
    series = [engine.cache.bars(kind)[::-1] for kind in kinds]
    bars = [bar for each in series for bar in each]
    # A full cache drops its oldest bars, and then its longest series starts late.
    longest = max(map(len, series), default=0)
    starts_late = any(
        each[0].ts_init - start > each[1].ts_init - each[0].ts_init
        for each in series
        if len(each) == longest > 1
    )
    if len(bars) < engine.iteration and starts_late:
        raise ReportError(
            f"nautilus has only the last {longest:,} bars of a type, so the run cannot be dated or "
            "valued: give the BacktestEngineConfig a larger cache=CacheConfig(bar_capacity=...)"
        )
    return bars


def _bar_times(bars: list[Any]) -> dict[int, int]:
    """By the engine's clock, the time of the latest bar so far: a longer bar bears an older one."""
    latest = accumulate((bar.ts_event for bar in bars), max)
    return dict(zip((bar.ts_init for bar in bars), latest, strict=True))


def _metrics(result: Any) -> Row:
    """The figures of money come by currency, if there are several."""
    by_currency = result.stats_pnls
    money = next(iter(by_currency.values())) if len(by_currency) == 1 else by_currency
    counts = {"total_orders": result.total_orders, "total_positions": result.total_positions}
    return {**money, **result.stats_returns, **getattr(result, "stats_general", {}), **counts}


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


def _dated(rows: list[Row]) -> list[Row]:
    rows = in_time_order(rows)
    times = _times([row["time"] for row in rows])
    return [row | {"time": time} for row, time in zip(rows, times, strict=True)]


def _times(nanoseconds: list[int]) -> list[str]:
    """In the canonical spelling. A `datetime` would drop the nanoseconds."""
    texts = np.datetime_as_string(np.array(nanoseconds, "M8[ns]")).tolist()
    return [text.rstrip("0").removesuffix(".") + "Z" for text in texts]


@dataclass(frozen=True)
class _Holding:
    qty: float = 0.0
    average_price: float = 0.0

    def after(self, qty: float, price: float) -> "_Holding":
        total = self.qty + qty
        if self.qty * qty > 0:
            return _Holding(total, (self.qty * self.average_price + qty * price) / total)
        return _Holding(total, self.average_price if self.qty * total > 0 else price)


def _signed_qty(fill: Any) -> float:
    return float(fill.last_qty) if fill.is_buy else -float(fill.last_qty)


def _equity(
    accounts: list[Any], instruments: dict[Any, Any], fills: list[Any], bars: list[Any]
) -> Row:
    """The engine keeps balances but no curve, so the open positions are added at each close.

    There is none without bars, or where it would take a rate of exchange.
    """
    currencies = {currency for account in accounts for currency in account.currencies()}
    currencies |= {instrument.quote_currency for instrument in instruments.values()}
    if len(currencies) != 1 or not bars or any(each.is_inverse for each in instruments.values()):
        return {}
    [currency] = currencies
    on_margin = {account.id for account in accounts if type(account).__name__ == "MarginAccount"}
    states = [state for account in accounts for state in account.events]
    coming_states = deque(sorted(states, key=lambda state: state.ts_event))
    coming_fills = deque(fills)
    balances = {account.id: _balance(account.events[0]) for account in accounts}
    starting_cash = sum(balances.values())
    holdings: dict[tuple[Any, Any, Any], _Holding] = defaultdict(_Holding)
    closes, values, bar_times = {}, {}, _bar_times(bars)
    for clock, arrived in groupby(bars, key=lambda bar: bar.ts_init):
        closes.update({bar.bar_type.instrument_id: float(bar.close) for bar in arrived})
        while coming_states and coming_states[0].ts_event <= clock:
            state = coming_states.popleft()
            balances[state.account_id] = _balance(state)
        while coming_fills and coming_fills[0].ts_event <= clock:
            fill = coming_fills.popleft()
            key = fill.account_id, fill.instrument_id, fill.position_id
            holdings[key] = holdings[key].after(_signed_qty(fill), float(fill.last_px))
            if not holdings[key].qty:
                del holdings[key]
        value = sum(balances.values())
        for (account, instrument, _), holding in holdings.items():
            if instrument not in closes:
                return {}
            # A cash account has paid for what it holds; a margin account settles only the gain.
            unpaid = holding.average_price if account in on_margin else 0.0
            units = holding.qty * float(instruments[instrument].multiplier)
            value += units * (closes[instrument] - unpaid)
        values[bar_times[clock]] = round(value, currency.precision)
    return {
        "equity": equity_rows(_times(list(values)), values.values()),
        "starting_cash": starting_cash,
        "cash_step": 10.0**-currency.precision,
    }


def _balance(state: Any) -> float:
    return sum(float(balance.total) for balance in state.balances)
