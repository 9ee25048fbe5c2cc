"""A file that could be misread is refused, and the refusal's advice gives the right values."""

import json
import re
from itertools import accumulate

import pytest

from pytest_wickra import WickraError, read_candles, read_table

pytestmark = pytest.mark.filterwarnings("error")

VOLUMES = [1200, 340, 870, 95, 2210, 640, 410, 1530, 780, 150, 990, 305]
CLOSES = [10.5, 12.0, 11.0, 13.5, 12.5, 15.0, 14.0, 16.5, 15.5, 18.0, 17.0, 19.5]


def bars(header="Time,Open,High,Low,Close,Volume", volumes=VOLUMES):
    rows = zip([10, *CLOSES], CLOSES, volumes, strict=False)
    lines = (f"2025-03-13 {at:02}:00,{o},20,9,{c},{v}\n" for at, (o, c, v) in enumerate(rows))
    return f"{header}\n{''.join(lines)}"


def named(volume):
    return bars(f"Time,Open,High,Low,Close,{volume}")


def stamped(*times, name="Date"):
    return f"{name},Open,High,Low,Close\n" + "".join(f"{time},1.5,2,1,2\n" for time in times)


TOTALS = [*accumulate(VOLUMES)]
TICKS = [638_774_208_000_000_000 + 864 * 10**9 * day for day in range(9)]
# The file, the cause, the advice, and a column with its values, which frozen cases get unasked.
DOUBTS_OF_CANDLES = [
    (named("Turnover"), "it may be 'Turnover'", {"columns": {"volume": None}}, "volume", [0] * 12),
    (named("Volume (000s)"), "may be scaled", {"volume_scale": 1}, "volume", VOLUMES),
    (named("Volume in Mio"), "may be scaled", {"volume_scale": 1}, "volume", VOLUMES),
    (named("Volume (x100)"), "may be scaled", {"volume_scale": 1}, "volume", VOLUMES),
    (named("Volume (千株)"), "may be scaled", {"volume_scale": 1}, "volume", VOLUMES),
    (named("volume_24h"), "running total", {"columns": {"volume": 6}}, "volume", VOLUMES),
    (named("Notional Volume"), "quote currency", {"columns": {"volume": 6}}, "volume", VOLUMES),
    (named("Volume USDT"), "quote currency", {"columns": {"volume": 6}}, "volume", VOLUMES),
    (named("Dollar Volume"), "quote currency", {"columns": {"volume": 6}}, "volume", VOLUMES),
    (named("Cumulative Volume"), "running total", {"columns": {"volume": 6}}, "volume", VOLUMES),
    (
        bars("Time (New York),Open,High,Low,Close,Volume"),
        "'New York'",
        {"timezone": "UTC"},
        "close",
        CLOSES,
    ),
    (bars(volumes=TOTALS), "running total", {"columns": {"volume": "Volume"}}, "volume", TOTALS),
    (named("Volume_(Currency)"), "quote currency", {"columns": {"volume": 6}}, "volume", VOLUMES),
    (named("Volume BUSD"), "quote currency", {"columns": {"volume": 6}}, "volume", VOLUMES),
    (
        "Date,open_e4,high_e4,low_e4,close_e4\n2025-03-13,7900,8100,7800,8000\n",
        "under 'close_e4'",
        {"price_scale": 1},
        "close",
        [8000],
    ),
    (
        bars("Time,Close,High,Low,Open,Volume"),
        "look swapped",
        {"columns": {"open": "Open", "close": "Close"}},
        "open",
        CLOSES,
    ),
    (bars("Time (EET),Open,High,Low,Close,Volume"), "'EET'", {"timezone": "UTC"}, "close", CLOSES),
    (
        bars(volumes=[7, "-", ""]),
        r'add \["-", ""\]',
        {"missing_values": ["-", ""]},
        "volume",
        [7, 0, 0],
    ),
    (
        stamped("2025-03-13 09:30:00.25"),
        "fraction of a second",
        {"stamp": "open"},
        "time",
        [1741858200],
    ),
    (
        bars("Local time,Open,High,Low,Close,Volume"),
        "'Local time'",
        {"timezone": "UTC"},
        "close",
        CLOSES,
    ),
    (bars() + ",,,,,9520\n", "the time in column 'Time'", {"skip_rows": [14]}, "close", CLOSES),
    ("20250313 00:00,7900,8100,7800,8000\n", "LEAN", {"price_scale": 1}, "close", [8000]),
    (
        stamped("03/11/2025", "03/12/2025", "13/03/2025"),
        "swapped day and month.*'dmy'",
        {"date_order": "dmy"},
        "time",
        [1741824000, 1762128000, 1764720000],
    ),
    (stamped(*TICKS), "may be no Unix time.*'ns'", {"time_unit": "ns"}, "close", [2] * 9),
    (
        stamped(1735686000000, 1735689600000000, name="time").lower(),
        "change their unit",
        {"time_unit": "as_written"},
        "time",
        [1735686000000, 1735689600000000],
    ),
]


@pytest.mark.parametrize(
    ("text", "cause", "advice", "column", "values"),
    DOUBTS_OF_CANDLES,
    ids=[each[1] for each in DOUBTS_OF_CANDLES],
)
def test_a_doubt_about_candles(file, read, text, cause, advice, column, values):
    with pytest.raises(WickraError, match=f"(?=.*{cause}).*option {next(iter(advice))}"):
        read_candles(file(text))
    settled = read_candles(file(text), **advice)
    assert getattr(settled, column).tolist() == values
    assert read(text, frozen=True).candles == settled


@pytest.mark.parametrize(("text", "cause", "advice", "column", "values"), DOUBTS_OF_CANDLES[:7])
def test_a_table_of_bars_has_their_doubts(file, text, cause, advice, column, values):
    with pytest.raises(WickraError, match=cause):
        read_table(file(text))
    assert getattr(read_table(file(text), **advice).candles, column).tolist() == values


def test_a_last_value_that_looks_cut(file, forms, daily):
    whole = (forms / "clean-daily.csv").read_text(encoding="utf-8").rstrip()
    assert read_candles(file(whole)) == daily
    with pytest.raises(WickraError, match=r"line 13: the file may be truncated.*\[13\].*skip_rows"):
        read_candles(file(whole[:-2]))
    assert read_candles(file(whole[:-2]), skip_rows=[13]) == daily[:-1]
    assert len(read_candles(file(whole[:-2] + "\n"))) == 12


@pytest.mark.parametrize(
    ("name", "notation"), [("Traded", "{}"), ("出来高(株)", '"{:,}"'), ("거래량", "{}.0")]
)
def test_a_volume_under_an_unknown_name_is_known_by_its_values(file, name, notation):
    path = file(bars(f"Time,Open,High,Low,Close,{name}", map(notation.format, VOLUMES)))
    with pytest.raises(WickraError, match=re.escape(f"the volume, but it may be '{name}'")):
        read_candles(path)
    assert read_candles(path, columns={"volume": name}).volume.tolist() == VOLUMES


def test_prices_under_unknown_names_are_asked_for_at_once(file):
    path = file(bars("Code,PO,PH,PL,P,VO", [volume / 4 for volume in VOLUMES]))
    with pytest.raises(WickraError, match='"open": "NAME", "high": "NAME", "low": "NAME", "close'):
        read_candles(path)
    columns = {"open": "PO", "high": "PH", "low": "PL", "close": "P"}
    with pytest.raises(WickraError, match="the volume, but it may be 'VO'"):
        read_candles(path, columns=columns)
    assert (read_candles(path, columns=columns | {"volume": "VO"}).volume * 4).tolist() == VOLUMES


def test_a_code_for_every_price(file):
    path = file(bars() + "2025-03-14 00:00,HOL,HOL,HOL,HOL,0\n")
    with pytest.raises(WickraError, match=r'add \["HOL"\] to the option missing_values'):
        read_candles(path)
    assert read_candles(path, missing_values=["HOL"]).close.tolist() == CLOSES


@pytest.mark.parametrize(
    "text",
    [
        "Date,Open,High,Low,Close\n2025-03-13,6021850,6099200,5990600,6078150\n",
        "2025-03-13,152000,153500,151000,153000,7\n",
        bars(volumes=range(1000, 1012)),
        named("Volume BTC"),
        bars("Time,Open,High,Low,Close,Estocástico", [volume / 7 for volume in VOLUMES]),
        bars("Time,Open,High,Low,Close,Settle", range(1000, 1012)),
        named("Spread"),
    ],
    ids=["yen", "won", "made-up volumes", "the asset's volume", "indicator", "price", "spread"],
)
def test_an_ordinary_file_raises_no_doubt(file, text):
    assert read_table(file(text)).candles == read_candles(file(text))


@pytest.mark.parametrize("ticker", ["BTC-USD", "USD", "000660.KS", "LOW", "OPEN", "T", "^GSPC"])
def test_a_ticker_in_the_header_raises_no_doubt(file, ticker):
    expected = read_candles(file(bars()))
    header = f"Price,Open,High,Low,Close,Volume\nTicker{f',{ticker}' * 5}\nDatetime,,,,,"
    assert read_candles(file(bars(header))) == read_table(file(bars(header))).candles == expected


TWO_DAYS = "2025-03-13,1.5,3.5\n2025-03-14,2.5,4.5\n"
BLOCK = "\n {} weighted\n,x,y\n199811,{},3\n199812,{},4\n".format
NAN = float("nan")
# The file, the option and its value as the refusal spells them, and column x once that is followed.
REFUSALS_OF_TABLES = [
    ("date,x\n200101,1.5\n200102,2.5\n", "time_format", "%Y%m", [1.5, 2.5]),
    (BLOCK("Value", 9, 9) + BLOCK("Equal", 1.5, 2.5), "block", 2, [1.5, 2.5]),
    (",a\n199811,9\n\nMore\n,x,y\n199812,1.5,2\n", "block", 2, [1.5]),
    ("date,x,y\n2025-03-12,Z,Q\n" + TWO_DAYS, "missing_values", ["Z", "Q"], [NAN, 1.5, 2.5]),
    ("date,x\n2025-03-12,ND\n", "missing_values", ["ND"], [NAN]),
    (
        BLOCK("Value", -99.99, -999),
        "missing_values",
        ["-99.99", "-999"],
        [NAN, NAN],
    ),
    (",x,y\nDate,USD,EUR\n" + TWO_DAYS, "header_rows", 1, [1.5, 2.5]),
    ("Bank,x,y\nDesk,Rates,Oil\n" + TWO_DAYS, "header_rows", 1, [1.5, 2.5]),
    ("date,x\n2025-03-12,-999.0\n2025-03-13,1.5\n", "missing_values", ["-999"], [NAN, 1.5]),
    ("date,x\n2025-03-12,-999.0\n2025-03-13,1.5\n", "missing_values", [], [-999, 1.5]),
    ("sasdate,x,y\nkind,5,2\n" + TWO_DAYS, "skip_rows", [2], [1.5, 2.5]),
    ("date,x,y\n" + TWO_DAYS.replace("\n", "\nHoliday\n", 1), "skip_rows", [3], [1.5, 2.5]),
    ("date,x,y\n,9,9\n" + TWO_DAYS, "skip_rows", [2], [1.5, 2.5]),
    ("date,x\n1/1/1990,1.5\n2/1/1990,2.5\n", "date_order", "mdy", [1.5, 2.5]),
    ("date,x,y\n2025-03-12,9,9\n\nEqual\ndate,x,y\n" + TWO_DAYS, "block", 2, [1.5, 2.5]),
    (",x,y\n199811,9,9\n\n,x,y\n199811,1.5,2\n", "block", 2, [1.5]),
    ("date,x,y\n2025-13-12,NA,NA\n" + TWO_DAYS, "skip_rows", [2], [1.5, 2.5]),
    ("date,x,y\n" + TWO_DAYS + "Mar 17,3.5,\n", "skip_rows", [4], [1.5, 2.5]),
    ("date,x\n1871.01,1.5\n", "time_format", "%Y.%m", [1.5]),
    ("date,x\n199004,1.5\n199101,2.5\n", "time_format", "%Y%q", [1.5, 2.5]),
    ("date,x\n1990.4,1.5\n", "time_format", "%Y.%q", [1.5]),
    ("date,x\n199832,1.5\n", "time_format", "%G%V", [1.5]),
    ("year,x\n2001-02,1.5\n2002-03,2.5\n", "time_format", "%Y-%m", [1.5, 2.5]),
    ("year,x\n1998,1.5\n1999,2.5\n1998 Q1,9\n", "skip_rows", [4], [1.5, 2.5]),
    ("yearweek,x\n199801,1.5\n", "time_format", "%G%V", [1.5]),
    ("time,x\n170001,1.5\n", "time_format", "%Y%m", [1.5]),
    ("date,x\n191212,1.5\n200102,2.5\n", "time_format", "%y%m%d", [1.5, 2.5]),
    (
        "date,x\n2025-03-11,NC\n2025-03-12,NC\n2025-03-13,5\n",
        "missing_values",
        ["NC"],
        [NAN, NAN, 5],
    ),
    ("date,x\n2025-03-12,No data\n2025-03-13,1.5\n", "missing_values", ["No data"], [NAN, 1.5]),
    ("date,x,RET\n2025-03-12,1.5,-66.0\n", "missing_values", ["-66"], [1.5]),
    ("date,x\n2025-03-12,1.5\n2025-03-13,#DIV/0!\n", "missing_values", ["#DIV/0!"], [1.5, NAN]),
    ("date,x\n2025-03-12,0.02\n2025-03-13,-99\n", "missing_values", ["-99"], [0.02, NAN]),
    ("date,x\n2025-03-12,1.5\n2025-03-13,-9.99e2\n", "missing_values", ["-999"], [1.5, NAN]),
    ('date,x\n2025-03-12,1.5\n2025-03-13,"-9,999.0"\n', "missing_values", ["-9999"], [1.5, NAN]),
    (",x,y\n\nDate,USD,EUR\n" + TWO_DAYS, "header_rows", 1, [1.5, 2.5]),
    ("date,x,y\n0,5,2\n" + TWO_DAYS, "skip_rows", [2], [1.5, 2.5]),
    (",x,y\nDate,US Dollar,Euro\n" + TWO_DAYS, "header_rows", 1, [1.5, 2.5]),
    (",x\n199811,9\n199812,9\n,x\n199812,1.5\n", "block", 2, [1.5]),
    ("date,x\n13-Jan-2020,9\n\nEqual\ndate,x\n13-Jan-2020,1.5\n", "block", 2, [1.5]),
    ("date,x,y\n" + TWO_DAYS + "2025-03-17,3\n", "skip_rows", [4], [1.5, 2.5]),
    ("date,x\n2025-03-12 09:30,1.5\n2025-03-12 09:61,9\n", "skip_rows", [3], [1.5]),
    ("date,x\n45719,1.5\n", "time_unit", "excel", [1.5]),
    ("date;x\n2025-03-13;1,500\n", "decimal", ",", [1.5]),
]


@pytest.mark.parametrize(("text", "option", "value", "expected"), REFUSALS_OF_TABLES)
def test_the_advice_for_a_table(file, text, option, value, expected):
    with pytest.raises(WickraError, match=f"option {option}") as caught:
        read_table(file(text))
    assert (repr(value) if isinstance(value, str) else json.dumps(value)) in str(caught.value)
    assert read_table(file(text), **{option: value})["x"].tolist() == pytest.approx(
        expected, nan_ok=True
    )


@pytest.mark.parametrize(
    ("text", "given", "cause", "advice", "time"),
    [
        (
            "year,mon,x\n1998,2,1.5\n",
            {},
            '"date": 1, "time": 2.*%Y %m',
            {"columns": {"date": 1, "time": 2}, "time_format": "%Y %m"},
            "1998-02-01",
        ),
        ("2001,1271850000\n", {}, "column 1 or 2", {"columns": {"time": 1}}, "2001-01-01"),
        ("year,base,x\n1990,2015Q1,1.5\n", {}, "any of", {"columns": {"time": 1}}, "1990-01-01"),
        ("fyear,x\n2020,1.5\n", {}, "no time column", {"columns": {"time": 1}}, "2020-01-01"),
        (
            "date,x\n200401,1.5\n",
            {"date_order": "ymd"},
            "%Y%m",
            {"time_format": "%Y%m"},
            "2004-01-01",
        ),
        (
            "20200113,170000,1.5\n20200113,170001,1.5\n",
            {},
            '"date": 1, "time": 2',
            {"columns": {"date": 1, "time": 2}},
            "2020-01-13T17",
        ),
        (
            ",x\n199801,-99.99\n",
            {"missing_values": ["ND"]},
            "-99.99",
            {"missing_values": []},
            "1998-01-01",
        ),
    ],
)
def test_advice_of_several_options(file, text, given, cause, advice, time):
    with pytest.raises(WickraError, match=cause):
        read_table(file(text), **given)
    assert str(read_table(file(text), **advice).time[0]).startswith(time)


def test_months_are_not_read_as_days_of_2020(file):
    path = file("date,x\n200112,1.5\n200201,2.5\n")
    with pytest.raises(
        WickraError, match="time_format to '%Y%m' if the first row is at 2001-12-01"
    ):
        read_table(path, date_order="ymd")
    assert str(read_table(path, time_format="%Y%m").time[0]).startswith("2001-12-01")
    assert str(read_table(path, time_format="%y%m%d").time[0]).startswith("2020-01-12")


def test_names_that_hold_the_spaces_between_columns(file):
    text = "Date Open High Low Close Adj Close Volume\n2025-03-13 1.5 2 1 2 1.9 700\n"
    with pytest.raises(
        WickraError, match=r"7 fields under 8 names; put quotes.*header_rows.* to \[\]"
    ):
        read_table(file(text))
    assert read_table(file(text), header_rows=[])["6"].tolist() == [1.9]
    order = ["time", "open", "high", "low", "close", "-", "volume"]
    assert read_candles(file(text), columns=order).volume.tolist() == [700]
    for clear in (
        text.replace("Adj Close", '"Adj Close"'),
        text.replace(" ", "  ").replace("j ", "j"),
    ):
        assert read_table(file(clear))["Adj Close"].tolist() == [1.9]


def test_a_number_in_other_digits_is_not_to_be_declared_missing(refusal):
    assert refusal(bars(volumes=["\N{FULLWIDTH DIGIT SEVEN}"])).endswith("correct it")
