import pytest

from pytest_wickra.adapters import adapted
from tests.libraries.contract import Contract

CASH = "OmsType.NETTING, AccountType.CASH"


class TestContract(Contract):
    peek = "    backtest.run()", (
        "    Crossover.on_start = lambda self: [\n"
        "        (self.subscribe_bars(kind), self.closes[kind].extend(table['close'][::-1]))\n"
        "        for kind, table in zip(bar_types, data.values())]\n"
        "    backtest.run()"
    )  # fmt: skip
    first_trade = "  trade 1 (buy BOLT, 2024-01-30): fee 0.99 → 1.98"
    stored_form = "0057b0a6a3f828f4"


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
    starter.edit("backtest.run()", 'backtest.run(start="2024-01-10", end="2024-04-01")')
    times = [row["time"] for row in adapted(starter.result())["equity"]]
    assert (times[0], times[-1]) == ("2024-01-10T00:00:00Z", "2024-04-01T00:00:00Z")
    starter.assert_books_are_right()


def test_an_account_in_two_currencies_has_no_equity(starter):
    starter.edit("import USD", "import EUR, USD")
    starter.edit("[Money(capital, USD)], USD", "[Money(capital, USD), Money(1, EUR)]")
    result = starter.check("ledger,fills")
    result.stdout.fnmatch_lines(["*the report has no equity curve*"])
    result.stdout.fnmatch_lines(["fills: 1 passed"])


@pytest.mark.parametrize("instead", ["pass", "backtest.run(); backtest.dispose()"])
def test_the_message_says_when_to_return_the_engine(starter, instead):
    starter.edit("backtest.run()", instead)
    starter.project.bless().stdout.fnmatch_lines(["*return it after run()*"])
