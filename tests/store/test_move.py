"""`pytest-wickra store`."""

import json
import os

import pytest
from click.testing import CliRunner

from pytest_wickra import run_suite
from pytest_wickra.cli import main


def move(to):
    return CliRunner().invoke(main, ["store", "--suite=cases/suite.json", f"--to={to}"])


def set_storage(project, storage):
    suite = json.loads(project.suite.read_bytes()) | {"storage": storage}
    project.write(project.suite, json.dumps(suite))


@pytest.mark.parametrize("newline", [b"\n", b"\r\n"])
def test_there_and_back_gives_the_same_bytes_and_runs_nothing(project, newline):
    matrix = project.case("grid", matrix={"capital": [1000]})
    table = project.case("compact", freeze="compact", window={"from": "2023-11-16"})
    project.freeze(project.case(), table, matrix)
    project.write(project.suite, project.suite.read_bytes().replace(b"\n", newline))
    inline = project.files()
    os.rename("datasets", "away")
    assert move("files").output.endswith("2 expectations in files\n")
    os.rename("away", "datasets")
    assert b"expected" not in project.suite.read_bytes()
    assert not project.lock.exists()
    as_files = project.files()
    project.bless("--wickra-strict").assert_outcomes(passed=3, warnings=0)
    assert move("files").exit_code == 0
    assert project.files() == as_files
    assert move("inline").exit_code == 0
    assert project.files() == inline


@pytest.mark.parametrize("to", ["files", "inline"])
@pytest.mark.parametrize("step", range(4))
def test_a_move_that_is_cut_short_loses_nothing(project, monkeypatch, to, step):
    start = "inline" if to == "files" else "files"
    project.freeze(project.case(), project.case("two", capital=500), storage=start)
    steps = iter(range(99))

    def interrupted(real):
        def call(path, *more):
            if ".json" in str(path) and os.path.exists(path) and next(steps) == step:
                raise KeyboardInterrupt
            return real(path, *more)

        return call

    with monkeypatch.context() as patch:
        for name in ("replace", "unlink"):
            patch.setattr(os, name, interrupted(getattr(os, name)))
        assert move(to).exit_code == 1
    project.run("--wickra-strict").assert_outcomes(passed=2)
    assert move(to).exit_code == 0
    other = "suite.frozen" if to == "files" else "suite.lock.json"
    assert sorted(os.listdir("cases")) == sorted([other, "suite.json"])


@pytest.mark.parametrize(("start", "to"), [("inline", "files"), ("files", "inline")])
def test_an_edit_of_storage_alone_names_the_command(project, start, to):
    project.freeze(storage=start)
    set_storage(project, to)
    files = project.files()
    project.bless().stdout.fnmatch_lines([f"*move it with `pytest-wickra store * --to {to}`"])
    assert project.files() == files
    move(to)
    assert run_suite(project.suite)


def test_two_expectations_for_one_case_are_not_chosen_between(project):
    project.freeze(storage="files")
    project.write_suite(project.case(expected={"a": 1}))
    files = project.files()
    assert "one expectation in the suite and another in" in move("files").output
    assert project.files() == files


def test_orphans_stay_and_a_missing_lock_is_still_missed(project):
    project.freeze(project.case(), project.case("gone", capital=500))
    one = project.cases()["one"]
    first = {key: one[key] for key in ("expected_hash", "expected")} | one
    project.write_suite(first)
    move("files")
    assert list(json.loads(project.lock.read_bytes())["cases"]) == ["gone"]
    project.write_suite(first)
    for path in (project.lock, project.path / "cases/suite.frozen/one.json"):
        path.unlink()
    move("files")
    project.failure("--wickra-strict").fnmatch_lines(["*does not say what it was frozen from*"])
    assert project.bless().ret == project.run("--wickra-strict").ret == 0


@pytest.mark.parametrize("to", ["files", "inline"])
def test_of_two_copies_the_one_that_knows_its_data_is_kept(project, to):
    project.freeze()
    inline = project.suite.read_bytes()
    move("files")
    project.write(project.suite, inline)  # As a merge may leave it: with no lock.
    assert move(to).exit_code == 0
    project.run("--wickra-strict").assert_outcomes(passed=1)


def test_a_key_that_a_file_has_twice_is_not_dropped(project):
    project.freeze(storage="files")
    file = project.path / "cases/suite.frozen/one.json"
    project.write(file, file.read_bytes().replace(b'"report": {', b'"report": {"trades": [],'))
    files = project.files()
    assert "twice" in move("inline").output
    assert project.files() == files
