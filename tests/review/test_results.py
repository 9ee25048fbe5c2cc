"""What a review says of results that were changed, moved or frozen anew."""

import json
import re
import shutil
from itertools import pairwise
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

from pytest_wickra.report.canonical import report_hash
from pytest_wickra.store.frozen_file import file_stem

RELEASED = Path(__file__).parents[1] / "released"
DESK = """
import pandas as pd

def fee(day):
    return 0

def book(days, gain):
    equity = [100 + gain * day - fee(day) for day in range(days)]
    curve = pd.Series(equity, pd.date_range("2020-01-01", periods=days), dtype=float)
    return {"equity": curve, "pnl": equity[-1] - 100}
"""
TESTS = """
import desk

def test_small(wickra):
    wickra.verify(desk.book(41, 1))

def test_large(wickra):
    wickra.verify(desk.book(6001, 1))

def test_compact(wickra):
    wickra.verify(desk.book(101, 1), freeze="compact")
"""


def write_case(repo, case_id, report, params=None):
    fingerprint = {"engine": None, "strategy": params or {}}
    content = {"version": 1, "id": case_id, "metrics": report}
    content |= {"hash": report_hash(report), "provenance": fingerprint}
    repo.write(f"suite.frozen/{file_stem(case_id)}.json", json.dumps(content | {"report": report}))


def test_pandas_tests_in_a_subfolder(repo, monkeypatch):
    repo.write("sub/pytest.ini", "[pytest]\npythonpath = .\n")
    repo.write("sub/desk.py", DESK)
    repo.write("sub/test_desk.py", TESTS)
    repo.bless("sub")
    repo.commit()
    assert "no result changed" in repo.text()
    repo.replace("sub/desk.py", "return 0", "return 10 * (day >= 31)")
    repo.bless("sub")
    monkeypatch.chdir("sub")

    small, compact, large = (found := repo.review())["changed"]
    assert not found["weakened"]
    assert (small["suite"], small["id"]) == ("sub/test_desk.py", "test_small")
    assert small["divergence"]["date"] == large["divergence"]["date"] == "2020-02-01"
    assert compact["divergence"] is None
    text = repo.text()
    assert "**3 cases.** Suspects: code changed in desk.py (fee)\n" in text
    assert "| `sub/test_desk.py::test_small` | 40 → 30 (-25.00%) |" in text
    assert "| `sub/test_desk.py::test_compact` | 100 → 90 (-10.00%) |" in text
    assert 'aria-label="Equity"' in repo.text("--format=html")

    pointer = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'ab' * 32}\nsize 1\n"
    (parquet,) = repo.path.glob("sub/*/*.parquet")
    values = parquet.read_bytes()
    repo.write(parquet, pointer)
    assert "is a Git LFS pointer" in repo.review()["changed"][-1]["notes"][0]
    assert "6000 → 5990" in repo.text()
    repo.write(f".git/lfs/objects/ab/ab/{'ab' * 32}", values)
    assert repo.review() == found
    repo.write(parquet, values[:-9])
    assert repo.weakened() == [
        f"test_large: {parquet.relative_to(repo.path).as_posix()} is damaged"
    ]


@pytest.mark.slow
def test_a_report_of_which_one_parquet_file_is_missing(repo):
    call = "wickra.verify({'a': desk.book(6001, 1), 'b': desk.book(6002, 1)})"
    repo.write("desk.py", DESK)
    repo.write("test_desk.py", f"import desk\ndef test_two(wickra):\n    {call}\n")
    for fee in ("0", "10 * (day == 6001)"):
        repo.commit()
        repo.replace("desk.py", "return 0", f"return {fee}")
        repo.bless()
    next(repo.path.glob("*.frozen/*.parquet")).unlink()
    (changed,) = repo.review()["changed"]
    assert "its Parquet file is missing" in changed["notes"][0]
    assert {move["path"][0] for move in changed["moves"]} == {"b"}
    assert "fields" not in changed


def test_a_suite_with_a_matrix(repo):
    project, matrix = repo.project, {"capital": [1000, 2000]}
    project.freeze(
        project.case(), project.case("old", capital=5), project.case("grid", matrix=matrix)
    )
    repo.commit()
    project.set_fee()
    project.edit(lambda case: case.update(id="new", capital=6), "old")
    project.edit(lambda case: case.update(matrix={"capital": [2000, 3000]}), "grid")
    repo.bless("--wickra-prune")
    assert repo.ids() == {
        "changed": ["one"],
        "added": ["new", "grid[capital=3000]"],
        "removed": ["old", "grid[capital=1000]"],
    }
    (one,) = repo.review()["changed"]
    assert (one["kind"], one["notes"]) == ("accounting", ["costs.taker_bps 5 → 6"])
    assert one["divergence"]["date"].startswith("2023-11-1")


@pytest.mark.slow
def test_a_case_that_is_renamed_and_moved_keeps_its_result(repo):
    repo.project.freeze()
    repo.commit()
    repo.project.edit(lambda case: case.update(id="two"))
    assert repo.ids() == {"same": ["two"]}
    repo.bless()
    assert repo.project.cli("store", "--suite", "cases/suite.json", "--to", "files").returncode == 0
    (repo.path / "cases").rename(repo.path / "moved")
    assert repo.ids() == {"same": ["two"]}
    assert "`moved/suite.json::two`: was cases/suite.json::one\n" in repo.text()


RENAMED = """
import desk

def test_slow(wickra):
    wickra.verify(desk.book(41, 1), params={"days": 41})

def test_fast(wickra):
    wickra.verify(desk.book(36, 2), params={"days": 36})

def test_other(wickra):
    wickra.verify({"count": 1})
"""


@pytest.mark.slow
def test_a_rename_hides_no_move_and_a_lost_record_is_named(repo):
    repo.write("desk.py", DESK)
    repo.write("test_desk.py", RENAMED)
    repo.bless()
    repo.commit()
    repo.replace("desk.py", "return 0", "return 10")
    for old, new in (("slow", "b"), ("fast", "a"), ("other", "new"), ("count", "pnl")):
        repo.replace("test_desk.py", old, new)
    repo.bless("--wickra-prune")
    assert repo.ids() == {
        "changed": ["test_b", "test_a"],
        "added": ["test_new"],
        "removed": ["test_other"],
    }
    assert "| 40 → 30 (-25.00%) |" in repo.text()
    assert repo.review()["changed"][0]["notes"] == ["probably was test_desk.py::test_slow"]

    shutil.rmtree(repo.path / "test_desk.frozen/code")
    (suspect,) = repo.review()["changed"][0]["suspects"]
    assert re.search(r"work tree the record test_desk.frozen/code/\S+ was not committed", suspect)


def test_a_renamed_case_of_a_suite_shows_its_move(repo):
    write_case(repo, "a", {"pnl": 1}, {"fast": 3})
    repo.commit()
    (repo.path / "suite.frozen/a.json").unlink()
    write_case(repo, "b", {"pnl": 2}, {"fast": 4})
    write_case(repo, "c", {"pnl": 3}, {"fast": 3})
    assert repo.ids() == {"changed": ["c"], "added": ["b"]}


def test_a_variant_is_compared_with_the_result_that_it_uses_without_a_file(repo):
    repo.write("test_a.py", "def test_a(wickra):\n    wickra.verify({'pnl': 2.0})\n")
    repo.bless()
    repo.commit()
    repo.replace("test_a.py", "2.0", "1.0")
    repo.bless("--wickra-variant=ci")
    assert repo.ids() == {"changed": ["test_a@ci"]}
    assert "2 → 1 (-50.00%)" in repo.text()
    repo.commit()
    assert repo.ids("HEAD", "HEAD~") == {"changed": ["test_a@ci"]}


def test_every_released_form_is_read_whatever_its_line_ends(repo):
    repo.commit()
    for folder in RELEASED.glob("0.*"):
        shutil.copytree(folder, repo.path / folder.name)
    found = repo.ids()
    assert list(found) == ["added"]
    assert {"Pair@Next", "grid[ratio=0.4,all]", "exact", "test_compact"} < {*found["added"]}
    repo.commit()
    for file in [*repo.path.glob("0.*/**/*.json"), *repo.path.glob("0.*/*.py")]:
        file.write_bytes(b"\xef\xbb\xbf" + file.read_bytes().replace(b"\n", b"\r\n"))
    assert repo.ids() == {}


def test_a_file_counts_under_the_name_by_which_a_run_finds_it(repo):
    write_case(repo, "a", {"pnl": 1})
    repo.commit()
    (repo.path / "suite.frozen/a.json").rename(repo.path / "suite.frozen/kept.json")
    write_case(repo, "b", {"pnl": 2})
    (repo.path / "suite.frozen/b.json").rename(repo.path / "suite.frozen/a.json")
    assert repo.ids() == {"changed": ["a"], "added": ["kept"]}


@pytest.mark.slow
@pytest.mark.parametrize(("name", "unknown"), [("0.2.0", []), ("0.2.0-frames", ["test_compact"])])
def test_an_upgrade_changes_no_result(repo, name, unknown):
    shutil.copytree(RELEASED / name, repo.path, dirs_exist_ok=True)
    repo.commit()
    assert repo.project.run_apart("--wickra-bless").ret == 0
    found = repo.review()
    assert len(found["same"]) > 5
    assert [each["id"] for each in found["changed"]] == unknown
    assert not any(each["moves"] for each in found["changed"])
    assert found["weakened"] == found["added"] == found["removed"] == []


@pytest.mark.parametrize("causes", [1, pytest.param(500, marks=pytest.mark.slow)])
def test_500_cases_fit_a_comment(repo, causes):
    for step in (0, 1):
        repo.commit()
        for n in range(500):
            params = {f"p{n % causes}": step}
            write_case(repo, f"{'x' * 150}{n}", {"sharpe": 1000 + step * (n + 1)}, params)
    text = repo.text()
    shown = [int(number) for number in re.findall(r"x(\d+)` \|", text)]
    assert 60_000 < len(text) <= 65_536
    assert shown == list(range(499, 499 - len(shown), -1))
    assert f"And {500 - len(shown)} more" in text


def test_a_strangers_text_stays_text(repo):
    text = "@all | \\| <b>x</b> [a](http://example.com) www.example.com #1 GH-1 `\n# *x*"
    for step in (1, 2):
        repo.commit()
        write_case(repo, text, {text: step}, {text: step})
        write_case(repo, f"{text}{step}", {"pnl": step})
    tokens = MarkdownIt("commonmark").enable("table").parse(repo.text())
    parts = [part for token in tokens for part in token.children or ()]
    assert {part.type for part in parts} == {"text", "code_inline", "strong_open", "strong_close"}
    assert not re.search("@|#|example|GH-|<", "".join(p.content for p in parts if p.type == "text"))
    cells = [after.content for token, after in pairwise(tokens) if token.type == "td_open"]
    assert "other values" in cells[-1]
    assert "<b>" not in repo.text("--format=html")
