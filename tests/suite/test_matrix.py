import pytest

from pytest_wickra import WickraError, run_suite
from pytest_wickra.suite.load import load_suite

FAST = "indicators.fast.params[0]"
STRATEGY = {
    "params": {"fast": 1, "slow": 2},
    "exit": {"slow": 3},
    "mode": "a",
    "legs": [1, 2],
    "data": 1,
}


def ids(project, matrix, **keys):
    project.write_suite(project.case("sma", strategy=STRATEGY, matrix=matrix, **keys))
    return [case.id for case in load_suite(project.suite).cases]


def test_ids_depend_on_no_order(project):
    found = ids(project, {"params.fast": [5, 10], "dataset_ref": ["a.csv", "b.csv"]})
    assert found == [f"sma[fast={n},{name}.csv]" for n in (5, 10) for name in "ab"]
    turned = ids(project, {"dataset_ref": ["b.csv", "a.csv"], "params.fast": [10, 5]})
    assert turned == found[::-1]


@pytest.mark.parametrize(
    ("matrix", "label"),
    [
        ({"params.slow": [1.5], "exit.slow": [None]}, "exit.slow=null,params.slow=1.5"),
        ({"legs[-1]": [True], "mode": ["fast mean"]}, "legs[1]=true,mode=fast mean"),
        ({"params": [{"b": [1, 2], "a": "x"}]}, "params={a:x,b:[1,2]}"),
        ({"window": [{"to": "2006-12-31"}], "capital": [500]}, "capital=500,..2006-12-31"),
        ({"window": [None], "data": [{"y": "b.csv", "x": "a.csv"}]}, "x=a.csv+y=b.csv,all"),
        ({"strategy.data": [20]}, "data=20"),
        ({"data": ["us/*.csv"]}, "us/*.csv"),
        ({"mode": ["a::b\n"]}, "mode=ab~27ba8a01"),
    ],
)
def test_labels(project, matrix, label):
    assert ids(project, matrix) == [f"sma[{label}]"]


@pytest.mark.parametrize(
    ("matrix", "error"),
    [
        ({}, "is empty"),
        ({"mode": []}, "takes a list of values for 'mode'"),
        ({"mode": "ab"}, "takes a list of values for 'mode'"),
        ({"params.fsat": [1]}, "not in the strategy .did you mean 'params.fast'"),
        ({"windows": [1]}, "did you mean 'window'"),
        ({"data": [20]}, "the strategy's is 'strategy.data'"),
        ({"legs[*]": [1]}, "not one value"),
        ({"params": [{}], "params.fast": [1]}, "sets 'params.fast' twice"),
        ({"mode": [5, "5"]}, "two values for 'mode'"),
        ({"capital": [0]}, "on 'capital': must be a number above 0"),
        ({"window": [{"to": "x"}]}, "on 'window': takes 2006-12-31"),
        ({key: list(range(999)) for key in ("mode", "legs")}, "cases, over the limit of 10,000"),
    ],
)
def test_bad_matrices(project, matrix, error):
    with pytest.raises(WickraError, match=rf'suite.json:\d+: "matrix" .*{error}'):
        ids(project, matrix)


def test_an_inline_expectation_is_not_dropped_in_silence(project):
    with pytest.raises(WickraError, match="keeps its expectations in files"):
        ids(project, {"mode": [1]}, expected={"a": 1})


def test_a_new_value_adds_a_draft_and_leaves_the_rest(project):
    project.freeze(project.case("sma", matrix={FAST: [3, 4]}), project.case())
    assert ["expected" in case for case in project.cases().values()] == [False, True]
    project.edit(lambda case: case["matrix"][FAST].insert(0, 2), "sma")
    files, results = project.files(), run_suite(project.suite).results
    assert [each.id for each in results if not each] == ["sma[params[0]=2]"]
    assert len({each.hash for each in results}) == 3

    project.bless("cases/suite.json::sma[params[0]=2]").assert_outcomes(passed=1)
    assert project.files().items() - files.items() == {
        ("sma[params[0]=2].json", project.files()["sma[params[0]=2].json"])
    }
    project.edit(lambda case: case["matrix"][FAST].pop(), "sma")
    result = project.run("cases/suite.json::sma")
    result.assert_outcomes(passed=2, errors=1)
    result.stdout.fnmatch_lines(["1 orphan in suite.frozen, *: sma[[]params[[]0]=4]; *"])
