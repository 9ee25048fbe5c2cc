import json
import sys
from xml.etree import ElementTree

import pytest


@pytest.fixture
def three(project):
    project.freeze(project.case("alpha"), project.case("v1.2"), project.case("gamma"))
    return project


def test_each_case_is_an_item(three):
    result = three.run("--collect-only", "-q")
    assert result.outlines[:3] == [f"cases/suite.json::{n}" for n in ("alpha", "v1.2", "gamma")]
    result = three.run("-v")
    result.assert_outcomes(passed=3)
    result.stdout.fnmatch_lines(["cases/suite.json::v1.2 PASSED*", "3/3 reproduced"])


@pytest.mark.parametrize(
    ("args", "passed"),
    [(["-k", "alpha"], 1), (["cases/suite.json::v1.2"], 1), (["-m", "wickra"], 3)],
)
def test_items_are_selected_like_any_test(three, args, passed):
    three.write("test_other.py", "def test_other(): assert 1 + 1 == 2")
    assert three.run("--strict-markers", *args).parseoutcomes()["passed"] == passed


def test_stop_at_first_failure_and_last_failed(three):
    three.set_fee("v1.2")
    three.run("-x").assert_outcomes(passed=1, failed=1)
    three.run("--lf").assert_outcomes(failed=1)


def test_items_point_at_their_line(three):
    lines = three.suite.read_text(encoding="utf-8").splitlines()
    items, _ = three.pytester.inline_genitems()
    for item in items:
        assert lines[item.location[1] + 1].strip() == f'"id": "{item.name}",'


@pytest.mark.parametrize("workers", [[], ["-n", "2"]])
def test_junit_has_both_booleans_and_the_hash(three, workers):
    three.edit(lambda case: case.update(expected_hash="f" * 64), "gamma")
    result = three.run_apart("--junitxml=out.xml", *workers)
    result.stdout.fnmatch_lines(["2/3 reproduced"])
    cases = {c.get("name"): c for c in ElementTree.parse(three.path / "out.xml").iter("testcase")}
    properties = {p.get("name"): p.get("value") for p in cases["gamma"].iter("property")}
    digest = three.cases()["alpha"]["expected_hash"]
    assert properties == {"passed": "True", "hash_match": "False", "hash": digest}
    assert "edited by hand" in cases["gamma"].find("failure").get("message")


def test_autouse_fixtures_apply_and_their_failure_is_counted(three):
    three.write(
        "conftest.py",
        "import pytest\n"
        "@pytest.fixture(autouse=True)\n"
        "def gate(request):\n"
        "    if request.node.name == 'alpha': pytest.skip('not today')\n"
        "    if request.node.name == 'gamma': raise RuntimeError('no database')\n",
    )
    result = three.run()
    result.assert_outcomes(passed=1, skipped=1, errors=1)
    result.stdout.fnmatch_lines(["1 skipped, 1/3 reproduced"])


@pytest.mark.parametrize(
    "text",
    [
        '{"name": "ui", "cases": [{"id": "a", "input": 1, "expected": 2, "strategy": "retry"}]}',
        "[1, 2]",
        "// not JSON",
        "",
    ],
)
def test_a_strangers_suite_json_is_left_alone(three, text):
    three.write("other/suite.json", text)
    three.run().assert_outcomes(passed=3)
    assert three.bless().ret == 0
    assert (three.path / "other/suite.json").read_text(encoding="utf-8") == text


@pytest.mark.parametrize("keep", [0, 30, 2000])
def test_a_cut_suite_of_ours_is_a_collection_error(three, keep):
    three.write(three.suite, three.suite.read_bytes()[:keep])
    result = three.run()
    assert result.ret == pytest.ExitCode.INTERRUPTED
    result.stdout.fnmatch_lines(["cases/suite.json:*: invalid JSON: the file ends too early"])
    result.stdout.no_fnmatch_line("*pytest_wickra*")


def test_a_draft_with_a_misspelt_key_is_still_ours(project):
    project.write_suite({"id": "a", "strategy": {"mine": 1}, "dataset": "waves.csv"})
    project.run().stdout.fnmatch_lines(["cases/suite.json:*did you mean 'dataset_ref'*"])


@pytest.mark.skipif(pytest.version_tuple < (9,), reason="native TOML came with pytest 9")
def test_native_toml_values(three):
    (three.path / "pytest.ini").unlink()
    three.write("pytest.toml", '[pytest]\nwickra_engine_timeout = 30\nwickra_check = ["stream"]')
    three.run().assert_outcomes(passed=6)
    three.write("pytest.toml", '[pytest]\nwickra_engine = "wickra"')
    result = three.run()
    result.stdout.fnmatch_lines(["*wickra_engine*expects a list*"])
    result.stdout.no_fnmatch_line("*pytest_wickra*")


def test_a_suite_of_another_name_is_collected_when_named(three):
    three.suite.rename(three.path / "cases/nightly.json")
    three.run().assert_outcomes(errors=4)  # It is not collected, and its lock has three orphans.
    three.run("cases/nightly.json").assert_outcomes(passed=3)


def test_the_plugin_can_be_turned_off(three):
    assert three.run("-p", "no:wickra").ret == pytest.ExitCode.NO_TESTS_COLLECTED


@pytest.mark.parametrize("autoload", [True, False])
def test_dash_p_finds_us_beside_the_unrelated_wickra_module(three, monkeypatch, autoload):
    three.write("wickra/__init__.py", "raise SystemExit('the wrong wickra')")
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "" if autoload else "1")
    result = three.run_apart("-p", "wickra", "-o", "required_plugins=pytest-wickra")
    result.assert_outcomes(passed=3)


def test_a_run_without_a_suite_imports_nothing_heavy(project, monkeypatch):
    project.write("other/suite.json", json.dumps({"tests": []}))
    project.write("test_plain.py", "def test_plain(): assert 1 + 1 == 2")
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    script = (
        "import sys, pytest\n"
        "assert pytest.main(['-p', 'wickra', '--wickra-bless', '--wickra-engine=wickra']) == 0\n"
        "heavy = {'numpy', 'pyarrow', 'hypothesis', 'wickra_backtest', 'msgspec', 'click'}\n"
        "print('loaded:', sorted(heavy & set(sys.modules)), 'pytest_wickra' in sys.modules)"
    )
    result = project.pytester.run(sys.executable, "-c", script)
    assert result.outlines[-1] == "loaded: [] True"


def test_a_draft_is_red_and_says_how_to_bless(project):
    project.write_suite(project.case(), project.case("two", expected={}, expected_hash="0" * 64))
    result = project.run()
    result.assert_outcomes(failed=2)
    result.stdout.fnmatch_lines(
        ["two: a draft*", "To freeze it: pytest cases/suite.json::two --wickra-bless"]
    )


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"dataset_ref": "wave.csv"}, "*'wave.csv' was not found*did you mean 'waves.csv'*"),
        ({"dataset_ref": "."}, "*datasets*"),
        ({"strategy": {"symbol": "X"}}, "wickra-backtest refused the case: *missing field*"),
    ],
)
def test_a_case_that_cannot_run_fails_alone(three, change, cause):
    three.edit(lambda case: case.update(change), "alpha")
    result = three.run()
    result.assert_outcomes(passed=2, failed=1)
    result.stdout.fnmatch_lines(
        [f"alpha: could not run: {cause}", "passed=false, hash_match=false*"]
    )
    result.stdout.no_fnmatch_line("*.py*")


def test_a_panic_of_the_engine_fails_its_case_alone(three, monkeypatch):
    from wickra_backtest import _wickra_backtest as native

    class PanicException(BaseException):
        pass

    def panics_once(*args, real=native.run):
        monkeypatch.setattr(native, "run", real)
        raise PanicException("capacity overflow")

    monkeypatch.setattr(native, "run", panics_once)
    result = three.run()
    result.assert_outcomes(passed=2, failed=1)
    result.stdout.fnmatch_lines(["alpha: could not run: *PanicException: capacity overflow"])


def test_green_reports_are_not_kept(three):
    three.write(
        "conftest.py",
        "import gc\n"
        "from pytest_wickra.comparison import Comparison\n"
        "def count(): return sum(type(o) is Comparison for o in gc.get_objects())\n"
        "gc.collect(); before = count()\n"
        "def pytest_terminal_summary(terminalreporter):\n"
        "    terminalreporter.line(f'kept: {count() - before}')\n",
    )
    three.run().stdout.fnmatch_lines(["kept: 0"])


def test_a_chosen_case_that_is_not_there_ends_the_run(project):
    project.freeze(project.case(), project.case("two"))
    one, typo = (f"--wickra-case=cases/suite.json::{name}" for name in ("one", "tow"))
    project.run(one).assert_outcomes(passed=1, deselected=1)
    result = project.run(one, typo)
    assert result.ret == pytest.ExitCode.USAGE_ERROR
    result.stderr.fnmatch_lines(["*--wickra-case: cases/suite.json::tow was not collected*"])
    project.write(project.suite, '{"cases": [{"dataset_ref": ')
    project.run(one).stdout.fnmatch_lines(["*suite.json:1: invalid JSON*"])


@pytest.mark.parametrize("typo", ["suite.json::gama", "suit.json::gamma", "more/suite.json::tow"])
@pytest.mark.parametrize("has_failed", [False, True])
def test_a_mistyped_case_ends_a_run_of_the_last_failures(three, typo, has_failed):
    three.write("cases/more/suite.json", json.dumps({"name": "m", "cases": [three.case("two")]}))
    if has_failed:
        three.set_fee("gamma")
        three.run("cases/suite.json").assert_outcomes(passed=2, failed=1)
    chosen = [f"--wickra-case=cases/{name}" for name in ("suite.json::alpha", typo)]
    result = three.run("--lf", *chosen)
    assert result.ret == pytest.ExitCode.USAGE_ERROR
    result.stderr.fnmatch_lines([f"*--wickra-case: cases/{typo} was not collected*"])


@pytest.mark.parametrize("flag", ["--lf", "--stepwise"])
def test_a_chosen_case_that_passed_last_time_is_not_taken_for_a_typo(three, flag):
    three.set_fee("gamma")
    chosen = [f"--wickra-case=cases/suite.json::{name}" for name in ("alpha", "gamma")]
    three.run(flag, *chosen).assert_outcomes(passed=1, failed=1)
    three.run(flag, *chosen).assert_outcomes(failed=1)


def test_a_chosen_case_runs_if_the_last_failures_are_elsewhere_as_a_node_id_does(three):
    three.write("a_test.py", "def test_other(): assert False")
    three.run().assert_outcomes(passed=3, failed=1)
    for choice in ("", "--wickra-case="):
        three.run("--lf", f"{choice}cases/suite.json::alpha").assert_outcomes(passed=1)


def test_a_red_run_still_shows_teardown_output_and_all_durations(project):
    project.freeze()
    project.set_fee()
    fixture = "@pytest.fixture(autouse=True)\ndef noisy():\n    yield\n    print('tidied up')"
    project.write("conftest.py", f"import pytest\n{fixture}")
    result = project.run("--durations=0", "--durations-min=0")
    result.stdout.fnmatch_lines(["*stdout teardown*", "tidied up", "*s setup *suite.json::one"])
