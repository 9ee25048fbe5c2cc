"""What the installed wickra-backtest reads and gives, found by running it. Answers are cached."""

import re
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any

import msgspec

from pytest_wickra.data.candles import COLUMNS
from pytest_wickra.data.names import DERIV_FLOWS, DERIV_STATES
from pytest_wickra.wickra.strategy import TABLES_OF_FEED

_NEVER = {"gt": [0, 1]}
_NO_VALID_VALUE: list[Any] = [[[[]]]]
_PROBE_BARS = 400
_SHORT_PERIOD = 12

# Words to suggest for a misspelt one. They decide nothing: whether a word is valid is asked of the
# installed engine, so one that is missing here costs a hint and no more.
_KEYS = """
    spec_version symbol ref_symbol timeframe indicators entry exit short_entry short_exit sizing
    costs risk execution warmup type params feed fraction qty cash target_vol lookback risk_pct
    maker_bps taker_bps funding slippage bps coef stop_loss_pct take_profit_pct trailing_stop_pct
    max_leverage max_position_pct liquidation order_type fill_timing limit_offset_pct
    stop_offset_pct latency_bars partial_fills max_participation
"""
KEYS = tuple(_KEYS.split())

_OPERATORS = """
    gt lt ge le eq ne cross_above cross_below between rising falling all any not in_position
    bars_since_entry price prev add sub mul div
"""
OPERATORS = tuple(_OPERATORS.split())

PRICES = ("open", "high", "low", "close", "volume", "hlc3", "ohlc4")

_OUTPUTS = """
    adf_stat adx arc_382 arc_500 arc_618 asia bars_to_next base bc bear_power body
    breakout_distance bull_power buy_risk close correlation countdown current d direction down eu
    fama fan_382 fan_500 fan_618 fast hedge_ratio height high histogram hvn imbalance inphase
    intercept intraday jaw k kst level_0 level_1000 level_1272 level_1414 level_1618 level_2000
    level_236 level_2618 level_382 level_500 level_618 level_786 lips long long_stop low lower
    lower_inner lower_outer lvn macd mama max median mid middle min minus minus_di mm0_8 mm1_8
    mm2_8 mm3_8 mm4_8 mm5_8 mm6_8 mm7_8 mm8_8 momentum net on_zone open overnight percent_b
    percentile pivot plus plus_di poc pp price price_high price_low quadrature r1 r2 r3 r4 ratio
    ratio_ma ratio_rsi resistance rsi_ma s1 s2 s3 s4 sell_risk setup short short_stop signal slow
    spread squeeze st1 st2 stddev stop_long stop_short strength support swing tc teeth total
    trailing_line up upper upper_inner upper_outer us vah val value width wt1 wt2
"""
OUTPUTS = tuple(_OUTPUTS.split())


@dataclass(frozen=True)
class Indicator:
    kind: str
    # As many as it reads, and small enough to give values on the probe's candles.
    params: tuple[float, ...]
    # What it needs beside candles.
    feed: str | None


def probe_strategy(kind: str, params: list[Any], entry: Any = _NEVER, **keys: Any) -> Any:
    """A strategy with one indicator, `x`, that enters when `entry` holds and never leaves."""
    return {
        "symbol": "PROBE",
        "timeframe": "1h",
        "indicators": {"x": {"type": kind, "params": params, **keys}},
        "entry": entry,
        "exit": _NEVER,
        "sizing": {"type": "fixed_fraction", "fraction": 0.5},
        "warmup": 0,
    }


def objection(strategy: Any) -> str | None:
    """Why the engine refuses a strategy, or None. Its periods must be within their limits."""
    try:
        import wickra_backtest

        wickra_backtest.run([1.0], [1.0], [1.0], [1.0], spec=strategy)
    except KeyboardInterrupt:
        raise
    except BaseException as error:  # A Rust panic is no `Exception`.
        return without_position(error)
    return None


def without_position(error: BaseException) -> str:
    """The position in the engine's message is within the JSON that we made, and would mislead."""
    return str(error).rsplit(" at line 1 column ", 1)[0]


@lru_cache(maxsize=1024)
def reads_key(steps: tuple[str, ...], variant: str | None, key: str) -> bool:
    """A key is read if nonsense under it changes what the engine objects to.

    `steps` lead to the object, and `variant` is its `type` where that decides its other keys.
    """

    def objection_to(members: dict[str, Any]) -> str | None:
        part = ({"type": variant} if variant else {}) | members
        for step in reversed(steps):
            part = {step: part}
        return objection(part)

    return objection_to({key: _NO_VALID_VALUE}) != objection_to({})


def is_indicator_type(kind: str) -> bool:
    return "unknown indicator type" not in (objection(probe_strategy(kind, [])) or "")


_indicators: dict[str, Indicator] = {}


def indicator(kind: str, params: list[float]) -> Indicator | None:
    """None if nothing can be told, as when the parameters are invalid."""
    if kind not in _indicators and (found := _examine(kind, tuple(params))):
        _indicators[kind] = found
    return _indicators.get(kind)


@lru_cache(maxsize=4096)
def has_output(known: Indicator, field: str) -> bool:
    return _gives_values(known.kind, known.params, f"x.{field}", known.feed)


@lru_cache(maxsize=1024)
def can_tell_outputs(known: Indicator) -> bool:
    """One that is silent on the probe's feeds would seem to have none."""
    return known.feed is None or _gives_values(known.kind, known.params, "x", known.feed)


def outputs(known: Indicator) -> list[str]:
    return [field for field in OUTPUTS if has_output(known, field)]


@lru_cache(maxsize=1024)
def _examine(kind: str, given: tuple[float, ...]) -> Indicator | None:
    for params in _stand_ins(given):
        if objection(probe_strategy(kind, params)):
            continue
        while params and not objection(probe_strategy(kind, params[:-1])):
            params = params[:-1]
        if _gives_values(kind, tuple(params), "x"):
            return Indicator(kind, tuple(params), None)
        if feed := _missing_feed(kind, params):
            return Indicator(kind, tuple(params), feed)
    return None


def _stand_ins(params: tuple[float, ...]) -> list[list[float]]:
    """Small parameters in the same order of size, since most types insist on `fast < slow`."""
    long = sorted({value for value in params if value > _SHORT_PERIOD})

    def shortened(step: int) -> list[float]:
        return [
            _SHORT_PERIOD + step * (long.index(value) + 1) if value in long else value
            for value in params
        ]

    # A fraction is often the size of the move that an indicator waits for.
    sensitive = [min(value, 0.05) if value < 1 else value for value in shortened(4)]
    scale = 100 / max(long, default=100)
    in_proportion = [max(1, round(value * scale)) if value in long else value for value in params]
    return [shortened(4), shortened(48), sensitive, in_proportion]


def _missing_feed(kind: str, params: list[float]) -> str | None:
    refusal = objection(probe_strategy(kind, params, feed="kline")) or ""
    if consumed := re.search(r"consumes (\w+)", refusal):
        return re.sub(r"\B([A-Z])", r"_\1", consumed[1]).lower()
    # Indicators on a pair of markets declare no feed of their own.
    return "reference" if _gives_values(kind, tuple(params), "x", "reference") else None


def _gives_values(
    kind: str, params: tuple[float, ...], operand: str, feed: str | None = None
) -> bool:
    import wickra_backtest

    # Only a missing value is neither equal nor unequal to itself.
    is_there = {"any": [{"eq": [operand, operand]}, {"ne": [operand, operand]}]}
    strategy = probe_strategy(kind, list(params), is_there)
    if feed:
        request = {name: _feed_text(name) for name in ("candles", *TABLES_OF_FEED.get(feed, ()))}
        text = msgspec.json.encode({"spec": strategy, **request}).decode()
        return bool(wickra_backtest.run_json(text)["trades"])
    columns: dict[str, Any] = dict(zip(COLUMNS, zip(*_market(0), strict=True), strict=True))
    return bool(wickra_backtest.run(**columns, spec=strategy)["trades"])


@cache
def _feed_text(name: str) -> msgspec.Raw:
    bars = _market(5 if name == "reference" else 0)
    items = [_feed_item(name, number, bar) for number, bar in enumerate(bars)]
    return msgspec.Raw(msgspec.json.encode(items))


def _feed_item(name: str, number: int, bar: tuple[float, ...]) -> Any:
    price, size = abs(bar[4]), 1 + number % 7
    if name == "trades":
        return [{"price": price, "size": size, "side": "buy" if number % 3 else "sell"}]
    if name == "books":
        bids, asks = ([{"price": price + n * way, "size": size} for n in (1, 2)] for way in (-1, 1))
        return {"bids": bids, "asks": asks}
    if name == "derivs":
        return dict.fromkeys((*DERIV_STATES, *DERIV_FLOWS), price)
    if name == "sections":
        return {"members": [{"change": change, "volume": size} for change in (1, -1, size - 4)]}
    return dict(zip(COLUMNS, bar, strict=True))


@cache
def _market(phase: int) -> list[tuple[float, ...]]:
    """Hourly bars, timed in milliseconds, that swing widely enough to set off every indicator."""
    bars: list[tuple[float, ...]] = []
    last = 100.0
    for bar in range(_PROBE_BARS):
        step = bar + phase
        close = 100 + abs(step % 60 - 30) * (2 + bar // 100) + step * 7 % 5 * (1 + phase) / 2
        if bar == _PROBE_BARS - 5:
            close = -close  # Ratios of gains to losses take each close for a return.
        high, low = max(last, close) + 1 + step % 3, min(last, close) - 1 - step % 2
        bars.append((1_700_000_000_000 + bar * 3_600_000, last, high, low, close, 900 + step % 7))
        last = close
    return bars
