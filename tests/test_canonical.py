import dataclasses
import datetime as dt
import enum
import json
import math
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from blake3 import blake3
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_wickra import WickraError, canonicalize, report_hash

floats = st.one_of(
    st.floats(),
    st.floats(-5e7, 5e7),
    st.floats(-1e-3, 1e-3),
    # Exact halves of the last decimal, and numbers that only look like one.
    st.integers(-(2**30), 2**30).map(lambda n: n / 512),
    st.integers(-(10**15), 10**15).map(lambda n: float(f"{n}5e-9")),
)
scalars = st.none() | st.booleans() | st.integers() | floats | st.text(max_size=5)
values = st.recursive(
    scalars,
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(st.text(max_size=3), inner),
    max_leaves=12,
)


@pytest.mark.parametrize(
    ("value", "text"),
    [
        ({"b": [2, 1], "a": None, "B": True}, '{"B":true,"a":null,"b":[2,1]}'),
        ({"\U0001f600": 1, "\uffff": 2}, '{"\uffff":2,"\U0001f600":1}'),
        ('é"\\/\n\x01\x7f', '"é\\"\\\\/\\n\\u0001\x7f"'),
        (10**30 + 1, "1000000000000000000000000000001"),
        (100.0, "100"),
        (0.1 + 0.2, "0.3"),
        (1e-8, "0.00000001"),
        (-0.0, "0"),
        (-4e-9, "0"),
        (1 / 512, "0.00195312"),
        (3 / 512, "0.00585938"),
        (45035996.273704955, "45035996.27370495"),
        (45035996.273704968, "45035996.27370497"),
        (150521378207.140625, "150521378207.14063"),
        (-150521378207.140625, "-150521378207.14063"),
        (1e8, "100000000"),
        (1.5e24, "1500000000000000000000000"),
        ([math.nan, math.inf, -math.inf], "[null,null,null]"),
    ],
)
def test_the_rules(value, text):
    assert canonicalize(value) == text.encode()
    assert report_hash(value) == blake3(text.encode()).hexdigest()


@given(values)
def test_it_is_idempotent(value):
    assert canonicalize(json.loads(canonicalize(value))) == canonicalize(value)


@given(st.dictionaries(st.text(), values), st.randoms(use_true_random=False))
def test_it_is_blind_to_key_order(members, random):
    shuffled = random.sample(list(members.items()), len(members))
    assert canonicalize(dict(shuffled)) == canonicalize(members)


@settings(max_examples=max(200, settings().max_examples))
@given(
    st.sampled_from(
        [
            floats,
            st.integers(),
            scalars,
            st.fixed_dictionaries({"time": st.integers(), 'a"%b': floats, "x": scalars}),
            st.dictionaries(st.sampled_from("ab"), floats, min_size=1, max_size=1),
            st.just({}),
        ]
    ).flatmap(lambda item: st.lists(item, min_size=12, max_size=30))
)
def test_columns_give_what_single_values_give(items):
    assert canonicalize(items) == b"[%b]" % b",".join(map(canonicalize, items))


def test_a_long_column_gives_what_single_values_give():
    random = np.random.default_rng(1)
    numbers = (random.uniform(-1, 1, 20_000) * 10 ** random.uniform(-10, 10, 20_000)).tolist()
    assert canonicalize(numbers) == b"[%b]" % b",".join(map(canonicalize, numbers))


@dataclasses.dataclass
class Fill:
    qty: int
    price: Decimal


PAIR = pd.MultiIndex.from_tuples([("A", 1)], names=["ticker", None])
DAYS = pd.to_datetime(["2024-01-02", "2024-01-03"])


@pytest.mark.parametrize(
    ("value", "plain"),
    [
        ((np.int32(1), np.float32(0.5), np.bool_(True), np.str_("a")), [1, 0.5, True, "a"]),
        (np.array([[1.5, np.nan]]), [[1.5, None]]),
        (np.array(3), 3),
        (np.ma.masked, None),
        (np.ma.array([1.0, 2.0], mask=[False, True]), [1, None]),
        (Fill(2, Decimal("1.10")), {"qty": 2, "price": 1.1}),
        (Decimal("sNaN"), None),
        ({1: "a", dt.date(2024, 1, 2): "b"}, {"1": "a", "2024-01-02": "b"}),
        (dt.datetime(2024, 1, 2, 3, 4, 5, 600_000), "2024-01-02T03:04:05.6"),
        (pd.Timestamp("2024-01-02 09:30", tz="America/New_York"), "2024-01-02T14:30:00Z"),
        (pd.Timestamp("2024-01-02 00:00:00.000000001"), "2024-01-02T00:00:00.000000001"),
        (np.datetime64("2024-01-02T00:00:00.000000001"), "2024-01-02T00:00:00.000000001"),
        (np.array(["2024-01-02T10:00"], dtype="M8[ns]"), ["2024-01-02T10:00:00"]),
        (np.datetime64("2024-01-02"), "2024-01-02"),
        ([pd.NaT, pd.NA, np.datetime64("NaT", "s")], [None, None, None]),
        ([dt.timedelta(days=1), pd.Timedelta("-1.5s"), np.timedelta64(2, "m")], [86400, -1.5, 120]),
        (pd.Series([1.0, 2.5]), [1, 2.5]),
        (pd.Series({"Sharpe": 1.5, "End": pd.NaT}), {"Sharpe": 1.5, "End": None}),
        (pd.Series([1, 2], DAYS), {"2024-01-02T00:00:00": 1, "2024-01-03T00:00:00": 2}),
        (pd.DataFrame({"n": [2**60 + 1], "x": [0.5]}), [{"n": 2**60 + 1, "x": 0.5}]),
        (pd.DataFrame({"x": [1]}, DAYS[:1]), [{"index": "2024-01-02T00:00:00", "x": 1}]),
        (pd.DataFrame({"x": [1]}, pd.Index([7], name="bar")), [{"bar": 7, "x": 1}]),
        (
            pd.Series([1, 2], pd.period_range("2024-01", periods=2, freq="M")),
            {"2024-01": 1, "2024-02": 2},
        ),
        (pd.Period("2024Q1"), "2024Q1"),
        (pd.Series([1.0, 3.0]).quantile([0.5, 1]), {"0.5": 2, "1.0": 3}),
        (pd.Series([5], PAIR), [{"ticker": "A", "level_1": 1, "value": 5}]),
        (pd.Series([5], PAIR, name="qty"), [{"ticker": "A", "level_1": 1, "qty": 5}]),
        (pd.Series([5], PAIR)[:0], {}),
        (pd.DataFrame([[5]], columns=PAIR), [{"A.1": 5}]),
        (enum.Enum("Side", "LONG").LONG, "LONG"),
        ([enum.IntEnum("Side", "LONG").LONG, enum.StrEnum("Side", "LONG").LONG], [1, "long"]),
        (np.rec.fromrecords([(1, 0.5)], names="n,x"), [{"n": 1, "x": 0.5}]),
    ],
)
def test_python_values_have_one_form(value, plain):
    assert canonicalize(value) == canonicalize(plain)


def _loop():
    items = []
    items.append(items)
    return items


@pytest.mark.parametrize(
    ("value", "message"),
    [
        ({"a": [1, {"b": {2}}]}, r"a\[1\]\.b is of type set"),
        ({"a": object()}, "a is of type object"),
        ({"a": b"x"}, "a is of type bytes"),
        ({"a": 1j}, "a is of type complex"),
        ({"a": np.array([1j])}, r"a\[0\] is of type complex128"),
        ({"a": {1: 0, "1": 0}}, "a has the key '1' twice"),
        ({"a": pd.Series([1, 2], ["x", "x"])}, "a has the key 'x' twice"),
        ({"a": pd.DataFrame([[1, 2]], columns=["x", "x"])}, "has the key 'x' twice"),
        ({"a": {None: 0}}, "a has the key None"),
        ({"a": {float("nan"): 0}}, "a has the key nan"),
        ({"a": {("x", "y"): 0, "x.y": 0}}, "a has the key 'x.y' twice"),
        ({"a": "\ud800"}, "a is a string that is not valid Unicode"),
        ({"a": 10**5000}, "a is an integer of more than"),
        ({"a": _loop()}, "contains itself"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_any_other_value_is_an_error_that_names_its_path(value, message):
    with pytest.raises(WickraError, match=message):
        canonicalize(value)
