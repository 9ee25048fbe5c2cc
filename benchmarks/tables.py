"""Reading and digesting tables, against bare `pyarrow.csv.read_csv` on the same file."""

import gc
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow.csv

from benchmarks.timing import show
from pytest_wickra.data import ReadOptions
from pytest_wickra.datasets import DatasetCache

TICKERS, DAYS, TICKS = 500, 5_000, 1_000_000
ROUNDS = 7


def main() -> None:
    files = {
        f"panel of {TICKERS} tickers by {DAYS:,} days, in cents": _panel_lines("{:.2f}".format),
        "the same with all 17 digits": _panel_lines(repr),
        f"long file of {TICKERS * 2_000:,} rows": _long_lines(2_000),
        f"{TICKS:,} ticks, ISO times to the nanosecond": _tick_lines(),
    }
    with tempfile.TemporaryDirectory() as folder:
        for number, (label, lines) in enumerate(files.items()):
            path = Path(folder, f"{number}.csv")
            path.write_bytes("\n".join([*lines, ""]).encode())
            _measure(label, path)


def _measure(label: str, path: Path) -> None:
    cache = DatasetCache()
    cpu, clock = _best_seconds(
        {
            "bare": partial(pyarrow.csv.read_csv, path),
            "first": lambda: _digest(DatasetCache(), path),
            "again": partial(_digest, cache, path),
        }
    )
    detail = f"{cpu['first']:.2f} s; {clock['first'] / clock['bare']:.1f}x by the clock"
    again = f"{clock['again'] * 1e6:.0f} microseconds from the cache"
    show(label, f"{cpu['first'] / cpu['bare']:.1f}x", f"{detail}; {again}")


def _digest(cache: DatasetCache, path: Path) -> str:
    return cache.load_table(path, ReadOptions()).table.digest


def _best_seconds(rivals: Mapping[str, Callable[[], object]]) -> tuple[dict[str, float], ...]:
    """The least CPU time and the least time by the clock: Arrow parses on several cores."""
    cpu, clock = dict.fromkeys(rivals, np.inf), dict.fromkeys(rivals, np.inf)
    for _ in range(ROUNDS):
        for name, rival in rivals.items():
            gc.collect()
            cpu_start, clock_start = time.process_time(), time.perf_counter()
            rival()
            cpu[name] = min(cpu[name], time.process_time() - cpu_start)
            clock[name] = min(clock[name], time.perf_counter() - clock_start)
    return cpu, clock


def _days_and_prices(days: int) -> Iterator[tuple[str, list[float]]]:
    random = np.random.default_rng(0)
    prices = 100 * np.exp(np.cumsum(random.normal(0, 0.01, (days, TICKERS)), axis=0))
    dates = np.busday_offset("2005-01-03", np.arange(days)).astype(str)
    return zip(dates.tolist(), prices.tolist(), strict=True)


def _panel_lines(spell: Callable[[float], str]) -> Iterator[str]:
    """Every third ticker is listed late."""
    listing = [0 if at % 3 else at * 5 for at in range(TICKERS)]
    yield ",".join(["date", *(f"T{at}" for at in range(TICKERS))])
    for day, (date, prices) in enumerate(_days_and_prices(DAYS)):
        cells = (spell(p) if day >= start else "" for p, start in zip(prices, listing, strict=True))
        yield ",".join([date, *cells])


def _long_lines(days: int) -> Iterator[str]:
    yield "date,ticker,close"
    for date, prices in _days_and_prices(days):
        yield from (f"{date},T{at},{price:.2f}" for at, price in enumerate(prices))


def _tick_lines() -> Iterator[str]:
    steps = np.random.default_rng(0).integers(1, 40_000_000, TICKS)
    times = np.datetime64("2025-03-13T13:30", "ns") + np.cumsum(steps)
    yield "timestamp,price,size,side"
    for stamp, step in zip(times.astype(str).tolist(), steps.tolist(), strict=True):
        yield f"{stamp}Z,{100 + step % 500 / 100:.2f},{step % 97 + 1},{'BS'[step % 2]}"
