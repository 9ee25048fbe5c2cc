"""`"storage": "files"`."""

import json
import os
import re

import pytest

from pytest_wickra import run_suite


@pytest.fixture
def frozen(project):
    project.folder = project.path / "cases/suite.frozen"
    project.freeze(project.case(), project.case("two", capital=500), storage="files")
    return project


def red(project, **how):
    return {each.id: each.message for each in run_suite(project.suite, **how).results if not each}


def test_bless_writes_a_file_per_case_and_nothing_else(project):
    project.write_suite(project.case(), project.case("suite"), storage="files")
    before = project.files()
    assert project.bless().ret == 0
    assert project.suite.read_bytes().count(b"expected") == 0
    assert sorted(os.listdir("cases")) == ["suite.frozen", "suite.json"]
    file = json.loads(project.files()["one.json"])
    assert list(file) == ["version", "id", "metrics", "hash", "provenance", "report"]
    assert file["metrics"]["sharpe"] == file["report"]["metrics"]["sharpe"]
    assert project.files().keys() - before.keys() == {"one.json"}
    project.run("--wickra-strict").assert_outcomes(passed=2, warnings=0)


def test_no_byte_changes_when_nothing_has(frozen):
    path = frozen.folder / "one.json"
    path.write_bytes(json.dumps(json.loads(path.read_bytes()), indent=4).encode("utf-16"))
    files = frozen.files()
    frozen.bless().stdout.fnmatch_lines(["0 blessed, 2 unchanged"])
    assert frozen.files() == files


def test_names_are_safe_and_apart_on_every_file_system(project):
    ids = ["a", "A", "nul", "COM1.x", "a/b", "a_b", "a?b", "..", "é", "e\u0301", "a@b", "-x"]
    ids += ["x" * 300, "x" * 301, "suite.lock", "dot."]
    project.use_engine("return {'n': capital}")
    cases = [project.case(name, capital=n) for n, name in enumerate(ids, 1)]
    project.freeze(*cases, storage="files")
    names = set(os.listdir("cases/suite.frozen")) - {"code"}
    assert len({name.lower() for name in names}) == len(ids)
    for name in names:
        assert re.fullmatch(r"(?!(nul|com1)\.)\w[\w.~-]{0,99}", name, re.ASCII | re.IGNORECASE)
    project.run("--wickra-strict").assert_outcomes(passed=len(ids))


def test_a_missing_file_makes_a_draft(frozen):
    (frozen.folder / "one.json").unlink()
    assert red(frozen)["one"].startswith("one: a draft")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (b'"sharpe": ', b'"sharpe": 1e9, "was": ', '"metrics" and "report" disagree'),
        (b'"hash": "', b'"hash": "0', "`expected_hash` was edited"),
        (b'{"equity":10000,', b'{"equity":10001,', "`expected` was edited"),
        (b'  "hash"', b'<<<<<<< HEAD\n  "hash"', "unresolved merge conflict; restore it"),
        (b'"version": 1,', b'"version": 3,', "version 3 needs a newer pytest-wickra"),
        (b'"id": "one",', b'"id": "one", "hash": "",', 'the key "hash" appears twice'),
    ],
)
def test_a_damaged_file_fails_its_own_case(frozen, old, new, message):
    path = frozen.folder / "one.json"
    path.write_bytes(path.read_bytes().replace(old, new, 1))
    [(case_id, said)] = red(frozen).items()
    assert (case_id, message in said) == ("one", True)


def test_a_renamed_case_keeps_its_expectation_and_its_data(frozen):
    frozen.edit(lambda case: case.update(id="uno"))
    frozen.run("--wickra-strict", "--wickra-prune").assert_outcomes(passed=2)
    frozen.write_candles("waves.csv", [100.5, *frozen.waves(200)[1:]])
    assert "data      changed" in red(frozen)["uno"]
    frozen.write_candles("waves.csv", frozen.waves(200))
    old = (frozen.folder / "one.json").read_bytes()
    frozen.bless().stdout.fnmatch_lines(["deleted cases/suite.frozen/one.json", "0 blessed*"])
    assert (frozen.folder / "uno.json").read_bytes() == old.replace(b'"one"', b'"uno"')


def test_a_copy_and_another_case_take_nobodys_file(frozen):
    one = frozen.cases()["one"]
    frozen.write_suite(one, one | {"id": "copy"}, one | {"id": "x", "capital": 7}, storage="files")
    with pytest.warns(UserWarning, match="1 orphan in suite.frozen, .*: two;"):
        assert list(red(frozen)) == ["copy", "x", "two"]


def test_only_prune_deletes_an_orphan(frozen):
    frozen.write("cases/suite.frozen/notes.json", "{}")
    frozen.write_suite(frozen.cases()["one"], storage="files")
    assert frozen.bless("--wickra-strict").ret == 1
    frozen.run("--wickra-prune").stdout.fnmatch_lines(["pruned cases/suite.json::two"])
    assert sorted(os.listdir(frozen.folder)) == ["notes.json", "one.json"]


def test_a_deleted_suite_is_missed(frozen):
    frozen.suite.unlink()
    result = frozen.run("--wickra-strict")
    result.stdout.fnmatch_lines(["2 orphans in suite.frozen, whose case is gone with *: one, two*"])
    assert result.ret == 1


def test_a_suite_of_another_name_is_known_by_its_folder(frozen):
    frozen.suite.rename("cases/fx.json")
    frozen.folder.rename("cases/fx.frozen")
    frozen.run("--wickra-strict").assert_outcomes(passed=2)


def test_a_file_that_cannot_be_written_holds_up_no_other(frozen):
    for case_id in ("one", "two"):
        frozen.set_fee(case_id)
    (frozen.folder / "one.json").chmod(0o444)
    result = frozen.bless()
    result.stdout.fnmatch_lines(["not frozen: *::one: *read-only*", "1 blessed*1 not frozen"])
    assert list(red(frozen)) == ["one"]


def test_an_edit_to_a_file_during_the_run_is_kept(frozen):
    frozen.set_fee()
    frozen.write(
        "conftest.py",
        "import pathlib, pytest\n"
        "@pytest.hookimpl(tryfirst=True)\n"
        "def pytest_sessionfinish():\n"
        "    one, two = sorted(pathlib.Path('cases/suite.frozen').iterdir())\n"
        "    one.write_bytes(two.read_bytes())\n",
    )
    frozen.bless().stdout.fnmatch_lines(["not frozen: *::one: *edited during the run*"])
    assert frozen.files()["one.json"] == frozen.files()["two.json"]


@pytest.mark.slow
def test_a_kill_leaves_whole_files_and_xdist_the_same_bytes(frozen):
    for case_id in ("one", "two"):
        frozen.set_fee(case_id)
    old = frozen.files()
    frozen.write(
        "killer.py",
        "import os, pytest\n"
        "@pytest.hookimpl(tryfirst=True)\n"
        "def pytest_sessionfinish():\n"
        "    real = os.replace\n"
        "    os.replace = lambda a, b: os._exit(9) if b.name == 'two.json' else real(a, b)\n",
    )
    assert frozen.run_apart("--wickra-bless", "-p", "killer", "-p", "no:cacheprovider").ret == 9
    assert list(red(frozen)) == ["two"]
    assert frozen.bless().ret == 0
    new = frozen.files()
    assert new.keys() == old.keys()
    for name in ("one.json", "two.json"):
        (frozen.folder / name).write_bytes(old[name])
    assert frozen.run_apart("--wickra-bless", "-n", "2").ret == 0
    assert frozen.files() == new


def test_a_report_is_not_written_over_a_file(frozen):
    assert frozen.run("--wickra-json=cases/suite.frozen/one.json").ret == 4


def test_a_damaged_orphan_is_one_too(frozen):
    path = frozen.folder / "two.json"
    path.write_bytes(path.read_bytes()[:-20])
    frozen.write_suite(frozen.cases()["one"], storage="files")
    frozen.run("--wickra-strict").stdout.fnmatch_lines(["1 orphan in suite.frozen, *: two.json;*"])
    frozen.run("--wickra-prune")
    assert not path.exists()


def test_a_test_module_leaves_the_lock_of_a_suite_of_its_name_alone(project):
    project.suite = project.path / "cases/test_x.json"
    project.write("cases/test_x.py", "def test_a(wickra):\n    wickra.verify({'pnl': 1.5})\n")
    project.freeze(flags=["cases/test_x.json", "cases/test_x.py"])
    files = project.files()
    project.run("--wickra-prune").assert_outcomes(passed=2)
    assert "test_x.lock.json" in project.files().keys() & files.keys()
    assert project.run("--wickra-strict").ret == 0


def test_a_suite_is_found_among_the_files_of_a_test_module_of_its_name(project):
    project.suite = project.path / "cases/test_x.json"
    test = "@pytest.mark.parametrize('n', range(20))\ndef test_a(wickra, n): wickra.verify(n + .5)"
    project.write("cases/test_x.py", f"import pytest\n{test}")
    project.freeze(storage="files", flags=["cases/test_x.json", "cases/test_x.py"])
    project.run().assert_outcomes(passed=21)
