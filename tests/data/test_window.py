import pytest

from pytest_wickra import WickraError, run_suite

FEBRUARY = {"from": "2006-02-01", "to": "2006-02-28"}


def bars_in(project, window, times):
    rows = "".join(f"{time},1,1,1,1,1\n" for time in times)
    project.write("datasets/waves.csv", f"time,open,high,low,close,volume\n{rows}")
    project.use_engine("return {'times': candles.time}")
    project.write_suite(project.case(window=window))
    [result] = run_suite(project.suite).results
    return result.error or result.recomputed["times"]


START, END = 1138752000, 1141171200  # Of February 2006.


@pytest.mark.parametrize("ticks", [1, 1000, 10**9])
def test_a_date_means_its_whole_day_in_any_unit(project, ticks):
    times = [START * ticks - 1, START * ticks, END * ticks - 1, END * ticks]
    assert bars_in(project, FEBRUARY, times) == times[1:3]


@pytest.mark.parametrize(
    ("window", "kept"),
    [
        ({"to": "2006-02-01T00:00:01"}, [0, 1]),
        ({"from": "2006-02-01 00:00:00.5"}, [1, 2]),
        ({"from": "2006-01-31T19:00:02-05:00"}, [2]),
        ({"from": "0001-01-01", "to": "9999-12-31"}, [0, 1, 2]),
    ],
)
def test_either_end_is_optional_and_inside(project, window, kept):
    assert bars_in(project, window, range(START, START + 3)) == [START + each for each in kept]


def test_an_empty_window_says_what_the_file_spans(project):
    error = bars_in(project, {"from": "2007-01-01"}, [START])
    assert (
        error
        == "the window 2007-01-01.. leaves no data: waves.csv has 1 bar, 2006-02-01 to 2006-02-01"
    )


@pytest.mark.parametrize(
    ("window", "error"),
    [
        ({}, 'needs "from", "to" or both'),
        ({"form": "2006-01-01"}, "did you mean 'from'"),
        ({"from": 2006}, "from must be a string"),
        ({"from": "01/02/2006"}, "takes 2006-12-31 or"),
        ({"to": "2006-02-30"}, "impossible time '2006-02-30'"),
        ({"from": "2006-02-02", "to": "2006-02-01"}, "ends before it starts"),
    ],
)
def test_bad_windows(project, window, error):
    project.write_suite(project.case(window=window))
    with pytest.raises(WickraError, match=rf'suite.json:\d+: "window" .*{error}'):
        run_suite(project.suite)


@pytest.mark.parametrize("storage", ["inline", "files"])
def test_what_happens_outside_changes_nothing(panel, storage):
    panel.write("datasets/MANIFEST.json", "{}")
    panel.write_panel(name="s/a.csv")
    panel.freeze(panel.panel_case(window=FEBRUARY, data="s/*.csv"), storage=storage)
    panel.write_panel(name="s/a.csv", days=90, revise=(30, "AAA"))
    panel.write_panel(name="s/listed-later.csv", start=70, days=90)
    files = panel.files()
    panel.run("--wickra-strict").assert_outcomes(passed=1, warnings=0)
    assert panel.bless().ret == 0
    assert panel.files() == files
    panel.write_panel(name="s/a.csv", revise=(31, "AAA"))
    panel.failure().fnmatch_lines(["*changed: a (s/a.csv), column AAA; within rows 0-3 *"])


def test_a_moved_window_is_named(panel):
    panel.freeze(panel.panel_case(window=FEBRUARY))
    panel.edit(lambda case: case["window"].update({"from": "2006-02-09"}))
    panel.failure().fnmatch_lines(["  window    changed: 2006-02-01..* → 2006-02-09..2006-02-28"])


def test_a_later_ticker_or_remark_changes_nothing_that_an_engine_does_not_count(panel):
    engine = "def engine(strategy, *_, data): t = data['prices'].to_pandas(); return {'x': %s}"
    panel.write("portfolio.py", engine % "len(t.columns) if strategy else t['halt'].isna().sum()")
    panel.write("datasets/prices.csv", "date,A,halt\n2006-02-01,1,\n")
    panel.freeze(
        panel.panel_case(window=FEBRUARY), panel.panel_case("b", window=FEBRUARY, strategy={})
    )
    panel.write("datasets/prices.csv", "date,A,NEW,halt\n2006-02-01,1,,\n2007-01-01,2,3,news\n")
    b, counting = run_suite(panel.suite).results
    assert b.reproduced
    assert "changed: prices (prices.csv), column NEW added" in counting.message


def test_renamed_cases_with_one_hash_keep_their_own_records(panel):
    panel.write("portfolio.py", "def engine(*_, data): return {'trades': 0}")
    panel.freeze(panel.panel_case("b", window=FEBRUARY), panel.panel_case("a"))
    for case_id in "ab":
        panel.edit(lambda case: case.update(id=case["id"] * 2), case_id)
    assert run_suite(panel.suite).passed == 2
