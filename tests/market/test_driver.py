import asyncio
import json
import selectors
from contextlib import aclosing
from dataclasses import replace

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from pytest_wickra.errors import DatasetError
from pytest_wickra.market import HyperSynthReactor, SimulationManifest, read_parquet, unified_driver
from pytest_wickra.market.parquet import candles_from_events, is_event_file

SHORT = SimulationManifest(symbol="X", seed=1, duration_seconds=300)
# Hours of work, so a test on it ends only if the work is lazy or is stopped.
ENDLESS = replace(SHORT, duration_seconds=600_000_000, book_depth=100)


class VirtualClock(selectors.SelectSelector):
    """Time passes only by waiting, which takes none, or when a test moves `now`."""

    now = 1000.0

    def select(self, timeout=None):
        self.now += timeout
        return []

    def run(self, coroutine):
        with asyncio.Runner(loop_factory=lambda: asyncio.SelectorEventLoop(self)) as runner:
            runner.get_loop().time = lambda: self.now
            return runner.run(coroutine)


def batch(config, path):
    return asyncio.run(unified_driver(config, mode="batch", output=path))


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    return pq.read_table(batch(SHORT, tmp_path_factory.mktemp("batch") / "events.parquet"))


def test_batch_returns_the_path_of_a_file_that_holds_its_manifest(tmp_path):
    path = batch(SHORT, str(tmp_path / "events.parquet"))
    assert list(tmp_path.iterdir()) == [path]
    stored = pq.read_schema(path).metadata[b"pytest_wickra.manifest"]
    assert SimulationManifest.from_json(stored) == SHORT


def test_a_file_of_several_row_groups_is_whole(tmp_path):
    config = replace(SHORT, duration_seconds=60 * 8000)
    path = batch(config, tmp_path / "events.parquet")
    assert pq.read_metadata(path).num_row_groups > 1
    assert candles_from_events(path) == HyperSynthReactor(config).candles()


def test_a_cancelled_batch_leaves_the_old_file_and_nothing_else(tmp_path):
    path = tmp_path / "events.parquet"
    path.write_bytes(b"old")

    async def cancel_midway():
        task = asyncio.create_task(unified_driver(ENDLESS, mode="batch", output=path))
        while len(list(tmp_path.iterdir())) < 2 and not task.done():
            await asyncio.sleep(0.01)
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task
        return list(tmp_path.iterdir())

    assert asyncio.run(cancel_midway()) == [path]
    assert path.read_bytes() == b"old"


def test_a_batch_into_a_missing_folder_names_it(tmp_path):
    with pytest.raises(FileNotFoundError, match="nowhere"):
        batch(SHORT, tmp_path / "nowhere" / "events.parquet")


def test_a_batch_onto_a_folder_is_refused_before_the_work(tmp_path):
    with pytest.raises(ValueError, match="not a regular file"):
        batch(ENDLESS, tmp_path)


@pytest.mark.parametrize("speed", [1, 60, 0.5])
def test_paced_events_come_when_due_and_a_stall_leaves_no_drift(speed):
    clock = VirtualClock()

    async def lateness():
        stream = await unified_driver(SHORT, mode="stream", real_time=True, speed=speed)
        await asyncio.sleep(50)  # The schedule starts with the first event, not with the call.
        start, late = clock.now, []
        async for text in stream:
            due = (json.loads(text)["timestamp_ms"] / 1000 - SHORT.start_time) / speed
            late.append(clock.now - start - due)
            clock.now += 30 / speed if len(late) == 10 else 0
        return late

    late = clock.run(lateness())
    assert late[10] > 20 / speed
    assert min(late) > -1e-5
    assert max(late[:10] + late[-100:]) < 1e-5


def test_a_symbol_with_a_line_separator_of_unicode_does_not_split_its_event():
    config = replace(SHORT, members=[{"symbol": "A\N{LINE SEPARATOR}B", "correlation": 0.5}])

    async def events():
        return [json.loads(text) async for text in await unified_driver(config, mode="stream")]

    assert asyncio.run(events()) == list(HyperSynthReactor(config).stream())


def test_an_unpaced_stream_is_lazy_shares_the_loop_and_can_be_cancelled():
    clock, received = VirtualClock(), []

    async def consume():
        async with aclosing(await unified_driver(ENDLESS, mode="stream")) as stream:
            async for text in stream:
                received.append(text)
                clock.now += 0.001  # Work that never awaits.
                assert len(received) < 1000, "the other task never got a turn"

    async def cancel_soon():
        task = asyncio.create_task(consume())
        await asyncio.sleep(0.1)
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task

    clock.run(cancel_soon())
    assert 100 <= len(received) <= 120


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"mode": "live"}, "mode must be 'batch' or 'stream'"),
        ({"mode": "batch"}, "needs output"),
        ({"mode": "batch", "output": "x", "real_time": True}, "real_time is for mode='stream'"),
        ({"mode": "stream", "output": "x"}, "output is for mode='batch'"),
        ({"mode": "stream", "speed": 2}, "speed needs real_time=True"),
        ({"mode": "stream", "real_time": True, "speed": 0}, "speed must be a positive number"),
        ({"mode": "stream", "real_time": True, "speed": float("nan")}, "speed must be"),
    ],
)
def test_arguments_that_make_no_sense_are_refused(arguments, message):
    with pytest.raises(ValueError, match=message):
        asyncio.run(unified_driver(SHORT, **arguments))


def test_only_the_simulators_own_layout_is_an_event_file(table):
    assert is_event_file(table.schema)
    assert not is_event_file(table.schema.remove_metadata())
    assert not is_event_file(table.select(["time", "open", "high", "low", "close"]).schema)


def test_candles_come_from_a_buffer_and_from_a_rewritten_file(table):
    sink = pa.BufferOutputStream()
    pq.write_table(table, sink, row_group_size=20)
    candles = candles_from_events(pa.BufferReader(sink.getvalue()))
    assert candles == HyperSynthReactor(SHORT).candles()


def with_column(table, name, value):
    column = pa.array([value] * len(table))
    return table.set_column(table.schema.get_field_index(name), name, column)


@pytest.mark.parametrize("read", [read_parquet, candles_from_events])
@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda t: t.replace_schema_metadata({}), "the simulator did not write this file"),
        (lambda t: t.replace_schema_metadata({"pytest_wickra.format": "3"}), "upgrade"),
        (lambda t: t.drop_columns("close"), "'close' is missing"),
        (lambda t: with_column(t, "close", None), "a candle has no close"),
        (lambda t: with_column(t, "close", float("nan")), "a candle has no close"),
    ],
)
def test_a_spoilt_file_is_refused(table, tmp_path, read, spoil, message):
    pq.write_table(spoil(table), tmp_path / "spoilt.parquet")
    with pytest.raises(DatasetError, match=rf"spoilt\.parquet: .*{message}"):
        read(tmp_path / "spoilt.parquet")


@pytest.mark.parametrize("read", [read_parquet, candles_from_events])
def test_a_cut_file_is_refused(tmp_path, read):
    path = batch(SHORT, tmp_path / "cut.parquet")
    path.write_bytes(path.read_bytes()[:-100])
    with pytest.raises(DatasetError, match=r"cut\.parquet: cannot read simulated events"):
        read(path)
