"""The account that a report's fills come to, marked at each close, beside the one it states."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pytest_wickra.checks.instrument_bars import find_marks
from pytest_wickra.checks.subject import Subject, require_rising_times, show_bar, show_number
from pytest_wickra.data.candles import Candles
from pytest_wickra.errors import CannotCheck
from pytest_wickra.model import DEFAULT_CAPITAL
from pytest_wickra.report.canonical import RESOLUTION, encode
from pytest_wickra.report.conventions import Floats, is_number, stated_number
from pytest_wickra.report.fills import Fills
from pytest_wickra.report.names import INITIAL_CAPITAL, bare
from pytest_wickra.report.timeline import Bars

# Of the largest sum that the account has held so far.
NOISE = 1e-9
CENT = 0.01


class Replay(NamedTuple):
    equity: Floats
    # How far a correct report may be from it, bar by bar.
    slack: Floats
    # By instrument, the units that are held as each bar is marked.
    held: dict[str, Floats]


@dataclass(frozen=True)
class Account:
    subject: Subject
    # Those that the report lists, or the entries and exits of its trades.
    fills: Fills
    # As reported; NaN at bars that the curve leaves out.
    equity: Floats
    # The bars of each instrument, at the times of the equity.
    marks: dict[str, Candles]
    capital: float
    # Whether the engine's bookkeeping is known in full.
    is_exact: bool

    @classmethod
    def of(cls, subject: Subject, fills: Fills, is_exact: bool) -> "Account":
        equity = subject.view.equity_by_bar
        if subject.inputs.candles is not None:
            require_rising_times(subject.inputs.candles)
        if equity is None or np.isnan(equity).all():
            raise CannotCheck("the report has no equity curve with a point for each bar")
        # From an exact engine, a missing price is a fault like any other.
        if gap := fills.unknown_side() if is_exact else fills.first_gap():
            raise CannotCheck(gap)
        # A list of trades may leave out one that is open, so even an empty list needs prices.
        names = fills.instrument or ([] if subject.view.trades is None else [""])
        marks = find_marks(subject.inputs, names)
        capital = _opening_cash(subject, equity[: fills.bar.min(initial=len(equity))])
        return cls(subject, fills, equity, marks, capital, is_exact)

    def replay(self, units: Floats, fees: Floats, booked: Bars) -> Replay:
        """By fill: what it buys, what it costs besides, and the first bar whose mark has it."""
        order, instruments = np.argsort(booked, kind="stable"), np.array(self.fills.instrument, str)
        so_far = booked[order].searchsorted(np.arange(len(self.equity)), side="right")
        cash = np.cumsum(np.append(self.capital, -(units * self.fills.price + fees)[order]))
        equity, largest = cash[so_far], np.maximum.accumulate(np.abs(cash))[so_far]
        held = {}
        for name, bars in self.marks.items():
            own = np.where(instruments == name, units, 0)
            held[name] = np.cumsum(np.append(0.0, own[order]))[so_far]
            equity += held[name] * bars.close
            largest += np.abs(held[name] * bars.close)
        return Replay(equity, NOISE * largest, held)

    def by_bar(self, amounts: Floats, bars: Bars) -> Floats:
        """Their sums. What falls after the last bar is left out."""
        count = len(self.equity)
        return np.bincount(bars, amounts, minlength=count)[:count].astype(float)

    def gain_to_close(self) -> tuple[Floats, NDArray[np.bool_]]:
        """By fill: its bar's close less its price, and whether the price is nearer the open."""
        at = self.fills.bar.clip(max=len(self.equity) - 1).tolist()
        bars = [
            (self.marks[name], bar) for name, bar in zip(self.fills.instrument, at, strict=True)
        ]
        to_open = np.array([marks.open[bar] for marks, bar in bars]) - self.fills.price
        to_close = np.array([marks.close[bar] for marks, bar in bars]) - self.fills.price
        return to_close, np.abs(to_open) < np.abs(to_close)

    def rounding(self, values: Floats) -> float:
        """An engine may state its sums in cents."""
        cents = values[np.isfinite(values)] / CENT
        is_in_cents = not self.is_exact and np.all(np.abs(cents - np.rint(cents)) < 1e-6)
        return CENT / 2 + RESOLUTION if is_in_cents else RESOLUTION

    def disagrees(self, replayed: Floats, slack: Floats) -> NDArray[np.bool_]:
        """By bar. A replay that is not finite confirms nothing."""
        is_confirmed = np.isfinite(replayed) & (np.abs(self.equity - replayed) <= slack)
        return np.asarray(~is_confirmed & (self.is_exact | ~np.isnan(self.equity)))

    def equity_problem(self, is_wrong: NDArray[np.bool_], replayed: Floats, source: str) -> str:
        bar = int(is_wrong.argmax())
        value, where = self.equity[bar], show_bar(self.subject.view.timeline.times, bar)
        reported = "missing" if np.isnan(value) else show_number(value)
        return (
            f"the equity at {where} is {reported}, but the {source} and the "
            f"close give {show_number(replayed[bar])}{others(is_wrong, 'bars')}"
        )

    @property
    def ends_before_last_fill(self) -> bool:
        return bool(np.isnan(self.equity[self.fills.bar.max(initial=0) :]).all())

    def metric_problems(self, known: Mapping[str, float]) -> Iterator[str]:
        """`known` is what the figures come to: by key for an exact account, else by bare name."""
        for path, name, reported in self.subject.view.metrics():
            recomputed = known.get(name if self.is_exact else bare(name))
            if recomputed is not None and not self._agrees(reported, recomputed):
                stated = encode(reported)[:40].decode(errors="ignore")
                shown = show_number(recomputed) if math.isfinite(recomputed) else "null"
                yield f"{path} is {stated}, but comes to {shown}"

    def _agrees(self, reported: Any, recomputed: float) -> bool:
        if not is_number(reported):
            return not (self.is_exact and math.isfinite(recomputed))
        # Percentages of a curve that was rounded are themselves a little off.
        slack = max(self.rounding(self.equity), self.rounding(np.array([reported], float)))
        return bool(abs(reported - recomputed) <= NOISE * abs(reported) + slack)


def _opening_cash(subject: Subject, before_fills: Floats) -> float:
    """As the report states it; failing that, the case's capital, or the equity before any fill."""
    view, inputs = subject.view, subject.inputs
    if (stated := stated_number(view.report, "starting_cash")) is not None:
        return stated
    idle = before_fills[~np.isnan(before_fills)].tolist()
    if inputs.given_capital is None:
        named = (value for _, name, value in view.metrics() if bare(name) in INITIAL_CAPITAL)
        for cash in (*filter(is_number, named), *idle):
            return float(cash)
        raise CannotCheck("the equity starts with a fill, and the report has no `starting_cash`")
    may_be_unused = inputs.candles is None and inputs.capital == DEFAULT_CAPITAL
    if may_be_unused and idle and not subject.terms.is_exact:
        return float(idle[0])
    return inputs.capital


def stands_still(value: Floats, close: Floats, noise: float = 0.0) -> bool:
    """Whether `value` ever ignores a large move of the close, as that of no position would."""
    moves = np.abs(np.diff(close))
    return bool(np.any((np.abs(np.diff(value)) <= noise) & (moves > moves.sum() / len(close))))


def others(is_wrong: NDArray[np.bool_], what: str) -> str:
    wrong = np.count_nonzero(is_wrong)
    return f" ({wrong:,} {what} disagree)" if wrong > 1 else ""
