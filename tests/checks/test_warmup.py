"""`warmup`: what a backtest decides on its last bar, given only so many bars."""

import re

import numpy as np
import pandas as pd
import pytest

from pytest_wickra import Table, WickraError, checks

HISTORY = 60


@pytest.fixture
def warmup(walk):
    """Checks a function from a series of closes to a report."""

    def check(function, history=HISTORY, cuts=3):
        def engine(strategy, candles, capital):
            return function(pd.Series(candles.close, pd.to_datetime(candles.time, unit="s")))

        return checks.warmup({}, walk(bars=200), engine=engine, history=history, cuts=cuts)

    return check


def by_running_sums(close):
    sums = close.cumsum()
    return (sums - sums.shift(10)) / 10


@pytest.mark.parametrize(
    "signal",
    [
        lambda close: close.rolling(HISTORY).mean(),
        lambda close: np.convolve(close, np.ones(HISTORY), "valid"),
        lambda close: close.ewm(span=4).mean(),
        lambda close: close.rolling(20).std(),
        lambda close: np.where(close > close.shift(5), "buy", "sell"),
        by_running_sums,
    ],
)
def test_what_forgets_within_the_history_passes(warmup, signal):
    result = warmup(lambda close: {"signal": signal(close)})
    assert result.status == "passed", result.message


@pytest.mark.parametrize(
    ("signal", "advice"),
    [
        (lambda close: close.ewm(span=14).mean(), r"at these ends is (8|9|10|11)\d bars"),
        (lambda close: close.diff().abs().ewm(alpha=1 / 7).mean(), r"at these ends is 1\d\d bars"),
        (lambda close: close.rolling(HISTORY + 1).mean(), "at these ends is 61 bars"),
        (lambda close: close - close.iloc[-90] if len(close) < 90 else close, "is 90 bars"),
        (lambda close: close.cumsum(), "no history would do that is shorter than the data"),
        (lambda close: close.expanding().std(), "no history would do that is shorter"),
        (lambda close: close.shift(-1), "with every earlier bar too, .* `lookahead`"),
    ],
)
def test_a_longer_memory_fails_and_says_what_would_do(warmup, signal, advice):
    result = warmup(lambda close: {"signal": signal(close)})
    assert result.status == "failed"
    assert re.search(advice, result.message.splitlines()[-1])


def test_numbered_rows_may_start_late(warmup):
    def signals(close):
        slow = close.expanding().mean().reset_index(drop=True).to_frame("slow").iloc[5:]
        return {"sma": close.rolling(5).mean(), "signals": slow.to_dict("index")}

    assert "these differ: `signals.slow` at 6" in warmup(signals).message


def test_numbered_rows_that_start_late_and_agree_pass(warmup):
    def signals(close):
        mean = close.rolling(5).mean().reset_index(drop=True).to_frame("mean")
        return {"signals": mean.dropna().to_dict("index")}

    assert warmup(signals).status == "passed"


@pytest.mark.parametrize("first", [0, 7201])
def test_numbered_instruments_may_outnumber_their_columns(warmup, first):
    def signals(close):
        own = {number: {"slow": close.expanding().mean()} for number in range(first, first + 3)}
        return {"sma": close.rolling(5).mean(), "signals": own}

    assert f"these differ: `signals.{first}.slow` at 6" in warmup(signals).message


def test_numbered_rows_may_hold_long_lists(warmup):
    def signals(close):
        means = enumerate(close.expanding().mean())
        rows = {row: {"slow": mean, "features": [0.0] * (len(close) + 300)} for row, mean in means}
        return {"sma": close.rolling(5).mean(), "signals": rows}

    assert "these differ: `signals.slow` at 6" in warmup(signals).message


@pytest.mark.parametrize("first", [0, 1])
def test_numbered_instruments_may_outnumber_their_dates(warmup, first):
    def signals(close):
        slow = close.expanding().mean().iloc[-5:]
        own = dict.fromkeys(range(first, first + 20), slow)
        return {"sma": close.rolling(5).mean(), "signals": own}

    assert f"these differ: `signals.{first}` at" in warmup(signals).message


def test_instruments_may_go_by_numbers(warmup):
    def signals(close):
        return {"sma": close.rolling(5).mean(), "signals": {7203: close.expanding().mean()}}

    assert "these differ: `signals.7203` at 6" in warmup(signals).message


def test_a_failure_names_the_column_and_how_far_off_it_is(warmup):
    def frame(close):
        return {"rows": pd.DataFrame({"sma": close.rolling(5).mean(), "bars": range(len(close))})}

    assert warmup(frame).message.splitlines()[:2] == [
        "with a history of 60 bars, `rows.bars` at bar 199 (2023-11-23 05:13:20 UTC) is 59, "
        "but 199 in the full run (off by 140)",
        "of 6 ends that were tried, these differ: `rows.bars` at 6",
    ]


@pytest.mark.slow
@pytest.mark.parametrize("phase", range(10))
def test_an_on_off_rule_that_differs_at_one_end_in_ten_fails(walk, phase):
    def engine(strategy, candles, capital):
        is_affected = candles.time // 3600 % 10 == phase
        is_late = np.arange(len(candles)) >= HISTORY
        return {"position": (candles.close > candles.open) ^ (is_affected & is_late)}

    assert checks.warmup({}, walk(bars=600), engine=engine, history=HISTORY).status == "failed"


def test_the_account_is_not_compared_and_a_position_may_be_sized_by_it(warmup):
    def compounding(close):
        returns = (close > close.shift(3)).shift(fill_value=False) * close.pct_change().fillna(0)
        equity = (1 + returns).cumprod()
        held = (close > close.shift(3)) * equity / close
        names = [
            "cum_returns",
            "creturns",
            "buy_hold",
            "Cumulative",
            "Cumulative_Market",
            "ret_cum",
        ]
        totals = dict.fromkeys(names, returns.cumsum())
        return {"equity": equity, **totals, "positions": {"X": held}}

    assert warmup(compounding, cuts=8).status == "passed"
    assert warmup(lambda close: {"cum_volume": close.cumsum()}, cuts=1).status == "failed"


@pytest.mark.parametrize(
    ("report", "history", "reason"),
    [
        (
            lambda close: {"equity": close, "sharpe": 1.0},
            HISTORY,
            "no positions, signals or trades",
        ),
        (lambda close: {"position": close * 0}, HISTORY, "no position or signal at any end"),
        (lambda close: {"position": close}, 200, "no more than the history of 200"),
    ],
)
def test_what_could_not_have_failed_is_skipped(warmup, report, history, reason):
    result = warmup(report, history)
    assert (result.status, reason in result.message) == ("skipped", True)


@pytest.mark.parametrize(("history", "status"), [(150, "passed"), (5, "failed")])
def test_trades_are_compared_by_the_side_that_is_held(walk, crossover, history, status):
    assert checks.warmup(crossover, walk(bars=300), history=history).status == status


@pytest.mark.parametrize(
    ("history", "lists_open_trades", "status"),
    [(5, True, "failed"), (150, True, "passed"), (150, False, "passed")],
)
def test_another_series_does_not_hide_the_trades(
    walk, crossover, tampered, history, lists_open_trades, status
):
    def engine(strategy, candles, capital):
        trades = tampered()(strategy, candles, capital)["trades"]
        closed = [trade for trade in trades if trade["exit_time"] < candles.time[-1]]
        return {"trades": trades if lists_open_trades else closed, "close": candles.close.tolist()}

    result = checks.warmup(crossover, walk(bars=300), engine=engine, history=history, cuts=4)
    assert result.status == status, result.message


def test_trades_that_show_nothing_do_not_hide_a_signal(walk, crossover, tampered):
    def engine(strategy, candles, capital):
        trades = tampered()(strategy, candles, capital)["trades"]
        closed = [trade for trade in trades if trade["exit_time"] < candles.time[-1]]
        return {"trades": closed, "signal": candles.close.cumsum().tolist()}

    result = checks.warmup(crossover, walk(bars=300), engine=engine, history=150, cuts=4)
    assert "of 8 ends that were tried, these differ: `signal` at 8" in result.message


def test_a_list_that_leaves_out_open_trades_shows_nothing(walk, crossover, tampered):
    def engine(strategy, candles, capital):
        trades = tampered()(strategy, candles, capital)["trades"]
        return {"trades": [trade for trade in trades if trade["exit_time"] < candles.time[-1]]}

    assert checks.warmup(crossover, walk(), engine=engine, history=80, cuts=4).status == "skipped"


@pytest.mark.parametrize(("window", "status"), [(20, "passed"), (21, "failed")])
def test_a_long_table_keeps_whole_bars(walk, window, status):
    candles = walk(bars=50)
    times = candles.time.astype("M8[s]").repeat(2)
    table = Table(times, {"ticker": np.tile(["A", "B"], 50), "close": candles.close.repeat(2)})

    def engine(strategy, candles, capital, data):
        rows = data["prices"]
        frame = pd.DataFrame({"date": rows.time, "ticker": rows["ticker"], "close": rows["close"]})
        mean = frame.groupby("ticker").close.transform(lambda each: each.rolling(window).mean())
        return {"weights": frame[["date", "ticker"]].assign(weight=mean)}

    result = checks.warmup({}, None, engine=engine, data={"prices": table}, history=20, cuts=2)
    assert result.status == status, result.message


@pytest.mark.parametrize(("window", "status"), [(HISTORY, "passed"), (HISTORY + 1, "failed")])
def test_stacked_weights_need_no_names_for_their_levels(warmup, window, status):
    def stacked(close):
        return {"weights": pd.DataFrame({"A": close, "B": -close}).rolling(window).mean().stack()}

    assert warmup(stacked).status == status


def test_a_column_that_the_first_row_lacks_is_compared(warmup):
    def rows(close):
        return {
            "rows": [{"held": 1}, *({"held": 1, "signal": each} for each in close.cumsum()[1:])]
        }

    assert "`rows.signal` at bar" in warmup(rows).message


@pytest.mark.parametrize("history", [0, 2.5, "60"])
def test_a_bad_history_is_refused(walk, history):
    with pytest.raises(WickraError, match=r"^history must be a number of bars"):
        checks.warmup({}, walk(), history=history)


TESTS = """
import numpy as np, pandas as pd, pytest

close = 100 + np.sin(np.arange(80))
dates = pd.date_range("2024-01-01", periods=80)
FRAMES = [
    pd.DataFrame({"close": close}, dates),
    pd.DataFrame({"close": close}),
    pd.DataFrame({"date": dates, "close": close}),
]

def average(bars, window):
    return bars.assign(mean=bars.close.rolling(window).mean(), equity=bars.close.cumsum())

@pytest.mark.parametrize("form", range(3))
@pytest.mark.parametrize("window", [20, 21])
def test_it(wickra, form, window):
    wickra.run(average, FRAMES[form], {"window": window}, checks=["warmup"], history=20)

def test_no_history(wickra):
    wickra.run(average, FRAMES[0], {"window": 5}, checks=["warmup"])
"""


def test_a_test_gets_the_last_rows_of_its_frame(project):
    project.write("test_it.py", TESTS)
    result = project.run("--wickra-bless", "--wickra-cuts=2")
    result.assert_outcomes(passed=3, failed=4)
    result.stdout.fnmatch_lines(["*`mean` at bar * is missing, but *"] * 3)
    result.stdout.fnmatch_lines(["*cannot run: it needs `history`*"])


def test_all_includes_it_where_a_history_is_given(project):
    project.write_suite(project.case("live", history=150), project.case("other"))
    listed = project.run("--wickra-check=all", "--collect-only", "-q").outlines
    assert [line for line in listed if "warmup" in line] == ["cases/suite.json::live[warmup]"]
    result = project.run("--wickra-check=warmup", "-k", "warmup")
    result.assert_outcomes(passed=1, skipped=1)
