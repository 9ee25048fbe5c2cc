"""The costs and the order handling that a strategy states, in wickra-backtest's words."""

from typing import Any, TypeVar

import msgspec
from msgspec import Struct


class Slippage(Struct, frozen=True):
    type: str = "fixed_bps"
    bps: float = 0.0
    coef: float = 0.0


class Costs(Struct, frozen=True):
    maker_bps: float = 0.0
    taker_bps: float = 0.0
    slippage: Slippage = Slippage()


class Execution(Struct, frozen=True):
    order_type: str = "market"
    fill_timing: str = "next_open"
    partial_fills: bool = False
    max_participation: float | None = None


class Terms(Struct, frozen=True):
    """Those of a whole wickra-backtest strategy, in which what is left out has its default."""

    entry: dict[str, Any]
    sizing: dict[str, Any]
    indicators: dict[str, Any]
    costs: Costs = Costs()
    execution: Execution = Execution()


_Part = TypeVar("_Part")


def read_terms(strategy: dict[str, Any]) -> Terms | None:
    """None for a strategy of another form."""
    return _convert(strategy, Terms)


def read_slippage(strategy: dict[str, Any]) -> Slippage:
    """A strategy of any form may state `costs.slippage`."""
    return (_convert(strategy.get("costs"), Costs) or Costs()).slippage


def _convert(value: Any, kind: type[_Part]) -> _Part | None:
    try:
        return msgspec.convert(value, kind)
    except msgspec.ValidationError:
        return None
