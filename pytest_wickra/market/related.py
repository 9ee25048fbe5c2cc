"""What follows the main instrument and moves nothing: its perpetual future, and its members."""

import math
from dataclasses import replace

import numpy as np

from pytest_wickra.data.candles import COLUMNS, Candles
from pytest_wickra.market.events import Columns
from pytest_wickra.market.manifest import (
    MAX_MEAN_REVERSION,
    Perpetual,
    SimulationManifest,
    books_per_bar,
)
from pytest_wickra.market.portable import FLOOR_TICKS, Channel, Draws, Floats, Grid, Ints, exp, log
from pytest_wickra.market.prices import Memory, PricePath, Steps
from pytest_wickra.market.trading import BarBuilder, SimulatedTrades

_RATES = Grid.of(1e-8)
# The share of the premium that the funding rate adds to its mean.
_PREMIUM_IN_RATE = 0.25
# Standard deviations: of the log of open interest, and of the log of longs over shorts.
_INTEREST_DEVIATION = 0.1
_IMBALANCE_DEVIATION = 0.2


class PerpetualMarket:
    """Its state at the end of each bar."""

    def __init__(self, manifest: SimulationManifest, perpetual: Perpetual) -> None:
        self._manifest, self._perpetual = manifest, perpetual
        self._prices = Grid.of(manifest.tick_size)
        self._sizes = Grid.of(manifest.lot_size)
        self._buys, self._sells = BarBuilder(manifest), BarBuilder(manifest)
        self._premium, self._basis, self._interest, self._imbalance = (
            _Wander(Draws(manifest.seed, Channel.PERPETUAL, number), perpetual.memory_bars)
            for number in range(4)
        )
        self._liquidations = Draws(manifest.seed, Channel.LIQUIDATION)

    def advance(self, end_ms: int, trades: SimulatedTrades, candles: Candles) -> Columns:
        """A row for each of the candles, which are those that have closed by `end_ms`."""
        perpetual, bars = self._perpetual, len(candles)
        ends = candles.time + self._manifest.bar_seconds
        interval = perpetual.funding_interval_seconds
        settlements = ends // interval - candles.time // interval

        premium = perpetual.premium_volatility * self._premium.advance(bars)
        basis = perpetual.futures_basis + perpetual.premium_volatility * self._basis.advance(bars)
        rate = _on_grid(_RATES, perpetual.funding_rate + _PREMIUM_IN_RATE * premium)
        index = candles.close * exp(-premium)

        growth = exp(_INTEREST_DEVIATION * self._interest.advance(bars))
        interest = _whole(perpetual.open_interest_lots * growth)
        longs = _whole(interest / (1 + exp(_IMBALANCE_DEVIATION * self._imbalance.advance(bars))))
        shorts = interest - longs
        luck = perpetual.liquidation_intensity * self._liquidations.uniform_pairs(bars) * 2
        fall, rise = 1 - candles.low / candles.open, 1 - candles.open / candles.high

        buys = replace(trades, lots=trades.lots * trades.is_buy)
        sells = replace(trades, lots=trades.lots * ~trades.is_buy)
        return {
            # The bar's last millisecond, so that the row belongs to the bar that it sums up.
            "timestamp_ms": ends * 1000 - 1,
            "funding_rate": _RATES.values(rate),
            "settled_rate": _RATES.values(rate * settlements),
            "mark_price": candles.close,
            "index_price": self._price(index),
            "futures_price": self._price(index * exp(basis)),
            "open_interest": self._sizes.values(interest),
            "long_size": self._sizes.values(longs),
            "short_size": self._sizes.values(shorts),
            "taker_buy_volume": self._buys.close_until(end_ms, buys).volume,
            "taker_sell_volume": self._sells.close_until(end_ms, sells).volume,
            "long_liquidation": self._share(longs, fall * luck[:, 0]),
            "short_liquidation": self._share(shorts, rise * luck[:, 1]),
        }

    def _price(self, value: Floats) -> Floats:
        return self._prices.values(_on_grid(self._prices, value))

    def _share(self, lots: Ints, share: Floats) -> Floats:
        return self._sizes.values(_whole(np.minimum(share, 1.0) * lots.astype(np.float64)))


class _Wander:
    """A value for each bar that strays from 0 and returns, with a standard deviation of 1."""

    def __init__(self, draws: Draws, memory_bars: float) -> None:
        self._draws, self._memory = draws, Memory(memory_bars, variance=1)

    def advance(self, bars: int) -> Floats:
        return self._memory.advance(self._draws.normal(bars))


def _on_grid(grid: Grid, values: Floats) -> Ints:
    return _whole(values * float(grid.scale) / float(grid.units))


def _whole(values: Floats) -> Ints:
    return np.rint(values).astype(np.int64)


class MemberMarket:
    """A further instrument, which mixes the main one's path with an independent one like it.

    It has no book, and trades once at each of the main instrument's updates, at its mid.
    """

    def __init__(self, main: SimulationManifest, position: int) -> None:
        member = main.members[position]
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


def member_bars(manifest: SimulationManifest, series: list[Candles]) -> Columns:
    """Each member's bars as events: by time, then in the manifest's order."""
    symbols = np.array([member.symbol for member in manifest.members], dtype=object)
    bars = {
        name: np.column_stack([getattr(candles, name) for candles in series]).ravel()
        for name in COLUMNS
    }
    closed_ms = (bars["time"] + manifest.bar_seconds) * 1000
    return {"timestamp_ms": closed_ms, "symbol": np.tile(symbols, len(series[0])), **bars}
