"""Suites of distinct strategies on a random walk, blessed as a user would."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.timing import Usage, python_usage
from pytest_wickra import Candles
from pytest_wickra.data.candles import native_csv

PYTEST = ("-m", "pytest", "-q", "-p", "no:cacheprovider")


def random_walk(bars: int) -> Candles:
    steps = np.random.default_rng(1).normal(0, 0.002, bars)
    close = (1000 * np.exp(np.cumsum(steps))).round(2)
    open_ = np.concatenate([close[:1], close[:-1]])
    high, low = np.maximum(open_, close) + 0.5, np.minimum(open_, close) - 0.5
    time = 1_500_000_000 + 60 * np.arange(bars)
    return Candles(time, open_, high.round(2), low.round(2), close, np.full(bars, 1000.0))


def strategy(number: int) -> dict[str, Any]:
    fast = 5 + number % 10
    return {
        "symbol": "BENCH",
        "timeframe": "1m",
        "indicators": {
            "fast": {"type": "Sma", "params": [fast]},
            "slow": {"type": "Sma", "params": [fast + 15 + number // 10 % 20]},
        },
        "entry": {"cross_above": ["fast", "slow"]},
        "exit": {"cross_below": ["fast", "slow"]},
        "sizing": {"type": "fixed_fraction", "fraction": round(0.5 - number / 100_000, 5)},
        "costs": {"taker_bps": 1},
    }


def write_drafts(
    folder: Path, cases: int, bars: int, storage: str = "inline", **keys: object
) -> Path:
    (folder / "datasets").mkdir(parents=True)
    (folder / "pytest.ini").write_bytes(b"[pytest]\n")
    (folder / "datasets/walk.csv").write_bytes(b"".join(native_csv(random_walk(bars))))
    drafts = [
        {
            "id": f"c{n}",
            "description": "",
            "strategy": strategy(n),
            "dataset_ref": "walk.csv",
            **keys,
        }
        for n in range(cases)
    ]
    suite = folder / "suite.json"
    members = {"name": "benchmark", "storage": storage, "cases": drafts}
    suite.write_bytes(json.dumps(members, indent=2).encode())
    return suite


def bless(suite: Path) -> Usage:
    return python_usage([*PYTEST, suite.name, "--wickra-bless"], cwd=suite.parent)
