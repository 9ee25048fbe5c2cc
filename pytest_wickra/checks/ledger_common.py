"""What the ledger of round trips and the ledger of fills share."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pytest_wickra.checks.backtest import Backtest, require_rising_times, show_bar, show_number
from pytest_wickra.checks.equity_replay import NOISE
from pytest_wickra.errors import CannotCheck
from pytest_wickra.inputs import DEFAULT_CAPITAL
from pytest_wickra.report.canonical import RESOLUTION, encode
from pytest_wickra.report.conventions import is_number, starting_cash
from pytest_wickra.report.names import bare
from pytest_wickra.report.timeline import Bars
from pytest_wickra.report.trades import Floats
from pytest_wickra.report.view import ReportView

CENT = 0.01


def reported_equity(backtest: Backtest) -> Floats:
    if (candles := backtest.inputs.candles) is not None:
        require_rising_times(candles)
    if (equity := backtest.view.equity_by_bar) is None or np.isnan(equity).all():
        raise CannotCheck("the report has no equity curve with a point for each bar")
    return equity


def opening_cash(backtest: Backtest, equity: Floats, traded_bars: Bars) -> float:
    """As the report states it; failing that, the case's capital, or the equity before any fill."""
    if (stated := starting_cash(backtest.view.report)) is not None:
        return stated
    idle = equity[: traded_bars.min(initial=len(equity))]
    before_fills = idle[~np.isnan(idle)][:1].tolist()
    if backtest.engine.is_of_test:
        # A test's function never hears of the case's capital.
        for cash in (*_initial_capitals(backtest.view), *before_fills):
            return float(cash)
        raise CannotCheck("the equity starts with a fill, and the report has no `starting_cash`")
    inputs = backtest.inputs
    may_be_unused = inputs.candles is None and inputs.capital == DEFAULT_CAPITAL
    if may_be_unused and before_fills and backtest.terms.exact_metrics is None:
        return float(before_fills[0])
    return inputs.capital


def _initial_capitals(view: ReportView) -> Iterator[float]:
    for _, name, value in view.metrics():
        if bare(name) == "initialcapital" and is_number(value):
            yield value


def rounding(values: Floats) -> float:
    """An engine may state its sums in cents."""
    cents = values[np.isfinite(values)] / CENT
    is_in_cents = np.all(np.abs(cents - np.rint(cents)) < 1e-6)
    return CENT / 2 + RESOLUTION if is_in_cents else RESOLUTION


def disagrees(equity: Floats, replayed: Floats, slack: Floats) -> NDArray[np.bool_]:
    """By bar, of those that the report states. A replay that is not finite confirms nothing."""
    is_confirmed = np.isfinite(replayed) & (np.abs(equity - replayed) <= slack)
    return np.asarray(~np.isnan(equity) & ~is_confirmed)


def equity_problem(backtest: Backtest, bars: Bars, replayed: Floats, source: str) -> str:
    """`bars` are those at which the reported equity is not the replayed one."""
    bar = bars[0]
    value, where = reported_equity(backtest)[bar], show_bar(backtest.view.timeline.times, bar)
    reported = "missing" if np.isnan(value) else show_number(value)
    return (
        f"the equity at {where} is {reported}, but the {source} and the "
        f"close give {show_number(replayed[bar])}{others(len(bars), 'bars')}"
    )


def metric_problems(
    stated: Iterator[tuple[str, Any, float | None]], slack: float, are_exact: bool
) -> Iterator[str]:
    """Of each figure's path, its reported value, and what it comes to if that is known."""
    for path, reported, recomputed in stated:
        if recomputed is not None and not _agrees(reported, recomputed, slack, are_exact):
            shown = show_number(recomputed) if math.isfinite(recomputed) else "null"
            yield f"{path} is {encode(reported)[:40].decode(errors='ignore')}, but comes to {shown}"


def _agrees(reported: Any, recomputed: float, slack: float, are_exact: bool) -> bool:
    if not is_number(reported):
        return not (are_exact and math.isfinite(recomputed))
    if not are_exact:
        slack = max(slack, rounding(np.array([reported], float)))
    return bool(abs(reported - recomputed) <= NOISE * abs(reported) + slack)


def others(wrong: int, what: str) -> str:
    return f" ({wrong:,} {what} disagree)" if wrong > 1 else ""
