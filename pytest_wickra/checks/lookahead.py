"""`lookahead`: changing the future does not change the past.

The series is cut at some of the run's own decisions, where a peek has most likely had its effect,
and run again with futures that rise and fall. A fill at a bar's open is decided before the rest
of that bar, so there the cut falls within the bar.
"""

from collections.abc import Callable, Iterator
from functools import cache
from typing import TypeAlias

import numpy as np

from pytest_wickra.checks.backtest import Backtest, show_bar, show_number
from pytest_wickra.checks.cuts import Course, Cut, swing, with_future
from pytest_wickra.checks.decisions import (
    NOISE,
    Decision,
    Fill,
    History,
    change_of,
    differs,
    first_change,
)
from pytest_wickra.engines.terms import Execution
from pytest_wickra.errors import CannotCheck, EngineError
from pytest_wickra.report.names import PROTECTIVE_EXITS, SIGNAL_EXITS
from pytest_wickra.report.timeline import NO_BAR

# Each cut costs two runs, and some a third.
_MOST_CUTS_AT_DECISIONS = 5
_CUTS_WITH_A_LULL = 2
_BARS_OF_FUTURE = 32
# Of the bar's swing: a fill this near the open was not made at the close.
_NEAR_THE_OPEN = 0.1

_Rerun: TypeAlias = Callable[[Course], History]


def find_problems(backtest: Backtest) -> list[str]:
    candles = backtest.candles
    backtest.require_rising_times()
    base = History.of(backtest)
    if base.trades is None and base.equity is None:
        raise CannotCheck("the report has neither trades with entry times nor an equity curve")
    if base.trades is not None and np.any(base.trades.entry_bar == NO_BAR):
        raise CannotCheck("the times of the report's trades are not those of the candles")
    if len(candles) < 2:
        raise CannotCheck("a single bar has no future")
    execution = backtest.terms.execution
    for number, cut in enumerate(_cuts(base, execution)):
        changes = _changes(base, _rerunner(backtest, cut), cut, execution, number)
        if change := next(changes, None):
            start = "after the open of" if cut.keeps_open else "from the start of"
            return [
                f"the past depends on the future: {change}",
                f"when only the candles {start} {show_bar(candles, cut.bar)} are changed",
            ]
    return []


def _rerunner(backtest: Backtest, cut: Cut) -> _Rerun:
    # Some engines size their warm-up or their training period by the length of the series.
    kept = backtest.candles
    if backtest.engine.ignores_series_length:
        kept = kept[: cut.bar + _BARS_OF_FUTURE]

    @cache
    def rerun(course: Course) -> History:
        candles = with_future(kept, cut, course)
        try:
            return History.of(backtest.on(candles))
        except EngineError as error:
            where = f"with other candles from {show_bar(candles, cut.bar)} on"
            raise EngineError(f"{where}, {error}") from error.__cause__

    return rerun


def _changes(
    base: History, rerun: _Rerun, cut: Cut, execution: Execution | None, number: int
) -> Iterator[str]:
    courses: list[Course] = ["fall", "rise"]
    for course in courses:
        if change := first_change(base, rerun(course), cut.bar):
            yield change
    if not cut.keeps_open:
        return
    if not _has_fill_prices(base):
        yield from _gain_without_risk(base, rerun, cut.bar)
        return
    # A lull shows a peek at the bar's high or low, which the other courses share.
    courses += ["lull"] if number < _CUTS_WITH_A_LULL else []
    for decision, fill in base.fills(cut.bar, cut.bar).items():
        if _is_surely_at_open(base, decision, fill, execution):
            for course in courses:
                if change_of(decision, base, rerun(course)) == "is gone":
                    yield f"{decision.describe(base.candles)}, filled at the open, is gone"
    yield from _decided_by_the_close(rerun("rise"), rerun("fall"), cut.bar, "up")
    yield from _decided_by_the_close(rerun("fall"), rerun("rise"), cut.bar, "down")


def _decided_by_the_close(one: History, other: History, bar: int, way: str) -> Iterator[str]:
    """The bar has the same open, high and low in both, so the same orders are touched."""
    others = other.fills(bar, bar)
    for decision, fill in one.fills(bar, bar).items():
        is_early = abs(fill.price - one.candles.open[bar]) < _NEAR_THE_OPEN * swing(
            one.candles, bar
        )
        # Which of a stop and a target came first is often guessed from the close.
        is_other_order = decision in others and differs(fill.price, others[decision].price)
        if is_early and not is_other_order and (how := change_of(decision, one, other)):
            what = f"is made only if that bar closes {way}" if decision not in others else how
            yield f"{decision.describe(one.candles)}, filled before the close, {what}"


def _gain_without_risk(base: History, rerun: _Rerun, bar: int) -> Iterator[str]:
    """With only a curve to go by: a position that gains if the bar goes one way loses otherwise."""
    courses: tuple[Course, ...] = ("rise", "fall", "return")
    curves = [curve for course in courses if (curve := rerun(course).equity) is not None]
    if base.equity is None or len(curves) < len(courses) or bar == 0:
        return
    up, down, level = (curve[bar] for curve in curves)
    before, close = base.equity[bar - 1], base.candles.close
    gain, loss = max(up, down) - max(level, before), level - min(up, down)
    if close[bar] == close[bar - 1]:
        return
    # A gain far below what the run's own position would make is a fee saved, or interest.
    position = abs((base.equity[bar] - before) / (close[bar] - close[bar - 1]))
    if gain > max(position * swing(base.candles, bar) / 4, NOISE * abs(before), loss * 20):
        yield (
            f"the position held during {show_bar(base.candles, bar)} follows that bar's close: the "
            f"equity is {show_number(up)} if it closes up and {show_number(down)} if down, "
            f"from {show_number(before)}"
        )


def _has_fill_prices(history: History) -> bool:
    return history.trades is not None and not np.isnan(history.trades.entry_price).any()


def _is_surely_at_open(
    base: History, decision: Decision, fill: Fill, execution: Execution | None
) -> bool:
    if fill.reason in PROTECTIVE_EXITS:
        return False
    if execution is not None:
        return execution.has_market_orders and fill.reason in SIGNAL_EXITS
    open_, close = base.candles.open[decision.bar], base.candles.close[decision.bar]
    return bool(fill.price == open_ and open_ != close)


def _cuts(base: History, execution: Execution | None) -> list[Cut]:
    """In the order of time, so that the first decision affected is found first."""
    last = len(base.candles) - 1
    kinds: dict[object, list[Cut]] = {}
    if _has_fill_prices(base) or base.equity is None:
        for decision, fill in sorted(base.fills(0, last - 1).items()):
            kind = decision.is_entry, decision.is_long, fill.reason
            kinds.setdefault(kind, []).append(_cut_at(base, decision.bar, fill, execution))
    else:
        moving = np.flatnonzero(np.abs(np.diff(base.equity[:last])) > 0) + 1
        kinds["equity"] = [Cut(bar, keeps_open=True) for bar in moving.tolist()]
    # The first decision of each kind, then the middle one of each, and so on.
    picks = (
        cuts[round(share * (len(cuts) - 1))]
        for share in (0, 0.5, 1, 0.25, 0.75)
        for cuts in kinds.values()
        if cuts
    )
    chosen = list(dict.fromkeys(picks))[:_MOST_CUTS_AT_DECISIONS]
    # A peek can also hold a decision back, and there the run has none to cut at.
    may_keep_open = last > 1 and not (execution and execution.fills_at_close)
    spare = 1 + (_MOST_CUTS_AT_DECISIONS - len(chosen)) // 2
    for part in range(1, spare + 1):
        chosen.append(Cut(max(1, last * part // (spare + 1)), may_keep_open))
    return sorted(set(chosen), key=lambda cut: (cut.bar, cut.keeps_open))


def _cut_at(base: History, bar: int, fill: Fill, execution: Execution | None) -> Cut:
    """Just after the fill: within its bar, or after the bar if it was made at the close."""
    if execution is not None and execution.fills_at_close:
        return Cut(bar + 1, keeps_open=False)
    if abs(fill.price - base.candles.open[bar]) <= abs(fill.price - base.candles.close[bar]):
        return Cut(bar, keeps_open=True)
    # A stated next-open fill that has slipped towards the close is still cut within its bar.
    is_at_close = execution is None or fill.price == base.candles.close[bar]
    return Cut(bar + 1, keeps_open=False) if is_at_close else Cut(bar, keeps_open=True)
