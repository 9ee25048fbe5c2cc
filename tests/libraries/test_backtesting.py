import pytest

from pytest_wickra import canonicalize
from pytest_wickra.adapters import adapted
from tests.libraries.contract import Contract

EXIT = ["exit_time", "exit_price", "pnl", "stop_loss", "take_profit", "tag"]


class TestContract(Contract):
    peek = "pd.Series(self.data.Close)", "pd.Series(self.data.Close).shift(-2)"
    first_trade = "  trade 1 (long, 2024-02-10 to 2024-02-16): fee * → *"
    stored_form = "c347afa6198562b4"


def test_a_trade_that_is_still_open_is_listed(starter):
    starter.edit(", finalize_trades=True", "")
    starter.edit("self.position.close()", "self.sell(size=1)")
    last = starter.report()["trades"][-1]
    assert [key for key, value in last.items() if value is None] == EXIT
    assert (last["side"], last["qty"]) == ("short", -1)
    assert last["fee"] == pytest.approx(last["entry_price"] / 1000)
    starter.assert_books_are_right()


def test_a_closed_trade_keeps_its_stops_and_its_tag(starter):
    starter.edit("size=20)", "size=20, sl=10, tp=900, tag='cross')")
    first = starter.report()["trades"][0]
    assert first["exit_price"] is not None
    assert (first["stop_loss"], first["take_profit"], first["tag"]) == (10, 900, "cross")


def test_an_open_fraction_is_in_the_units_of_the_data(starter):
    starter.edit("Backtest, Strategy", "Strategy\nfrom backtesting.lib import FractionalBacktest")
    starter.edit("= Backtest(", "= FractionalBacktest(")
    starter.edit(", finalize_trades=True", "")
    starter.edit("self.position.close()", "self.position.close(); self.sell(size=1)")
    assert starter.report()["trades"][-1]["qty"] == pytest.approx(-1e-8)
    starter.assert_books_are_right()


def test_data_without_dates_gives_bars(starter):
    starter.edit("columns=str.title)", "columns=str.title).reset_index(drop=True)")
    report = starter.report()
    assert (report["trades"][0]["entry_bar"], report["trades"][0]["exit_bar"]) == (40, 46)
    assert report["equity"][0] == report["starting_cash"] == 10_000
    starter.assert_books_are_right()


@pytest.mark.parametrize(
    "edit",
    [
        ("cash=capital", "cash=5000, trade_on_close=True"),
        ("self.buy(size=20)", "self.buy(size=20, sl=self.data.Close[-1] * 0.98, tag=object())"),
    ],
)
def test_other_ways_to_run_it(starter, edit):
    starter.edit(*edit)
    starter.assert_books_are_right()


def test_stats_that_had_a_canonical_form_keep_it(starter):
    stats = starter.result()
    stats["_strategy"] = str(stats["_strategy"])
    for each in (stats, stats.drop("_strategy"), stats[["Return [%]"]], stats["_trades"]):
        assert adapted(each) is each
        assert canonicalize(each)


def test_the_upgrade_from_0_6_5_is_explained(starter):
    starter.bless_on_older_release()
    starter.project.failure().fnmatch_lines(
        ["  packages  changed: backtesting 0.6.5 → 0.6.6", "  metrics.CAGR [[]%] * → *"]
    )


@pytest.mark.parametrize(
    "edit",
    [
        ("sl=10", "sl=50"),
        ("tp=900", "tp=800"),
        ("Signal(1)", "Signal(2)"),
        ("Signal(1)", "'another'"),
        ("limit=5", "limit=6"),
        ("size=3", "size=4"),
    ],
)
@pytest.mark.parametrize("closes", ["self.position.close()", "pass"])
def test_stops_tags_and_resting_orders_are_pinned(starter, edit, closes):
    signal = "class Signal:\n    def __init__(self, strength): self.strength = strength\n"
    starter.edit("class Crossover", f"{signal}class Crossover")
    starter.edit("size=20)", "size=20, sl=10, tp=900, tag=Signal(1)); self.buy(size=3, limit=5)")
    starter.edit(", finalize_trades=True", "")
    starter.edit("self.position.close()", closes)
    starter.assert_is_pinned(*edit)


@pytest.mark.parametrize(
    ("order", "settings"),
    [
        ("self.buy(size=50)", "commission=fee"),
        ("self.sell(size=50)", "commission=(2, fee), spread=0.0001"),
        ("self.buy(size=50)", "commission=fee, trade_on_close=True"),
        ("self.buy(size=50, limit=900, tp=901, sl=899)", "commission=fee"),
    ],
)
def test_an_order_in_init_leaves_the_starting_cash_alone(starter, order, settings):
    starter.edit('name="trend")', f'name="trend"); {order}')
    starter.edit("commission=fee", settings)
    assert starter.report()["starting_cash"] == 10_000
    starter.check("ledger").assert_outcomes(passed=1)
