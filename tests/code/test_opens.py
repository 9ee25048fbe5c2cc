"""Which data files a backtest is seen to read."""

import os
import sqlite3
from contextlib import closing, suppress

import pytest

from pytest_wickra.code import watch_opens


def test_only_the_projects_data_files_count(repo, monkeypatch):
    data = ["a.csv", "data/b.csv", "data/c.bin"]
    others = ["x.py", "__pycache__/x.nbi", ".git/HEAD", "env/pyvenv.cfg", "env/x.csv", "../out.csv"]
    repo.write(dict.fromkeys([*data, *others, "later.csv"], ""))
    monkeypatch.chdir(repo.root)
    with watch_opens(repo.root) as opened:
        for name in ["a.csv", *others]:
            (repo.root / name).read_bytes()
        with open(b"data/../data/b.csv", "r+b"), open(os.open("data/c.bin", os.O_RDONLY), "rb"):
            pass
        for name in "data", "missing.csv", "\0":
            with suppress(OSError, ValueError), open(name, "rb"):
                pass
    (repo.root / "later.csv").read_bytes()
    assert opened == [repo.root / name for name in data]


def test_what_was_first_written_meanwhile_is_no_input(repo):
    repo.write({"old.csv": "", "state.csv": "", "part": ""})
    old, state, moved = (repo.root / name for name in ("old.csv", "state.csv", "moved.csv"))
    with watch_opens(repo.root) as opened:
        old.write_bytes(b"1")
        (repo.root / "part").replace(moved)
        for path in old, moved, state:
            path.read_bytes()
        state.write_bytes(b"1")
    assert opened == [state]


@pytest.mark.parametrize("as_uri", [False, True])
def test_a_database_counts(repo, as_uri):
    repo.write({"my prices.db": ""})
    path = repo.root / "my prices.db"
    name = f"{path.as_uri()}?mode=ro" if as_uri else path
    with watch_opens(repo.root) as opened, closing(sqlite3.connect(name, uri=as_uri)):
        pass
    assert opened == [path]


def test_watches_nest_and_end_on_an_error(repo):
    repo.write({"a.csv": "", "b.csv": ""})
    with watch_opens(repo.root) as outer:
        with suppress(KeyError), watch_opens(repo.root) as inner:
            (repo.root / "a.csv").read_bytes()
            raise KeyError
        (repo.root / "b.csv").read_bytes()
    assert (len(inner), len(outer)) == (1, 2)
