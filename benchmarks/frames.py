"""Large frames beside pytest-regressions' `dataframe_regression`, net of building the frame."""

import statistics
import tempfile
from pathlib import Path

from benchmarks.timing import Usage, python_usage, show
from benchmarks.workloads import PYTEST

ROUNDS = 3
RESULTS = {
    "2,500 x 500 floats": "pd.DataFrame(draws(2500, 500), days(2500)).add_prefix('S')",
    "a Series of 1,000,000 rows": "pd.Series(draws(10**6), days(10**6), name='pnl')",
}
LONGER = "pd.Series(draws(10**7), days(10**7), name='pnl')"
TESTS = """
import os
import numpy as np, pandas as pd

draws = lambda *shape: np.random.default_rng(1).normal(size=shape)
days = lambda count: pd.date_range("2000-01-03", periods=count, freq="min", name="time")

def result():
    made = {result}
    if os.path.exists("changed"):
        made.iloc[len(made) // 2 :] *= 1.01
    return made

def test_bare():
    result()

def test_ours(wickra):
    wickra.verify(result())

def test_theirs(dataframe_regression):
    dataframe_regression.check(pd.DataFrame(result()))
"""


def usage(folder: Path, test: str, *flags: str, exit_code: int = 0) -> Usage:
    return python_usage([*PYTEST, f"test_it.py::test_{test}", *flags], folder, exit_code)


def net_usage(folder: Path, result: str, has_rival: bool = True) -> dict[str, Usage]:
    """Of our green and red runs and of their green one: the medians, less the bare test's."""
    (folder / "test_it.py").write_text(TESTS.format(result=result), encoding="utf-8")
    usage(folder, "ours", "--wickra-bless")
    if has_rival:
        usage(folder, "theirs", exit_code=1)  # Its first run writes the file, and fails.
    rounds = []
    for _ in range(ROUNDS):
        used = {name: usage(folder, name) for name in ["bare", "ours", *["theirs"] * has_rival]}
        (folder / "changed").touch()
        rounds.append(used | {"red": usage(folder, "ours", exit_code=1)})
        (folder / "changed").unlink()
    return {
        name: Usage(
            statistics.median(each[name].cpu_seconds - each["bare"].cpu_seconds for each in rounds),
            statistics.median(each[name].peak_mb - each["bare"].peak_mb for each in rounds),
        )
        for name in rounds[0]
    }


def megabytes(folder: Path) -> float:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file()) / 2**20


def main() -> None:
    for label, result in RESULTS.items():
        with tempfile.TemporaryDirectory() as scratch:
            net = net_usage(Path(scratch), result)
            sizes = [megabytes(Path(scratch, name)) for name in ("test_it.frozen", "test_it")]
        theirs = net["theirs"]
        for name, ours in (("green", net["ours"]), ("red", net["red"])):
            show(
                f"{label}, {name}: speed over their green",
                f"{theirs.cpu_seconds / ours.cpu_seconds:.1f}x",
                f"{ours.cpu_seconds:.2f} s and {ours.peak_mb:.0f} MB; "
                f"theirs {theirs.cpu_seconds:.2f} s and {theirs.peak_mb:.0f} MB",
            )
        show(f"{label}: on disk", f"{sizes[0]:.1f} MB", f"theirs {sizes[1]:.1f} MB")
    with tempfile.TemporaryDirectory() as scratch:
        longer = net_usage(Path(scratch), LONGER, has_rival=False)
    for name, key in (("green", "ours"), ("red", "red")):
        ratio = longer[key].cpu_seconds / net[key].cpu_seconds
        show(f"ten times the rows of the Series, {name}: time", f"{ratio:.1f}x")
