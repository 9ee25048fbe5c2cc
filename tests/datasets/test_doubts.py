"""A file that may have been misread keeps its frozen cases, and nothing new is frozen on it."""

import json

import pytest

from pytest_wickra.data import parse_options
from pytest_wickra.datasets import DatasetCache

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


@pytest.mark.parametrize("day", ["2025-03-13", "2025-03-09"], ids=["read", "refused"])
def test_a_case_frozen_in_utc_against_its_heading_keeps_passing(project, day):
    """In New York, 9 March had no 02:30."""
    project.use_engine("return {'first': int(candles.time[0])}")
    bars = f"Time (America/New_York),Open,High,Low,Close\n{day} 02:30,1.5,2,1,2\n"
    project.write("datasets/waves.csv", bars)
    project.freeze(project.case(), datasets={"waves.csv": {"timezone": "UTC"}})
    suite = json.loads(project.suite.read_bytes())
    project.write(project.suite, json.dumps(suite | {"datasets": {}}, indent=2))
    project.run().assert_outcomes(passed=1, warnings=1)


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
        ("Name,A,B,C,D\nUnit,kg,kg,g,\n2024-01-02,1,2,3,4\n", 1, "kg kg.1 g D", 1),
    ],
)
def test_frozen_cases_get_the_table_that_they_were_frozen_on(file, text, rows, names, doubts):
    read = DatasetCache().load_table(file(text), parse_options({}))
    read = read.released or read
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


DAYS = "2024-01-02,1.5,-99.99\n2024-01-03,2.5,3.5\n"


@pytest.mark.parametrize(
    ("top", "as_released", "option"),
    [
        ("Name,Oak,Elm\nCurrency,U$,E\n", {"header_rows": 2, "missing_values": []}, "header_rows"),
        ("Missing data: -99.99\ndate,Oak,Elm\n", {"missing_values": []}, "missing_values"),
    ],
)
def test_a_case_keeps_the_reading_that_it_was_frozen_on(project, top, as_released, option):
    engine = "def run(strategy, candles, capital, data):\n"
    engine += "    return {name: str(data['t'][name][0]) for name in data['t']} | strategy\n"
    project.write("seen.py", engine)
    project.write("pytest.ini", "[pytest]\nwickra_engine = seen:run\n")
    project.write("datasets/t.csv", top + (DAYS if "Missing" in top else DAYS.replace("-9", "")))
    old = {"id": "old", "strategy": {"k": 1}, "data": {"t": "t.csv"}}
    project.freeze(old, datasets={"t.csv": as_released})
    suite = json.loads(project.suite.read_bytes())
    suite["cases"].append(old | {"id": "new"})
    project.write(project.suite, json.dumps(suite | {"datasets": {}}, indent=2))

    assert project.bless().ret == 0
    project.run().assert_outcomes(passed=2)
    then, now = (case["expected"] for case in json.loads(project.suite.read_bytes())["cases"])
    assert then == suite["cases"][0]["expected"] != now
    assert now["Elm"] in ("nan", "9.99")

    project.edit(lambda case: case["strategy"].update(k=2), case_id="old")
    assert f"option {option}" in project.bless().stdout.str()
