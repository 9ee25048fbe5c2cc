"""Each folder here holds files as that release wrote them. They are never edited or reblessed."""

import json
import shutil
from pathlib import Path

import pytest

RELEASES = sorted(path.parent for path in Path(__file__).parent.glob("*/suite.json"))


@pytest.fixture(params=RELEASES, ids=lambda folder: folder.name)
def stored(request, project):
    """A copy of one release's files, and the number of its cases."""
    shutil.copytree(request.param, project.path / "cases")
    return len(project.cases())


def test_they_pass_and_bless_has_nothing_to_change(project, stored):
    files = project.files()
    result = project.run()
    result.assert_outcomes(passed=stored, warnings=0)
    result.stdout.fnmatch_lines(["*= wickra =*", f"{stored}/{stored} reproduced"], consecutive=True)
    assert project.bless().ret == 0
    assert project.files() == files


def test_lock_and_pins_are_still_understood(project, stored):
    for case_id in project.cases():
        project.set_fee(case_id)
    native = project.path / "cases/datasets/native.csv"
    native.write_bytes(native.read_bytes().replace(b"1000.0\n", b"999.0\n", 1))
    project.run("--wickra-json=out.json")
    cases = {case["id"]: case for case in json.loads(Path("out.json").read_bytes())["cases"]}
    assert [case["causes"]["old_strategy_gives"] for case in cases.values()] == ["frozen"] * stored
    assert cases["plain"]["causes"]["data"][0].startswith("within bars 0-3 ")
    assert "native.csv differs from its pin in MANIFEST.json" in cases["plain"]["problems"]
