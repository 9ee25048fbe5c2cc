"""The built-in engines on tables: what each bar sees, and what bless says."""

import asyncio
import json

import numpy as np
import pytest
import wickra_backtest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from pytest_wickra import Candles, Table, read_candles, read_table, report_hash
from pytest_wickra.data.window import Window
from pytest_wickra.engines import EnginePool
from pytest_wickra.errors import EngineError
from pytest_wickra.market import SimulationManifest, unified_driver
from pytest_wickra.model import Inputs
from pytest_wickra.settings.engine_spec import EngineSpec
from pytest_wickra.wickra.feeds import TABLES, Alignment, as_parsed, batch_request, step_requests

START = 1_704_067_200
BATCH, STREAM = EnginePool().get(EngineSpec()).batch_and_stream()
HOLD = {
    "symbol": "X",
    "timeframe": "1h",
    "indicators": {},
    "entry": {"gt": [1, 0]},
    "exit": {"gt": [0, 1]},
    "sizing": {"type": "fixed_qty", "qty": 1},
}
FUNDING = {"costs": {"funding": True}}
SPREAD = {"costs": {"slippage": {"type": "spread"}}}
NAN = float("nan")


def table(hours, **columns):
    time = START * 10**9 + np.rint(np.array(hours) * 3600e9).astype(np.int64)
    return Table(
        time.view("M8[ns]"), {k: np.broadcast_to(v, len(time)) for k, v in columns.items()}
    )


def books(hours, bid=99.0, ask=101.0, size=1.0, **more):
    return table(hours, bid_price_1=bid, bid_size_1=size, ask_price_1=ask, ask_size_1=1.0, **more)


def trades(hours, price=100.0, side="buy", **more):
    return table(hours, price=price, size=1.0, side=side, **more)


def case(strategy=None, hours=(0, 1, 2, 3), unit=1, **tables):
    time = (START + (3600 * np.array(hours)).astype(np.int64)) * unit
    candles = Candles(time, *[np.full(len(time), 100.0)] * 5)
    return Inputs(HOLD | (strategy or {}), candles, tables=tables)


def using(kind, *params, operand="x"):
    return {"indicators": {"x": {"type": kind, "params": params}}, "entry": {"ge": [operand, -1e9]}}


def plain(strategy):
    return json.loads(json.dumps(strategy))


def seen(inputs, key):
    return [json.loads(step)["feeds"][key] for step in step_requests(Alignment.of(inputs))]


@pytest.mark.parametrize("unit", [1, 1000, 10**6, 10**9])
def test_a_bar_gets_the_trades_before_its_end_and_those_of_the_gap_before_it(unit):
    hours = [-0.5, 0, 0.99, 1, 2, 4.5, 5.5, 6]
    inputs = case(hours=(0, 1, 5), unit=unit, trades=trades(hours, np.arange(8.0), "BUY"))
    assert [[t["price"] for t in bar] for bar in seen(inputs, "trades")] == [[1, 2], [3], [4, 5, 6]]


@pytest.mark.parametrize("offset", [0, -9, 5])
def test_a_month_ends_with_the_calendar_even_if_no_bar_follows(offset):
    february, march = 31 * 24 + offset, 60 * 24 + offset
    ticks = trades([february, march - 0.01, march], [1.0, 2, 3])
    inputs = case({"timeframe": "1M"}, (offset, february), trades=ticks)
    assert [[t["price"] for t in bar] for bar in seen(inputs, "trades")] == [[], [1, 2]]


def test_a_long_request_has_every_trade_in_its_bar():
    counts = np.array([0, 0, 20_000, 0, 1, *[0, 70] * 300, 0])
    hours = np.repeat(np.arange(len(counts)), counts)
    prices, sides = np.arange(len(hours)) / 4, np.where(hours % 3, "buy", "sell")
    inputs = case(hours=range(len(counts)), trades=trades(hours, prices, sides))
    sent = json.loads(batch_request(Alignment.of(inputs), "{}", 1.0))["trades"]
    assert list(map(len, sent)) == counts.tolist()
    rows = [(trade["price"], trade["side"]) for bar in sent for trade in bar]
    assert rows == list(zip(prices.tolist(), sides.tolist(), strict=True))


def test_a_bar_gets_its_last_book_but_a_fill_at_the_open_pays_the_spread_of_that_moment():
    snapshots = books([0.5, 1, 1.5, 2.5], ask=[101.0, 101, 103, 104])
    asks = [book["asks"][0]["price"] for book in seen(case(books=snapshots), "orderbook")]
    assert asks == [101, 103, 104, 104]
    assert BATCH.run(case(SPREAD, books=snapshots)).values["trades"][0]["entry_price"] == 101


@pytest.mark.parametrize("engine", [BATCH, STREAM])
def test_funding_is_charged_once_for_each_settlement(engine):
    derivs = table([-8, 0.5, 8, 8, 16.001, 24], settled_rate=[0.5, 0.5, 0.01, 0.01, 0.02, 0.5])
    report = engine.run(case(FUNDING, range(24), derivs=derivs)).values
    assert report["fees_paid"] == pytest.approx(100 * 0.03)


def test_states_are_carried_and_flows_are_added_up():
    derivs = table([-1, 0.2, 0.4, 2], open_interest=[5, NAN, 6, NAN], long_liquidation=[9, 1, 2, 4])
    items = seen(case(derivs=derivs), "deriv")
    assert [item["open_interest"] for item in items] == [6] * 4
    assert [item["long_liquidation"] for item in items] == [3, 0, 4, 0]
    assert {item["mark_price"] for item in items} == {100}


def test_bars_of_other_markets_are_used_only_once_they_have_ended():
    assert seen(case(reference=table([0, 1.5, 3], close=[1, 2, 3])), "reference") == [1, 1, 2, 3]
    sections = table([-5, 1, 1, 2.5], change=[1, 2, 3, 4], volume=1)
    changes = [
        [m["change"] for m in s["members"]] for s in seen(case(sections=sections), "cross_section")
    ]
    assert changes == [[], [2, 3], [], [4]]


@given(st.lists(st.integers(-8, 40), min_size=1, max_size=12), st.integers(1, 4), st.booleans())
def test_no_bar_depends_on_later_rows_or_bars(quarters, bars, has_costs):
    hours, opens = np.array(sorted({-8, *quarters})) / 4, (0, 1, 4, 5, 8)
    values = 100.0 + np.arange(len(hours))
    tables = {
        "reference": table(hours, close=values),
        "trades": trades(hours, values),
        "books": books(hours, ask=values),
        "derivs": table(hours, mark_price=values, settled_rate=values, long_liquidation=values),
        "sections": table(hours, change=values, volume=1),
    }
    strategy = {"costs": FUNDING["costs"] | SPREAD["costs"]} if has_costs else {}
    end = (START + 3600 * (opens[bars - 1] + 1)) * 10**9
    cut = case(strategy, opens[:bars], **{k: each.between(0, end) for k, each in tables.items()})
    whole = list(step_requests(Alignment.of(case(strategy, opens, **tables))))
    assert list(step_requests(Alignment.of(cut))) == whole[:bars]


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        (case(book=books([0])), "not the table 'book' (did you mean 'books'?)"),
        (case({"timeframe": "hourly"}, books=books([0])), "must be a length such as"),
        (case(trades=table([0], px=1)), "no column 'price' among 'px'; name it with"),
        (case(trades=trades([1], side="B")), "at 2024-01-01 01:00 UTC with the side 'B', not buy"),
        (case(trades=trades([0], NAN)), "with no price"),
        (case(trades=trades([0, 1], Symbol=["A", "B"])), "must be of one instrument"),
        (case(trades=trades([0, 1], instrument_name=["A", "B"])), "must be of one instrument"),
        (case(books=books([0], NAN)), "only one of bid_price_1 and bid_size_1"),
        (case(books=books([0], bid_price_3=1.0)), "no column 'bid_price_2'"),
        (case(books=books([0], bid_price_0=99.5)), "the best level is 1"),
        (case(reference=table([1], close=1)), 'give the case a "window"'),
        (case(reference=table([0, 0], close=[1, 2])), "a second close"),
        (case(derivs=table([0], rate=1)), "has none of the columns"),
        (case(FUNDING, derivs=table([0], funding_rate=1)), "needs the column 'settled_rate'"),
        (case(FUNDING, derivs=table([0, 0], settled_rate=[1, 2])), "a second settled_rate"),
        (case(FUNDING, books=books([0])), 'costs.funding: add the table "derivs"'),
        (case({"warmup": "x"}, books=books([0])), " at warmup"),
    ],
)
def test_what_cannot_be_sent_is_an_error(inputs, message):
    for engine in (BATCH, STREAM):
        with pytest.raises(EngineError) as caught:
            engine.run(inputs)
        assert message in str(caught.value)


@pytest.mark.parametrize(
    ("strategy", "tables", "message"),
    [
        (using("KylesLambda", 5), {"trades": trades([0])}, 'add the table "books" to'),
        ({"timeframe": "1d"}, {"books": books([0])}, "the candles are 1h apart"),
        ({"timeframe": "5m"}, {"books": books([0])}, "the candles are 1h apart"),
        ({}, {"reference": table([0, 24, 48], close=1)}, "its bars are 1d apart"),
        ({}, {"reference": table([0, 24], close=1)}, "its bars are 1d apart"),
        ({}, {"trades": trades([9])}, "lie outside the candles"),
        (using("FundingBasis"), {"derivs": table([0], mark_price=1)}, "column 'index_price'"),
        (using("HighLowIndex", 5), {"sections": table([0], change=1, volume=1)}, "'new_high'"),
        (
            using("Cointegration", 40, 1, operand="x.sprad"),
            {"reference": table([0], close=1)},
            "no output 'sprad' (did you mean 'spread'?)",
        ),
        ({}, {"books": books([0], **{"Bid Price 2": 98})}, '{"bid_price_2": "Bid Price 2"}'),
        (FUNDING, {"derivs": table([1], settled_rate=1, markPrice=1)}, "'markPrice' is ignored"),
        (FUNDING, {"derivs": table([1, 1.1], settled_rate=1)}, "repeats within an hour"),
    ],
)
def test_what_cannot_be_meant_is_a_mistake(strategy, tables, message):
    assert message in "\n".join(BATCH.mistakes(case(plain(strategy), **tables)))


@pytest.mark.parametrize(
    ("kind", "tables"),
    [
        ("QuotedSpread", {"books": books([0], bid=101.0)}),
        ("QuotedSpread", {"books": books([0], size=-1.0)}),
        ("QuotedSpread", {"books": books([0], bid=NAN, size=NAN)}),
        ("QuotedSpread", {"books": books([0], bid_price_2=99.0, bid_size_2=1.0)}),
        ("SignedVolume", {"trades": trades([0], 0.0)}),
        ("FundingRate", {"derivs": table([0], funding_rate=1, index_price=0)}),
        ("FundingRate", {"derivs": table([0], funding_rate=1, short_size=-1)}),
        ("AdvanceDecline", {"sections": table([0], change=1, volume=-1)}),
    ],
)
def test_what_the_engine_drops_is_warned_of(kind, tables):
    inputs = case(plain(using(kind)), **tables)
    assert BATCH.run(inputs).values["trades"] == []
    assert "the engine drops" in "\n".join(BATCH.warnings(inputs))


@pytest.mark.parametrize(
    ("strategy", "tables", "message"),
    [
        ({}, {"books": books([2])}, "no book yet, and so no value and no slippage: 2 of 4 bars"),
        ({}, {"books": books([0])}, "the one before is repeated: 3 of 4 bars"),
        ({}, {"books": books([0, 1, 3])}, "repeated: 1 of 4 bars, first at 2024-01-01 02:00"),
        ({}, {"sections": table([0, 0.9, 1], change=1, volume=1)}, "none gets the row at"),
        ({}, {"sections": table([0, 0], symbol="A", change=1, volume=1)}, "counts twice"),
        (SPREAD | using("EffectiveSpread"), {"books": books([0])}, "indicators see that book"),
        ({}, {"trades": trades([0])}, "no trades, and so no value"),
        ({}, {"reference": table([0], close=1)}, "an earlier one is used: 3 of 4 bars"),
        ({}, {"trades": trades([0], 1.2345678901234567e-12)}, "parser reads the price"),
        (SPREAD | using("Microprice"), {"books": books([0])}, "indicators see that book too"),
        (FUNDING, {"derivs": table([3, 4], settled_rate=1)}, "may be missing: 2 of 4 bars"),
        (FUNDING, {"derivs": table([0, 1], settled_rate=1)}, "first at 2024-01-01 02:00 UTC"),
        (
            using("OpenInterestDelta"),
            {"derivs": table([0, 1, 2, 3], open_interest=[1, 1, NAN, NAN])},
            "open_interest pauses for longer than usual, so an old value is used: 2 of 4 bars",
        ),
        (
            using("TakerBuySellRatio"),
            {"derivs": table([0, 1], taker_buy_volume=1, taker_sell_volume=1)},
            "so flows are 0: 2 of 4 bars",
        ),
        (FUNDING, {"derivs": table([1], settled_rate=0)}, "no funding is charged"),
        (FUNDING | using("FundingRate"), {"derivs": table([1], settled_rate=1)}, "0 on the others"),
        (using("OpenInterestDelta"), {"derivs": table([2], open_interest=1)}, "no value yet"),
    ],
)
def test_gaps_and_compromises_are_warned_of(strategy, tables, message):
    assert message in "\n".join(BATCH.warnings(case(plain(strategy), **tables)))


def test_funding_that_is_never_charged_or_charged_to_another_position_is_warned_of():
    def warnings(rates, hours=range(48)):
        derivs = table(np.arange(6) * 8 + 1e-6, settled_rate=rates)
        return "".join(BATCH.warnings(case(FUNDING, hours, derivs=derivs)))

    assert warnings([1, 2, 0, 0, 5, 6]) == ""
    assert "may be missing: 7 of 48 bars, first at 2024-01-01 17:00" in warnings(
        [1, 2, NAN, 4, 5, 6]
    )
    assert "may be missing" in warnings([1, 2, 3, 4, NAN, NAN])
    assert "in a gap between candles" in warnings(1, [*range(8), *range(9, 48)])


def test_a_bar_without_trades_is_warned_of_unless_its_volume_confirms_it():
    def warnings(volume):
        inputs = case(trades=trades([0, 1, 2]))
        candles = Candles(*inputs.candles.columns()[:-1], volume)
        return BATCH.warnings(replace(inputs, candles=candles))

    assert warnings([1, 1, 1, 0]) == []
    assert "no trades, and so no value: 1 of 4 bars" in warnings([0, 0, 0, 0])[0]


def test_a_short_bar_that_sees_a_longer_one_is_warned_of():
    hours = (0.5, 1, 2, 3)
    assert BATCH.warnings(case(hours=hours, reference=table(hours, close=1))) == []
    warnings = BATCH.warnings(case(hours=hours, reference=table([0.5, 1.5, 2.5], close=1)))
    assert "may end after it: 1 of 4 bars, first at 2024-01-01 00:30" in warnings[-1]


@pytest.mark.parametrize(
    ("last", "is_cut"), [("T03:00", 1), ("T03:30", 1), ("T03:59:59", 0), ("", 0)]
)
def test_a_window_that_ends_within_a_bar_is_warned_of(last, is_cut):
    inputs = replace(case(trades=trades([0, 1, 2, 3])), window=Window(last=f"2024-01-01{last}"))
    assert ["lacks its later rows" in warning for warning in BATCH.warnings(inputs)] == [
        True
    ] * is_cut


@given(st.floats(1e-30, 1e30))
def test_we_know_what_the_parser_makes_of_a_number(capital):
    inputs = case(books=books([0]))
    inputs = Inputs(inputs.params, inputs.candles, capital, inputs.tables)
    reported = [engine.run(inputs).values["initial_capital"] for engine in (BATCH, STREAM)]
    assert reported == [as_parsed(capital)] * 2


EVERY_FEED = HOLD | {
    "timeframe": "1m",
    "indicators": {
        kind: {"type": kind, "params": params}
        for kind, params in {
            "PearsonCorrelation": [5],
            "SignedVolume": [],
            "OrderBookImbalanceFull": [],
            "FundingBasis": [],
            "TickIndex": [],
        }.items()
    },
    "entry": {"any": [{"gt": ["SignedVolume", 0]}, {"gt": ["PearsonCorrelation", 0.8]}]},
    "exit": {"any": [{"gt": ["OrderBookImbalanceFull", 0]}, {"lt": ["TickIndex", 0]}]},
    "short_entry": {"gt": ["FundingBasis", 0]},
    "costs": FUNDING["costs"] | SPREAD["costs"],
    "execution": {"fill_timing": "close"},
}


async def live_report(manifest):
    """As a user would feed the engine from a socket, without any of our alignment."""
    backtest = wickra_backtest.StreamingBacktest(spec=EVERY_FEED)
    feeds, members, last_close = {"trades": []}, [], {}
    async for text in await unified_driver(manifest, mode="stream"):
        event = json.loads(text)
        if event["type"] == "trade":
            feeds["trades"].append(event)
        elif event["type"] == "book":
            feeds["orderbook"] = event
        elif event["type"] == "deriv":
            feeds["deriv"] = event | {"funding_rate": event["settled_rate"]}
        elif event["type"] == "member":
            change = event["close"] - last_close.get(event["symbol"], event["open"])
            members.append({"change": change, "volume": event["volume"]})
            last_close[event["symbol"]] = event["close"]
        else:
            feeds |= {"reference": last_close["A"], "cross_section": {"members": members}}
            backtest.step_json({"candle": event, "feeds": feeds})
            feeds["trades"], members = [], []
    return backtest.finish()


def test_one_report_from_a_parquet_batch_and_from_the_live_stream(tmp_path):
    @settings(max_examples=15)
    @given(st.integers(0, 2**64 - 1), st.sampled_from(["gbm", "illiquid", "clustering", "gaps"]))
    def compare(seed, preset):
        members = [{"symbol": symbol, "correlation": 0.6} for symbol in "ABC"]
        fields = {"perpetual": {"funding_interval_seconds": 300}, "members": members}
        manifest = SimulationManifest.from_preset(
            preset, symbol="X", seed=seed, duration_seconds=2400, **fields
        )
        path = asyncio.run(unified_driver(manifest, "batch", output=tmp_path / f"{seed}.parquet"))
        tables = {name: read_table(f"{path}#{name}") for name in TABLES}
        report = BATCH.run(Inputs(EVERY_FEED, read_candles(path), tables=tables)).values
        assert report["trades"]
        assert report_hash(report) == report_hash(asyncio.run(live_report(manifest)))

    compare()


def test_a_pin_is_of_the_file_and_a_name_may_have_a_hash_sign(project):
    manifest = {"symbol": "X", "seed": 1, "duration_seconds": 36_000, "bar_seconds": 3600}
    project.write("datasets/m.sim.json", json.dumps(manifest))
    project.write("datasets/m.sim.json#2.csv", f"time,close\n{START},5\n")
    pins = project.write("datasets/MANIFEST.json", "{}")
    data = {"books": "m.sim.json#books", "reference": "m.sim.json#2.csv"}
    project.freeze(
        project.case(strategy=HOLD | SPREAD, dataset_ref="m.sim.json#candles", data=data)
    )
    assert list(json.loads(pins.read_bytes())) == ["m.sim.json", "m.sim.json#2.csv"]
    project.run().assert_outcomes(passed=1)
    project.write("datasets/m.sim.json", json.dumps(manifest, indent=1))
    project.failure().fnmatch_lines(["*m.sim.json*"])


def test_a_pattern_takes_a_fragment(project):
    for seed in (1, 2):
        manifest = {"symbol": "X", "seed": seed, "duration_seconds": 60}
        project.write(f"datasets/m{seed}.sim.json", json.dumps(manifest))
    engine = "def engine(*_, data): return {name: len(data[name]) for name in data}"
    project.write("own.py", engine)
    project.freeze(project.case(data="*.sim.json#books"), flags=["--wickra-engine=own:engine"])
    assert project.cases()["one"]["expected"] == {"m1": 12, "m2": 12}
