"""Ten times the cases, or ten times the bars, should cost about ten times as much or less."""

import tempfile
from pathlib import Path

from benchmarks.timing import Usage, cpu_seconds, python_usage, show, show_growth
from benchmarks.workloads import PYTEST, bless, write_drafts
from pytest_wickra.session import Session
from pytest_wickra.settings import Options
from pytest_wickra.settings.ini import settings_near
from pytest_wickra.suite.load import load_suite


def change_the_fee(suite: Path) -> None:
    suite.write_bytes(suite.read_bytes().replace(b'"taker_bps": 1', b'"taker_bps": 2'))


def explain_a_changed_fee(suite: Path, label: str) -> None:
    """The dearest explanation, since the old strategy is rerun."""
    session = Session(settings_near(suite.parent), Options())
    [green] = session.backtests(load_suite(suite))
    change_the_fee(suite)
    [red] = session.backtests(load_suite(suite))
    assert session.run(red).kind == "accounting"
    rivals = {"green": lambda: session.run(green), "red": lambda: session.run(red)}
    seconds = cpu_seconds(rivals, rounds=5)
    command = [*PYTEST, suite.name, "--wickra-html=page.html"]
    peak = python_usage(command, suite.parent, exit_code=1).peak_mb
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


def red_run_with_page(cases: int) -> dict[str, Usage]:
    with tempfile.TemporaryDirectory() as folder:
        bless(suite := write_drafts(Path(folder), cases, 80))
        change_the_fee(suite)
        command = [*PYTEST, suite.name, "--wickra-html=page.html"]
        return {"red": python_usage(command, suite.parent, exit_code=1)}


def main() -> None:
    show_growth("1,000 to 10,000 cases", measure(1_000, 80), measure(10_000, 80))
    show_growth("800 to 8,000 cases with the page", *map(red_run_with_page, (800, 8_000)))
    for freeze in ("compact", "full"):
        small, large = (measure(1, bars, freeze=freeze) for bars in (100_000, 1_000_000))
        show_growth(f"100,000 to 1,000,000 bars, {freeze}", small, large)
