"""Verifying a suite, beside wickra-benchmark. We read our files; its command is ready in memory."""

import json
import tempfile
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path

from wickra_benchmark import Benchmark

from benchmarks.timing import cpu_seconds, show
from benchmarks.workloads import bless, random_walk, strategy, write_drafts
from pytest_wickra import run_suite
from pytest_wickra.data.candles import COLUMNS
from pytest_wickra.engines import EnginePool
from pytest_wickra.model import Inputs
from pytest_wickra.report.canonical import hash_bytes
from pytest_wickra.settings.engine_spec import EngineSpec


def compare(folder: Path, cases: int, bars: int) -> None:
    suite = write_drafts(folder / "inline", cases, bars)
    bless(suite)
    in_files = write_drafts(folder / "files", cases, bars, storage="files")
    bless(in_files)
    columns = [column.tolist() for column in random_walk(bars).columns()]
    rows = [dict(zip(COLUMNS, bar, strict=True)) for bar in zip(*columns, strict=True)]
    request = {"suite": json.loads(suite.read_bytes()), "datasets": {"walk.csv": rows}}
    command = json.dumps({"cmd": "run_suite", **request}, separators=(",", ":"))
    del request, rows, columns

    def ours(path: Path) -> None:
        assert run_suite(path).passed == cases

    def peer() -> None:
        assert Benchmark().command(command).startswith('{"failed":0,')

    engine, candles = EnginePool().get(EngineSpec("wickra")), random_walk(bars)
    inputs = [Inputs(strategy(number), candles) for number in range(cases)]

    def hash_alone() -> None:
        """The ceiling: no file is read, and nothing is compared."""
        for each in inputs:
            hash_bytes(engine.run(each).canonical)

    rivals = {"inline": partial(ours, suite), "files": partial(ours, in_files)}
    seconds = cpu_seconds({**rivals, "hash alone": hash_alone, "peer": peer}, rounds=15)
    per_bar = {name: f"{time / (cases * bars) * 1e9:,.0f} ns" for name, time in seconds.items()}
    for name in ("inline", "files", "hash alone"):
        show(
            f"{cases:,} cases of {bars:,} bars, {name}: speed over the peer",
            f"{seconds['peer'] / seconds[name]:.1f}x",
            f"{per_bar[name]} against {per_bar['peer']} a bar",
        )


def main() -> None:
    for cases, bars in ((50, 5_000), (2, 100_000), (1_000, 128)):
        # A process each, so that no workload runs on a heap that the one before has scattered.
        fresh = ProcessPoolExecutor(1, get_context("spawn"))
        with tempfile.TemporaryDirectory() as folder, fresh:
            fresh.submit(compare, Path(folder), cases, bars).result()
