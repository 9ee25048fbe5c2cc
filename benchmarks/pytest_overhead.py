"""What the plugin costs under pytest: beside empty tests, snapshot plugins, and no plugin."""

import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from unittest import mock

from benchmarks.timing import python_usage, show
from benchmarks.workloads import PYTEST, bless, write_drafts

CASES, BARS = 10_000, 80
# The snapshot plugins take minutes at the full count.
SNAPSHOT_CASES = 1_000

EMPTY = f"""
import pytest

@pytest.mark.parametrize("number", range({CASES}))
def test_empty(number):
    pass
"""
SNAPSHOTS = f"""
import pytest, wickra_backtest
from benchmarks.workloads import random_walk, strategy

time, *prices = (column.tolist() for column in random_walk({BARS}).columns())
each_case = pytest.mark.parametrize("number", range({SNAPSHOT_CASES}))

def report(number):
    return wickra_backtest.run(*prices, time, spec=strategy(number))

@each_case
def test_syrupy(number, snapshot):
    assert report(number) == snapshot

@each_case
def test_fixture(number, wickra):
    wickra.verify(report(number), params={{"number": number}})

@each_case
def test_regressions(number, data_regression):
    data_regression.check(report(number))
"""
# Timed from within, since the difference between two runs would drown in their noise.
TIMED_PROVENANCE = """
import time
from pytest_wickra.explain.code_history import CodeHistory

spent, passed_with = [], CodeHistory.passed_with

def timed(*arguments):
    start = time.process_time()
    result = passed_with(*arguments)
    spent.append(time.process_time() - start)
    return result

CodeHistory.passed_with = timed

def pytest_unconfigure():
    print(sum(spent), time.process_time())
"""
# The plugin's whole share of a run: its import and every one of its hooks, timed from within.
NO_SUITE = """
import sys, time, pytest
start = time.perf_counter()
code = pytest.main(["-q", "-p", "no:cacheprovider", "test_one.py", *sys.argv[1:]])
print(code.value, time.perf_counter() - start)
"""


def interleaved(folder: Path, runs: dict[str, list[str]], rounds: int = 3) -> dict[str, float]:
    samples = [
        {
            name: python_usage([*PYTEST, *args], cwd=folder).cpu_seconds
            for name, args in runs.items()
        }
        for _ in range(rounds)
    ]
    return {name: statistics.median(sample[name] for sample in samples) for name in runs}


def against_empty_tests(folder: Path) -> None:
    bless(write_drafts(folder, CASES, BARS))
    (folder / "test_empty.py").write_text(EMPTY, encoding="utf-8")
    seconds = interleaved(folder, {"ours": ["suite.json"], "empty": ["test_empty.py"]}, rounds=5)
    show(
        f"{CASES:,} cases of {BARS} bars, time over empty tests'",
        f"{seconds['ours'] / seconds['empty']:.2f}x",
        f"{seconds['ours']:.1f} s against {seconds['empty']:.1f} s",
    )


def against_snapshot_plugins(folder: Path) -> None:
    bless(write_drafts(folder, SNAPSHOT_CASES, BARS))
    (folder / "test_snap.py").write_text(SNAPSHOTS, encoding="utf-8")
    root = ["-o", f"pythonpath={Path(__file__).parent.parent.as_posix()}"]
    syrupy = ["test_snap.py::test_syrupy", "-p", "syrupy", *root]
    regressions = [
        "test_snap.py::test_regressions",
        "-p",
        "regressions",
        "-p",
        "pytest-datadir",
        *root,
    ]
    python_usage([*PYTEST, *syrupy, "--snapshot-update"], cwd=folder)
    python_usage([*PYTEST, *regressions, "--regen-all"], cwd=folder)
    fixture = ["test_snap.py::test_fixture", *root]
    python_usage([*PYTEST, *fixture, "--wickra-bless"], cwd=folder)
    runs = {"ours": ["suite.json"], "syrupy": syrupy, "pytest-regressions": regressions}
    runs["fixture"] = fixture
    seconds = interleaved(folder, runs)
    for name in ("syrupy", "pytest-regressions"):
        show(
            f"{SNAPSHOT_CASES:,} cases of {BARS} bars, speed over {name}",
            f"{seconds[name] / seconds['ours']:.1f}x",
            f"{seconds['ours']:.1f} s against {seconds[name]:.1f} s",
        )
    show(
        f"{SNAPSHOT_CASES:,} tests with the fixture, speed over syrupy",
        f"{seconds['syrupy'] / seconds['fixture']:.1f}x",
        f"{seconds['fixture']:.1f} s against {seconds['syrupy']:.1f} s",
    )


def provenance_of_green_cases(folder: Path) -> None:
    """A green case reads its code only to remember the pass, which takes pytest's cache."""
    (folder / "test_snap.py").write_text(SNAPSHOTS, encoding="utf-8")
    (folder / "timed.py").write_text(TIMED_PROVENANCE, encoding="utf-8")
    root = Path(__file__).parent.parent.as_posix()
    command = [sys.executable, "-m", "pytest", "-q", "test_snap.py::test_fixture"]
    command += ["-o", f"pythonpath={root}"]
    subprocess.check_output([*command, "--wickra-bless"], cwd=folder)
    runs = [subprocess.check_output([*command, "-p", "timed"], cwd=folder) for _ in range(3)]
    spent, total = min((tuple(map(float, run.split()[-2:])) for run in runs), key=sum)
    show(
        f"{SNAPSHOT_CASES:,} green tests with the fixture, share of provenance",
        f"{spent / total:.1%}",
        f"{spent:.2f} s of {total:.1f} s",
    )


def without_a_suite(folder: Path) -> None:
    (folder / "test_one.py").write_text("def test_one(): pass\n", encoding="utf-8")
    environment = os.environ | {"PYTEST_PLUGINS": "", "PYTHONDONTWRITEBYTECODE": ""}

    def seconds(*args: str) -> float:
        command = [sys.executable, "-c", NO_SUITE, *args]
        code, time = subprocess.check_output(command, cwd=folder, env=environment).split()[-2:]
        assert code == b"0"
        return float(time)

    pairs = [(seconds("-p", "pytest_wickra.plugin"), seconds()) for _ in range(41)]
    added = statistics.median(ours - bare for ours, bare in pairs)
    bare = statistics.median(bare for _, bare in pairs)
    show(
        "a run with no suite, time added",
        f"{added * 1000:.1f} ms",
        f"to {bare * 1000:.0f} ms",
    )


def main() -> None:
    # No other plugin is loaded, so none pads the time of the empty tests.
    only_ours = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTEST_PLUGINS": "pytest_wickra.plugin"}
    with mock.patch.dict(os.environ, only_ours):
        comparisons = against_empty_tests, against_snapshot_plugins
        for benchmark in (*comparisons, provenance_of_green_cases, without_a_suite):
            with tempfile.TemporaryDirectory() as folder:
                benchmark(Path(folder))
