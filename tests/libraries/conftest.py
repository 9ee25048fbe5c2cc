"""Each file here runs a real library, in an environment from `python scripts/dev.py adapters`."""

import json
import os
import runpy
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from pytest_wickra import read_table
from pytest_wickra.adapters import adapted
from pytest_wickra.cli import main


@pytest.fixture
def starter(request, project):
    """A project after `init --for` the library that the test's file is named after."""
    return Starter(project, request.path.stem.removeprefix("test_"))


@pytest.fixture(scope="module", autouse=True)
def _library_loaded_once(request, tmp_path_factory):
    """pytester forgets what a run imported, and native modules load only once."""
    library, folder = request.path.stem.removeprefix("test_"), tmp_path_factory.mktemp("first")
    if library == "polars":
        return
    CliRunner().invoke(main, ["init", str(folder), "--for", library], catch_exceptions=False)
    adapted(run_starter(folder))


def run_starter(folder):
    [case] = json.loads((folder / "cases/suite.json").read_bytes())["cases"]
    files = sorted(folder.glob("datasets/prices/*"))
    tables = {file.name.partition(".")[0]: read_table(file) for file in files}
    path = str(folder / "crossover.py")
    engine = runpy.run_path(path, run_name="__main__")["engine"]
    if "data" in case:
        return engine(case["strategy"], None, 10_000.0, tables)
    return engine(case["strategy"], tables["ACME"].candles, 10_000.0)


class Starter:
    def __init__(self, project, library):
        self.project, self.library = project, library
        (project.path / "pytest.ini").unlink()
        CliRunner().invoke(main, ["init", "--for", library], catch_exceptions=False)
        # Runs in this process load the plugin by its module, which that setting does not count.
        self.edit("required_plugins = pytest-wickra", "", "pytest.ini")

    def edit(self, old, new, file="crossover.py"):
        text = (self.project.path / file).read_text(encoding="utf-8")
        assert old in text
        self.project.write(file, text.replace(old, new))

    def result(self):
        """The library's own."""
        return run_starter(self.project.path)

    def report(self):
        return adapted(self.result())

    def assert_is_pinned(self, old, new):
        """The edit changes what the strategy decides, and not what it earns."""
        before = self.report()
        assert self.project.bless().ret == 0
        self.edit(old, new)
        after = self.report()
        assert after["equity"] == before["equity"]
        self.project.run().stdout.fnmatch_lines(["*hash_match=false*", "0/1 reproduced"])

    def check(self, names, *arguments):
        """The outcome of these checks alone."""
        only = "-k", names.replace(",", " or ")
        return self.project.run(f"--wickra-check={names}", *only, *arguments)

    def assert_books_are_right(self):
        self.check("ledger,fills").assert_outcomes(passed=2)

    def bless_on_older_release(self):
        older = Path(sys.prefix, "older")
        assert older.is_dir(), "run this through scripts/dev.py adapters"
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("PYTHONPATH", str(older), prepend=os.pathsep)
            assert self.project.run_apart("--wickra-bless").ret == 0
