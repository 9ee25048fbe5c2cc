import pytest

from pytest_wickra import read_table
from tests.libraries.contract import Contract


class TestContract(Contract):
    peek = 'today.current(asset, "close")', "bars[asset.symbol].close.shift(-2).iloc[len(closes)]"
    first_trade = "  fill 1 (buy *, 2024-02-* 21:00 UTC): fee * → *"
    stored_form = "083ec51c6c574fa3"


@pytest.mark.parametrize(
    "edit",
    [
        ("20 if trend", "-20 if trend"),
        ('commission.PerDollar(strategy["fee"])', "commission.PerShare(0.01, min_trade_cost=1)"),
        ("slippage.NoSlippage()", "slippage.FixedBasisPointsSlippage(0, volume_limit=0.5)"),
    ],
)
def test_other_ways_to_run_it(starter, edit):
    starter.edit(*edit)
    starter.assert_books_are_right()


def test_prices_finer_than_a_bundle_keeps(starter):
    for file in list(starter.project.path.glob("datasets/prices/*")):
        (read_table(file).to_pandas() / 0.7).to_csv(str(file).replace(".sim.json", ".csv"))
    starter.edit("*.sim.json", "*.csv", "cases/suite.json")
    starter.assert_books_are_right()


def test_a_session_that_closes_at_midnight_stays_on_its_day(starter):
    starter.edit('"XNYS"', '"24/7"')
    starter.check("ledger").assert_outcomes(passed=1)


def test_the_message_says_what_to_switch_on(starter):
    starter.edit("Path(folder)),\n        )", "Path(folder)),\n        ).drop(columns='orders')")
    starter.project.bless().stdout.fnmatch_lines(['*lacks orders: *metrics_set="default"*'])


def after_each_order(starter, statement):
    starter.edit("> 0 else 0)", f"> 0 else 0); {statement}")


@pytest.mark.parametrize(
    ("statement", "edit"),
    [
        ("api.record(score=7)", ("=7", "=8")),
        ("api.record(positions=7)", ("=7", "=8")),
        ("api.record(time=7)", ("=7", "=8")),
        ("api.record(pnl=7.5)", ("=7.5", "=8.5")),
        ("api.record(weights=pd.Series({asset: 7}))", (": 7", ": 8")),
        ("api.order(asset, 1, limit_price=7)", ("=7", "=8")),
        ("api.cancel_order(api.order(asset, -1, stop_price=7))", ("=7", "=8")),
    ],
)
def test_recorded_values_and_orders_that_do_not_fill_are_pinned(starter, statement, edit):
    after_each_order(starter, statement)
    starter.assert_is_pinned(*edit)


def test_the_starter_records_nothing(starter):
    assert starter.report()["recorded"] == []


@pytest.mark.parametrize("name", ["orders", "transactions", "portfolio_value"])
def test_a_record_that_replaces_the_books_is_refused(starter, name):
    after_each_order(starter, f"api.record({name}=1)")
    starter.project.bless().stdout.fnmatch_lines([f"*record({name}=...) has replaced*"])
