"""Windows refuses to change a file that another program has open, or that has a long path."""

import errno
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from pytest_wickra.support import files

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


def test_a_path_that_is_too_long_is_named_and_holds_up_no_other(project, monkeypatch):
    def open_short(path, *args, **kwargs):  # Wine has no such limit, and Windows may not.
        if len(str(path)) >= 260:
            raise FileNotFoundError(errno.ENOENT, "No such file or directory")
        return open_any(path, *args, **kwargs)

    open_any = Path.open
    monkeypatch.setattr(Path, "open", open_short)
    project.suite = project.path / "cases".ljust(190 - len(str(project.path)), "_") / "suite.json"
    project.write_suite(project.case("short"), project.case("x" * 80), storage="files")
    result = project.bless()
    result.stdout.fnmatch_lines(["not frozen: *xxx: *Windows allows 259 unless long paths are*"])
    assert [path.name for path in project.suite.parent.glob("suite.frozen/*")] == ["short.json"]
