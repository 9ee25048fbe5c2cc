import json
from collections import Counter

import numpy as np
import pytest
import wickra_backtest
from hypothesis import find, given, settings
from hypothesis import strategies as st
from hypothesis.errors import InvalidArgument

from pytest_wickra.market import HyperSynthReactor, SimulationManifest
from pytest_wickra.strategies import candle_series, manifests, strategy_specs

# These tests count what the strategies make, so they keep to one sample under every profile.
census = settings(max_examples=300, derandomize=True)


@given(manifests(min_bars=3, max_bars=5))
def test_manifests_have_the_bars_asked_for_and_survive_json(manifest):
    assert 3 <= len(HyperSynthReactor(manifest).candles()) <= 5
    assert SimulationManifest.from_json(manifest.to_json()) == manifest


@pytest.mark.parametrize(
    ("low", "high"), [(0.01, 1e5), (1e-10, 1e24), (1e-10, 2e-10), (1e23, 1e24), (7.0, 7.0)]
)
@given(data=st.data())
def test_candle_series_are_valid_and_within_their_bounds(low, high, data):
    candles = data.draw(candle_series(min_size=2, max_size=40, min_price=low, max_price=high))
    assert 2 <= len(candles) <= 40
    assert (np.diff(candles.time) > 0).all()
    assert (low <= candles.low).all()
    assert (candles.low <= np.minimum(candles.open, candles.close)).all()
    assert (np.maximum(candles.open, candles.close) <= candles.high).all()
    assert (candles.high <= high).all()
    assert (candles.volume >= 0).all()


def test_candle_series_reach_the_edges_and_the_awkward_bars():
    seen = Counter()

    @census
    @given(candle_series(max_size=50, min_price=1e-10, max_price=1e24))
    def count(candles):
        seen.update(
            tiny=int(candles.low.min() < 1e-8),
            huge=int(candles.high.max() > 1e22),
            one_bar=int(len(candles) == 1),
            flat=int((candles.high == candles.low).any()),
            untraded=int((candles.volume == 0).any()),
            price_gap=int((candles.open[1:] != candles.close[:-1]).any()),
            time_gap=int(len(set(np.diff(candles.time))) > 1),
        )

    count()
    assert min(seen.values()) > 0, seen


@settings(max_examples=2)
@given(candle_series(min_size=20_000, max_size=20_000))
def test_a_series_can_be_long(candles):
    assert len(candles) == 20_000


@pytest.mark.parametrize(
    ("strategy", "named"),
    [
        (candle_series(min_size=0), "min_size"),
        (candle_series(min_price=0), "min_price"),
        (candle_series(min_price=2, max_price=1), "max_price"),
        (candle_series(max_price=float("inf")), "max_price"),
        (manifests(min_bars=9, max_bars=3), "max_bars"),
    ],
)
def test_impossible_bounds_are_refused(strategy, named):
    with pytest.raises(InvalidArgument, match=named):
        find(strategy, bool)


def test_specs_run_mostly_trade_and_cover_the_engine():
    texts, traded, reasons = [], [], set()

    @census
    @given(strategy_specs(), candle_series(min_size=100, max_size=150))
    def run(spec, c):
        report = wickra_backtest.run(c.open, c.high, c.low, c.close, c.volume, c.time, spec=spec)
        texts.append(json.dumps(spec))
        traded.append(bool(report["trades"]))
        reasons.update((trade["reason"], trade["qty"] > 0) for trade in report["trades"])

    run()
    assert np.mean(traded) > 0.8
    exits = ("signal", "stop_loss", "take_profit", "trailing_stop", "end")
    assert reasons >= {(reason, is_long) for reason in exits for is_long in (True, False)}
    vocabulary = """
        fixed_fraction fixed_qty fixed_cash vol_target risk_per_trade market limit stop stop_limit
        next_open latency_bars partial_fills maker_bps taker_bps fixed_bps volume_impact
        max_leverage max_position_pct liquidation short_entry short_exit warmup gt lt ge le eq ne
        cross_above cross_below between rising falling all any not in_position bars_since_entry
        prev add sub mul div open high low close volume hlc3 ohlc4
    """
    wanted = [f'"{word}"' for word in vocabulary.split()] + ['"fill_timing": "close"']
    everything = "".join(texts)
    assert [word for word in wanted if word not in everything] == []
