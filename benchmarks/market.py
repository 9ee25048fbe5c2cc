"""The simulator beside wickra-synth: five levels a side, and a book and 8 trades to each candle."""

import asyncio
import json
import tempfile
from collections.abc import Callable
from pathlib import Path

import orjson
import pyarrow as pa
import pyarrow.parquet as pq
from wickra_synth import Synth

from benchmarks.timing import cpu_seconds, python_usage, show
from pytest_wickra.market import HyperSynthReactor, SimulationManifest, unified_driver

DEPTH = 5
TRADES_PER_BAR = 8.0
EVENTS_PER_BAR = 10


def manifest(bars: int) -> SimulationManifest:
    return SimulationManifest.from_preset(
        "gbm",
        symbol="BENCH",
        seed=42,
        duration_seconds=60 * bars,
        book_update_interval_ms=60_000,
        book_depth=DEPTH,
        trade_intensity_base=TRADES_PER_BAR,
    )


def peer_text(bars: int, command: str) -> str:
    spec = {
        "seed": 42,
        "bars": bars,
        "start_price": 100.0,
        "regimes": [{"kind": "trend", "len": bars, "drift": 0.0, "vol": 0.002}],
        "microstructure": {"book_depth": DEPTH, "spread_bps": 2.0, "trade_rate": TRADES_PER_BAR},
    }
    return Synth(json.dumps(spec)).command(json.dumps({"cmd": command}))


def count_peer_events(bars: int, parse: Callable[[str], dict]) -> int:
    return len(parse(peer_text(bars, "generate_stream"))["events"])


def peer_into_parquet(bars: int, output: Path) -> None:
    events = orjson.loads(peer_text(bars, "generate_stream"))["events"]
    pq.write_table(pa.Table.from_struct_array(pa.array(events)), output)


async def count_streamed(config: SimulationManifest, parse: Callable[[str], object]) -> int:
    count = 0
    async for text in await unified_driver(config, mode="stream"):
        parse(text)
        count += 1
    return count


def compare(label: str, ours: tuple[int, float], theirs: tuple[int, float]) -> None:
    """Each side is a number of events and the CPU seconds that they took."""
    our_rate, their_rate = (events / seconds / 1e6 for events, seconds in (ours, theirs))
    detail = f"{our_rate:.2f} against {their_rate:.2f} million events per CPU second"
    show(label, f"{our_rate / their_rate:.2f}x", detail)


def speed(folder: Path, bars: int) -> None:
    config, output = manifest(bars), folder / "events.parquet"
    asyncio.run(unified_driver(config, mode="batch", output=output))
    events, peer_events = pq.read_metadata(output).num_rows, count_peer_events(bars, orjson.loads)
    seconds = cpu_seconds(
        {
            "parquet": lambda: asyncio.run(unified_driver(config, mode="batch", output=output)),
            "peer text": lambda: peer_text(bars, "generate"),
            "peer events": lambda: peer_text(bars, "generate_stream"),
            "peer parquet": lambda: peer_into_parquet(bars, folder / "peer.parquet"),
            "stream": lambda: asyncio.run(count_streamed(config, len)),
            "stream, json": lambda: asyncio.run(count_streamed(config, json.loads)),
            "peer, json": lambda: count_peer_events(bars, json.loads),
            "stream, orjson": lambda: asyncio.run(count_streamed(config, orjson.loads)),
            "peer, orjson": lambda: count_peer_events(bars, orjson.loads),
        },
        rounds=9,
    )
    for label, ours, theirs in [
        ("into Parquet, against the peer's string of ordered events", "parquet", "peer events"),
        ("into Parquet, against the peer's string of three lists", "parquet", "peer text"),
        ("both sides into Parquet", "parquet", "peer parquet"),
        ("JSON stream, against the peer's string parsed by json", "stream", "peer, json"),
        ("both sides parsed by json", "stream, json", "peer, json"),
        ("both sides parsed by orjson", "stream, orjson", "peer, orjson"),
    ]:
        compare(label, (events, seconds[ours]), (peer_events, seconds[theirs]))


def memory(folder: Path, events: int) -> None:
    source, output = folder / "long.sim.json", folder / "long.parquet"
    source.write_text(manifest(events // EVENTS_PER_BAR).to_json(), encoding="utf-8")
    used = python_usage(["-m", "pytest_wickra", "simulate", str(source), "--output", str(output)])
    label = f"peak memory, {pq.read_metadata(output).num_rows:,} events into Parquet"
    show(label, f"{used.peak_mb:.0f} MB", f"{used.cpu_seconds:.1f} CPU seconds")


def candles_only(bars: int) -> None:
    reactor = HyperSynthReactor(manifest(bars))
    seconds = cpu_seconds(
        {"candles": reactor.candles, "peer": lambda: peer_text(bars, "generate")}, rounds=3
    )
    ratio = seconds["peer"] / seconds["candles"]
    show("candles alone, against the peer's string", f"{ratio:.1f}x", f"{bars:,} bars")


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        speed(Path(scratch), bars=50_000)
        candles_only(bars=100_000)
        memory(Path(scratch), events=2_010_000)
        memory(Path(scratch), events=20_100_000)
