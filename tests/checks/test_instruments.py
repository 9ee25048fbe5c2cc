"""`ledger` and `fills` on lists of fills, and on several instruments."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from pytest_wickra import Table, checks
from pytest_wickra.checks import run_check
from pytest_wickra.checks.subject import Subject
from pytest_wickra.data.frames import GivenData
from pytest_wickra.model import Inputs
from pytest_wickra.run.call import Arguments, CallEngine
from pytest_wickra.run.function import FunctionEngine

PRICES = ("open", "high", "low", "close")
BARS = np.arange(60)


@pytest.fixture
def markets(walk):
    return {"A": walk(1, 60), "B": walk(2, 60, level=30)}


def table(candles, **columns):
    return Table(candles.time.astype("M8[s]"), columns)


def bars_table(candles):
    return table(candles, **{name: getattr(candles, name) for name in PRICES})


def own_tables(markets):
    return {name: bars_table(candles) for name, candles in markets.items()}


def wide(markets, price="close"):
    return table(markets["A"], **{name: getattr(bars, price) for name, bars in markets.items()})


def two_levels(markets):
    columns = {
        f"{price.title()}.{name}": getattr(bars, price)
        for name, bars in markets.items()
        for price in PRICES
    }
    return {"data": table(markets["A"], **columns)}


def long(markets):
    columns = {
        price: np.column_stack([getattr(bars, price) for bars in markets.values()]).ravel()
        for price in PRICES
    }
    time = markets["A"].time.repeat(2).astype("M8[s]")
    return {"data": Table(time, columns | {"Ticker": np.tile(list(markets), 60)})}


def table_per_price(markets):
    return {f"{price}s": wide(markets, price) for price in PRICES} | {"signal": wide(markets)}


def portfolio(markets, listing="fills", price="open", start=10_000):
    """Long A from bar 10 to bar 30, and short B from bar 20 to bar 40, at a fee of 1 a fill."""
    fills, trades, equity = [], [], np.full(60, float(start))
    for (name, bars), (qty, entry) in zip(markets.items(), [(3, 10), (-5, 20)], strict=False):
        prices, left = getattr(bars, price), entry + 20
        for size, bar in ((qty, entry), (-qty, left)):
            fill = {"time": bars.time[bar], "ticker": name, "qty": size, "price": prices[bar]}
            fills.append(fill | {"fee": 1})
            equity += (bar <= BARS) * (size * (bars.close - prices[bar]) - 1)
        ends = {"entry_price": prices[entry], "exit_price": prices[left]}
        trades.append({"ticker": name, "qty": qty, "entry_bar": entry, "exit_bar": left} | ends)
        trades[-1]["fee"] = 2
    rows = fills if listing == "fills" else trades
    return {listing: rows, "equity": equity, "metrics": {"final_equity": equity[-1]}}


def check(name, report, tables, candles=None, capital=10_000.0):
    engine = FunctionEngine.of(lambda *_, **__: report)
    return run_check(name, Subject(Inputs({}, candles, capital, tables), engine))


def check_in_test(name, report, data):
    """As the fixture runs it."""
    arguments = Arguments(GivenData(data), {}, Path.cwd())
    engine = CallEngine(lambda _: report, arguments)
    return run_check(name, Subject(arguments.inputs(), engine))


@pytest.mark.parametrize("listing", ["fills", "trades"])
@pytest.mark.parametrize("layout", [own_tables, two_levels, long, table_per_price])
def test_each_instrument_is_held_to_its_own_bars(markets, layout, listing):
    report, swapped = portfolio(markets, listing), {"A": markets["B"], "B": markets["A"]}
    for name in ("ledger", "fills"):
        assert check(name, report, layout(markets))
        assert check(name, report, layout(swapped)).status == "failed"


@pytest.mark.parametrize("listing", ["fills", "trades"])
def test_bars_without_a_name_serve_one_instrument(markets, listing):
    one, both = portfolio({"A": markets["A"]}, listing), portfolio(markets, listing)
    lone, signal = {"data": bars_table(markets["A"])}, table(markets["A"], signal=BARS)
    for name in ("ledger", "fills"):
        assert check(name, one, lone | {"signal": signal})
        assert check(name, both, {"B": bars_table(markets["B"])}, markets["A"])
        assert "which are the prices of 'A'" in check(name, both, {}, markets["A"]).message
        assert check(name, both, lone).status == "skipped"
        assert check(name, one, lone | {"other": bars_table(markets["B"])}).status == "skipped"


def test_closes_alone_vouch_only_for_a_fill_at_the_close(markets):
    closes = {"data": wide(markets)}
    assert check("ledger", portfolio(markets), closes)
    assert check("fills", portfolio(markets, price="close"), closes)
    result = check("fills", portfolio(markets), closes)
    assert (result.status, result.message[-15:]) == ("skipped", "no high and low")


def test_a_missing_bar_is_valued_at_the_last_close(markets):
    close = markets["B"].close.copy()
    close[25] = np.nan
    report, data = portfolio(markets), {"data": table(markets["A"], A=markets["A"].close, B=close)}
    assert "the equity at bar 25 " in check("ledger", report, data).message
    report["equity"][25] += 5 * (markets["B"].close[25] - close[24])
    assert check("ledger", report, data)


def edit_fill(**changes):
    return lambda report: report["fills"][1].update(changes)


def drop_fees(report):
    for fill in report["fills"]:
        del fill["fee"]


@pytest.mark.parametrize(
    ("name", "change", "status", "expected"),
    [
        ("ledger", edit_fill(fee=1.01), "failed", "the equity at bar 3"),
        ("ledger", lambda report: report["fills"].pop(), "failed", "the fills and the close give"),
        ("ledger", lambda report: report.update(starting_cash=9), "failed", "equity at bar 0 "),
        ("ledger", lambda report: report.update(metrics={"End Value": 1}), "failed", "End Value"),
        ("ledger", edit_fill(time=5), "failed", "fills[1] is at a time outside the candles"),
        ("ledger", drop_fees, "skipped", "the fills state no fee"),
        ("ledger", edit_fill(qty=None), "skipped", "fills[1] has no size"),
        ("ledger", edit_fill(price=None), "skipped", "fills[1] has no price"),
        ("ledger", edit_fill(side="X"), "skipped", "fills[1] has the side 'x'"),
        ("fills", edit_fill(price=1), "failed", "fills[1] (A) is at 1, but bar 30 "),
        ("fills", edit_fill(time=5), "failed", "fills[1] (A) is at a time outside the candles"),
        ("fills", edit_fill(price=None), "skipped", "fills[1] has no price"),
        ("fills", edit_fill(side="X"), "skipped", "fills[1] has the side 'x'"),
        ("fills", lambda report: report["fills"].clear(), "skipped", "no trades or fills"),
    ],
)
def test_a_fault_fails_and_a_gap_skips(markets, name, change, status, expected):
    report = portfolio(markets)
    change(report)
    result = check(name, report, own_tables(markets))
    assert result.status == status
    assert expected in result.message


def test_a_gap_does_not_hide_an_impossible_fill(markets):
    report = portfolio(markets)
    report["fills"][0]["price"], report["fills"][1]["price"] = None, 1
    assert check("fills", report, own_tables(markets)).status == "failed"


def test_a_capital_that_the_case_names_is_held_to(markets):
    report = portfolio(markets, start=500)
    assert check("ledger", report, own_tables(markets))
    assert check("ledger", report, own_tables(markets), capital=600.0).status == "failed"


@pytest.mark.parametrize("listing", ["fills", "trades"])
def test_a_test_is_not_held_to_a_capital_that_it_never_gave(markets, listing):
    bars = markets["A"]
    report = portfolio({"A": bars}, listing, start=500)
    assert check_in_test("ledger", report, bars)
    assert check_in_test("ledger", report | {"initial_capital": 600}, bars).status == "failed"
    report["equity"][:10] = np.nan
    assert "no `starting_cash`" in check_in_test("ledger", report, bars).message
    assert check_in_test("ledger", report | {"starting_cash": 500}, bars)


def test_a_test_may_run_wickra_backtest_with_any_capital(markets, crossover, tampered):
    report = tampered()(crossover, markets["A"], 50_000)
    assert check_in_test("ledger", report, markets["A"])
    report["initial_capital"] += 1
    assert check_in_test("ledger", report, markets["A"]).status == "failed"


def test_a_frame_without_dates_has_bars_all_the_same(markets):
    frame = pd.DataFrame({name: getattr(markets["A"], name) for name in PRICES})
    report = portfolio({"A": markets["A"]}, "trades")
    assert check_in_test("ledger", report, frame)
    assert check_in_test("fills", report, frame)
    assert "state it in `params`" in check_in_test("fills", report, frame * 2).message


def test_an_instrument_may_be_named_after_the_column_of_its_closes(markets):
    report, data = portfolio({"close": markets["A"]}), {"data": bars_table(markets["A"])}
    assert check("fills", report, data)
    report["fills"][0]["price"] *= 2
    assert check("fills", report, data).status == "failed"


@pytest.mark.parametrize("check_of", [checks.ledger, checks.fills])
@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"side": "S"}, "trades[0] has the side 's', which is none of long, short, buy and sell"),
        ({"exit_price": None}, "the exit of trades[0] has no price"),
    ],
)
def test_a_trade_that_is_not_understood_is_a_skip(markets, check_of, change, reason):
    report = portfolio({"A": markets["A"]}, "trades")
    report["trades"][0].update(change)
    result = check_of({}, markets["A"], engine=lambda *_: report)
    assert (result.status, result.message) == ("skipped", reason)


@pytest.mark.parametrize("status", [{"Status": "Open"}, {}])
def test_vectorbt_leaves_an_open_trade_out_of_its_win_rate(markets, status):
    bars = markets["A"]
    report = portfolio({"A": bars}, "trades")
    [closed] = report["trades"]
    closed["Entry Fees"] = closed["Exit Fees"] = closed.pop("fee") / 2
    wins = closed["qty"] * (closed["exit_price"] - closed["entry_price"]) > 2
    qty = np.sign(bars.close[59] - bars.open[50]) * (-1 if wins else 1)
    held = {"qty": qty, "entry_bar": 50, "exit_bar": 59, "Entry Fees": 0, "Exit Fees": 0}
    prices = {"entry_price": bars.open[50], "exit_price": bars.close[59]}
    report["trades"].append(closed | held | prices | status)
    report["equity"] += (BARS >= 50) * qty * (bars.close - bars.open[50])
    report["metrics"] = {"Win Rate [%]": 100 * wins}
    assert check("ledger", report, {}, bars)
    if status:
        report["metrics"] = {"Win Rate [%]": 50}
        assert "Win Rate [%] is 50, but comes to" in check("ledger", report, {}, bars).message
