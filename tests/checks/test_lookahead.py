import re

import numpy as np
import pandas as pd
import pytest

from pytest_wickra import WickraError, checks

pytestmark = pytest.mark.slow

# Enough for a cut at a decision, one beside it and one elsewhere. The zoo has the default.
FEW_CUTS = 5


def trend(bars):
    return bars.close > bars.close.rolling(8).mean()


def standardised(bars):
    return (bars.close - bars.close.mean()) / bars.close.std() < -0.5


HONEST = {
    "trend": trend,
    "expanding normalisation": lambda bars: bars.close < bars.close.expanding().mean(),
    "always": lambda bars: bars.close > 0,
    "never": lambda bars: bars.close < 0,
    "every other bar": lambda bars: bars.close.index % 2 == 0,
}
PEEKING = {
    "one bar": lambda bars: bars.close.shift(-1) > bars.close,
    "one bar as a filter": lambda bars: trend(bars) & (bars.close.shift(-1) > bars.close * 0.995),
    "one bar, to stay in": lambda bars: trend(bars) | (bars.close.shift(-1) > bars.close * 1.005),
    "five bars": lambda bars: bars.close.shift(-5) > bars.close,
    "centred window of 3": lambda bars: bars.close < bars.close.rolling(3, center=True).mean(),
    "centred window of 21": lambda bars: bars.close > bars.close.rolling(21, center=True).mean(),
    "mean and deviation": standardised,
    "share of the maximum": lambda bars: bars.close / bars.close.max() < 0.93,
    "rank": lambda bars: bars.close.rank(pct=True) < 0.3,
}
FORMS = {
    "next open": {},
    "next open with slippage": {"slip": 0.001},
    "close": {"at_close": True},
    "close with slippage": {"at_close": True, "slip": 0.001},
    "trades alone": {"parts": ["trades"]},
    "equity alone": {"parts": ["equity"], "at_close": True},
    "equity alone, next open": {"parts": ["equity"]},
}


def engine_of(wants_in, at_close=False, slip=0.0, parts=("trades", "equity")):
    """Holds ten units while the signal is true. A trade that is open at the end is not listed."""

    def engine(strategy, candles, capital):
        bars = pd.DataFrame({name: getattr(candles, name) for name in ("high", "low", "close")})
        signal = list(wants_in(bars))
        wanted = signal if at_close else [False, *signal]
        prices = (candles.close if at_close else candles.open).tolist()
        cash, entry, trades, equity = capital, None, [], []
        for bar, time in enumerate(candles.time.tolist()):
            if wanted[bar] and not entry:
                entry = {"entry_time": time, "entry_price": prices[bar] * (1 + slip), "qty": 10}
                cash -= 10 * entry["entry_price"]
            elif entry and not wanted[bar]:
                trades.append(entry | {"exit_time": time, "exit_price": prices[bar] * (1 - slip)})
                cash, entry = cash + 10 * prices[bar] * (1 - slip), None
            equity.append(cash + (10 * candles.close[bar] if entry else 0))
        return {part: {"trades": trades, "equity": equity}[part] for part in parts}

    return engine


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("signal", HONEST)
def test_an_honest_engine_passes(walk, signal, form):
    for candles in (walk(1), walk(2, gap=0), walk(3, bars=3), walk(4, bars=40, level=1e-7)):
        engine = engine_of(HONEST[signal], **FORMS[form])
        # Ten units at 1e-7 would be lost in the rounding of a capital of 10,000.
        capital = 100 * candles.open[0]
        result = checks.lookahead({}, candles, engine=engine, capital=capital, cuts=FEW_CUTS)
        # A report that no future changes could not have failed.
        is_empty = signal == "never" or (signal, form) == ("always", "trades alone")
        if is_empty or (len(candles) == 3 and not result):
            assert result.message.startswith("no other future changes the report")
        else:
            assert result, result.message


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("signal", PEEKING)
def test_a_peek_is_caught(walk, signal, form):
    for candles in (walk(1), walk(2, gap=0), walk(3)):
        result = checks.lookahead({}, candles, engine=engine_of(PEEKING[signal], **FORMS[form]))
        assert result.status == "failed"


@pytest.mark.parametrize(
    "signal",
    [
        lambda bars: bars.high.shift(-1) > bars.close * 1.005,
        lambda bars: bars.low.shift(-1) > bars.close * 0.995,
    ],
    ids=["high", "low"],
)
def test_a_peek_at_the_next_range_is_caught(walk, signal):
    assert checks.lookahead({}, walk(), engine=engine_of(signal)).status == "failed"


@pytest.mark.parametrize(("ahead", "status"), [(0, "passed"), (1, "failed"), (2, "failed")])
def test_trades_of_one_length_may_overlap_and_hide_no_entry(walk, ahead, status):
    def engine(strategy, candles, capital):
        rises = np.flatnonzero(np.roll(candles.close > candles.open, -ahead)[:-6]).tolist()
        time, price = candles.time.tolist(), candles.open.tolist()
        trades = [
            {"entry_time": time[bar + 1], "entry_price": price[bar + 1], "qty": 1}
            | {"exit_time": time[bar + 6], "exit_price": price[bar + 6]}
            for bar in rises
        ]
        return {"trades": trades}

    assert checks.lookahead({}, walk(), engine=engine, cuts=8).status == status


def test_the_first_decision_affected_is_named(walk):
    result = checks.lookahead({}, walk(), engine=engine_of(PEEKING["one bar"]), cuts="all")
    *finding, place, source, columns = result.message.splitlines()
    assert re.search(r"test_lookahead.py:\d+: the result for bar .* at least 1 bar ahead", place)
    assert source == '    "one bar": lambda bars: bars.close.shift(-1) > bars.close,'
    assert [*finding, columns] == [
        "the past depends on the future: the long entry at bar 1 (2023-11-14 23:13:20 UTC), "
        "filled at the open, is made if that bar closes up, and not if that bar closes down",
        "when only the data after the open of bar 1 (2023-11-14 23:13:20 UTC) is changed",
        "it leaks through candles.close",
    ]


def test_a_decision_long_before_the_change_is_named(walk):
    def late_trend_or_cheap(bars):
        return (bars.close.index == 100) | ((bars.close.index == 5) & (bars.close.max() > 140))

    result = checks.lookahead({}, walk(), engine=engine_of(late_trend_or_cheap))
    assert re.search(r"the long entry at bar 6 \(.*\) appears", result.message)


def test_an_entry_dated_before_its_signal_is_caught(walk, crossover, tampered):
    def backdating(strategy, candles, capital):
        report = tampered()(strategy, candles, capital)
        for trade in report["trades"]:
            trade["entry_time"] -= 2 * 3600
        return report

    assert checks.lookahead(crossover, walk(), engine=tampered())
    assert checks.lookahead(crossover, walk(), engine=backdating).status == "failed"


def follow(rules):
    if rules.signal[-1] > 0 and not rules.position:
        rules.buy(size=0.5)
    elif rules.signal[-1] < 0:
        rules.position.close()


def reverse(rules):
    if rules.signal[-1] * rules.signal[-2] < 0:
        (rules.buy if rules.signal[-1] > 0 else rules.sell)(size=10)


def bracket(rules):
    close = rules.data.Close[-1]
    if rules.signal[-1] > 0 and not rules.position and not rules.orders:
        rules.buy(size=10, limit=close * 0.998, sl=close * 0.99, tp=close * 1.01)


def pyramid(rules):
    close = rules.data.Close[-1]
    if rules.signal[-1] > 0 and len(rules.trades) < 4:
        rules.buy(size=2, sl=close * 0.95, tp=close * 1.03)


@pytest.mark.parametrize(
    ("on_bar", "options"),
    [
        (follow, {"commission": 0.002}),
        (follow, {"trade_on_close": True, "finalize_trades": True}),
        (reverse, {"exclusive_orders": True, "spread": 0.001}),
        (bracket, {}),
        (pyramid, {}),
    ],
)
def test_backtesting_py_passes(walk, backtesting_py, on_bar, options):
    result = checks.lookahead(
        {}, walk(bars=100), engine=backtesting_py(on_bar, **options), cuts=FEW_CUTS
    )
    assert result, result.message


def test_an_old_trade_that_is_still_open_and_not_listed_is_no_alarm(walk, backtesting_py):
    assert checks.lookahead(
        {}, walk(15, bars=80, gap=0), engine=backtesting_py(pyramid), cuts=FEW_CUTS
    )


@pytest.mark.parametrize(
    "signal",
    [
        lambda close: (close.shift(-1) - close).fillna(0),
        lambda close: close.rolling(9, center=True, min_periods=1).mean() - close,
        lambda close: (close.mean() - close) / close.std(),
    ],
    ids=["one bar", "centred", "normalised"],
)
def test_a_peek_in_backtesting_py_is_caught(walk, backtesting_py, signal):
    result = checks.lookahead({}, walk(bars=100), engine=backtesting_py(follow, signal))
    assert result.status == "failed"


def test_a_report_with_no_past_is_skipped(walk):
    result = checks.lookahead({}, walk(), engine=lambda *_: {"sharpe": 1.5})
    assert (result.status, bool(result)) == ("skipped", False)
    assert "neither trades" in result.message


@pytest.mark.parametrize("bars", [1, 2])
def test_too_few_bars_are_skipped(walk, crossover, bars):
    assert checks.lookahead(crossover, walk(bars=bars)).message.startswith("a cut needs three bars")


def test_a_report_of_the_last_bar_alone_is_skipped(walk):
    def engine(strategy, candles, capital):
        return {"equity": {int(candles.time[-1]): candles.close.max()}}

    assert checks.lookahead({}, walk(), engine=engine, cuts=FEW_CUTS).status == "skipped"


def test_an_engine_that_fails_on_another_future_says_so(walk):
    def fussy(strategy, candles, capital):
        if candles != walk():  # pytest would take seconds to explain each `assert`.
            raise ValueError("not my data")
        return {"trades": []}

    with pytest.raises(WickraError, match=r"with other candles from bar \d+ .*not my data"):
        checks.lookahead({}, walk(), engine=fussy)


def fills_with_sides(buy, sell, peeks, key="side"):
    """Trades at every open, with no size. Only the side is chosen."""

    def engine(strategy, candles, capital):
        rises = pd.Series(candles.close > candles.open).shift(-1 if peeks else 1, fill_value=False)
        fills = [
            {"bar": bar, "price": price, key: buy if rises[bar] else sell}
            for bar, price in enumerate(candles.open)
        ]
        return {"fills": fills}

    return engine


@pytest.mark.parametrize("key", ["side", "type"])
def test_the_side_of_a_fill_without_a_size_is_compared(walk, key):
    engines = (fills_with_sides("buy", "sell", peeks, key) for peeks in (True, False))
    peeking, honest = (
        checks.lookahead({}, walk(), engine=engine, cuts=FEW_CUTS) for engine in engines
    )
    assert peeking.message.startswith("the past depends on the future: the ")
    assert honest, honest.message


def test_fills_alone_do_not_pass_if_their_side_is_not_understood(walk):
    result = checks.lookahead({}, walk(), engine=fills_with_sides("B", "S", True), cuts=FEW_CUTS)
    assert result.status == "skipped"
    assert result.message.endswith("which is none of long, short, buy and sell")


@pytest.mark.parametrize(
    "shape",
    [
        lambda held: {"positions": held * 0, "weights": held},
        lambda held: {"weights": np.column_stack([held, 1 - held])},
        lambda held: {"weights": {7203: held, 6758: 1 - held}},
        lambda held: {"weights": {0: held, 1: 1 - held}},
        lambda held: {"weights": {"Tokyo": {7203: held}, "ACME": held * 0}},
        lambda held: {"weights": {"STATS": held, "ACME": held * 0}},
    ],
    ids=["beside positions", "a matrix", "numbered", "counted", "nested", "named as a part"],
)
@pytest.mark.parametrize(("shift", "status"), [(-2, "failed"), (0, "passed")])
def test_weights_are_compared_in_any_shape(walk, shape, shift, status):
    def engine(strategy, candles, capital):
        held = pd.Series(candles.close > candles.open).shift(shift, fill_value=False) * 1.0
        return {"equity": candles.close} | shape(held.to_numpy())

    assert checks.lookahead({}, walk(bars=40), engine=engine, cuts=FEW_CUTS).status == status


@pytest.mark.parametrize(
    "beside", [{"fills": []}, {"transactions": [{"bar": 0, "type": "deposit", "amount": 5}]}]
)
@pytest.mark.parametrize(("signal", "status"), [(PEEKING["one bar"], "failed"), (trend, "passed")])
def test_a_list_without_fills_does_not_hide_the_trades(walk, beside, signal, status):
    def engine(strategy, candles, capital):
        trades = engine_of(signal, parts=["trades"])(strategy, candles, capital)
        return trades | beside | {"returns": candles.close / candles.open - 1}

    assert checks.lookahead({}, walk(bars=60), engine=engine, cuts=FEW_CUTS).status == status
