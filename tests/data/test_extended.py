"""Rows that were only appended, and `--wickra-bless-only`."""

import json

import pytest

from pytest_wickra import run_suite

ONLY_EXTENDED = "--wickra-bless-only=extended"


@pytest.mark.parametrize("freeze", ["full", "compact"])
def test_appended_candles_are_an_extension(project, freeze):
    project.write("datasets/MANIFEST.json", "{}")
    project.freeze(project.case(freeze=freeze))
    project.write_candles("waves.csv", project.waves(240))
    project.failure().fnmatch_lines(["one: *extended: *", "*200 → 240 bars; added bars 200-239 *"])
    result = project.run(ONLY_EXTENDED)
    result.stdout.fnmatch_lines(["- `*::one`: extended (data extended in waves.csv); *"])
    assert result.ret == 0
    assert run_suite(project.suite)


def test_it_is_one_even_if_the_report_stays(project):
    project.use_engine("return {'first': candles.close[0]}")
    project.freeze()
    project.write_candles("waves.csv", project.waves(201))
    assert project.run(ONLY_EXTENDED).ret == 0
    assert run_suite(project.suite)


def also_revised(panel):
    panel.write_panel(days=90, revise=(3, "AAA"))


def another_strategy(panel):
    panel.edit(lambda case: case["strategy"].update(unused=1))


def another_engine(panel):
    source = (panel.path / "portfolio.py").read_text(encoding="utf-8")
    panel.write("portfolio.py", source.replace('"qty": 1', '"qty": 2'))


def a_second_row_at_the_last_time(panel):
    panel.write_panel()
    path = panel.path / "datasets/prices.csv"
    path.write_bytes(path.read_bytes() + b"2006-03-01,1,1,1\n")


@pytest.mark.parametrize(
    "more", [also_revised, another_strategy, another_engine, a_second_row_at_the_last_time]
)
def test_anything_more_stays_red(panel, more):
    panel.freeze(panel.panel_case())
    panel.write_panel(days=90)
    more(panel)
    files = panel.files()
    result = panel.run(ONLY_EXTENDED)
    result.assert_outcomes(failed=1)
    result.stdout.fnmatch_lines(["not frozen: cases/suite.json::one: *", "0 blessed*1 not frozen"])
    assert ("no longer give the frozen" in result.stdout.str()) == (more is another_engine)
    assert panel.files() == files


def test_drafts_and_green_cases_are_left_alone_unless_named(project):
    project.freeze()
    project.lock.unlink()
    project.write_suite(project.cases()["one"], project.case("new"))
    files = project.files()
    project.run(ONLY_EXTENDED).assert_outcomes(passed=1, failed=1)
    assert project.files() == files
    assert project.run("--wickra-bless-only=extended,draft").ret == 0
    assert list(json.loads(project.lock.read_bytes())["cases"]) == ["new"]


def test_a_new_field_does_not_bring_revised_data_with_it(project):
    project.use_engine("return {'a': 1}")
    project.freeze()
    project.use_engine("return {'a': 1, 'b': 2}")
    project.write_candles("waves.csv", [1, *project.waves(199)])
    assert project.run("--wickra-bless-only=extended,fields").ret == 1
    project.write_candles("waves.csv", project.waves(200))
    assert project.run("--wickra-bless-only=extended,fields").ret == 0


@pytest.mark.parametrize("kinds", ["extend", ""])
def test_an_unknown_kind_is_refused(project, kinds):
    result = project.run(f"--wickra-bless-only={kinds}")
    assert result.ret == 4
    result.stderr.fnmatch_lines([f"*unknown kind '{kinds}'*the kinds are extended, *"])


def test_it_cannot_hide_in_addopts(project):
    project.freeze()
    project.write("pytest.ini", f"[pytest]\naddopts = {ONLY_EXTENDED}\n")
    project.write_candles("waves.csv", project.waves(240))
    assert project.run().ret == 1


@pytest.mark.parametrize(
    ("row", "is_accepted"),
    [("2006-02-01,5", False), ("2006-02-01,0", True), ("2006-03-05,5", True)],
)
def test_a_sparse_table_may_not_rewrite_the_past(panel, row, is_accepted):
    panel.write("portfolio.py", "def engine(*_, data): return {'sum': data['signal']['x'].sum()}")
    panel.write("datasets/signal.csv", "date,x\n2006-01-01,1\n")
    panel.freeze(panel.panel_case(data={"prices": "prices.csv", "signal": "signal.csv"}))
    panel.write("datasets/signal.csv", f"date,x\n2006-01-01,1\n{row}\n")
    panel.write_panel(days=90)
    result = panel.run(ONLY_EXTENDED)
    assert (result.ret == 0) == is_accepted
    assert ("dated within the frozen period" in result.stdout.str()) != is_accepted


def test_without_a_lock_a_pin_still_keeps_revised_data_out(project):
    project.write("datasets/MANIFEST.json", "{}")
    project.use_engine("return {'a': 1}")
    project.freeze()
    project.lock.unlink()
    project.use_engine("return {'a': 1, 'b': 2}")
    project.write_candles("waves.csv", [1, *project.waves(199)])
    assert project.run("--wickra-bless-only=fields").ret == 1
