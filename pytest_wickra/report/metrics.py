"""Figures that mean one thing whichever engine states them."""

import sys

import numpy as np

from pytest_wickra.report.trades import Floats

NEGLIGIBLE = sys.float_info.epsilon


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
    return {
        "numtrades": len(pnls),
        "finalequity": float(equity[-1]),
        "initialcapital": capital,
        # backtesting.py's names.
        "#trades": len(pnls),
        "winrate[%]": win_rate(pnls),
        "return[%]": return_pct(equity, capital),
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
