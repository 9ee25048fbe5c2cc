"""The line that a failure of `lookahead` names. In each backtest, a comment marks the true one."""

import inspect
import re

import numpy as np
import pandas as pd
import pytest
from backtesting.test import GOOG

from pytest_wickra import Table, checks

BARS = GOOG[700:820]


def curve(signal, close):
    held = pd.Series(signal, close.index, float).shift().fillna(0)
    return {"equity": (1 + held * close.pct_change().fillna(0)).cumprod().to_numpy()}


def above_mean(close, bars):
    return close > close.rolling(bars).mean()


def negative_shift(close):
    trend = above_mean(close, 10)
    later = close.shift(-5)  # here
    return curve(trend & (later > close), close)


def next_bar(close):
    rises = close.shift(-1) > close  # here
    return curve(rises, close)


def centred_window(close):
    frame = close.to_frame()
    frame["slow"] = close.rolling(20).mean()
    frame["smooth"] = close.rolling(9, center=True).mean()  # here
    return curve(frame.smooth > frame.slow, close)


def whole_mean(close):
    spread = close.std()
    mean = close.mean()  # here
    signal = close < mean
    return curve(signal, close) | {"spread": spread}


def rank(close):
    cheap = close.rank(pct=True) < 0.5  # here
    return curve(cheap, close)


def weekly_close(close):
    week = close.resample("W-MON", label="left", closed="left").last()  # here
    return curve(week.reindex(close.index, method="ffill") > close, close)


def best_parameter(close):
    def gain(bars):
        return (above_mean(close, bars).shift() * close.pct_change()).sum()

    best = max((3, 5, 10, 20), key=gain)  # here
    signal = above_mean(close, best)
    return curve(signal, close)


def behind_an_honest_label(close):
    label = close.pct_change().shift(-1)
    skill = label.shift().rolling(5).mean()
    top = close.rolling(21, center=True).max()  # here
    return curve((skill > -1) & (top > 1.02 * close), close)


def plain_arrays(close):
    prices = close.to_numpy()
    returns = np.diff(prices) / prices[:-1]
    smooth = np.convolve(returns, np.ones(7), "same")  # here
    return curve(np.append(0, smooth > 0), close)


def newest_first(close):
    backwards = close.to_numpy()[::-1]
    highest = np.maximum.accumulate(backwards)[::-1]  # here
    return curve(highest > 1.05 * close, close)


def loop(close):
    prices, signal = close.to_numpy(), np.zeros(len(close))
    for bar in range(len(prices) - 3):
        signal[bar] = prices[bar + 3] > prices[bar]  # here
    return curve(signal, close)


def figure_in_steps(close):
    spread = close.pct_change().std()  # here
    limit = spread / 2
    signal = pd.Series(
        close.pct_change() < -limit,
    )
    return curve(signal, close)


def fitted_object(close):
    class Scaler:
        def fit(self):
            self.mean = close.mean()  # here

        def transform(self):
            return close - self.mean

    scaler = Scaler()
    scaler.fit()
    return curve(scaler.transform() < 0, close)


def in_place(close):
    mean = close.rolling(30).mean()
    mean.bfill(inplace=True)  # here
    return curve(close < mean, close)


def stacked_panel(close):
    long = pd.DataFrame({"a": close, "b": 2 * close}).stack().iloc[1:]
    later = long.groupby(level=1).pct_change(-3)  # here
    return curve(later.unstack().b < 0, close)


def date_column(close):
    rows = pd.DataFrame({"date": close.index, "a": close, "b": close}).melt("date").iloc[1:].copy()
    rows["later"] = rows.groupby("variable").value.shift(-3)  # here
    wide = rows.pivot(index="date", columns="variable", values="later")
    return curve(wide.b > close, close)


def matrix(close):
    prices = np.column_stack([close, 2 * close])
    by_instrument = prices.T
    later = np.roll(by_instrument, -3, axis=1)  # here
    return curve(later[0] > close, close)


def words(close):
    sig = np.where(close.shift(-2) > close, "buy", "sell")  # here
    return curve(sig == "buy", close)


def shifted_booleans(close):
    sig = close.rolling(5).mean().gt(close).shift(-3)  # here
    return curve(sig.astype(float), close)


def dropped_column(close):
    panel = pd.DataFrame({"always": 1.0, "calm": close.where(close < 1.5 * close.iloc[0])})
    universe = panel.dropna(axis=1)  # here
    return curve(universe.count(axis=1) == 2, close)


def chain(close):
    smooth = (
        close.sort_index()
        .rolling(9, center=True, min_periods=1)
        .median()  # here
        .round(2)
    )
    return curve(smooth > close, close)


def condition_in_a_loop(close):
    prices, signal = close.to_numpy(), np.zeros(len(close))
    for bar in range(len(prices)):
        coming = prices[bar : bar + 4]  # here
        if prices[bar] == coming.min():
            signal[bar] = 1
    return curve(signal, close)


def appended(close):
    prices, signals = close.to_numpy(), []
    for bar in range(len(prices)):
        now = prices[bar]
        best = prices[bar : bar + 4].max()  # here
        signals.append(best > 1.02 * now)
    signal = np.array(signals)
    return curve(signal, close)


def unshifted(close):
    signal = above_mean(close, 10)
    held = signal.astype(float)  # here
    gains = held * close.pct_change().fillna(0)
    return {"equity": (1 + gains).cumprod().to_numpy()}


def unshifted_in_a_loop(close):
    prices, held, worth = close.to_numpy(), np.zeros(len(close)), np.ones(len(close))
    for bar in range(5, len(prices)):
        held[bar] = prices[bar] > prices[bar - 5]  # here
        worth[bar] = worth[bar - 1] * (1 + held[bar] * (prices[bar] / prices[bar - 1] - 1))
    return {"equity": worth}


def unshifted_after_dropna(close):
    moves = close.pct_change().dropna()
    held = np.sign(moves.rolling(5).sum())  # here
    gains = held * moves
    return {"returns": gains}


def fitted_argument(close):
    class Model:
        def signal(self, bars):
            return above_mean(close, bars)

        def gain(self, bars):
            return (self.signal(bars).shift() * close.pct_change()).sum()

        def run(self):
            self.best = max((3, 5, 10, 20), key=self.gain)  # here
            return curve(self.signal(self.best), close)

    return Model().run()


def scaled_features(close):
    features = pd.DataFrame({"level": close, "move": close.diff(5)}).dropna().to_numpy()
    lowest, highest = features.min(axis=0), features.max(axis=0)  # here
    scaled = (features - lowest) / (highest - lowest)
    return curve(np.append(np.zeros(5), scaled[:, 0] < 0.5), close)


def second_of_a_tuple(close):
    def gain(bars):
        return (above_mean(close, bars).shift() * close.pct_change()).sum()

    _, bars = max((gain(bars), bars) for bars in (3, 5, 10, 20))  # here
    signal = above_mean(close, bars)
    return curve(signal, close)


def method_in_a_condition(close):
    class Rule:
        def discount(self, price):
            peak = close.max()  # here
            return 1 - price / peak

    rule, signal = Rule(), np.zeros(len(close))
    for bar, price in enumerate(close):
        if rule.discount(price) > 0.2:
            signal[bar] = 1
    return curve(signal, close)


def window_of_a_walk_forward(close):
    signal = pd.Series(0.0, close.index)
    for start in range(20, len(close), 10):
        train = close.iloc[start - 20 : start + 10]  # here
        signal.iloc[start : start + 10] = float(train.iloc[-1] > train.mean())
    return curve(signal, close)


def unshifted_number_in_a_loop(close):
    prices, gains = close.to_numpy(), [0.0] * 5
    for bar in range(5, len(prices)):
        side = np.sign(prices[bar] - prices[bar - 5])  # here
        gains.append(side * (prices[bar] / prices[bar - 1] - 1))
    returns = np.array(gains)
    return {"returns": returns}


def skips_bad_days(close):
    moves = above_mean(close, 10).shift(fill_value=False) * close.pct_change().fillna(0)
    gains = moves.mask(moves < -0.01, 0)  # here
    equity = 100 * (1 + gains).cumprod()
    return {"equity": equity}


def unshifted_by_week(close):
    weekly = close.resample("W-FRI").last()
    gains = (weekly.diff() > 0) * weekly.pct_change()  # here
    return {"returns": gains}


def unshifted_in_a_frame_that_is_handed_on(close):
    def with_signal(frame):
        frame["signal"] = above_mean(close, 10)  # here
        return frame

    bars = with_signal(close.to_frame())
    bars["returns"] = bars.signal * close.pct_change()
    return {"returns": bars.returns}


def unshifted_in_one_line(close):
    return {"returns": (close.diff() > 0) * close.pct_change()}  # here


def method_in_an_expression(close):
    class Rule:
        def size(self):
            spread = close.pct_change().std()  # here
            return 0.01 / spread

    signal = above_mean(close, 10) * Rule().size()
    return curve(signal, close)


def unshifted_rsi(close):
    up, size = close.diff().clip(lower=0), close.diff().abs()
    rsi = up.rolling(14).mean() / size.rolling(14).mean()
    gains = close.pct_change().where(rsi > 0.5, 0)  # here
    return {"returns": gains}


def helper_for_several_histories(close):
    def signal(prices):
        smooth = np.convolve(prices, np.ones(5) / 5, "same")
        return prices < smooth

    votes = [signal(close.to_numpy()[start:])[-100:] for start in (0, 15, 5)]
    return curve(np.append(np.zeros(20), np.mean(votes, axis=0)), close)


def lookahead(backtest):
    def engine(strategy, candles, capital, data):
        return backtest(pd.Series(data["data"]["Close"], data["data"].time, name="Close"))

    table = Table(BARS.index.to_numpy("M8[ns]"), {"Close": BARS.Close.to_numpy()})
    return checks.lookahead({}, None, engine=engine, data={"data": table})


@pytest.fixture(autouse=True)
def _in_the_project(monkeypatch, request):
    monkeypatch.chdir(request.path.parent)


@pytest.mark.parametrize(
    "backtest",
    [
        *(negative_shift, next_bar, centred_window, whole_mean, rank, weekly_close),
        *(best_parameter, behind_an_honest_label, plain_arrays, newest_first, loop),
        *(figure_in_steps, fitted_object, in_place, stacked_panel, date_column, matrix),
        *(words, shifted_booleans, dropped_column, chain, condition_in_a_loop, appended),
        *(unshifted, unshifted_in_a_loop, unshifted_after_dropna, fitted_argument),
        *(scaled_features, second_of_a_tuple, method_in_a_condition, window_of_a_walk_forward),
        *(unshifted_number_in_a_loop, skips_bad_days, unshifted_by_week, unshifted_in_one_line),
        *(unshifted_in_a_frame_that_is_handed_on, method_in_an_expression, unshifted_rsi),
    ],
)
def test_the_first_line_that_is_named_is_the_one_that_peeks(backtest):
    lines, first = inspect.getsourcelines(backtest)
    [(number, source)] = [each for each in enumerate(lines, first) if "# here" in each[1]]
    message = lookahead(backtest).message
    named = re.search(r"test_leaking_line\.py:(\d+): .*\n +(.*)", message)
    assert named, message
    assert (int(named[1]), named[2]) == (number, source.strip()), message


def test_it_says_how_far_ahead_the_value_reaches():
    assert re.search(
        r": later for bar \d+ \(.*\) depends on data at least 5 bars ahead",
        lookahead(negative_shift).message,
    )


def test_a_missing_shift_is_shown_from_the_position_to_its_gain():
    assert re.search(
        r": held for bar \d+ \(.*\) changes with that bar\n.*\n"
        r".*: gains goes by that value times the same bar's move\n +gains = held",
        lookahead(unshifted).message,
    )


def test_the_rows_of_a_growing_window_are_not_taken_for_bars():
    def nearest_neighbour(close):
        moves, signal = close.diff().fillna(0).to_numpy(), np.zeros(len(close))
        for bar in range(10, len(close) - 3):
            distance = np.abs(moves[:bar] - moves[bar])
            signal[bar] = moves[bar + 3] > distance.min()
        return curve(signal, close)

    message = lookahead(nearest_neighbour).message
    assert re.search(r": signal for bar \d+ \(.*\) depends on data at least 3 bars ahead", message)


def test_the_values_of_a_helper_are_dated_though_their_lengths_differ():
    message = lookahead(helper_for_several_histories).message
    assert re.search(r": smooth for bar \d+ \(.*\) depends on data at least 2 bars ahead", message)


def test_a_flag_that_turns_with_the_gain_is_not_said_to_carry_it():
    def bonus_on_a_leap(close):
        is_leap = close.pct_change() > 0.15
        gains = 0.001 * above_mean(close, 10).shift(fill_value=False) + 0.1 * is_leap
        return {"strategy_returns": gains}

    assert ": gains carries that bar's gain" in lookahead(bonus_on_a_leap).message


def test_a_peek_in_code_outside_the_project_is_given_no_line(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    message = lookahead(unshifted).message
    assert "the line is not known" in message
    assert "test_leaking_line" not in message


def test_stacked_weights_are_judged_though_their_levels_have_no_names():
    def stacked(close):
        weights = pd.DataFrame({"a": close.shift(-2) > close, "b": False}, dtype=float)
        return {"weights": weights.stack(), "returns": close.pct_change()}

    assert lookahead(stacked).status == "failed"
