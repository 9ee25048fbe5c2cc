"""An engine that ends or forks its process takes no other case along, and fakes no success."""

import os

import pytest

ENDINGS = {
    "os._exit": ("os._exit(0)", "exited with code 0"),
    "caught": ("try: os._exit(0)\n    except BaseException: pass", "exited with code 0"),
    "abort": ("os.abort()", "the process that ran it"),
    "abort with a helper": (
        "import multiprocessing as mp, time\n"
        "    mp.Process(target=time.sleep, args=[1]).start(); os.abort()",
        "the process that ran it",
    ),
    "C exit": ("import ctypes; ctypes.pythonapi.Py_Exit(0)", "exited with code 0"),
}


def freeze_then(project, ending):
    project.use_engine(
        f"if strategy['k'] == 1 and os.path.exists('end'):\n    {ending}\nreturn {{'v': 1}}"
    )
    project.freeze(*(project.case(f"c{k}", strategy={"k": k}) for k in range(3)))
    project.write("end", "")


@pytest.mark.parametrize(("ending", "cause"), ENDINGS.values(), ids=ENDINGS)
def test_the_command_line_names_the_case_and_runs_the_rest(project, ending, cause):
    freeze_then(project, ending)
    done = project.cli("run-suite", "--suite", project.suite)
    assert (done.returncode, done.stdout.splitlines()[-1]) == (1, "2/3 passed")
    pytest.LineMatcher(done.stderr.splitlines()).fnmatch_lines([f"c1: could not run: *{cause}*"])


def test_pytest_survives_os_exit(project):
    freeze_then(project, "os._exit(0)")
    project.run_apart().assert_outcomes(passed=2, failed=1)


def test_os_exit_in_a_thread_of_the_engine_is_no_success(project):
    thread = (
        "import threading; t = threading.Thread(target=os._exit, args=[0]); t.start(); t.join()"
    )
    freeze_then(project, thread)
    assert project.run_apart().ret == 1


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.parametrize(("child", "status"), [("sys.exit(3)", 3), ("pass", 0), ("1 / 0", 1)])
def test_a_forked_child_ends_where_it_leaves_the_engine(project, child, status):
    wait = "os.waitstatus_to_exitcode(os.wait()[1])"
    project.use_engine(f"if os.fork(): return {{'status': {wait}}}\n{child}\nreturn {{'child': 1}}")
    project.write_suite()
    result = project.run_apart("--wickra-bless")
    assert result.stdout.str().count("1 blessed") == 1
    assert project.cases()["one"]["expected"] == {"status": status}
