"""Fills and positions, in each form that a report may give them."""

import numpy as np
import pytest

from pytest_wickra.checks.series import numbers_by_bar
from pytest_wickra.report.timeline import Timeline
from pytest_wickra.report.view import ReportView

DAYS = ["2024-01-01", "2024-01-02", "2024-01-03"]
TIMES = np.array(DAYS, "M8[s]").astype(np.int64)


def test_a_fill_is_signed_by_its_side_or_else_by_its_size():
    sides = [{"side": "SELL", "qty": 2}, {"qty": -3}, {"side": "cover", "qty": 4}]
    rows = [{"time": day, "price": 5} | side for day, side in zip(DAYS, sides, strict=True)]
    fills = ReportView({"fills": rows}, TIMES).fills
    np.testing.assert_array_equal(fills.qty, [-2, -3, np.nan])
    assert (fills.bar.tolist(), fills.label(1)) == ([0, 1, 2], "fills[1]")


def test_trades_give_their_entries_and_exits_as_fills():
    entry = {"ticker": "A", "qty": 2, "side": "short", "entry_time": DAYS[0], "entry_price": 5}
    trades = [entry | {"exit_time": DAYS[2], "exit_price": 4}, entry | {"exit_time": None}]
    fills = ReportView({"trades": trades}, TIMES).fills
    assert (fills.qty.tolist(), fills.price.tolist()) == ([-2, 2, -2], [5, 4, 5])
    assert (fills.time, fills.instrument) == (TIMES[[0, 2, 0]].tolist(), ["A"] * 3)
    assert fills.label(1) == "the exit of trades[0]"


@pytest.mark.parametrize(
    ("stated", "expected"),
    [
        ([0, 1, 2], {"": [0, 1, 2]}),
        ({DAYS[1]: 1}, {"": [np.nan, 1, np.nan]}),
        ({"A": [0, 1, 2]}, {"A": [0, 1, 2]}),
        ([[0, 3], [1, 4], [2, 5]], {"0": [0, 1, 2], "1": [3, 4, 5]}),
        ([{"time": day, "A": 1, "B": 2} for day in DAYS], {"A": [1, 1, 1], "B": [2, 2, 2]}),
        ([{"time": day, "bar": 0, "DT": 1} for day in DAYS], {"DT": [1, 1, 1]}),
        (
            [{"date": day, "ticker": "A", "qty": 1, "entry_date": DAYS[0]} for day in DAYS],
            {"A": [1, 1, 1]},
        ),
        (
            [
                {"date": DAYS[0], "ticker": "A", "qty": 1},
                {"date": DAYS[1], "ticker": "B", "qty": 2},
            ],
            {"A": [1, 0, np.nan], "B": [0, 2, np.nan]},
        ),
    ],
)
def test_positions_are_placed_on_the_bars(stated, expected):
    np.testing.assert_equal(numbers_by_bar(stated, Timeline(TIMES)), expected)


@pytest.mark.parametrize("stated", [3, [], {}, [1, 2], {"A": 1}, ["a", "b", "c"], [{"qty": 1}]])
def test_anything_else_is_no_positions(stated):
    assert numbers_by_bar(stated, Timeline(TIMES)) == {}
