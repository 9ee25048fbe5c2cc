"""Test set-up for the whole repository."""

import gc
import json
import os
import shutil
import subprocess
import sys
from contextlib import suppress
from importlib import import_module
from itertools import dropwhile, takewhile
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

pytest_plugins = ["pytester"]
# Leaves out of the tests' own pytest runs what only slows their start and their end.
QUICK = "-p", "no:hypothesispytest", "-p", "no:unraisableexception", "--assert=plain"
# Registering plugins is most of a small run. One in this process does without these and without
# other packages' plugins, unless it is given a flag that is not among the plain ones.
PLAIN_FLAGS = "--wickra", "-k", "-q", "-v"
UNUSED_PLUGINS = [
    *("debugging", "doctest", "faulthandler", "junitxml", "legacypath", "pastebin", "recwarn"),
    *("setuponly", "setupplan", "stepwise", "subtests", "threadexception", "unittest"),
]
LEAN = "--no-header", "-ppytest_wickra.plugin", *(f"-pno:{name}" for name in UNUSED_PLUGINS)

# OpenBLAS starts a thread per core as NumPy is imported, and each spins while it waits for work.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
# With the default threshold, a tenth of this process's time would go to looking for garbage.
gc.set_threshold(5000)
# The plugin fits its messages to this stream's encoding, which for a pipe on Windows lacks `→`.
sys.__stdout__.reconfigure(encoding="utf-8")

settings.register_profile(
    "quick",
    max_examples=40,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.register_profile(
    "thorough", settings.get_profile("quick"), max_examples=1000, derandomize=False
)
settings.load_profile(os.environ.get("HYPOTHESIS_PROFILE", "quick"))


@pytest.fixture(scope="session", autouse=True)
def _quick_processes():
    gc.freeze()  # All that was imported and collected stays to the end.
    with pytest.MonkeyPatch.context() as patch:
        startup = Path(__file__).parent / "tests" / "startup"
        patch.setenv("PYTHONPATH", str(startup), prepend=os.pathsep)
        # pytest cuts its short summary except in CI. The tests see the same output everywhere.
        patch.setenv("CI", "true")
        yield


@pytest.fixture(scope="session")
def _modules_loaded_once():
    """pytester forgets what a run in this process imported, and native modules load only once."""
    import pkgutil

    import pytest_wickra

    for module in pkgutil.walk_packages(pytest_wickra.__path__, "pytest_wickra."):
        import_module(module.name)
    for name in ("jinja2", "numpy.random", "pandas", "pyarrow.csv", "wickra_backtest"):
        import_module(name)
    gc.freeze()


@pytest.fixture
def project(pytester, _modules_loaded_once):
    """A user's repository with `datasets/waves.csv` and no suite yet."""
    return Project(pytester)


@pytest.fixture(scope="session")
def need():
    """`need("node")` finds a program. A missing one skips the test, except under `.ci/run`."""

    def find(*names):
        if found := next(filter(None, map(shutil.which, names)), None):
            return found
        give_up = pytest.fail if os.environ.get("WICKRA_TEST_ALL") else pytest.skip
        return give_up(f"{names[0]} is not installed")

    return find


@pytest.fixture(scope="session")
def symlink():
    """`symlink(link, target)` makes a symbolic link, or skips the test where it cannot."""

    def make(link, target):
        with suppress(OSError):  # Windows asks for a privilege.
            link.symlink_to(target, target_is_directory=os.path.isdir(target))
        if not link.is_symlink():  # Wine reports success, and makes none.
            pytest.skip("symbolic links cannot be made here")

    return make


class Project:
    def __init__(self, pytester):
        self.pytester = pytester
        self.path = pytester.path
        self.suite = self.path / "cases" / "suite.json"
        self.lock = self.path / "cases" / "suite.lock.json"
        self.write(
            "pytest.ini", "[pytest]\nfilterwarnings = error::DeprecationWarning:pytest_wickra\n"
        )
        self.write_candles("waves.csv", self.waves(200))

    @staticmethod
    def waves(bars):
        """Closes on which averages cross often, from arithmetic alone."""
        return [100 + abs(i % 28 - 14) + (i * 7 % 5) / 4 + i % 1000 / 32 for i in range(bars)]

    @staticmethod
    def strategy(**changes):
        return {
            "symbol": "TEST",
            "timeframe": "1h",
            "indicators": {
                "fast": {"type": "Sma", "params": [3]},
                "slow": {"type": "Sma", "params": [8]},
            },
            "entry": {"cross_above": ["fast", "slow"]},
            "exit": {"cross_below": ["fast", "slow"]},
            "sizing": {"type": "fixed_fraction", "fraction": 0.9},
            "costs": {"taker_bps": 5},
        } | changes

    def case(self, case_id="one", **changes):
        """A draft."""
        draft = {"id": case_id, "description": "", "strategy": self.strategy()}
        return draft | {"dataset_ref": "waves.csv"} | changes

    def write(self, name, text):
        path = self.path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        # Python would not notice an edit that keeps a module's size within the same second.
        shutil.rmtree(path.parent / "__pycache__", ignore_errors=True)
        return path

    def write_candles(self, name, closes, start=1_700_000_000):
        rows = ["time,open,high,low,close,volume"]
        for bar, (before, close) in enumerate(zip([closes[0], *closes], closes, strict=False)):
            high, low = max(before, close) * 1.005, min(before, close) * 0.995
            rows.append(f"{start + 3600 * bar},{before!r},{high!r},{low!r},{close!r},1000")
        return self.write(Path("datasets", name), "\n".join(rows) + "\n")

    def write_suite(self, *cases, **keys):
        suite = {"name": "test", **keys, "cases": list(cases or [self.case()])}
        self.write(self.suite, json.dumps(suite, indent=2) + "\n")

    def freeze(self, *cases, flags=(), **keys):
        """Write a suite and bless it."""
        self.write_suite(*cases, **keys)
        result = self.bless(*flags)
        assert result.ret == 0, result.stdout.str()

    def cases(self):
        """The suite's cases as they are now, by id."""
        return {case["id"]: case for case in json.loads(self.suite.read_bytes())["cases"]}

    def edit(self, change, case_id="one"):
        """Call `change` on a case and save the suite."""
        suite = json.loads(self.suite.read_bytes())
        change(next(case for case in suite["cases"] if case["id"] == case_id))
        self.write(self.suite, json.dumps(suite, indent=2) + "\n")

    def set_fee(self, case_id="one"):
        """From 5 to 6 basis points: the same trades, with other accounting."""
        self.edit(lambda case: case["strategy"]["costs"].update(taker_bps=6), case_id)

    def replay(self, change, report=None, **case):
        """Freeze `report`, or else a real one; from then on the engine gives it after `change`."""
        if report is None:
            self.freeze()
            report = self.cases()["one"]["expected"]
            self.lock.unlink()
        engine = (
            "import json\ndef engine(*_):\n  with open('report.json') as f: return json.load(f)"
        )
        self.write("replay.py", engine)
        self.write("pytest.ini", "[pytest]\nwickra_engine = replay:engine\n")
        self.write("report.json", json.dumps(report))
        self.freeze(self.case(**case))
        change(report)
        self.write("report.json", json.dumps(report))

    def use_engine(self, body, *ini_lines):
        """From now on the cases run on `def engine(strategy, candles, capital): BODY`."""
        lines = "".join(f"    {line}\n" for line in body.splitlines())
        self.write("own.py", f"import os, sys\ndef engine(strategy, candles, capital):\n{lines}")
        self.write("pytest.ini", "\n".join(["[pytest]", "wickra_engine = own:engine", *ini_lines]))

    def files(self):
        """The bytes of everything under `cases/` and `datasets/`."""
        paths = [*self.path.glob("cases/**/*"), *self.path.glob("datasets/**/*")]
        return {path.name: path.read_bytes() for path in paths if path.is_file()}

    def run(self, *args):
        flags = [arg for arg in map(str, args) if arg.startswith("-")]
        if not all(flag.startswith(PLAIN_FLAGS) for flag in flags):
            return self.pytester.runpytest_inprocess(*QUICK, *args)
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
            return self.pytester.runpytest_inprocess(*QUICK, *LEAN, *args)

    def run_apart(self, *args):
        """As `run`, in a process of its own."""
        with pytest.MonkeyPatch.context() as patch:
            # pytester reads its output as UTF-8.
            patch.setenv("PYTHONIOENCODING", os.environ.get("PYTHONIOENCODING", "utf-8"))
            return self.pytester.runpytest_subprocess(*QUICK, *args, timeout=120)

    def bless(self, *args):
        return self.run("--wickra-bless", *args)

    def failure(self, *args):
        """Run, and give the message of the one case that fails."""
        result = self.run(*args)
        result.assert_outcomes(failed=1)
        lines = dropwhile(lambda line: "_ [wickra] " not in line, result.outlines)
        _, *message = takewhile(lambda line: not line.startswith("=="), lines)
        assert len(message) <= 25 or "-v" in args or "-vv" in args
        return pytest.LineMatcher(message)

    def cli(self, *args):
        command = [sys.executable, "-m", "pytest_wickra", *map(str, args)]
        return subprocess.run(command, capture_output=True, encoding="utf-8", check=False)
