"""An engine that rounds its 64-bit times is told so, and no other is."""

import shlex
import sys

import pytest

# `{time}` is what the driver makes of each time `t`.
DRIVER = """
import json, sys, wickra_backtest
for line in sys.stdin:
    request = json.loads(line)
    report = wickra_backtest.run(**request["candles"], spec=request["strategy"])
    for row in report["equity"] + report["trades"]:
        row.update({{key: {time} for key, t in row.items() if key.endswith("time")}})
    print(json.dumps({{"id": request["id"], "report": report, "version": "9.9"}}), flush=True)
"""
START = 1_700_000_000_123_456_789


def freeze(project, **keys):
    project.write_candles("waves.csv", project.waves(60), start=START)
    project.freeze(project.case(**keys), datasets={"waves.csv": {"time_unit": "as_written"}})


def driver(project, time):
    project.write("driver.py", DRIVER.format(time=time))
    return f"--wickra-engine=cmd:{shlex.quote(sys.executable)} driver.py"


@pytest.mark.parametrize(
    ("time", "keys", "reported"),
    [
        ("float(t)", {}, 1_700_000_000_123_456_800),
        ("float(t)", {"exact": True}, 1_700_000_000_123_456_800),
        ("int(float(t))", {"freeze": "compact"}, 1_700_000_000_123_456_768),
    ],
)
def test_rounded_times_are_named_and_the_version_is_not_blamed(project, time, keys, reported):
    freeze(project, **keys)
    result = project.run(driver(project, time))
    result.assert_outcomes(failed=1)
    result.stdout.fnmatch_lines(
        [
            "one: *the engine rounded the 64-bit times",
            f"Note: the engine was given the time {START} and reported {reported}*",
            "Note: nothing else differs: with its times put back, this is the frozen report",
            "1 case: the engine rounded the 64-bit times",
        ]
    )
    result.stdout.no_fnmatch_line("Trades: *")
    result.stdout.no_fnmatch_line("To accept it*")


def test_rounded_times_do_not_hide_another_change(project):
    freeze(project)
    project.set_fee()
    message = project.failure(driver(project, "float(t)"))
    message.fnmatch_lines(
        [
            "one: *the same trades with other accounting",
            f"Note: the engine was given the time {START} and reported *",
            "Note: the differences above are those that remain with the times put back",
        ]
    )


def test_times_that_are_shifted_by_less_than_a_double_resolves_are_not_called_rounded(project):
    freeze(project)
    message = project.failure(driver(project, "t + 1"))
    message.fnmatch_lines(["one: *other trades"])
    message.no_fnmatch_line("Note: *")
