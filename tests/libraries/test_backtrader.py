import pytest

from tests.libraries.contract import Contract

RUN = "return cerebro.run()"


class TestContract(Contract):
    peek = "if trend[0] > 0 and", "if len(feed) < 178 and feed.close[2] > feed.close[0] and"
    first_trade = "  fill 1 (buy BOLT, 2024-01-31): fee 1.9678 → 3.9356"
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
    assert starter.report()["metrics"]["drawdown"]["max"]["drawdown"] > 1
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


def test_orders_that_the_broker_does_not_check_are_the_same(starter):
    starter.edit("self.close(feed)", "self.close(feed); self.buy(feed, price=1, exectype=2)")
    checked = starter.report()
    starter.edit(RUN, f"cerebro.broker.set_checksubmit(False); {RUN}")
    unchecked = starter.report()
    assert unchecked["fills"] == checked["fills"] != []
    assert len(unchecked["orders"]) == len(checked["orders"]) > len(checked["fills"])


def test_a_history_of_orders_gives_fills(starter):
    starter.edit(RUN, f"cerebro.add_order_history([('2024-01-05', 3, 99.5)]); {RUN}")
    assert [starter.report()["fills"][0][key] for key in ("qty", "price")] == [3, 99.5]


@pytest.mark.parametrize(
    ("order", "edit"),
    [
        ("self.buy(feed, size=10**6)", ("10**6", "10**7")),
        ("self.sell(feed, exectype=backtrader.Order.Stop, price=1)", ("price=1", "price=2")),
        ("self.buy(feed, exectype=backtrader.Order.Limit, price=1)", ("price=1", "price=2")),
        ("self.sell(feed, exectype=5, trailpercent=0.9)", ("0.9", "0.8")),
        ("self.buy(feed, exectype=2, price=1, valid=5)", ("valid=5", "valid=6")),
        ("self.buy(feed, exectype=2, price=1, why='dip')", ("dip", "cheap")),
        (
            "o = self.buy(feed, 1, 1, exectype=2); self.buy(feed, 1, 2, exectype=2)",
            ("2, exectype", "2, oco=o, exectype"),
        ),
        ("self.buy_bracket(feed, price=5, stopprice=1, limitprice=9)", ("price=1", "price=2")),
    ],
)
def test_orders_that_do_not_fill_are_pinned(starter, order, edit):
    starter.edit("self.buy(feed, size=20)", f"self.buy(feed, size=20); {order}")
    starter.assert_is_pinned(*edit)


def test_an_observer_of_ones_own_is_pinned(starter):
    observer = "class Score(backtrader.Observer):\n    lines = ('score',)\n"
    observer += "    def next(self): self.lines.score[0] = 7\n"
    starter.edit("class Crossover", f"{observer}class Crossover")
    starter.edit(RUN, f"cerebro.addobserver(Score); {RUN}")
    assert starter.report()["recorded"][-1]["Score.score"] == 7
    starter.assert_is_pinned("= 7", "= 8")
