"""Every kind of peek is caught at the default, and what is honest is left alone."""

import numpy as np
import pytest

from pytest_wickra import Table, WickraError, checks
from tests.checks import zoo

pytestmark = pytest.mark.slow


def on_markets(animals):
    markets = zoo.MARKETS
    return [
        pytest.param(animal, markets[number % len(markets)], id=animal.name)
        for number, animal in enumerate(animals)
    ]


def named(start):
    return next(animal for animal in zoo.EVERY_PEEK if animal.name.startswith(start))


@pytest.mark.parametrize(("animal", "market"), on_markets(zoo.SOME_PEEKS))
def test_a_peek_fails_and_its_twin_passes(animal, market):
    peeking, honest = animal.check(1, market), animal.check(0, market)
    assert peeking.message.startswith("the past depends on the future")
    assert honest, honest.message


@pytest.mark.parametrize(("animal", "market"), on_markets(zoo.LOOKALIKES))
def test_resting_orders_and_partial_fills_raise_no_alarm(animal, market):
    result = animal.check(0, market)
    assert result, result.message


@pytest.mark.parametrize("market", ["cycle", "gaps"])
def test_a_peek_at_the_volume_passes_for_a_partial_fill_unless_orders_are_market_orders(market):
    animal = named("next volume: trades_at_open")
    assert animal.check(1, market, orders=None)
    assert animal.check(1, market).message.endswith("it leaks through candles.volume")


@pytest.mark.parametrize(
    ("name", "columns"),
    [
        ("a score of the same bar", "model.score"),
        ("volume of the whole series: curve", "candles.volume"),
        ("stop seen in the low", "candles.low"),
        ("order flow", "ticks.size"),
        ("monthly on long_file", "stocks.close"),
    ],
)
def test_a_failure_names_the_columns_that_leaked(name, columns):
    assert named(name).check(1, "cycle").message.endswith(f"it leaks through {columns}")


def test_a_pass_says_what_it_covered():
    animal = named("forgotten shift: trades_at_open")
    candles, _ = animal.inputs("chop", 1)
    trades = animal.engine(0)({}, candles, 1)["trades"]
    decisions = sum(
        trade[end] < len(candles) - 1 for trade in trades for end in ("entry_bar", "exit_bar")
    )
    assert str(animal.check(0, "chop", cuts=2).coverage) == f"2 cuts, 2 of {decisions} decisions"
    everything = animal.check(0, "chop", cuts="all").coverage
    assert everything.decisions_cut == decisions
    assert everything.cuts >= len(candles) - 2


def test_a_pass_names_the_columns_that_it_could_not_change():
    coverage = named("order flow").check(0, "cycle", cuts=3).coverage
    assert str(coverage).endswith("; not changed: ticks.side")


@pytest.mark.parametrize("inputs", [zoo.long_file, zoo.table_each, zoo.with_ticks, zoo.panel])
@pytest.mark.parametrize("orders", [None, "market"])
def test_every_future_is_valid_data_and_there_are_at_most_150(inputs, orders):
    candles, real = inputs("gaps", 1)
    runs = []

    def engine(strategy, candles, capital, data):
        runs.append(1)
        for name, table in data.items():
            assert (table.columns, len(table)) == (real[name].columns, len(real[name]))
            assert np.array_equal(table.time, real[name].time)
            assert all(table[c].min() >= 0 for c in table if table[c].dtype == float)
            if "high" in table:
                assert np.all(table["high"] >= np.maximum(table["open"], table["close"]))
                assert np.all(table["low"] <= np.minimum(table["open"], table["close"]))
        close = candles.close if candles else zoo.closes_of(data)[:, 0]
        return {"equity": capital + close, "trades": []}

    assert checks.lookahead({}, candles, engine=engine, data=real, orders=orders)
    assert 100 < len(runs) <= 150


def test_bids_stay_below_asks_and_missing_values_stay_missing():
    c = zoo.market("cycle", 1)
    bid = np.where(np.arange(len(c)) % 7, c.close * 0.9999, np.nan)
    quotes = Table(zoo.times(c), {"bid": bid, "ask": c.close * 1.0001})

    def engine(strategy, candles, capital, data):
        assert not np.any(data["quotes"]["bid"] >= data["quotes"]["ask"])
        assert np.array_equal(np.isnan(data["quotes"]["bid"]), np.isnan(bid))
        return {"equity": data["quotes"]["ask"]}

    assert checks.lookahead({}, None, engine=engine, data={"quotes": quotes}, cuts=8)


@pytest.mark.parametrize("peeks", [0, 1])
def test_rows_without_times_are_bars(peeks):
    c = zoo.market("cycle", 1)
    table = Table(np.arange(len(c)).astype("M8[ns]"), {"close": c.close})

    def engine(strategy, candles, capital, data):
        moves = zoo.change(data["rows"]["close"])
        return {"returns": zoo.earned(zoo.lag(moves > 0, -peeks), moves)}

    result = checks.lookahead({}, None, engine=engine, data={"rows": table}, cuts=8)
    assert result.status == ("failed" if peeks else "passed")


def test_a_daily_curve_of_hourly_bars_is_dated_by_the_end_of_each_day():
    def engine(strategy, candles, capital):
        days = candles.time.astype("M8[s]").astype("M8[D]").astype(str)
        return {"equity": dict(zip(days.tolist(), candles.close.tolist(), strict=True))}

    assert checks.lookahead({}, zoo.market("cycle", 1), engine=engine, cuts=8)


def test_an_equity_that_starts_a_bar_late_is_read():
    def engine(strategy, c, capital):
        equity = named("next close: curve").engine(1)(strategy, c, capital)["equity"]
        return {"trades": [], "equity": equity[1:]}

    assert checks.lookahead({}, zoo.market("cycle", 1), engine=engine).status == "failed"


def test_an_engine_that_ignores_its_data_is_skipped():
    c = zoo.market("cycle", 1)
    peeking = named("next close: curve").engine(1)
    result = checks.lookahead({}, c, engine=lambda *_: peeking({}, c, 100), cuts=3)
    assert result.status == "skipped"
    assert "does not use the data that it is given" in result.message


def test_an_engine_that_does_not_repeat_is_not_accused_of_peeking():
    random = np.random.RandomState(0)
    result = checks.lookahead(
        {}, zoo.market("cycle", 1), engine=lambda _, c, capital: {"equity": random.rand(len(c))}
    )
    assert result.status == "failed"
    assert result.message.startswith("two runs on the same data give different reports")


@pytest.mark.parametrize(
    "option", [{"cuts": 0}, {"cuts": "9"}, {"orders": "limit"}, {"data": {"a": 1}}]
)
def test_a_bad_option_is_refused(option):
    with pytest.raises(WickraError, match=rf"^{next(iter(option))}.* must be"):
        checks.lookahead({}, zoo.market("cycle", 1), **option)


@pytest.mark.parametrize(("name", "is_volume"), [("vol", True), ("Volumen", True), ("rate", False)])
def test_a_volume_goes_by_the_names_that_the_reader_knows(name, is_volume):
    c = zoo.market("cycle", 1)
    real = 1000 + c.close  # It wanders as a price does.
    factors = set()

    def engine(strategy, candles, capital, data):
        factors.add(round(data["bars"][name][-1] / real[-1], 6))
        return {"equity": data["bars"]["close"]}

    table = Table(zoo.times(c), {"close": c.close, name: real})
    assert checks.lookahead({}, None, engine=engine, data={"bars": table}, cuts=2)
    assert (factors == {1, 5, 0.2}) == is_volume
