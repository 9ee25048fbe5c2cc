"""Hypothesis strategies for manifests, candle series and wickra-backtest strategy specs."""

from typing import Any

import numpy as np
from hypothesis import strategies as st
from hypothesis.errors import InvalidArgument

from pytest_wickra.data.candles import Candles
from pytest_wickra.market import PRESETS, SimulationManifest
from pytest_wickra.market.portable import Channel, Draws, bounded_sum, exp, log

__all__ = ["candle_series", "manifests", "strategy_specs"]


def _sampled(*values: Any) -> st.SearchStrategy[Any]:
    return st.sampled_from(values)


def _record(**members: st.SearchStrategy[Any]) -> st.SearchStrategy[dict[str, Any]]:
    return st.fixed_dictionaries(members)


def _some_of(**members: st.SearchStrategy[Any]) -> st.SearchStrategy[dict[str, Any]]:
    return st.fixed_dictionaries({}, optional=members)


_SEEDS = st.integers(0, 2**64 - 1)
_REGIME = _record(
    bars=st.integers(1, 10), drift=st.floats(-0.02, 0.02), volatility_factor=_sampled(1, 0, 0.5, 4)
)
_PERPETUAL = _some_of(
    funding_interval_seconds=_sampled(300, 1, 7, 3600),
    funding_rate=st.floats(-0.01, 0.01),
    premium_volatility=st.floats(0, 0.1),
    futures_basis=st.floats(-0.1, 0.1),
    memory_bars=st.floats(1, 100),
    open_interest_lots=st.floats(10, 1e9),
    liquidation_intensity=st.floats(0, 100),
)
_MEMBER = st.fixed_dictionaries(
    {"symbol": _sampled("ETHUSDT", "GBP/USD", "東証"), "correlation": st.floats(-1, 1)},
    optional={
        "volatility_factor": st.floats(0, 4),
        "drift": st.floats(-0.01, 0.01),
        "mean_reversion": st.floats(0, 2),
    },
)
_MARKET_CHANGES = _some_of(
    start_time=st.integers(0, 4_000_000_000),
    lot_size=_sampled(1.0, 100.0, 0.25, 0.001, 1e-8),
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
_PRICE_LEVELS = _sampled((100.0, 0.01), (1.0, 0.01), (4500.1, 0.25), (7e4, 5.0), (3e-5, 1e-9))

_Json = dict[str, Any]


@st.composite
def manifests(draw: st.DrawFn, *, min_bars: int = 1, max_bars: int = 30) -> SimulationManifest:
    """Presets with any of their fields changed. A bar has some tens of events."""
    _check_bounds("bars", min_bars, max_bars, least=1)
    bar_seconds = draw(_sampled(60, 1, 7, 3600, 86_400))
    bar_ms = bar_seconds * 1000
    dividing = _sampled(4, 1, 10).map(lambda updates: bar_ms // updates)
    fields = draw(_MARKET_CHANGES)
    if draw(st.booleans()):
        fields["initial_mid"], fields["tick_size"] = draw(_PRICE_LEVELS)
    return SimulationManifest.from_preset(
        draw(_sampled(*PRESETS)),
        symbol=draw(_sampled("BTCUSDT", "EUR/USD", "日経225")),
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
    moves *= draw(_sampled(0.005, 0.001, 0.02, 0.05))
    moves[:, 0] *= draw(_sampled(0, 0.3, 3))
    chance = Draws(seed, Channel.JUMP).uniform(3 * size).reshape(size, 3)
    is_flat, is_untraded, is_late = (chance < draw(_sampled(0, 0.02, 0.2))).T
    moves[is_flat, 1:] = 0

    low, high = float(log(min_price)), float(log(max_price))
    start = low + (high - low) * draw(_sampled(*(n % 101 for n in range(50, 151)))) / 100
    prices = exp(bounded_sum(start, moves.ravel(), 1, low, high)[1:])
    if digits := draw(_sampled(5, 3, 8, None)):
        # Rounded as real quotes are, which makes ties.
        prices = np.array([float(f"{price:.{digits}g}") for price in prices.tolist()])
    prices = np.clip(prices, min_price, max_price).reshape(size, 4)

    volume = np.ceil(Draws(seed, Channel.TRADE_SIZE).exponential(size) * 1e5) / 100
    bars_on = np.cumsum(1 + 2 * is_late, dtype=np.int64)
    return Candles(
        time=1_704_067_200 + (bars_on - bars_on[0]) * draw(_sampled(60, 3600, 86_400)),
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


_PERIOD = st.integers(2, 12)
_PRICE = _record(price=_sampled("close", "open", "high", "low", "hlc3", "ohlc4"))
_COMPARISONS = ("cross_above", "cross_below", "gt", "lt", "ge", "le")
_PERCENT = _sampled(2.0, 0.25, 1.0, 5.0)
_SIZINGS = st.one_of(
    _record(type=st.just("fixed_fraction"), fraction=_sampled(0.95, 0.1, 0.5, 1.0, 2.0)),
    _record(type=st.just("fixed_qty"), qty=_sampled(1.0, 0.5, 25.0)),
    _record(type=st.just("fixed_cash"), cash=_sampled(1000.0, 250.0, 9000.0)),
    _record(type=st.just("vol_target"), target_vol=_sampled(0.01, 0.002, 0.05), lookback=_PERIOD),
    _record(type=st.just("risk_per_trade"), risk_pct=_sampled(1.0, 0.25, 3.0)),
)
_COSTS = _some_of(
    taker_bps=_sampled(5.0, 0.0, 25.0),
    maker_bps=_sampled(2.0, 0.0, 10.0),
    slippage=_record(type=st.just("fixed_bps"), bps=_sampled(2.0, 15.0))
    | _record(type=st.just("volume_impact"), coef=_sampled(0.001, 0.05)),
)
_RISK = _some_of(
    stop_loss_pct=_PERCENT,
    take_profit_pct=_PERCENT,
    trailing_stop_pct=_PERCENT,
    max_leverage=_sampled(1.0, 2.0, 10.0),
    max_position_pct=_sampled(50.0, 10.0, 100.0),
    liquidation=st.booleans(),
)


@st.composite
def strategy_specs(draw: st.DrawFn) -> _Json:
    """Valid wickra-backtest specs that need candles alone and no platform math.

    Rules compare like with like, so most specs trade within 100 bars at any level of price.
    """
    rules = _Rules(draw)
    spec: _Json = {"symbol": "TEST", "timeframe": "1h", "indicators": rules.indicators}
    spec |= {"entry": rules.entry(), "exit": rules.exit()}
    if draw(st.booleans()):
        spec["short_entry"] = rules.entry()
        if draw(st.booleans()):
            spec["short_exit"] = rules.exit()
    spec["sizing"] = draw(_SIZINGS)
    spec |= draw(_some_of(costs=_COSTS, risk=_RISK, execution=_executions(), warmup=_PERIOD))
    if spec["sizing"]["type"] == "risk_per_trade":
        spec["risk"] = {"stop_loss_pct": draw(_PERCENT), **spec.get("risk", {})}
    return spec


@st.composite
def _executions(draw: st.DrawFn) -> _Json:
    order_type = draw(_sampled("market", "limit", "stop", "stop_limit"))
    execution: _Json = {"order_type": order_type}
    for kind in ("limit", "stop"):
        if kind in order_type:
            execution[f"{kind}_offset_pct"] = draw(_sampled(0.0, -0.1, 0.1, -0.5, 0.5))
    if order_type == "market" and draw(st.booleans()):
        execution["fill_timing"] = "close"
    else:
        execution |= draw(
            _some_of(fill_timing=st.just("next_open"), latency_bars=_sampled(1, 0, 3))
        )
    if draw(st.booleans()):
        execution |= {"partial_fills": True, "max_participation": draw(_sampled(0.1, 0.01, 1.0))}
    return execution


class _Rules:
    """Draws conditions, and declares each indicator as a condition comes to use it."""

    def __init__(self, draw: st.DrawFn) -> None:
        self._draw = draw
        self.indicators: _Json = {}

    def entry(self) -> _Json:
        signal = self._signal()
        match self._pick("plain", "any", "not", "all", "flat"):
            case "any":
                return {"any": [signal, self._signal()]}
            case "not":
                return {"not": signal}
            case "all":
                return {"all": [signal, {"ne": [{"price": "close"}, {"price": "open"}]}]}
            case "flat":
                return {"all": [{"in_position": False}, signal]}
        return signal

    def exit(self) -> _Json:
        age = {"bars_since_entry": {self._pick("ge", "gt", "eq"): self._pick(3, 1, 8)}}
        young = {"bars_since_entry": {self._pick("lt", "le"): 2}}
        match self._pick("plain", "age", "either", "held", "tie"):
            case "age":
                return age
            case "either":
                return {"any": [self._signal(), age]}
            case "held":
                return {"all": [{"in_position": True}, {"not": young}, self._signal()]}
            case "tie":
                return {"any": [{"eq": [{"price": "close"}, {"price": "low"}]}, age]}
        return self._signal()

    def _signal(self) -> _Json:
        comparison = self._pick(*_COMPARISONS)
        match self._pick("price", "oscillator", "slope", "between", "momentum", "volume"):
            case "price":
                return {comparison: [self._draw(_PRICE), self._price_line()]}
            case "oscillator":
                return {comparison: [self._oscillator(), self._pick(50.0, 40.0, 60.0)]}
            case "slope":
                return {self._pick("rising", "falling"): [self._price_line(), self._pick(1, 3)]}
            case "between":
                return {"between": [self._oscillator(), *self._pick((30.0, 70.0), (50.0, 100.0))]}
            case "momentum":
                return {comparison: self._momentum()}
        return {comparison: [{"price": "volume"}, {"prev": [{"price": "volume"}, 1]}]}

    def _price_line(self) -> Any:
        """An operand that follows the price."""
        match self._pick("average", "earlier", "band", "scaled", "offset"):
            case "earlier":
                return {"prev": [self._draw(_PRICE), self._pick(1, 2, 5)]}
            case "band":
                field = self._pick("upper", "middle", "lower")
                return f"{self._declare('Bollinger', self._draw(st.integers(5, 20)), 1.0)}.{field}"
            case "scaled":
                return {self._pick("mul", "div"): [self._average(), 1.001]}
            case "offset":
                part_of_range = {"mul": [self._declare("Atr", self._draw(_PERIOD)), 0.25]}
                return {self._pick("add", "sub"): [self._average(), part_of_range]}
        return self._average()

    def _average(self) -> str:
        return self._declare(self._pick("Sma", "Ema", "Wma"), self._draw(_PERIOD))

    def _oscillator(self) -> str:
        """An operand from 0 to 100."""
        kind, period = self._pick("Rsi", "Mfi", "Stochastic"), self._draw(_PERIOD)
        if kind == "Stochastic":
            return f"{self._declare(kind, period, 3)}.{self._pick('k', 'd')}"
        return self._declare(kind, period)

    def _momentum(self) -> list[Any]:
        period = self._draw(_PERIOD)
        if self._draw(st.booleans()):
            macd = self._declare("Macd", period, 2 * period, 4)
            return [f"{macd}.macd", f"{macd}.signal"]
        return [self._declare(self._pick("Roc", "Mom"), period), 0.0]

    def _declare(self, kind: str, *params: float) -> str:
        name = f"{kind.lower()}{params[0]}"
        self.indicators[name] = {"type": kind, "params": list(params)}
        return name

    def _pick(self, *values: Any) -> Any:
        return self._draw(_sampled(*values))
