"""`lookahead` passes only if a curve that it reads is a strategy's, and not the market's own."""

import numpy as np
import pandas as pd
import pytest

from pytest_wickra import Table, checks
from tests.checks.test_curve_names import CLOSES, check, compounded, trade

SKIP = "each may be the market's"


def signal_and_later_gain(close, bars, name="signal"):
    signal = np.sign(close.diff(2).shift(-2)).fillna(0)
    return {name: signal, "pnl": signal * close.pct_change().shift(-bars)}


MARKETS = {
    "returns": lambda close: {"returns": close.pct_change()},
    "log returns": lambda close: {"returns": np.log(close).diff()},
    "a bar short": lambda close: {"returns": close.pct_change().to_numpy()[1:]},
    "a fund's price": lambda close: {"nav": close},
}


@pytest.mark.parametrize("market", MARKETS)
@pytest.mark.parametrize(
    ("beside", "status"),
    [
        (lambda close: signal_and_later_gain(close, 1), "skipped"),
        (lambda close: signal_and_later_gain(close, 2), "skipped"),
        (lambda close: {"holdings": compounded(trade(close, 0)[1])}, "skipped"),
        (lambda close: {"signal": -close.pct_change().clip(-0.01, 0.01)}, "skipped"),
        (lambda close: {"total": trade(close, -3)[1].sum()}, "skipped"),
        (lambda close: {}, "skipped"),
        (lambda close: {"trades": [], **signal_and_later_gain(close, 1)}, "skipped"),
        (lambda close: {"net_returns": 0 * close, **signal_and_later_gain(close, 1)}, "skipped"),
        # As the skip advises.
        (lambda close: signal_and_later_gain(close, 2, "position"), "failed"),
        (lambda close: {"equity": compounded(trade(close, 0)[1])}, "failed"),
        # Buy and hold.
        (lambda close: {"equity": 100 * close, "peak": close.cummax()}, "passed"),
    ],
)
def test_the_markets_curve_does_not_vouch_for_what_is_not_read(market, beside, status):
    def report(close):
        return MARKETS[market](close) | beside(close)

    result = check(checks.lookahead, report)
    assert result.status == status, result.message
    assert (SKIP in result.message) == (status == "skipped")


@pytest.mark.parametrize(("jump", "final"), [(1.3, {}), (0.5, {}), (1, {"equity": 1.2})])
def test_neither_a_jump_nor_a_final_equity_hides_the_markets_curve(jump, final):
    def report(close):
        moves = np.log(close).diff()
        curves = {"returns": moves, "cum_returns": moves.cumsum()}
        return curves | signal_and_later_gain(close, 1) | final

    closes = CLOSES * np.where(np.arange(len(CLOSES)) < 780, 1, jump)
    assert SKIP in check(checks.lookahead, report, closes=closes).message


def check_returns(returns, tickers=1, bars=250, step="D", listed_at=0, key="returns"):
    """Beside a figure, in which a peek would not show."""
    times = pd.date_range("2021-01-04", periods=bars, freq=step)
    moves = np.random.RandomState(1).normal(0, 0.015, (tickers, bars))
    columns = {f"S{at}": 100 * np.exp(each.cumsum()) for at, each in enumerate(moves)}
    columns["S0"][:listed_at] = np.nan

    def engine(strategy, candles, capital, data):
        frame = pd.DataFrame({name: data["data"][name] for name in columns}, times)
        return {key: returns(frame.squeeze("columns")), "sharpe": 1.5}

    table = Table(times.to_numpy("M8[ns]"), columns)
    return checks.lookahead({}, None, engine=engine, data={"data": table}, cuts=3)


@pytest.mark.parametrize(
    ("returns", "data"),
    [
        (lambda panel: panel.pct_change(), {"tickers": 20}),
        (lambda panel: panel.pct_change().mean(axis=1), {"tickers": 20}),
        (lambda panel: panel.pct_change().fillna(0), {"tickers": 20, "listed_at": 150}),
        (lambda panel: panel.S0.pct_change() - panel.S1.pct_change(), {"tickers": 2}),
        (lambda close: close.resample("D").last().pct_change(), {"step": "h", "bars": 960}),
        (lambda close: close.drop(close.index[5::17]).pct_change(), {}),
        (lambda close: close.pct_change().shift(), {}),
        (lambda close: close.pct_change().shift().round(3), {"bars": 750}),
        (lambda close: close.pct_change(5), {}),
        (lambda close: close.diff().shift(), {}),
        (lambda close: (100 * np.log(close).diff()).round(1), {}),
        (lambda close: close.round(2).pct_change().shift(), {}),
        (lambda close: close.pct_change(), {"bars": 8}),
    ],
)
def test_the_markets_returns_are_no_strategys_in_any_form(returns, data):
    assert SKIP in check_returns(returns, **data).message


@pytest.mark.parametrize("unread", [np.sum, lambda gains: gains.to_numpy()[20:]])
def test_what_is_only_called_a_return_is_not_taken_for_a_curve_that_is_read(unread):
    def report(close):
        return {"returns": close.pct_change().shift(), "net_return": unread(trade(close, -3)[1])}

    assert SKIP in check(checks.lookahead, report).message


def gains_of(position):
    return lambda close: position(close).astype(float).shift() * close.pct_change()


def inverse_volatility(panel):
    weights = 1 / panel.pct_change().rolling(60).std()
    return (weights.div(weights.sum(axis=1), axis=0).shift() * panel.pct_change()).sum(axis=1)


def strongest_two(panel):
    is_held = panel.pct_change(60).rank(axis=1, ascending=False) <= 2
    return (is_held.astype(float).shift() * panel.pct_change()).sum(axis=1) / 2


def trades_and_then_holds(close):
    return (close > close.rolling(10).mean()) | (np.arange(len(close)) > 300)


@pytest.mark.parametrize(
    ("returns", "data"),
    [
        (gains_of(lambda close: np.sign(close.diff(5))), {}),
        (gains_of(lambda close: close.pct_change() < -0.03), {}),
        (gains_of(lambda close: 0.01 / close.pct_change().rolling(20).std()), {}),
        (gains_of(lambda close: close.index.to_series().dt.day < 6), {}),
        (gains_of(lambda close: close.index.to_series().dt.day_of_week > 0), {}),
        (gains_of(trades_and_then_holds), {"bars": 2500}),
        (lambda close: trade(close)[1].resample("D").sum(), {"step": "h", "bars": 480}),
        (inverse_volatility, {"tickers": 4}),
        (strongest_two, {"tickers": 20}),
        # As the skip advises.
        (lambda close: close.pct_change(), {"key": "strategy_returns"}),
    ],
)
def test_the_returns_of_a_strategy_pass(returns, data):
    result = check_returns(returns, **data)
    assert result.status == "passed", result.message


def test_a_strategy_that_is_always_in_may_decide_on_a_signal_alone():
    def engine(strategy, candles, capital, data):
        close, mood = (pd.Series(data["data"][name]) for name in ("Close", "mood"))
        return {"returns": np.sign(mood).shift() * close.pct_change(), "sharpe": 1.5}

    columns = {"Close": CLOSES[:200], "mood": np.random.RandomState(1).normal(size=200)}
    table = Table(pd.date_range("2021-01-04", periods=200).to_numpy("M8[ns]"), columns)
    result = checks.lookahead({}, None, engine=engine, data={"data": table}, cuts=3)
    assert result.status == "passed", result.message
