import pytest

from pytest_wickra import canonicalize
from pytest_wickra.adapters import adapted
from tests.libraries.contract import Contract


class TestContract(Contract):
    peek = "pd.Series(self.data.Close)", "pd.Series(self.data.Close).shift(-2)"
    first_trade = "  trade 1 (long, 2024-02-10 to 2024-02-16): fee * → *"
    stored_form = "d464befb924e9d18"


def test_a_trade_that_is_still_open_is_listed(starter):
    starter.edit(", finalize_trades=True", "")
    starter.edit("self.position.close()", "self.sell(size=1)")
    last = adapted(starter.result())["trades"][-1]
    assert (last["exit_time"], last["fee"] > 0) == (None, True)
    starter.assert_books_are_right()


@pytest.mark.parametrize(
    "edit",
    [
        ("cash=capital", "cash=5000, trade_on_close=True"),
        ("columns=str.title)", "columns=str.title).reset_index(drop=True)"),
        ("self.buy(size=20)", "self.buy(size=20, sl=self.data.Close[-1] * 0.98, tag=object())"),
    ],
)
def test_other_ways_to_run_it(starter, edit):
    starter.edit(*edit)
    starter.assert_books_are_right()


def test_a_selection_of_the_stats_keeps_its_form(starter):
    selection = starter.result().drop("_strategy")
    assert canonicalize(adapted(selection)) == canonicalize(selection)


def test_the_upgrade_from_0_6_5_is_explained(starter):
    starter.bless_on_older_release()
    starter.project.failure().fnmatch_lines(["  metrics.CAGR [[]%] * → *"])
