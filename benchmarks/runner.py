"""Verifying a suite, beside wickra-benchmark. We read our files; its command is ready in memory."""

import json
import tempfile
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path

from wickra_benchmark import Benchmark

from benchmarks.timing import cpu_seconds, show
from benchmarks.workloads import bless, random_walk, write_drafts
from pytest_wickra import run_suite
from pytest_wickra.candles import COLUMNS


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

    rivals = {"inline": partial(ours, suite), "files": partial(ours, in_files), "peer": peer}
    seconds = cpu_seconds(rivals, rounds=15)
    per_bar = {name: f"{time / (cases * bars) * 1e9:,.0f} ns" for name, time in seconds.items()}
    for storage in ("inline", "files"):
        show(
            f"{cases:,} cases of {bars:,} bars, {storage}, speed over the peer's",
            f"{seconds['peer'] / seconds[storage]:.1f}x",
            f"{per_bar[storage]} against {per_bar['peer']} a bar",
        )


def main() -> None:
    for cases, bars in ((50, 5_000), (2, 100_000), (1_000, 128)):
        # A process each, so that no workload runs on a heap that the one before has scattered.
        fresh = ProcessPoolExecutor(1, get_context("spawn"))
        with tempfile.TemporaryDirectory() as folder, fresh:
            fresh.submit(compare, Path(folder), cases, bars).result()
