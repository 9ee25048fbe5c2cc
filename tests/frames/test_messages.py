"""A failure about a frame says which columns and rows moved, from when, and by how much."""

import pytest

BOOK = """
    def test_it(wickra):
        weights = wide()
        weights.iloc[100:, 5:] *= 1 + 9 * LATER
        figures = {{"sharpe": 1.41 - 0.01 * LATER, **{{f"x{{n}}": 1.0 + LATER for n in range(9)}}}}
        wickra.verify({{"weights": weights, {figures}}}, freeze={freeze!r})
"""


def message(desk, source, failed=1):
    desk.freeze(source)
    desk.later()
    result = desk.run()
    result.assert_outcomes(failed=failed)
    return result.stdout


@pytest.mark.parametrize("figures", ["**figures", "'stats': pd.Series(figures)"])
def test_a_wide_frame_takes_a_line_and_the_headline_figure_comes_first(desk, figures):
    output = message(desk, BOOK.format(figures=figures, freeze="full"))
    output.fnmatch_lines(["*First divergence: 2020-04-10: weights.S5 *"])
    output.fnmatch_lines(["*Moved most*", "*sharpe * 1.41 → 1.4 *"], consecutive=True)
    columns = "35 of 40 columns (S5, S6, S7 and 32 more)"
    output.fnmatch_lines(
        [f"*weights: {columns}, 200 of 300 rows, from 2020-04-10 on, by at most 8.99*"]
    )


def test_without_a_headline_figure_the_final_equity_leads_or_else_the_columns(desk):
    output = message(
        desk,
        """
        def backtest():
            frame = pd.DataFrame({"Position": [0, 1 - LATER, 1, 1, 1, 1]}, DAYS)
            frame["Returns"] = frame["Position"] * PRICES.diff().fillna(0) / 50
            return frame.assign(Cumulative_Returns=frame["Returns"].cumsum())

        def test_frame(wickra): wickra.verify(backtest())
        def test_plain(wickra): wickra.verify(backtest()[["Position", "Returns"]])
        def test_long(wickra): wickra.verify(pd.concat([backtest(), backtest()]))
        def test_series(wickra): wickra.verify({"equity": backtest()["Cumulative_Returns"]})
        """,
        failed=4,
    )
    output.fnmatch_lines(
        [
            "test_frame: final Cumulative_Returns 0.06 → 0.03 (-50.00%), from 2024-01-30 on; *",
            "First divergence: 2024-01-30: Position 1 → 0",
            "  Position on 2024-01-30  *",
            "test_plain: Position, Returns moved, from 2024-01-30 on; *",
            "test_long: Position, Returns, Cumulative_Returns moved, *",
            "  result[[]1].Position  *",
            "test_series: final equity 0.06 → 0.03 (-50.00%), *",
            "First divergence: 2024-01-30: equity 0.03 → 0",
            "  equity on 2024-0?-??  *",
        ]
    )
    output = desk.bless("-k", "test_frame", "--wickra-html=page.html").stdout
    output.fnmatch_lines(["- *test_frame*; final Cumulative_Returns 0.06 → 0.03 *"])
    assert "━ frozen" in (desk.project.path / "page.html").read_text(encoding="utf-8")


def test_several_frames_lead_by_name_and_a_lost_row_goes_by_its_day(desk):
    output = message(
        desk,
        """
        def test_two(wickra): wickra.verify({"book": BOOK + LATER, "signal": PRICES + LATER})
        def test_rows(wickra): wickra.verify(BOOK.rename(columns={"a": "NAV"}).iloc[: 6 - LATER])
        """,
        failed=2,
    )
    output.fnmatch_lines(
        [
            "test_two: book, signal moved, from 2024-01-29 on; *",
            "test_rows: final NAV 53 → 53.5 (+0.94%), *",
            "First divergence: 2024-02-03: the row removed",
        ]
    )


def test_a_compact_case_says_how_large_its_change_is(desk):
    output = message(desk, BOOK.format(figures="**figures", freeze="compact"))
    output.fnmatch_lines(["*First divergence: in the block, 2020-04-06 to 2020-05-07*"])
    output.fnmatch_lines(["*weights: 35 of 40 columns (S5, S6, S7 and 32 more), by at least 8.99*"])


@pytest.mark.parametrize(
    ("old", "new", "line"),
    [
        (
            "pd.Series({'OAK': 2.0, 'ELM': 1.0})",
            "pd.Series({'ELM': 1.0, 'OAK': 2.0})",
            "rows in another order: OAK, ELM → ELM, OAK",
        ),
        ("BOOK", "BOOK[['n', 'a']]", "columns in another order: a, n → n, a"),
        ("BOOK", "BOOK.astype(float)", "n is of another kind: integer → float"),
        ("BOOK", "BOOK.tz_localize('UTC')", "Date has another time zone: none → UTC"),
        ("BOOK", "BOOK.rename_axis(columns='k')", "its columns have another name: none → k"),
        (
            "PRICES",
            "PRICES.mask(PRICES > 53, 55).mask(PRICES == 52)",
            "2 of 6 rows, from 2024-02-01 on, by at most 1.5 where both are finite numbers",
        ),
        ("BOOK", "BOOK.drop(DAYS[1])", "1 row gone: 2024-01-30"),
        (
            "PRICES",
            "PRICES.mask(PRICES > 53, 55)",
            "1 of 6 rows, from 2024-02-02 on, by at most 1.5",
        ),
    ],
)
def test_what_changed_is_named(desk, old, new, line):
    output = message(
        desk, f"def test_it(wickra): wickra.verify({{'x': {new} if LATER else {old}}})"
    )
    assert f"x: {line}" in output.str()


@pytest.mark.parametrize(
    ("times", "shown"),
    [
        ("DAYS + pd.Timedelta('9.5h')", "2024-01-29 09:30"),
        ("TOKYO", "2024-01-29 09:00 Asia/Tokyo"),
        ("UTC.tz_convert('-05:00')", "2024-01-28 19:00 -05:00"),
    ],
)
def test_times_are_shown_in_their_own_zone_or_in_none(desk, times, shown):
    source = f"def test_it(wickra): wickra.verify({{'x': PRICES.set_axis({times}) + LATER}})"
    lines = [f"*First divergence: {shown}: x*", f"*6 of 6 rows, from {shown} on*"]
    message(desk, source).fnmatch_lines(lines)


def test_a_compact_list_says_how_large_its_change_is(desk):
    source = """
        def test_it(wickra):
            x = [*range(39), 39.5 + LATER]
            wickra.verify({"x": x, "rows": [{"pnl": -n} for n in x]}, freeze="compact")
    """
    lines = ["*x.max * 39.5 → 40.5 *", "*rows.pnl.min * -39.5 → -40.5 *"]
    message(desk, source).fnmatch_lines_random(lines)


def test_under_a_tolerance_only_what_exceeds_it_is_told(desk):
    source = """
        def test_it(wickra):
            weights = wide() + LATER / 1000
            weights.iloc[7, 3] += LATER
            wickra.verify({"w": weights}, tolerance={"abs": 0.01})
    """
    message(desk, source).fnmatch_lines(["*w: 1 of 40 columns (S3), 1 of 300 rows, *"])


def test_trades_in_a_frame_are_matched_and_the_page_draws_a_series(desk):
    source = """
        def test_it(wickra):
            trades = pd.DataFrame({"entry_time": DAYS[:3], "exit_time": DAYS[3:]})
            trades = trades.assign(pnl=[1, np.nan, 3])[int(LATER):]
            wickra.verify({"trades": trades, "equity": PRICES + LATER}, data=PRICES)
    """
    message(desk, source).fnmatch_lines(["*Trades: 3 → 2, 2 with the same*", "*trade 1 is gone*"])
    desk.run("--wickra-html=page.html")
    page = (desk.project.path / "page.html").read_text(encoding="utf-8")
    assert "<svg" in page
    assert "6 of 6 rows, from 2024-01-29 on, by at most 1" in page


@pytest.mark.parametrize(("shift", "kind"), [(1, "extended"), (-1, "values")])
def test_appended_rows_extend_a_frame_unless_they_rewrite_its_past(desk, shift, kind):
    desk.freeze(f"""
        def backtest(prices): return {{"signals": prices.cumsum().shift({shift} * 2)}}
        def test_it(wickra): wickra.run(backtest, wide(300 + 9 * LATER))
    """)
    desk.later()
    assert desk.cases()["it"]["kind"] == kind
