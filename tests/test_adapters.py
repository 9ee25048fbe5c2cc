"""How an adapter is chosen, and the starters. tests/libraries runs the real backtesters."""

import sys

import pandas as pd
import pytest
from click.testing import CliRunner

from pytest_wickra import WickraError, adapters
from pytest_wickra.cli import main

ADAPTER = """
def adapt(result):
    return None if result.pnl is None else {"pnl": 1 / result.pnl}
"""
Result = type("Result", (), {"__module__": "mylibrary.core", "pnl": 4})


@pytest.fixture
def _installed(pytester):
    """A package with an adapter for `Result`."""
    pytester.makepyfile(my_adapter=ADAPTER)
    info = pytester.mkdir("mylibrary-1.dist-info")
    (info / "METADATA").write_bytes(b"Name: mylibrary\nVersion: 1\n")
    points = b"[pytest_wickra.adapters]\nmylibrary.Result = my_adapter:adapt\n"
    (info / "entry_points.txt").write_bytes(points)
    pytester.syspathinsert()
    adapters._adapters.cache_clear()
    yield
    adapters._adapters.cache_clear()


def result_with(pnl):
    return type("Subclass", (Result,), {"pnl": pnl})()


@pytest.mark.usefixtures("_installed")
def test_another_package_can_add_an_adapter():
    for other in ({"pnl": 1}, [], [[]], None, pd.DataFrame({"x": [1]}), [Result()]):
        assert adapters.adapted(other) is other
    assert "my_adapter" not in sys.modules
    assert adapters.adapted(Result()) == adapters.adapted(result_with(4)) == {"pnl": 0.25}
    assert adapters.adapted(declined := result_with(None)) is declined
    with pytest.raises(WickraError, match=r"my_adapter:adapt could not read .*ZeroDivisionError"):
        adapters.adapted(result_with(0))


def init(*arguments):
    return CliRunner().invoke(main, ["init", *arguments], catch_exceptions=False).output


def test_a_starter_leaves_a_configuration_alone_and_its_fills_are_explained(project):
    before = (project.path / "pytest.ini").read_bytes()
    advice = init("--for", "pandas").partition("in pytest.ini: ")[2].splitlines()[0]
    assert (project.path / "pytest.ini").read_bytes() == before
    project.write("pytest.ini", f"[pytest]\n{advice}\n")
    project.bless().assert_outcomes(passed=1, warnings=0)
    project.edit(lambda case: case["strategy"].update(fee=0.002), "sma-crossover")
    project.failure().fnmatch_lines(
        [
            "sma-crossover: *the same trades with other accounting",
            "First divergence: bar 39, 2024-02-09*",
            "  fill 1 (buy, 2024-02-09): fee 1.948 → 3.896",
        ]
    )
    project.edit(lambda case: case["strategy"].update(fee=0.001, fast=5), "sma-crossover")
    project.failure().fnmatch_lines(["sma-crossover: *other trades", "  fill 1 is new (buy, *"])


def test_a_starter_hides_no_pyproject(pytester):
    pytester.makepyprojecttoml("")
    assert 'wickra_engines = ["crossover = crossover:engine"]' in init("--for", "bt")
    assert not (pytester.path / "pytest.ini").exists()


def test_a_frame_is_taken_for_ziplines_only_if_it_cannot_be_a_users_own():
    sessions = pd.DataFrame({"period_open": [1], "period_close": [2]})
    figures = sessions.assign(portfolio_value=100)
    assert adapters.adapted(figures) is figures
    for frame in (sessions, figures.assign(orders=[[]])):
        with pytest.raises(WickraError, match='metrics_set="default"'):
            adapters.adapted(frame)
