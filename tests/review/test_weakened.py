"""Protection that a change takes away, mostly with no frozen file touched."""

import pytest

MODULE = """
import pytest
from rules import *
import rules as shared

TOL = {"rel": 1e-9}
slow = pytest.mark.filterwarnings("ignore")

@pytest.fixture
def bounds():
    return {"pnl": {"min": 1}}

def test_call(wickra):
    wickra.run(f, checks=["repeat", "lookahead"], exact=True, limits={"pnl": {"min": 0, "max": 9}})

@slow
def test_constants(wickra):
    wickra.verify(1, tolerance=TOL, name="a")
    wickra.verify(2, tolerance=SHARED, name="b")
    wickra.verify(3, name="c", **shared.OPTIONS)

@pytest.mark.parametrize("rel", [1e-7])
def test_computed(wickra, bounds, rel):
    wickra.verify(4, limits=bounds, tolerance={"rel": rel})

class TestBook:
    PATHS = ["a"]

    def test_method(self, wickra):
        wickra.verify(5, ignore=self.PATHS)

def test_helper(wickra):
    check(wickra, 6, 1e-6)

def test_strict(wickra):
    strict(wickra, 7)
"""
RULES = """
SHARED = {"abs": 1e-8}
OPTIONS = {"freeze": "full"}

def check(wickra, result, rel):
    wickra.verify(result, tolerance={"rel": rel})

def strict(wickra, result):
    wickra.verify(result)

def lenient(wickra, result):
    wickra.verify(result, tolerance={"abs": 99})
"""
INI = "[pytest]\nwickra_tolerance = 1e-5\nwickra_check = all\naddopts = -q --wickra-strict\n"
INI += "required_plugins = pytest-wickra\ntestpaths = one two\nwickra_engines = e = m:f\n"
UNKNOWN = "may be weaker, which only a run could tell:"
EDITS = [
    ('"repeat", "lookahead"', '"repeat"', "test_call: check removed: lookahead"),
    ('["repeat", "lookahead"]', '"all"', None),
    ('"min": 0, ', "", 'test_call: limit on pnl loosened: {"min": 0, "max": 9} → {"max": 9}'),
    ('"max": 9', '"max": 8', None),
    ('"pnl": {"min": 0,', '"x": {"min": 0,', "test_call: limit on pnl removed"),
    ("exact=True, ", "", "test_call: exact dropped"),
    ("1e-9", "1e-3", 'test_constants.a: tolerance widened: {"rel": 1e-09} → {"rel": 0.001}'),
    ("1e-9", "1e-10", None),
    ("1e-9", '1e-9, "pnl": {"abs": 1}', "test_constants.a: tolerance widened"),
    ("tolerance=TOL, ", "", 'test_constants.a: tolerance widened: {"rel": 1e-09} → {"rel": 1e-05}'),
    ("1e-8", "1", "test_constants.b: tolerance widened"),
    ('"full"', '"compact"', "test_constants.c: freeze: full → compact"),
    ('    wickra.verify(1, tolerance=TOL, name="a")\n', "", "test_constants.a: its call"),
    ("1e-7", "1e-2", f"test_computed: tolerance {UNKNOWN}"),
    ('"min": 1', '"min": -1', f"test_computed: limits {UNKNOWN} bounds depends on code"),
    ('["a"]', '["a", "b"]', "TestBook::test_method: ignore added: b"),
    ("class Test", "@pytest.mark.xfail\nclass Test", "TestBook::test_method: xfail added"),
    ("    check(", "    pytest.skip()\n    check(", "test_helper: skip added"),
    ("6, 1e-6)", "6, 1e-6, ignore=['c'])", "test_helper: ignore added: c"),
    ("1e-6", "1e-1", f"check: tolerance {UNKNOWN}"),
    ("verify(5, ", "verify(5, limits=made(), ", None),
    ("verify(5, ", "verify(7,\n", None),
    ("test_call", "test_renamed", None),
    ("1e-9", '1e-9, "n": {"rel": 1e-9}', "test_constants.a: tolerance added for n"),
    ("wickra.run(f", "wickra.verify(f", "test_call: run → verify"),
    ("    strict(", "    lenient(", "test_strict: now verified through lenient"),
    (
        "ignore=self.PATHS)",
        "ignore=self.PATHS) if LINUX else wickra.verify(5, ignore=['z'])",
        "TestBook::test_method: ignore added: z",
    ),
    ("1e-5", "1e-4", "wickra_tolerance: wickra_tolerance widened"),
    ("= all", "= repeat stream ledger fills warmup", "wickra_check: check removed: lookahead"),
    (" --wickra-strict", "", "wickra_strict: wickra_strict dropped"),
    (" --wickra-strict", "\nwickra_strict = true", None),
    (" --wickra-strict", " --wickra-strict tests", None),
    ("-q", "--wickra-prune", "wickra_prune: wickra_prune added"),
    ("-q", "-k 'not book'", "addopts: -k 'not book' added"),
    ("= pytest-wickra", "= pytest-cov", "required_plugins: pytest-wickra is no longer required"),
    ("one two", "one two three", None),
    ("one two", "one", "testpaths: testpaths changed"),
    ("m:f", "m:f\n  other = m:g", None),
    ("m:f", "m:g", "wickra_engines: engine changed or removed: e = m:f"),
    ("-q", "--wickra-cuts=4", "wickra_cuts: wickra_cuts lowered"),
]


@pytest.mark.slow
def test_in_tests_and_the_configuration(repo):
    files = {"test_x.py": MODULE, "rules.py": RULES, "pytest.ini": INI}
    for name, text in files.items():
        repo.write(name, text)
    repo.write("test_x.frozen/test_helper.json", "{}")
    repo.write("test_x.frozen/test_strict.json", "{}")
    repo.commit()
    for old, new, expected in EDITS:
        (name,) = (name for name, text in files.items() if old in text)
        repo.replace(name, old, new)
        found = [line[: len(expected or "")] for line in repo.weakened()]
        assert found == [expected] * bool(expected), (old, new, repo.weakened())
        repo.write(name, files[name])
    repo.replace("test_x.py", 'filterwarnings("ignore")', "skipif(True, reason='slow')")
    assert repo.weakened() == [f"test_constants.{name}: skipif(True) added" for name in "abc"]


SKIPPING = """
import pytest

SIZES = [1, pytest.param(2, marks=pytest.mark.xfail(OLD))]

@pytest.mark.parametrize("size", SIZES)
def test_a(wickra, prices, size):
    wickra.verify(prices)
"""
CONFTEST = "import pytest\n\n@pytest.fixture\ndef prices():\n    return 1\n"
AUTOMATIC = "@pytest.fixture(autouse=True)\ndef offline():\n    pytest.skip()\n"


def test_each_way_to_leave_a_test_out(repo):
    ini = "[pytest]\naddopts = -m 'not slow'\n"
    files = {"sub/test_a.py": SKIPPING, "conftest.py": CONFTEST, "pytest.ini": ini}
    for name, text in files.items():
        repo.write(name, text)
    repo.commit()
    for old, new, expected in [
        ("SIZES = ", "pytest.importorskip('bt')\nSIZES = ", ["importorskip('bt') added"]),
        ("SIZES = ", "unused = pytest.mark.skip()\nSIZES = ", []),
        ("return 1", "pytest.skip('no data')", ["skip added"]),
        ("return 1\n", f"return 1\n{AUTOMATIC}", ["skip added"]),
        ("SIZES = ", f"{AUTOMATIC}SIZES = ", ["skip added"]),
        ("[1, ", "[pytest.param(1, marks=pytest.mark.xfail(OLD)), ", ["xfail(OLD) added"]),
        ("return 1", "from pytest import skip; skip('no data')", ["skip added"]),
        ("(OLD)", "(True)", ["xfail(True) added"]),
        ("def test_a", "@unittest.skipIf(OLD, 'why')\ndef test_a", ["skipIf(OLD) added"]),
        ("def test_a", "@pytest.mark.fast\ndef test_a", []),
        (
            "def test_a",
            "@pytest.mark.slow\ndef test_a",
            ["the mark slow added, and addopts has -m 'not slow'"],
        ),
    ]:
        (name,) = (name for name, text in files.items() if old in text)
        repo.replace(name, old, new)
        assert repo.weakened() == [f"test_a: {text}" for text in expected]
        repo.write(name, files[name])


def test_ways_to_leave_a_whole_suite_out(repo):
    repo.project.freeze(repo.project.case())
    repo.write("conftest.py", "collect_ignore = ['docs']\n")
    repo.commit()
    repo.write("conftest.py", "import os\ncollect_ignore = ['docs']\n")
    assert repo.weakened() == []
    repo.write("conftest.py", "collect_ignore = ['docs']\ncollect_ignore.append('cases')\n")
    assert repo.weakened() == [
        "collect_ignore: collect_ignore is new or changed, and may skip cases"
    ]
    repo.commit()
    (repo.path / "pytest.ini").unlink()
    repo.write("pyproject.toml", "[tool.pytest.ini_options]\naddopts = ['-m', 'not wickra']\n")
    assert repo.weakened() == ["addopts: -m 'not wickra' added"]
    repo.commit()
    repo.git("mv", "cases", ".cases")
    assert repo.weakened() == [
        "one: moved into a hidden folder, which pytest passes over by default"
    ]
    assert "`.cases/suite.json::one`: was in cases/suite.json\n" in repo.text()


def test_a_nearer_configuration_hides_none_above_it(repo):
    repo.write("pytest.ini", "[pytest]\nwickra_strict = true\n")
    repo.write("sub/pytest.ini", "[pytest]\n")
    repo.write("sub/test_a.frozen/test_a.json", "{}")
    repo.commit()
    repo.write("pytest.ini", "[pytest]\n")
    assert repo.weakened() == ["wickra_strict: wickra_strict dropped"]


def test_a_renamed_test_is_held_to_its_old_rules(repo):
    repo.write("test_a.py", "def test_a(wickra):\n    wickra.verify({'pnl': 1.5})\n")
    repo.bless()
    repo.commit()
    (repo.path / "test_a.py").unlink()
    call = "wickra.verify(dict(pnl=1.5), tolerance={'abs': 1})"
    repo.write("test_b.py", f"def test_b(wickra):\n    {call}\n")
    repo.bless("--wickra-prune")
    assert repo.weakened() == ['test_b: tolerance added: {"abs": 1}']
    assert repo.text().index("### Weakened") < repo.text().index("### Same result")


REPLACED = """
import pandas as pd

def test_a(wickra):
    wickra.verify({"pnl": 1.5}, params={"fast": 5}, limits={"pnl": {"min": 0}})

def test_named(wickra):
    wickra.verify({"sharpe": 2.5}, name="long", exact=True)

def test_data(wickra):
    wickra.verify({"count": 3}, pd.Series([1.0], pd.date_range("2020", periods=1)))
"""


@pytest.mark.slow
def test_a_test_that_takes_the_place_of_another_is_held_to_its_rules(repo):
    repo.write("test_a.py", REPLACED)
    repo.bless()
    repo.commit()
    for old, new in [
        ("test_a(", "test_b("),
        ('1.5}, params={"fast": 5}, limits={"pnl": {"min": 0}}', '-1.5}, params={"slow": 9}'),
        ('2.5}, name="long", exact=True', '0.5}, name="short"'),
        (', pd.Series([1.0], pd.date_range("2020", periods=1))', ""),
    ]:
        repo.replace("test_a.py", old, new)
    repo.bless("--wickra-prune")
    assert repo.ids()["added"] == ["test_b", "test_named.short"]
    assert repo.weakened() == [
        "test_data: its data is no longer recorded, so a change of it would go unseen",
        'test_b: limit on pnl removed: {"min": 0}, if it replaces test_a',
        "test_named.short: exact dropped, if it replaces test_named.long",
    ]


def test_a_case_that_takes_the_place_of_another_is_held_to_its_rules(repo):
    project = repo.project
    project.freeze(project.case())
    repo.commit()
    project.write_suite(project.case("two", capital=5, tolerance={"rel": 0.1}))
    repo.bless("--wickra-prune")
    assert repo.ids() == {"weakened": ["two"], "added": ["two"], "removed": ["one"]}
    assert repo.weakened() == ['two: tolerance added: {"rel": 0.1}, if it replaces one']


def test_in_a_suite(repo):
    project = repo.project
    repo.write("datasets/MANIFEST.json", "{}")
    project.freeze(project.case(limits={"metrics.num_trades": {"min": 1}}))
    repo.commit()
    for change, expected in [
        ({"tolerance": {"rel": 0.1}}, 'tolerance added: {"rel": 0.1}'),
        ({"limits": {}}, 'limit on metrics.num_trades removed: {"min": 1.0}'),
        ({"xfail": "later"}, "xfail added"),
        ({"optional_data": True}, "optional_data added"),
        ({"ignore": ["trades"]}, "ignore added: trades"),
    ]:
        project.edit(lambda case, change=change: case.update(change))
        assert repo.weakened() == [f"one: {expected}"]
        repo.git("checkout", ".")

    project.edit(lambda case: case["expected"]["metrics"].update(sharpe=9))
    assert repo.weakened() == ["one: the stored hash does not match the report, so one was edited"]
    assert repo.ids()["changed"] == ["one"]
    assert "blessed" not in repo.text("--format=html")
    repo.git("checkout", ".")

    project.edit(lambda case: case.update(freeze="compact"))
    repo.bless()
    assert repo.ids() == {"weakened": ["one"]}
    repo.commit()

    project.lock.unlink()
    repo.write("datasets/MANIFEST.json", "{}")
    project.edit(lambda case: case["expected"]["metrics"].update(sharpe=9))
    assert [each["rule"] for each in repo.review()["weakened"]] == ["lock", "hash", "pin"]


def test_a_case_that_leaves_its_file_behind(repo):
    project = repo.project
    project.freeze(project.case(), project.case("two", capital=5), storage="files")
    repo.commit()
    project.write_suite(project.case(), storage="files")
    assert repo.weakened() == ["two: no longer in its suite, though its frozen file is still there"]
