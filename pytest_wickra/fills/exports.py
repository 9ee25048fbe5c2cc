"""Exports that are more than a table: freqtrade's results, and a broker's statement."""

import csv
import datetime as dt
import io
import re
import sqlite3
import zipfile
from collections import defaultdict
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np

from pytest_wickra.adapters.rows import Row
from pytest_wickra.data.formats.json_rows import table_of_rows
from pytest_wickra.data.limits import check_size
from pytest_wickra.data.notes import Places, quoted
from pytest_wickra.data.raw_table import RawTable
from pytest_wickra.errors import DatasetError

SQLITE = b"SQLite format 3\0"
_TRADES_HEADER = re.compile(rb'^"?(?:Trades|Statement)"?([,;\t])"?Header\b', re.M | re.I)
_EASTERN = b"execution times are displayed in Eastern Time"
_OF_A_TRADE = ("pair", "is_short", "amount", "open_date", "open_rate", "close_date", "close_rate")


def freqtrade_zip(data: bytes) -> bytes | None:
    """The report in `backtest-result-STAMP.zip`, where it lies beside `STEM_config.json`."""
    if not zipfile.is_zipfile(io.BytesIO(data)):
        return None
    archive = zipfile.ZipFile(io.BytesIO(data))
    names = [name for name in archive.namelist() if not name.startswith("__MACOSX")]
    for name in names:
        stem = name.removesuffix(".json")
        if stem != name and any(other.startswith(f"{stem}_") for other in names):
            check_size(archive.getinfo(name).file_size, "the unpacked file")
            return archive.read(name)
    return None


def freqtrade_runs(tree: Row) -> dict[str, Row]:
    """By strategy. Empty for any other JSON."""
    runs = tree.get("strategy")
    are_runs = type(runs) is dict and all(type(r) is dict and "trades" in r for r in runs.values())
    return tree["strategy"] if are_runs else {}


def freqtrade_database(path: Path) -> list[Row]:
    """Its trades, each with its orders as a backtest's export has them. The bot may be running."""
    with closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)) as database:
        database.row_factory = sqlite3.Row
        tables = [row[0] for row in database.execute("SELECT name FROM sqlite_master")]
        if "trades" not in tables:
            raise DatasetError("an SQLite database, but not freqtrade's: it has no table `trades`")
        trades = list(map(dict, database.execute("SELECT * FROM trades")))
        rows = database.execute("SELECT * FROM orders") if "orders" in tables else ()
        orders = list(map(dict, rows))
    by_trade = defaultdict(list)
    for order in orders:
        times = map(order.get, ("order_filled_date", "order_update_date", "order_date"))
        by_trade[order["ft_trade_id"]].append(
            {
                "amount": order["filled"],
                "safe_price": order.get("average") or order.get("price"),
                "ft_order_side": order["ft_order_side"],
                "order_filled_timestamp": next(filter(None, times), None),
            }
        )
    return [trade | {"orders": by_trade[trade.get("id")]} for trade in trades]


def freqtrade_table(trades: list[Row]) -> RawTable:
    """A trade's own prices are averages. So each filled order is a row, as a trade with no exit."""
    try:
        return table_of_rows(_freqtrade_rows(trades))
    except (LookupError, TypeError, ValueError, AttributeError, OverflowError) as error:
        raise DatasetError(f"a trade is not as freqtrade writes it: {error!r}") from None


def _freqtrade_rows(trades: list[Row]) -> list[Row]:
    rows = []
    for trade in trades:
        if not trade.get("orders"):
            row = {key: trade.get(key) for key in (*_OF_A_TRADE, "fee_open", "fee_close")}
            rows.append(row | {"is_short": bool(row["is_short"])})
        for order in trade.get("orders") or ():
            is_entry = order["ft_order_side"] == ("sell" if trade.get("is_short") else "buy")
            if order["amount"] and (time := order["order_filled_timestamp"]):
                rows.append(
                    {
                        "pair": trade["pair"],
                        "is_short": bool(trade.get("is_short")) == is_entry,
                        "amount": order["amount"],
                        "open_date": time if type(time) is str else _as_text(time),
                        "open_rate": order["safe_price"],
                        "fee_open": trade.get("fee_open" if is_entry else "fee_close"),
                    }
                )
    return rows


def _as_text(milliseconds: float) -> str:
    return dt.datetime.fromtimestamp(milliseconds / 1000, dt.UTC).isoformat(" ")


def statement_table(text: bytes) -> RawTable | None:
    """The trades in an activity statement of Interactive Brokers; None for any other text.

    Each kind of asset has a header of its own. Totals, lots and executions repeat the orders.
    """
    if not (found := _TRADES_HEADER.search(text, 0, 10_000)):
        return None
    reader = csv.reader(io.StringIO(text.decode()), delimiter=found[1].decode())
    header: list[str] = []
    by_detail: dict[str, dict[int, Row]] = defaultdict(dict)
    for cells in reader:
        cells = [cell.strip() for cell in cells]
        section, kind, *_ = [*map(str.lower, cells[:2]), "", ""]
        if section != "trades" and "order" in map(str.lower, cells[:3]):
            cause = "is an order outside the section Trades; export the statement in English"
            raise DatasetError(f"line {reader.line_num}: {quoted(','.join(cells[:3]))} {cause}")
        if section != "trades" or kind in ("subtotal", "total", "notes"):
            continue
        if kind == "header":
            header = list(map(str.title, cells))
            continue
        row: Row = dict(zip(header, cells, strict=False))
        detail = row.get("Datadiscriminator", "order").lower()
        if kind != "data" or not header or detail not in ("order", "trade", "closedlot"):
            cause = "starts no header, order, execution, lot or total of the section Trades"
            raise DatasetError(f"line {reader.line_num}: {quoted(','.join(cells[:3]))} {cause}")
        by_detail[detail][reader.line_num] = _as_of_stocks(row)
    rows = by_detail["order"] or by_detail["trade"]
    return replace(
        table_of_rows(list(rows.values())),
        places=Places("line", np.array(list(rows), np.int64)),
        suggests_point=found[1] == b",",
        zone_remark="America/New_York" if _EASTERN in text else None,
    )


def _as_of_stocks(row: Row) -> Row:
    """Futures have `Notional Value` for the proceeds, and currencies `Comm in USD` for the fee."""
    same = {"Comm/Fee": None, "Proceeds": row.get("Notional Value")}
    for name in row:
        if name.startswith("Comm In "):
            same |= {"Comm/Fee": row[name], "Fee Currency": name.removeprefix("Comm In ")}
    return same | row
