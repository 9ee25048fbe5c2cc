"""Each folder here holds files as that release wrote them. They are never edited or reblessed."""

import json
import shutil
from pathlib import Path

HERE = Path(__file__).parent


def copy_0_1(project):
    """Gives the number of its cases."""
    shutil.copytree(HERE / "0.1.0", project.path / "cases")
    return len(project.cases())


def copy_0_2(project):
    shutil.rmtree(project.path / "datasets")
    shutil.copytree(HERE / "0.2.0", project.path, dirs_exist_ok=True)


def stored_bytes(project):
    return {path: path.read_bytes() for path in project.path.glob("[!.]*/**/*.json")}


def reported_cases(project):
    project.run("--wickra-json=out.json")
    return {case["id"]: case for case in json.loads(Path("out.json").read_bytes())["cases"]}


def replace_in(path, old, new):
    assert old in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(old, new, 1))


def test_0_1_passes_and_bless_has_nothing_to_change(project):
    count, files = copy_0_1(project), project.files()
    result = project.run()
    result.assert_outcomes(passed=count, warnings=0)
    result.stdout.fnmatch_lines(["*= wickra =*", f"{count}/{count} reproduced"], consecutive=True)
    assert project.bless().ret == 0
    assert project.files() == files


def test_the_lock_and_pins_of_0_1_are_still_understood(project):
    count = copy_0_1(project)
    for case_id in project.cases():
        project.set_fee(case_id)
    replace_in(project.path / "cases/datasets/native.csv", b"1000.0\n", b"999.0\n")
    cases = reported_cases(project)
    assert [case["causes"]["old_strategy_gives"] for case in cases.values()] == ["frozen"] * count
    assert cases["plain"]["causes"]["data"][0].startswith("within bars 0-3 ")
    assert "native.csv differs from its pin in MANIFEST.json" in cases["plain"]["problems"]


def test_0_2_passes_and_bless_has_nothing_to_change(project, monkeypatch):
    copy_0_2(project)
    files = stored_bytes(project)
    project.run().stdout.fnmatch_lines(["10/10 reproduced"])
    assert project.bless().ret == 0
    assert stored_bytes(project) == files
    monkeypatch.setenv("PAIR_RELEASE", "1")
    project.run("--wickra-variant=Next").stdout.fnmatch_lines(["7/10 reproduced"])
    project.run().stdout.fnmatch_lines(["3/10 reproduced"])


def test_the_code_and_tables_that_0_2_recorded_are_still_understood(project):
    copy_0_2(project)
    replace_in(project.path / "pair.py", b"SIZE = 3", b"SIZE = 30")
    replace_in(project.path / "datasets/prices.csv", b"20.41", b"20.14")
    for selection in ("window and inline", "files and Pair and not grid", "test_run and 0.25"):
        project.run("-k", selection).stdout.fnmatch_lines(
            ["  code      changed: pair.py (SIZE)", "  data      changed: *column KO; within *"]
        )
