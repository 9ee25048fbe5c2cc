import json

import pytest

from pytest_wickra import WickraError, run_suite


@pytest.fixture
def known_bug(project):
    project.freeze(project.case(), project.case("two"))
    project.edit(lambda case: case.update(xfail="fees are wrong"))
    return project


def test_a_red_case_is_expected_and_never_blessed(known_bug):
    known_bug.set_fee()
    files = known_bug.files()
    result = known_bug.bless("-rx", "--wickra-strict", "--wickra-check=repeat")
    result.assert_outcomes(passed=2, xfailed=1, skipped=1)
    result.stdout.fnmatch_lines(["1 xfailed, 0 blessed, 1 unchanged", "XFAIL *fees are wrong"])
    assert (result.ret, known_bug.files()) == (0, files)
    suite = run_suite(known_bug.suite)
    assert (bool(suite), suite.failed, suite.results[0].excused) == (True, 0, "fees are wrong")
    done = known_bug.cli("run-suite", "--suite", known_bug.suite, "--format=json")
    document = json.loads(done.stdout)
    assert (done.returncode, document["passed"], document["failed"]) == (0, 1, 0)
    assert document["results"][0]["xfailed"] == "fees are wrong"


def test_it_fails_when_it_is_green(known_bug):
    known_bug.lock.unlink()
    message = known_bug.failure("-k", "one", "--wickra-strict", "--wickra-bless")
    assert message.lines == [
        'one: it reproduces, though its "xfail" says that it does not: fees are wrong'
    ]


def test_it_covers_an_engine_that_fails_but_not_the_data(known_bug):
    waves = known_bug.path / "datasets/waves.csv"
    rows = waves.read_bytes()
    waves.write_bytes(rows.replace(b",1000\n", b",999\n", 1))
    assert run_suite(known_bug.suite).failed == 2
    waves.write_bytes(rows)
    known_bug.edit(lambda case: case.update(strategy={}))
    assert run_suite(known_bug.suite)
    known_bug.edit(lambda case: case.update(dataset_ref="typo.csv"))
    assert run_suite(known_bug.suite).failed == 1


@pytest.mark.parametrize("reason", [True, " "])
def test_it_needs_a_reason(project, reason):
    project.write_suite(project.case(xfail=reason))
    with pytest.raises(WickraError, match='"xfail" must be a reason'):
        run_suite(project.suite)


def test_a_case_that_a_hook_marks_xfail_is_never_blessed(project):
    project.freeze(project.case(), project.case("two"))
    hook = """
import pytest
def pytest_collection_modifyitems(items):
    for item in items:
        item.add_marker(pytest.mark.xfail(item.name == "one", reason="fees are wrong"))
"""
    project.write("conftest.py", hook)
    project.set_fee("one")
    project.set_fee("two")
    before = project.cases()
    project.bless().assert_outcomes(passed=1, xfailed=1)
    assert [name for name, case in project.cases().items() if case != before[name]] == ["two"]
