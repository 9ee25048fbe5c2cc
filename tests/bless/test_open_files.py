"""Windows refuses to replace or delete a file while another program has it open."""

import sys
from types import SimpleNamespace

import pytest

from pytest_wickra import files

pytestmark = pytest.mark.skipif(sys.platform != "win32", reason="only Windows refuses")


@pytest.fixture
def while_waiting(monkeypatch):
    """Takes what another program does during bless's first pause. Each pause takes a second."""

    def arrange(action):
        pauses = []

        def sleep(_):
            if not pauses:
                action()
            pauses.append(1)

        monkeypatch.setattr(files, "time", SimpleNamespace(sleep=sleep, monotonic=pauses.__len__))

    return arrange


def test_bless_waits_for_the_suite_to_be_closed(project, while_waiting):
    project.write_suite()
    with project.suite.open("rb") as editor:
        while_waiting(editor.close)
        assert project.bless().ret == 0
    project.run("--wickra-strict").assert_outcomes(passed=1)


def test_an_edit_that_is_saved_meanwhile_is_kept(project, while_waiting):
    project.write_suite()
    with project.suite.open("ab") as editor:
        while_waiting(lambda: (editor.write(b"\n\n"), editor.close()))
        project.bless().stdout.fnmatch_lines(["not frozen: *was edited while it was being*"])
    assert project.suite.read_bytes().endswith(b"}\n\n\n")


def test_a_suite_that_stays_open_is_unchanged(project, while_waiting):
    project.write_suite()
    before = project.files()
    while_waiting(lambda: None)
    with project.suite.open("rb"):
        result = project.bless()
    result.stdout.fnmatch_lines(["not frozen: *is unchanged: *(is it open in another program?)"])
    assert (result.ret, project.files()) == (1, before)


def test_prune_waits_too(project, while_waiting):
    project.freeze(project.case(), project.case("gone"), storage="files")
    project.write_suite(storage="files")
    orphan = project.path / "cases/suite.frozen/gone.json"
    with orphan.open("rb") as editor:
        while_waiting(editor.close)
        assert project.run("--wickra-prune").ret == 0
    assert not orphan.exists()
