"""nautilus_trader keeps balances but no equity curve. This adds the open positions to them."""

from collections import defaultdict, deque
from dataclasses import dataclass
from itertools import groupby
from typing import Any


@dataclass(frozen=True)
class Curve:
    # By the engine's clock.
    values: dict[int, float]
    starting_cash: float
    cash_step: float


@dataclass(frozen=True)
class _Holding:
    qty: float = 0.0
    average_price: float = 0.0

    def after(self, qty: float, price: float) -> "_Holding":
        total = self.qty + qty
        if self.qty * qty > 0:
            return _Holding(total, (self.qty * self.average_price + qty * price) / total)
        return _Holding(total, self.average_price if self.qty * total > 0 else price)


def signed_qty(fill: Any) -> float:
    return float(fill.last_qty) if fill.is_buy else -float(fill.last_qty)


def equity_curve(
    accounts: list[Any], instruments: dict[Any, Any], fills: list[Any], bars: list[Any]
) -> Curve | None:
    """At each bar's close. None without bars, and where it would take a rate of exchange."""
    currencies = {currency for account in accounts for currency in account.currencies()}
    currencies |= {instrument.quote_currency for instrument in instruments.values()}
    if len(currencies) != 1 or not bars or any(each.is_inverse for each in instruments.values()):
        return None
    [currency] = currencies
    on_margin = {account.id for account in accounts if type(account).__name__ == "MarginAccount"}
    states = [state for account in accounts for state in account.events]
    coming_states = deque(sorted(states, key=lambda state: state.ts_event))
    coming_fills = deque(fills)
    balances = {account.id: _balance(account.events[0]) for account in accounts}
    starting_cash = sum(balances.values())
    holdings: dict[tuple[Any, Any, Any], _Holding] = defaultdict(_Holding)
    closes, values = {}, {}
    for clock, arrived in groupby(bars, key=lambda bar: bar.ts_init):
        closes.update({bar.bar_type.instrument_id: float(bar.close) for bar in arrived})
        while coming_states and coming_states[0].ts_event <= clock:
            state = coming_states.popleft()
            balances[state.account_id] = _balance(state)
        while coming_fills and coming_fills[0].ts_event <= clock:
            fill = coming_fills.popleft()
            key = fill.account_id, fill.instrument_id, fill.position_id
            holdings[key] = holdings[key].after(signed_qty(fill), float(fill.last_px))
            if not holdings[key].qty:
                del holdings[key]
        value = sum(balances.values())
        for (account, instrument, _), holding in holdings.items():
            if instrument not in closes:
                return None
            # A cash account has paid for what it holds; a margin account settles only the gain.
            unpaid = holding.average_price if account in on_margin else 0.0
            units = holding.qty * float(instruments[instrument].multiplier)
            value += units * (closes[instrument] - unpaid)
        values[clock] = round(value, currency.precision)
    return Curve(values, starting_cash, 10.0**-currency.precision)


def _balance(state: Any) -> float:
    return sum(float(balance.total) for balance in state.balances)
