"""A case's `data`."""

import json
import sys

import pytest

from pytest_wickra import WickraError, run_suite

BOTH_STORAGES = pytest.mark.parametrize("storage", ["inline", "files"])


def received(project, expression, **case):
    """What the expression gives inside an engine."""
    engine = f"def engine(strategy, candles, capital, data): return {{'n': 1, 'it': {expression}}}"
    project.write("portfolio.py", engine)
    project.write_suite(project.panel_case(**case))
    [result] = run_suite(project.suite).results
    return result.error or result.recomputed["it"]


def test_tables_come_by_name_in_the_cases_order(panel):
    data = {"y": "waves.csv", "x": "prices.csv"}
    got = received(panel, "[candles, list(data), data['x'].columns, len(data['y'])]", data=data)
    assert got == [None, ["y", "x"], ["AAA", "BBB", "CCC"], 200]


def test_candles_and_tables_come_together(panel):
    assert received(panel, "[len(candles), list(data)]", dataset_ref="waves.csv") == [
        200,
        ["prices"],
    ]


def test_a_pattern_names_files_by_their_stems(panel):
    for name in ("b.csv", "BRK.B.csv", ".hidden.csv", "~$b.csv", "c.CSV", "deep/d.csv"):
        panel.write_panel(name=f"s[1]/{name}")
    assert received(panel, "list(data)", data="s[1]/*.csv") == ["BRK.B", "b"]
    assert received(panel, "list(data)", data="s[1]/**/*.csv") == ["BRK.B", "b", "d"]
    assert received(panel, "list(data)", data="prices.csv") == ["prices"]


@pytest.mark.parametrize(
    ("data", "error"),
    [
        ("../*.ini", "leads outside the data root"),
        ({"x": "../pytest.ini"}, "leads outside the data root"),
        ("none/*.csv", "fits 'none/*.csv'"),
        ({"x": "price.csv"}, "did you mean 'prices.csv'"),
        ("prices.*", "prices.csv and prices.txt would both be the table 'prices'"),
    ],
)
def test_files_that_cannot_be_given(panel, data, error):
    panel.write_panel(name="prices.txt")
    assert error in received(panel, "0", data=data)


def test_a_pattern_follows_no_link_out_of_the_data_root(panel, symlink):
    panel.write_panel(name="../outside/a.csv")
    symlink(panel.path / "datasets/linked", panel.path / "outside")
    assert "leads outside the data root" in received(panel, "0", data="linked/*.csv")


@pytest.mark.parametrize("data", [{}, [], "", "a\0", {"a": 1}, {"": "a.csv"}, {"a": "\0"}, None])
def test_bad_data(panel, data):
    panel.write_suite(panel.panel_case(data=data))
    with pytest.raises(WickraError, match=r'suite.json:\d+: "data" must be like'):
        run_suite(panel.suite)


def test_reading_options_go_by_pattern_or_by_file(panel):
    for name in "ab":
        panel.write(f"datasets/s/{name}.csv", "date,x\n01/02/2006,1\n")
    options = {"s/*.csv": {"date_order": "dmy"}, "s/b.csv": {"date_order": "mdy"}}
    panel.write(
        "portfolio.py",
        "def engine(*_, data): return {'n': 1} | {k: str(t.time[0])[:10] for k, t in data.items()}",
    )
    panel.freeze(panel.panel_case(data="s/*.csv"), datasets=options)
    assert panel.cases()["one"]["expected"] == {"a": "2006-02-01", "b": "2006-01-02", "n": 1}


def test_a_command_gets_the_columns(panel):
    panel.write("datasets/t.csv", "time,px,venue\n2006-01-01T00:00:00.25Z,,x\n2006-01-02,2,y\n")
    panel.write(
        "echo.py",
        "import json, sys\nfor request in map(json.loads, sys.stdin):\n"
        "    print(json.dumps({'id': request['id'], 'report': request}), flush=True)",
    )
    panel.write_suite(panel.panel_case(data={"t": "t.csv"}))
    [result] = run_suite(panel.suite, engine=f'cmd:"{sys.executable}" echo.py').results
    times = [1136073600_250_000_000, 1136160000_000_000_000]
    assert result.recomputed["candles"] is None
    assert result.recomputed["data"] == {"t": {"time": times, "px": [None, 2], "venue": ["x", "y"]}}


def test_the_built_in_engine_refuses_tables(panel):
    panel.write_suite(panel.case(data={"hedge": "prices.csv"}))
    assert "not the table 'hedge'" in run_suite(panel.suite, engine="wickra").results[0].error


@BOTH_STORAGES
def test_a_revision_names_the_table_the_column_and_the_dates(panel, storage):
    panel.freeze(panel.panel_case(), storage=storage)
    panel.write_panel(revise=(41, "BBB"))
    panel.failure().fnmatch_lines(
        [
            "the data of prices differs from what the case was frozen on",
            "  data      changed: prices (prices.csv), column BBB; "
            "within rows 40-43 (2006-02-10 to 2006-02-13)",
            "First divergence: bar 41, 2006-02-11: *",
        ]
    )


@pytest.mark.parametrize(
    ("change", "sentence"),
    [
        ({"tickers": ("AAA", "BBB", "CCC", "DDD")}, "column DDD added"),
        ({"tickers": ("AAA", "BBB")}, "column CCC gone"),
        ({"start": 8}, "60 → 52 rows; rows gone from 2006-01-01 to 2006-01-08"),
        (
            {"days": 61, "revise": (0, "AAA")},
            "60 → 61 rows; column AAA; within rows 0-3 *; added *",
        ),
    ],
)
def test_other_changes_to_a_table(panel, change, sentence):
    panel.freeze(panel.panel_case())
    panel.write_panel(**change)
    panel.failure().fnmatch_lines([f"  data      changed: prices (prices.csv), {sentence}"])


def test_a_table_that_the_report_ignores_is_locked_too(panel):
    for name in ("a", "b"):
        panel.write_panel(name=f"s/{name}.csv")
    panel.freeze(panel.panel_case(data="s/*.csv"))
    panel.write_panel(name="s/c.csv")
    (panel.path / "datasets/s/b.csv").unlink()
    panel.failure().fnmatch_lines(
        ["one: the report is the same, but the data of c, b *", "*c (s/c.csv), new", "*b (*), gone"]
    )


def test_another_order_of_tables_is_not_called_unchanged(panel):
    panel.write_panel(name="other.csv", days=30)
    panel.freeze(panel.panel_case(data={"a": "prices.csv", "b": "other.csv"}))
    panel.edit(lambda case: case.update(data={"b": "other.csv", "a": "prices.csv"}))
    panel.failure().fnmatch_lines(["Since the bless", "*the tables are given in another order"])


def test_trades_are_matched_per_instrument(panel):
    panel.freeze(panel.panel_case())
    panel.write_panel(revise=(59, "CCC"))
    panel.failure().fnmatch_lines(["Trades: all 3 trades have *", "  trade 3 (long CCC, *): pnl *"])


def test_tables_are_pinned(panel):
    panel.write("datasets/MANIFEST.json", "{}")
    panel.freeze(panel.panel_case())
    assert list(json.loads((panel.path / "datasets/MANIFEST.json").read_bytes())) == ["prices.csv"]
    prices = panel.path / "datasets/prices.csv"
    prices.write_bytes(prices.read_bytes().replace(b",", b";"))
    panel.failure().fnmatch_lines(
        ["*prices.csv differs from its pin*", "*same values in other bytes*(prices, 60 rows)"]
    )


@pytest.mark.slow
def test_checks_do_not_pass_a_report_of_metrics_alone(panel):
    panel.freeze(panel.panel_case(dataset_ref="waves.csv", limits={"metrics.pnl": {"min": 0}}))
    result = panel.run("--wickra-check=all", "--wickra-fuzz=1")
    result.stdout.fnmatch_lines(
        ["fills: 1 skipped", "fuzz: 1 skipped", "lookahead: 1 skipped", "repeat: 1 passed"]
    )


def test_optional_data_skips_only_where_a_file_is_missing(panel):
    panel.freeze(panel.panel_case(optional_data=True), panel.panel_case("two", data="waves.csv"))
    (panel.path / "datasets/prices.csv").unlink()
    files = panel.files()
    result = panel.run("--wickra-strict")
    result.assert_outcomes(passed=1, skipped=1)
    result.stdout.fnmatch_lines(["1 skipped, 1/2 reproduced"])
    panel.bless().stdout.fnmatch_lines(["1 skipped, 0 blessed, 1 unchanged"])
    assert panel.files() == files
    suite = run_suite(panel.suite)
    assert (bool(suite), suite.passed, suite.failed) == (True, 1, 0)
    assert "'prices.csv' was not found" in suite.results[0].excused
    panel.write("datasets/prices.csv", "<html>")
    assert run_suite(panel.suite).failed == 1
