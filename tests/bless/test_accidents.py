"""Whatever happens during a bless, every file is the old one or the new one."""

import errno
import json
import os
import subprocess
import sys

import pytest

pytestmark = pytest.mark.slow

FILES = ("suite.json", "suite.lock.json", "MANIFEST.json")
PYTEST = [sys.executable, "-m", "pytest", "-p", "no:hypothesispytest"]


@pytest.fixture
def revised(project):
    """A frozen, pinned case whose data has changed, so that a bless writes all three files."""
    project.write("datasets/MANIFEST.json", "{}")
    project.freeze()
    project.write_candles("waves.csv", project.waves(150))
    return project


def after_the_last_case(project, code):
    project.write(
        "conftest.py",
        "import json, pathlib, pytest\n"
        "@pytest.hookimpl(tryfirst=True)\n"
        "def pytest_sessionfinish():\n"
        "    path = pathlib.Path('cases/suite.json')\n"
        "    suite = json.loads(path.read_bytes()); cases = suite['cases']\n"
        f"    {code}\n"
        "    path.write_text(json.dumps(suite), encoding='utf-8')\n",
    )


@pytest.mark.parametrize(
    ("call", "number", "files_replaced", "explanation"),
    [
        ("fsync", 1, 0, "*data      changed*"),
        ("replace", 1, 0, "*data      changed*"),
        ("fsync", 2, 1, "*stale or missing lock entry*interrupted bless*"),
        ("replace", 2, 1, "*stale or missing lock entry*interrupted bless*"),
        ("fsync", 3, 2, "*the report is the same, but waves.csv differs from its pin*"),
        ("replace", 3, 2, "*the report is the same, but waves.csv differs from its pin*"),
    ],
)
def test_a_kill_at_each_step(revised, call, number, files_replaced, explanation):
    old = revised.files()
    revised.write(
        "killer.py",
        "import os, pytest\n"
        "@pytest.hookimpl(tryfirst=True)\n"
        "def pytest_sessionfinish():\n"
        f"    real, calls = os.{call}, iter(range(1, 99))\n"
        f"    os.{call} = lambda *a: os._exit(9) if next(calls) == {number} else real(*a)\n",
    )
    assert revised.run_apart("--wickra-bless", "-p", "killer", "-p", "no:cacheprovider").ret == 9
    left = revised.files()
    revised.run().stdout.fnmatch_lines([explanation])

    assert revised.bless().ret == 0
    new = revised.files()
    for position, name in enumerate(FILES):
        assert old[name] != new[name]
        assert left[name] == (new if position < files_replaced else old)[name]
    assert new.keys() == old.keys()
    revised.run().stdout.fnmatch_lines(["*= wickra =*", "1/1 reproduced"], consecutive=True)


def test_a_full_disk(revised, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    files = revised.files()
    monkeypatch.setattr(os, "fsync", full)
    result = revised.bless()
    assert result.ret == 1
    result.stdout.fnmatch_lines(
        ["error: cases/suite.json could not be written and is unchanged: No space*", "0 blessed*"]
    )
    assert revised.files() == files


def test_a_crashed_worker_loses_only_its_own_case(project):
    project.write_suite(*(project.case(f"c{n}") for n in range(6)))
    project.write(
        "conftest.py",
        "import os\ndef pytest_runtest_call(item):\n    if item.name == 'c3': os._exit(1)",
    )
    result = project.run_apart("--wickra-bless", "-n", "1")
    assert result.ret == 1
    result.stdout.fnmatch_lines(["*c3: the xdist worker crashed", "5 blessed, 0 unchanged, 1 not*"])
    assert [name for name, case in project.cases().items() if "expected" not in case] == ["c3"]


def test_an_unrelated_edit_during_the_run_is_kept(project):
    project.write_suite()
    after_the_last_case(
        project, "cases[0]['description'] = 'new'; cases += [cases[0] | {'id': 'b'}]"
    )
    assert project.bless().ret == 0
    cases = project.cases()
    assert cases["one"]["description"] == "new"
    assert ("expected" in cases["one"], "expected" in cases["b"]) == (True, False)


@pytest.mark.parametrize(
    "edit",
    [
        "cases[0]['strategy']['costs']['taker_bps'] = 9",
        "cases[0]['limits'] = {'fees_paid': {'max': 0}}",
        "cases[0]['expected'] = {'mine': 1}",
        "cases[0]['id'] = 'renamed'",
    ],
)
def test_a_case_edited_during_the_run_is_not_frozen(project, edit):
    project.write_suite(project.case(), project.case("two"))
    after_the_last_case(project, edit)
    result = project.bless()
    assert result.ret == 1
    result.stdout.fnmatch_lines(["not frozen: *::one: *during the run*", "1 blessed*1 not frozen"])
    assert ["expected_hash" in case for case in project.cases().values()] == [False, True]


def test_an_edit_during_the_write_is_kept(revised, monkeypatch):
    edited = revised.suite.read_bytes().replace(b'"test"', b'"edited"')
    monkeypatch.setattr(os, "fsync", lambda _: revised.suite.write_bytes(edited))
    assert revised.bless().ret == 1
    assert revised.suite.read_bytes() == edited


def test_two_blesses_at_once_both_land(project):
    project.write_suite(project.case("left"), project.case("right"), project.case("both"))
    # Each waits for the other to finish its cases, and then writes slowly.
    project.write(
        "conftest.py",
        "import os, pathlib, time, pytest\n"
        "@pytest.hookimpl(tryfirst=True)\n"
        "def pytest_sessionfinish():\n"
        "    pathlib.Path(f'ready-{os.getpid()}').touch()\n"
        "    for _ in range(6000):\n"
        "        if len(list(pathlib.Path().glob('ready-*'))) == 2: break\n"
        "        time.sleep(0.01)\n"
        "    os.fsync = lambda _: time.sleep(0.2)\n",
    )
    runs = [
        subprocess.Popen([*PYTEST, "--wickra-bless", "-k", f"{name} or both"])
        for name in ("left", "right")
    ]
    assert [run.wait(120) for run in runs] == [0, 0]
    assert list(json.loads(project.lock.read_bytes())["cases"]) == ["both", "left", "right"]
    (project.path / "conftest.py").unlink()
    project.run().assert_outcomes(passed=3)
