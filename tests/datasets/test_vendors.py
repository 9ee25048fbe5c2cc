import pytest

from pytest_wickra import WickraError, read_candles, read_table

TARDIS = "exchange,symbol,timestamp,local_timestamp"
ROW = "deribit,BTC-PERPETUAL,1704067200123456,1704067200129999"
LEVELS = ",".join(
    f"{side}[{n}].{part}"
    for n in (0, 1)
    for side in ("asks", "bids")
    for part in ("price", "amount")
)
AGG = "agg_trade_id,price,quantity,first_trade_id,last_trade_id,transact_time,is_buyer_maker\n"
FUNDING = "calc_time,funding_interval_hours,last_funding_rate\n"
SALE = {"price": 42.5, "size": 3, "side": "sell"}


@pytest.fixture
def file(tmp_path):
    def write(text):
        (tmp_path / "feed.csv").write_bytes(text.encode() + b"\n")
        return tmp_path / "feed.csv"

    return write


@pytest.mark.parametrize(
    ("vendor", "text", "fraction", "cells"),
    [
        ("tardis_trades", f"{TARDIS},id,side,price,amount\n{ROW},7,sell,42.5,3", "123456", SALE),
        (
            "tardis_book_snapshot",
            f"{TARDIS},{LEVELS}\n{ROW},43,1,42,2,44,3,41,4",
            "123456",
            {"ask_price_1": 43, "bid_size_1": 2, "ask_size_2": 3, "bid_price_2": 41},
        ),
        ("binance_agg_trades", AGG + "7,42.5,3,8,9,1704067200123,true", "123", SALE),
        ("binance_agg_trades", "3350000000,42.5,3,8,9,1704067200123456,True,True", "123456", SALE),
        ("binance_agg_trades", "7,42.5,3,8,9,1704067200123,False", "123", {"side": "buy"}),
        ("binance_funding", FUNDING + "1704067200003,8,0.0001", "003", {"settled_rate": 0.0001}),
        ("binance_funding", "1704067200003,8,-0.0001", "003", {"settled_rate": -0.0001}),
    ],
)
def test_a_vendors_file_needs_one_option(vendor, text, fraction, cells, file):
    table = read_table(file(text), vendor=vendor)
    assert str(table.time[0]) == f"2024-01-01T00:00:00.{fraction:0<9}"
    assert {name: table[name][0] for name in cells} == cells


def test_tardis_ids_may_be_of_any_form(file):
    text = f"{TARDIS},id,side,price,amount\n{ROW},12,buy,1,1\n{ROW},0a-7,buy,1,1"
    assert read_table(file(text), vendor="tardis_trades")["id"].tolist() == ["12", "0a-7"]


def test_columns_and_scales_take_a_feeds_roles(file):
    path = file("ts,px,qty,taker\n2024-01-01 00:00:01,42500,30,sell")
    columns = {"price": "px", "size": "qty", "side": "taker"}
    table = read_table(path, columns=columns, price_scale=1e-3, volume_scale=0.1)
    assert {name: table[name][0] for name in table} == SALE
    with pytest.raises(WickraError, match="'price' is for a table"):
        read_candles(path, columns=columns)


@pytest.mark.parametrize(
    ("vendor", "text", "message"),
    [
        ("tardis_trades", FUNDING + "1704067200003,8,0.0001", "has no column 'timestamp'"),
        ("binance_agg_trades", "1704067200003,8,0.0001", "has 3 columns and no header"),
        ("binance_agg_trades", AGG + "7,42.5,3,8,9,1704067200123,yes", "true or false, not 'yes'"),
        (
            "binance_funding",
            FUNDING + "1704067200000,8,1\n1704096000000,8,",
            "08:00 UTC has no rate",
        ),
        ("binance", "", "vendor is one of"),
    ],
)
def test_another_file_is_refused(vendor, text, message, file):
    with pytest.raises(WickraError, match=message):
        read_table(file(text), vendor=vendor)
