import json
import os
import subprocess
import sys

import pytest
from filelock import FileLock

from pytest_wickra import run_suite

# It does what its strategy says. The lock it holds shows whether it, or its child, still lives.
ENGINE = """
import json, os, subprocess, sys, time
from glob import glob
from filelock import FileLock
held = FileLock(f"alive-{os.getpid()}"); held.acquire()
if sys.argv[1] == "child":
    print(flush=True); time.sleep(100)
for line in sys.stdin:
    request = json.loads(line)
    reply = {"report": {"pid": os.getpid(), "argv": sys.argv[1:], "request": request}}
    exec(request["strategy"].get("do", ""))
    print(json.dumps(reply), flush=True)
"""
START_CHILD = (
    "subprocess.Popen([sys.executable, 'engine.py', 'child'], stdout=-1).stdout.readline(); "
)


@pytest.fixture
def spec(project):
    project.write("engine.py", ENGINE)
    return f"cmd:'{sys.executable}' engine.py 'a b;$HOME'"


def run(project, spec, *actions):
    project.write_suite(
        *(project.case(f"c{n}", strategy={"do": do}) for n, do in enumerate(actions))
    )
    results = run_suite(project.suite, engine=spec).results
    for path in project.path.glob("alive-*"):
        with FileLock(path, timeout=10):
            pass
    return results


def test_one_process_serves_all_cases_with_no_shell(project, spec):
    first, second = (result.recomputed for result in run(project, spec, START_CHILD, ""))
    assert first["pid"] == second["pid"]
    assert first["argv"] == ["a b;$HOME"]
    request = second["request"]
    assert (request["strategy"], request["capital"]) == ({"do": ""}, 10_000)
    assert set(request["candles"]) == {"time", "open", "high", "low", "close", "volume"}
    assert request["candles"]["close"] == project.waves(200)


@pytest.mark.parametrize(
    ("action", "cause"),
    [
        (START_CHILD + "os._exit(3)", "exited with code 3 before it replied"),
        ("print('loading...', flush=True)", "sent a reply that is not JSON: 'loading...'"),
        ("sys.stdout.buffer.write(b'\\xff\\n')", "not JSON"),
        ("reply = {'report': {'x': float('nan')}}", "at 'NaN}}'; write null"),
        ("reply = {'report': [1]}", "wrong shape"),
        ("reply = {}", 'neither "report" nor "error"'),
        ("while True: print('last words', file=sys.stderr)", "flooded stderr"),
        ("while True: print('noise')", "not JSON"),
    ],
)
def test_a_fault_fails_its_case_alone(project, spec, action, cause):
    action = f"print('last words', file=sys.stderr, flush=True)\n{action}"
    before, faulty, after = run(project, spec, "", action, "")
    assert cause in faulty.error
    assert "its stderr ends with:" in faulty.error
    assert "last words" in faulty.error
    assert len(faulty.error.splitlines()) < 15
    assert before.recomputed["pid"] != after.recomputed["pid"]


def test_a_timeout_fails_its_case_alone(project, spec):
    project.write("pytest.ini", "[pytest]\nwickra_engine_timeout = 3\n")
    faulty, after = run(project, spec, "time.sleep(100)", "")
    assert "timed out: no reply in 3 s" in faulty.error
    assert after.error is None


def test_an_error_reply_keeps_the_process(project, spec):
    before, refused, after = run(project, spec, "", "reply = {'error': 'no such sizing'}", "")
    assert refused.error.endswith("refused the case: no such sizing")
    assert before.recomputed["pid"] == after.recomputed["pid"]


def test_a_reply_too_many_is_not_taken_for_the_next_case(project, spec):
    twice = 'os.write(1, b\'{"report": {"n": 1}}\\n\' * 2)'
    _, after = run(project, spec, twice, "")
    assert after.recomputed["request"]["strategy"] == {"do": ""}


@pytest.mark.parametrize("workers", [[], ["-n", "1"]])
def test_an_engine_that_replies_twice_freezes_nothing(project, spec, workers):
    # The second reply comes late, when it looks like the answer to the next request.
    twice = "reply = {'report': request['strategy']}; print(json.dumps(reply), flush=True); "
    cases = [
        project.case(f"c{n}", strategy={"do": twice + "time.sleep(0.2)", "n": n}) for n in (1, 2)
    ]
    project.write_suite(*cases)
    files = project.files()
    result = project.run_apart("--wickra-bless", f"--wickra-engine={spec}", *workers)
    assert result.ret == 1
    result.stdout.fnmatch_lines(["error: the engine * sent more replies than it was asked for*"])
    assert project.files() == files


# Repeats its reply to the case marked `twice`, late enough to pass for the next case's.
SHIFTING = """
import json, sys, time
for line in sys.stdin:
    strategy = json.loads(line)["strategy"]
    exec(strategy.get("do", ""))
    for again in range(1 + strategy.get("twice", 0)):
        time.sleep(0.2 * again)
        print(json.dumps({"report": {"n": strategy["n"]}}), flush=True)
time.sleep(float(sys.argv[1]))
"""


def run_shifting(project, *strategies, linger=0):
    project.write("shifting.py", SHIFTING)
    cases = (project.case(f"c{n}", strategy={"n": n} | more) for n, more in enumerate(strategies))
    project.write_suite(*cases)
    return run_suite(project.suite, engine=f"cmd:'{sys.executable}' shifting.py {linger}").results


@pytest.mark.parametrize("then", ["time.sleep(3)", "sys.exit(3)", "sys.exit(0)", "print('log')"])
@pytest.mark.parametrize("cases_after", [0, 1])
@pytest.mark.slow
def test_a_shifted_reply_is_noticed_however_the_process_goes_on(project, then, cases_after):
    results = run_shifting(project, {"twice": 1}, {"do": then}, *[{}] * cases_after)
    assert results[1].recomputed is None
    assert all("may have got another's report" in result.error for result in results)


def test_an_engine_that_lingers_or_crashes_keeps_its_earlier_replies(project):
    results = run_shifting(project, {}, {}, {"do": "sys.exit(3)"}, {}, {}, linger=100)
    assert [result.error is None for result in results] == [True, True, False, True, True]


def test_a_log_line_that_passes_for_an_error_is_noticed_without_the_last_reply(project):
    log = 'print(\'{"error": "cache miss"}\', flush=True); time.sleep(0.2)'
    results = run_shifting(project, {"do": log}, {"do": "sys.exit(0)"})
    assert "may have got another's report" in results[1].error


def test_cases_may_share_a_report_and_an_engine_may_fail_at_the_end_of_its_input(project):
    project.write("same.py", 'while True: input(); print(\'{"report": {"v": 1}}\', flush=True)')
    cases = (project.case(f"c{n}", strategy={"n": n}) for n in range(3))
    flag = f"--wickra-engine=cmd:'{sys.executable}' same.py"
    project.freeze(*cases, flags=[flag])
    project.run(flag).assert_outcomes(passed=3)


def test_replies_that_a_crashed_worker_never_counted_are_not_frozen(project):
    project.write("shifting.py", SHIFTING)
    project.write_suite(*(project.case(f"c{n}", strategy={"n": n}) for n in range(2)))
    crash = "import os\ndef pytest_runtest_call(item):\n    if item.name == 'c1': os._exit(1)"
    project.write("conftest.py", crash)
    files, flag = project.files(), f"--wickra-engine=cmd:'{sys.executable}' shifting.py 0"
    result = project.run_apart("--wickra-bless", flag, "-n", "1")
    result.stdout.fnmatch_lines(["not frozen: *c0: *ended before its replies were counted*"])
    assert project.files() == files


def test_a_child_in_a_session_of_its_own_is_stopped_too(project, spec):
    detached = START_CHILD.replace("stdout=-1", "stdout=-1, start_new_session=True")
    [result] = run(project, spec, detached + "reply['report']['alive'] = glob('alive-*')")
    assert len(result.recomputed["alive"]) == 2


def test_a_busy_engine_does_not_outlive_a_killed_run(project, spec):
    # On Windows the engine's parent is the launcher of a virtual environment, and not the run.
    kill = "os.kill(int(os.environ['RUN']), 9); time.sleep(100)"
    project.write_suite(project.case(strategy={"do": START_CHILD + kill}))
    program = (
        "import os, sys, pytest_wickra; os.environ['RUN'] = str(os.getpid()); "
        "pytest_wickra.run_suite(sys.argv[1], engine=sys.argv[2])"
    )
    assert abs(subprocess.call([sys.executable, "-c", program, project.suite, spec])) == 9
    engine, child = project.path.glob("alive-*")
    with FileLock(engine, timeout=10), FileLock(child, timeout=10):
        pass


def test_a_script_is_found_on_the_path_by_its_bare_name(project, spec, monkeypatch):
    """As Node installs `npx`: a shell script, and beside it a batch file for Windows."""
    project.write("bin/launch", f'#!/bin/sh\nexec "{sys.executable}" engine.py "$@"').chmod(0o755)
    project.write("bin/launch.cmd", f'@"{sys.executable}" engine.py %*')
    monkeypatch.setenv("PATH", str(project.path / "bin"), prepend=os.pathsep)
    for program in ("launch", "bin/launch"):
        [result] = run(project, f"cmd:{program} 'a b'", START_CHILD)
        assert result.recomputed["argv"] == ["a b"]


def test_the_command_line_expands_nothing_in_an_engine(project, spec, monkeypatch):
    monkeypatch.setenv("SIZE", "10")
    project.write_suite(project.case(strategy={}))
    engine = f"cmd:'{sys.executable}' engine.py $SIZE %SIZE%"
    done = project.cli("run-suite", "--suite", project.suite, "--format=json", "--engine", engine)
    assert json.loads(done.stdout)["results"][0]["recomputed"]["argv"] == ["$SIZE", "%SIZE%"]


def test_a_program_that_is_not_there(project):
    [result] = run(project, "cmd:no-such-program", "")
    assert "cannot start the engine 'no-such-program'" in result.error


def test_the_lock_has_the_version_and_no_folder(project, spec):
    reply = "reply = {'report': {'a': 1}, 'version': '2.1'}"
    project.freeze(project.case(strategy={"do": reply}), flags=[f"--wickra-engine={spec}"])
    engine = json.loads(project.lock.read_bytes())["cases"]["one"]["engine"]
    assert engine["version"] == "2.1"
    assert not {"/", "\\"} & set(engine["name"])
    for path in project.path.glob("alive-*"):
        with FileLock(path, timeout=10):
            pass
