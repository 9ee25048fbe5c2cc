"""Tables that need `--columns`, and columns that could be taken for what they are not."""

import pytest

from pytest_wickra import diff

BACKTEST = """
    time,symbol,side,qty,price,fee
    2024-03-04T15:15Z,OAK,buy,40,25.5,1
    2024-03-06T20:30Z,OAK,sell,40,26.5,1
"""
NEW_YORK = "--timezone=America/New_York"
TABLES = {
    "MetaTrader": (
        """
        Time,Deal,Symbol,Type,Direction,Volume,Price,Order,Commission,Fee,Profit,Balance
        2024.03.01 09:00:00,30,,balance,,,,,0.00,0.00,5 000.00,5 000.00
        2024.03.04 17:15:00,31,OAK,buy,in,40,25.5,43,- 0.70,- 0.30,0.00,4 999.00
        2024.03.06 22:30:00,32,OAK,sell,out,40,26.5,44,- 1.00,0.00,40.00,5 038.00
        ,,,,,80,,,- 1.70,- 0.30,5 040.00,5 038.00
        """,
        "--columns=side=Type,quantity=Volume,negative_fee=Commission+Fee",
        "--timezone=Europe/Athens",
    ),
    "TradingView": (
        """
        Trade number,Type,Date and time,Signal,Price USD,Size (value),Size (qty),Commission USD
        1,Exit long,2024-03-06 15:30,buy,26.5,1020,40,1
        1,Entry long,2024-03-04 10:15,buy,25.5,1020,40,1
        2,Exit short,Open,Open,26,260,10,0
        """,
        "--columns=time=Date and time,price=Price USD,fee=Commission USD",
        NEW_YORK,
    ),
    "QuantConnect": (
        """
        Time,Symbol,Price,Quantity,Type,Status,Fee
        2024-03-04T15:15:00Z,OAK,25.5,40,Market,Filled,1
        2024-03-05T15:15:00Z,OAK,0,-40,Limit,UpdateSubmitted,0
        2024-03-05T15:16:00Z,OAK,0,-40,Limit,CancelPending,0
        2024-03-06T20:30:00Z,OAK,26.5,-40,Market,Filled,1
        """,
    ),
    "Flex": (
        """
        Symbol,DateTime,Quantity,TradePrice,IBCommission,Buy/Sell,LevelOfDetail
        OAK,20240304;101500,40,25.5,-1,BUY,EXECUTION
        OAK,20240306;153000,-40,26.5,-1,SELL,ORDER
        OAK,20240306;153000,-40,26.5,-1,SELL,EXECUTION
        """,
        NEW_YORK,
    ),
    "named as by ccxt, but for the fee": (
        """
        timestamp,symbol,side,amount,price,commission
        2024-03-04T15:15Z,OAK,buy,40,25.5,1
        2024-03-06T20:30Z,OAK,sell,40,26.5,1
        """,
    ),
    "ccxt's orders": (
        """
        timestamp,symbol,side,amount,filled,price,average,status,fee
        2024-03-04T15:15Z,OAK,buy,90,40,26,25.5,canceled,1
        2024-03-06T20:30Z,OAK,sell,40,40,26,26.5,closed,1
        """,
    ),
    "a stated fee beside others": (
        """
        entry_time,exit_time,symbol,side,size,entry_price,exit_price,entry_fee,exit_fee,cost
        2024-03-04T15:15Z,2024-03-06T20:30Z,OAK,long,40,25.5,26.5,0.1,0.1,2
        """,
        "--columns=fee=cost",
    ),
}


@pytest.mark.parametrize("name", TABLES)
def test_a_table_holds_the_fills_of_the_backtest(desk, name):
    table, *flags = TABLES[name]
    found = desk.json(desk.write("a.csv", BACKTEST), desk.write("b.csv", table), *flags, code=0)
    assert found["fills"]["matched"] == 2


@pytest.mark.parametrize(
    ("header", "cells", "advice", "fees"),
    [
        ("Fees & Comm", "1", "fee=Fees & Comm", 1),
        ("Fee (%)", "0.1", "fee=", 0),
        ("fee_rate", "0.001", "fee_rate=fee_rate", 1.02),
        ("status", "PartiallyFilled", "quantity=qty,status=", 0),
    ],
)
def test_a_column_of_unclear_meaning_is_not_guessed(desk, header, cells, advice, fees):
    desk.write("b.csv", f"time,side,qty,price,{header}\n2024-03-04 15:15,buy,40,25.5,{cells}\n")
    assert advice.replace("=qty", "=NAME") in desk.run(desk.write("a.json", []), "b.csv", code=2)
    found = desk.json("a.json", "b.csv", "--columns", advice)
    assert found["gap"]["total"] == pytest.approx(-fees)


def test_negative_fees_of_entries_and_exits(desk):
    header = "entry_time,exit_time,symbol,side,size,entry_price,exit_price,entry_fee,exit_fee\n"
    desk.write("b.csv", f"{header}2024-03-04T15:15Z,2024-03-06T20:30Z,OAK,long,40,25.5,26.5,-1,-1")
    advice = "negative_fee=entry_fee+exit_fee"
    assert advice in desk.run(desk.write("a.csv", BACKTEST), "b.csv", code=2)
    desk.run("a.csv", "b.csv", "--columns", advice, code=0)


def test_lots_count_with_their_size(desk):
    table = "time,symbol,side,lots,price\n2024-03-04 10:15,GBPUSD,buy,0.2,{}\n"
    sides = desk.write("a.csv", table.format(1.2675)), desk.write("b.csv", table.format(1.2676))
    assert "counts as units; --multiplier" in desk.run(*sides, code=1)
    for size in ("100000", "GBPUSD=1e5"):
        assert desk.json(*sides, "--multiplier", size)["gap"]["total"] == pytest.approx(-2)
    assert diff(*sides, multiplier=100_000).to_dict()["gap"]["total"] == pytest.approx(-2)
    assert "did you mean 'GBPUSD'" in desk.run(*sides, "--multiplier=GBPUSF=5", code=2)
    assert "a positive number" in desk.run(*sides, "--multiplier=0", code=2)


def test_a_pair_is_priced_in_what_binance_glues_to_its_amount(desk):
    table = """
        Date(UTC),Pair,Side,Price,Executed,Amount,Fee
        2024-03-04 10:15:00,DOTUSD,BUY,8,5DOT,40USD,0.25USD
        2024-03-04 10:16:00,DOTUSD,BUY,8,5DOT,40USD,0.125DOT
        2024-03-04 10:17:00,ETHPLN,BUY,100,5ETH,500PLN,0.5ETH
    """
    found = diff([], desk.write("b.csv", table)).to_dict()
    assert (found["currency"], found["gap"]["total"], found["fees_apart"]) == ("USD", -1.25, {})
    assert found["gaps_apart"]["PLN"]["total"] == -50


def test_a_header_alone_has_no_fills(desk):
    desk.write("b.csv", "Date(UTC),Pair,Side,Price,Executed,Amount,Fee\r\n")
    found = desk.json(desk.write("a.csv", BACKTEST), "b.csv")
    assert (found["fills"]["only_a"], found["gap"]["total"]) == (2, -38)
    assert "a header but no" in desk.run("a.csv", desk.write("b.csv", "date,equity\n"), code=2)


@pytest.mark.parametrize("slip", ["oak", "OAK.", "\N{FULLWIDTH LATIN CAPITAL LETTER O}AK"])
def test_a_slip_in_a_name_makes_no_other_instrument(desk, slip):
    desk.write("b.csv", BACKTEST.replace("OAK,sell", f"{slip},sell"))
    assert "which is taken for its 'OAK'" in desk.run(
        desk.write("a.csv", BACKTEST), "b.csv", code=0
    )


@pytest.mark.parametrize(("kind", "code"), [("DATA,ORDER", 0), ("Dta,Order", 2), ("Data,", 2)])
def test_no_trade_of_a_statement_is_passed_over(desk, kind, code):
    statement = f"""
        Trades,Header,DataDiscriminator,Symbol,Date/Time,Quantity,T. Price,COMM/FEE
        Trades,Data,Order,OAK,"2024-03-04, 15:15:00",40,25.5,-1
        Trades,{kind},OAK,"2024-03-06, 20:30:00",-40,26.5,-1
    """
    output = desk.run(desk.write("a.csv", BACKTEST), desk.write("b.csv", statement), code=code)
    assert ("b.csv: line 3" in output) == (code == 2)


@pytest.mark.parametrize("start", ["Transaktionen,Data,Order", "Data,Trades,Order"])
def test_a_statement_whose_orders_stand_elsewhere_is_not_empty(desk, start):
    statement = f"""
        Statement,Header,Field Name,Field Value
        {start},OAK,"2024-03-04, 15:15:00",40,25.5,-1
    """
    output = desk.run(desk.write("a.csv", BACKTEST), desk.write("b.csv", statement), code=2)
    assert "b.csv: line 2" in output
    assert "an order outside the section Trades" in output
