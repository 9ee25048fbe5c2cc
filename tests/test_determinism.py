"""The simulator's guarantees, over random manifests. HYPOTHESIS_PROFILE=thorough tries more."""

import asyncio
import json
from dataclasses import replace
from decimal import Decimal
from itertools import pairwise

import pytest
import wickra_backtest
from hypothesis import example, given
from hypothesis import strategies as st

from pytest_wickra import report_hash
from pytest_wickra.market import (
    HyperSynthReactor,
    SimulationManifest,
    read_parquet,
    unified_driver,
)
from pytest_wickra.market.parquet import candles_from_events
from pytest_wickra.strategies import manifests, strategy_specs

CANDLE_FIELDS = ("time", "open", "high", "low", "close", "volume")


def extreme(**fields):
    return SimulationManifest(symbol="X", seed=2**64 - 1, duration_seconds=1800, **fields)


ON_THE_FLOOR = extreme(drift=-0.5, volatility=0.5, book_depth=100, initial_spread_bps=1000)
ON_THE_CEILING = extreme(drift=1, volatility=1, initial_mid=1e11, mean_reversion=0.1)
SINGLE_LOTS = extreme(mean_trade_lots=1, lot_size=100)


@pytest.fixture(scope="module")
def output(tmp_path_factory):
    return tmp_path_factory.mktemp("batch") / "events.parquet"


def events_of(manifest, **options):
    return list(HyperSynthReactor(manifest, **options).stream())


def only(kind, events):
    return [event for event in events if event["type"] == kind]


def exact(number):
    return Decimal(repr(number))


@given(manifests())
@example(replace(extreme(), duration_seconds=1, trade_intensity_base=0))
def test_batch_equals_stream(output, manifest):
    async def both():
        path = await unified_driver(manifest, mode="batch", output=output)
        stream = await unified_driver(manifest, mode="stream", real_time=False)
        return read_parquet(path), [json.loads(text) async for text in stream]

    batch, streamed = asyncio.run(both())
    assert batch
    assert batch == streamed == events_of(manifest)
    # Equality takes 1 for 1.0; the texts do not.
    assert json.dumps(batch) == json.dumps(streamed)
    assert candles_from_events(output) == HyperSynthReactor(manifest).candles()


@given(manifests(), st.floats(0, 1))
def test_a_shorter_run_is_a_prefix(manifest, share):
    seconds = max(1, int(manifest.duration_seconds * share))
    end = (manifest.start_time + seconds) * 1000
    # A candle is stamped with the end of its bar, so one that ends with the run still belongs.
    due = [e for e in events_of(manifest) if e["timestamp_ms"] < end + ("close" in e)]
    assert events_of(replace(manifest, duration_seconds=seconds)) == due


@given(manifests(max_bars=12), st.integers(1, 300))
@example(ON_THE_FLOOR, 1000)
@example(ON_THE_CEILING, 100)
def test_block_size_changes_nothing(manifest, block_size):
    assert events_of(manifest, block_size=block_size) == events_of(manifest)
    small_blocks = HyperSynthReactor(manifest, block_size=block_size)
    assert small_blocks.candles() == HyperSynthReactor(manifest).candles()


@given(manifests())
def test_a_shallow_book_is_the_top_of_a_deeper_one(manifest):
    deeper = events_of(replace(manifest, book_depth=manifest.book_depth + 3))
    for book in only("book", deeper):
        del book["bids"][-3:], book["asks"][-3:]
    assert deeper == events_of(manifest)


@given(manifests())
def test_time_never_goes_back_and_books_come_on_schedule(manifest):
    events = events_of(manifest)
    start = manifest.start_time * 1000
    end = start + manifest.duration_seconds * 1000
    order = ["member", "candle", "book", "trade", "deriv"]
    keys = [(e["timestamp_ms"], order.index(e["type"])) for e in events]
    assert keys == sorted(keys)
    assert {type(e["timestamp_ms"]) for e in events} == {int}
    assert events[-1]["timestamp_ms"] <= end
    schedule = range(start, end, manifest.book_update_interval_ms)
    assert [book["timestamp_ms"] for book in only("book", events)] == list(schedule)


@given(manifests(max_bars=12))
@example(replace(ON_THE_FLOOR, duration_seconds=900))
@example(ON_THE_CEILING)
@example(SINGLE_LOTS)
def test_books_are_ordered_uncrossed_and_on_the_grids(manifest):
    for book in only("book", events_of(manifest)):
        assert len(book["bids"]) == len(book["asks"]) == manifest.book_depth
        ladder = [*reversed(book["bids"]), *book["asks"]]
        assert ladder[0]["price"] > 0
        assert all(lower["price"] < higher["price"] for lower, higher in pairwise(ladder))
        for level in ladder:
            assert level["size"] > 0
            assert exact(level["price"]) % exact(manifest.tick_size) == 0
            assert exact(level["size"]) % exact(manifest.lot_size) == 0


@given(manifests())
@example(ON_THE_CEILING)
@example(SINGLE_LOTS)
def test_trades_take_only_what_the_book_before_them_offers(manifest):
    for event in events_of(manifest):
        if event["type"] == "book":
            best = {"buy": event["asks"][0], "sell": event["bids"][0]}
            left = {side: exact(level["size"]) for side, level in best.items()}
        elif event["type"] == "trade":
            size = exact(event["size"])
            assert event["price"] == best[event["side"]]["price"]
            assert 0 < size <= left[event["side"]]
            assert size % exact(manifest.lot_size) == 0
            left[event["side"]] -= size


@given(manifests())
@example(extreme(trade_intensity_base=0.5))
@example(extreme(trade_intensity_base=0))
def test_a_candle_is_what_its_trades_add_up_to(manifest):
    tick = exact(manifest.tick_size)
    last_close = float(round(exact(manifest.initial_mid) / tick) * tick)
    opened, trades, rows = manifest.start_time, [], []
    for event in events_of(manifest):
        if event["type"] == "trade":
            trades.append(event)
        elif event["type"] == "candle":
            prices = [trade["price"] for trade in trades] or [last_close]
            volume = float(sum(exact(trade["size"]) for trade in trades))
            rows.append((opened, prices[0], max(prices), min(prices), prices[-1], volume))
            assert tuple(event[name] for name in CANDLE_FIELDS) == rows[-1]
            opened, trades, last_close = opened + manifest.bar_seconds, [], prices[-1]
            assert event["timestamp_ms"] == opened * 1000

    assert len(rows) == manifest.duration_seconds // manifest.bar_seconds
    assert list(zip(*HyperSynthReactor(manifest).candles().columns(), strict=True)) == rows


def test_the_engine_gives_one_report_from_the_batch_and_from_the_live_stream(output):
    trade_counts = []

    async def live_report(manifest, spec):
        backtest = wickra_backtest.StreamingBacktest(spec=spec)
        async for text in await unified_driver(manifest, mode="stream"):
            if (bar := json.loads(text))["type"] == "candle":
                backtest.step(**{name: bar[name] for name in CANDLE_FIELDS})
        return backtest.finish()

    @given(manifests(min_bars=40, max_bars=60), strategy_specs())
    def compare(manifest, spec):
        c = candles_from_events(asyncio.run(unified_driver(manifest, "batch", output=output)))
        report = wickra_backtest.run(c.open, c.high, c.low, c.close, c.volume, c.time, spec=spec)
        assert report_hash(report) == report_hash(asyncio.run(live_report(manifest, spec)))
        trade_counts.append(len(report["trades"]))

    compare()
    assert sum(trade_counts) > len(trade_counts), "reports without trades would prove little"
