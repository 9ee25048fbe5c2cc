"""pytest, the command line and the Python API give one verdict, for the same reasons."""

import json
import sys
import warnings
from xml.etree import ElementTree

import pytest

from pytest_wickra import run_suite

COMMAND = """
import json, pathlib, sys, time
fault = pathlib.Path("fault").read_text(encoding="utf-8")
for number, line in enumerate(sys.stdin):
    reply = {"id": json.loads(line)["id"], "report": {"v": 1}}
    exec(fault)
    print(json.dumps(reply), flush=True)
"""


def edit(**keys):
    return lambda project: project.edit(lambda case: case.update(keys))


def edit_strategy(**keys):
    return lambda project: project.edit(lambda case: case["strategy"].update(keys))


def draft(project):
    project.write_suite(project.case(), project.cases()["two"])


def edit_expected(project):
    project.edit(lambda case: case["expected"].update(fees_paid=1))


def within_tolerance(project):
    edit(tolerance={"rel": 0.5, "abs": 1})(project)
    project.set_fee()


def revise_a_volume(project):
    path = project.path / "datasets/waves.csv"
    path.write_bytes(path.read_bytes().replace(b",1000\n", b",-5\n", 1))


def break_pin(project):
    project.write("datasets/MANIFEST.json", json.dumps({"waves.csv": "a" * 64}))


def raising_engine(project):
    project.write("mine.py", "def engine(*_): return 1 / 0")
    project.write("pytest.ini", "[pytest]\nwickra_engine = mine:engine")


def command_that(fault):
    def arrange(project):
        project.write("engine.py", COMMAND)
        project.write("pytest.ini", f"[pytest]\nwickra_engine = cmd:'{sys.executable}' engine.py")
        project.write("fault", "")
        assert project.bless().ret == 0
        project.write("fault", fault)

    return arrange


REPEAT = "print(json.dumps(reply), flush=True); time.sleep(0.2)"
LOG = 'print(\'{"level": "warn", "error": "cache miss"}\', flush=True); time.sleep(0.2)'
# What to do to two frozen cases, which of them are then green, and what each front must say.
OUTCOMES = {
    "reproduced": (lambda project: None, {"one", "two"}, ""),
    "tolerated": (within_tolerance, {"one", "two"}, ""),
    "changed": (lambda project: project.set_fee(), {"two"}, "this alone explains the difference"),
    "draft": (draft, {"two"}, "To freeze it: pytest cases/suite.json::one --wickra-bless"),
    "hash edited": (edit(expected_hash="f" * 64), {"two"}, "`expected_hash` was edited"),
    "report edited": (edit_expected, {"two"}, "`expected` was edited"),
    "limit": (edit(limits={"fees_paid": {"max": 0}}), {"two"}, "above its max of 0"),
    "data": (revise_a_volume, set(), "line 2: the volume is negative"),
    "pin": (break_pin, set(), "differs from its pin"),
    "no dataset": (edit(dataset_ref="wave.csv"), {"two"}, "did you mean 'waves.csv'"),
    "hint": (edit_strategy(entry={"crossabove": [1, 2]}), {"two"}, "did you mean 'cross_above'"),
    "mistake": (edit_strategy(warmupp=5), {"one", "two"}, "warmupp is an unknown key"),
    "exception": (raising_engine, set(), "raised ZeroDivisionError"),
    "crash": (command_that("if number: sys.exit(3)"), {"one"}, "exited with code 3"),
    "replies twice": (command_that(f"if not number: {REPEAT}"), {"one"}, "a line with the id"),
    "logs as JSON": (command_that(f"if not number: {LOG}"), set(), 'a line with no "id"'),
}


def with_pytest(project):
    result = project.run("--junitxml=junit.xml", "--wickra-json=out.json")
    cases = json.loads((project.path / "out.json").read_bytes())["cases"]
    green = {case["id"] for case in cases if case["status"] in ("reproduced", "tolerated")}
    junit = ElementTree.parse(project.path / "junit.xml").find("testsuite")
    elements = junit.findall("testcase")
    passed = [e.get("name") for e in elements if not e.findall("failure") + e.findall("error")]
    assert (set(passed), len(elements), junit.get("tests")) == (green, 2, "2")
    assert result.ret == (len(green) < 2)
    return green, result.stdout.str()


def with_the_command_line(project):
    done = project.cli("run-suite", "--suite=cases/suite.json", "--format=json")
    document = json.loads(done.stdout)
    results = [r for r in document["results"] if "problems" not in r]
    green = {r["id"] for r in results if r["passed"] and r["hash_match"]}
    assert (document["passed"], done.returncode) == (len(green), len(green) < 2)
    return green, done.stderr


def with_python(project):
    with warnings.catch_warnings(record=True, action="always") as caught:
        results = run_suite("cases/suite.json").results
    said = [*(result.message for result in results), *(str(each.message) for each in caught)]
    return {result.id for result in results if result.reproduced}, "\n".join(said)


@pytest.mark.parametrize(("arrange", "green", "reason"), OUTCOMES.values(), ids=OUTCOMES)
def test_every_outcome_on_every_front(project, arrange, green, reason):
    project.freeze(project.case("one"), project.case("two"))
    arrange(project)
    for front in (with_pytest, with_the_command_line, with_python):
        found, said = front(project)
        assert found == green, front.__name__
        assert reason in said, front.__name__


def write_project(project, name, module):
    project.write(f"{name}/pytest.ini", f"[pytest]\nwickra_engine = {module}:engine")
    adapter = (
        "def engine(*_):\n    from helper import NAME\n    return {'adapter': %r, 'helper': NAME}"
    )
    project.write(f"{name}/{module.replace('.', '/')}.py", adapter % name)
    project.write(f"{name}/helper.py", f"NAME = {name!r}")
    return project.write(f"{name}/suite.json", json.dumps({"cases": [project.case()]}))


@pytest.mark.parametrize("module", ["adapter", "research.adapter"])
@pytest.mark.parametrize("is_imported_already", [False, True])
def test_each_project_runs_its_own_modules(project, monkeypatch, module, is_imported_already):
    suites = {name: write_project(project, name, module) for name in "ab"}
    if is_imported_already:
        monkeypatch.syspath_prepend(project.path / "a")
        __import__("helper"), __import__(module)
    before = list(sys.path), sys.modules.get(module)
    for name in "abab":
        [result] = run_suite(suites[name]).results
        assert result.recomputed == {"adapter": name, "helper": name}
        assert (sys.path, sys.modules.get(module)) == before


def test_modules_that_an_adapter_puts_on_the_path_stay_with_its_project(project):
    adapter = (
        "import pathlib, sys\nhere = pathlib.Path(__file__).parent\n"
        "with open(here / 'imports', 'ab') as log: log.write(b'.')\n"
        "sys.path.insert(0, str(here / 'src'))\n"
        "def engine(*_):\n    import rules\n    return {'name': rules.NAME}"
    )
    suites = {name: write_project(project, name, "adapter") for name in "ab"}
    for name in "ab":
        project.write(f"{name}/adapter.py", adapter)
        project.write(f"{name}/src/rules.py", f"NAME = {name!r}")
    assert [run_suite(suites[name]).results[0].recomputed["name"] for name in "aba"] == list("aba")
    assert (project.path / "a/imports").read_bytes() == b"."
    project.write("a/src/rules.py", "NAME = 'edited'")
    assert run_suite(suites["a"]).results[0].recomputed == {"name": "edited"}


def test_a_module_that_only_another_project_has_is_not_found(project):
    first, second = (write_project(project, name, "adapter") for name in "ab")
    (project.path / "b/adapter.py").unlink()
    assert run_suite(first).results[0].error is None
    assert "No module named 'adapter'" in run_suite(second).results[0].error


MINE = "wickra_engine = mine:engine"
CONFIGURATIONS = {
    "quoted path": {"pytest.ini": f'[pytest]\npythonpath = "my src"\n{MINE}', "my src/mine.py": 1},
    "empty table": {"pyproject.toml": "[tool.pytest]", "tox.ini": f"[pytest]\n{MINE}"},
    "empty ini_options": {
        "pyproject.toml": "[tool.pytest.ini_options]",
        "tox.ini": f"[pytest]\n{MINE}",
    },
    "pytest.toml": {"pytest.toml": "[pytest]", "tox.ini": f"[pytest]\n{MINE}"},
    "hidden ini": {".pytest.ini": "", "tox.ini": f"[pytest]\n{MINE}"},
    "default section": {"pytest.ini": f"[DEFAULT]\n{MINE}\n[pytest]"},
    "shadowed": {"pytest.ini": f"[pytest]\npythonpath = src\n{MINE}", "src/mine.py": 2},
}


@pytest.mark.parametrize("files", CONFIGURATIONS.values(), ids=CONFIGURATIONS)
def test_all_fronts_find_the_same_configuration(project, files):
    (project.path / "pytest.ini").unlink()
    for name, text in ({} if "my src/mine.py" in files else {"mine.py": 1}).items() | files.items():
        project.write(
            name, f"def engine(*_): return {{'v': {text}}}" if ".py" in name[-3:] else text
        )
    project.write_suite()
    assert project.bless().ret == 0
    assert run_suite(project.suite).passed == 1
    assert project.cli("run-suite", "--suite", project.suite).returncode == 0


def test_a_linked_folder_has_the_configuration_above_the_link(project, tmp_path, symlink):
    project.write("mine.py", "def engine(*_): return {'v': 1}")
    project.write("pytest.ini", f"[pytest]\n{MINE}\nwickra_data_root = datasets")
    symlink(project.path / "cases", tmp_path)
    project.freeze()
    assert run_suite(project.suite).passed == 1
