import json

import pytest

REPORT = '{"pnl": 100.0, "num": 1000000, "rows": [{"time": 1700000000.0, "x": 0.5}], "s": "a",'
REPORT += ' "t": 1700000000.0, "total_trades": 100000.0}'


def change_under_tolerance(project, change):
    project.replay(change, json.loads(REPORT), tolerance={"rel": 1e-3})


def test_floats_are_loosened_and_bless_leaves_the_case_alone(project):
    change_under_tolerance(project, lambda report: report.update(pnl=100.09))
    files = project.files()
    result = project.run()
    result.assert_outcomes(passed=1)
    result.stdout.fnmatch_lines(["1 case within tolerance, not byte-exact: one"])
    project.bless()
    assert project.files() == files


@pytest.mark.parametrize(
    ("change", "path"),
    [
        ({"pnl": 100.11}, "pnl"),
        ({"pnl": None}, "pnl"),
        ({"num": 1000001}, "num"),
        ({"rows": [{"time": 1700086400.0, "x": 0.5}]}, "rows[[]0].time"),
        ({"t": 1700086400.0}, "t"),
        ({"total_trades": 100001.0}, "total_trades"),
        ({"rows": []}, "rows"),
        ({"s": "b"}, "s"),
        ({"extra": 0}, "extra"),
    ],
)
def test_all_else_stays_exact(project, change, path):
    change_under_tolerance(project, lambda report: report.update(change))
    project.failure().fnmatch_lines(
        ["passed=false, hash_match=true: *beyond tolerance", f"*the tolerance: {path}"]
    )
    project.bless()
    project.run().assert_outcomes(passed=1)


def test_a_flip_of_the_last_frozen_decimal_is_within_any_tolerance(project):
    below, above = {"x": 0.12345678499999}, {"x": 0.12345678500001}
    project.replay(lambda report: report.update(above), below, tolerance={"rel": 1e-9})
    project.run().assert_outcomes(passed=1)


def test_an_edit_within_tolerance_is_still_seen(project):
    change_under_tolerance(project, lambda report: None)
    project.edit(lambda case: case["expected"].update(pnl=100.01))
    project.failure().fnmatch_lines(["one: edited by hand", "passed=true, hash_match=false*"])


def test_other_candles_are_red_within_tolerance_too(project):
    change_under_tolerance(project, lambda report: report.update(pnl=100.01))
    project.write_candles("waves.csv", project.waves(199))
    project.failure().fnmatch_lines(["one: the report is within tolerance, but the candles*"])
