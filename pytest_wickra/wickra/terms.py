"""The costs, the order handling and the bookkeeping that the checks may assume of a run.

Any engine may implement wickra-backtest's formats, so they are read from the strategy and the
report, whichever engine ran. A strategy of another format states nothing.
"""

import math
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, TypeVar

import msgspec
import numpy as np
from msgspec import Struct

from pytest_wickra.errors import EngineError, ReportError
from pytest_wickra.model import Inputs
from pytest_wickra.report.conventions import (
    NEGLIGIBLE,
    Floats,
    max_drawdown,
    ratio,
    return_pct,
    win_rate,
)
from pytest_wickra.report.plain import to_plain
from pytest_wickra.wickra.feeds import Alignment
from pytest_wickra.wickra.feeds.derivs import charged_funding
from pytest_wickra.wickra.feeds.ticks import charged_spreads
from pytest_wickra.wickra.strategy import needs_of

_REPORT_KEYS = {"metrics", "trades", "equity", "fees_paid"}
_Part = TypeVar("_Part")


@dataclass(frozen=True)
class Execution:
    entry_fee_bps: float
    exit_fee_bps: float
    has_market_orders: bool
    # Or else at the next open.
    fills_at_close: bool
    # The share of a bar's volume at which an order is cut short; None if it fills in full.
    max_participation: float | None


@dataclass(frozen=True)
class Slippage:
    bps: float = 0.0
    # Further slippage, as a multiple of the order's share of the bar's volume.
    volume_impact: float = 0.0
    # Further slippage on each bar, as a fraction of the price.
    half_spreads: Floats | None = None


@dataclass(frozen=True)
class Terms:
    """None stands for what is not known."""

    execution: Execution | None = None
    slippage: Slippage | None = None
    # What each bar charges for one unit that is held long when the bar is marked.
    funding: Floats | None = None
    # Whether the books can be recomputed exactly: the engine rounds nothing, lists every
    # trade, and marks a bar before its fills at the close and before the final exit.
    is_exact: bool = False


class _Slippage(Struct, frozen=True):
    type: str = "fixed_bps"
    bps: float = 0.0
    coef: float = 0.0


class _Costs(Struct, frozen=True):
    maker_bps: float = 0.0
    taker_bps: float = 0.0
    slippage: _Slippage = _Slippage()


class _Execution(Struct, frozen=True):
    order_type: str = "market"
    fill_timing: str = "next_open"
    partial_fills: bool = False
    max_participation: float | None = None


class _Strategy(Struct, frozen=True):
    entry: dict[str, Any]
    sizing: dict[str, Any]
    indicators: dict[str, Any]
    costs: _Costs = _Costs()
    execution: _Execution = _Execution()


def read_terms(inputs: Inputs, report: dict[str, Any]) -> Terms:
    strategy = inputs.params
    whole = _convert(strategy, _Strategy)
    # A strategy of any other form may state `costs.slippage` too.
    costs = whole.costs if whole else _convert(strategy.get("costs"), _Costs)
    is_own_report = report.keys() >= _REPORT_KEYS and (bool(whole) or "schema_version" in report)
    return Terms(
        execution=_execution(whole.costs, whole.execution) if whole else None,
        slippage=_slippage(costs.slippage, inputs) if costs else None,
        funding=_funding_per_unit(inputs),
        is_exact=is_own_report,
    )


def _execution(costs: _Costs, stated: _Execution) -> Execution:
    return Execution(
        entry_fee_bps=costs.maker_bps if stated.order_type == "limit" else costs.taker_bps,
        exit_fee_bps=costs.taker_bps,
        has_market_orders=stated.order_type == "market",
        fills_at_close=stated.fill_timing == "close",
        max_participation=(stated.max_participation or 0) if stated.partial_fills else None,
    )


def _slippage(stated: _Slippage, inputs: Inputs) -> Slippage:
    if stated.type == "spread":
        return Slippage(half_spreads=_half_spreads(inputs))
    if stated.type == "volume_impact":
        return Slippage(volume_impact=stated.coef)
    return Slippage(bps=stated.bps)


def _convert(value: Any, kind: type[_Part]) -> _Part | None:
    try:
        return msgspec.convert(to_plain(value), kind)
    except (msgspec.ValidationError, ReportError):
        return None


def _funding_per_unit(inputs: Inputs) -> Floats | None:
    if "derivs" in inputs.tables and needs_of(inputs.params).pays_funding:
        with suppress(EngineError):  # Another engine may take tables of another shape.
            data = Alignment.of(inputs)
            return charged_funding(data.sources["derivs"], data.bars, data.candles, data.needs)
    return None


def _half_spreads(inputs: Inputs) -> Floats | None:
    if "books" in inputs.tables:
        with suppress(EngineError):
            data = Alignment.of(inputs)
            return charged_spreads(data.sources["books"], data.bars, data.needs)
    return None


def exact_metrics(equity: Floats, pnls: Floats, fees: float, capital: float) -> dict[str, float]:
    """A report's figures as wickra-backtest defines them. It gives infinity as null."""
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
