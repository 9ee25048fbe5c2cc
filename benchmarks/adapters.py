"""No adapter should add more than a quarter to its backtest.

Each library runs its starter, in the environment that `scripts/dev.py adapters` has made for it.
"""

import io
import runpy
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd

from benchmarks.timing import show
from pytest_wickra import cli
from pytest_wickra.adapters import adapted
from scripts.dev import BIN, VENV

# Instruments and days.
SIZES = {
    "backtesting": (1, 20_000),
    "backtrader": (5, 2_500),
    "bt": (20, 8_300),
    "freqtrade": (5, 2_500),
    "nautilus": (5, 2_500),
    "nautilus2": (5, 2_500),
    "vectorbt": (20, 8_300),
    "zipline": (5, 1_000),
}
STRATEGY = {"fast": 10, "slow": 30, "fee": 0.001}


def prices(seed: int, days: int) -> SimpleNamespace:
    """Stands in for a table."""
    walk = (100 * np.exp(np.random.default_rng(seed).normal(0, 0.005, days + 1).cumsum())).round(2)
    opens, closes = walk[:-1], walk[1:]
    ranges = {"high": np.maximum(opens, closes) + 0.5, "low": np.minimum(opens, closes) - 0.5}
    times = pd.date_range(end="2024-12-31", periods=days, tz="UTC")
    frame = pd.DataFrame({"open": opens, **ranges, "close": closes, "volume": 1e6}, times)
    return SimpleNamespace(to_pandas=frame.copy)


def measure(library: str, folder: str) -> None:
    count, days = SIZES[library]
    tables = {f"S{seed}": prices(seed, days) for seed in range(count)}
    inputs = (tables["S0"], 1e6) if count == 1 else (None, 1e6, tables)
    backtests, adapters = [], []
    with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
        cli.main(["init", folder, "--for", library.rstrip("2")], standalone_mode=False)
        engine = runpy.run_path(f"{folder}/crossover.py", run_name="__main__")["engine"]
        # A result caches what it has worked out, so each is adapted once.
        for _ in range(3):
            start = time.process_time()
            result = engine(STRATEGY, *inputs)
            if library == "vectorbt":  # It puts off the work that the others do in their run.
                result.stats(agg_func=None)
            backtests.append(time.process_time() - start)
            adapted(result)
            adapters.append(time.process_time() - start - backtests[-1])
    backtest, adapter = statistics.median(backtests), statistics.median(adapters)
    label = f"{library}, {count} by {days:,} days: the adapter adds"
    show(label, f"{adapter / backtest:.0%}", f"{adapter:.2f} s to {backtest:.2f} s")


def main() -> None:
    for library in SIZES:
        programs = Path(f"{VENV}-{library}", BIN)
        if programs.exists():
            subprocess.run([programs / "python", "-m", __name__, library], check=True)
        else:
            show(library, "not run", f"first run scripts/dev.py adapters {library}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        measure(sys.argv[1], scratch)
