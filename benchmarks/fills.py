"""`pytest-wickra diff` on a backtest's fills and those of live trading, as the lists grow."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.timing import Usage, python_usage, show, show_growth

# Seconds between fills. At 1, those of an instrument and side lie within each other's windows.
_SPACINGS = {"sparse": 60, "crowded": 1}


def write_fills(folder: Path, count: int, spacing: int) -> None:
    """Live fills are up to a minute late and a little off in price, and 2% are missed."""
    random = np.random.default_rng(1)
    seconds = 1_700_000_000 + spacing * np.arange(count)
    backtest = pd.DataFrame(
        {
            "time": pd.to_datetime(seconds, unit="s", utc=True),
            "symbol": random.choice([f"S{number}" for number in range(20)], count),
            "side": random.choice(["buy", "sell"], count),
            "qty": random.integers(1, 100, count),
            "price": random.uniform(50, 150, count).round(2),
            "fee": 1.0,
        }
    )
    live = backtest.assign(
        time=backtest["time"] + pd.to_timedelta(random.integers(0, 60, count), unit="s"),
        price=(backtest["price"] + random.normal(0, 0.02, count)).round(2),
        order_id=np.arange(count),
    )
    backtest.to_csv(folder / "backtest.csv", index=False)
    live[random.random(count) > 0.02].to_csv(folder / "live.csv", index=False)


def usage(count: int, spacing: int) -> Usage:
    with tempfile.TemporaryDirectory() as name:
        write_fills(Path(name), count, spacing)
        command = "-m", "pytest_wickra", "diff", "backtest.csv", "live.csv", "--within=90s"
        return python_usage(command, Path(name), exit_code=1)


def main() -> None:
    small, large = (
        {name: usage(count, spacing) for name, spacing in _SPACINGS.items()}
        for count in (100_000, 1_000_000)
    )
    show("two CSV files of 100,000 fills, then of 1,000,000", "")
    show_growth("ten times the fills", small, large)
