"""`lookahead`: changing the future does not change the past.

The data is cut at a bar, and the backtest is run again on a few other futures. Three rules judge
the reports, each in a module of its own: `past`, `early_fills` and `exposure`.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress

import numpy as np

from pytest_wickra.checks.lookahead.columns import ColumnId
from pytest_wickra.checks.lookahead.cuts import choose_cuts, decision_cuts
from pytest_wickra.checks.lookahead.data import Data, possible_bar_times, zone_of
from pytest_wickra.checks.lookahead.early_fills import fills_that_peek
from pytest_wickra.checks.lookahead.exposure import largest_positions, positions_that_peek
from pytest_wickra.checks.lookahead.fill_timing import FillTiming
from pytest_wickra.checks.lookahead.history import read_history
from pytest_wickra.checks.lookahead.past import changes_before
from pytest_wickra.checks.lookahead.reruns import Baseline, Reruns
from pytest_wickra.checks.lookahead.scenarios import DOWN, UP, Cut
from pytest_wickra.checks.subject import CheckResult, Subject, require_rising_times
from pytest_wickra.errors import CannotCheck, EngineError, ReportError
from pytest_wickra.explain.words import listed
from pytest_wickra.outcome import Coverage
from pytest_wickra.report.fills import fills_of_trades
from pytest_wickra.report.timeline import NO_BAR

# A cut takes up to four runs. One in this many takes three more, for moves too small to notice.
_CUTS_PER_SMALL_MOVES = 6

_MOST_TRIALS = 24
_FEW_COLUMNS = 6


def check(backtest: Subject) -> CheckResult:
    real = _baseline(backtest)
    data, kinds = real.data, decision_cuts(real)
    cuts = choose_cuts(kinds, data, None if backtest.cuts == "all" else backtest.cuts)
    with_small_moves, evidence = _for_small_moves(cuts, real), _Evidence(real)
    for cut in cuts:
        reruns = Reruns(real, cut, set(data.changing_columns))
        if peek := next(_peeks(reruns, cut in with_small_moves), None):
            # If less has to change for it to show, that says more about the peek.
            narrower = reruns.keeping_the_open()
            if not cut.keeps_open and (closer := next(_peeks(narrower, False), None)):
                peek, reruns = closer, narrower
            return _failure(peek, reruns, cut in with_small_moves)
        evidence.add(reruns)
    return CheckResult("passed", coverage=evidence.coverage({c for kind in kinds for c in kind}))


def _baseline(backtest: Subject) -> Baseline:
    inputs, report = backtest.inputs, backtest.view.report
    if inputs.candles is not None:
        require_rising_times(inputs.candles)
    choices = [times for times in possible_bar_times(inputs) if len(times) > 2]
    if not choices:
        raise CannotCheck("a cut needs three bars: one before it, its own and one after it")
    # A series without times fits only the bars that it is as long as.
    zone = zone_of(inputs)
    fitting = (times for times in choices if read_history(report, times, zone, {}).has_series)
    data = Data(inputs, next(fitting, choices[0]))
    history = read_history(report, data.times, zone, {})
    if history.fills is None and not history.has_series:
        hint = '; name what the function returns, as in {"equity": curve}'
        raise CannotCheck(
            "the report has neither trades or fills with times, "
            "nor equity, returns or positions by bar" + hint * (list(report) == ["result"])
        )
    if any(each.bar == NO_BAR and each.event != "exit" for each in history.fills or {}):
        raise CannotCheck("the times of the report's trades are not those of the data")
    timing = FillTiming(data, history, backtest.terms.execution, backtest.rules.orders == "market")
    return Baseline(
        backtest, data, history, timing, largest_positions(history, data, inputs.capital)
    )


def _for_small_moves(cuts: list[Cut], real: Baseline) -> set[Cut]:
    """Some of the cuts at which the real run holds a position."""
    curves = real.history.curves.values()
    held = [
        cut
        for cut in cuts
        if cut.keeps_open and any(curve[cut.bar] != curve[cut.bar - 1] for curve in curves)
    ]
    count = min(len(held), len(cuts) // _CUTS_PER_SMALL_MOVES)
    return {held[len(held) * number // count] for number in range(count)}


def _peeks(reruns: Reruns, tries_small_moves: bool) -> Iterator[str]:
    real, bar = reruns.real, reruns.cut.bar
    for scenario in (DOWN, UP):
        yield from changes_before(bar, real.history, reruns[scenario], real.data)
    yield from fills_that_peek(reruns)
    yield from positions_that_peek(reruns, tries_small_moves)
    # Rule 1 comes free for the scenarios that the other rules have asked for.
    for scenario in [each for each in reruns.done if each not in (DOWN, UP)]:
        yield from changes_before(bar, real.history, reruns[scenario], real.data)


def _failure(peek: str, reruns: Reruns, tries_small_moves: bool) -> CheckResult:
    real, cut, data = reruns.real, reruns.cut, reruns.real.data
    again = read_history(real.backtest.engine.run(data.inputs).values, data.times, data.zone, {})
    if any(changes_before(len(data), real.history, again, data)):
        return CheckResult(
            "failed",
            "two runs on the same data give different reports, so a peek cannot be told from "
            "chance; see the check `repeat`",
        )

    def still_fails(columns: list[ColumnId]) -> bool:
        with suppress(EngineError, ReportError):
            return any(_peeks(Reruns(real, cut, set(columns)), tries_small_moves))
        return False

    start = "after the open of" if cut.keeps_open else "from the start of"
    lines = [
        f"the past depends on the future: {peek}",
        f"when only the data {start} {data.show_bar(cut.bar)} is changed",
        _name_the_leak(data.changing_columns, still_fails),
    ]
    return CheckResult("failed", "\n".join(lines))


class _Evidence:
    """What the cuts without a peek have shown. A check that could not have failed is no pass."""

    def __init__(self, real: Baseline) -> None:
        self._real = real
        self._compared: set[Cut] = set()
        self._uses_the_data = False
        # Each is struck off once a future has changed it.
        self._fixed_columns: list[ColumnId] = real.data.table_columns
        self._fixed_curves = [
            name
            for name, curve in real.history.curves.items()
            if len(np.unique(curve[np.isfinite(curve)])) > 1
        ]

    def add(self, reruns: Reruns) -> None:
        data = self._real.data
        if not all(run.has_parts_of(self._real.history) for run in reruns.done.values()):
            return
        self._compared.add(reruns.cut)
        up, down = reruns[UP], reruns[DOWN]
        # No cut has the last bar for its past, so a change there shows nothing.
        self._uses_the_data = self._uses_the_data or any(
            changes_before(up.bars - 1, up, down, data)
        )
        self._fixed_curves = [
            name
            for name in self._fixed_curves
            if np.array_equal(up.curves[name], down.curves[name], equal_nan=True)
        ]
        self._fixed_columns = [
            column
            for column in self._fixed_columns
            if column not in up.changes
            or np.array_equal(up.changes[column], down.changes[column], equal_nan=True)
        ]

    def coverage(self, decisions: set[Cut]) -> Coverage:
        """Raises CannotCheck."""
        if not self._uses_the_data:
            raise CannotCheck(
                "no other future changes the report's trades, positions or equity: the strategy "
                "never trades, or the engine does not use the data that it is given"
            )
        if self._fixed_curves:
            raise CannotCheck(
                f"no other future changes {self._fixed_curves[0]}: "
                "the engine does not compute it from the data that it is given"
            )
        history, fills = self._real.history, self._real.backtest.view.listed_fills
        if history.trades is not None:
            fills = fills_of_trades(history.trades)
        # Only a series would show that a purchase has become a sale.
        if fills and not history.has_series and (reason := fills.unknown_side()):
            raise CannotCheck(reason)
        cut_at, fixed = decisions & self._compared, tuple(map(str, self._fixed_columns))
        return Coverage(len(self._compared), len(cut_at), len(decisions), fixed)


def _name_the_leak(columns: list[ColumnId], still_fails: Callable[[list[ColumnId]], bool]) -> str:
    """Leaves ever smaller groups of columns as they really are, for as long as the check fails."""
    # A bar's high and low give way to its close and its open, so those are ruled out first.
    needed = sorted(
        columns, key=lambda each: (not _is_close(each), "open" not in each.name.lower())
    )
    size, trials = len(needed), 0
    while size > 1:
        size = (size + 1) // 2 if len(needed) > _FEW_COLUMNS else 1
        for group in [needed[start : start + size] for start in range(0, len(needed), size)]:
            rest = [column for column in needed if column not in group]
            if trials == _MOST_TRIALS:
                return f"it leaks through one or more of {_listed(needed)}"
            trials += 1
            if rest and still_fails(rest):
                needed = rest
    # A close that is not enough alone has to move only for the peek to show.
    return f"it leaks through {_listed([each for each in needed if not _is_close(each)] or needed)}"


def _is_close(column: ColumnId) -> bool:
    return "close" in column.name.lower()


def _listed(columns: list[ColumnId]) -> str:
    return listed(sorted(map(str, columns)))
