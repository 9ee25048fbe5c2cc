"""Hypothesis strategies for manifests, candle series and wickra-backtest strategy specs."""

import numpy as np
from hypothesis import strategies as st
from hypothesis.errors import InvalidArgument

from pytest_wickra.candles import Candles
from pytest_wickra.market import PRESETS, SimulationManifest
from pytest_wickra.market.portable import Channel, Draws, bounded_sum, exp, log
from pytest_wickra.support.sampling import record, sampled, some_of
from pytest_wickra.wickra.random_strategies import strategy_specs

__all__ = ["candle_series", "manifests", "strategy_specs"]

_SEEDS = st.integers(0, 2**64 - 1)


_REGIME = record(
    bars=st.integers(1, 10), drift=st.floats(-0.02, 0.02), volatility_factor=sampled(1, 0, 0.5, 4)
)
_PERPETUAL = some_of(
    funding_interval_seconds=sampled(300, 1, 7, 3600),
    funding_rate=st.floats(-0.01, 0.01),
    premium_volatility=st.floats(0, 0.1),
    futures_basis=st.floats(-0.1, 0.1),
    memory_bars=st.floats(1, 100),
    open_interest_lots=st.floats(10, 1e9),
    liquidation_intensity=st.floats(0, 100),
)
_MEMBER = st.fixed_dictionaries(
    {"symbol": sampled("ETHUSDT", "GBP/USD", "東証"), "correlation": st.floats(-1, 1)},
    optional={
        "volatility_factor": st.floats(0, 4),
        "drift": st.floats(-0.01, 0.01),
        "mean_reversion": st.floats(0, 2),
    },
)
_MARKET_CHANGES = some_of(
    start_time=st.integers(0, 4_000_000_000),
    lot_size=sampled(1.0, 100.0, 0.25, 0.001, 1e-8),
    initial_spread_bps=st.floats(0, 200),
    book_depth=st.integers(1, 12),
    volatility=st.floats(0, 0.05),
    drift=st.floats(-0.01, 0.01),
    mean_reversion=st.floats(0, 2),
    volatility_clustering=st.floats(0, 1),
    volatility_memory_bars=st.floats(1, 500),
    leverage_effect=st.floats(-1, 1),
    jump_probability=st.floats(0, 1),
    jump_size=st.floats(0, 0.1),
    regimes=st.lists(_REGIME, max_size=3),
    trade_intensity_base=st.floats(0, 40),
    mean_trade_lots=st.floats(1, 10_000),
    burst_probability=st.floats(0, 0.3),
    burst_intensity_factor=st.floats(1, 8),
    perpetual=_PERPETUAL,
    members=st.lists(_MEMBER, max_size=3, unique_by=lambda member: member["symbol"]),
)
_PRICE_LEVELS = sampled((100.0, 0.01), (1.0, 0.01), (4500.1, 0.25), (7e4, 5.0), (3e-5, 1e-9))


@st.composite
def manifests(draw: st.DrawFn, *, min_bars: int = 1, max_bars: int = 30) -> SimulationManifest:
    """Presets with any of their fields changed. A bar has some tens of events."""
    _check_bounds("bars", min_bars, max_bars, least=1)
    bar_seconds = draw(sampled(60, 1, 7, 3600, 86_400))
    bar_ms = bar_seconds * 1000
    dividing = sampled(4, 1, 10).map(lambda updates: bar_ms // updates)
    fields = draw(_MARKET_CHANGES)
    if draw(st.booleans()):
        fields["initial_mid"], fields["tick_size"] = draw(_PRICE_LEVELS)
    return SimulationManifest.from_preset(
        draw(sampled(*PRESETS)),
        symbol=draw(sampled("BTCUSDT", "EUR/USD", "日経225")),
        seed=draw(_SEEDS),
        duration_seconds=draw(st.integers(min_bars, max_bars)) * bar_seconds
        + draw(st.integers(0, bar_seconds - 1)),
        bar_seconds=bar_seconds,
        book_update_interval_ms=draw(dividing | st.integers(bar_ms // 12, bar_ms)),
        **fields,
    )


@st.composite
def candle_series(
    draw: st.DrawFn,
    *,
    min_size: int = 1,
    max_size: int = 300,
    min_price: float = 0.01,
    max_price: float = 100_000.0,
) -> Candles:
    """Valid candles in rising Unix seconds; some have gaps, flat bars, ties or no volume.

    A series is a seeded random walk, so it can be of any length, and shrinks towards its start.
    """
    _check_bounds("size", min_size, max_size, least=1)
    _check_bounds("price", min_price, max_price, least=1e-300)
    size = draw(st.integers(min_size, max_size))
    seed = draw(_SEEDS)
    # Each bar goes through four moves: to its open, to two prices within it, to its close.
    moves = Draws(seed, Channel.PRICE).normal(4 * size).reshape(size, 4)
    moves *= draw(sampled(0.005, 0.001, 0.02, 0.05))
    moves[:, 0] *= draw(sampled(0, 0.3, 3))
    chance = Draws(seed, Channel.JUMP).uniform(3 * size).reshape(size, 3)
    is_flat, is_untraded, is_late = (chance < draw(sampled(0, 0.02, 0.2))).T
    moves[is_flat, 1:] = 0

    low, high = float(log(min_price)), float(log(max_price))
    start = low + (high - low) * draw(sampled(*(n % 101 for n in range(50, 151)))) / 100
    prices = exp(bounded_sum(start, moves.ravel(), 1, low, high)[1:])
    if digits := draw(sampled(5, 3, 8, None)):
        # Rounded as real quotes are, which makes ties.
        prices = np.array([float(f"{price:.{digits}g}") for price in prices.tolist()])
    prices = np.clip(prices, min_price, max_price).reshape(size, 4)

    volume = np.ceil(Draws(seed, Channel.TRADE_SIZE).exponential(size) * 1e5) / 100
    bars_on = np.cumsum(1 + 2 * is_late, dtype=np.int64)
    return Candles(
        time=1_704_067_200 + (bars_on - bars_on[0]) * draw(sampled(60, 3600, 86_400)),
        open=prices[:, 0],
        high=prices.max(axis=1),
        low=prices.min(axis=1),
        close=prices[:, 3],
        volume=volume * ~is_untraded,
    )


def _check_bounds(name: str, low: float, high: float, least: float) -> None:
    if not least <= low <= high <= 1e300:
        raise InvalidArgument(
            f"need {least} <= min_{name} <= max_{name} <= 1e300, not {low!r} and {high!r}"
        )
