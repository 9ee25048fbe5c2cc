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


def test_0_2_passes_and_bless_upgrades_what_its_form_erased(project, monkeypatch):
    copy_0_2(project)
    files = stored_bytes(project)
    project.run().stdout.fnmatch_lines(["10/10 reproduced"])
    project.bless().stdout.fnmatch_lines(["upgraded test_pair.py::test_verify *", "0 blessed, *"])
    changed = {path for path, _ in stored_bytes(project).items() ^ files.items()}
    # The engine of these two suites reports an infinity.
    folders = {path.relative_to(project.path).parts[0] for path in changed}
    assert folders == {"test_pair.frozen", "files", "inline"}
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


def test_frames_of_0_2_are_compared_as_they_were_frozen_until_a_bless(project, monkeypatch):
    shutil.rmtree(project.path / "datasets")
    shutil.copytree(HERE / "0.2.0-frames", project.path, dirs_exist_ok=True)
    project.run().assert_outcomes(passed=7)
    replace_in(project.path / "test_desk.py", b', checks=["repeat"]', b"")  # Once is enough.
    for flags in (["--wickra-relock"], ["--wickra-bless", "--wickra-variant=other"], []):
        project.run(*flags).assert_outcomes(passed=7)
    assert not list(project.path.glob("*/*@*"))
    monkeypatch.setenv("DESK_SHIFT", "1e-10")  # Less than 8 decimals show.
    project.run("-k", "not swing and not backtester").assert_outcomes(passed=5)
    monkeypatch.setenv("DESK_SHIFT", "0.5")
    project.run().assert_outcomes(failed=7)

    monkeypatch.delenv("DESK_SHIFT")
    project.bless().stdout.fnmatch_lines(
        ["upgraded test_desk.py::test_book *", "0 blessed, 7 upgraded, 0 unchanged"]
    )
    files = stored_bytes(project)
    assert project.bless().ret == 0
    assert stored_bytes(project) == files
    monkeypatch.setenv("DESK_SHIFT", "1e-10")
    project.run("-k", "book or figures").assert_outcomes(failed=3)


def test_paths_and_keys_mean_what_they_meant_in_0_2_and_a_bless_leaves_nothing_red(project):
    shutil.copytree(HERE / "0.2.0-paths", project.path, dirs_exist_ok=True)
    project.run().assert_outcomes(passed=6)
    project.bless().assert_outcomes(passed=3, failed=3)
    project.run().assert_outcomes(passed=6)


def test_the_data_that_0_2_locked_is_still_locked(project):
    shutil.copytree(HERE / "0.2.0-frames", project.path, dirs_exist_ok=True)
    replace_in(project.path / "desk.py", b'"1.25"', b'"1.26"')
    project.run("-k", "figures").stdout.fnmatch_lines(["*the data of decimals differs*"])


def test_what_an_adapter_has_gained_since_0_2_counts_from_the_next_bless(project):
    shutil.copytree(HERE / "0.2.0-backtesting", project.path, dirs_exist_ok=True)
    project.run().assert_outcomes(passed=3)
    assert project.bless().ret == 0
    project.run().assert_outcomes(passed=3)
    replace_in(project.path / "stop.py", b"STOP = 0.9", b"STOP = 0.50")
    result = project.run()
    result.assert_outcomes(failed=3)
    result.stdout.fnmatch_lines(["*stop_loss 18.9 → 10.5*"] * 3)
