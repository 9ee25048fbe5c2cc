import os

import pytest

from pytest_wickra import run_suite

OLD = "--wickra-variant=old"


def stored(project):
    folder = project.path / "cases/suite.frozen"
    return sorted(name for name in os.listdir(folder) if "@" in name) if folder.exists() else []


def give(project, value):
    """From now on the case `one` gives this value, and `two` stays as it is."""
    project.use_engine(f"return {{'pnl': {value} if capital == 10000 else 5.5}}")


@pytest.fixture(params=["inline", "files"])
def legs(project, request):
    give(project, 1.5)
    project.freeze(project.case(), project.case("two", capital=5), storage=request.param)
    project.plain = project.files()
    give(project, 2.5)
    assert project.bless(OLD).ret == 0
    return project


def test_a_variant_is_written_only_where_it_differs(legs):
    assert stored(legs) == ["one@old.json"]
    assert legs.plain.items() < legs.files().items()
    assert run_suite(legs.suite, variant="old")
    assert not run_suite(legs.suite)
    assert not run_suite(legs.suite, variant="other")


def test_it_goes_when_it_no_longer_differs(legs):
    give(legs, 1.5)
    legs.failure(OLD, "-k", "one").fnmatch_lines(["one (variant old): *", f"To accept it: * {OLD}"])
    assert legs.bless(OLD).ret == 0
    assert legs.files() == legs.plain


def test_it_goes_when_the_plain_one_has_caught_up(legs):
    assert legs.bless().ret == 0
    legs.bless(OLD).stdout.fnmatch_lines(["deleted */one@old.json", "0 blessed, 2 unchanged"])
    assert stored(legs) == []


def test_it_follows_a_rename_and_is_an_orphan_with_its_case(legs):
    legs.edit(lambda case: case.update(id="uno"))
    assert run_suite(legs.suite, variant="old")
    give(legs, 1.5)
    assert legs.bless().ret == 0
    assert stored(legs) == ["uno@old.json"]
    legs.edit(lambda case: case.update(id="other", capital=1), "uno")
    legs.run("--wickra-prune")
    assert stored(legs) == []


def test_other_data_makes_a_variant_even_with_the_same_report(project):
    give(project, 1.5)
    project.freeze()
    project.write_candles("waves.csv", project.waves(9))
    assert project.bless(OLD).ret == 0
    files = project.files()
    assert (bool(run_suite(project.suite, variant="old")), bool(run_suite(project.suite))) == (
        True,
        False,
    )
    assert project.bless(OLD).ret == 0
    assert project.files() == files


def test_a_report_within_tolerance_of_the_plain_one_needs_none(project):
    give(project, 1.5)
    project.freeze(project.case(tolerance={"abs": 0.2}))
    for value, files in ((2.5, ["one@old.json"]), (1.6, [])):
        give(project, value)
        assert project.bless(OLD).ret == 0
        assert stored(project) == files


def test_the_ini_key_and_the_command_line(project):
    project.write("pytest.ini", "[pytest]\nwickra_variant = Py 3.12/Linux\n")
    project.freeze()
    assert "expected" not in project.cases()["one"]
    assert run_suite(project.suite)
    project.run("--wickra-variant=").assert_outcomes(failed=1)
    project.write("pytest.ini", "[pytest]\n")
    assert (
        project.cli("run-suite", "--suite", project.suite, "--variant=Py 3.12/Linux").returncode
        == 0
    )


def test_it_mends_a_missing_lock_and_points_to_an_outdated_plain_case(project):
    project.freeze()
    lock = project.lock.read_bytes()
    project.lock.unlink()
    assert project.bless(OLD, "--wickra-strict").ret == 0
    assert (project.lock.read_bytes(), stored(project)) == (lock, [])
    project.set_fee()
    project.failure(OLD).fnmatch_lines(["Note: the plain expectation is out of date too*"])


@pytest.mark.parametrize(("suffix", "variant"), [(".json", None), ("@new.json", "new")])
def test_a_file_that_was_moved_by_hand_follows_a_rename_as_what_it_is_now(project, suffix, variant):
    give(project, 1.5)
    project.freeze(storage="files")
    give(project, 2.5)
    project.bless(OLD)
    folder = project.path / "cases/suite.frozen"
    (folder / "one@old.json").replace(folder / f"one{suffix}")
    project.edit(lambda case: case.update(id="uno"))
    assert project.bless(f"--wickra-variant={variant or ''}").ret == 0
    assert {path.name for path in folder.glob("*.json")} == {"uno.json", f"uno{suffix}"}
    assert run_suite(project.suite, variant=variant)
