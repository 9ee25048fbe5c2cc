import nautilus_trader
import pandas as pd
import pytest

from tests.libraries.contract import Contract

IS_RELEASE_1 = nautilus_trader.__version__.startswith("1.")
CASH = "OmsType.NETTING, AccountType.CASH"


class TestContract(Contract):
    peek = "    backtest.run()", (
        "    Crossover.on_start = lambda self: [\n"
        "        (self.subscribe_bars(kind), self.closes[kind].extend(table['close'][::-1]))\n"
        "        for kind, table in zip(bar_types, data.values())]\n"
        "    backtest.run()"
    )  # fmt: skip
    first_trade = "  fill 1 (buy BOLT, 2024-01-30): fee 0.99 → 1.98"
    stored_form = "0057b0a6a3f828f4" if IS_RELEASE_1 else "129ce57efd65d609"


@pytest.mark.parametrize(
    "edits",
    [
        [(CASH, "OmsType.NETTING, AccountType.MARGIN"), ("OrderSide.BUY", "OrderSide.SELL")],
        [(CASH, "OmsType.HEDGING, AccountType.MARGIN")],
        [("row.Index.value, row.Index.value", "row.Index.value, row.Index.value + 86400 * 10**9")],
    ],
)
def test_other_ways_to_run_it(starter, edits):
    for edit in edits:
        starter.edit(*edit)
    starter.assert_books_are_right()


def test_the_equity_covers_only_the_time_of_the_run(starter):
    span = ", ".join(str(pd.Timestamp(day).value) for day in ("2024-01-10", "2024-04-01"))
    starter.edit("backtest.run()", f"backtest.run({span})")
    times = [row["time"] for row in starter.report()["equity"]]
    assert (times[0], times[-1]) == ("2024-01-10T00:00:00Z", "2024-04-01T00:00:00Z")
    starter.assert_books_are_right()


def test_an_account_in_two_currencies_has_no_equity(starter):
    starter.edit("USD)], USD", "USD), Money(1, Currency.from_str('EUR'))]")
    result = starter.check("ledger,fills")
    result.stdout.fnmatch_lines(["*the report has no equity curve*"])
    result.stdout.fnmatch_lines(["fills: 1 passed"])


@pytest.mark.parametrize("instead", ["pass", "backtest.run(); backtest.dispose()"])
def test_the_message_says_when_to_return_the_engine(starter, instead):
    starter.edit("backtest.run()", instead)
    starter.project.bless().stdout.fnmatch_lines(["*return it after run()*"])


ADD_DATA = "backtest.add_data([bar(bar_types[-1], row) for row in table.to_pandas().itertuples()])"
STREAM = """
    for first in (0, 60, 120):
        backtest.clear_data()
        for kind, table in zip(bar_types, data.values()):
            rows = table.to_pandas()[first : first + 60].itertuples()
            backtest.add_data([bar(kind, row) for row in rows])
        backtest.run(streaming=True)
    backtest.end()
"""
WEEKLY = """
        weekly = BarType.from_str(f"{stock.id}-1-WEEK-LAST-EXTERNAL")
        days = [bar(weekly, row) for row in table.to_pandas().itertuples()]
        backtest.add_data([
            Bar(weekly, *[last.close] * 4, last.volume, first.ts_event, last.ts_init)
            for first, last in zip(days[::7], days[6::7])
        ])
"""


def test_a_streamed_run_is_the_same(starter):
    whole = starter.report()
    starter.edit(ADD_DATA, "")
    starter.edit("    backtest.run()", STREAM)
    streamed = starter.report()
    assert (streamed["fills"], streamed["equity"]) == (whole["fills"], whole["equity"])


def test_a_run_whose_first_bars_are_gone_is_refused(starter):
    starter.edit("VENUE, USD =", "from nautilus_trader.config import CacheConfig\nVENUE, USD =")
    starter.edit("logging=Logging", "cache=CacheConfig(bar_capacity=178), logging=Logging")
    starter.edit(ADD_DATA, "")
    starter.edit("    backtest.run()", STREAM)
    starter.project.bless().stdout.fnmatch_lines(["*only the last 178 bars*bar_capacity*"])


def test_longer_bars_beside_the_traded_ones_change_no_date(starter):
    starter.edit(
        "row.Index.value, row.Index.value", "row.Index.value, row.Index.value + 86400 * 10**9"
    )
    daily = starter.report()
    starter.edit(ADD_DATA, ADD_DATA + WEEKLY)
    both = starter.report()
    assert (both["fills"], both["equity"]) == (daily["fills"], daily["equity"])


@pytest.mark.parametrize(
    "edit",
    [
        ("Price(900, 2)", "Price(800, 2)"),
        ("Price(950, 2)", "Price(960, 2)"),
        ("['up']", "['out']"),
        ("10**6", "10**7"),
    ],
)
def test_orders_that_do_not_fill_are_pinned(starter, edit):
    orders = """
        if len(closes) == 30:
            new, one = self.order_factory, Quantity(1, 0)
            stop = new.stop_market(stock, OrderSide.BUY, one, Price(900, 2), tags=['up'])
            self.submit_order(stop)
            changed = stop if IS_RELEASE_1 else stop.client_order_id
            self.modify_order(changed, trigger_price=Price(950, 2))
            self.submit_order(new.limit(stock, OrderSide.BUY, Quantity(10**6, 0), Price(5, 2)))
        trend ="""
    starter.edit("        trend =", orders)
    statuses = {order["status"] for order in starter.report()["orders"]}
    assert statuses == {"accepted", "updated", "denied", "filled"}
    starter.assert_is_pinned(*edit)
