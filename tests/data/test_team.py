"""A team's work, in a real git repository."""

import subprocess

import pytest

from pytest_wickra import run_suite


@pytest.fixture
def git(panel, need):
    program = need("git")
    settings = ["user.name=Team", "user.email=team@example.com", "commit.gpgsign=false"]

    def run(*arguments):
        options = [word for setting in settings for word in ("-c", setting)]
        done = subprocess.run(
            [program, *options, *arguments], capture_output=True, encoding="utf-8"
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    panel.write(".gitignore", "__pycache__\n.pytest_cache\nrunpytest*\n")
    january = {"to": "2006-01-31"}
    panel.freeze(
        panel.panel_case("a"),
        panel.panel_case("b", matrix={"window": [january, None]}),
        storage="files",
    )
    run("init", "--initial-branch=main")
    run("add", ".")
    run("commit", "-m", "Freeze")
    return run


def changed(git):
    return [line[3:].rpartition("/")[2] for line in git("status", "--porcelain").splitlines()]


def test_two_branches_bless_different_cases_and_merge(panel, git):
    for case_id in "ab":
        git("checkout", "-b", case_id, "main")
        panel.edit(lambda case: case["strategy"].update(fee=2), case_id)
        # Both record the same new code, which their cases share.
        panel.write("portfolio.py", git("show", "main:portfolio.py") + "UNUSED = 1\n")
        assert panel.bless().ret == 0
        git("add", ".")
        git("commit", "-m", "Raise a fee")
    git("merge", "--no-edit", "a")
    panel.bless("--wickra-strict").stdout.fnmatch_lines(["0 blessed, 3 unchanged"])
    assert changed(git) == []


def test_a_month_is_appended_and_then_a_day_is_revised(panel, git):
    panel.write_panel(days=90)
    assert panel.run("--wickra-bless-only=extended").ret == 0
    assert changed(git) == ["a.json", "b[all].json", "prices.csv"]
    git("commit", "-am", "Add March")

    panel.write_panel(days=120, revise=(70, "CCC"))
    result = panel.run("--wickra-bless-only=extended")
    result.assert_outcomes(passed=1, failed=2)
    result.stdout.fnmatch_lines(["*column CCC; within rows 68-71 (2006-03-10 to 2006-03-13)*"])
    assert changed(git) == ["prices.csv"]


def test_two_library_versions_are_both_green(panel, git):
    engine = (panel.path / "portfolio.py").read_text(encoding="utf-8")
    versions = {"1": engine, "2": engine.replace('"qty": 1', '"qty": 1 + (len(days) > 40)')}
    for version, source in versions.items():
        panel.write("portfolio.py", source)
        assert panel.bless(f"--wickra-variant=lib-{version}").ret == 0
    # The last is the record of the new code.
    assert changed(git)[:-1] == [
        "portfolio.py",
        "a@lib-2.json",
        "b[all]@lib-2.json",
    ]
    for version, source in versions.items():
        panel.write("portfolio.py", source)
        assert run_suite(panel.suite, variant=f"lib-{version}").passed == 3


def test_records_of_code_bring_no_conflict_to_an_inline_suite(panel, git):
    cases = (panel.panel_case(name, strategy={"fee": 3}) for name in "vwxyz")
    panel.freeze(*cases, flags=["--wickra-prune"])
    git("add", ".")
    git("commit", "-m", "Freeze inline")
    for case_id in "vw":
        git("checkout", "-b", case_id, "main")
        engine = git("show", "main:portfolio.py")
        panel.write("portfolio.py", f"V = 1\n{engine}" if case_id == "v" else f"{engine}Z = 1\n")
        panel.edit(lambda case: case["strategy"].update(fee=4), case_id)
        assert panel.bless().ret == 0
        git("add", ".")
        git("commit", "-m", "Raise a fee")
    git("merge", "--no-edit", "v")
    panel.run().assert_outcomes(passed=5)
