"""A lost case fails the run. A lost lock is named, and fails a strict one."""

import json
import shutil
from xml.etree import ElementTree

import pytest

from pytest_wickra import WickraWarning, run_suite

STRICT = "--wickra-strict"


@pytest.fixture
def three(project):
    project.freeze(*(project.case(name, capital=1000 + n) for n, name in enumerate("abc")))
    project.write("test_plain.py", "def test_plain(): assert 1 + 1 == 2")
    return project


def keep_cases(project, *ids):
    project.write_suite(*(project.cases()[name] for name in ids))


def locked(project):
    return list(json.loads(project.lock.read_bytes())["cases"])


def move_to(folder):
    def move(project):
        shutil.move(project.path / "cases", project.path / folder)

    return move


LOSSES = {
    "dropped": (lambda p: keep_cases(p, "a", "c"), "1 orphan *cases/suite.json: b; *"),
    "emptied": (lambda p: p.write(p.suite, '{"cases": []}'), "3 orphans *: a, b, c; *"),
    "deleted": (lambda p: p.suite.unlink(), "3 orphans *gone with cases/suite.json: a, b, c; *"),
    "no lock": (lambda p: p.lock.unlink(), "cases/suite.lock.json is missing*3 cases*"),
    "stale": (
        lambda p: p.write(p.lock, p.lock.read_bytes().replace(b'hash":"', b'hash":"0', 1)),
        "1 case with a stale or missing lock entry in cases/suite.lock.json*(a)*",
    ),
    "renamed file": (
        lambda p: p.suite.rename(p.suite.with_name("m.json")),
        "cases/m.json was not collected*restore its lock*",
    ),
    "under build": (move_to("build"), "build/suite.json was not collected*"),
    "testpaths": (
        lambda p: p.write("pytest.ini", "[pytest]\ntestpaths = test_plain.py"),
        "cases/suite.json was not collected*",
    ),
    "addopts": (
        lambda p: p.write("pytest.ini", "[pytest]\naddopts = test_plain.py"),
        "cases/suite.json was not collected*",
    ),
}


@pytest.mark.parametrize("loss", LOSSES)
def test_a_loss_is_named_and_fails_the_run(three, loss):
    lose, line = LOSSES[loss]
    assert three.run(STRICT).ret == 0
    lose(three)
    result = three.run("--wickra-json=out.json")
    assert result.ret == (0 if loss in ("no lock", "stale") else 1)
    result.stdout.fnmatch_lines([line])
    pytest.LineMatcher(
        json.loads((three.path / "out.json").read_bytes())["warnings"]
    ).fnmatch_lines([line])
    assert three.run("-o", "wickra_strict=true", "--junitxml=out.xml").ret == 1
    junit = ElementTree.parse(three.path / "out.xml").find("testsuite")
    assert int(junit.get("errors")) + int(junit.get("failures")) > 0


def test_workers_report_losses_too(three):
    shutil.copytree(three.path / "cases", three.path / "build")
    shutil.copytree(three.path / "cases", three.path / "whole")
    three.write("build/suite.json", three.suite.read_bytes() + b"\n")
    three.write(three.suite, '{"cases": []}')
    result = three.run_apart("-n", "2")
    result.assert_outcomes(passed=4, errors=4)
    result.stdout.fnmatch_lines(["3 orphans *cases/suite.json*", "build/suite.json was not coll*"])


@pytest.mark.parametrize(
    "args",
    [
        ["-k", "a"],
        ["cases/suite.json::a"],
        ["test_plain.py"],
        ["--ignore=cases"],
        ["-m", "not wickra"],
    ],
)
def test_what_is_deselected_is_not_lost(three, args):
    files = three.files()
    assert three.run(STRICT, "--wickra-prune", *args).ret == 0
    assert three.files() == files


def test_a_suite_that_last_failed_passes_over_is_not_lost(three):
    three.write("test_plain.py", "import os\ndef test_plain(): assert os.path.exists('mended')")
    three.run()
    three.write("mended", "")
    assert three.run("--lf", STRICT).ret == 0


def test_a_renamed_case_and_other_tools_files_are_no_loss(three):
    three.edit(lambda case: case.update(id="renamed"), "b")
    three.write("dotnet/project.json", "{}")
    three.write("dotnet/project.lock.json", '{"version": 1}')
    three.write("dotnet/packages.lock.json", '{"version": 1}')
    three.write("data/models.json", '{"dataset_ref": "imagenet"}')
    three.write("data/models.lock.json", '{"resnet": {"expected_hash": "ab"}}')
    for folder in ("dist/example", "old", "build/lib/cases"):
        three.write(f"{folder}/suite.json", three.suite.read_bytes() + b" " * ("lib" not in folder))
    three.write("dist/example/pytest.ini", "")
    three.write("conftest.py", "collect_ignore = ['old']")
    three.run(STRICT).assert_outcomes(passed=4)


def test_bless_keeps_an_orphan_and_prune_deletes_it(three):
    keep_cases(three, "a", "c")
    three.set_fee("a")
    three.bless().assert_outcomes(passed=3, errors=1)
    assert locked(three) == ["a", "b", "c"]
    result = three.run("--wickra-prune", STRICT)
    result.stdout.fnmatch_lines(["pruned cases/suite.json::b", "wrote cases/suite.lock.json"])
    assert (result.ret, locked(three)) == (0, ["a", "c"])
    three.suite.unlink()
    three.run("--wickra-prune").stdout.fnmatch_lines(
        ["pruned *::c", "deleted cases/suite.lock.json"]
    )
    assert not three.lock.exists()


def test_prune_cannot_be_left_in_addopts(three):
    assert three.run("-o", "addopts=--wickra-prune").ret == pytest.ExitCode.USAGE_ERROR


def test_the_other_fronts_fail_on_a_loss_and_obey_strict(three):
    arguments, lock = ("run-suite", "--suite=cases/suite.json"), three.lock.read_bytes()
    three.lock.unlink()
    assert three.cli(*arguments, "--strict").returncode == 1
    with pytest.warns(WickraWarning, match="lock.json is missing"):
        assert run_suite(three.suite)
    three.write("pytest.ini", "[pytest]\nwickra_strict = true")
    with pytest.warns(WickraWarning, match="lock.json is missing"):
        assert not run_suite(three.suite)

    three.write("pytest.ini", "[pytest]")
    three.write(three.lock, lock)
    keep_cases(three, "a", "c")
    with pytest.warns(WickraWarning, match="1 orphan"):
        assert not run_suite(three.suite)
    done = three.cli(*arguments)
    assert (done.returncode, "1 orphan" in done.stderr) == (1, True)
    assert (three.cli(*arguments, "--prune").returncode, locked(three)) == (0, ["a", "c"])


def test_a_blessed_suite_of_any_name_is_collected(project):
    project.write("cases/momentum.json", json.dumps({"cases": [project.case()]}))
    project.run().assert_outcomes()
    project.bless("cases/momentum.json").stdout.no_fnmatch_line("*would not collect*")
    project.run().assert_outcomes(passed=1)
    project.write("cases/momentum.lock.json", "")
    assert project.run().ret == pytest.ExitCode.INTERRUPTED


@pytest.mark.parametrize(
    ("folder", "ini"), [("build", ""), (".hidden", ""), ("cases", "testpaths = datasets")]
)
def test_bless_warns_where_a_plain_run_would_not_look(project, folder, ini):
    project.write(f"{folder}/suite.json", json.dumps({"cases": [project.case()]}))
    project.write("pytest.ini", f"[pytest]\n{ini}")
    line = f"a plain `pytest` would not collect {folder}/suite.json*"
    project.bless(folder).stdout.fnmatch_lines([line])
    project.write("pytest.ini", f"[pytest]\ntestpaths = {folder}")
    project.bless(folder).stdout.no_fnmatch_line(line)


def test_a_skipped_check_fails_a_strict_run(project):
    project.use_engine("return {'v': 1}")
    project.freeze()
    project.run("--wickra-check=ledger").assert_outcomes(passed=1, skipped=1)
    project.run("--wickra-check=ledger", STRICT).assert_outcomes(passed=1, failed=1)


@pytest.mark.parametrize("addopts", ["--wickra-bless", "@args.txt"])
def test_bless_in_addopts_freezes_drafts_but_fails_on_a_change(project, addopts):
    if addopts.startswith("@") and pytest.version_tuple < (8, 2):
        pytest.skip("files of arguments came with pytest 8.2")
    project.write("args.txt", "--wickra-bless")
    project.write("pytest.ini", f"[pytest]\naddopts = {addopts}")
    project.write_suite()
    assert project.run().ret == 0
    project.set_fee()
    result = project.run()
    result.assert_outcomes(failed=1)
    result.stdout.fnmatch_lines(["not frozen: *one: --wickra-bless is in *addopts*"])
    assert project.run().ret == 1
    project.edit(lambda case: case.update(capital=500))
    assert project.bless().ret == 0


@pytest.mark.parametrize(("red", "is_cut_short"), [("a", True), ("c", False)])
def test_a_run_stopped_by_x_is_cut_short_if_cases_were_left(three, red, is_cut_short):
    three.set_fee(red)
    three.run("cases", "-x", "--wickra-json=out.json")
    errors = json.loads((three.path / "out.json").read_bytes())["errors"]
    assert any("cut short" in error for error in errors) == is_cut_short


def test_a_run_that_a_test_ends_with_success_is_not_green(three):
    stop = "    if item.name == 'b': pytest.exit('enough', returncode=0)"
    three.write("conftest.py", f"import pytest\ndef pytest_runtest_call(item):\n{stop}")
    assert three.run().ret == 1


def test_results_are_true_only_when_green(three):
    assert run_suite(three.suite)
    three.set_fee("b")
    result = run_suite(three.suite)
    assert (bool(result), list(map(bool, result.results))) == (False, [True, False, True])


def test_drafts_that_are_not_collected_lose_nothing(project):
    project.write("build/suite.json", json.dumps({"cases": [project.case()]}))
    project.write("test_plain.py", "def test_plain(): assert 1 + 1 == 2")
    assert (project.run().ret, project.run(STRICT).ret) == (0, 1)
