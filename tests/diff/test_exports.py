"""Each export is read with no option, and holds the same two fills as BACKTEST."""

import sqlite3
import zipfile
from contextlib import closing

import pandas as pd
import pytest

from pytest_wickra import diff

BACKTEST = """
    time,instrument,qty,price,fee
    2024-03-04T10:15:00Z,ETH/USDT,0.5,3400,1.7
    2024-03-04T14:00:00Z,ETH/USDT,-0.5,3450,1.725
"""
OPENED, CLOSED = 1709547300000, 1709560800000
TRADE = {"pair": "ETH/USDT", "amount": 0.5, "open_rate": 3400.0, "close_rate": 3450.0}
TRADE |= {"open_date": "2024-03-04 10:15:00+00:00", "close_date": "2024-03-04 14:00:00+00:00"}
TRADE |= {"fee_open": 0.001, "fee_close": 0.001, "is_short": False, "orders": None}


def order(side, amount, price, time):
    keys = "ft_order_side", "amount", "safe_price", "order_filled_timestamp"
    return dict(zip(keys, (side, amount, price, time), strict=True))


def ccxt(time, side, amount, price, *fees, order="1"):
    fees = [{"currency": coin, "cost": cost} for coin, cost in fees]
    trade = {"info": {"price": "1", "time": 5}, "order": order, "timestamp": time, "side": side}
    trade |= {"symbol": "ETH/USDT", "price": price, "amount": amount, "cost": amount * price}
    return trade | {"fee": fees[0] if len(fees) == 1 else None, "fees": fees}


ORDERS = [
    order("buy", 0.5, 3400, OPENED),
    order("buy", 9, 1, None),
    order("sell", 0.5, 3450, CLOSED),
]
CCXT = [
    ccxt(OPENED, "buy", 0.25, 3399.0, ("USDT", 0.85)),
    ccxt(OPENED + 900, "buy", 0.25, 3401.0, ("USDT", 0.85)),
    ccxt(CLOSED, "sell", 0.5, 3450.0, ("ETH", 0.00025), ("USDT", 0.8625), order="2"),
]
EXPORTS = {
    "old-freqtrade.json": {"strategy": {"Demo": {"trades": [TRADE]}}},
    "freqtrade.json": {"strategy": {"Demo": {"trades": [TRADE | {"amount": 7, "orders": ORDERS}]}}},
    "ccxt.json": CCXT,
    "binance.csv": """
        Date(UTC),Pair,Side,Price,Executed,Amount,Fee
        2024-03-04 14:00:00,ETHUSDT,SELL,"3,450",0.5ETH,"1,725USDT",1.725USDT
        2024-03-04 10:15:00,ETHUSDT,BUY,3400,0.4ETH,"1,360.00USDT",0.0004ETH
        2024-03-04 10:15:00,ETHUSDT,BUY,3400,0.1ETH,340USDT,0.0001ETH
    """,
    "older-binance.csv": """
        Date(UTC+8),Market,Type,Price,Amount,Total,Fee,Fee Coin
        2024-03-04 22:00:00,ETHUSDT,SELL,3450,0.5,1725,1.725,USDT
        2024-03-04 18:15:00,ETHUSDT,BUY,3400,0.5,1700,0.0005,ETH
    """,
    "statement.csv": """
        Statement,Header,Field Name,Field Value
        Statement,Data,Period,"March 4, 2024"
        Trades,Header,DataDiscriminator,Currency,Symbol,Date/Time,Quantity,T. Price,Basis,Comm/Fee
        Trades,Data,Order,USDT,ETH/USDT,"2024-03-04, 05:15:00",0.5,3400,-1700,-1.7
        Trades,Data,Trade,USDT,ETH/USDT,"2024-03-04, 05:15:00",0.5,3400,-1700,-1.7
        Trades,SubTotal,,USDT,ETH/USDT,,0.5,,-1700,-1.7
        Trades,Header,DataDiscriminator,Currency,Account,Symbol,Date/Time,Quantity,T. Price,Comm/Fee
        Trades,Data,Order,USDT,U1,ETH/USDT,"2024-03-04, 09:00:00",-0.5,"3,450",-1.725
        Trades,Data,ClosedLot,USDT,U1,ETH/USDT,2024-03-04,0.5,3400,
        Notes/Legal Notes,Data,Notes,Trade execution times are displayed in Eastern Time.
    """,
    "spreadsheet.csv": """
        Date;Time;Ticker;Action;Shares;Price;Commission
        2024-03-04;10:15:00;ETH-USDT;Buy;0,5;3.400,00;1,70
        2024-03-04;14:00:00;ETH-USDT;Sell;0,5;3.450,00;1,725
    """,
}


@pytest.fixture
def backtest(desk):
    return desk.write("backtest.csv", BACKTEST)


@pytest.mark.parametrize("name", EXPORTS)
def test_an_export_is_read_with_no_option(desk, backtest, name):
    found = desk.json(backtest, desk.write(name, EXPORTS[name]), code=0)
    assert found["fills"] == {"matched": 2, "only_a": 0, "only_b": 0}
    desk.run(name, name, code=0)


def test_ccxt_in_python_and_as_pandas_saves_it(desk, backtest):
    pd.DataFrame(CCXT).to_csv("ccxt.csv")
    for live in (CCXT, pd.DataFrame(CCXT), "ccxt.csv"):
        assert diff(backtest, live).same


def test_alpaca_states_no_fees(desk, backtest):
    def activity(time, side, qty, price):
        row = {"activity_type": "FILL", "transaction_time": f"2024-03-04T{time}Z", "side": side}
        return row | {"symbol": "ETH/USDT", "qty": qty, "price": price, "order_id": side}

    rows = [
        activity("10:15:00", "buy", "0.25", "3400"),
        activity("10:15:00.2", "buy", "0.25", "3400"),
    ]
    rows += [{"activity_type": "FEE", "date": "2024-03-04", "net_amount": "-1"}]
    rows += [activity("14:00:00", "sell_short", "0.5", "3450")]
    found = desk.json(backtest, desk.write("alpaca.json", rows))
    assert found["gap"] == pytest.approx(
        {"total": 3.425, "price": 0, "size": 0, "fees": 3.425, "unmatched": 0}
    )
    assert found["notes"] == [
        "B states no fees, so they count as 0.",
        "B has rows that are no fills: row 3.",
    ]


def test_freqtrades_zip_with_two_strategies(desk, backtest):
    short = {"trades": [TRADE | {"is_short": True}], "sharpe": 2.0}
    runs = {"Demo": {"trades": [TRADE], "sharpe": 1.0}, "Short": short}
    with zipfile.ZipFile("result.zip", "w") as archive:
        archive.writestr("result_config.json", "{}")
        archive.write(desk.write("result.json", {"strategy": runs}))
    assert "::NAME to the path to pick a strategy of 'Demo', 'Short'" in desk.run(
        backtest, "result.zip", code=2
    )
    desk.run(backtest, "result.zip::Demo", code=0)
    found = desk.json("result.zip::Demo", "result.zip::Short")
    assert found["fills"]["matched"] == 0
    assert "metrics.sharpe" in [move["path"] for move in found["moves"]]


@pytest.mark.parametrize("has_orders", [True, False])
def test_freqtrades_database(desk, backtest, has_orders):
    opened, closed = "2024-03-04 10:15:03.412000", "2024-03-04 14:00:06.020000"
    trade = TRADE | {"id": 7, "open_date": opened, "close_date": closed}
    columns = "ft_order_side", "filled", "average", "price", "order_filled_date"
    rows = [
        ("buy", 0.5, 3400, 1, opened),
        ("sell", 0, None, 9, None),
        ("stoploss", 0.5, 3450, 1, closed),
    ]
    with closing(sqlite3.connect("trades #1.sqlite")) as database:
        pd.DataFrame([trade]).drop(columns="orders").to_sql("trades", database)
        if has_orders:
            pd.DataFrame(rows, columns=columns).assign(ft_trade_id=7).to_sql("orders", database)
    found = desk.json(backtest, "trades #1.sqlite", "--within", "10s", code=0)
    assert found["delay_seconds"] == pytest.approx(4.716)


def test_fees_in_another_coin_and_a_coin_that_starts_with_a_digit(desk):
    desk.write("a.csv", "time,symbol,side,qty,price,fee\n2024-03-04 10:15Z,1INCH/USDT,buy,5,2,0.2")
    header = "Date(UTC),Pair,Side,Price,Executed,Amount,Fee\n"
    row = "2024-03-04 10:15:00,1INCHUSDT,BUY,2,51INCH,10USDT,"
    desk.run("a.csv", desk.write("b.csv", f"{header}{row}0.11INCH\n"), code=0)
    found = desk.json("a.csv", desk.write("b.csv", f"{header}{row}0.003BNB\n"))
    assert (found["gap"]["fees"], found["fees_apart"]) == (0.2, {"BNB": [0, 0.003]})


def test_a_future_counts_with_its_multiplier(desk):
    desk.write("a.csv", "time,symbol,qty,price,fee\n2024-03-04 10:15,ESH4,-1000,5000,2\n")
    statement = """
        Trades,Header,DataDiscriminator,Symbol,Date/Time,Quantity,T. Price,Notional Value,Comm/Fee
        Trades,Data,Order,ESH4,"2024-03-04, 10:15:00","-1,000",4999.75,249987500,-2
    """
    assert desk.json("a.csv", desk.write("b.csv", statement))["gap"]["total"] == -12_500


@pytest.mark.parametrize(
    ("header", "cells", "cause", "flag"),
    [
        ("qty,fee", "0.5,1.7", "no quantity is negative", "--columns=signed_quantity=qty"),
        ("side,qty,fee", "long,0.5,1.7", "side of the position", "--columns=signed_quantity=qty"),
        ("side,qty,fee", "buy,0.5,-1.7", "is negative", "--columns=negative_fee=fee"),
        ("side,qty,fee,commission", "buy,0.5,1,0.7", "add up", "--columns=fee=commission+fee"),
        ("side,Stück,fee", "buy,0.5,1.7", "quantity=NAME", "--columns=qty=Stück"),
        ("side,qty,rate", "buy,0.5,0.001", None, "--columns=fee_rate=rate"),
    ],
)
def test_what_is_ambiguous_names_the_option_that_settles_it(desk, header, cells, cause, flag):
    desk.write("a.csv", "time,side,qty,price,fee\n2024-03-04 10:15Z,buy,0.5,3400,1.7\n")
    desk.write("b.csv", f"time,price,{header}\n2024-03-04 10:15Z,3400,{cells}\n")
    if cause:
        message = desk.run("a.csv", "b.csv", code=2)
        assert all(text in message for text in ("b.csv", cause, "--columns ")), message
        assert "--columns-a " in desk.run("b.csv", "a.csv", code=2)
    desk.run("a.csv", "b.csv", flag, code=0)


def test_the_readers_options_are_passed_on(desk):
    desk.write("a.csv", "time,qty,price\n2024-03-04 10:15,-1,3400\n")
    desk.write("b.csv", "time,qty,price\n04/03/2024 10:15,-1,3400\n")
    assert "--option date_order" in desk.run("a.csv", "b.csv", code=2)
    desk.run("a.csv", "b.csv", "--option", "date_order=dmy", code=0)


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("2024-03-04 11:00,OAK,buy,-1,10", "line 3: '-1' in column 'qty' is negative"),
        ("2024-03-04 11:00,OAK,split,1,10", "line 3: 'split' in column 'side' is neither"),
        ("2024-03-04 11:00,OAK,buy,1,", "line 3: the price in column 'price' is missing"),
        ("2024-03-04 11:00,OAK,buy,,10", "line 3: the quantity in column 'qty' is missing"),
        (",OAK,buy,1,10", "line 3: the time in column 'time' is missing"),
        ("2024-03-04 11:00,BTC/USD:BTC,buy,1,10", "inverse contract"),
    ],
)
def test_a_row_that_cannot_be_read_is_named(desk, row, cause):
    rows = ["time,symbol,side,qty,price", "2024-03-04 10:15,OAK,sell,1,10", row]
    desk.write("b.csv", "\n".join([*rows, rows[1], ""]))
    assert cause in desk.run("b.csv", "b.csv", code=2)
