"""The mid price: geometric Brownian motion with regimes, jumps, clustering and mean reversion."""

import math
from dataclasses import dataclass

import numpy as np

from pytest_wickra.market.manifest import MAX_ACTIVITY, Regime, SimulationManifest, books_per_bar
from pytest_wickra.market.portable import (
    FLOOR_TICKS,
    Channel,
    Draws,
    Floats,
    Grid,
    Ints,
    bounded_sum,
    exp,
    fading_sum,
    log,
    running_sum,
)

# The short memory of volatility is this many times shorter than the long one.
_MEMORY_RATIO = 50
# The long one's share of the variance. With more, tails would hardly thin over longer periods.
_LONG_SHARE = 0.35


@dataclass(frozen=True)
class Steps:
    """The state of the market at each book update."""

    elapsed_ms: Ints
    mid_ticks: Floats
    # How busy the market is; 1 is normal.
    activity: Floats
    # The standard normal draw that moves the mid before the next update.
    shock: Floats
    # What regimes and clustering multiply the volatility by.
    factor: Floats


class PricePath:
    def __init__(self, manifest: SimulationManifest) -> None:
        self._manifest = manifest
        self._shocks = Draws(manifest.seed, Channel.PRICE)
        self._jumps = Draws(manifest.seed, Channel.JUMP)
        self._jump_sizes = Draws(manifest.seed, Channel.JUMP_SIZE)
        self._clustering = _Clustering(manifest)

        regimes = manifest.regimes or (Regime(bars=1),)
        self._regime_ends = np.cumsum([regime.bars for regime in regimes], dtype=np.int64)
        self._factors = np.array([regime.volatility_factor for regime in regimes])
        steps = books_per_bar(manifest)
        self._drifts = np.array([(manifest.drift + regime.drift) / steps for regime in regimes])
        self._deviation = manifest.volatility / math.sqrt(steps) / self._clustering.typical_factor
        self._keep = float(exp(-manifest.mean_reversion / steps))

        grid = Grid.of(manifest.tick_size)
        self._initial_ticks = grid.steps(manifest.initial_mid)
        self._floor = float(log(FLOOR_TICKS / self._initial_ticks))
        self._ceiling = float(log(grid.ceiling / self._initial_ticks))
        # Logarithms relative to the initial mid: of the mid, and of where drift alone leads.
        self._level = self._trend = 0.0

    def advance(self, elapsed_ms: Ints, factor: Floats | None = None) -> Steps:
        """With the `factor` of another path, this one is calm and wild when that one is."""
        bar = elapsed_ms // (self._manifest.bar_seconds * 1000)
        regime = np.searchsorted(self._regime_ends, bar % self._regime_ends[-1], side="right")
        shock = self._shocks.normal(len(elapsed_ms))
        if factor is None:
            factor = self._factors[regime] * self._clustering.advance(shock)
        drift = self._drifts[regime]
        trend = running_sum(self._trend, drift)

        moves = drift + self._deviation * factor * shock + (1 - self._keep) * trend[:-1]
        self._add_jumps(moves, elapsed_ms, bar)
        levels = bounded_sum(self._level, moves, self._keep, self._floor, self._ceiling)
        self._level, self._trend = levels[-1], trend[-1]
        mid_ticks = self._initial_ticks * exp(levels[:-1])
        return Steps(elapsed_ms, mid_ticks, np.minimum(factor, MAX_ACTIVITY), shock, factor)

    def _add_jumps(self, moves: Floats, elapsed_ms: Ints, bar: Ints) -> None:
        """A jump joins the last move of a bar, so that the next one opens with a gap."""
        manifest = self._manifest
        next_bar = (elapsed_ms + manifest.book_update_interval_ms) // (manifest.bar_seconds * 1000)
        closing = np.flatnonzero(next_bar > bar)
        jumping = closing[self._jumps.uniform(len(closing)) < manifest.jump_probability]
        moves[jumping] += manifest.jump_size * self._jump_sizes.normal(len(jumping))


class _Clustering:
    """Log volatility as the sum of two fading memories. Price shocks feed the short one."""

    def __init__(self, manifest: SimulationManifest) -> None:
        self._leverage = manifest.leverage_effect
        self._deviation = manifest.volatility_clustering
        # The root mean square of the factors, by which `volatility` stays what the manifest says.
        self.typical_factor = float(exp(self._deviation * self._deviation))
        steps = manifest.volatility_memory_bars * books_per_bar(manifest)
        self._short = Memory(steps / _MEMORY_RATIO, variance=1 - _LONG_SHARE)
        self._long = Memory(steps, variance=_LONG_SHARE)
        self._short_news = Draws(manifest.seed, Channel.SHORT_VOLATILITY)
        self._long_news = Draws(manifest.seed, Channel.LONG_VOLATILITY)

    def advance(self, shock: Floats) -> Floats:
        """The factor on volatility at each step. It depends on earlier shocks only."""
        if not self._deviation:
            return np.ones(len(shock))
        own_share = math.sqrt(1 - self._leverage * self._leverage)
        news = own_share * self._short_news.normal(len(shock)) - self._leverage * shock
        total = self._short.advance(news) + self._long.advance(self._long_news.normal(len(shock)))
        return exp(self._deviation * total)


class Memory:
    """A sum of standard normal news that fades over some steps and settles at a variance."""

    def __init__(self, steps: float, variance: float) -> None:
        self._keep = float(exp(-1 / steps))
        self._weight = math.sqrt(variance * (1 - self._keep * self._keep))
        self._total = 0.0

    def advance(self, news: Floats) -> Floats:
        """The sum before each piece of news."""
        totals = fading_sum(self._total, self._weight * news, self._keep)
        self._total = totals[-1]
        return totals[:-1]
