"""Ten times the cases, or ten times the bars, should cost about ten times as much or less."""

import tempfile
from pathlib import Path

from benchmarks.timing import Usage, cpu_seconds, python_usage, show
from benchmarks.workloads import PYTEST, bless, write_drafts
from pytest_wickra.session import Options, Session
from pytest_wickra.settings.ini import settings_near
from pytest_wickra.suite.load import load_suite


def explain_a_changed_fee(suite: Path, label: str) -> None:
    """The dearest explanation, since the old strategy is rerun."""
    session = Session(settings_near(suite.parent), Options())
    [green] = session.jobs(load_suite(suite))
    suite.write_bytes(suite.read_bytes().replace(b'"taker_bps": 1', b'"taker_bps": 2'))
    [red] = session.jobs(load_suite(suite))
    assert session.run(red).kind == "accounting"
    rivals = {"green": lambda: session.run(green), "red": lambda: session.run(red)}
    seconds = cpu_seconds(rivals, rounds=5)
    peak = python_usage([*PYTEST, suite.name], suite.parent, exit_code=1).peak_mb
    show(
        f"{label}: explaining a failure, over running it",
        f"{seconds['red'] / seconds['green'] - 1:.1f}x",
        f"{seconds['green']:.1f} s green, {seconds['red']:.1f} s red, {peak:,.0f} MB",
    )


def measure(cases: int, bars: int, **keys: object) -> dict[str, Usage]:
    with tempfile.TemporaryDirectory() as folder:
        suite = write_drafts(Path(folder), cases, bars, **keys)
        usage = {"bless": bless(suite), "verify": python_usage([*PYTEST, suite.name], suite.parent)}
        if bars == 1_000_000:
            explain_a_changed_fee(suite, f"{bars:,} bars, {keys['freeze']}")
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
