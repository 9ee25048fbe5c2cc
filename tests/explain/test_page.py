"""The page's opening table, its axes and its marks."""

import html
import re

import pytest

from pytest_wickra.explain import page
from pytest_wickra.outcome import Outcome, Verdict
from pytest_wickra.report.diff import Diff
from pytest_wickra.report.diff.trades import TradeChange, TradeDiff

START, HOUR, DAY = 1_704_067_200, 3600, 86_400  # 2024-01-01


def page_of(project, *flags):
    project.run("--wickra-html=page.html", *flags)
    return (project.path / "page.html").read_text(encoding="utf-8")


def text(markup):
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", markup)).split())


def table(markup):
    rows = re.findall("<tr.*?</tr>", re.search("<nav>.*</nav>", markup, re.S)[0], re.S)
    return [list(map(text, re.findall(r"<t[hd]\b.*?</t[hd]>", row, re.S))) for row in rows]


def labels(markup, svg):
    start = markup.index(f'<svg class="{svg}')
    return re.findall(
        ">([^<]*)</text>", re.search("(<text.*?</text>)+\n?</?svg", markup[start:])[0]
    )


def changed(project, **pairs):
    """The page for cases whose reports go from the first of a pair to the second."""

    def use(side):
        project.use_engine(
            f"return { ({key: pair[side] for key, pair in pairs.items()}) }[strategy['n']]"
        )

    use(0)
    project.freeze(*(project.case(key, strategy={"n": key}) for key in pairs))
    use(1)
    return page_of(project)


def test_a_grid_shares_its_columns_and_each_row_links_to_its_case(project):
    project.freeze(*map(project.case, ["a", "b", "green"]))
    project.set_fee("a")
    project.edit(lambda case: case["strategy"]["indicators"]["slow"].update(params=[60]), "b")
    markup = page_of(project)
    heading, a, b = table(markup)
    assert heading == ["case", "return_pct", "sharpe", "max_drawdown", "num_trades"]
    assert a[0] == "a failed the same trades with other accounting"
    assert a[4] == "7 → 7 trades listed"
    assert all(re.fullmatch(r"\S+ → \S+ [-+].*%", cell) for cell in a[1:4] + b[1:])
    links = re.findall('href="#(case-.)">(.)<', markup)
    assert links == re.findall('<section id="(.*)">\n.*\n<h2>(.)', markup)
    assert len(links) == 2
    assert table(page_of(project, "--wickra-bless"))[2] == ["b blessed other trades", *b[1:]]


def test_columns_go_by_meaning_and_then_by_how_many_cases_moved(project):
    def report(n, **metrics):
        return {"metrics": metrics, "rows": [{"pnl": n}], "by_day": {"2024-01-01": n}}

    def first(n):
        return report(n, **{"Return [%]": n, "pnl": n * n, "Max. Drawdown [%]": -n, "<b>": n})

    def second(n):
        return report(n, **{"a": n, "b": n, "NetProfit": n, "Max. Drawdown [%]": -1, "<b>": n})

    markup = changed(
        project,
        x=(first(1), first(2)),
        y=(second(4), second(3)),
        z=(report(1), {**report(1), "rows": [{"pnl": 2}]}),
    )
    up, down = "1 → 2 +100.00%", "4 → 3 -25.00%"
    assert table(markup) == [
        ["case", "Return [%]", "Max. Drawdown [%]", "<b>", "a"],
        ["x failed other values", up, "-1 → -2 -100.00%", up, "·"],
        ["y failed other values", "4 → 3 NetProfit -25.00%", "·", down, down],
        ["z failed other values; rows[0].pnl 1 → 2 (+100.00%)"],
    ]
    assert "<b>" not in markup


def test_drafts_errors_and_failed_checks_are_rows(project):
    project.use_engine("import time\nreturn {'now': time.perf_counter_ns()}")
    project.write_suite(project.case("new"), project.case("lost", dataset_ref="none.csv"))
    rows = [row[0] for row in table(page_of(project, "--wickra-check=repeat"))]
    for start in ("new draft a draft", "lost error could not run", "new[repeat] failed"):
        assert any(row.startswith(start) for row in rows), rows


@pytest.mark.parametrize(
    ("first", "span", "unit", "expected"),
    [
        (START, 3 * HOUR, 1, ["00:00", "00:30", "01:00", "01:30", "02:00", "02:30", "03:00"]),
        (START + 1, 4 * DAY, 10**9, [f"2024-01-0{day}" for day in (2, 3, 4, 5)]),
        (START + DAY, 300 * DAY, 1, ["2024-03", "2024-05", "2024-07", "2024-09"]),
        (-START, 1500 * DAY, 1, ["1917", "1918", "1919", "1920"]),
        (1, 99, 1, ["20", "40", "60", "80", "100"]),
    ],
)
def test_ticks_are_at_round_times_and_values(project, first, span, unit, expected):
    rows = [f"{time * unit},1,1,1,1,1" for time in (first, first + span)]
    project.write("datasets/waves.csv", "\n".join(["time,open,high,low,close,volume", *rows, ""]))
    project.use_engine("return {'equity': [0.07, 0.52]}")
    project.write_suite()
    markup = page_of(project)
    assert labels(markup, "times") == expected
    assert labels(markup, "plot") == ["0.1", "0.2", "0.3", "0.4", "0.5"]


def test_differing_trades_are_marked_from_entry_to_exit(project):
    def report(*trades):
        rows = [dict(zip(("entry_bar", "exit_bar", "pnl"), t, strict=True)) for t in trades]
        return {"equity": [1] * 101, "trades": rows}

    project.write_candles("waves.csv", project.waves(101))
    old = report((1, 2, 0), (10, 15, 0), (30, 35, 0), (50, 55, 0))
    new = report((1, 2, 0), (30, 40, 0), (50, 55, 1), (70, 75, 0))
    markup = changed(project, one=(old, new))
    assert re.findall(r'"Trades (\w+)".*\n.*d="M(\d+) [^H]*H(\d+)"', markup) == [
        ("added", "700", "750"),
        ("removed", "100", "150"),
        ("retimed", "300", "400"),
        ("changed", "500", "550"),
    ]


def test_hundreds_of_cases_all_have_a_row_and_share_the_rows_for_trades():
    trades = TradeDiff(0, 200, 0, 200, [TradeChange(1, "added", "", [])] * 200, True, True)
    common = {"suite": "suite.json", "engine": "own"}
    reds = [
        Outcome(**common, id=str(n), status="failed", diff=Diff(trades=trades)) for n in range(500)
    ]
    skipped = Outcome(**common, id="later", status="skipped", problems=["no data yet"])
    markup = page.render(Verdict([*reds, skipped]), is_bless=False).decode()
    assert len(table(markup)) == 1 + 500
    assert markup.count(">added</td>") == 5000
    assert markup.count("200 with differences, of which the first 10 are listed") == 500
    assert "<td>skipped: no data yet</td>" in markup


def test_a_case_that_was_to_fail_is_not_said_to_have_nothing_to_compare(project):
    project.freeze()
    project.edit(lambda case: case.update(xfail="a known fault"))
    shown = text(page_of(project))
    assert "it reproduces, though" in shown
    assert "nothing to compare" not in shown


def test_a_draft_is_frozen_and_not_accepted(project):
    project.write_suite()
    assert "To freeze it pytest cases/suite.json::one" in text(page_of(project))
