"""Causes that `--wickra-why` proves, each among harmless changes."""

import json
import sys

import pytest

LOGS_IN_THE_PROJECT = """
import logging

def pytest_runtest_setup():
    logging.warning("by a rerun" if "wickra-why-" in __file__ else "by the first run")
"""


def test_one_function(desk, tmp_path):
    desk.write("conftest.py", LOGS_IN_THE_PROJECT)
    desk.bless()
    desk.change("min(prices[-3:])", "min(prices[-4:])")
    desk.commit("Tidy")
    desk.refactor()
    desk.project.run().stdout.fnmatch_lines(
        ["To prove the cause: pytest test_book.py::test_book --wickra-why"]
    )
    files = desk.files()
    reports = "--wickra-html=why.html", "--junitxml=why.xml", f"--log-file={tmp_path / 'log'}"
    output, why = desk.why(*reports, "--", "test_book.py")
    assert "Cause, proved in" in (desk.path / "why.xml").read_text(encoding="utf-8")
    assert (tmp_path / "log").read_text(encoding="utf-8").count("by the first run") == 1
    output.fnmatch_lines(
        [
            "test_book: sharpe 50 → 25 *",
            "Cause, proved in * reruns: features.volatility "
            '(src/desk/features.py:33, commit * "Tidy")',
            "  -    spread = max(prices[[]-3:]) - min(prices[[]-3:])",
            "  +    spread = max(prices[[]-3:]) - min(prices[[]-4:])",
            "  first other value: spread, 2 → 4 (src/desk/features.py:34)",
            "Harmless: 6 other changes",
        ],
        consecutive=True,
    )
    output.fnmatch_lines(["1 case: caused by features.volatility"])
    assert "To prove" not in output.str()
    assert why["reruns"] <= 12
    assert why["harmless"] == [f"features.step{n}" for n in range(6)]
    assert (why["first_difference"]["file"], why["first_difference"]["line"]) == (
        "src/desk/features.py",
        34,
    )
    assert [move["path"] for move in why["causes"][0]["moves"]] == ["sharpe"]
    assert "features.volatility" in (desk.path / "why.html").read_text(encoding="utf-8")
    assert desk.files() == files


@pytest.mark.slow
def test_a_method_and_a_constant_each_have_their_effect(desk):
    desk.bless()
    desk.refactor()
    desk.change("lots = 10", "lots = 20")
    desk.change("FEE = 2", "FEE = 3")
    output, _ = desk.why("--wickra-bless")
    output.fnmatch_lines(["*(caused by features.FEE, features.Book.size)*"])
    causes = desk.cases[0]["why"]["causes"]
    assert [(each["moves"][0]["new"], each["commit"]) for each in causes] == [(7, None), (18, None)]


@pytest.mark.slow
def test_two_changes_that_matter_only_together_after_a_dirty_bless(desk):
    desk.commit("Start")
    desk.change("FEE = 2", "FEE = 2\nA = 0\nB = 0")
    desk.change("gross - FEE", "gross - FEE + A * B")
    desk.change("3, 4", "3, 8", "src/desk/prices.json")
    assert desk.project.bless().ret == 0
    desk.git("add", "test_book.frozen")
    desk.git("commit", "--message", "Bless")
    desk.git("add", "src/desk/features.py")
    desk.change("A = 0\nB = 0", "A = 1\nB = 1")
    desk.change("x + 0", "0 + x")
    output, why = desk.why()
    output.fnmatch_lines(["2 causes, *", "  features.A *: only together*", "  features.B *"])
    assert why["harmless"] == ["features.step0"]


@pytest.mark.slow
def test_a_cause_beside_a_rename_a_move_a_new_import_and_a_new_signature(desk):
    desk.bless()
    desk.change("step1", "rung1")
    desk.change("def step2(x):\n    return x + 2 - 2\n", "from desk.moved import step2\n")
    desk.write("src/desk/moved.py", "def step2(x):\n    return x + 2 - 2\n")
    desk.change("def step3(x)", "def step3(x, unused)")
    desk.change("step5(Book().size())))", "step5(Book().size())), None)")
    desk.change("import json", "import json\nimport math")
    desk.change("lots = 10", "lots = math.floor(20.5)")
    assert list(desk.causes()) == ["features.Book.size"]


@pytest.mark.slow
def test_a_function_that_moved_and_changed_is_set_against_its_old_self(desk):
    desk.bless()
    desk.change("def step2(x):\n    return x + 2 - 2\n", "from desk.moved import step2\n")
    desk.write("src/desk/moved.py", "def step2(x):\n    return x + 2\n")
    hunks = {name: cause["hunk"] for name, cause in desk.causes().items()}
    assert hunks == {"moved.step2": ["-    return x + 2 - 2", "+    return x + 2"]}


@pytest.mark.slow
def test_a_file_under_xdist_with_an_import_hook_and_many_cases(desk, monkeypatch, tmp_path):
    hook = f"""
import sys
from importlib.machinery import PathFinder
class Finder:
    @staticmethod
    def find_spec(name, path=None, target=None):
        return PathFinder.find_spec(name, [{str(desk.path / "src")!r}]) if name == "desk" else None
sys.meta_path.append(Finder)
"""
    (tmp_path / "sitecustomize.py").write_text(hook, encoding="utf-8")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    desk.write("pytest.ini", "[pytest]\nwickra_why = true\n")
    many = "import pytest\n@pytest.mark.parametrize('n', range(20))\ndef test_book(wickra, n)"
    desk.change("def test_book(wickra)", many, "test_book.py")
    assert desk.project.run_apart("--wickra-bless").ret == 0
    desk.commit("Bless")
    desk.change("5, 3", "6, 3", "src/desk/prices.json")
    desk.change("x + 0", "0 + x")
    output = desk.project.run_apart("-n2").stdout
    output.fnmatch_lines(["20 cases: caused by src/desk/prices.json"])
    assert output.str().count("  +[9, 1, 6, 3, 4]") >= 20
    assert output.str().count("wickra-why: rerun") <= 10


@pytest.mark.slow
def test_one_package_among_several(desk, release):
    release("house", "1.0", "def fee(): return 2")
    release("plots", "1.0", "")
    desk.change("FEE = 2", "import house, plots\nFEE = house.fee()")
    desk.bless()
    release("house", "2.0", "def fee(): return 3")
    release("plots", "1.1", "")
    output, why = desk.why()
    output.fnmatch_lines(["Cause, proved in * reruns: house 1.0 → 2.0", "*FEE, 2 → 3 *"])
    assert (why["causes"][0]["kind"], why["harmless"]) == ("package", ["plots 1.0 → 1.1"])


@pytest.mark.slow
def test_suites_on_a_function_and_on_a_command(desk):
    project = desk.project
    (desk.path / "test_book.py").unlink()
    desk.write("own.py", "def engine(strategy, candles, capital):\n    return {'x': strategy['x']}")
    desk.write(
        "driver.py",
        """
        import json, sys
        SIZE = 1
        for line in sys.stdin:
            print(json.dumps({"id": json.loads(line)["id"], "report": {"x": SIZE}}), flush=True)
        """,
    )
    engines = f'  own = own:engine\n  driver = cmd:"{sys.executable}" driver.py'
    desk.write("pytest.ini", f"[pytest]\nwickra_engines =\n{engines}\n")
    project.write_suite(project.case(strategy={"x": 1}), engine="driver")
    project.write("cases/other/suite.json", project.suite.read_bytes().replace(b"driver", b"own"))
    desk.bless()
    other = json.loads((desk.path / "cases/other/suite.json").read_bytes())
    other["cases"][0]["strategy"]["x"] = 2
    desk.write("cases/other/suite.json", json.dumps(other))
    desk.change("SIZE = 1", "SIZE = 2", "driver.py")
    desk.why()
    causes = [cause for case in desk.cases for cause in case["why"]["causes"]]
    assert [(each["kind"], each["name"]) for each in causes] == [
        ("params", "x"),
        ("code", "driver.SIZE"),
    ]


@pytest.mark.slow
def test_the_first_other_value_is_dated_and_is_neither_the_clock_nor_a_secret(desk):
    desk.write(
        "test_book.py",
        """
        import dataclasses, time
        def twice(x): return 2 * x
        import pandas as pd
        PIN = "FAKE-3"
        def backtest(password):
            started = time.time() + twice(1)
            api_key: str = "FAKE-1"
            broker = dataclasses.make_dataclass("Broker", ["password"])(api_key)
            daily = pd.DataFrame({"A": [1.0, 3, 2, 5]}, pd.date_range("2020-01-27", periods=4))
            spread = daily.rolling(2).max() * len("FAKE-3") / 6
            return {"total": spread["A"].sum()}

        def test_book(wickra):
            wickra.run(backtest, params={"password": PIN})
        """,
    )
    desk.bless()
    desk.change("    started =", "    twice(7)\n    started =", "test_book.py")
    desk.change("rolling(2)", "rolling(3)", "test_book.py")
    desk.change("FAKE-1", "FAKE-2", "test_book.py")
    output, _ = desk.why()
    line = '  first other value: spread[[]"A"] on 2020-01-28, 3 → NaN (test_book.py:12)'
    output.fnmatch_lines(['  +    api_key: str = "<secret, not tracked>"', line])
    assert "FAKE" not in output.str()


@pytest.mark.slow
def test_a_sum_in_another_order_is_harmless_to_a_frame_in_parquet(desk):
    source = """
        import numpy as np, pandas as pd

        def drift(): return 0.1 + 0.2 + 0.3
        def size(): return 2

        def test_book(wickra):
            days = pd.date_range("2000-01-01", periods=20_000)
            wickra.verify(pd.DataFrame({"equity": np.arange(20_000) * drift() * size()}, days))
        """
    desk.write("test_book.py", source)
    desk.bless()
    assert list(desk.path.glob("test_book.frozen/*.parquet"))
    desk.change("0.1 + 0.2 + 0.3", "0.3 + 0.2 + 0.1", "test_book.py")
    desk.change("return 2", "return 3", "test_book.py")
    assert list(desk.causes()) == ["test_book.size"]
