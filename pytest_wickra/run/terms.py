"""The costs, the order handling and the bookkeeping that the checks may assume of a run."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

from pytest_wickra.report.trades import Floats

# From the equity, each trade's pnl, the fees and the capital to a report's figures, by key.
Metrics: TypeAlias = Callable[[Floats, Floats, float, float], dict[str, float]]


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
    # Given for an engine whose books can be recomputed exactly: it rounds nothing, lists every
    # trade, and marks a bar before its fills at the close and before the final exit.
    exact_metrics: Metrics | None = None
