import pytest

from pytest_wickra.adapters import adapted
from tests.libraries.contract import Contract


class TestContract(Contract):
    peek = "trend.shift()", "trend.shift(-1)"
    first_trade = "  trade 1 (buy BOLT, 2024-01-31): fee 1.9678 → 3.9356"
    stored_form = "46690a482e5e107d"


@pytest.mark.parametrize(
    "edit",
    [
        ("price=opens,", "direction='both',"),
        ("size=20,", "size=1, accumulate=True, fixed_fees=0.5,"),
        ("init_cash=capital", "init_cash='auto'"),
        ("cash_sharing=True,", ""),
        ("table.to_pandas()", "table.to_pandas().reset_index(drop=True)"),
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
    report = adapted(starter.result())
    assert list(report["metrics"]) == ["5.ACME", "5.BOLT", "10.ACME", "10.BOLT"]
    assert {fill["instrument"] for fill in report["fills"]} == {"ACME", "BOLT"}
    starter.assert_books_are_right()


def test_a_lone_series(starter):
    lone = 'vbt.Portfolio.from_holding(bars["ACME"]["close"], fees=0.001, freq="1D")'
    starter.edit("    return vbt", f"    return {lone}\n    vbt")
    (starter.project.path / "datasets/prices/BOLT.sim.json").unlink()
    assert adapted(starter.result())["metrics"]["Total Open Trades"] == 1
    starter.assert_books_are_right()
