"""Which installed distributions count."""

import json
import sys
from importlib.machinery import EXTENSION_SUFFIXES

import pytest
from msgspec.structs import replace

from pytest_wickra.code import code_causes

SITE = ".venv/lib/site-packages"


@pytest.fixture
def install(repo):
    sys.path.insert(1, str(repo.root / SITE))

    def install(name, files, requires=(), version="1.0", is_plugin=False, origin=None):
        info = f"{SITE}/{name.replace('-', '_')}-0.dist-info"
        lines = [f"Name: {name}", f"Version: {version}"]
        lines += [f"Requires-Dist: {each}" for each in requires]
        repo.write({f"{SITE}/{file}": text for file, text in files.items()})
        repo.write(
            {
                f"{info}/METADATA": "\n".join(lines),
                f"{info}/RECORD": "".join(f"{file},,\n" for file in files),
                f"{info}/direct_url.json": json.dumps(origin or {}),
                f"{info}/entry_points.txt": "[pytest11]\nx = x" if is_plugin else "",
            }
        )

    return install


def test_what_is_imported_counts_with_what_it_requires(repo, install):
    requires = ["Dep_One>=1", "old; python_version<'3'", "plots; extra=='all'", "absent", "?"]
    install("Fast.TA", {"fta/__init__.py": "def engine(): pass"}, requires)
    install("dep-one", {"one.py": ""}, ["dep-two", "fast-ta"])
    install("native", {f"native{EXTENSION_SUFFIXES[0]}": ""})
    for name in "dep-two", "old", "plots":
        install(name, {})
    repo.write({"adapter.py": "import json, fta\ndef engine():\n import native"})
    repo.write({f"{SITE}/broken-0.dist-info/RECORD": "fta/x.py,,"})
    before = repo.code()
    assert list(before.packages) == ["dep-one", "dep-two", "fast-ta", "native"]
    assert list(before.modules) == ["adapter.py"]
    install("dep-two", {}, version="2.0")
    assert repo.changes(before, repo.code()) == [("changed", "dep-two", None)]
    installed = repo.code("fta")
    assert (list(installed.packages), installed.modules) == (["dep-one", "dep-two", "fast-ta"], {})


def test_plugins_count_only_if_more_than_the_harness_imports_them(repo, install):
    install("pytest-clock", {"clock.py": "def fixture(): pass"}, is_plugin=True)
    install("fake-data", {"fake_data.py": ""}, is_plugin=True)
    repo.write(
        {
            "test_a.py": "import pytest, clock, fake_data\ndef test_a(): pass",
            "adapter.py": "import clock\ndef engine(): pass",
        }
    )
    test = repo.load("test_a")
    code = repo.reader().of_test(test.test_a, [test.clock.fixture])
    assert list(code.packages) == ["fake-data"]
    assert list(repo.code().packages) == ["pytest-clock"]


def test_the_projects_editable_install_is_code_and_anothers_is_a_package(repo, install, tmp_path):
    repo.write({"adapter.py": "import mine, theirs\ndef engine(): pass", "python/mine.py": ""})
    repo.write({"../sibling/theirs.py": ""})
    for name, folder in ("mine", repo.root / "python"), ("theirs", tmp_path / "sibling"):
        install(name, {f"{name}.pth": str(folder)})
        sys.path.append(str(folder))
    code = repo.code()
    assert set(code.modules) == {"adapter.py", "python/mine.py"}
    assert list(code.packages) == ["theirs"]


def test_a_required_extra_counts(repo, install):
    install("signals", {"signals.py": ""}, ["middle[Fast]"])
    install("middle", {}, ["speedy; extra=='fast'", "plots; extra=='plot'"])
    install("speedy", {})
    install("plots", {})
    repo.write({"adapter.py": "import signals\ndef engine(): pass"})
    assert list(repo.code().packages) == ["middle", "signals", "speedy"]


def test_two_builds_of_one_version_are_told_apart(repo, install, tmp_path):
    def build(number):
        repo.write(
            {"../sibling/house/fees.py": f"FEE = {number}", "../sibling/house/__init__.py": ""}
        )
        editable = {"url": sibling.as_uri(), "dir_info": {"editable": True}}
        install("house", {"house.pth": str(sibling)}, origin=editable)
        install("pinned", {"pinned.py": ""}, origin={"vcs_info": {"commit_id": str(number) * 40}})
        return repo.code()

    sibling = tmp_path / "sibling"
    sys.path.append(str(sibling))
    repo.write({"adapter.py": "import house, pinned\ndef engine(): pass"})
    old, new = build(1), build(2)
    assert repo.changes(old, new) == [("changed", "house", None), ("changed", "pinned", None)]
    assert build(1) == old

    released = replace(new, packages={"house": "1.0"}, form=1)
    causes = code_causes(released, None, new, repo.reader(), None)
    assert (causes.changes, [each.name for each in causes.untracked]) == ([], ["house", "pinned"])


def test_the_caller_can_name_a_library(repo):
    repo.write({"adapter.py": "def engine(candles): return candles.close.mean()"})
    assert list(repo.code(imports=["msgspec"]).packages) == ["msgspec"]
