"""Which revisions are compared, and that nothing of a stranger's change runs."""

import json
import sys

import pytest

from pytest_wickra.report.canonical import report_hash


def suite(**pnls):
    cases = [
        {"id": key, "strategy": {}, "dataset_ref": "a.csv", "expected": {"pnl": pnl}}
        | {"expected_hash": report_hash({"pnl": pnl})}
        for key, pnl in pnls.items()
    ]
    return json.dumps({"cases": cases})


@pytest.fixture
def branched(repo):
    repo.write("suite.json", suite(a=1, b=2))
    repo.commit()
    repo.git("branch", "topic")
    repo.write("suite.json", suite(a=5, b=2))
    repo.commit()
    repo.git("checkout", "topic")
    repo.write("suite.json", suite(a=1, b=3))
    repo.commit()
    return repo


def test_revisions(branched):
    branched.write("suite.json", suite(a=1, b=3, c=4))
    assert branched.ids() == {"added": ["c"]}
    assert branched.ids("main") == {"changed": ["a", "b"], "added": ["c"]}
    assert branched.ids("main", "topic") == branched.ids("main..") == {"changed": ["a", "b"]}
    assert branched.ids("main...topic") == {"changed": ["b"]}


def test_a_suite_under_any_name_with_no_lock(repo):
    for pnl in (1, 2):
        repo.commit()
        repo.write("btc.json", suite(a=pnl))
        repo.write("foreign.json", json.dumps({"cases": pnl, "strategy": pnl}))
    assert repo.ids() == {"changed": ["a"]}


def test_a_rule_that_many_cases_lose_takes_one_short_line(repo):
    document = json.loads(suite(**{f"case{n}": n for n in range(100)}))
    for rules in ({}, {"ignore": ["pnl"]}):
        repo.commit()
        repo.write("suite.json", json.dumps({"cases": [c | rules for c in document["cases"]]}))
    assert repo.text().endswith("`suite.json::case19` and 80 more: ignore added: pnl\n")


def test_errors(branched, monkeypatch, tmp_path):
    def error(*args):
        return branched.text(*args, exit_code=2)

    assert error("nowhere") == "Error: unknown revision 'nowhere'\n"
    assert "unknown revision" in error("--", "--output=x")
    assert "one too many" in error("main..topic", "main")
    branched.write("suite.json", "<<<<<<< ours\n")
    assert "in the work tree, suite.json:1: invalid JSON: an unresolved merge conflict" in error()
    branched.write("suite.json", "version https://git-lfs.github.com/spec/v1\n")
    assert "a Git LFS pointer" in error()
    branched.git("checkout", ".")
    branched.write("pytest.ini", "[pytest]\nwickra_check = lookback\n")
    assert "in the work tree, pytest.ini: " in error()

    branched.git("clone", "--depth=1", "--no-single-branch", branched.path.as_uri(), "shallow")
    monkeypatch.chdir("shallow")
    assert "unknown revision 'HEAD~'; this clone is shallow" in error("HEAD~")
    assert "has no merge base; this clone is shallow" in error("origin/main...")
    monkeypatch.setenv("GIT_CEILING_DIRECTORIES", str(tmp_path.parent))
    monkeypatch.setenv("LC_ALL", "C")
    monkeypatch.chdir(tmp_path)
    assert "not a git repository" in error()
    monkeypatch.setenv("PATH", "")
    assert "git cannot be started" in error()


def test_nothing_runs_and_nothing_is_written(branched):
    branched.write("conftest.py", "open('ran', 'w')  # wickra\n")
    branched.write(".gitattributes", "* filter=own diff=own\n")
    for key in ("filter.own.clean", "filter.own.smudge", "diff.own.textconv", "core.fsmonitor"):
        branched.git("config", key, f'"{sys.executable}" conftest.py')
    branched.write("suite.json", suite(a=1, b=4))
    files = {path: path.stat().st_mtime_ns for path in branched.path.rglob("*")}
    assert branched.ids() == branched.ids("main...") == {"changed": ["b"]}
    assert {path: path.stat().st_mtime_ns for path in branched.path.rglob("*")} == files


def test_no_link_leads_outside(branched, symlink, tmp_path):
    branched.write("sub/suite.json", suite(inner=1))
    branched.commit()
    (tmp_path / "suite.json").write_text(suite(outer=7), encoding="utf-8")
    for name, target in (("suite.json", tmp_path / "suite.json"), ("sub", tmp_path)):
        (branched.path / name).rename(branched.path / ".git" / name)
        symlink(branched.path / name, target)
    assert branched.ids() == {"removed": ["inner", "a", "b"]}
    branched.commit()
    assert branched.ids("HEAD~", "HEAD") == {"removed": ["inner", "a", "b"]}


def test_a_sparse_checkout_removes_nothing(branched):
    branched.write("sub/suite.json", suite(inner=1))
    branched.commit()
    branched.git("sparse-checkout", "set", "other")
    assert not (branched.path / "sub").exists()
    assert branched.ids() == {}
