import pytest

from pytest_wickra.adapters import adapted
from tests.libraries.contract import Contract


class TestContract(Contract):
    peek = "(trend > 0)", "(trend.shift(-1) > 0)"
    first_trade = "  trade 1 (buy BOLT, 2024-01-30): fee 4.45185 → 8.9037"
    stored_form = "ac411b405b06766c"


@pytest.mark.parametrize(
    "edit",
    [
        ("(trend > 0) * 0.9", "(trend > 0) * -0.9"),
        ("initial_capital=capital", "integer_positions=False"),
        ('abs(quantity) * price * strategy["fee"]', "1.0"),
        ('"crossover", steps', '"crossover", steps, [bt.Security(n, multiplier=2) for n in data]'),
    ],
)
def test_other_ways_to_run_it(starter, edit):
    starter.edit(*edit)
    starter.assert_books_are_right()


def test_several_backtests_are_told_apart(starter):
    hold = "[bt.algos.RunOnce(), bt.algos.SelectAll(), bt.algos.WeighEqually(), steps[-1]]"
    other = f"bt.Backtest(bt.Strategy('hold', {hold}), close[20:])"
    starter.edit("bt.run(backtest)", f"bt.run(backtest, {other})")
    report = adapted(starter.result())
    assert (
        {fill["run"] for fill in report["fills"]} == {*report["metrics"]} == {"crossover", "hold"}
    )
    starter.assert_books_are_right()


def test_a_run_without_trades_is_frozen_with_a_warning(starter):
    starter.edit('"crossover", steps', '"crossover", []')
    starter.project.bless().stdout.fnmatch_lines(["*the case makes no trades*"])


def test_the_upgrade_from_1_2_0_is_explained(starter):
    starter.bless_on_older_release()
    starter.project.failure("-v").fnmatch_lines(
        ["  packages  changed: bt 1.2.0 → 1.4.1", "  metrics.cagr * → *"]
    )
