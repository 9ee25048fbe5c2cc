"""Ten times the cases, or ten times the bars, should cost about ten times as much or less."""

import tempfile
from pathlib import Path

from benchmarks.timing import Usage, python_usage, show
from benchmarks.workloads import PYTEST, bless, write_drafts


def measure(cases: int, bars: int, **keys: object) -> dict[str, Usage]:
    with tempfile.TemporaryDirectory() as folder:
        suite = write_drafts(Path(folder), cases, bars, **keys)
        usage = {"bless": bless(suite), "verify": python_usage([*PYTEST, suite.name], suite.parent)}
        if cases == 1:
            suite.write_bytes(suite.read_bytes().replace(b'"taker_bps": 1', b'"taker_bps": 2'))
            usage["explain"] = python_usage([*PYTEST, suite.name], suite.parent, exit_code=1)
    return usage


def show_growth(label: str, small: dict[str, Usage], large: dict[str, Usage]) -> None:
    for step in ("verify", "bless"):
        before, after = small[step], large[step]
        show(
            f"{label}, {step}: time and peak memory",
            f"{after.cpu_seconds / before.cpu_seconds:.1f}x {after.peak_mb / before.peak_mb:.1f}x",
            f"{after.cpu_seconds:.1f} s, {after.peak_mb:,.0f} MB",
        )


def main() -> None:
    show_growth("1,000 to 10,000 cases", measure(1_000, 80), measure(10_000, 80))
    for freeze in ("compact", "full"):
        small, large = (measure(1, bars, freeze=freeze) for bars in (100_000, 1_000_000))
        show_growth(f"100,000 to 1,000,000 bars, {freeze}", small, large)
        red, green = large["explain"], large["verify"]
        show(
            f"1,000,000 bars, {freeze}: a red run's time over a green one's",
            f"{red.cpu_seconds / green.cpu_seconds:.1f}x",
            f"{red.cpu_seconds:.1f} s, {red.peak_mb:,.0f} MB",
        )
