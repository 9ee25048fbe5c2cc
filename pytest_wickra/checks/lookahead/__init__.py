"""`lookahead`: changing the future does not change the past.

The data is cut at a bar, and the backtest is run again on a few other futures. Three rules judge
the reports, each in a module of its own: `past`, `early_fills` and `exposure`.
"""

from functools import partial

import numpy as np

from pytest_wickra.checks.lookahead.blame import Rule, explain, find_peek
from pytest_wickra.checks.lookahead.columns import ColumnId
from pytest_wickra.checks.lookahead.curves import other_curves
from pytest_wickra.checks.lookahead.cuts import choose_cuts, decision_cuts
from pytest_wickra.checks.lookahead.data import Data, possible_bar_times, zone_of
from pytest_wickra.checks.lookahead.early_fills import fills_that_peek
from pytest_wickra.checks.lookahead.exposure import (
    largest_positions,
    positions_that_peek,
    positions_that_peek_in_small_moves,
)
from pytest_wickra.checks.lookahead.fill_timing import FillTiming
from pytest_wickra.checks.lookahead.history import read_history
from pytest_wickra.checks.lookahead.own_curve import require_own_curve
from pytest_wickra.checks.lookahead.past import changes_before
from pytest_wickra.checks.lookahead.reruns import (
    Baseline,
    Reruns,
    past_that_changes,
    past_that_knows_survivors,
)
from pytest_wickra.checks.lookahead.scenarios import DELISTING, DOWN, UP, Cut
from pytest_wickra.checks.subject import CheckResult, Subject, require_rising_times
from pytest_wickra.errors import CannotCheck, EngineError
from pytest_wickra.outcome import Coverage
from pytest_wickra.report.fills import fills_of_trades
from pytest_wickra.report.timeline import NO_BAR

# A cut takes up to four runs. One in this many takes three more, for moves too small to notice.
_CUTS_PER_SMALL_MOVES = 6
# Where instruments really go missing, one cut in this many takes a run in which others do.
_CUTS_PER_DELISTING = 4


def check_lookahead(subject: Subject) -> CheckResult:
    real = _baseline(subject)
    kinds = decision_cuts(real)
    cuts = choose_cuts(kinds, real.data, None if subject.cuts == "all" else subject.cuts)
    with_small_moves, evidence = _for_small_moves(cuts, real), _Evidence(real)
    for number, cut in enumerate(cuts):
        reruns = Reruns(real, cut)
        rules: list[Rule] = [past_that_changes, fills_that_peek, positions_that_peek]
        if cut in with_small_moves:
            rules.append(positions_that_peek_in_small_moves)
        if real.data.may_end and number % _CUTS_PER_DELISTING == 0:
            rules.append(past_that_knows_survivors)
        # Rule 1 comes free for the scenarios that the other rules have asked for.
        rules.append(partial(past_that_changes, scenarios=reruns.done))
        for rule in rules:
            if peek := find_peek(rule, reruns):
                return CheckResult("failed", explain(peek, cuts[number + 1 :]))
        evidence.add(reruns)
    return CheckResult("passed", coverage=evidence.coverage({c for kind in kinds for c in kind}))


def _baseline(subject: Subject) -> Baseline:
    inputs, report = subject.inputs, subject.view.report
    if inputs.candles is not None:
        require_rising_times(inputs.candles)
    choices = [times for times in possible_bar_times(inputs) if len(times) > 2]
    if not choices:
        raise CannotCheck("a cut needs three bars: one before it, its own and one after it")
    # A series without times fits only the bars that it is as long as.
    zone = zone_of(inputs)
    fitting = (times for times in choices if read_history(report, times, zone).has_series)
    data = Data(inputs, next(fitting, choices[0]))
    history = read_history(report, data.times, zone)
    if others := other_curves(subject, history, data):
        history = read_history(report, data.times, zone, other_curves=others)
    if not history.lists_fills and not history.has_series:
        hint = '; return a dict that names them, as in {"equity": curve}'
        raise CannotCheck(
            "the report has neither trades or fills with times, "
            "nor equity, returns or positions by bar" + hint * subject.engine.runs_user_code
        )
    if any(each.bar == NO_BAR and each.event != "exit" for each in history.fills):
        raise CannotCheck("the times of the report's trades are not those of the data")
    timing = FillTiming(data, history, subject.terms.execution, subject.rules.orders == "market")
    largest = largest_positions(history, data, inputs.capital)
    return Baseline(subject, data, history, others, timing, largest)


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


class _Evidence:
    """What the cuts without a peek have shown. A check that could not have failed is no pass."""

    def __init__(self, real: Baseline) -> None:
        self._real = real
        self._compared: set[Cut] = set()
        self._uses_the_data = False
        self._error: EngineError | None = None
        # Each is struck off once a future has changed it.
        self._fixed_columns: list[ColumnId] = real.data.table_columns
        self._fixed_curves = [
            name
            for name, curve in real.history.curves.items()
            if len(np.unique(curve[np.isfinite(curve)])) > 1
        ]

    def add(self, reruns: Reruns) -> None:
        data = self._real.data
        if reruns.errors:
            self._error = self._error or next(iter(reruns.errors.values()))
            return
        runs = (run for scenario, run in reruns.done.items() if scenario != DELISTING)
        if not all(run.has_parts_of(self._real.history) for run in runs):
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
        """Raises CannotCheck, or EngineError if the backtest raised at every cut."""
        if self._error and not self._compared:
            raise self._error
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
        require_own_curve(self._real)
        history, fills = self._real.history, self._real.subject.view.listed_fills
        if history.trades is not None:
            fills = fills_of_trades(history.trades)
        # Only a series would show that a purchase has become a sale.
        if fills and not history.has_series and (reason := fills.unknown_side()):
            raise CannotCheck(reason)
        cut_at, fixed = decisions & self._compared, tuple(map(str, self._fixed_columns))
        return Coverage(len(self._compared), len(cut_at), len(decisions), fixed)
