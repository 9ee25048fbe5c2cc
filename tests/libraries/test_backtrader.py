import pytest

from pytest_wickra.adapters import adapted
from tests.libraries.contract import Contract

RUN = "return cerebro.run()"


class TestContract(Contract):
    peek = "if trend[0] > 0 and", "if len(feed) < 178 and feed.close[2] > feed.close[0] and"
    first_trade = "  trade 1 (buy BOLT, 2024-01-31): fee 1.9678 → 3.9356"
    stored_form = "a0392a48d0da264d"


@pytest.mark.parametrize(
    "edit",
    [
        ("self.buy(feed, size=20)", "self.sell(feed, size=20)"),
        ("Cerebro()", "Cerebro(runonce=False, preload=False)"),
        (RUN, f"cerebro.broker.set_coc(True); {RUN}"),
        (RUN, f"cerebro.broker.setcommission(commission=2, margin=50, mult=5); {RUN}"),
        (RUN, f"cerebro.broker.set_filler(backtrader.broker.fillers.FixedSize(size=7)); {RUN}"),
        (RUN, f"{RUN}[0]"),
    ],
)
def test_other_ways_to_run_it(starter, edit):
    starter.edit(*edit)
    starter.assert_books_are_right()


def test_analyzers_are_among_the_metrics(starter):
    names = "DrawDown", "TradeAnalyzer", "SharpeRatio", "TimeReturn", "PyFolio"
    added = "".join(f"cerebro.addanalyzer(backtrader.analyzers.{name}); " for name in names)
    starter.edit(RUN, added + RUN)
    assert adapted(starter.result())["metrics"]["drawdown"]["max"]["drawdown"] > 1
    assert starter.project.bless().ret == 0


@pytest.mark.parametrize(
    ("edit", "advice"),
    [
        (("Cerebro()", "Cerebro(stdstats=False)"), "leave stdstats=True"),
        (("Cerebro()", "Cerebro(exactbars=True)"), "exactbars=False"),
        (("addstrategy(Crossover", "p.maxcpus = 1; cerebro.optstrategy(Crossover"), "addstrategy"),
    ],
)
def test_the_message_says_what_to_switch_on(starter, edit, advice):
    starter.edit(*edit)
    starter.project.bless().stdout.fnmatch_lines([f"*{advice}*"])
