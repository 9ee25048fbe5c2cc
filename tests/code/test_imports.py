"""Which files a function or a command leads to."""

import shutil
import subprocess
import sys
from functools import partial
from unittest.mock import Mock

import pytest

from pytest_wickra.code import CodeReader

ENGINE = "def engine(): pass\n"


def test_imports_are_followed_without_running_them(repo):
    repo.write(
        {
            "research/__init__.py": "from . import setup",
            "research/setup.py": "",
            "research/deep/__init__.py": "",
            "research/deep/adapter.py": """
                def engine():
                    from ..rules import sizing
                    import spaces.inner.fees, missing, lib
                    from ..... import too_far
                """,
            "research/rules.py": "from .deep import adapter\nraise SystemExit",
            "research/unused.py": "",
            "spaces/inner/fees.py": "",
            "spaces/inner/unused.py": "",
            "src/lib/__init__.py": "from .starred import *",
            "src/lib/starred/__init__.py": "__all__ = ['one']",
            "src/lib/starred/one.py": "",
        }
    )
    every = {path.relative_to(repo.root).as_posix() for path in repo.root.rglob("*.py")}
    expected = {name for name in every if "unused" not in name}
    assert set(repo.code("research.deep.adapter").modules) == expected


def test_the_record_depends_on_neither_the_folder_nor_what_is_loaded(repo, monkeypatch, tmp_path):
    repo.write({"adapter.py": "def engine():\n import rules", "rules.py": "", "other.py": ""})
    before = repo.code()
    repo.forget()
    repo.root = shutil.move(repo.root, tmp_path / "moved")
    sys.path[0] = str(repo.root)
    repo.load("other")
    monkeypatch.setitem(sys.modules, "rules", Mock())
    assert repo.reader().of_function(__import__("adapter").engine).to_bytes() == before.to_bytes()


def test_a_folder_put_on_the_path_later_is_seen(repo):
    repo.write({"adapter.py": "def engine():\n import rules", "rules.py": "", "lib/rules.py": ""})
    reader, engine = repo.reader(), repo.load("adapter").engine
    assert "lib/rules.py" not in reader.of_function(engine).modules
    sys.path.insert(0, str(repo.root / "lib"))
    assert "lib/rules.py" in reader.of_function(engine).modules


@pytest.mark.parametrize("marker", ["env/pyvenv.cfg", "env/conda-meta/history"])
def test_an_environment_in_the_project_is_not_its_code(repo, marker):
    repo.write({"adapter.py": "import lib\n" + ENGINE, marker: "", "env/src/lib.py": ""})
    sys.path.append(str(repo.root / "env/src"))
    assert list(repo.code().modules) == ["adapter.py"]


def test_a_root_given_by_a_link(repo, tmp_path, symlink):
    repo.write({"adapter.py": "import rules\n" + ENGINE, "rules.py": ""})
    symlink(tmp_path / "link", repo.root)
    assert CodeReader(tmp_path / "link").of_function(repo.load("adapter").engine) == repo.code()


@pytest.mark.parametrize(
    ("call", "strings", "expected"),
    [
        ("import_module('rules.a')", [], "a"),
        ("import_module(s['module'])", ["rules.b", "AAPL", "", "a b", "\0.py"], "b"),
        ("import_module(s['module'])", ["rules.a:Cross", "rules.b.Cross"], "ab"),
        ("run_path(s['file'])", ["rules/a.py"], "a"),
        ("run_path('rules/b.py')", [], "b"),
        ("import_module({1: 'rules.a'}[s])", [], "a"),
        ("import_module(f'rules.{s}')", [], "ab"),
        ("import_module('rules.%s' % s)", [], "ab"),
        ("import_module('.' + s, package='rules')", [], "ab"),
        ("import_module(f'{rules.__name__}.{s}')", [], "ab"),
        ("print('rules.a')", [], ""),
    ],
)
def test_computed_imports(repo, call, strings, expected):
    repo.write({"adapter.py": f"def engine(s): {call}", "rules/a.py": "", "rules/b.py": ""})
    files = set(repo.code(strings=strings).modules)
    assert files == {"adapter.py", *(f"rules/{name}.py" for name in expected)}


@pytest.mark.parametrize(
    "made",
    [
        "lambda: rules.sizing()",
        "functools.partial(tools.call, f=rules.sizing)",
        "functools.cache(rules.sizing)",
        "tools.wrap(rules.sizing)",
        "tools.Holder(rules.sizing)",
        "tools.Holder(rules.sizing).run",
        "rules.Cross().run",
        "rules.Cross",
    ],
)
def test_any_callable_leads_to_what_it_holds(repo, made):
    repo.write(
        {
            "adapter.py": f"import functools, rules, tools\nengine = {made}",
            "rules.py": "import tools\ndef sizing(): pass\nclass Cross(tools.Holder): pass",
            "tools.py": """
                def call(f): return f()
                def wrap(f): return lambda: f()
                class Holder:
                    def __init__(self, f=None): self.f = f
                    def __call__(self): pass
                    def __getattr__(self, name): raise SystemExit
                    def run(self): pass
                """,
        }
    )
    assert {"rules.py", "tools.py"} <= set(repo.code().modules)
    assert "engine" in repo.code(imports=["adapter"]).modules["adapter.py"]


def test_code_that_cannot_be_seen_is_not_tracked(repo, tmp_path):
    repo.write({"../outside/elsewhere.py": ENGINE, "adapter.py": ENGINE})
    sys.path.append(str(tmp_path / "outside"))
    assert repo.code("elsewhere") is None
    assert repo.reader().of_function(partial(eval("lambda: 1", {}))) is None
    engine = repo.load("adapter").engine
    (repo.root / "adapter.py").unlink()
    assert repo.reader().of_function(engine) is None


def test_a_command_has_the_project_files_that_it_names(repo):
    repo.write({"js/engine.js": "a\nb\n", "fees.toml": "", "bin": b"\0\n", "../other.js": ""})
    words = [sys.executable, "engine.js", "--fees=../fees.toml", "../bin", "../../other.js"]
    words += [".", "x" * 5000, "\0", ""]

    def read():
        return repo.reader().of_command(words, repo.root / "js")

    before = read()
    assert (before.python, set(before.modules)) == (None, {"js/engine.js", "fees.toml", "bin"})
    repo.write({"js/engine.js": b"a\r\nb\r\n", "bin": b"\0\r"})
    assert repo.changes(before, read()) == [("changed", "bin", None)]
    assert repo.reader().of_command(["node", "-e", "1"], repo.root) is None


@pytest.mark.parametrize("words", [["tool/__main__.py"], ["-m", "tool"]])
def test_a_command_in_python_has_its_imports_too(repo, words):
    repo.write({"tool/__main__.py": "import rules, numpy", "rules.py": ""})
    code = repo.reader().of_command(["python", *words], repo.root)
    assert (set(code.modules), code.packages) == ({"tool/__main__.py", "rules.py"}, {})


def test_importing_the_package_is_light():
    script = (
        "import sys, pytest_wickra.code\n"
        "assert not {'numpy', 'packaging', 'importlib.metadata', 'pytest'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
