"""Reading candle files, against bare `pyarrow.csv.read_csv` on the clean file of the same bars."""

import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow.csv

from benchmarks.timing import cpu_seconds, python_usage, show
from pytest_wickra.data import ReadOptions
from pytest_wickra.data.candles import Candles, native_csv
from pytest_wickra.datasets import DatasetCache

BARS = 1_000_000


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        _large_files(Path(folder))
        _small_files(Path(folder))
        _without_pandas(Path(folder))


def _large_files(folder: Path) -> None:
    candles = _minute_bars(BARS)
    clean = folder / "clean.csv"
    clean.write_bytes(b"".join(native_csv(candles)))
    files = {"clean CSV": clean}
    for label, lines in {
        "MetaTrader style (tabs, date and time apart)": _tabbed_lines,
        "web style (quotes, 1,234.56, 2.01M, AM/PM)": _web_lines,
        "European style (semicolons, 1.234,56)": _european_lines,
    }.items():
        files[label] = folder / f"{len(files)}.csv"
        files[label].write_bytes("\r\n".join([*lines(candles), ""]).encode())
    for label, path in files.items():
        if _loader(path)() != candles:
            raise RuntimeError(f"{label} was misread")
    rivals = {label: _loader(path) for label, path in files.items()}
    seconds = cpu_seconds({"bare": lambda: pyarrow.csv.read_csv(clean), **rivals})
    show(f"bare read_csv of {BARS:,} clean bars", f"{seconds['bare']:.2f} s")
    for label in files:
        goal = "1.5x" if files[label] == clean else "10x"
        ratio = seconds[label] / seconds["bare"]
        show(label, f"{ratio:.2f}x", f"{seconds[label]:.2f} s; the goal is at most {goal}")


def _small_files(folder: Path) -> None:
    for bars, repeats in ((128, 500), (5_000, 20)):
        path = folder / f"{bars}.csv"
        path.write_bytes(b"".join(native_csv(_minute_bars(bars))))
        time.sleep(0.1)  # The cache checks the content of a file that was written just now.
        seconds = cpu_seconds(
            {
                "bare": _repeated(lambda path=path: pyarrow.csv.read_csv(path), repeats),
                "read": _repeated(_loader(path), repeats),
                "hit": _repeated(partial(DatasetCache().load, path, ReadOptions()), repeats),
            }
        )
        for name, label in (("read", "clean CSV"), ("hit", "cache hit")):
            ratio, each = seconds[name] / seconds["bare"], seconds[name] / repeats * 1e6
            show(f"{label}, {bars:,} bars", f"{ratio:.3f}x", f"{each:,.0f} microseconds")


def _without_pandas(folder: Path) -> None:
    """pyarrow's own conversions would import pandas, which is why `data/arrays.py` exists."""
    path = folder / "vendor.csv"
    path.write_bytes("\n".join(_european_lines(_minute_bars(5_000))).encode())
    read = f"from pytest_wickra import read_candles; read_candles({str(path)!r})"
    programs = read, f"{read}; import pandas"
    rounds = [[python_usage(["-c", text]).cpu_seconds for text in programs] for _ in range(5)]
    ours, with_pandas = np.median(rounds, axis=0)
    show("a process that reads a vendor's file, with pandas", f"{with_pandas / ours:.2f}x")


def _loader(path: Path) -> Callable[[], Candles]:
    def load() -> Candles:
        return DatasetCache().load(path, ReadOptions()).candles

    return load


def _repeated(action: Callable[[], object], times: int) -> Callable[[], None]:
    def repeat() -> None:
        for _ in range(times):
            action()

    return repeat


def _minute_bars(count: int) -> Candles:
    random = np.random.default_rng(0)
    cents = np.rint(200_000 * np.exp(np.cumsum(random.normal(0, 2e-4, count + 1))))
    open_, close = cents[:-1], cents[1:]
    high = np.maximum(open_, close) + random.integers(0, 50, count)
    low = np.minimum(open_, close) - random.integers(0, 50, count)
    volume = random.integers(1, 999, count) * 10_000
    times = 1_600_000_020 + 60 * np.arange(count)
    return Candles(times, open_ / 100, high / 100, low / 100, close / 100, volume)


def _bars(candles: Candles, time_format: str) -> Iterator[tuple[str, list[float], float]]:
    for second, *prices, volume in zip(*(c.tolist() for c in candles.columns()), strict=True):
        yield time.strftime(time_format, time.gmtime(second)), prices, volume


def _tabbed_lines(candles: Candles) -> Iterator[str]:
    yield "<DATE>\t<TIME>\t<OPEN>\t<HIGH>\t<LOW>\t<CLOSE>\t<TICKVOL>\t<VOL>\t<SPREAD>"
    for stamp, prices, volume in _bars(candles, "%Y.%m.%d\t%H:%M:%S"):
        yield "\t".join([stamp, *(f"{price:.2f}" for price in prices), f"{volume:.0f}", "0", "12"])


def _web_lines(candles: Candles) -> Iterator[str]:
    yield '"Date","Open","High","Low","Price","Vol."'
    for stamp, prices, volume in _bars(candles[::-1], "%m/%d/%Y %I:%M %p"):
        cells = [stamp, *(f"{price:,.2f}" for price in prices), f"{volume / 1e6:.2f}M"]
        yield ",".join(f'"{cell}"' for cell in cells)


def _european_lines(candles: Candles) -> Iterator[str]:
    yield "Datum;Eröffnung;Hoch;Tief;Schluss;Volumen"
    swap_marks = str.maketrans(",.", ".,")
    for stamp, prices, volume in _bars(candles, "%d.%m.%Y %H:%M"):
        numbers = ";".join([*(f"{price:,.2f}" for price in prices), f"{volume:,.0f}"])
        yield f"{stamp};{numbers.translate(swap_marks)}"
