import datetime as dt
from decimal import Decimal

import pandas as pd
import polars as pl
import pytest

from pytest_wickra import WickraError, canonicalize

NANOS = pl.Series([1, None], dtype=pl.Int64)
FIRST = "1970-01-01T00:00:00.000000001"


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
