"""How files are read as tables."""

import gzip
import itertools
import json
import pickle
import re
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from pytest_wickra import WickraError, WickraWarning, read_candles, read_table

pytestmark = pytest.mark.filterwarnings("error")

FORMS = json.loads((Path(__file__).parent / "forms" / "expected.json").read_bytes())
DAYS = pd.to_datetime(["2025-03-13", "2025-03-14", "2025-03-17"]).rename("date")
PANEL = "date,AAPL,T\n2025-03-13,1204.5,\n2025-03-14,1210.25,35000000\n2025-03-17,1199,36000000\n"
FRAME = pd.DataFrame({"AAPL": [1204.5, 1210.25, 1199], "T": [None, 35e6, 36e6]}, DAYS)
BARS = "Date,Open,High,Low,Close,Settle,Qty\n2025-03-13,10,12,9,11,10.5,7\n"


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    """Reads text, bytes, or what a function writes to the path that it is given."""
    folder, numbers = tmp_path_factory.mktemp("tables"), itertools.count()

    def table(content, suffix=".csv", **options):
        path = folder / f"{next(numbers)}{suffix}"
        if callable(content):
            content(path)
        else:
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(path, **options)

    return table


def parquet(**columns):
    return lambda path: pq.write_table(pa.table(columns), path)


def times(table):
    return np.datetime_as_string(table.time, "auto").tolist()


def test_a_panel_keeps_its_gaps(table):
    panel = table(PANEL + "2025-03-18,,\n")
    assert panel.columns == ("AAPL", "T")
    assert panel.time.dtype == "M8[ns]"
    assert times(panel) == ["2025-03-13", "2025-03-14", "2025-03-17", "2025-03-18"]
    np.testing.assert_array_equal(panel["T"], [np.nan, 35e6, 36e6, np.nan], strict=True)


PANEL_FORMS = {
    "European": "Datum;AAPL;T\r\n17.03.2025;1.199,00;36.000.000\r\n"
    "14.03.2025;1.210,25;35M\r\n13.03.2025;1.204,50;n/a\r\n",
    "titles": f"Prices,,\nExported,2025-04-01,\n\n{PANEL}\nTotal,3613.75,71000000\nSource: us\n",
    "dated title": "2025-04-01,Prices,\n" + PANEL,
    "units": PANEL.replace("T\n", "T\n,USD,shares\n"),
    "joined": PANEL.replace("2025-03-17", "date,AAPL,T\n,,\n2025-03-17"),
    "margins": "".join(f",{line},\n" for line in PANEL.splitlines()),
    "spaces": "# " + PANEL.replace(",\n", ",nan\n").replace(",", " "),
    "R": '"AAPL","T"\n' + PANEL.partition("\n")[2],
    "unknown name": PANEL.replace("date", "as of"),
    "UTF-16": PANEL.replace(",", "\t").encode("utf-16"),
    "gzip": gzip.compress(PANEL.encode()),
    "to_csv": FRAME.to_csv,
    "unnamed index": FRAME.rename_axis(None).to_csv,
    "row numbers": FRAME.reset_index().to_csv,
    "to_parquet": FRAME.to_parquet,
    "unnamed Parquet index": FRAME.rename_axis(None).to_parquet,
    "narrow types": FRAME.astype({"AAPL": "float32", "T": "Int32"}).to_parquet,
    "Feather": FRAME.reset_index().to_feather,
    "workbook": lambda path: FRAME.to_excel(path, engine="openpyxl"),
    "JSON records": FRAME.reset_index().to_json(orient="records", date_format="iso"),
    "JSON Lines": FRAME.reset_index().to_json(orient="records", date_format="iso", lines=True),
    "JSON lists": '{"ok": true, "result": {"t": [1741824000, 1741910400, 1742169600], '
    '"AAPL": [1204.5, 1210.25, 1199], "T": [null, "35000000", 36000000]}}',
    **{
        f"JSON {orient}": FRAME.to_json(orient=orient, date_format="iso")
        for orient in ("columns", "index", "split", "table")
    },
}


@pytest.mark.parametrize("form", PANEL_FORMS)
def test_every_form_of_a_panel_has_one_digest(table, form):
    suffix = ".xlsx" if form == "workbook" else ".dat"
    assert table(PANEL_FORMS[form], suffix).digest == table(PANEL).digest


@pytest.mark.parametrize("writer", ["to_csv", "to_parquet"])
def test_a_long_file_is_sorted_stably_and_keeps_every_row(table, writer):
    frame = pd.DataFrame({"date": DAYS[[1, 0, 1, 0, 0]], "ticker": ["NA", "NA", "7", "7", "7"]})
    frame = frame.assign(close=[2, 1, 4, 3, 3]).set_index(["date", "ticker"])
    long = table(getattr(frame, writer))
    assert long.columns == ("ticker", "close")
    assert long["ticker"].tolist() == ["NA", "7", "7", "NA", "7"]
    assert long["close"].tolist() == [1, 3, 3, 2, 4]


@pytest.mark.parametrize("writer", ["to_csv", "to_parquet", "to_excel"])
def test_the_levels_of_a_header_are_joined(table, writer):
    levels = pd.MultiIndex.from_product(
        [["Close", "Open"], ["A", "7203"]], names=["Price", "Ticker"]
    )
    frame = pd.DataFrame(np.arange(12).reshape(3, 4) + 0.5, DAYS.rename("Date"), levels)
    read = table(getattr(frame, writer), ".xlsx")
    assert read.columns == ("Close.A", "Close.7203", "Open.A", "Open.7203")
    assert read["Open.A"].tolist() == [2.5, 6.5, 10.5]


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("date,7203,000001\n2025-03-13,1.5,2\n", ("7203", "000001")),
        (",0\n2025-03-13,1.5\n", ("0",)),
        ("date,2025-06,2025-09\n2025-03-13,1.5,2\n", ("2025-06", "2025-09")),
        ("date,EUR=,%\n2025-03-13,1.5,2\n", ("EUR=", "%")),
        ("2025-03-13,09:30,A,1.5\n", ("3", "4")),
        ("date,signal\n2025-03-13,buy\n", ("signal",)),
        ("date\n2025-03-13\n", ()),
        ("date,AAPL,ORA\n2025-03-13,1.5,1230\n", ("AAPL", "ORA")),
        ("symbol,date\n#US30,2025-03-13\n# A remark\n", ("symbol",)),
        ('date,news\n2025-03-13,"Up\nby 1,2"\n', ("news",)),
        ("expiry,date,x\n2025-06-20,2025-03-13,1\n", ("expiry", "x")),
        ("date,unix,x\n2025-03-13,1741876200,1\n", ("date", "x")),
        ("id,transact_time,x\n412345678,1741876200123,1\n", ("id", "x")),
        ('[["2025-03-13", "buy"]]', ("2",)),
        ('{"2025-03-13": 1.5}', ("value",)),
    ],
)
def test_names_and_the_time_column(table, text, names):
    read = table(text)
    assert (read.columns, [time[:10] for time in times(read)]) == (names, ["2025-03-13"])


def test_a_stacked_frame_is_the_same_in_csv_and_parquet(table):
    stacked = FRAME.rename_axis(None).stack().to_frame("x")
    assert table(stacked.to_csv) == table(stacked.to_parquet)


def test_a_repeated_name_is_numbered(table):
    with pytest.warns(WickraWarning, match="column 3 repeats the name 'Plot'"):
        assert table("date,Plot,Plot\n2025-03-13,1,2\n").columns == ("Plot", "Plot.1")


@pytest.mark.parametrize(
    ("cell", "options", "fraction"),
    [
        ("1741876200123", {}, "123"),
        ("1741876200999999", {}, "999999"),
        ("1741876200999999999", {}, "999999999"),
        ("1741876200.123456789", {}, "123456789"),
        ("1741876200123.456", {}, "123456"),
        ("1.7418762001234e9", {}, "123400"),
        ("2025-03-13T14:30:00.999999999Z", {}, "999999999"),
        ("2025-03-13T15:30:00.000000001+01:00", {}, "000000001"),
        ("13/03/2025 10:30:00.25 AM", {"timezone": "America/New_York"}, "250"),
        ("20250313 143000.123456789", {}, "123456789"),
        ("20250313143000123", {}, "123"),
    ],
)
def test_fractions_of_a_second(table, cell, options, fraction):
    assert times(table(f"time,x\n{cell},1\n", **options)) == [f"2025-03-13T14:30:00.{fraction}"]


def test_fractions_in_a_clock_column_and_in_parquet(table):
    typed = table(parquet(time=pa.array([1741876200123456789], pa.timestamp("ns", "UTC")), x=[1]))
    assert typed == table("date,time,x\n2025-03-13,14:30:00.123456789,1\n")
    assert times(table(parquet(ts=[1741876200.123456], x=[1]))) == ["2025-03-13T14:30:00.123456"]


@pytest.mark.parametrize(
    ("rows", "hours"),
    [
        ("00:00,A 00:00,B 01:00,A 01:00,B 01:00,A 01:00,B", [4, 4, 5, 5, 6, 6]),
        ("00:00,A 01:00,A 01:00,A 00:00,B 01:00,B 01:00,B", [4, 4, 5, 5, 6, 6]),
        ("00:50,A 01:10:00.1,A 01:10:00.1,A 01:10:00.2,A 01:05,A", [4, 5, 5, 5, 6]),
    ],
)
def test_rows_that_share_a_time_when_clocks_go_back(table, rows, hours):
    text = "time,symbol\n" + "".join(f"2025-11-02 {row}\n" for row in rows.split())
    assert table(text, timezone="America/New_York").to_pandas().index.hour.tolist() == hours


@pytest.mark.parametrize(
    ("name", "cells", "values"),
    [
        ("x", ["1", "2"], [1.0, 2.0]),
        ("x", ["-inf", "$1.5K"], [-np.inf, 1500.0]),
        ("x", ["9007199254740993", "1"], [9007199254740993, 1]),
        ("x", ["000001", "600519"], ["000001", "600519"]),
        ("x", ['="007"', " a b "], ["007", "a b"]),
        ("x", ["NA", "EUR=", ""], ["NA", "EUR=", ""]),
        ("x", ["True", "False"], ["True", "False"]),
        ("symbol", ["7203", "6758"], ["7203", "6758"]),
        ("SYM", ["10.5", "11"], [10.5, 11.0]),
        ("interval", ["5m", "1h"], ["5m", "1h"]),
    ],
)
@pytest.mark.parametrize("remark", ["", "# The line-by-line parser\n"])
def test_types(table, name, cells, values, remark):
    rows = "".join(f"2025-03-{13 + at},{cell}\n" for at, cell in enumerate(cells))
    column = table(f"date,{name}\n{rows}".replace("\n2025-03-14", f"\n{remark}2025-03-14"))[name]
    assert [(type(value), value) for value in column.tolist()] == [(type(v), v) for v in values]


def test_typed_formats_keep_booleans_and_times(table):
    read = table(parquet(date=DAYS[:2], long=[True, False], expiry=[DAYS[2], None], code=[7, 8]))
    assert [read[name].dtype for name in read] == [bool, "M8[ns]", object]
    assert np.isnat(read["expiry"]).tolist() == [False, True]
    assert table(lambda path: pq.write_table(read.to_arrow(), path)) == read
    assert table('[{"date": "2025-03-13", "long": true}]')["long"].dtype == bool


@pytest.mark.parametrize(
    ("old", "new"),
    [(1, 1.5), (1, None), (1, 2**53 + 1), (None, "word"), (None, 1.5), (True, None), ("a", "7")],
)
def test_an_appended_row_leaves_the_digest_of_the_old_ones(table, old, new):
    rows = [{"date": "2025-03-13", "x": old}, {"date": "2025-03-14", "x": new}]
    assert table(json.dumps(rows)).rows(0, 1).digest == table(json.dumps(rows[:1])).digest


def test_text_columns_settles_a_mixed_column(table):
    text = "date,flag\n2025-03-13,4\n2025-03-14,F\n"
    assert table(text, text_columns=["flag"])["flag"].tolist() == ["4", "F"]


TWO_DAYS = "date,x\n2025-03-13,{}\n2025-03-14,{}\n".format
REFUSALS = [
    (TWO_DAYS(1.5, "oops"), {}, "line 3: 'oops' in column 'x' is not a number.*text_columns"),
    (TWO_DAYS("oops", 1) + "2025-03-17,2\n", {}, "line 2: 'oops' in column 'x' is not a number"),
    (TWO_DAYS(1.5, '"2,5"'), {}, "line 3: '2,5' in column 'x' does not fit the decimal point"),
    ('date,a,b\n2025-03-13,1.5,"2,5"\n', {}, "line 2: '2,5' in column 'b' does not fit"),
    (TWO_DAYS(600519, "000001"), {}, "line 3: '000001' .* leading zero.*text_columns"),
    (TWO_DAYS(2**53 + 1, ""), {}, "line 2: .* too long for a float, and the column has gaps"),
    (TWO_DAYS("1,234", 5), {}, "line 2: 3 fields where 2 are expected"),
    (TWO_DAYS(1, "1,2,3,4"), {}, "line 3: 5 fields where 2 are expected"),
    ("when,x\n2025-03-13,1,234\n", {}, "line 2: 3 fields where 2"),
    (TWO_DAYS('"a', "b"), {}, "line 2: .*a quote opens here"),
    (TWO_DAYS(1, 2) + ",3\n", {}, "line 4: the time in column 'date' is missing"),
    (TWO_DAYS(1, 2) + "soon,3\n", {}, "line 4: 'soon' in column 'date' is not a date"),
    ("date,x\nsoon,3\n2025-03-13,1\n", {}, "line 2: 'soon' in column 'date' is not a date"),
    ("date;x\n2025-03-13;1.234\n", {}, "ambiguous.*option decimal"),
    ("date,x\n01/02/2025,1\n", {}, "ambiguous.*date_order"),
    ("date,x\n45719,1\n", {}, "time_unit to 'excel'"),
    ("date,x\n", {}, "a header but no .*rows"),
    ("a,b\n1,2\n", {}, "no time column among 'a', 'b'.*option columns"),
    ("entry,exit\n2025-03-13,2025-03-14\n", {}, "any of the columns 'entry', 'exit'.*columns"),
    ("date,timestamp\n2025-03-13,1741976200\n", {}, "any of the columns 'date', 'timestamp'"),
    ("date,x\n2300-01-01,1\n", {}, "line 2: '2300-01-01' .* outside 1677-09-22 to 2262-04-11"),
    (parquet(date=DAYS, x=[[1], [2], [3]]), {}, "column 'x' holds list"),
    (PANEL, {"price_scale": 0.01}, "price_scale has no column to scale"),
    (PANEL, {"volume_scale": 10}, "volume_scale has no column to scale"),
    (PANEL, {"time_unit": "ms"}, "time_unit has no meaning"),
    (PANEL, {"time_unit": "as_written"}, "cannot be 'as_written'"),
    (PANEL, {"timezone": "Asia/Tokyo"}, "timezone has no meaning"),
    (PANEL, {"stamp": "close"}, "stamp has no meaning"),
    (PANEL, {"repeated_hour": "first"}, "repeated_hour has no meaning"),
    (PANEL, {"sheet": "A"}, "sheet is for a workbook"),
    (PANEL, {"text_columns": ["APPL"]}, "text_columns names 'APPL'.*did you mean 'AAPL'"),
    ("time,x\n1741876200,1\n", {"date_order": "dmy"}, "date_order has no meaning"),
    (FRAME.to_parquet, {"decimal": ","}, "decimal has no meaning"),
]


@pytest.mark.parametrize(("content", "options", "cause"), REFUSALS, ids=[r[2] for r in REFUSALS])
def test_refusals(table, content, options, cause):
    with pytest.raises(WickraError, match=cause):
        table(content, **options)


def test_columns_renames_and_a_scale_follows_the_roles(table):
    text = "a,b,px,n\n2025-03-13,2025-03-14,12043700,3\n"
    read = table(text, columns={"time": "b", "close": "px"}, price_scale=1e-4)
    assert (times(read), read.columns) == (["2025-03-14"], ("a", "close", "n"))
    assert (read["close"].tolist(), read["n"].tolist()) == ([1204.37], [3])


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"columns": {"close": "Settle"}},
        {"columns": ["time", "open", "high", "low", "-", "close", "-"]},
        {"price_scale": 0.1, "volume_scale": 1000},
    ],
)
def test_candles_follow_the_options(table, read, options):
    assert table(BARS, **options).candles == read(BARS, **options).candles


# The candles of a native file keep their milliseconds.
UNUSUAL = "native-ms-close-stamps"


@pytest.mark.parametrize(
    "name", [name for name in FORMS if "same_as" in FORMS[name] and not re.match(UNUSUAL, name)]
)
def test_a_candle_file_gives_its_candles(forms, name):
    options = FORMS[name].get("needs", {})
    with warnings.catch_warnings(action="ignore"):
        read, candles = read_table(forms / name, **options), read_candles(forms / name, **options)
    assert read.candles == candles
    assert len(read.rows(0, 0).candles) == 0


def test_every_part_of_a_table_has_the_volume_of_the_whole(forms, daily):
    path = forms / "poloniex-chart.csv"
    assert pickle.loads(pickle.dumps(read_table(path).rows(0, 1))).candles == daily[:1]
    stated = {"volume": "volume"}
    assert read_table(path, columns=stated).candles == read_candles(path, columns=stated) != daily


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (PANEL, "no open, high or low among .*'AAPL', 'T'"),
        ("t,symbol,o,h,l,c\n2025-03-13,A,1,1,1,1\n2025-03-14,B,1,1,1,1\n", "more than one ticker"),
        ("t,o,h,l,c\n2025-03-13 10:00:00.5,1,1,1,1\n", "fraction of a second"),
    ],
)
def test_a_table_that_holds_no_candles_says_why(table, refusal, text, cause):
    with pytest.raises(WickraError, match=f"does not hold candles: .*{cause}"):
        _ = table(text).candles


@pytest.mark.parametrize(
    "text",
    [
        PANEL,
        "date,A,B,C,D,E\n2025-03-13,1,2,3,4,5\n",
        "date,ticker,close\n2025-03-13,A,1\n",
        "t,symbol,o,h,l,c\n2025-03-13,A,1,1,1,1\n2025-03-13,B,1,1,1,1\n",
        '[{"date": "2025-03-13", "A": 1}]',
    ],
)
def test_the_candle_reader_points_to_data(refusal, text):
    assert "a case's `data`" in refusal(text)


def test_a_manifest_gives_its_candles(table, read):
    manifest = '{"symbol": "A", "seed": 1, "duration_seconds": 600}'
    assert table(manifest, ".sim.json").candles == read(manifest, ".sim.json").candles


def test_without_a_header_a_column_that_starts_late_is_read(table):
    rows = [f"{1741824000 + 60 * n},1.5,{7 if n == 299 else ''},\n" for n in range(300)]
    read = table("".join(rows))
    assert (read.columns, read["3"][-1]) == (("2", "3"), 7)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("date,signal\n2025-03-13,buy\n,sell\n", "time in column 'date' is missing"),
        ("sym,date,signal\nA,2025-03-13,buy\nB,,sell\n", "time in column 'date' is missing"),
        ("date,a,b,\n2025-03-13,10,12,\n2025-03-14,1,100,13,\n", "5 fields where 4 are expected"),
    ],
)
def test_a_damaged_last_row_is_refused(table, text, cause):
    with pytest.raises(WickraError, match=f"line 3: .*{cause}"):
        table(text)


def test_a_ticker_with_signs_in_it_is_no_comment(table):
    tickers = ["#US30", "#S&P500", "#BRK-B", "#EUR/usd"]
    text = "sym,date,x\n" + "".join(f"{ticker},2025-03-13,1\n" for ticker in tickers)
    assert table(text + "#Checked:,2025-03-14,2\n")["sym"].tolist() == tickers


@pytest.mark.parametrize("row", ["date,time,x\n2025-03-13,{},1\n", "time,x\n20250313-{},1\n"])
def test_a_clock_of_digits_keeps_its_nanoseconds(table, row):
    assert times(table(row.format("093000.123456789"))) == ["2025-03-13T09:30:00.123456789"]


def test_json_by_columns_keeps_a_column_of_lists(table):
    read = table('{"time": ["2025-03-13", "2025-03-14"], "bids": [[1, 2], [3]], "x": [1, 2]}')
    assert (read.columns, read["bids"].tolist()) == (("bids", "x"), ["[1, 2]", "[3]"])
