"""Both checks know the account's curve by what it does, whatever it is called."""

import re

import numpy as np
import pandas as pd
import pytest
from backtesting.test import GOOG

from pytest_wickra import Table, checks

BARS = 160
CLOSES = GOOG.Close.to_numpy()


def check(function, report, tickers=("Close",), closes=CLOSES, **options):
    def engine(strategy, candles, capital, data):
        frame = pd.DataFrame({name: data["data"][name] for name in tickers}, data["data"].time)
        return report(frame.squeeze("columns"))

    columns = {name: closes[700 + 200 * at :][:BARS] for at, name in enumerate(tickers)}
    table = Table(GOOG.index[:BARS].to_numpy("M8[ns]"), columns)
    return function({}, None, engine=engine, data={"data": table}, cuts=6, **options)


def trade(close, shift=1):
    """The signal, and what it gains on each bar after a fee."""
    signal = (close > close.rolling(10).mean()).astype(float)
    held = signal.shift(shift).fillna(0)
    return signal, (held * close.pct_change() - 0.001 * held.diff().abs()).fillna(0)


def compounded(gains):
    return (1 + gains).cumprod()


REPORTS = {
    "beside a position": lambda close, signal, gains: {"position": signal, "g": compounded(gains)},
    "by bar": lambda close, signal, gains: {"position": signal, "earned": gains},
    "beside the market's returns": lambda close, signal, gains: {
        "returns": close.pct_change(),
        "long": signal,
        "total": 5000 + 1000 * gains.cumsum(),
    },
    "beside a fund's price": lambda close, signal, gains: {
        "nav": close,
        "position": signal,
        "mine": compounded(gains) - 1,
    },
    "beside its drawdown": lambda close, signal, gains: {
        "position": signal,
        "growth": compounded(gains),
        "of_peak": compounded(gains) / compounded(gains).cummax(),
    },
    "in a frame of the account": lambda close, signal, gains: {
        "portfolio": pd.DataFrame({"cash": 1.0, "value": compounded(gains)}),
    },
    "beside the market's curve": lambda close, signal, gains: {
        "creturns": close / close.iloc[0],
        "system": compounded(gains),
    },
    "after some rows were dropped": lambda close, signal, gains: {
        "cum_returns": (close / close.iloc[0])[30:],
        "system": compounded(gains)[30:],
    },
    "beside an honest one": lambda close, signal, gains: {
        "long": signal,
        "strategy_returns": trade(close)[1],
        "growth": compounded(gains),
    },
    "by its name alone": lambda close, signal, gains: {
        "creturns": close / close.iloc[0],
        "cstrategy": compounded(gains),
    },
}


@pytest.mark.parametrize("name", REPORTS)
@pytest.mark.parametrize(("shift", "status"), [(0, "failed"), (1, "passed")])
def test_a_missing_shift_shows_in_a_curve_of_any_name(name, shift, status):
    result = check(checks.lookahead, lambda close: REPORTS[name](close, *trade(close, shift)))
    assert result.status == status, result.message


@pytest.mark.parametrize(("shift", "status"), [(0, "failed"), (1, "passed")])
@pytest.mark.parametrize("prefix", ["", "w_"])
def test_also_in_that_of_a_portfolio(prefix, shift, status):
    def report(panel):
        signal, gains = trade(panel, shift)
        return {"held": signal.add_prefix(prefix) / 3, "book": compounded(gains.mean(axis=1))}

    result = check(checks.lookahead, report, tickers="ABC")
    assert result.status == status, result.message


@pytest.mark.parametrize(("shift", "status"), [(0, "failed"), (1, "passed")])
def test_also_where_the_data_are_returns(shift, status):
    def engine(strategy, candles, capital, data):
        moves = pd.Series(data["data"]["market"])
        signal = (moves.rolling(5).sum() > 0).astype(float)
        return {"position": signal, "mine": compounded(signal.shift(shift).fillna(0) * moves)}

    table = Table(GOOG.index[:BARS].to_numpy("M8[ns]"), {"market": np.diff(np.log(CLOSES))[:BARS]})
    assert checks.lookahead({}, None, engine=engine, data={"data": table}, cuts=6).status == status


def booked_as_a_trade_ends(close):
    signal, _ = trade(close)
    entry = close.where(signal.diff() > 0).ffill()
    return {"position": signal, "pnl": (close - entry).where(signal.diff() < 0, 0)}


def dated_by_its_start(close):
    signal, _ = trade(close)
    return {"position": signal, "pnl": signal * close.diff().shift(-1)}


def traded_at_the_next_close(close):
    signal, _ = trade(close)
    return {"position": signal, "pnl": signal * close.diff().shift(-2)}


def move_over_its_usual_size(close):
    usual = close.pct_change().rolling(20).std()
    return {"position": 0.01 / usual, "z": close.pct_change() / usual}


def open_profit(close):
    signal = (close > close.rolling(30).mean()).astype(float)
    entry = close.where(signal.diff() > 0).ffill()
    return {"position": signal, "pnl": ((close - entry) * signal).fillna(0)}


def cash(close):
    shares = 10 / close.pct_change().rolling(20).std().fillna(1)
    return {"position": shares, "balance": 1e6 - (shares.diff() * close).cumsum()}


@pytest.mark.parametrize(
    "report",
    [
        *(booked_as_a_trade_ends, dated_by_its_start, traded_at_the_next_close),
        *(move_over_its_usual_size, open_profit, cash),
    ],
)
def test_what_only_resembles_the_curve_raises_no_alarm(report):
    result = check(checks.lookahead, report)
    assert result.status == "passed", result.message


def wilder_rsi(close):
    gains, moves = close.diff().clip(0), close.diff().abs()
    return gains.ewm(alpha=1 / 14).mean() / moves.ewm(alpha=1 / 14).mean()


@pytest.mark.parametrize(
    ("series", "status", "words"),
    [
        (lambda close: compounded(trade(close)[1]), "passed", ""),
        (lambda close: compounded(trade(close, -3)[1]), "failed", "depends on the future"),
        (lambda close: compounded(trade(close, 0)[1]), "failed", "is a shift missing?"),
        (lambda close: trade(close, 0)[1], "failed", "is a shift missing?"),
        (lambda close: close / close.iloc[0], "skipped", "neither trades"),
        (lambda close: close.rolling(10).mean(), "skipped", "return a dict"),
        (wilder_rsi, "skipped", "return a dict"),
        (lambda close: trade(close)[0], "skipped", "return a dict"),
        (lambda close: np.tanh(close.pct_change(5) * 20), "skipped", "return a dict"),
        (lambda close: 0.01 / close.pct_change().rolling(9).std(), "skipped", "return a dict"),
    ],
)
def test_a_lone_series_is_the_account_if_it_rests_with_the_market(series, status, words):
    result = check(checks.lookahead, lambda close: {"x": series(close)})
    assert (result.status, words in result.message) == (status, True), result.message


def test_a_series_beside_metrics_does_not_vouch_for_them():
    def report(close):
        return {"total": trade(close, -3)[1].sum(), "chart": compounded(trade(close)[1])}

    assert check(checks.lookahead, report).status == "skipped"


def test_a_gap_that_is_filled_backwards_is_not_taken_for_a_missing_shift(monkeypatch, request):
    monkeypatch.chdir(request.path.parent)

    def report(close):
        close = close.where(np.arange(BARS) % 4 > 0)
        feed = close.bfill()
        held = np.sign(feed.diff(2)).shift()
        return {"returns": held * close.ffill().pct_change()}

    message = check(checks.lookahead, report).message
    assert "follows that bar's close" in message
    assert "feed = close.bfill()" in message
    assert "shift missing" not in message


def test_warmup_leaves_out_the_account_and_no_other_running_total():
    def report(close, **more):
        signal, gains = trade(close)
        account = {"growth": compounded(gains), "top": compounded(gains).cummax()}
        return {"long": signal, "mine": gains.cumsum(), **account, **more}

    assert check(checks.warmup, report, history=30).status == "passed"

    def with_totals(close):
        volume, moves = close.round() % 7 + 1, close.pct_change()
        totals = {"trend": volume * moves, "drift": moves, "flow": np.sign(moves) * volume}
        return report(close, qty=volume, **pd.DataFrame(totals).cumsum())

    message = check(checks.warmup, with_totals, history=30).message
    assert re.findall(r"`(\w+)` at \d", message) == ["trend", "drift", "flow"]


def test_warmup_compares_what_follows_the_price_after_some_rows_were_dropped():
    def report(close):
        stop = close - close.diff().abs().ewm(alpha=1 / 50).mean()
        return {"position": (close * 0 + 1)[49:], "stop": stop[49:]}

    assert "these differ: `stop` at" in check(checks.warmup, report, history=60).message


def test_warmup_compares_a_ticker_that_is_called_like_the_account():
    def report(panel):
        return {"signals": panel.rolling(5).mean().assign(NAV=panel.NAV.expanding().mean())}

    result = check(checks.warmup, report, tickers=("A", "NAV"), history=30)
    assert "these differ: `signals.NAV` at" in result.message
