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
        [f"*the tolerance: {path}", "passed=false, hash_match=true: *beyond tolerance"]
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
    project.failure().fnmatch_lines(["one: *edited by hand", "passed=true, hash_match=false*"])


def test_other_candles_are_red_within_tolerance_too(project):
    change_under_tolerance(project, lambda report: report.update(pnl=100.01))
    project.write_candles("waves.csv", project.waves(199))
    project.failure().fnmatch_lines(["one: the report is within tolerance, but the candles*"])


def test_a_float_that_is_taken_for_a_time_says_how_to_loosen_it(project):
    key = "Exposure Time [%]"
    project.replay(lambda report: report.update({key: 50.51}), {key: 50.5}, tolerance={"rel": 1e-3})
    project.failure().fnmatch_lines(['Note: *stays exact; *add "Exposure Time [[]%]": {"rel": *'])
    project.edit(lambda case: case["tolerance"].update({key: {"rel": 1e-3}}))
    project.run().assert_outcomes(passed=1)


@pytest.mark.parametrize(
    ("tolerance", "change", "is_green"),
    [
        ({"rel": 1e-3, "pnl": {"rel": 1e-6}}, {"pnl": 100.01}, False),
        ({"pnl": {"abs": 5}}, {"pnl": 104.0}, True),
        ({"num": {"abs": 1}}, {"num": 1000001}, True),
        ({"rows[*].x": {"abs": 1}}, {"rows": [{"time": 1.7e9, "x": 1.0}]}, True),
        ({"rows[*].x": {"abs": 1}}, {"pnl": 100.01}, False),
        (
            {"rows[-1].x": {"abs": 0}, "rows[*].x": {"abs": 1}},
            {"rows": [{"time": 1.7e9, "x": 1.0}]},
            False,
        ),
        ({"rows": {"rel": 0.5}}, {"rows": [{"time": 1.7e9, "x": 0.6}]}, True),
        ({"rows": {"rel": 0.5}}, {"rows": [{"time": 1.8e9, "x": 0.5}]}, False),
    ],
)
def test_bounds_by_path(project, tolerance, change, is_green):
    project.replay(lambda report: report.update(change), json.loads(REPORT), tolerance=tolerance)
    assert project.run().ret == (not is_green)


def test_a_path_that_leads_nowhere_is_refused(project):
    project.write_suite(project.case(tolerance={"metrics.sharp": {"rel": 0.1}}))
    result = project.bless()
    result.stdout.fnmatch_lines(
        ["not frozen: *names metrics.sharp, *did you mean 'metrics.sharpe'*"]
    )
