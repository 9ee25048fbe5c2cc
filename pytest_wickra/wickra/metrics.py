"""A report's figures as wickra-backtest defines them."""

import math

import numpy as np

from pytest_wickra.report.metrics import NEGLIGIBLE, max_drawdown, ratio, return_pct, win_rate
from pytest_wickra.report.trades import Floats


def wickra_metrics(equity: Floats, pnls: Floats, fees: float, capital: float) -> dict[str, float]:
    """Infinity is what a report gives as null."""
    before = equity[:-1]
    is_usable = np.abs(before) >= NEGLIGIBLE
    returns = np.where(is_usable, equity[1:] / np.where(is_usable, before, 1) - 1, 0.0)
    mean, gain, drawdown = _mean(returns), return_pct(equity, capital), max_drawdown(equity)
    return {
        "pnl": float(equity[-1]) - capital,
        "return_pct": gain,
        "max_drawdown": drawdown,
        "sharpe": ratio(mean, math.sqrt(_mean((returns - mean) ** 2))),
        "sortino": ratio(mean, math.sqrt(_mean(np.minimum(returns, 0) ** 2))),
        "calmar": _gain_over(gain, drawdown),
        "profit_factor": _gain_over(_sum(pnls[pnls > 0]), -_sum(pnls[pnls < 0])),
        "win_rate": win_rate(pnls),
        "num_trades": len(pnls),
        "fees_paid": fees,
        "initial_capital": capital,
    }


def _sum(values: Floats) -> float:
    """From first to last, as the engine adds: where terms cancel, the order shows."""
    return float(np.cumsum(values)[-1]) if len(values) else 0.0


def _mean(values: Floats) -> float:
    return ratio(_sum(values), len(values))


def _gain_over(gain: float, loss: float) -> float:
    return math.inf if gain > 0 and loss < NEGLIGIBLE else ratio(gain, loss)
