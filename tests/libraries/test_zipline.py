import pytest

from tests.libraries.contract import Contract


class TestContract(Contract):
    peek = 'today.current(asset, "close")', 'data[asset.symbol]["close"][:len(closes) + 3][-1]'
    first_trade = "  trade 1 (buy BOLT, 2024-01-31): fee * → *"
    stored_form = "X"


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


def test_an_exchange_calendar_and_prices_finer_than_a_bundle_keeps(starter):
    from zipline.utils.calendar_utils import get_calendar

    from pytest_wickra import read_table

    sessions = get_calendar("XNYS").sessions
    for file in list(starter.project.path.glob("datasets/prices/*")):
        bars = read_table(file).to_pandas().tz_localize(None)
        (bars[bars.index.isin(sessions)] / 0.7).to_csv(str(file).replace(".sim.json", ".csv"))
    starter.edit("*.sim.json", "*.csv", "cases/suite.json")
    starter.edit('"24/7"', '"XNYS"')
    starter.assert_books_are_right()


def test_the_message_says_what_to_switch_on(starter):
    starter.edit("Path(folder)),\n        )", "Path(folder)),\n        ).drop(columns='orders')")
    starter.project.bless().stdout.fnmatch_lines(['*lacks orders: *metrics_set="default"*'])
