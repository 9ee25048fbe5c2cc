"""Rule 3: the position held during the cut bar does not depend on that bar's close.

A position that was fixed beforehand gains in proportion to the move. So the equity after the bar,
drawn against the close, is a straight line, or the gentle curve of log returns.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from pytest_wickra.checks.lookahead.data import Data
from pytest_wickra.checks.lookahead.history import History
from pytest_wickra.checks.lookahead.past import NOISE
from pytest_wickra.checks.lookahead.reruns import Reruns
from pytest_wickra.checks.lookahead.scenarios import (
    DOWN,
    QUIET,
    SLIGHTLY_DOWN,
    SLIGHTLY_UP,
    SWING,
    UP,
    Scenario,
)
from pytest_wickra.checks.subject import show_number
from pytest_wickra.report.conventions import Floats
from pytest_wickra.report.timeline import Bars

NO_FIXED_POSITION = "which no fixed position gives"
# Trading at the close may bend the line by this share of the largest position.
COSTS = 0.015
# Gains may go with the close to any power between these: -1 for an inverse contract, 2 where an
# exchange rate moves too. Log returns lie in between.
_POWERS = (-1, 2)
# Three closes so near to the open that no rule takes them for a large move. The steps between
# them are unequal, so that rounded prices or sums cannot give the same slope over both.
_SMALL_MOVES = [Scenario(1 + move, later=1) for move in (0.00002, 0.00004, 0.00024)]
# In small moves a position may be twice that in large ones, plus this share of the largest. That
# leaves room for fees. Weights by the bar's own volatility exceed it, yet hardly bend the line.
_SHRINKAGE = 0.25
# Closes between the open and either end of the swing.
_HALF_DOWN, _HALF_UP = Scenario(0.88, later=-1), Scenario(1.12, later=1)
# A line is straight where it bends by less than this share of what costs may explain.
_STRAIGHT = 1 / 30
# Where no column is a price, the usual gain is taken to come from a move of this size.
_USUAL_MOVE = 0.01


@dataclass(frozen=True)
class _Line:
    """One curve's value at the cut bar, by scenario."""

    reruns: Reruns
    name: str

    def __getitem__(self, scenario: Scenario) -> float:
        curve = self.reruns[scenario].curves.get(self.name)
        return np.nan if curve is None else float(curve[self.reruns.cut.bar])

    @property
    def held(self) -> str:
        return f"the position held during {self.reruns.real.data.show_bar(self.reruns.cut.bar)}"

    @property
    def real(self) -> float:
        return float(self.reruns.real.history.curves[self.name][self.reruns.cut.bar])

    @property
    def without_gain(self) -> float:
        """The value if the bar brings nothing."""
        if self.name not in self.reruns.real.history.totals:
            return 0.0
        before = self.reruns.real.history.curves[self.name][: self.reruns.cut.bar]
        return float(np.append(0.0, before[np.isfinite(before)])[-1])

    @property
    def position(self) -> float:
        """What a fixed position would have to be worth to lead from one end to the other."""
        return (self[UP] - self[DOWN]) / (2 * SWING)

    @property
    def largest_position(self) -> float:
        real = self.reruns.real
        largest = real.largest_positions[self.name]
        if real.history.is_solvent(self.name):
            largest *= self.real
        return max(largest, abs(self.position))

    @property
    def allowance(self) -> float:
        return COSTS * self.largest_position + NOISE * abs(self.real)

    def bend(self, scenario: Scenario) -> float:
        """How far the value lies above those that a fixed position can give; negative if below."""
        low, high = self[DOWN], self[UP]
        closes = np.array([DOWN.close, scenario.close, UP.close])
        expected = [low + (high - low) * _share(closes**power) for power in _POWERS]
        if min(low, high) > 0:  # Log returns with leverage, compounded.
            expected.append(low * (high / low) ** _share(np.log(closes)))
        return self[scenario] - float(np.clip(self[scenario], min(expected), max(expected)))

    def slope(self, one: Scenario, other: Scenario) -> float:
        return (self[other] - self[one]) / (other.close - one.close)

    def describe(self, *scenarios: Scenario) -> str:
        values = ", ".join(
            f"{show_number(self[s])} at {100 * (s.close - 1):+.3g}%" for s in scenarios
        )
        return f"{self.name} is {values}, {NO_FIXED_POSITION}"


def described_curve(finding: str, history: History) -> str | None:
    """The one of which `_Line.describe` has spoken there, if any."""
    return next((name for name in history.curves if f": {name} is " in finding), None)


def positions_that_peek(reruns: Reruns) -> Iterator[str]:
    for line in _lines(reruns):
        if reruns.cut.keeps_open:
            if scenario := _bent_at(line) or _smaller_at_both_ends(line):
                yield _follows_its_bar(line, scenario)
        elif _gains_from_the_gap(line):
            values = line.describe(DOWN, SLIGHTLY_UP, UP)
            yield f"{line.held} earns the gap before that bar, yet depends on the bar: {values}"


def positions_that_peek_in_small_moves(reruns: Reruns) -> Iterator[str]:
    for line in _lines(reruns):
        if scenario := _other_in_small_moves(line):
            yield _follows_its_bar(line, scenario)


def _lines(reruns: Reruns) -> Iterator[_Line]:
    """Those that this rule can judge."""
    for name in reruns.real.history.curves:
        line = _Line(reruns, name)
        is_known = np.isfinite([line.real, line[UP], line[DOWN]]).all()
        if is_known and not _is_ruined(line) and not _fills_other_orders(reruns):
            yield line


def _follows_its_bar(line: _Line, scenario: Scenario) -> str:
    what = "close, range or volume" if line.reruns.real.has_market_orders else "close"
    return f"{line.held} follows that bar's {what}: {line.describe(DOWN, scenario, UP)}"


def largest_positions(history: History, data: Data, capital: float) -> dict[str, float]:
    """By curve: its gain over the market's move, at its largest among the market's larger moves.

    For an equity that stays above zero, this is a multiple of the equity.
    """
    largest = {}
    for name, curve in history.curves.items():
        (bars, gains), is_solvent = history.gains(name), history.is_solvent(name)
        gains = np.abs(gains / curve[bars[:-1]] if is_solvent else gains)
        whole_account = capital if name in history.totals and not is_solvent else 1.0
        if data.tradable:
            moves = _market_moves(data, bars)
            is_large = (moves > 0) & (moves >= (np.quantile(moves, 0.75) if len(moves) else 0))
            found = float(np.max(gains[is_large] / moves[is_large], initial=0))
        else:
            found = float(np.median(gains[gains > 0])) / _USUAL_MOVE if gains.any() else 0.0
        largest[name] = found or whole_account
    return largest


def _market_moves(data: Data, bars: Bars) -> Floats:
    """How far the instruments moved on average, from each of these bars to the next."""
    moves = data.sizes_of_moves(bars)
    is_known = np.isfinite(moves)
    return np.asarray(np.where(is_known, moves, 0).sum(axis=0) / is_known.sum(axis=0).clip(1))


def _bent_at(line: _Line) -> Scenario | None:
    has_market_orders = line.reruns.real.has_market_orders
    for scenario in (SLIGHTLY_UP, QUIET) if has_market_orders else (SLIGHTLY_UP,):
        if abs(line.bend(scenario)) > line.allowance:
            return scenario if has_market_orders or not _is_out_either_way(line) else None
    return None


def _is_out_either_way(line: _Line) -> bool:
    """As where an engine guesses from the close whether its stop or its target came first."""
    pairs = (UP, SLIGHTLY_UP), (DOWN, SLIGHTLY_DOWN)
    return all(abs(line[far] - line[near]) <= line.allowance for far, near in pairs)


def _smaller_at_both_ends(line: _Line) -> Scenario | None:
    """Weights that shrink in a large move, but add up to 1, bend the line no more than costs do.

    Costs are bounded, though, and so cannot make its middle much steeper than both of its ends.
    """
    if _is_straight(line):
        return None
    side = np.sign(line.position)
    ends = max(side * line.slope(DOWN, _HALF_DOWN), side * line.slope(_HALF_UP, UP))
    excess = (side * line.slope(_HALF_DOWN, _HALF_UP) - ends) * (_HALF_UP.close - _HALF_DOWN.close)
    is_peek = excess > line.allowance
    return _HALF_UP if is_peek and not _is_out_either_way(line) else None


def _is_straight(line: _Line) -> bool:
    """Against the close or its logarithm. That spares most honest cuts two runs."""
    low, high, closes = line[DOWN], line[UP], np.array([DOWN.close, SLIGHTLY_UP.close, UP.close])
    expected = [low + (high - low) * _share(each) for each in (closes, np.log(closes))]
    return any(abs(line[SLIGHTLY_UP] - each) <= _STRAIGHT * line.allowance for each in expected)


def _other_in_small_moves(line: _Line) -> Scenario | None:
    """A position that goes by the size of the move or of the range leaves the line straight."""
    small, margin = _small_slope(line, _SMALL_MOVES), _SHRINKAGE * line.largest_position
    # The fee for a trade at the close adds to the slope if the trade's size goes by that close.
    if abs(small) > 2 * abs(line.position) + margin:
        return _SMALL_MOVES[-1]
    if line.reruns.real.has_market_orders and abs(small - line.position) > margin:
        # The same closes in a wide bar would show the same fee, and the same rounding.
        wide = _small_slope(line, [each._replace(is_wide=True) for each in _SMALL_MOVES])
        if abs(wide - small) > margin > 2 * abs(wide - line.position):
            return _SMALL_MOVES[-1]
    return None


def _small_slope(line: _Line, moves: list[Scenario]) -> float:
    """NaN where a fee or rounding has come in between."""
    first, second = line.slope(*moves[:2]), line.slope(*moves[1:])
    return first if abs(first - second) <= 0.1 * abs(first) else np.nan


def _gains_from_the_gap(line: _Line) -> bool:
    """The whole bar lies at its close, so only what was held before it can gain."""
    reruns = line.reruns
    if any(reruns[scenario].fills_at(reruns.cut.bar) for scenario in (UP, DOWN)):
        return False  # Orders may act on the open, and slip by any amount.
    if not line.bend(SLIGHTLY_UP) < -line.allowance:
        return False
    if reruns.real.has_market_orders:
        return True
    # A partial fill goes by the bar's volume too, but something of it is there to lose.
    if min(line[UP], line[DOWN]) < line.without_gain - line.allowance / 5:
        return False
    # A stop that is filled at its own price, gap or not, looks the same. A wide bar would hit it.
    wide = _Line(reruns.keeping_the_open(), line.name)
    return abs(wide[UP] - line.real) > abs(line[UP] - line[DOWN]) / 2


def _is_ruined(line: _Line) -> bool:
    """Engines stop at an equity of zero, which bends the line."""
    return line.reruns.real.history.is_solvent(line.name) and min(line[UP], line[DOWN]) <= 0


def _fills_other_orders(reruns: Reruns) -> bool:
    """Whether the report lists different fills before the close. Rule 2 judges those."""
    timing, bar = reruns.real.timing, reruns.cut.bar
    up, down = (
        {
            (decision, fill.price)
            for decision, fill in run.fills_at(bar).items()
            if timing.is_long_before_close(decision, run)
        }
        for run in (reruns[UP], reruns[DOWN])
    )
    return up != down


def _share(points: Floats) -> float:
    """How far the middle one of three points lies on the way from the first to the last."""
    return float((points[1] - points[0]) / (points[2] - points[0]))
