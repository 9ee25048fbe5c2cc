"""xdist workers behind a socket, which share no file with the controller."""

import shutil
import subprocess
import sys

import pytest

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::DeprecationWarning")]

SERVER = """
import socket
from execnet.gateway_base import get_execmodel
from execnet.script import socketserver
with socket.create_server(("127.0.0.1", 0)) as server:
    print(server.getsockname()[1], flush=True)
    socketserver.exec_ = exec
    socketserver.execmodel = get_execmodel("thread")
    socketserver.startserver(server, loop=False)
"""
RULES = """
import os

SIZE = 2

def total(candles):
    return {"pnl": SIZE * float(candles.close.sum()) + int(os.environ.get("RELEASE", "0"))}

def engine(strategy, candles, capital):
    return total(candles)
"""
TEST = """
from pytest_wickra import read_candles
from rules import total

def test_total(wickra):
    wickra.run(total, read_candles("datasets/waves.csv"))
"""


@pytest.fixture
def run_remotely(project, tmp_path_factory):
    """Gives the result, and the worker's copy of the project."""

    def run(*args):
        elsewhere = tmp_path_factory.mktemp("worker")
        copy = shutil.copytree(project.path, elsewhere / "copy")
        # Only the worker has the data, which proves where the cases ran.
        data = (project.path / "datasets/waves.csv").rename(elsewhere / "hidden")
        command = [sys.executable, "-c", SERVER]
        with subprocess.Popen(command, cwd=copy, stdout=subprocess.PIPE) as server:
            try:
                port = int(server.stdout.readline())
                worker = f"socket=127.0.0.1:{port}//chdir={copy.as_posix()}"  # Pasted into code.
                result = project.run_apart("--dist=load", "--tx", worker, *args)
            finally:
                server.kill()
        data.rename(project.path / "datasets/waves.csv")
        return result, copy

    return run


def frozen_files(root):
    paths = (path for path in root.glob("**/*.frozen/**/*") if path.is_file())
    return {path.relative_to(root).as_posix(): path.read_bytes() for path in paths}


def test_an_inline_suite(project, run_remotely):
    drafts = project.case("one"), project.case("two", capital=500)
    project.write("datasets/MANIFEST.json", "{}")
    project.freeze(*drafts)
    files = project.files()
    project.lock.unlink()
    project.write("datasets/MANIFEST.json", "{}")
    project.write_suite(*drafts)

    result, copy = run_remotely("--wickra-bless")
    result.stdout.fnmatch_lines(["2 blessed, 0 unchanged"])
    assert project.files() == files
    assert b"expected" not in (copy / "cases/suite.json").read_bytes()

    project.set_fee()
    result, _ = run_remotely()
    result.stdout.fnmatch_lines(["*pytest cases/suite.json::one --wickra-bless", "1/2 reproduced"])


def test_files_variants_and_the_fixture(project, run_remotely, monkeypatch):
    project.write("rules.py", RULES)
    project.write("test_it.py", TEST)
    project.write("pytest.ini", "[pytest]\nwickra_engine = rules:engine\nwickra_strict = true\n")
    project.freeze(storage="files")
    frozen_here = frozen_files(project.path)
    shutil.rmtree(project.path / "test_it.frozen")
    shutil.rmtree(project.path / "cases/suite.frozen")

    result, copy = run_remotely("--wickra-bless")
    result.stdout.fnmatch_lines(["2 blessed, 0 unchanged"])
    assert frozen_files(project.path) == frozen_here
    assert frozen_files(copy) == {}

    monkeypatch.setenv("RELEASE", "1")
    assert run_remotely("--wickra-bless", "--wickra-variant=new")[0].ret == 0
    added = frozen_files(project.path).items() - frozen_here.items()
    names = ["cases/suite.frozen/one@new.json", "test_it.frozen/test_total@new.json"]
    assert sorted(name for name, _ in added) == names
    project.run("--wickra-variant=new").assert_outcomes(passed=2)

    project.write("rules.py", RULES.replace("SIZE = 2", "SIZE = 3"))
    result, _ = run_remotely("--wickra-variant=new")
    result.assert_outcomes(failed=2)
    result.stdout.fnmatch_lines(["*code      changed: rules.py (SIZE)"] * 2)
