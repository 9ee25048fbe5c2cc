"""Data with the same past and another future. Times and rows stay as they are."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from random import Random
from typing import Literal, NamedTuple

import numpy as np

from pytest_wickra.checks.lookahead.columns import Role, is_coded
from pytest_wickra.checks.lookahead.data import Changes, Data, Prices, Series
from pytest_wickra.report.conventions import Floats

# How far the cut bar reaches from its open: far beyond any fee or slippage.
SWING = 0.2
# Later prices leave the range of the whole series by this factor, so that its statistics move.
_LEAP = 1.5
# They also jitter by this much from bar to bar, so that their returns change.
_JITTER = 0.03
# Waves rise or fall for one of these numbers of bars, which favour different parameters.
_WAVE_BARS = (2, 3, 5, 8, 13, 21, 34)
_VOLUME_FACTOR = 5.0
# For how many bars after the cut a signal stays at an extreme.
_BARS_AT_EXTREME = 8


class Cut(NamedTuple):
    """The first bar that is changed."""

    bar: int
    # Whether the cut falls within the bar, just after its open, or else before the bar.
    keeps_open: bool


class Scenario(NamedTuple):
    # Where the cut bar closes, as a multiple of its open.
    close: float
    # Whether later values are high (1) or low (-1).
    later: Literal[1, -1]
    # Whether the cut bar hardly leaves its open.
    is_quiet: bool = False
    # Whether it spans the whole swing even where all orders are market orders.
    is_wide: bool = False
    # After the cut bar, values leap, run in waves or are the real ones; or half of the series end.
    future: Literal["leap", "waves", "real", "ends"] = "leap"


UP = Scenario(1 + SWING, later=1)
DOWN = Scenario(1 - SWING, later=-1)
SLIGHTLY_UP = Scenario(1.03, later=1, future="waves")
SLIGHTLY_DOWN = Scenario(0.97, later=-1)
QUIET = Scenario(1.0, later=-1, is_quiet=True)
DELISTING = Scenario(1.0, later=1, future="ends")


@dataclass(frozen=True)
class Rewrite:
    """Makes the scenarios of one cut.

    Unless all orders are market orders, the cut bar has one volume in all of them, and one high
    and low in all but the quiet one. So the same resting orders are filled, by the same amounts.
    """

    data: Data
    cut: Cut
    has_market_orders: bool

    def changes(self, scenario: Scenario) -> Changes:
        if scenario.future == "ends":
            return self._endings()
        rewritten: dict[Series, Floats] = {}
        for prices in self.data.prices:
            rewritten |= self._prices(prices, scenario)
        rewritten |= {each: self._volumes(each, scenario) for each in self.data.volumes}
        rewritten |= {each: self._signal(each, scenario) for each in self.data.signals}
        for series, values in rewritten.items():
            is_known = np.isfinite(series.values) & np.isfinite(values)
            if scenario.future == "real":
                is_known &= series.bars <= self.cut.bar
            rewritten[series] = np.where(is_known, values, series.values)
        return self.data.as_changes(rewritten.items())

    def _endings(self) -> Changes:
        """Other instruments go missing than really do, which shows a choice of the survivors."""
        return self.data.as_changes(
            (series, np.where(series.bars > self.cut.bar, np.nan, series.values))
            for name in _half_of(self.data.may_end, Random(self.cut.bar))
            for series in self.data.may_end[name]
        )

    @cached_property
    def _resting(self) -> set[str]:
        """The instruments that keep their cut bar, and later go the other way.

        Were all to move alike, their ranks would stay. So at two cuts in three, half of them rest.
        """
        random, resting = Random(self.cut.bar), set[str]()
        if random.random() < 1 / 3:
            return resting
        priced = dict.fromkeys(e.instrument for e in self.data.prices if not e.main.is_intrabar)
        signalled = dict.fromkeys(map(_signal_name, self.data.signals))
        for names in (priced, signalled):
            resting.update(_half_of(names, random))
        # The end of a gap has to move, to show whether the gap was filled from it.
        for series in self.data.resuming.get(self.cut.bar, ()):
            resting -= {series.meaning.instrument, _signal_name(series)}
        return resting

    @cached_property
    def _coins(self) -> Floats:
        """1 or -1 for each bar; the same on every platform."""
        return _coins(self.cut.bar, len(self.data))

    @cached_property
    def _waves(self) -> Floats:
        """For each bar, a height that goes up from 0 and down again in steps of 1."""
        bars = _WAVE_BARS[int(Random(self.cut.bar).random() * len(_WAVE_BARS))]
        since_cut = np.arange(len(self.data), dtype=float) - self.cut.bar
        return np.asarray(bars - np.abs(since_cut % (2 * bars) - bars))

    @cached_property
    def _leaps(self) -> dict[str, dict[int, float]]:
        """By instrument and direction, the factor that takes later prices beyond all real ones."""
        leaps: dict[str, dict[int, float]] = {}
        for prices in self.data.prices:
            values = prices.main.values + _offset(prices)
            is_known = np.isfinite(values)
            later = values[is_known & (prices.main.bars > self.cut.bar)]
            if len(later) and prices.instrument not in leaps:
                highest, lowest = values[is_known].max(), values[is_known].min()
                up, down = highest * _LEAP / later[0], lowest / _LEAP / later[0]
                leaps[prices.instrument] = {1: up, -1: down}
        return leaps

    def _prices(self, prices: Prices, scenario: Scenario) -> dict[Series, Floats]:
        offset, main = _offset(prices), prices.main
        new = {role: series.values + offset for role, series in prices.series.items()}
        rows, is_resting = main.rows_of(self.cut.bar), prices.instrument in self._resting
        # Ticks within the bar can fill resting orders, just as its high and low can.
        fills_orders = main.is_intrabar and self.cut.keeps_open and not self.has_market_orders
        if not is_resting and not fills_orders:
            for role, values in self._cut_bar(new, rows, main.is_intrabar, scenario).items():
                new[role][rows] = values
        later = slice(rows.stop, None)
        way = -scenario.later if is_resting else scenario.later
        if "open" in new and "close" in new:
            body = np.sort([new["open"][later], new["close"][later]], axis=0)
            new["open"][later], new["close"][later] = body[::way]
        leap = self._leaps.get(prices.instrument, {}).get(way, 1.0)
        factor = leap * (1 + way * _JITTER * self._coins[main.bars[later]])
        if scenario.future == "waves":
            factor = (1 + _JITTER * self._waves[main.bars[later]]) ** way
        for role, series in prices.series.items():
            new[role][later] *= factor
            new[role] -= offset
            # Adding and removing the offset must not touch a last bit of what is to stay.
            kept = rows.stop if role == "open" and self._keeps_open(main) else rows.start
            new[role][:kept] = series.values[:kept]
        for role, outermost in (("high", np.fmax), ("low", np.fmin)):
            if role in new:
                within = [
                    new[each][rows.start :] for each in (role, "open", "close") if each in new
                ]
                new[role][rows.start :] = outermost.reduce(within)
        return {series: new[role] for role, series in prices.series.items()}

    def _keeps_open(self, series: Series) -> bool:
        return self.cut.keeps_open and not series.is_intrabar

    def _cut_bar(
        self, real: dict[Role, Floats], rows: slice, is_intrabar: bool, scenario: Scenario
    ) -> dict[Role, Floats]:
        if is_intrabar:
            return {role: values[rows] * scenario.close for role, values in real.items()}
        start = real["open" if "open" in real else "close" if "close" in real else min(real)][rows]
        close = start * scenario.close
        high, low = start * UP.close, start * DOWN.close
        if not self.cut.keeps_open:
            start = high = low = close
        elif scenario.is_quiet:
            # A step to either side, as some engines fill an order only if its price is passed.
            step = np.minimum(_smallest_step(real), start * SWING)
            high, low = start + step, start - step
            close = high if "open" in real else close
        elif self.has_market_orders and not scenario.is_wide:
            high, low = np.maximum(start, close), np.minimum(start, close)
        bar: dict[Role, Floats] = {"open": start, "high": high, "low": low, "close": close}
        return {role: bar[role] for role in real}

    def _volumes(self, series: Series, scenario: Scenario) -> Floats:
        values, rows = series.values.copy(), series.rows_of(self.cut.bar)
        # Partial fills and slippage at the open go by the volume of the whole bar.
        is_kept = self.cut.keeps_open and not self.has_market_orders
        values[rows.stop if is_kept else rows.start :] *= _VOLUME_FACTOR**scenario.later
        return values

    def _signal(self, series: Series, scenario: Scenario) -> Floats:
        values, rows = series.values.copy(), series.rows_of(self.cut.bar)
        lowest, middle, highest = _extremes(values)
        is_resting = _signal_name(series) in self._resting
        way = -scenario.later if is_resting else scenario.later
        soon = slice(rows.start, series.rows_of(self.cut.bar + _BARS_AT_EXTREME).stop)
        # From -1 to 1. In the cut bar it follows the close, as a column of returns has to.
        tilt = np.full(soon.stop - soon.start, float(way))
        tilt[: rows.stop - rows.start] = (scenario.close - 1) / SWING
        if series.is_intrabar:
            tilt *= _coins(self.cut.bar, len(tilt))  # Or buyers and sellers would grow alike.
        if is_coded(series.values):
            tilt = np.where(tilt < 0, -1.0, 1.0)
        values[soon] = np.interp(tilt, [-1, 1], [lowest, highest])
        values[soon.stop :] = (np.maximum if way > 0 else np.minimum)(values[soon.stop :], middle)
        if scenario.future == "waves":
            later, real = slice(rows.stop, None), series.values[rows.stop :]
            is_high = way * np.gradient(self._waves)[series.bars[later]] > 0
            values[later] = np.where(is_high, np.maximum(real, middle), np.minimum(real, middle))
        if is_resting:
            values[rows] = series.values[rows]
        return values


def _signal_name(series: Series) -> str:
    return f"{series.column} of {series.meaning.instrument}"


def _half_of(names: Collection[str], random: Random) -> list[str]:
    return sorted(names, key=lambda _: random.random())[: len(names) // 2]


def _coins(seed: int, count: int) -> Floats:
    return np.where(np.random.PCG64(seed).random_raw(count) >> np.uint64(63), 1.0, -1.0)


def _offset(prices: Prices) -> float:
    """What makes the prices of a spread, or others that reach zero, positive enough to scale."""
    known = np.concatenate(
        [each.values[np.isfinite(each.values)] for each in prices.series.values()]
    )
    return 0.0 if known.min() > 0 else float(np.ptp(known) + 1 - known.min())


def _smallest_step(real: dict[Role, Floats]) -> float:
    """One tick, if the prices lie on a grid."""
    main = real.get("open", next(iter(real.values())))
    steps = np.abs(np.array(list(real.values())) - main)
    steps = steps[steps > 1e-7 * main]
    return float(steps.min() if len(steps) else 1e-6 * np.nanmin(main))


def _extremes(values: Floats) -> tuple[float, float, float]:
    """The lowest, a middle and the highest value that a signal is given."""
    known = np.sort(values[np.isfinite(values)])
    lowest, middle, highest = known[0], known[len(known) // 2], known[-1]
    if lowest < 0 < highest and not is_coded(known):
        # These may be returns, which have to move as far as prices do.
        reach = max(-lowest, highest)
        reach = max(reach, min(SWING, 10 * reach))
        lowest, highest = -reach, reach
    return lowest, middle, highest
