"""Peeks that are common in pandas, on real prices, and what `lookahead` says of them."""

import numpy as np
import pandas as pd
import pytest
from backtesting import Backtest
from backtesting.lib import TrailingStrategy
from backtesting.test import GOOG

from pytest_wickra import Table, checks

pytestmark = pytest.mark.slow

BARS = 160
STARTS = [0, 700, 1500]


def bars_from(start):
    return GOOG[start : start + BARS]


def panel_from(start):
    closes = GOOG.Close.to_numpy()
    panel = {f"S{n}": np.roll(closes, -start - 170 * n)[:BARS] for n in range(4)}
    return pd.DataFrame(panel, GOOG.index[:BARS])


def with_a_delisting(start):
    panel = panel_from(start)
    panel.iloc[120:, 2] = np.nan
    return panel


def with_a_gap(start):
    panel = panel_from(start)
    panel.iloc[83:85, 1] = np.nan
    return panel


def lookahead(function, frame, **options):
    def engine(strategy, candles, capital, data):
        table = data["data"]
        return function(pd.DataFrame({name: table[name] for name in table}, table.time))

    columns = {name: frame[name].to_numpy(float) for name in frame}
    table = Table(frame.index.to_numpy("M8[ns]"), columns)
    return checks.lookahead({}, None, engine=engine, data={"data": table}, **options)


def curve(held, close, fee=0.001):
    """`held` earns its own bar's return. What is traded for the next bar pays at the close."""
    held = held.astype(float).fillna(0)
    gains = held * close.pct_change(fill_method=None) - fee * held.diff().abs()
    gains = gains.sum(axis=1) if gains.ndim > 1 else gains.fillna(0)
    return {"equity": (1 + gains).cumprod().to_numpy()}


def above_mean(close, bars=10):
    return (close > close.rolling(bars).mean()).astype(float)


def survivors(panel, peeks):
    is_listed = panel.notna().all() if peeks else panel.notna().cummin()
    held = above_mean(panel) * is_listed
    return curve(held.div(held.sum(axis=1).clip(1), axis=0).shift(), panel)


def interpolated(panel, peeks):
    panel = panel.interpolate() if peeks else panel.ffill()
    return curve(panel.notna().shift() / 4, panel)


def best_parameter(bars, peeks):
    known = bars.Close if peeks else bars.Close[:40]

    def sharpe(window):
        gains = above_mean(known, window).shift() * known.pct_change()
        return gains.mean() / gains.std()

    held = above_mean(bars.Close, max((5, 10, 20), key=sharpe))
    held[:40] = 0
    return curve(held.shift(), bars.Close)


def inverse_volatility(panel, peeks):
    weights = 1 / panel.pct_change().rolling(40).std()
    return curve(weights.div(weights.sum(axis=1), axis=0).shift(1 - peeks), panel)


def wide_bars(bars, peeks):
    width = (bars.High - bars.Low) / bars.Close
    return curve((width > width.shift().rolling(10).median()).shift(1 - peeks), bars.Close, fee=0)


def narrow_bars(bars, peeks):
    return curve((bars.High / bars.Low < 1.025).shift(1 - peeks), bars.Close)


def trained_on_a_share_of_the_length(bars, peeks):
    split = len(bars) // 2
    held = (bars.Close > bars.Close[: None if peeks else split].mean()).astype(float)
    held[:split] = 0
    return curve(held.shift(), bars.Close)


@pytest.mark.parametrize("start", STARTS)
@pytest.mark.parametrize(
    ("function", "data", "orders"),
    [
        (survivors, with_a_delisting, None),
        (interpolated, with_a_gap, None),
        (best_parameter, bars_from, None),
        (inverse_volatility, panel_from, None),
        (wide_bars, bars_from, "market"),
        (narrow_bars, bars_from, "market"),
        (trained_on_a_share_of_the_length, bars_from, None),
    ],
)
def test_a_peek_fails_and_its_twin_passes(function, data, orders, start):
    peeking = lookahead(lambda frame: function(frame, 1), data(start), orders=orders)
    assert peeking.message.startswith("the past depends on the future")
    honest = lookahead(lambda frame: function(frame, 0), data(start), orders=orders)
    assert honest.status == "passed", honest.message


def test_a_choice_of_survivors_is_called_that():
    message = lookahead(lambda panel: survivors(panel, 1), with_a_delisting(0)).message
    assert "when some instruments have no values after bar" in message


SHIFTED_PEEKS = {
    "whole mean": (lambda b: b.Close < b.Close.mean(), "Close"),
    "rank": (lambda b: b.Close.rank(pct=True) < 0.5, "Close"),
    "centred": (lambda b: b.Close < b.Close.rolling(9, center=True).mean(), "Close"),
    "five bars": (lambda b: b.Close.shift(-5) > b.Close, "Close"),
    "later highs": (lambda b: b.High.shift(-3) > b.High * 0.98, "High"),
    "lowest low": (lambda b: b.Low < b.Low.min() * 1.15, "Low"),
}


@pytest.mark.parametrize("start", STARTS)
@pytest.mark.parametrize("name", SHIFTED_PEEKS)
def test_a_shifted_strategy_is_not_told_to_shift_and_only_its_column_is_blamed(name, start):
    signal, column = SHIFTED_PEEKS[name]
    result = lookahead(lambda bars: curve(signal(bars).shift(), bars.Close), bars_from(start))
    assert "follows that bar's" not in result.message
    assert result.message.endswith(f"it leaks through data.{column}")


@pytest.mark.parametrize("peeks", [0, 1])
def test_a_backtest_that_raises_on_some_futures_is_judged_on_the_others(peeks):
    raised = []

    class Trailing(TrailingStrategy):
        def init(self):
            super().init()
            self.set_atr_periods(10)
            self.set_trailing_sl(8)
            self.signal = self.I(lambda: above_mean(self.data.Close.s.shift(-3 * peeks)))

        def next(self):
            super().next()
            if self.signal[-1] and not self.position:
                self.buy()

    def backtest(bars):
        try:
            return Backtest(bars, Trailing, finalize_trades=True).run()
        except AssertionError:
            raised.append(True)
            raise

    result = lookahead(backtest, bars_from(0), cuts=8)
    assert result.status == ("failed" if peeks else "passed"), result.message
    assert peeks or (raised and result.coverage.cuts == 8)
