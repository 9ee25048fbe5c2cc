import pytest

from tests.libraries.contract import Contract


class TestContract(Contract):
    peek = "trend.shift()", "trend.shift(-1)"
    first_trade = "  fill 1 (buy BOLT, 2024-01-31): fee 1.9678 → 3.9356"
    stored_form = "5a2bc2dff18a4256"


@pytest.mark.parametrize(
    "edit",
    [
        ("price=opens,", "direction='both',"),
        ("size=20,", "size=1, accumulate=True, fixed_fees=0.5,"),
        ("init_cash=capital", "init_cash='auto'"),
        ("cash_sharing=True,", ""),
        ("table.to_pandas()", "table.to_pandas()[20:].rename(lambda time: time.date())"),
        ("table.to_pandas()", "table.to_pandas()[20:].tz_localize(None).to_period('D')"),
        ("in data.items()}", "in data.items() if name == 'ACME'}"),
    ],
)
def test_other_ways_to_run_it(starter, edit):
    starter.edit(*edit)
    starter.assert_books_are_right()


def test_a_column_per_parameter_is_a_run_each(starter):
    grid = """
    average = vbt.MA.run(close, [5, 10])
    above, below = average.ma_below(close), average.ma_above(close)
    return vbt.Portfolio.from_signals(close, above, below, fees=0.001, freq="1D")
    """
    starter.edit("    return vbt", f"{grid}return vbt")
    report = starter.report()
    assert list(report["metrics"]) == ["5.ACME", "5.BOLT", "10.ACME", "10.BOLT"]
    assert {fill["instrument"] for fill in report["fills"]} == {"ACME", "BOLT"}
    starter.assert_books_are_right()


def test_data_without_dates_gives_bars(starter):
    starter.edit("table.to_pandas()", "table.to_pandas().reset_index(drop=True)")
    report = starter.report()
    assert sorted(report["fills"][0]) == ["bar", "fee", "instrument", "price", "qty"]
    assert (report["equity"][0], report["positions"]["BOLT"][29:31]) == (10_000, [0, 20])
    starter.assert_books_are_right()


@pytest.mark.parametrize(
    ("columns", "instruments"), [("ACME BOLT", {"7203", "6758"}), ("ACME ACME", {""})]
)
def test_a_number_is_a_ticker_unless_the_prices_are_the_same(starter, columns, instruments):
    prices = f"close[{columns.split()}].set_axis([7203, 6758], axis=1)"
    starter.edit("    return vbt", f"    return vbt.Portfolio.from_holding({prices})\n    vbt")
    assert {fill["instrument"] for fill in starter.report()["fills"]} == instruments


def test_a_lone_series(starter):
    lone = (
        'vbt.Portfolio.from_holding(bars["ACME"]["close"], price=opens["ACME"].values, fees=0.001)'
    )
    starter.edit("    return vbt", f"    return {lone}\n    vbt")
    (starter.project.path / "datasets/prices/BOLT.sim.json").unlink()
    assert starter.report()["metrics"]["Total Open Trades"] == 1
    starter.assert_books_are_right()


def test_the_message_says_what_to_switch_on(starter):
    starter.edit('freq="1D",', "")
    starter.edit("table.to_pandas()", 'table.to_pandas().asfreq("B")')
    starter.project.bless().stdout.fnmatch_lines(['*give it a freq, such as freq="1D"*'])


def test_logged_orders_that_do_not_fill_are_pinned(starter):
    starter.edit("size=20,", "size=[20, 10**6], allow_partial=False, log=True,")
    assert {order["status"] for order in starter.report()["orders"]} >= {"filled", "rejected"}
    starter.assert_is_pinned("10**6", "10**7")
