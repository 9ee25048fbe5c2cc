import json
import subprocess
import textwrap
import zipfile

import pytest

HELPERS = "".join(f"def step{n}(x):\n    return x + {n} - {n}\n\n\n" for n in range(6))
FEATURES = f"""
import json
from pathlib import Path

FEE = 2


{HELPERS}
def volatility(prices):
    spread = max(prices[-3:]) - min(prices[-3:])
    return spread


class Book:
    def size(self):
        lots = 10
        return lots


def backtest():
    prices = json.loads(Path(__file__).with_name("prices.json").read_text())
    gross = step0(step1(step2(step3(step4(step5(Book().size()))))))
    return {{"sharpe": 100 / volatility(prices), "pnl": gross - FEE}}
"""
TEST = """
from desk import features


def test_book(wickra):
    wickra.verify(features.backtest())
"""


class Desk:
    """A project in git, with a `src` layout."""

    def __init__(self, project, program):
        self.project, self.path, self._git = project, project.path, program
        self.write("pytest.ini", "[pytest]\npythonpath = src\n")
        self.write(".gitignore", "__pycache__\n.pytest_cache\nwhy.*\nstdout\nstderr\nrunpytest-*\n")
        self.write("src/desk/__init__.py", "")
        self.write("src/desk/features.py", FEATURES)
        self.write("src/desk/prices.json", "[9, 1, 5, 3, 4]")
        self.write("test_book.py", TEST)
        self.git("init")

    def write(self, name, text):
        self.project.write(name, textwrap.dedent(text))

    def change(self, old, new, name="src/desk/features.py"):
        text = (self.path / name).read_text(encoding="utf-8")
        assert old in text
        self.project.write(name, text.replace(old, new))

    def git(self, *arguments):
        identity = "-c", "user.name=T", "-c", "user.email=t@example.invalid"
        subprocess.run([self._git, *identity, *arguments], check=True, capture_output=True)

    def commit(self, subject):
        self.git("add", "--all")
        self.git("commit", "--message", subject)

    def bless(self):
        assert self.project.bless().ret == 0
        self.commit("Bless")

    def refactor(self):
        """Six harmless changes."""
        self.change("return x + ", "return 0 + x + ")

    def why(self, *flags):
        """The output, and the `why` of the first red case."""
        result = self.project.run("--wickra-why", "--wickra-json=why.json", *flags)
        self.cases = json.loads((self.path / "why.json").read_bytes())["cases"]
        return result.stdout, next(case["why"] for case in self.cases if case["why"])

    def causes(self, *flags):
        output, why = self.why(*flags)
        assert why["proved"], output.str()
        return {cause["name"]: cause for cause in why["causes"]}

    def files(self):
        paths = (path for path in self.path.rglob("*") if path.is_file())
        ours = {"__pycache__", ".pytest_cache"}
        kept = (path for path in paths if ours.isdisjoint(path.parts) and path.stem != "why")
        return {path: path.read_bytes() for path in kept}


@pytest.fixture
def desk(project, need):
    return Desk(project, need("git"))


@pytest.fixture
def release(tmp_path, monkeypatch, pytester):
    """`release(name, version, source)` installs a package, and offers its wheel to pip."""
    index, site = tmp_path / "index", tmp_path / "site-packages"
    index.mkdir()
    site.mkdir()
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(index))
    monkeypatch.setenv("UV_OFFLINE", "1")
    pytester.syspathinsert(site)

    def publish(name, version, source):
        info = f"{name}-{version}.dist-info"
        files = {
            f"{name}.py": source,
            f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n",
            f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
            f"{info}/RECORD": f"{name}.py,,\n",
        }
        for old in site.glob(f"{name}-*"):
            old.rename(tmp_path / old.name)
        for bytecode in site.glob("__pycache__/*"):
            bytecode.unlink()
        with zipfile.ZipFile(path := index / f"{name}-{version}-py3-none-any.whl", "w") as wheel:
            for file, text in files.items():
                wheel.writestr(file, text)
            wheel.extractall(site)
        return path

    return publish
