import pytest

from tests.libraries.contract import Contract


class TestContract(Contract):
    peek = "(trend > 0)", "(trend.shift(-1) > 0)"
    first_trade = "  fill 1 (buy BOLT, 2024-01-30): fee 4.45185 → 8.9037"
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
    report = starter.report()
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


def test_a_spread_is_per_unit_whatever_the_multiplier(starter):
    securities = "[bt.Security('ACME', multiplier=5), bt.Security('BOLT')]"
    starter.edit('"crossover", steps', f'"crossover", steps, {securities}')
    starter.edit("initial_capital=capital", "additional_data={'bidoffer': close * 0 + 0.1}")
    closes = starter.result().backtest_list[0].data
    for fill in starter.report()["fills"]:
        half_spread = 0.05 if fill["qty"] > 0 else -0.05
        quote = closes.at[fill["time"], fill["instrument"]]
        assert fill["price"] == pytest.approx(quote + half_spread)
        value = abs(fill["qty"]) * quote * (5 if fill["instrument"] == "ACME" else 1)
        assert fill["fee"] == pytest.approx(value / 1000, rel=0.002)
    starter.check("ledger").assert_outcomes(passed=1)


@pytest.mark.parametrize("rebalances", [False, True])
def test_a_split_is_no_fill(starter, rebalances):
    dates = "close.index[[0, 20]]" if rebalances else "close.index[:1]"
    steps = f"""
    close.iloc[20:] /= 2
    splits = pd.DataFrame(2.0, close.index[20:21], close.columns)
    when = bt.algos.RunOnDate(*{dates})
    hold = [when, bt.algos.SelectAll(), bt.algos.WeighEqually(), bt.algos.Rebalance()]
    steps = [bt.algos.CorporateActions(splits, splits), *hold]
    """
    starter.edit("    backtest = ", f"{steps}backtest = ")
    report = starter.report()
    first, *later = (fill["qty"] for fill in report["fills"] if fill["instrument"] == "ACME")
    assert len(later) == rebalances
    assert report["positions"][-1]["ACME"] == 2 * first + sum(later)


def test_strategies_within_a_strategy_are_netted(starter):
    parts = "[bt.Strategy(name, steps, list(data)) for name in 'ab']"
    share = "[bt.algos.RunOnce(), bt.algos.WeighSpecified(a=0.3, b=0.7), steps[-1]]"
    starter.edit('"crossover", steps', f'"both", {share}, {parts}')
    starter.edit("initial_capital=capital", "additional_data={'bidoffer': close * 0 + 0.1}")
    starter.check("ledger").assert_outcomes(passed=1)
