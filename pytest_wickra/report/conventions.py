"""A report's bookkeeping: the terms that it states, and the figures that all engines share."""

import sys
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]

NEGLIGIBLE = sys.float_info.epsilon


@dataclass(frozen=True)
class Instrument:
    # The money that one unit gains when the price rises by 1.
    multiplier: float = 1.0
    # The engine rounds prices to multiples of this; 0 if it does not.
    price_step: float = 0.0


def instrument_terms(report: dict[str, Any], name: str) -> Instrument:
    listed = report.get("instruments")
    stated = listed.get(name) if type(listed) is dict else None
    if type(stated) is not dict:
        return Instrument()
    multiplier, step = (stated_number(stated, key) for key in ("multiplier", "price_step"))
    return Instrument(multiplier or 1.0, step or 0.0)


def is_number(value: Any) -> bool:
    """A finite one, that fits a float."""
    return type(value) in (int, float) and abs(value) < 1e308


def stated_number(stated: dict[str, Any], key: str) -> float | None:
    value: Any = stated.get(key)
    return float(value) if is_number(value) else None


def account_metrics(final: float, capital: float, fees: float | None) -> dict[str, float]:
    """By bare name: those that need no round trips."""
    known = {
        "finalequity": final,
        "initialcapital": capital,
        # vectorbt's names.
        "startvalue": capital,
        "endvalue": final,
        "totalreturn[%]": ratio(final - capital, capital) * 100,
        # zipline's.
        "portfoliovalue": final,
        "algorithmperiodreturn": ratio(final - capital, capital),
    }
    return known if fees is None else known | {"totalfeespaid": fees}


def common_metrics(equity: Floats, pnls: Floats, fees: float, capital: float) -> dict[str, float]:
    """By bare name. `pnls` and `fees` are those of the closed trades."""
    # backtesting.py measures from the first bar that it valued, which may already hold a trade.
    base = float(equity[np.isnan(equity).argmin()]) if np.isnan(equity[0]) else capital
    return {
        "numtrades": len(pnls),
        "finalequity": float(equity[-1]),
        "initialcapital": capital,
        # backtesting.py's names.
        "#trades": len(pnls),
        "winrate[%]": win_rate(pnls),
        "return[%]": return_pct(equity, base),
        "max.drawdown[%]": -max_drawdown(equity),
        "equityfinal[$]": float(equity[-1]),
        "equitypeak[$]": float(equity.max()),
        "commissions[$]": fees,
    }


def win_rate(pnls: Floats) -> float:
    return ratio(int(np.sum(pnls > 0)), len(pnls)) * 100


def return_pct(equity: Floats, capital: float) -> float:
    return ratio(float(equity[-1]) - capital, capital) * 100


def max_drawdown(equity: Floats) -> float:
    peak = np.maximum.accumulate(equity)
    is_positive = peak > 0
    return float(((peak - equity)[is_positive] / peak[is_positive] * 100).max(initial=0))


def ratio(numerator: float, denominator: float) -> float:
    return 0.0 if abs(denominator) < NEGLIGIBLE else numerator / denominator
