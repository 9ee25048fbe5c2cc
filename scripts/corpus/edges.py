"""Data and accounts at the limits, where engines and their ports tend to part ways."""

from collections.abc import Iterator
from dataclasses import replace

from pytest_wickra.data.candles import Candles
from scripts.corpus.draft import (
    ALWAYS,
    CLOSE,
    NEVER,
    Draft,
    Json,
    held_for,
    indicator,
    strategy,
)
from scripts.corpus.series import HOUR, START, Bar, Phase, to_candles, walk

# States that making no trade is the purpose of a case.
_NO_TRADES = {"limits": {"metrics.num_trades": {"max": 0}}}

_HOLD = strategy(entry=ALWAYS, costs={"taker_bps": 5})
_HOLD_SHORT = _HOLD | {"entry": NEVER, "short_entry": ALWAYS}
_CHURN = _HOLD | {"exit": held_for(3)}
_CROSS = _HOLD | {
    "indicators": {"mean": indicator("Ema", 5)},
    "entry": {"gt": [CLOSE, "mean"]},
    "exit": {"lt": [CLOSE, "mean"]},
}


def datasets() -> dict[str, Candles]:
    bars = list(walk(seed=5, start=10_000, phases=[Phase(48, 10, 150)]))
    climb = [Bar(price, price + 6, price, price + 5) for price in range(100, 300, 5)]
    # A weekend after every fifth bar.
    times = [START + 24 * HOUR * (day + day // 5 * 2) for day in range(len(bars))]
    plain = to_candles(bars, 100)
    candles = {
        "plain": plain,
        "one-bar": plain[:1],
        "two-bars": plain[:2],
        "flat": to_candles([Bar(100, 100, 100, 100)] * 30, 1),
        "zero-volume": to_candles([bar._replace(volume=0) for bar in bars], 100),
        "tiny": to_candles(bars, 10**12),
        "huge": to_candles([Bar(*(10**8 * p + 7 for p in bar[:4])) for bar in bars], 10),
        "climb": to_candles(climb, 1),
        "weekends": to_candles(bars, 100, times),
        "nanoseconds": replace(plain, time=plain.time * 10**9 + 1),
        "before-1970": replace(plain, time=plain.time - START - 24 * HOUR),
    }
    return {_ref(name): each for name, each in candles.items()}


def drafts() -> Iterator[Draft]:
    yield from _few_bars()
    yield from _still_markets()
    yield from _magnitudes()
    yield from _endings()
    yield _edge("weekends", "that gaps in time change no metric", "weekends", _CROSS)
    yield _edge("nanoseconds", "times that no double can hold", "nanoseconds", _CROSS)
    yield _edge("before-1970", "times below and at zero", "before-1970", _CROSS)
    label = {"symbol": 'Gold "€/oz"\t\\ 金 🪙'}
    yield _edge("unicode-symbol", "how a label is escaped and encoded", "plain", _CROSS | label)


def _few_bars() -> Iterator[Draft]:
    at_close = _HOLD | {"execution": {"fill_timing": "close"}}
    slow = _CROSS | {"indicators": {"mean": indicator("Ema", 200)}}
    yield _edge("one-bar", "an order with no bar to fill in", "one-bar", _HOLD, _NO_TRADES)
    yield _edge("one-bar-at-close", "a trade within the only bar", "one-bar", at_close)
    yield _edge("two-bars", "metrics from a single return", "two-bars", _HOLD)
    yield _edge("never-warm", "a warm-up longer than the data", "plain", slow, _NO_TRADES)


def _still_markets() -> Iterator[Draft]:
    def on(kind: str, *params: float, entry: Json) -> Json:
        return _CHURN | {"indicators": {"x": indicator(kind, *params)}, "entry": entry}

    by_volatility = _CHURN | {"sizing": {"type": "vol_target", "target_vol": 0.01, "lookback": 5}}
    impact = _CHURN | {"costs": {"slippage": {"type": "volume_impact", "coef": 0.1}}}
    partial = _CHURN | {"execution": {"partial_fills": True, "max_participation": 0.5}}
    yield _edge("flat-free", "ratios whose denominators are zero", "flat", _CHURN | {"costs": {}})
    yield _edge("flat-fees", "an account that only pays fees", "flat", _CHURN)
    yield _edge("flat-rsi", "an RSI of 50 with no move", "flat", on("Rsi", 5, entry=_is(50)))
    yield _edge("flat-zscore", "a z-score of 0 with no move", "flat", on("ZScore", 5, entry=_is(0)))
    yield _edge("flat-vol-target", "no stake without volatility", "flat", by_volatility, _NO_TRADES)
    yield _edge("zero-volume-impact", "no market impact without volume", "zero-volume", impact)
    yield _edge("zero-volume-fills", "no fill without volume", "zero-volume", partial, _NO_TRADES)
    no_vwap = on("Vwap", entry={"not": {"eq": ["x", "x"]}})
    yield _edge("zero-volume-vwap", "a VWAP that has no value", "zero-volume", no_vwap)


def _magnitudes() -> Iterator[Draft]:
    yield _edge("tiny-prices", "prices at the eighth decimal and below", "tiny", _CROSS)
    yield _edge("huge-prices", "prices too large to round to eight decimals", "huge", _CROSS)
    yield _edge("tiny-capital", "an account of one cent", "plain", _CROSS, {"capital": 0.01})
    yield _edge("huge-capital", "an account of 10^15", "plain", _CROSS, {"capital": 10**15})


def _endings() -> Iterator[Draft]:
    free: Json = {"costs": {}}
    yield _edge("open-long-at-end", "a long closed by the end of the data", "plain", _HOLD)
    yield _edge("open-short-at-end", "a short closed by the end of the data", "plain", _HOLD_SHORT)
    yield _edge("only-wins", "ratios that are null for want of a loss", "climb", _CHURN | free)
    losing = _HOLD_SHORT | {"exit": held_for(3)}
    yield _edge("only-losses", "a profit factor of negative zero", "climb", losing)
    yield _edge("ruin", "equity that falls below zero", "climb", _HOLD_SHORT)


def _is(value: float) -> Json:
    return {"eq": ["x", value]}


def _edge(name: str, phrase: str, data: str, rules: Json, options: Json | None = None) -> Draft:
    return Draft(name, f"Pins {phrase}.", _ref(data), rules, options or {})


def _ref(name: str) -> str:
    return f"edge-{name}.csv"
