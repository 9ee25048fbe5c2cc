import datetime as dt
from decimal import Decimal

import pandas as pd
import polars as pl
import pytest

from pytest_wickra import WickraError, canonicalize
from pytest_wickra.data.frames import GivenData
from tests.fixture.test_frames import doubled

NANOS = pl.Series([1, None], dtype=pl.Int64)
FIRST = "1970-01-01T00:00:00.000000001"
FIXTURE_TEST = """
import polars as pl

def backtest(bars, delay):
    close, orders = pl.col("close"), pl.col("position").diff().fill_null(0)
    is_rising = (close > close.rolling_mean(5)).shift(delay).fill_null(False)
    bars = bars.with_columns(position=is_rising * 10).with_columns(qty=orders, price="open")
    equity = 50_000 - (pl.col("qty") * pl.col("price")).cum_sum() + pl.col("position") * close
    fills = bars.filter(pl.col("qty") != 0).select("time", "qty", "price")
    return {"equity": bars.select("time", equity=equity), "fills": fills}

def test_it(wickra):
    time = pl.from_epoch("time").dt.replace_time_zone("UTC").dt.convert_time_zone("Asia/Tokyo")
    bars = pl.read_csv("datasets/waves.csv").with_columns(time)
    result = wickra.run(backtest, bars, {"delay": 1}, checks=["ledger", "fills", "lookahead"])
    wickra.verify(result["equity"], data=bars["close"], name="frame")
"""


def test_a_frame_has_the_form_of_its_pandas_twin():
    columns = {"time": [dt.datetime(2024, 1, 2, 3)], "n": [2**60 + 1], "x": [0.5], "side": ["buy"]}
    assert canonicalize(pl.DataFrame(columns)) == canonicalize(pd.DataFrame(columns))


@pytest.mark.parametrize(
    ("value", "plain"),
    [
        (pl.Series([1.5, None, float("nan")]), [1.5, None, None]),
        (pl.Series([dt.date(2024, 1, 2)]), ["2024-01-02"]),
        (pl.Series([Decimal("1.10")]), [1.1]),
        (pl.Series(["a"], dtype=pl.Categorical), ["a"]),
        (NANOS.cast(pl.Datetime("ns")), [FIRST, None]),
        (
            NANOS.cast(pl.Datetime("ns", "UTC")).dt.convert_time_zone("Asia/Tokyo"),
            [f"{FIRST}Z", None],
        ),
        (NANOS.cast(pl.Duration("ns")) * 1_500_000_000, [1.5, None]),
        (
            pl.DataFrame({"t": NANOS.cast(pl.Datetime("ns"))}).to_struct(),
            [{"t": FIRST}, {"t": None}],
        ),
        (pl.Series([{"a": 1}, None]), [{"a": 1}, None]),
        (pl.Series([[1, 2], None]), [[1, 2], None]),
        (pl.DataFrame(), []),
    ],
)
def test_polars_values_have_one_form(value, plain):
    assert canonicalize(value) == canonicalize(plain)


def test_a_lazy_frame_is_refused():
    with pytest.raises(WickraError, match="a is of type LazyFrame"):
        canonicalize({"a": pl.LazyFrame({"x": [1]})})


def test_a_frame_comes_back_as_a_copy_or_with_the_tables_values():
    days = [dt.date(2020, 1, day) for day in (2, 1, 3)]
    frame = pl.DataFrame({"k": list("abc"), "day": days, "a": [1.0, None, 3.0]})
    for value in (frame, frame["a"]):
        given = GivenData(value)
        assert given.rebuilt(None, given.tables).equals(value)
        changed = given.rebuilt(None, {"data": doubled(given.tables["data"])})
        assert (changed if value is not frame else changed["a"]).to_list() == [2, None, 6]


def test_the_fixture_takes_frames_as_data_and_as_results(project):
    project.write("test_it.py", FIXTURE_TEST)
    summary = project.bless().stdout
    for line in ("2 blessed, *", "ledger: 1 passed", "fills: 1 passed", "lookahead: 1 passed"):
        summary.fnmatch_lines([line])
    project.write("test_it.py", FIXTURE_TEST.replace('"delay": 1', '"delay": 0'))
    project.run().stdout.fnmatch_lines(["*delay 1 → 0*", "*the past depends on the future*"])


def test_what_was_frozen_from_pandas_passes_from_polars(project):
    test = """
import datetime as dt, pandas as pd, polars as pl
def test_it(wickra):
    time = dt.datetime(2024, 1, 2, tzinfo=dt.UTC)
    columns = {{"time": [time, None], "x": [0.5, None], "n": [1, 2**60], "side": ["buy", None]}}
    wickra.verify({0}.DataFrame(columns), data={0}.DataFrame(columns))
"""
    project.write("test_it.py", test.format("pd"))
    assert project.bless().ret == 0
    project.write("test_it.py", test.format("pl"))
    project.run().assert_outcomes(passed=1)
