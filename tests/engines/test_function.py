import json
import sys

import pytest

from pytest_wickra import run_suite

MINE = "--wickra-engine=mine:engine"


def write_engine(project, body):
    sys.modules.pop("mine", None)
    header = "import numpy as np, pandas as pd\ndef engine(strategy, candles, capital):\n"
    project.write("mine.py", header + body)


def test_a_function_gets_strategy_candles_and_capital(project):
    write_engine(
        project,
        "    return {'echo': strategy, 'last': candles.close[-1], 'cash': capital,\n"
        "            'when': pd.Timestamp(candles.time[0], unit='s'), 'rows': np.arange(2)}\n"
        "engine.version = '1.4'\n",
    )
    project.freeze(project.case(strategy={"any": [None, "thing"]}, capital=250), flags=[MINE])
    assert project.cases()["one"]["expected"] == {
        "echo": {"any": [None, "thing"]},
        "last": project.waves(200)[-1],
        "cash": 250,
        "when": "2023-11-14T22:13:20",
        "rows": [0, 1],
    }
    engine = json.loads(project.lock.read_bytes())["cases"]["one"]["engine"]
    assert engine == {"name": "mine:engine", "version": "1.4"}
    project.run(MINE).assert_outcomes(passed=1)


@pytest.mark.parametrize(
    "mischief",
    [
        "strategy['costs']['taker_bps'] += 1",
        "candles.close[0] += 1",
        "candles.close.setflags(write=True); candles.close[0] += 1",
        "object.__setattr__(candles, 'close', candles.close + 1)",
    ],
)
def test_an_engine_cannot_alter_what_the_next_case_sees(project, mischief):
    write_engine(
        project,
        "    seen = {'fee': strategy['costs']['taker_bps'], 'close': candles.close[0]}\n"
        f"    try: {mischief}\n"
        "    except ValueError: pass\n"
        "    return seen\n",
    )
    project.freeze(project.case("one"), project.case("two"), flags=[MINE])
    for case in project.cases().values():
        assert case["expected"] == {"fee": 5, "close": project.waves(1)[0]}


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("return {'a': [{'b': 1j}]}", "a[[][*]].b is of type complex, which has no canonical*"),
        ("return [1]", "*returned a list, not a mapping"),
        ("raise SystemExit(0)", "*raised SystemExit: 0"),
        ("import pytest; pytest.skip('no')", "*raised Skipped: no"),
        ("(", "importing mine raised SyntaxError*"),
        ("pass\ndel engine; engines = 1", "*has no 'engine' (did you mean 'engines'?)"),
    ],
)
def test_what_goes_wrong_is_named_and_nothing_is_frozen(project, body, cause):
    write_engine(project, f"    {body}")
    project.write_suite()
    files = project.files()
    result = project.bless(MINE)
    result.assert_outcomes(failed=1)
    result.stdout.fnmatch_lines([f"one: could not run: {cause}"])
    assert project.files() == files


def test_an_exception_shows_the_users_frames_and_pdb_stops_there(project):
    write_engine(project, "    return size(0)\ndef size(risk):\n    return 1 / risk\n")
    project.write_suite()
    command = sys.executable, "-m", "pytest", MINE, "--pdb"
    result = project.pytester.run(*command, stdin=b"p 'risk is', risk\ncontinue\n", timeout=120)
    result.stdout.fnmatch_lines(
        [
            "one: could not run: the engine mine:engine raised ZeroDivisionError*",
            '  File "*mine.py", line 3, in engine',
            '  File "*mine.py", line 5, in size',
            "*('risk is', 0)",
        ]
    )
    result.stdout.no_fnmatch_line("*pytest_wickra*")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("pytest.ini", "[pytest]\nwickra_engines =\n  own = mine:engine\n"),
        ("pyproject.toml", '[tool.pytest.ini_options]\nwickra_engines = ["own = mine:engine"]\n'),
        ("setup.cfg", "[tool:pytest]\nwickra_engines = own = mine:engine\n"),
    ],
)
def test_suites_pick_declared_engines_by_name(project, name, text):
    (project.path / "pytest.ini").unlink()
    project.write(name, text)
    write_engine(project, "    return {'bars': len(candles)}")
    project.write("other/suite.json", json.dumps({"cases": [project.case()]}))
    project.freeze(engine="own")
    assert project.cases()["one"]["expected"] == {"bars": 200}
    assert b'"trades"' in (project.path / "other/suite.json").read_bytes()
    project.run().assert_outcomes(passed=2)
    assert run_suite(project.suite).passed == 1


@pytest.mark.parametrize("name", ["mine:engine", f"cmd:{sys.executable} mine.py", "wikra"])
def test_a_suite_alone_runs_nothing(project, name):
    project.write("mine.py", "open('ran', 'w').close()")
    project.write_suite(engine=name)
    project.run().stdout.fnmatch_lines(["cases/suite.json: the engine * is not declared*"])
    with pytest.raises(Exception, match="is not declared"):
        run_suite(project.suite)
    assert not (project.path / "ran").exists()


@pytest.mark.parametrize(
    ("flag", "message"),
    [
        ("--wickra-engine=wickra-steam", "*did you mean 'wickra-stream'*"),
        ("--wickra-engine=engine.py", "*unknown engine 'engine.py'*module:function*"),
        ("--wickra-engine=cmd:", "*names no command"),
        ("--wickra-engine=cmd:'node", "*no closing quotation"),
        ("--wickra-engine-timeout=soon", "*number of seconds above 0*"),
    ],
)
def test_a_bad_flag_is_a_usage_error(project, flag, message):
    result = project.run(flag)
    assert result.ret == pytest.ExitCode.USAGE_ERROR
    result.stderr.fnmatch_lines([message])


def test_python_runs_every_configured_engine(project):
    project.freeze()
    project.write("src/faulty.py", "def engine(*_): return {'pnl': 0}")
    project.write(
        "pytest.ini", "[pytest]\npythonpath = src\nwickra_engine = wickra\n  faulty:engine"
    )
    results = [(r.id, r.reproduced, r.error) for r in run_suite(project.suite).results]
    assert results == [("one[wickra]", True, None), ("one[faulty:engine]", False, None)]


def test_several_engines_make_an_item_each_and_a_matrix(project):
    project.freeze(project.case("one"), project.case("two"))
    write_engine(project, "    return {'pnl': 0}")
    flags = "--wickra-engine=wickra-stream", MINE, "--wickra-engine=wickra"
    result = project.run(*flags)
    result.assert_outcomes(passed=4, failed=2)
    result.stdout.fnmatch_lines(
        [
            "case        wickra-stream  mine:engine  wickra",
            "one         ok             FAILED       ok",
            "two         ok             FAILED       ok",
            "reproduced  2/2            0/2          2/2",
        ],
        consecutive=True,
    )
    result.stdout.no_fnmatch_line("To accept*")
    result.stdout.no_fnmatch_line("*all use*")
    project.run(*flags, "cases/suite.json::two[wickra-stream]").assert_outcomes(passed=1)
