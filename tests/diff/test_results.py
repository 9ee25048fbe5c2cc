"""Reports, frozen files and tables as sides, and the four formats."""

import json
import os
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from pytest_wickra import WickraError, canonicalize, diff

ROOT = Path(__file__).parents[2]
DAYS = pd.date_range("2024-01-01", periods=30)


def result(cost=0.0, rows=30):
    days = pd.date_range("2024-01-01", periods=rows)
    equity = pd.Series(1000 + np.arange(rows) / 3 - cost * (np.arange(rows) >= 10), days)
    fills = pd.DataFrame({"time": days[[2, 10]], "qty": [5, -5], "price": [10.0, 12 - cost / 5]})
    return {"sharpe": 1.5 - cost / 10, "equity": equity, "fills": fills}


def test_two_results_in_python():
    assert diff(result(), result()).same
    assert diff(1.0, 1.0 + 1e-15).same
    assert not diff(5.18e-9, 5.19e-9).same
    assert not diff({"a": np.inf}, {"a": np.nan}).same
    assert not diff({"a": 1}, {"a": 1, "b": 2}).same
    found = diff(result(), result(cost=1))
    assert str(found).startswith("Different: sharpe 1.5 → 1.4 (-6.67%), from 2024-01-11 on")
    assert found.to_dict()["gap"]["price"] == pytest.approx(-1)
    assert all(tag in found._repr_html_() for tag in ("<table", "<polyline", "@scope"))
    with pytest.raises(TypeError, match=r"\.same"):
        bool(found)
    with pytest.raises(WickraError, match="B: the result is None"):
        diff(1, None)


def test_frames_of_fills_count_with_their_other_columns():
    fills = result()["fills"].assign(reason=["signal", "stop"])
    assert diff(fills, fills[::-1]).same
    found = diff(fills, fills.assign(reason=["stop", "signal"]))
    assert not found.same
    assert "other columns differ" in str(found)
    assert "reason" in str(found)
    assert "are not compared: 'reason'" in str(diff(fills, fills.drop(columns="reason")))


@pytest.mark.parametrize(("rows", "freeze"), [(30, "full"), (6000, "full"), (6000, "compact")])
def test_a_frozen_file(project, desk, monkeypatch, rows, freeze):
    monkeypatch.chdir(project.path)
    test = "def test_{0}(wickra): wickra.verify(pd.read_pickle('{0}'), freeze={1!r})\n"
    for name, cost in (("a", 0), ("b", 1)):
        pd.to_pickle(result(cost, rows), name)
    project.write(
        "test_it.py", "import pandas as pd\n" + "".join(test.format(n, freeze) for n in "ab")
    )
    assert project.bless().ret == 0
    a, b = "test_it.frozen/test_a.json", "test_it.frozen/test_b.json"
    assert diff(a, result(0, rows)).same
    assert diff(result(0, rows), a).same
    assert not diff(a, result(1e-6, rows) | {"sharpe": 1.5}).same
    assert "sharpe 1.5 → 1.4" in desk.run(a, b, code=1)
    for path in project.path.glob("*.frozen/*.parquet"):
        path.unlink()
        assert "is missing" in desk.run(a, b, code=2)


def test_a_case_of_a_suite_against_a_report_in_json(desk):
    suite = ROOT / "cases" / "suite.json"
    case = json.loads(suite.read_bytes())["cases"][0]
    assert "pick a case of" in desk.run(suite, suite, code=2)
    report = case["expected"]
    report["fees_paid"] += 1e-10
    desk.run(f"{suite}::{case['id']}", desk.write("report.json", report), code=0)
    report["trades"][0]["exit_price"] += 1
    found = desk.json(f"{suite}::{case['id']}", desk.write("report.json", report))
    assert found["trades"]["differing"] == 1


def test_a_suite_needs_no_name_and_only_it_has_cases_to_pick(desk):
    case = {"id": "a", "strategy": {}, "dataset_ref": "a.csv", "expected": {"pnl": 1}}
    suite = desk.write("suite.json", {"cases": [case | {"expected_hash": "0" * 64}]})
    report = desk.write("report.json", {"pnl": 1})
    desk.run(f"{suite}::a", report, code=0)
    assert "has no case 'b'" in desk.run(f"{suite}::b", report, code=2)
    assert "parts to pick with ::" in desk.run(suite, f"{report}::a", code=2)


@pytest.mark.parametrize("start", ["", "{\n", "time,equity\n"])
def test_a_merge_conflict_is_named(desk, start):
    file = desk.write("merged", f"{start}<<<<<<< ours\n1\n=======\n2\n>>>>>>> theirs\n")
    assert "merged: has an unresolved merge conflict" in desk.run(file, file, code=2)


def test_a_report_in_json_against_its_frames(desk):
    desk.write(
        "a.json", canonicalize({"equity": pd.Series(np.arange(30.0), DAYS), "n": 3}).decode()
    )
    assert diff("a.json", {"equity": pd.Series(np.arange(30.0), DAYS), "n": 3}).same


@pytest.mark.filterwarnings("ignore:The default formatting")
@pytest.mark.parametrize("save", ["to_csv", "to_parquet", "to_excel", "to_json"])
def test_a_table_of_equity_or_of_fills(desk, save):
    name = "b.xlsx" if save == "to_excel" else "b.data"
    getattr(result()["equity"].round(4).to_frame("NAV"), save)(name)
    assert diff(result()["equity"].round(4), name).same
    found = diff(result(cost=1), name)
    assert "Only the equity is compared" in str(found)
    assert str(found).startswith("Different: final_equity 1008.67 → 1009.67")
    getattr(result()["fills"], save)(name)
    assert diff(result(), name).same
    assert diff(result(cost=1), name).to_dict()["gap"]["total"] == pytest.approx(1)


def test_tables_with_the_same_columns_are_compared_in_all(desk):
    desk.write("a.csv", "date,equity,cash\n2024-01-01,100,50\n2024-01-02,101,50\n")
    desk.write("b.csv", "date,equity,cash\n2024-01-01,100,50\n2024-01-02,101,51\n")
    assert "cash" in desk.run("a.csv", "b.csv", code=1)
    desk.write("b.csv", "date,equity,cash,n\n2024-01-01,100,50,1\n2024-01-02,101,51,1\n")
    assert "are not compared: 'n'" in desk.run("a.csv", "b.csv", code=1)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "b.txt: the file is empty"),
        ("Dear reader,\nthis is a letter.\n", "b.txt"),
        ('{"sharpe": 1', "b.txt: line 1, column 13: the JSON is truncated"),
        ("<html>", "an HTML page"),
        ("SQLite format 3\0 and no more", "b.txt"),
        ("date,equity\n2024-01-01,100\n2024-01-02,101\n", "a.csv has fills, and b.txt has equity"),
    ],
)
def test_a_file_that_is_no_such_result(desk, content, cause):
    result()["fills"].to_csv("a.csv")
    assert cause in desk.run("a.csv", desk.write("b.txt", content), code=2)


def test_bad_arguments(desk):
    result()["fills"].to_csv("a.csv")
    with pytest.raises(FileNotFoundError) as missing:  # Each system has its own words for it.
        os.stat("nowhere.csv")
    assert f"nowhere.csv: {missing.value.strerror}" in desk.run("a.csv", "nowhere.csv", code=2)
    for flag, cause in [
        ("--within=90", "such as 500ms, 90s"),
        ("--timezone=Mars", "'Mars' is neither"),
        ("--columns=price", "ROLE=NAME"),
        ("--columns=prize=price", "did you mean 'price'"),
        ("--columns=price=px", "names 'px', which is no column"),
    ]:
        assert cause in desk.run("a.csv", "a.csv", flag, code=2)


def test_text_from_a_file_stays_text(desk):
    name = "<script>x</script>|@all\x1b[2J"
    result()["fills"].assign(symbol=name).to_csv("a.csv")
    result(1)["fills"].assign(symbol=name).to_csv("b.csv")
    assert "\x1b" not in desk.run("a.csv", "b.csv", code=1)
    page = desk.run("a.csv", "b.csv", "--format=html", code=1)
    assert "&lt;script&gt;" in page
    assert "<script" not in page
    markdown = desk.run("a.csv", "b.csv", "--format=markdown", code=1)
    assert r"| `<script>x</script>\|@all\x1b[2J` | 2 |" in markdown
    assert "<" not in re.sub("`.*?`", "", markdown)


def test_two_reports_are_compared_whole_under_any_keys(desk):
    one = result()
    assert not diff(one, {"Sharpe": 9, "equity_curve": one["equity"]}).same
    assert not diff(one, {"Sharpe": 9, "transactions": one["fills"]}).same
    rows = [{"time": "2024-01-02", "qty": -1, "price": 2.0}]
    desk.write("a.json", {"sharpe": 1, "executions": rows})
    assert not diff("a.json", desk.write("b.json", {"sharpe": 2, "executions": rows})).same
    assert diff("a.json", {"sharpe": 1, "executions": rows}).same
    assert not diff(desk.write("a.json", [1, 2]), desk.write("b.json", [1, 3])).same


def test_all_that_two_tables_of_fills_share_counts():
    bars = pd.DataFrame({"price": 10.0, "size": [0, -1], "equity": [100.0, 101]}, DAYS[:2])
    assert diff(bars, bars.assign(more=1)).same
    assert not diff(bars, bars.assign(equity=[150.0, 101])).same
    assert not diff(bars, bars.assign(equity=[100.0, 150], more=1)).same


def test_frames_that_only_look_like_fills_are_compared_as_they_are():
    numbered = pd.DataFrame({"time": [3, 7], "qty": [1, -1], "price": 10.0})
    assert diff(numbered, numbered).same
    assert "time 7 → 8" in str(diff(numbered, numbered.assign(time=[3, 8])))


@pytest.mark.parametrize("save", ["to_csv", "to_parquet"])
@pytest.mark.parametrize("part", ["fills", "equity"])
def test_a_frame_is_the_same_as_its_file(desk, part, save):
    frame = pd.DataFrame(result()[part]).assign(held=pd.Timedelta("2D"), won=True, tag="x", n=1.5)
    frame = frame.rename(columns={0: "equity"}).assign(signal_at=pd.Timestamp("2024-01-01 09:00"))
    getattr(frame, save)("b.data")
    assert diff(frame, "b.data").same, diff(frame, "b.data")
    assert not diff(frame.assign(tag="y"), "b.data").same
    assert not diff(frame, frame.assign(held=pd.Timedelta("3D"))).same


def test_returns_are_not_taken_for_equity():
    with pytest.raises(WickraError, match="nothing to compare"):
        diff(result(), result()["equity"].pct_change().rename("returns"))


def test_files_of_release_0_2_against_todays_form_of_their_results():
    folder = ROOT / "tests" / "released" / "0.2.0" / "test_pair.frozen"
    days = pd.date_range("2024-03-29", periods=4, tz="Europe/Berlin")
    frame = pd.DataFrame({"close": [1.5, None, 2.5, 2.0], "lots": [1, 2, 3, 4]}, days)
    (curve,) = folder.glob("test_verify.Curve*")
    for file, result in ((curve, frame["close"].cumsum()), (folder / "test_verify.json", frame)):
        assert diff(file, result).same, diff(file, result)
        assert diff(result, file).same
        assert not diff(file, result + 1).same
        assert not diff(file, result.shift(freq="1h")).same
