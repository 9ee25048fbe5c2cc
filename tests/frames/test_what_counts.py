"""What makes a result, or its data, another one; and what does not."""

import pytest

OTHER_RESULTS = {
    "ranking": ("pd.Series({'OAK': 2.0, 'ELM': 1.0})", "pd.Series({'ELM': 1.0, 'OAK': 2.0})"),
    "order_of_columns": ("BOOK", "BOOK[['n', 'a']]"),
    "zone": ("BOOK.tz_localize('UTC')", "BOOK.tz_localize('UTC').tz_convert('Asia/Tokyo')"),
    "no_zone": ("BOOK.tz_localize('UTC')", "BOOK"),
    "index": ("BOOK", "BOOK.reset_index()"),
    "kind": ("BOOK", "BOOK.astype(float)"),
    "label": ("pd.DataFrame({1: [1]})", "pd.DataFrame({'1': [1]})"),
    "truth": ("{'x': [True]}", "{'x': [1]}"),
    "tiny": ("5.18e-7", "5.23e-7"),
    "tiny_column": ("PRICES * 1e-14", "PRICES * 2e-14"),
    "tiny_list": ("[1e-17, 2e-17]", "[2e-17, 4e-17]"),
    "cent_in_a_billion": ("1e9", "1e9 + 0.01"),
    "cent_in_a_column": ("PRICES + 1e9", "PRICES + 1e9 + 0.01"),
    "small_beside_large": ("BOOK.assign(a=1e9, b=1e-6)", "BOOK.assign(a=1e9, b=2e-6)"),
    "small_in_rows": ("[[1e9, 1e-6]] * 3", "[[1e9, 2e-6]] * 3"),
    "beside_a_time": ("[DAYS[0].value, 101.5]", "[DAYS[0].value, 101.75]"),
    "infinity": ("{'a': 1, 'b': np.inf}", "{'a': 1, 'b': np.nan}"),
    "infinities": ("BOOK.assign(b=np.inf)", "BOOK.assign(b=-np.inf)"),
    "beside_infinity": ("pd.Series([np.inf, 1.0])", "pd.Series([np.inf, 2.0])"),
    "integer": ("10**15", "10**15 + 1"),
    "integers": (
        "pd.Series([2**60, None], dtype='Int64')",
        "pd.Series([2**60 + 1, None], dtype='Int64')",
    ),
    "nanosecond": ("pd.Series(DAYS)", "pd.Series(DAYS + pd.Timedelta(1))"),
    "far_time": ("pd.Series([dt.date(9999, 1, 1)])", "pd.Series([dt.date(9999, 1, 2)])"),
    "far_and_near": ("pd.Series([dt.date(9999, 1, 1)])", "pd.Series([dt.date(2020, 1, 2)])"),
    "cell": ("pd.Series([np.zeros(1200)])", "pd.Series([np.eye(1, 1200, 600)[0]])"),
    "frame_in_a_cell": ("pd.Series({'x': BOOK, 'y': 1})", "pd.Series({'x': BOOK[::-1], 'y': 1})"),
    "large": ("wide()", "wide().mask(wide() == wide().iat[7, 7], 0.5)"),
    "large_order": ("wide()", "wide()[::-1]"),
    "no_longer_a_frame": ("{'x': wide()}", "{'x': 1}"),
    "time_beside_a_series": tuple(f"pd.Series({{'t': DAYS[{n}], 'x': PRICES}})" for n in (0, 1)),
    "figures": tuple(f"pd.Series({{'volume': 5e12, 'fee': {x}}})" for x in (1e-9, 2e-9)),
    "figures_in_a_frame": tuple(
        f"pd.DataFrame({{'a': {{'v': 5e12, 'f': {x}}}}})" for x in (1e-9, 2e-9)
    ),
    "figures_by_number": ("{'x': {1: 1e13, 2: 1.0}}", "{'x': {1: 1e13, 2: 1.000001}}"),
    "beside_an_outlier": ("pd.Series([1e18, 1.5])", "pd.Series([1e18, 1.500001])"),
    "zone_of_a_time": ("{'t': UTC[0], 'a': 1}", "{'t': TOKYO[0], 'a': 1}"),
    "zone_of_an_index": ("{'t': UTC, 'a': 1}", "{'t': TOKYO, 'a': 1}"),
    "zone_of_labels": ("BOOK.set_axis(UTC).T", "BOOK.set_axis(TOKYO).T"),
    "duration": ("dt.timedelta(400, 0, 1)", "dt.timedelta(400, 0, 2)"),
    "numpy_duration": ("np.timedelta64(10**16 + 1, 'ns')", "np.timedelta64(10**16 + 2, 'ns')"),
    "boolean_index": ("pd.Series([1, 2])", "pd.Series([1, 2], [False, True])"),
    "float_index": ("pd.Series([1, 2])", "pd.Series([1, 2], [0.0, 1.0])"),
    "name_of_columns": ("BOOK.rename_axis(columns='x')", "BOOK.rename_axis(columns='y')"),
    "name_of_many_columns": ("wide().rename_axis(columns='x')", "wide()"),
    "nan_as_text": ("{'a': 1, 'b': np.nan}", "{'a': 1, 'b': 'NaN'}"),
    "text_as_infinity": ("pd.Series([1, 'a', 'Infinity'])", "pd.Series([1, 'a', np.inf])"),
    "integer_as_float": ("2**60 + 1", "float(2**60)"),
    "set": ("{'x': {'A', 'B'}}", "{'x': {'A', 'C'}}"),
}
SAME_RESULTS = {
    "sum": ("0.1 + 0.2 + 0.3", "0.3 + 0.2 + 0.1"),
    "residue": ("{'a': 0.0, 'b': 1}", "{'a': 0.1 + 0.2 - 0.3, 'b': 1}"),
    "column": ("PRICES - 50", "PRICES - 50 + 1e-13"),
    "list": ("[0.0, 1e6]", "[1e-9, 1e6]"),
    "rows": ("[{'a': 0.0}, {'a': 1e6}]", "[{'a': 1e-9}, {'a': 1e6}]"),
    "large": ("wide()", "wide() + 0.1 - 0.1"),
    "widths": ("BOOK", "BOOK.astype({'a': 'float32', 'n': 'uint8'})"),
    "nullable": ("BOOK", "BOOK.astype({'a': 'Float64', 'n': 'Int32'})"),
    "objects": ("BOOK", "BOOK.astype(object)"),
    "time_unit": ("BOOK.set_axis(DAYS.as_unit('s'))", "BOOK.set_axis(DAYS.as_unit('ns'))"),
    "text": ("pd.Series(['a', None], dtype=object)", "pd.Series(['a', None], dtype='string')"),
    "category": ("pd.Series(['b', 'a'])", "pd.Series(['b', 'a'], dtype='category')"),
    "arrow": ("BOOK.reset_index()", "pa.table(BOOK.reset_index())"),
    "arrow_backed": (
        "BOOK.tz_localize('UTC').reset_index()",
        "pa.table(BOOK.tz_localize('UTC').reset_index()).to_pandas(types_mapper=pd.ArrowDtype)",
    ),
    "zone_library": ("BOOK.tz_localize('Asia/Tokyo')", "BOOK.tz_localize('dateutil/Asia/Tokyo')"),
    "decimal": ("PRICES", "PRICES.map(Decimal)"),
    "range": ("range(1, 4)", "collections.deque([1, 2, 3])"),
    "zoned_objects": ("pd.Series(TOKYO)", "pd.Series(TOKYO).astype(object)"),
    "interval": tuple(f"pd.Series([1], [pd.Interval(0, {x})])" for x in (0.3, 0.1 + 0.2)),
    "date_as_label": ("BOOK.T", "BOOK.set_axis(pd.Index(DAYS.date, name='Date')).T"),
    "empty": ("{'a': 1, 'b': BOOK.n[:0]}", "{'a': 1, 'b': BOOK.n.astype('category')[:0]}"),
    "zero": ("PRICES * 0.0", "PRICES * -0.0"),
    "set": ("{'x': {1, 9, 17}}", "{'x': frozenset([17, 9, 1])}"),
}
LABELS = {
    "repeated": "PRICES.groupby([DAYS.year, DAYS.month]).sum()",
    "repeated_rows": "pd.concat([PRICES, PRICES])",
    "repeated_columns": "pd.concat([PRICES, PRICES], axis=1)",
    "kept_index": "PRICES.reset_index().set_index('Date', drop=False)[['Date', 'close']]",
    "buckets": "PRICES.groupby(pd.qcut(PRICES, 2), observed=True).mean()",
    "times_of_day": "PRICES.groupby(DAYS.time).mean()",
    "booleans": "PRICES.groupby(PRICES > 51).mean()",
    "missing": "PRICES.set_axis([1.5, np.nan, 2, 3, 4, 5])",
    "as_columns": "pd.DataFrame([PRICES[:3].array], columns=[True, np.nan, dt.time(9)])",
    "as_keys": "dict(zip([True, None, dt.time(9), pd.Interval(0, 1)], PRICES))",
    "large": "pd.concat([PRICES.groupby(pd.qcut(PRICES, 2), observed=True).mean()] * 3000)",
}
OTHER_DATA = {
    "width": ("BOOK", "BOOK.astype({'n': 'int16'})"),
    "kind": ("BOOK", "BOOK.astype(float)"),
    "index": ("BOOK", "BOOK.reset_index()"),
    "unsorted": ("BOOK.iloc[[1, 0, 2]]", "BOOK.iloc[[0, 2, 1]]"),
    "width_in_a_cell": tuple(f"pd.Series([np.ones(2, '{x}')])" for x in ("i8", "i2")),
    "width_in_a_list": tuple(f"pa.array([[1]], pa.list_(pa.int{x}()))" for x in (64, 16)),
    "width_of_categories": tuple(f"BOOK.n.astype('{x}').astype('category')" for x in ("i8", "i2")),
    "order_of_categories": tuple(
        f"pd.Series(pd.Categorical(['a'], [*'{x}']))" for x in ("ab", "ba")
    ),
    "period": tuple(f"pd.Series([1], pd.PeriodIndex(['2020-01'], freq='{x}'))" for x in "MQ"),
    "series": ("PRICES", "PRICES.to_frame()"),
    "decimal": tuple(f"pd.Series([Decimal('1.00000000000000000{x}')])" for x in (1, 2)),
    "arrow_decimal": tuple(f"pa.array([Decimal('1.00000000000000000{x}')])" for x in (1, 2)),
    **{name: OTHER_RESULTS[name] for name in ("integers", "cell", "zone", "order_of_columns")},
    **{name: OTHER_RESULTS[name] for name in ("label", "name_of_columns", "boolean_index")},
}


def test_what_counts_in_a_result(desk):
    desk.freeze_pairs(OTHER_RESULTS)
    assert desk.statuses() == dict.fromkeys(OTHER_RESULTS, "failed")


def test_what_does_not_count_in_a_result(desk):
    desk.freeze_pairs(SAME_RESULTS)
    files = desk.files()
    desk.run().assert_outcomes(passed=len(SAME_RESULTS))
    assert desk.bless().ret == 0
    assert desk.files() == files


@pytest.mark.slow
def test_labels_of_any_ordinary_type_freeze_and_their_values_count(desk):
    moved = {
        name: (value, value.replace("PRICES", "(PRICES + 0.25)")) for name, value in LABELS.items()
    }
    desk.freeze_pairs(moved)
    assert desk.statuses() == dict.fromkeys(LABELS, "failed")


def test_exact_is_bit_for_bit(desk):
    pairs = {name: SAME_RESULTS[name] for name in ("sum", "column", "large")}
    desk.freeze_pairs(pairs, "{}, exact=True")
    assert desk.statuses() == dict.fromkeys(pairs, "failed")


def test_what_counts_in_data(desk):
    desk.freeze_pairs(OTHER_DATA, "1.5, data={}")
    assert desk.statuses() == dict.fromkeys(OTHER_DATA, "failed")
    desk.run().stdout.fnmatch_lines(["*data      changed*column n: int64 → int16*"])


def test_what_does_not_count_in_data(desk):
    pairs = {
        name: SAME_RESULTS[name]
        for name in ("time_unit", "text", "arrow", "arrow_backed", "zone_library")
    }
    desk.freeze_pairs(pairs, "1.5, data={}")
    assert desk.statuses() == dict.fromkeys(pairs, "reproduced")


def test_the_path_of_a_zone_file_does_not_count(desk):
    desk.freeze("""
        def test_it(wickra, tmp_path):
            from importlib.resources import files
            from dateutil import tz
            path = tmp_path / str(LATER) / "Berlin"
            path.parent.mkdir()
            path.write_bytes((files("tzdata") / "zoneinfo/Europe/Berlin").read_bytes())
            prices = PRICES.tz_localize("UTC").tz_convert(tz.tzfile(str(path)))
            wickra.verify(prices, data=prices)
    """)
    desk.later()
    desk.run().assert_outcomes(passed=1)


@pytest.mark.parametrize(
    "data",
    [
        "BARS.map(lambda x: Decimal(str(x)))",
        "BARS.astype(pd.ArrowDtype(pa.decimal128(12, 2)))",
        "BARS.set_axis(BARS.index.tz_localize('UTC').astype('timestamp[us, tz=UTC][pyarrow]'))",
    ],
)
@pytest.mark.slow
def test_the_checks_take_decimals_for_numbers_and_arrow_times_for_times(desk, data):
    desk.write(f"""
        CLOSES = pd.Series(100 + 3 * np.sin(np.arange(60) / 3), pd.date_range("2024", periods=60))
        BARS = pd.DataFrame({{"Open": CLOSES, "High": CLOSES + 1, "Low": CLOSES - 1}})
        BARS = BARS.assign(Close=CLOSES).round(2)
        DATA = {data}
        def trade(bars, lag):
            assert type(bars.Close.iloc[-1]) is type(DATA.Close.iloc[-1])
            move = bars.Close.astype(float).diff().fillna(0)
            return {{"equity": 1000 + (move * (move.shift(lag) > 0)).cumsum()}}
        def fill(bars):
            return {{"fills": [dict(time=bars.index[3], qty=1, price=bars.Close.iloc[3], fee=0)]}}
        def test_peek(wickra): wickra.run(trade, DATA, {{"lag": 0}}, checks=["lookahead"])
        def test_honest(wickra): wickra.run(trade, DATA, {{"lag": 1}}, checks=["lookahead"])
        def test_fill(wickra): wickra.run(fill, DATA, checks=["fills"])
    """)
    result = desk.bless()
    result.assert_outcomes(passed=2, failed=1)
    result.stdout.fnmatch_lines(["FAILED *test_peek*"])


def test_a_dataclass_counts_with_its_class_and_all_its_attributes(desk):
    desk.freeze("""
        from functools import cached_property
        @dataclass
        class Buy: qty: int
        @dataclass
        class Sell: qty: int
        @dataclass
        class Result:
            trades: int
            def __post_init__(self): self.pnl = 100.0 + LATER
        @dataclass
        class Lazy:
            trades: int
            @cached_property
            def twice(self): return 2 * self.trades
        @dataclass(slots=True)
        class Slim: qty: int
        class Slimmer(Slim): __slots__ = ("fee",)
        @dataclass
        class Fills(list): qty: int
        def test_slot(wickra):
            result = Slimmer(3)
            result.fee = 1 + LATER
            wickra.verify(result)
        def test_items(wickra):
            result = Fills(3)
            result.append(1 + LATER)
            wickra.verify(result)
        def test_class(wickra): wickra.verify({"orders": [Sell(10) if LATER else Buy(10)]})
        def test_attribute(wickra): wickra.verify(Result(3))
        def test_cache(wickra):
            result = Lazy(3)
            assert not LATER or result.twice
            wickra.verify(result, limits={"[*]": {"min": 0}})
    """)
    desk.later()
    red = dict.fromkeys(["class", "attribute", "slot", "items"], "failed")
    assert desk.statuses() == red | {"cache": "reproduced"}
    desk.run().stdout.fnmatch_lines(['*orders?0?.$class  "Buy" → "Sell"'])


def test_a_backtesters_result_within_a_mapping_is_adapted(desk):
    desk.freeze("""
        from backtesting import Backtest, Strategy
        class Hold(Strategy):
            def init(self): pass
            def next(self): self.position or self.buy(size=1 + LATER)
        def test_it(wickra):
            bars = pd.DataFrame(dict.fromkeys(["Open", "High", "Low", "Close"], PRICES))
            wickra.verify({"runs": {"a": Backtest(bars, Hold, finalize_trades=True).run()}})
    """)
    desk.later()
    desk.run().stdout.fnmatch_lines(["*runs.a.*→*", "*1 failed*"])
