"""A file that may have been misread keeps its frozen cases, and nothing new is frozen on it."""

import json

import pytest

from pytest_wickra.data import DatasetCache, parse_options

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


def test_no_filter_turns_it_red(frozen):
    frozen.run("-W", "error::pytest_wickra.WickraWarning").assert_outcomes(passed=1, warnings=1)


TOP, ROW = "date,name,px\n", "2024-01-02,A,1.5\n"


@pytest.mark.parametrize(
    ("text", "rows", "names", "doubts"),
    [
        (f"# A\n{TOP}{ROW}# B\n{TOP}{ROW}", 2, "name px", 0),
        (f"{TOP}{ROW}\nSource,Vendor\n2024 Copyright Vendor\n", 1, "name px", 0),
        ('date,px,note\n2024-01-02,1.5,"a\nb\nc,d"\n2024-01-03,1.5,x\n', 2, "px note", 0),
        (f"Range: 2024-01-02\n\n{TOP}{ROW}", 1, "name px", 0),
        (f"{TOP}{ROW}Q1 2024\n", 1, "name px", 0),
        ("date,x\n2024-01-02,1.5\n\ndate,x\n2024-01-02,2.5\n", 2, "x", 1),
        ("Title,Dollar,Yen\nCurrency,USD,JPY\n2024-01-02,1.5,2.5\n", 1, "USD JPY", 1),
    ],
)
def test_frozen_cases_get_the_table_that_they_were_frozen_on(file, text, rows, names, doubts):
    read = DatasetCache().load_table(file(text), parse_options({}))
    assert (len(read.table), " ".join(read.table), len(read.doubts)) == (rows, names, doubts)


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
