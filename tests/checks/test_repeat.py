import sys

import pytest

from pytest_wickra import WickraError, checks

pytestmark = pytest.mark.slow

ENGINES = """
import os, random

runs, cache = [], {}

def honest(strategy, candles, capital):
    print("a line that is no reply")
    return {"last": candles.close[-1], "setting": os.environ.get("SETTING")}

def unseeded(strategy, candles, capital):
    return {"luck": random.random()}

def set_order(strategy, candles, capital):
    return {"symbols": list(set("abcdefghijklmnopqrstuvwxyz"))}

def first_of_two(strategy, candles, capital):
    is_fresh = "PYTEST_WICKRA_FRESH_PROCESS" in os.environ
    return {"first": next(iter(set(strategy["names"]))) if is_fresh else strategy["here"]}

def counting(strategy, candles, capital):
    runs.append(1)
    return {"runs": len(runs)}

def stale_cache(strategy, candles, capital):
    return cache.setdefault(len(candles), {"last": candles.close[-1]})

def dies_when_fresh(strategy, candles, capital):
    if not runs:
        os._exit(3)
    return {"ok": 1}
"""
COMMAND = """
import json, sys
for line in sys.stdin:
    letters = {0}(set("abcdefghijklmnopqrstuvwxyz"))
    print(json.dumps(dict(id=json.loads(line)["id"], report=dict(letters=letters))), flush=True)
"""


@pytest.fixture
def engines(project):
    project.write("my_engines.py", ENGINES)


def defined_in_a_test_module(strategy, candles, capital):
    return {"bars": len(candles), "capital": capital}


@pytest.mark.parametrize("engine", ["wickra", "wickra-stream", defined_in_a_test_module])
def test_an_engine_that_repeats_passes(walk, crossover, engine):
    assert checks.repeat(crossover, walk(), engine=engine, capital=5000)


def test_the_fresh_process_has_the_environment_of_the_moment(engines, walk, monkeypatch):
    for setting in ("one", "two"):
        monkeypatch.setenv("SETTING", setting)
        assert checks.repeat({}, walk(), engine="my_engines:honest")
    monkeypatch.delenv("SETTING")
    assert checks.repeat({}, walk(), engine="my_engines:honest")


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("unseeded", "a second run gives another report\n  luck "),
        ("counting", "a second run gives another report\n  runs 1 → 2"),
        ("set_order", "a fresh process with PYTHONHASHSEED="),
    ],
)
def test_an_engine_that_does_not_repeat_is_caught(engines, walk, name, expected):
    assert checks.repeat({}, walk(), engine=f"my_engines:{name}").message.startswith(expected)


@pytest.mark.parametrize("names", [("BTC", "ETH"), ("long", "short"), ("a", "b"), ("KO", "PEP")])
def test_the_order_of_a_set_of_two_is_caught_under_any_seed(engines, walk, names):
    # This process may have either order, so each is tried.
    for here in names:
        result = checks.repeat(
            {"names": names, "here": here}, walk(), engine="my_engines:first_of_two"
        )
        assert result.message.startswith("a fresh process with PYTHONHASHSEED=")


def test_state_left_by_an_earlier_case_is_caught(engines, walk):
    assert checks.repeat({}, walk(1), engine="my_engines:stale_cache")
    assert checks.repeat({}, walk(2), engine="my_engines:stale_cache").status == "failed"


def test_where_there_is_no_fork_each_case_gets_a_process(engines, project):
    project.write("conftest.py", "from pytest_wickra.run import worker\nworker.FORKS = False\n")
    project.write("pytest.ini", "[pytest]\npythonpath = .\nwickra_engine = my_engines:stale_cache")
    project.write_candles("other.csv", project.waves(201)[1:])
    project.write_suite(project.case("one"), project.case("two", dataset_ref="other.csv"))
    result = project.run_apart("--wickra-check=repeat", "-k", "[repeat]")
    result.assert_outcomes(passed=1, failed=1)
    result.stdout.fnmatch_lines(["two: a fresh process with * gives another report"])


def test_a_fresh_process_that_dies_fails_that_check_alone(engines, walk):
    assert checks.repeat({}, walk(), engine="my_engines:honest")
    sys.modules["my_engines"].runs.append(1)
    with pytest.raises(WickraError, match="exited with code 3"):
        checks.repeat({}, walk(), engine="my_engines:dies_when_fresh")
    assert checks.repeat({}, walk(), engine="my_engines:honest")


@pytest.mark.parametrize(("order", "status"), [("sorted", "passed"), ("list", "failed")])
def test_a_command_is_started_again(project, walk, order, status):
    project.write("engine.py", COMMAND.format(order))
    assert checks.repeat({}, walk(), engine=f'cmd:"{sys.executable}" engine.py').status == status


def test_a_function_that_cannot_be_imported_is_skipped(walk):
    result = checks.repeat({}, walk(), engine=lambda *_: {"pnl": 1})
    assert result.status == "skipped"
    assert "top level of a module" in result.message
