"""The summary figures of a report, recomputed from its equity curve and its trades."""

import math
import sys

import numpy as np

from pytest_wickra.checks.records import Floats

_NEGLIGIBLE = sys.float_info.epsilon


def wickra_metrics(equity: Floats, pnls: Floats, capital: float) -> dict[str, float]:
    """As wickra-backtest defines them. Infinity is what a report gives as null."""
    pnl = float(equity[-1]) - capital
    return_pct = _ratio(pnl, capital) * 100
    drawdown = _max_drawdown(equity)
    wins, losses = _sum(pnls[pnls > 0]), -_sum(pnls[pnls < 0])
    return _return_ratios(equity) | {
        "pnl": pnl,
        "return_pct": return_pct,
        "max_drawdown": drawdown,
        "calmar": _gain_over(return_pct, drawdown),
        "profit_factor": _gain_over(wins, losses),
        "win_rate": _ratio(int(np.sum(pnls > 0)), len(pnls)) * 100,
        "num_trades": len(pnls),
    }


def common_metrics(equity: Floats, pnls: Floats, fees: float, capital: float) -> dict[str, float]:
    """By bare name, the figures that mean one thing whichever engine states them."""
    known = wickra_metrics(equity, pnls, capital)
    return {
        "numtrades": len(pnls),
        "finalequity": float(equity[-1]),
        "initialcapital": capital,
        # backtesting.py's names.
        "#trades": len(pnls),
        "winrate[%]": known["win_rate"],
        "return[%]": known["return_pct"],
        "max.drawdown[%]": -known["max_drawdown"],
        "equityfinal[$]": float(equity[-1]),
        "equitypeak[$]": float(equity.max()),
        "commissions[$]": fees,
    }


def _return_ratios(equity: Floats) -> dict[str, float]:
    before = equity[:-1]
    is_usable = np.abs(before) >= _NEGLIGIBLE
    returns = np.where(is_usable, equity[1:] / np.where(is_usable, before, 1) - 1, 0.0)
    mean = _mean(returns)
    return {
        "sharpe": _ratio(mean, math.sqrt(_mean((returns - mean) ** 2))),
        "sortino": _ratio(mean, math.sqrt(_mean(np.minimum(returns, 0) ** 2))),
    }


def _max_drawdown(equity: Floats) -> float:
    peak = np.maximum.accumulate(equity)
    is_positive = peak > 0
    return float(((peak - equity)[is_positive] / peak[is_positive] * 100).max(initial=0))


def _sum(values: Floats) -> float:
    """From first to last, as an engine adds: where terms cancel, the order shows."""
    return float(np.cumsum(values)[-1]) if len(values) else 0.0


def _mean(values: Floats) -> float:
    return _ratio(_sum(values), len(values))


def _ratio(numerator: float, denominator: float) -> float:
    return 0.0 if abs(denominator) < _NEGLIGIBLE else numerator / denominator


def _gain_over(gain: float, loss: float) -> float:
    return math.inf if gain > 0 and loss < _NEGLIGIBLE else _ratio(gain, loss)
