"""Ten times as much of a feature should cost about ten times as much or less."""

import json
import tempfile
from collections.abc import Callable
from pathlib import Path

from benchmarks.timing import Usage, python_usage, show_growth
from benchmarks.workloads import random_walk, strategy, write_drafts
from pytest_wickra.data.candles import native_csv

BARS = 80
TOTAL = """
def engine(strategy, candles, capital, data):
    return {name: table["close"].sum() for name, table in data.items()}
"""
TESTS = """
import pytest
from pytest_wickra import read_candles
import research

candles = read_candles("datasets/walk.csv")

@pytest.mark.parametrize("number", range({count}))
def test_it(wickra, number):
    wickra.run(research.backtest, candles, params={{"number": number}})
"""
RESEARCH = """
def backtest(candles, number):
    return {"equity": candles.close * (1 + number)}
"""
FUNCTION = """
def signal_{number}(close, days={number}):
    average = close.rolling(days).mean()
    return (close > average).astype(float) - (close < 0.9 * average)
"""


def write_suite(folder: Path, case: dict[str, object]) -> None:
    (folder / "suite.json").write_text(json.dumps({"cases": [case]}), encoding="utf-8")


def tables(folder: Path, count: int) -> None:
    write_drafts(folder, 0, BARS)
    (folder / "pytest.ini").write_bytes(b"[pytest]\nwickra_engine = total:engine\n")
    (folder / "total.py").write_text(TOTAL, encoding="utf-8")
    for number in range(count):
        rows = native_csv(random_walk(1000 + number)[number:])
        (folder / f"datasets/stock{number}.csv").write_bytes(b"".join(rows))
    write_suite(folder, {"id": "all", "strategy": {}, "data": "stock*.csv"})


def matrix(folder: Path, count: int) -> None:
    write_drafts(folder, 0, BARS)
    grid = {"sizing.fraction": [0.5 - number / 100_000 for number in range(count)]}
    case = {"id": "grid", "strategy": strategy(0), "dataset_ref": "walk.csv", "matrix": grid}
    write_suite(folder, case)


def files(folder: Path, count: int) -> None:
    write_drafts(folder, count, BARS, storage="files")


def fixture_tests(folder: Path, count: int) -> None:
    write_drafts(folder, 0, BARS).unlink()
    (folder / "research.py").write_text(RESEARCH, encoding="utf-8")
    (folder / "test_it.py").write_text(TESTS.format(count=count), encoding="utf-8")


def modules(folder: Path, count: int) -> None:
    """Of twenty functions each, all of them imported by the code of ten tests."""
    fixture_tests(folder, 10)
    functions = "".join(FUNCTION.format(number=number) for number in range(20))
    for number in range(count):
        (folder / f"signals{number}.py").write_text(functions, encoding="utf-8")
    imports = "".join(f"import signals{number}\n" for number in range(count))
    (folder / "research.py").write_text(imports + RESEARCH, encoding="utf-8")


def measure(write: Callable[[Path, int], None], count: int) -> dict[str, Usage]:
    command = ["-m", "pytest", "-q"]  # With pytest's cache, in which a green case notes its code.
    with tempfile.TemporaryDirectory() as name:
        write(folder := Path(name), count)
        bless = python_usage([*command, "--wickra-bless"], folder)
        return {"bless": bless, "verify": python_usage(command, folder)}


def main() -> None:
    for label, write, count in (
        ("tables of one case", tables, 100),
        ("cases of a matrix", matrix, 1_000),
        ("cases in files", files, 1_000),
        ("fixture tests", fixture_tests, 1_000),
        ("modules", modules, 100),
    ):
        small, large = measure(write, count), measure(write, 10 * count)
        show_growth(f"{count:,} to {10 * count:,} {label}", small, large)
