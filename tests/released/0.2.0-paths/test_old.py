"""Paths and keys that release 0.2.0 read otherwise than today's form does."""

import datetime as dt

import pandas as pd
import pytest

DAYS = pd.date_range("2020", periods=3, tz="Asia/Tokyo")
EQUITY = pd.Series([1.5, 2.5, 3.5], DAYS)
MIN = {"min": 0}
CALLS = {
    "cell": (pd.Series({"start": DAYS[0], "eq": EQUITY}), {"limits": {"eq[*]": MIN}}),
    "label": (pd.Series({"result": 1.5, "sharpe": 2.5}), {"limits": {"result": MIN}}),
    "float": ({"p": pd.Series([1.5, 2.5], [0.0, 1.0])}, {"limits": {"p.1.0": MIN}}),
    "date": (
        {"p": pd.DataFrame({dt.date(2020, 1, 2): [1.5]})},
        {"limits": {"p[*].2020-01-02": MIN}},
    ),
    "key": ({"$frame": "x", "held": dt.timedelta(seconds=1.5), "text": "NaN"}, {}),
    "compact": ({"$frame": "x", "rows": [n / 1e7 for n in range(20)]}, {"freeze": "compact"}),
}


@pytest.mark.parametrize("name", CALLS)
def test_old(wickra, name):
    result, rules = CALLS[name]
    wickra.verify(result, **rules)
