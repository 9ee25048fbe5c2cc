"""Strategies that people trade, each in every simulated market."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from scripts.corpus.draft import (
    CLOSE,
    COMPACT,
    LOW,
    NEVER,
    VOLUME,
    Draft,
    Json,
    held_for,
    indicator,
    prev,
    strategy,
)
from scripts.corpus.markets import MARKETS

_COSTS = {"maker_bps": 2, "taker_bps": 5, "slippage": {"type": "fixed_bps", "bps": 1}}


class Family(NamedTuple):
    # Completes "Pins ...".
    phrase: str
    strategy: Json


def _family(phrase: str, **parts: Any) -> Family:
    return Family(phrase, strategy(**{"costs": _COSTS} | parts))


FAMILIES = {
    "trend-ema-cross": _family(
        "a 12/26 EMA crossover, long only",
        indicators={"fast": indicator("Ema", 12), "slow": indicator("Ema", 26)},
        entry={"cross_above": ["fast", "slow"]},
        exit={"cross_below": ["fast", "slow"]},
    ),
    "trend-adx": _family(
        "directional movement traded both ways while ADX is above 20",
        indicators={"dmi": indicator("Adx", 14)},
        entry={"all": [{"gt": ["dmi.plus_di", "dmi.minus_di"]}, {"gt": ["dmi.adx", 20]}]},
        exit={"lt": ["dmi.plus_di", "dmi.minus_di"]},
        short_entry={"all": [{"lt": ["dmi.plus_di", "dmi.minus_di"]}, {"gt": ["dmi.adx", 20]}]},
        short_exit={"gt": ["dmi.plus_di", "dmi.minus_di"]},
    ),
    "long-short-supertrend": _family(
        "SuperTrend, long above its line and short below",
        indicators={"line": indicator("SuperTrend", 10, 3)},
        entry={"gt": ["line.direction", 0]},
        exit={"lt": ["line.direction", 0]},
        short_entry={"lt": ["line.direction", 0]},
        short_exit={"gt": ["line.direction", 0]},
    ),
    "stop-and-reverse-psar": _family(
        "the parabolic SAR, filled at the close that crosses it",
        indicators={"sar": indicator("Psar", 0.02, 0.02, 0.2)},
        entry={"gt": [CLOSE, "sar"]},
        exit={"lt": [CLOSE, "sar"]},
        short_entry={"lt": [CLOSE, "sar"]},
        short_exit={"gt": [CLOSE, "sar"]},
        execution={"fill_timing": "close"},
    ),
    "breakout-turtle": _family(
        "20-bar channel breakouts with 10-bar exits, risking 1% a trade",
        indicators={"outer": indicator("Donchian", 20), "inner": indicator("Donchian", 10)},
        entry={"gt": [CLOSE, prev("outer.upper")]},
        exit={"lt": [CLOSE, prev("inner.lower")]},
        short_entry={"lt": [CLOSE, prev("outer.lower")]},
        short_exit={"gt": [CLOSE, prev("inner.upper")]},
        sizing={"type": "risk_per_trade", "risk_pct": 1},
        risk={"stop_loss_pct": 1.5},
    ),
    "breakout-keltner": _family(
        "closes above a Keltner channel, held to its middle line",
        indicators={"channel": indicator("Keltner", 20, 10, 1)},
        entry={"cross_above": [CLOSE, "channel.upper"]},
        exit={"lt": [CLOSE, "channel.middle"]},
    ),
    "reversion-bollinger": _family(
        "fades of both Bollinger bands back to the mean, with a 2% stop",
        indicators={"bands": indicator("Bollinger", 20, 2)},
        entry={"lt": [CLOSE, "bands.lower"]},
        exit={"ge": [CLOSE, "bands.middle"]},
        short_entry={"gt": [CLOSE, "bands.upper"]},
        short_exit={"le": [CLOSE, "bands.middle"]},
        risk={"stop_loss_pct": 2},
    ),
    "pullback-rsi2": _family(
        "two-bar RSI dips bought above the 50-bar average",
        indicators={"rsi": indicator("Rsi", 2), "trend": indicator("Sma", 50)},
        entry={"all": [{"lt": ["rsi", 25]}, {"gt": [CLOSE, "trend"]}]},
        exit={"any": [{"gt": ["rsi", 70]}, held_for(10)]},
    ),
    "swing-stochastic": _family(
        "stochastic crosses from oversold, in a bracket of stop and target",
        indicators={"stoch": indicator("Stochastic", 14, 3)},
        entry={"all": [{"cross_above": ["stoch.k", "stoch.d"]}, {"lt": ["stoch.d", 30]}]},
        exit={"gt": ["stoch.k", 85]},
        risk={"stop_loss_pct": 0.6, "take_profit_pct": 0.9},
    ),
    "momentum-macd": _family(
        "MACD crosses of its signal line, under a trailing stop",
        indicators={"macd": indicator("Macd", 12, 26, 9)},
        entry={"cross_above": ["macd.macd", "macd.signal"]},
        exit={"lt": ["macd.histogram", 0]},
        risk={"trailing_stop_pct": 1},
    ),
    "momentum-vol-target": _family(
        "the sign of the 48-bar return, sized to a volatility target",
        indicators={"change": indicator("Roc", 48)},
        entry={"gt": ["change", 0.2]},
        exit={"lt": ["change", 0]},
        short_entry={"lt": ["change", -0.2]},
        short_exit={"gt": ["change", 0]},
        sizing={"type": "vol_target", "target_vol": 0.002, "lookback": 24},
        risk={"max_leverage": 2},
    ),
    "volatility-expansion": _family(
        "a bar that gains more than one ATR, held to a chandelier exit",
        indicators={"atr": indicator("Atr", 14), "stop": indicator("ChandelierExit", 22, 3)},
        entry={"gt": [CLOSE, {"add": [prev(CLOSE), prev("atr")]}]},
        exit={"lt": [CLOSE, "stop.long_stop"]},
    ),
    "volatility-squeeze": _family(
        "the release of a squeeze, traded in the direction of its momentum",
        indicators={"ttm": indicator("TtmSqueeze", 20, 2, 2)},
        entry={"all": [{"falling": ["ttm.squeeze", 1]}, {"gt": ["ttm.momentum", 0]}]},
        exit=held_for(12),
        short_entry={"falling": ["ttm.squeeze", 1]},
    ),
    "volume-surge": _family(
        "a rising on-balance volume confirmed by a busy bar, with market impact",
        indicators={"obv": indicator("Obv")},
        entry={"all": [{"rising": ["obv", 10]}, {"gt": [VOLUME, {"mul": [prev(VOLUME), 1.5]}]}]},
        exit={"falling": ["obv", 10]},
        sizing={"type": "fixed_cash", "cash": 2000},
        costs={"taker_bps": 5, "slippage": {"type": "volume_impact", "coef": 0.001}},
    ),
    "vwap-reversion": _family(
        "limit orders under a rolling VWAP, sold on the return to it",
        indicators={"vwap": indicator("RollingVwap", 24)},
        entry={"lt": [CLOSE, {"mul": ["vwap", 0.997]}]},
        exit={"ge": [CLOSE, "vwap"]},
        execution={"order_type": "limit", "limit_offset_pct": -0.02},
    ),
    "price-action-reversal": _family(
        "a new low that closes higher, bought on a stop and trailed",
        entry={"all": [{"lt": [LOW, prev(LOW)]}, {"gt": [CLOSE, prev(CLOSE)]}]},
        exit=NEVER,
        risk={"trailing_stop_pct": 0.8},
        execution={"order_type": "stop", "stop_offset_pct": 0.05},
    ),
}


def drafts() -> Iterator[Draft]:
    for number, (name, family) in enumerate(FAMILIES.items()):
        # Each family keeps one report in full, where a failure can name the very trade.
        in_full = MARKETS[number % len(MARKETS)]
        for market in MARKETS:
            yield Draft(
                f"{name}-in-{market.name}",
                f"Pins {family.phrase}, in {market.phrase}.",
                market.dataset_ref,
                family.strategy,
                {} if market == in_full else COMPACT,
            )
