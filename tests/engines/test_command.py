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
    print(json.dumps({"id": request["id"]} | reply), flush=True)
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
        ("reply['id'] = 7", "sent a line with the id 7, but the request's is 'r"),
        ("print(json.dumps(reply), flush=True)", 'as in reply["id"] = request["id"]'),
        ("print(json.dumps({'error': 'cache miss'}), flush=True)", 'sent a line with no "id"'),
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


@pytest.mark.slow
def test_a_timeout_fails_its_case_alone(project, spec):
    project.write("pytest.ini", "[pytest]\nwickra_engine_timeout = 3\n")
    faulty, after = run(project, spec, "time.sleep(100)", "")
    assert "timed out: no reply in 3 s" in faulty.error
    assert after.error is None


def test_an_error_reply_keeps_the_process(project, spec):
    before, refused, after = run(project, spec, "", "reply = {'error': 'no such sizing'}", "")
    assert refused.error.endswith("refused the case: no such sizing")
    assert before.recomputed["pid"] == after.recomputed["pid"]


REPLY_TWICE = "print(json.dumps({'id': request['id']} | reply), flush=True)"


@pytest.mark.parametrize("delay", [0, 0.2])
def test_a_reply_too_many_is_not_taken_for_the_next_case(project, spec, delay):
    first, second, third = run(project, spec, f"{REPLY_TWICE}; time.sleep({delay})", "", "")
    assert f"sent a line with the id '{first.recomputed['request']['id']}'" in second.error
    assert second.recomputed is None
    assert third.recomputed["request"]["strategy"] == {"do": ""}


def test_a_reply_from_an_earlier_run_is_refused(project, spec):
    [first] = run(project, spec, "")
    [again] = run(project, spec, f"reply['id'] = {first.recomputed['request']['id']!r}")
    assert "sent a line with the id" in again.error


def test_an_engine_that_echoes_no_id_is_told_what_to_add_and_freezes_nothing(project):
    project.write("old.py", 'while True: input(); print(\'{"report": {"v": 1}}\', flush=True)')
    project.write_suite(project.case())
    files = project.files()
    result = project.run("--wickra-bless", f"--wickra-engine=cmd:'{sys.executable}' old.py")
    result.assert_outcomes(failed=1)
    assert 'as in reply["id"] = request["id"]' in result.stdout.str()
    assert project.files() == files


@pytest.mark.slow
def test_an_engine_that_lingers_after_its_input_is_stopped(project, spec):
    [result] = run(project, spec, "import atexit; atexit.register(time.sleep, 100)")
    assert result.error is None


def test_cases_may_share_a_report_and_an_engine_may_fail_at_the_end_of_its_input(project):
    reply = "json.dumps({'id': json.loads(input())['id'], 'report': {'v': 1}})"
    project.write("same.py", f"import json\nwhile True: print({reply}, flush=True)")
    cases = (project.case(f"c{n}", strategy={"n": n}) for n in range(3))
    flag = f"--wickra-engine=cmd:'{sys.executable}' same.py"
    project.freeze(*cases, flags=[flag])
    project.run(flag).assert_outcomes(passed=3)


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
