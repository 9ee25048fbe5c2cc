"""Files as the sources of factors, yields and macro series write them."""

import re

import numpy as np
import pytest

from pytest_wickra import WickraError, read_candles, read_table

pytestmark = pytest.mark.filterwarnings("error")


def times(table):
    return np.datetime_as_string(table.time, "auto").tolist()


def cells(table):
    return {name: [None if str(v) == "nan" else v for v in table[name].tolist()] for name in table}


@pytest.mark.parametrize(
    ("labels", "days"),
    [
        ("199811 199812 199901", "1998-11 1998-12 1999-01"),
        ("200111 200112 200201", "2001-11 2001-12 2002-01"),
        ("201006 201009 201103", "2010-06 2010-09 2011-03"),
        ("190112 190201 190202", "1901-12 1902-01 1902-02"),
        ("202401 202402 202403", "2024-01 2024-02 2024-03"),
        ("1998 1999 2000", "1998-01 1999-01 2000-01"),
        ("199811.0 199812.0 199901.0", "1998-11 1998-12 1999-01"),
        ("1790 1791 1792", "1790-01 1791-01 1792-01"),
        ("2001Q3 2001Q4 2002Q1", "2001-07 2001-10 2002-01"),
        ("2001-Q3 2001q4 2002:Q1", "2001-07 2001-10 2002-01"),
        ("Q3-2001 Q4/2001 1Q2002", "2001-07 2001-10 2002-01"),
        ("2001m9 2001m10 2001m11", "2001-09 2001-10 2001-11"),
        ("2001M01 2001M02 2001-M03", "2001-01 2001-02 2001-03"),
    ],
)
@pytest.mark.parametrize("header", [",x,y\n", "date,x,y\n", "Period,x,y\n", "TIME,x,y\n", ""])
def test_a_period_stands_for_its_first_day(file, header, labels, days):
    table = read_table(file(header + "".join(f"{label},1.5,2\n" for label in labels.split())))
    assert times(table) == [f"{month}-01" for month in days.split()]
    assert list(cells(table).values()) == [[1.5] * 3, [2] * 3]


@pytest.mark.parametrize("notation", ["{month}/1/{year}", "01.{month}.{year}"])
def test_first_days_of_months_settle_the_date_order(file, notation):
    days = [notation.format(year=1990 + n // 12, month=n % 12 + 1) for n in range(14)]
    table = read_table(file("sasdate,x\nTransform:,5\n" + "".join(f"{day},1.5\n" for day in days)))
    assert times(table)[-2:] == ["1991-01-01", "1991-02-01"]


@pytest.mark.parametrize(
    "text", ['[{"year": 1998, "x": 1.5}]', '{"1998Q1": 1.5}', '{"x": {"1998m1": 1.5}}']
)
def test_periods_in_json(file, text):
    assert times(read_table(file(text))) == ["1998-01-01"]


def test_a_month_that_does_not_exist_is_named(file):
    with pytest.raises(WickraError, match=r"line 14: '199813' .* is not a month like the others"):
        read_table(file("date,x\n" + "".join(f"{199801 + n},1.5\n" for n in range(13))))


def test_candles_may_be_monthly(file):
    bars = "Month,Open,High,Low,Close\n{},1.5,2,1,2\n{},2,3,2,2.5\n".format
    expected = read_candles(file(bars("2001-01-01", "2001-04-01")))
    for labels in (("200101", "200104"), ("2001Q1", "2001Q2"), ("2001m1", "2001m4")):
        assert read_candles(file(bars(*labels))) == expected


def test_a_quarter_beside_a_date_stays_a_column(file):
    table = read_table(file("period,as of,x\n2025Q1,2025-03-13,1.5\n"))
    assert (times(table), table["period"].tolist()) == (["2025-03-13"], ["2025Q1"])


@pytest.mark.parametrize("text", ["year,yyyymm,x\n1998,199810,1.5\n", "firm,tq,x\n7,1998q4,1.5\n"])
def test_a_period_may_stand_in_any_column(file, text):
    assert times(read_table(file(text))) == ["1998-10-01"]


@pytest.mark.parametrize("names", ["Year,Month", "year,m", "year,month_num", "Jahr,Quartal"])
def test_a_year_beside_its_parts_is_not_the_time_unless_it_is_named(file, names):
    path = file(f"{names},x\n1998,1,1.5\n1998,2,2.5\n")
    with pytest.raises(WickraError, match='"time": 1} for the year alone'):
        read_table(path)
    assert times(read_table(path, columns={"time": 1})) == ["1998-01-01"] * 2


def test_a_gap_in_the_last_row_of_a_header_leaves_the_names(file):
    table = read_table(file("Name,Oak,Elm,Fir\nCURRENCY,U$,U$,\n2020-01-13,1.5,2.5,3.5\n"))
    assert table.columns == ("Oak.U$", "Elm.U$", "Fir")


def test_blocks_in_columns_whose_names_hold_numbers(file):
    block = "Portfolios weighted by {}\n      Lo 30 Med 40  Hi 30\n199811 {} 2.5 3.5\n\n"
    path = file(block.format("their market value", 9) + block.format("their number", 1.5))
    with pytest.raises(WickraError, match="2 for 'Portfolios weighted by their number'"):
        read_table(path)
    with pytest.raises(WickraError, match=r"header_rows to their line, or to \[\]"):
        read_table(path, block=2)
    with pytest.raises(WickraError, match=r"add \[6\] to the option skip_rows"):
        read_table(path, header_rows=[], block=2)
    assert read_table(path, header_rows=[], block=2, skip_rows=[6])["2"].tolist() == [1.5]


def test_the_header_of_a_later_block_does_not_shift_the_choice(file):
    path = file("".join(f"Part {number}\n,x\n199811,{number}.5\n\n" for number in (1, 2, 3)))
    with pytest.raises(WickraError, match="set the option block to 1, or add the lines above"):
        read_table(path, block=2, header_rows=6)
    assert read_table(path, block=1, header_rows=6)["x"].tolist() == [2.5]
    assert read_table(path, block=2, header_rows=6, skip_rows=5)["x"].tolist() == [3.5]
    assert read_table(path, block=2, header_rows=2)["x"].tolist() == [2.5]


def test_quarters_above_months_are_not_one_series(file):
    with pytest.raises(WickraError, match=r"line 3: '1998 JAN'.*keep one frequency"):
        read_table(file("date,x\n1998 Q1,4.5\n1998 JAN,1.5\n"))


def test_the_advice_for_a_second_frequency_takes_one_step(file):
    quarters = [f"{year} Q{quarter},4.5\n" for year in range(1990, 2000) for quarter in range(1, 5)]
    months = [f"{year} {name},1.5\n" for year in range(1970, 2000) for name in ("JAN", "FEB")]
    path = file("".join(["date,x\n", *quarters, *months]))
    with pytest.raises(WickraError, match=re.escape(f"add {[*range(42, 102)]} to the option skip")):
        read_table(path)
    assert read_table(path, skip_rows=list(range(42, 102)))["x"].tolist() == [4.5] * 40


def test_a_title_above_times_that_start_again_begins_a_block(file):
    path = file(",a,b\n199811,9,9\n199812,9,9\nEqual\n199811,1.5,2.5\n")
    with pytest.raises(WickraError, match="block to 1 for that from line 1, or 2"):
        read_table(path)
    assert read_table(path, block=2)["2"].tolist() == [1.5]


FACTORS = """This file was made up, for a test.
The rate is from Nobody and Associates, Inc.

,Mkt-RF,RF
199811,    1.25,    0.30
199812,   -2.10,    0.31

 Annual Factors: January-December
,Mkt-RF,RF
  1997,   12.50,    4.10
  1998,    9.50,    3.70

Copyright 2025 Nobody
"""


def padded(text):
    """As a spreadsheet saves it."""
    return "".join(line + "," * (2 - line.count(",")) + "\n" for line in text.splitlines())


@pytest.mark.parametrize("saved", [str, padded, lambda text: text.replace("\n", "\r\n")])
def test_years_under_the_months_are_a_block_of_their_own(file, saved):
    path = file(saved(FACTORS))
    assert cells(read_table(path)) == {"Mkt-RF": [1.25, -2.1], "RF": [0.3, 0.31]}
    years = read_table(path, block=2)
    assert (times(years), years["RF"].tolist()) == (["1997-01-01", "1998-01-01"], [4.1, 3.7])
    with pytest.raises(WickraError, match=r"block to 1 .* 2 for 'Annual Factors.* from line 7"):
        read_table(path, block=3)


def test_a_block_keeps_the_numbers_of_its_lines(file):
    months = "".join(f"{1900 + n // 12}{n % 12 + 1:02},1.5,2.5\n" for n in range(600))
    path = file(FACTORS.replace("199811", months + "199811").replace("3.70", "oops"))
    assert len(read_table(path)) == 602
    with pytest.raises(WickraError, match="line 611: 'oops'"):
        read_table(path, block=2)


def test_parts_that_go_on_are_joined(file):
    text = "date,x\n2025-03-13,1.5\n\ndate,x\n2025-03-14,2.5\n"
    assert cells(read_table(file(text))) == {"x": [1.5, 2.5]}


@pytest.mark.parametrize(
    ("name", "code"),
    [("Y2", "ND"), ("Y2", "n.a."), ("PX", "#N/A Invalid Security"), ("RET", "C"), ("dlretx", "S")],
)
@pytest.mark.parametrize("row", [0, 1, 2])
def test_a_vendors_code_is_a_gap(file, name, code, row):
    values = [None if at == row else 0.5 + at for at in range(3)]
    rows = "".join(f"2021-07-0{at + 1},{value or code}\n" for at, value in enumerate(values))
    assert cells(read_table(file(f"date,{name}\n{rows}"))) == {name: values}


def test_a_series_may_start_late_or_never(file):
    text = "date,x,y\n2021-07-01,ND,ND\n2021-07-02,ND,ND\n2021-07-06,1.5,ND\n"
    assert cells(read_table(file(text))) == {"x": [None, None, 1.5], "y": [None] * 3}


def test_a_title_may_declare_the_codes_for_a_gap(file):
    title = "Missing data are indicated by -99.99 or -999.\n"
    path = file(title + FACTORS.replace("1.25", "-99.99").replace("4.10", "-999"))
    assert cells(read_table(path))["Mkt-RF"] == [None, -2.1]
    assert cells(read_table(path, block=2))["RF"] == [None, 3.7]
    assert cells(read_table(path, missing_values=[]))["Mkt-RF"] == [-99.99, -2.1]


def test_a_loss_among_losses_is_no_code(file):
    text = "Missing days filled on 2021-9-1\ndate,pnl\n"
    text += "2021-07-01,-999\n2021-07-02,-1210\n2021-07-06,-9\n"
    assert cells(read_table(file(text))) == {"pnl": [-999, -1210, -9]}


def test_a_holiday_with_a_code_is_no_bar(file):
    text = "Date,Open,High,Low,Close,Volume\n2021-07-02,1.5,2,1,2,7\n2021-07-05,ND,ND,ND,ND,ND\n"
    assert len(read_candles(file(text))) == 1


def test_missing_values_count_among_numbers_alone(file, tmp_path):
    path = file("date,ticker,x\n2021-07-02,C,-99.990\n2021-07-05,C,C\n2021-07-06,C,-99.9\n")
    table = read_table(path, missing_values=["C", -99.99])
    assert cells(table) == {"ticker": ["C"] * 3, "x": [None, None, -99.9]}
    table.to_pandas().to_parquet(typed := tmp_path / "x.parquet")
    assert cells(read_table(typed, missing_values=-99.9))["x"] == [None] * 3


NAME, CODE, CURRENCY = "Name,OAK CORP,ELM AG\n", "Code,U:OAK,D:ELM\n", "CURRENCY,U$,E\n"
ROWS = "13/01/2020,10.5,20.5\n14/01/2020,10.6,20.6\n"


@pytest.mark.parametrize(
    ("header", "options", "names"),
    [
        (NAME + CODE + CURRENCY, {"header_rows": 2}, ("U:OAK", "D:ELM")),
        (NAME + CODE + CURRENCY, {}, ("OAK CORP", "ELM AG")),
        (CODE + CURRENCY, {}, ("U:OAK", "D:ELM")),
        ("Start,01/01/2020\nFrequency,D\n" + NAME + CURRENCY, {}, ("OAK CORP", "ELM AG")),
        (NAME + "\n" + CURRENCY, {}, ("OAK CORP", "ELM AG")),
        (NAME + "Sector,Banks,Oil\n", {}, ("OAK CORP", "ELM AG")),
        (NAME + "Date,USD,GBp\n", {}, ("OAK CORP", "ELM AG")),
        (",A,B\nDate,U$,E\n", {}, ("A", "B")),
        (",A,B\nCcy,USD,EUR\n", {}, ("A", "B")),
        ("Name,OAK,OAK\n" + CODE + CURRENCY, {}, ("U:OAK", "D:ELM")),
        (NAME + CURRENCY + CODE, {}, ("U:OAK", "D:ELM")),
        (CODE + NAME + "Unit:,USD,EUR\n", {"header_rows": 2}, ("OAK CORP", "ELM AG")),
        (NAME + CURRENCY + "Time Period,A1,B1\n", {}, ("A1", "B1")),
        (NAME + CODE + CURRENCY, {"header_rows": 1}, ("OAK CORP", "ELM AG")),
        (NAME + CODE + CURRENCY, {"header_rows": [1, 3]}, ("OAK CORP.U$", "ELM AG.E")),
        (NAME + CODE + CURRENCY, {"skip_rows": [2, 3]}, ("OAK CORP", "ELM AG")),
        (
            "Start,01/01/2020\nFrequency,D\n" + NAME + CURRENCY,
            {"header_rows": 3},
            ("OAK CORP", "ELM AG"),
        ),
        (NAME + "CURRENCY,E,E\n", {}, ("OAK CORP.E", "ELM AG.E")),
        (NAME, {"header_rows": []}, ("2", "3")),
        ("sasdate,A,B\nTransform:,5,2\n", {}, ("A", "B")),
        ("sasdate,A,B\nfactors,1,0\ntransform,5,2\n", {}, ("A", "B")),
        (",A,B\n-,-,-\n", {}, ("A.-", "B.-")),
        ("date,A,B\ntcode,5,2\n", {}, ("A", "B")),
    ],
)
def test_a_header_of_several_rows(file, header, options, names):
    table = read_table(file(header + ROWS), **options)
    assert cells(table) == dict(zip(names, [[10.5, 10.6], [20.5, 20.6]], strict=True))


@pytest.mark.parametrize(
    ("row", "fraction"),
    [
        ("20200113 170000123,1.11,1.12,0", "123"),
        ("20200113 170000123456;1.11;1.12;0", "123456"),
        ("20200113 170000 1230000;1.11;1.12;0", "123"),
        ("2020.01.13 17:00:00:123,1.11,1.12,0", "123"),
    ],
)
def test_ticks_whose_fraction_has_no_mark(file, row, fraction):
    table = read_table(file(f"{row}\n"), timezone="-05:00")
    assert (times(table), table["3"].tolist()) == ([f"2020-01-13T22:00:00.{fraction}"], [1.12])


@pytest.mark.parametrize("clock", ["093000123", "93000123"])
def test_such_a_clock_may_have_a_column_of_its_own(file, clock):
    table = read_table(file(f"date,time,bid\n20200113,{clock},1.11\n"))
    assert times(table) == ["2020-01-13T09:30:00.123"]


@pytest.mark.parametrize(
    ("cell", "options", "time"),
    [
        ("1871.03", {"time_format": "%Y.%m"}, "1871-03-01"),
        ("2025-W11", {"time_format": "%G-W%V"}, "2025-03-10"),
        ("2025 10", {"time_format": "%Y %W"}, "2025-03-10"),
        ("2025 10", {"time_format": "%Y %U"}, "2025-03-09"),
        ("19904", {"time_format": "%Y%q"}, "1990-10-01"),
        ("Jan-60", {"time_format": "%b-%y"}, "1960-01-01"),
        (
            "2025072 0930 UTC",
            {"time_format": "%Y%j %H%M %Z", "timezone": "+09:00"},
            "2025-03-13T09:30",
        ),
        ("2025072 0930Z", {"time_format": "%Y%j %H%MZ", "timezone": "+09:00"}, "2025-03-13T09:30"),
        ("2025-W11-4", {"time_format": "%G-W%V-%u"}, "2025-03-13"),
        ("13|03|25 9h30+0100", {"time_format": "%d|%m|%y %Hh%M%z"}, "2025-03-13T08:30"),
        ("2025072 0930", {"time_format": "%Y%j %H%M", "timezone": "+09:00"}, "2025-03-13T00:30"),
    ],
)
def test_a_format_reads_any_notation(file, cell, options, time):
    assert times(read_table(file(f"x,when\n1.5,{cell}\n"), **options)) == [time]


def test_a_month_as_a_fraction_may_lack_its_zero(file):
    table = read_table(file("Date,P\n1871.09,1.5\n1871.1,2.5\n"), time_format="%Y.%m")
    assert times(table) == ["1871-09-01", "1871-10-01"]
    with pytest.raises(WickraError, match="January or October"):
        read_table(file("Date,P\n1871.1,1.5\n1871.11,2.5\n"), time_format="%Y.%m")


def test_digits_must_fill_their_format(file):
    with pytest.raises(WickraError, match="does not fit"):
        read_table(file("date,x\n50103,1.5\n"), time_format="%y%m%d")


def test_quarters_under_their_notation(file):
    table = read_table(file("yyyyq,Index\n19904,4.6\n19911,4.7\n"))
    assert times(table) == ["1990-10-01", "1991-01-01"]


def test_options_for_lines_need_lines(file):
    with pytest.raises(WickraError, match="skip_rows is for a delimited file"):
        read_table(file('{"2025-03-13": 1.5}'), skip_rows=1)
    with pytest.raises(WickraError, match="header_rows names line 9, but the file has 3"):
        read_table(file(NAME + ROWS), header_rows=9)
    with pytest.raises(WickraError, match="header_rows names line 1, which is empty"):
        read_table(file(f"\n{NAME}{ROWS}"), header_rows=1)


def test_prices_in_the_first_column_are_not_taken_for_the_times_of_another_block(read):
    header = "Low,Open,High,Timestamp,Close\n"
    rows = ["0.25,1.0,1.0,199999980,1.0\n", "1.0,1.0,1.0,200000100,1.0\n"]
    joined = header + "".join(rows) + header + "0.25,1.0,1.0,200000220,1.0\n"
    assert read(joined).candles.low.tolist() == [0.25, 1.0, 0.25]


@pytest.mark.parametrize(
    "text",
    [
        "            Open  Adj Close\nDate\n2025-03-13   1.5        2.5\n",
        "      Date  Open  Adj Close\n2025-03-13   1.5        2.5\n",
        "Date              Open  Adj Close\n2025-03-13 09:30  1.5   2.5\n",
        "Trade Date  Open  Adj Close\n2025-03-13  1.5   2.5\n",
    ],
)
def test_wider_gaps_show_which_words_are_one_name(file, text):
    assert cells(read_table(file(text))) == {"Open": [1.5], "Adj Close": [2.5]}


@pytest.mark.parametrize(
    "top", ["      Date  a b\n2025-03-13", "Date  Time  a b\n2025-03-13 09:30"]
)
def test_narrow_gaps_still_separate_names(file, top):
    assert cells(read_table(file(f"{top} 1 2\n"))) == {"a": [1], "b": [2]}
