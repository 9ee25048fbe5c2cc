import json

import pytest

from pytest_wickra import WickraError, run_suite

RESTLESS = """import time, uuid
return {
    "pnl": 1.5, "took": time.perf_counter_ns(), "Run [id]": {"a.b": str(uuid.uuid4()), "n": 1},
    "trades": [{"id": str(uuid.uuid4()), "qty": n} for n in range(30)],
    "pairs": [[str(uuid.uuid4()), 5]],
    "orders": {str(uuid.uuid4()): 1},
    "log": {"2006-01-02": {"id": str(uuid.uuid4()), "qty": 1}},
}"""


@pytest.mark.slow
def test_bless_lists_every_unstable_path_as_a_line_to_paste(project):
    project.use_engine(RESTLESS)
    project.write_suite(project.case(ignore=["took"]))
    [line] = [each for each in project.failure("--wickra-bless").lines if '"ignore"' in each]
    pasted = json.loads(f"{{{line}}}")
    assert pasted == {
        "ignore": ["took", "Run [id].a.b", "log[*].id", "orders", "pairs[*][0]", "trades[*].id"]
    }
    project.freeze(project.case(**pasted, limits={"took": {"min": 0}}))
    assert project.cases()["one"]["expected"] == {
        "Run [id]": {"n": 1},
        "log": {"2006-01-02": {"qty": 1}},
        "pairs": [[5]],
        "pnl": 1.5,
        "trades": [{"qty": n} for n in range(30)],
    }
    project.run("--wickra-check=repeat").assert_outcomes(passed=2)
    project.use_engine(RESTLESS.replace("1.5", "1.6"))
    assert not run_suite(project.suite)


def test_a_path_that_leads_nowhere_is_doubted(project):
    project.use_engine("return {'rows': [{'id': 1}, {'n': 2}, {'n': 3}], 'none': []}")
    project.write_suite(project.case(ignore=["rows[*].id", "rows[-1]", "none[*].id", "row"]))
    result = project.bless()
    result.assert_outcomes(passed=1, warnings=1)
    result.stdout.fnmatch_lines(['*"ignore" names row, which is not in the report (did you mean*'])
    assert project.cases()["one"]["expected"] == {"none": [], "rows": [{}, {"n": 2}]}


def test_a_change_of_ignore_is_named_as_the_cause(project):
    project.freeze()
    project.edit(lambda case: case.update(ignore=["trades[*].reason"]))
    project.failure().fnmatch_lines(["Since the bless", '  ignore    changed: [[]] → [[]"trades*'])


@pytest.mark.parametrize("ignore", ["id", [""], [1]])
def test_it_is_a_list_of_paths(project, ignore):
    project.write_suite(project.case(ignore=ignore))
    with pytest.raises(WickraError, match='"ignore" must be a list like'):
        run_suite(project.suite)


def test_one_that_changes_no_report_is_still_doubted_and_recorded(project):
    project.freeze()
    project.edit(lambda case: case.update(ignore=["host"]))
    project.bless().assert_outcomes(passed=1, warnings=1)
    project.set_fee()
    project.failure().fnmatch_lines(["*this alone explains the difference*"])
