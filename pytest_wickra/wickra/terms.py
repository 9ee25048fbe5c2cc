"""The terms that a wickra-backtest strategy states, and those that its reports imply."""

from typing import Any, TypeVar

import msgspec
from msgspec import Struct

from pytest_wickra.errors import ReportError
from pytest_wickra.inputs import Inputs
from pytest_wickra.report.plain import to_plain
from pytest_wickra.run.terms import Execution, Slippage, Terms
from pytest_wickra.wickra.feeds.costs import funding_per_unit, half_spreads
from pytest_wickra.wickra.metrics import wickra_metrics

_REPORT_KEYS = {"metrics", "trades", "equity", "fees_paid"}
_Part = TypeVar("_Part")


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
    strategy = inputs.strategy
    whole = _convert(strategy, _Strategy)
    # A strategy of any other form may state `costs.slippage` too.
    costs = whole.costs if whole else _convert(strategy.get("costs"), _Costs)
    is_own_report = report.keys() >= _REPORT_KEYS and (bool(whole) or "schema_version" in report)
    return Terms(
        execution=_execution(whole.costs, whole.execution) if whole else None,
        slippage=_slippage(costs.slippage, inputs) if costs else None,
        funding=funding_per_unit(inputs),
        exact_metrics=wickra_metrics if is_own_report else None,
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
        return Slippage(half_spreads=half_spreads(inputs))
    if stated.type == "volume_impact":
        return Slippage(volume_impact=stated.coef)
    return Slippage(bps=stated.bps)


def _convert(value: Any, kind: type[_Part]) -> _Part | None:
    try:
        return msgspec.convert(to_plain(value), kind)
    except (msgspec.ValidationError, ReportError):
        return None
