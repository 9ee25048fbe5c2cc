"""A file that may have been misread keeps its frozen cases, and nothing new is frozen on it."""

import json

import pytest

BARS = "Time (NZDT),Open,High,Low,Close\n2025-03-13 09:30,1.5,2,1,2\n2025-03-13 09:31,2,3,2,2.5\n"


@pytest.fixture
def frozen(project):
    """As an earlier release froze it: read as UTC, though no option says so."""
    project.use_engine("return {'first': int(candles.time[0]), 'k': strategy['k']}")
    project.write("datasets/waves.csv", BARS)
    project.freeze(project.case(strategy={"k": 1}), datasets={"waves.csv": {"timezone": "UTC"}})
    suite = json.loads(project.suite.read_bytes())
    project.write(project.suite, json.dumps(suite | {"datasets": {}}, indent=2))
    return project


def test_a_frozen_case_keeps_passing(frozen):
    frozen.run().assert_outcomes(passed=1)
    assert frozen.bless().ret == 0


@pytest.mark.parametrize("change", ["report", "data"])
def test_bless_refuses_what_is_new(frozen, change):
    if change == "report":
        frozen.edit(lambda case: case["strategy"].update(k=2))
    else:
        frozen.write("datasets/waves.csv", BARS + "2025-03-13 09:32,2,3,2,2.5\n")
    before = frozen.files()
    result = frozen.bless()
    result.assert_outcomes(failed=1)
    assert "mentions 'NZDT'" in result.stdout.str()
    assert frozen.files() == before
