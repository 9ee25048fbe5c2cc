"""Where `--wickra-why` must not name a cause."""

import shutil

import pytest

from pytest_wickra.why import reruns


def not_proved(desk, *lines):
    output, why = desk.why("-pno:cacheprovider", "-Werror", "--assert=rewrite")
    assert (why["proved"], why["causes"]) == (False, [])
    output.fnmatch_lines(lines)
    return why


def test_an_environment_variable(desk, monkeypatch):
    desk.change("FEE = 2", "import os\nFEE = int(os.environ.get('DESK_FEE', 2))")
    desk.bless()
    desk.refactor()
    monkeypatch.setenv("DESK_FEE", "3")
    first = "Cause not proved, in 2 reruns: with 6 changes undone, it still gives today's result"
    not_proved(desk, first, "*an environment variable*", "Ruled out: 6 other changes")


def test_chance(desk):
    desk.change("FEE = 2", "import random\nFEE = random.random()")
    desk.bless()
    desk.refactor()
    not_proved(desk, "*with nothing undone, a rerun gives another result", "*chance*")


def test_no_git(desk):
    assert desk.project.bless().ret == 0
    desk.change("FEE = 2", "FEE = 3")
    assert not_proved(desk, "*git knows no earlier state*")["reruns"] == 0


def test_appended_rows_need_no_git(project):
    project.freeze()
    project.write_candles("waves.csv", project.waves(220))
    project.run("--wickra-why").stdout.fnmatch_lines(["1 case: caused by new rows in waves.csv"])


def test_a_green_run_starts_nothing(desk, monkeypatch):
    desk.bless()
    desk.refactor()
    monkeypatch.delattr("subprocess.Popen")
    assert desk.project.run("--wickra-why").ret == 0


def test_an_interrupt_leaves_all_as_it_was(desk, monkeypatch, tmp_path):
    def interrupt(*arguments):
        raise KeyboardInterrupt

    desk.bless()
    desk.change("FEE = 2", "FEE = 3")
    files = desk.files()
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    monkeypatch.setattr(reruns, "start_group", interrupt)
    assert desk.project.bless("--wickra-why").ret == pytest.ExitCode.INTERRUPTED
    assert desk.files() == files
    assert not list(tmp_path.glob("wickra-why-*"))


@pytest.mark.slow
def test_a_full_path_is_neither_ruled_out_nor_written_to(desk):
    prices, note = (repr(str(desk.path / name)) for name in ("src/desk/prices.json", "note"))
    desk.change('Path(__file__).with_name("prices.json")', f"Path({prices})")
    writes = f"with suppress(OSError), open({note}, 'a') as note: note.write('run')"
    desk.change("FEE = 2", f"FEE = 2\nfrom contextlib import suppress\n{writes}")
    desk.bless()
    (desk.path / "note").unlink()
    desk.change("5, 3", "6, 3", "src/desk/prices.json")
    why = not_proved(desk, "*src/desk/prices.json is read by its full path*")
    assert why["harmless"] == []
    assert (desk.path / "note").read_text(encoding="utf-8") == "run"


@pytest.mark.slow
def test_a_shallow_clone(desk, monkeypatch, tmp_path):
    desk.bless()
    desk.change("FEE = 2", "FEE = 3")
    desk.commit("Raise the fee")
    desk.git("clone", "--depth=1", desk.path.as_uri(), str(tmp_path / "clone"))
    desk.path = tmp_path / "clone"
    monkeypatch.chdir(desk.path)
    not_proved(desk, "*git has no version of src/desk/features.py*", "*git fetch --unshallow*")


@pytest.mark.slow
def test_no_wheel_and_no_package_that_only_the_record_names(desk, release, tmp_path):
    wheel = release("house", "1.0", "def fee(): return 2")
    release("plots", "1.0", "")
    desk.change("FEE = 2", "import house, plots\nFEE = house.fee()")
    desk.bless()
    wheel.unlink()
    release("house", "2.0", "def fee(): return 3")
    shutil.rmtree(tmp_path / "site-packages/plots-1.0.dist-info")
    not_proved(
        desk,
        "  house 1.0 could not be restored: no wheel could be fetched*",
        "  plots 1.0 could not be restored: it is not installed now*",
    )


@pytest.mark.slow
def test_an_old_state_that_hangs(desk, monkeypatch):
    desk.change("FEE = 2", "import os, time\nFEE = 2\ntime.sleep(float(os.environ['DESK_WAIT']))")
    monkeypatch.setenv("DESK_WAIT", "0")
    desk.bless()
    desk.change("FEE = 2\ntime.sleep(float(os.environ['DESK_WAIT']))", "FEE = 3")
    monkeypatch.setenv("DESK_WAIT", "600")
    monkeypatch.setattr(reruns, "_SPARE_SECONDS", 1)
    not_proved(desk, "*it does not run: it did not end within * s")
