"""Further instruments. Each mixes the main instrument's path with an independent one like it."""

import math
from dataclasses import replace

import numpy as np

from pytest_wickra.data.candles import COLUMNS, Candles
from pytest_wickra.market.events import Columns
from pytest_wickra.market.manifest import (
    MAX_MEAN_REVERSION,
    Member,
    SimulationManifest,
    books_per_bar,
)
from pytest_wickra.market.portable import FLOOR_TICKS, Channel, Draws, Grid, exp, log
from pytest_wickra.market.prices import PricePath, Steps
from pytest_wickra.market.trading import BarBuilder, SimulatedTrades


class MemberMarkets:
    def __init__(self, manifest: SimulationManifest) -> None:
        self._bar_seconds = manifest.bar_seconds
        self._symbols = np.array([member.symbol for member in manifest.members], dtype=object)
        self._markets = [
            _MemberMarket(manifest, member, position)
            for position, member in enumerate(manifest.members)
        ]

    def advance(self, end_ms: int, main: Steps) -> Columns:
        """The bars that have closed by `end_ms`: by time, then in the manifest's order."""
        series = [market.advance(end_ms, main) for market in self._markets]
        bars = {
            name: np.column_stack([getattr(candles, name) for candles in series]).ravel()
            for name in COLUMNS
        }
        return {
            "timestamp_ms": (bars["time"] + self._bar_seconds) * 1000,
            "symbol": np.tile(self._symbols, len(series[0])),
            **bars,
        }


class _MemberMarket:
    """It has no book, and trades once at each of the main instrument's updates, at its mid."""

    def __init__(self, main: SimulationManifest, member: Member, position: int) -> None:
        self._main, self._member = main, member
        # With the same volatility, jumps and regimes, the weights of the mix are the correlation.
        twin = replace(
            main,
            seed=Draws(main.seed, Channel.MEMBER, position).seed(),
            drift=0.0,
            regimes=tuple(replace(regime, drift=0.0) for regime in main.regimes),
            mean_reversion=min(main.mean_reversion + member.mean_reversion, MAX_MEAN_REVERSION),
            perpetual=None,
            members=(),
        )
        self._path = PricePath(twin)
        self._sizes = Draws(twin.seed, Channel.TRADE_SIZE)
        self._bars = BarBuilder(twin)
        self._grid = Grid.of(main.tick_size)

    def advance(self, end_ms: int, main: Steps) -> Candles:
        manifest, member = self._main, self._member
        own = self._path.advance(main.elapsed_ms, main.factor)
        main_start = self._grid.steps(manifest.initial_mid)
        own_weight = math.sqrt(1 - member.correlation * member.correlation)
        mix = member.correlation * log(main.mid_ticks / main_start)
        mix += own_weight * log(own.mid_ticks / main_start)
        bars = main.elapsed_ms / (manifest.bar_seconds * 1000)
        level = member.volatility_factor * mix + member.drift * bars

        start = self._grid.steps(member.initial_mid or manifest.initial_mid)
        level = np.clip(level, log(FLOOR_TICKS / start), log(self._grid.ceiling / start))
        ticks = np.rint(start * exp(level)).astype(np.int64)
        typical = manifest.trade_intensity_base * manifest.mean_trade_lots / books_per_bar(manifest)
        lots = np.rint(typical * own.activity * self._sizes.exponential(len(ticks)))
        trades = SimulatedTrades(main.elapsed_ms, ticks, lots.astype(np.int64), own.shock > 0)
        return self._bars.close_until(end_ms, trades)
