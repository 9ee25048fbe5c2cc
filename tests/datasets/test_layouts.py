"""Headers, delimiters and rows of text files."""

import datetime as dt

import pytest

HEADER = "Date,Open,High,Low,Close,Volume\n"
MONDAY, TUESDAY = "2025-03-03,10,12,9,11,100\n", "2025-03-04,11,13,10,12,200\n"


def written(candles, header, row, footer=""):
    """The candles under a header, each as `row` formats it."""
    lines = [header] if header else []
    for s, o, h, low, c, v in zip(*(column.tolist() for column in candles.columns()), strict=True):
        t = dt.datetime.fromtimestamp(s, dt.UTC)
        lines.append(row.format(t=t, s=s, o=o, h=h, l=low, c=c, v=int(v), quote=v * c, adj=c * 0.9))
    return "\n".join(lines) + "\n" + footer


DAILY = {
    "nasdaq": ("Date,Close/Last,Volume,Open,High,Low", "{t:%m/%d/%Y},${c},{v},${o},${h},${l}"),
    "stooq": (
        "<TICKER>,<PER>,<DATE>,<TIME>,<OPEN>,<HIGH>,<LOW>,<CLOSE>,<VOL>,<OPENINT>",
        "WKRA.US,D,{t:%Y%m%d},000000,{o},{h},{l},{c},{v},0",
    ),
    "tiingo": (
        "date,close,high,low,open,volume,adjClose,adjHigh,adjLow,adjOpen,adjVolume",
        "{t:%Y-%m-%d}T00:00:00.000Z,{c},{h},{l},{o},{v},{adj},{adj},{adj},{adj},1",
    ),
    "nse": (
        '"Date ","series ","OPEN ","HIGH ","LOW ","PREV. CLOSE ","ltp ","close ","VOLUME "',
        '"{t:%d-%b-%Y}","EQ","{o:,}","{h:,}","{l:,}","1","2","{c:,}","{v:,}"',
    ),
    "barchart": (
        "Time,Open,High,Low,Last,Change,%Chg,Volume,Open Int",
        "{t:%m/%d/%y},{o},{h},{l},{c},1.5,+0.1%,{v},0",
        '"Downloaded from a website as of 03-20-2025 04:30pm CDT"\n',
    ),
    "yahoo page": (
        "Date\tOpen\tHigh\tLow\tClose*\tAdj Close**\tVolume",
        "{t:%b %d, %Y}\t{o:,}\t{h:,}\t{l:,}\t{c:,}\t{adj}\t{v:,}",
    ),
    "tickers above prices": (
        "Ticker,7203,7203,7203,7203,7203\nPrice,Open,High,Low,Close,Volume\nDate,,,,,",
        "{t:%F},{o},{h},{l},{c},{v}",
    ),
    "R": (
        '"Open" "High" "Low" "Close" "Volume" "Adjusted"',
        '"{t:%F}" {o} {h} {l} {c} {v} {adj}',
    ),
    "ticker in the names": (
        "Index,WKRA.Open,WKRA.High,WKRA.Low,WKRA.Close,WKRA.Volume,WKRA.Adjusted",
        "{t:%F},{o},{h},{l},{c},{v},{adj}",
    ),
    "spreadsheet report": (
        "sep=;\nPrices;;;;;\nExported;2025-03-20;;;;\n;;;;;\nDate;Open;High;Low;Close;Volume\n"
        ";(USD);(USD);(USD);(USD);",
        "{t:%d-%b-%y};{o};{h};{l};{c};{v}",
        ";;;;;\nTotal;1;2;3;4;5\n12 rows exported\n",
    ),
    "delimiter ends each row": (HEADER.strip() + ",", "{t:%F},{o},{h},{l},{c},{v},"),
    "delimiter ends only the bars": (HEADER.strip(), "{t:%F},{o},{h},{l},{c},{v},,"),
    "blank lines and comments": (HEADER.strip(), "{t:%F},{o},{h},{l},{c},{v}\n \n# 1,2,3,4,5,6"),
    "a note of two lines": (HEADER.strip() + ",Note", '{t:%F},{o},{h},{l},{c},{v},"a,\nb"'),
    "ticker called like a total": (
        "ticker,volume,open,close,high,low,day",
        "MAX,{v},{o},{c},{h},{l},{t:%F}",
    ),
    "R with row names": (
        '"Date","Open","High","Low","Close","Volume"',
        '"{t.day}",{t:%F},{o},{h},{l},{c},{v}',
    ),
    "no name above the dates": ("close,high,low,open,volume", "{t:%F},{c},{h},{l},{o},{v}"),
    "row number, then an unknown name": (
        "Index,Session,o,h,l,c,v",
        "{t.day},{t:%F},{o},{h},{l},{c},{v}",
    ),
    "a dated title, no header": (
        "As of 20 March 2025, 16:00\n2025-03-20",
        "{t:%F};{o};{h};{l};{c};{v}",
    ),
    "ticker second, no header": ("", "{t:%F},WKRA,{o},{h},{l},{c},{v}"),
    "ticker first, no header": ("", "WKRA,{t:%Y%m%d},{o},{h},{l},{c},{v}"),
}
HOURLY = {
    "sierra chart": (
        "Date, Time, Open, High, Low, Last, Volume, NumberOfTrades, BidVolume, AskVolume",
        "{t.year}/{t.month}/{t.day}, {t:%T}.000, {o}, {h}, {l}, {c}, {v}, 5, 1, 2",
    ),
    "tradestation": (
        '"Date","Time","Open","High","Low","Close","TotalVolume"',
        "{t:%m/%d/%Y},{t:%I:%M %p},{o},{h},{l},{c},{v}",
    ),
    "clock without leading zeros": (
        "<DATE>;<TIME>;<OPEN>;<HIGH>;<LOW>;<CLOSE>;<VOL>",
        "{t:%Y%m%d};{t.hour}0000;{o};{h};{l};{c};{v}",
    ),
    "alpaca": (
        "symbol,timestamp,open,high,low,close,volume,trade_count,vwap",
        "WKRA,{t},{o},{h},{l},{c},{v},7,{adj}",
    ),
    "row numbers": (",date,open,high,low,close,volume", "{t.hour},{t},{o},{h},{l},{c},{v}"),
    "numbered columns": (",0,1,2,3,4,5", "{t.hour},{s}000,{o},{h},{l},{c},{v}"),
    "quote volume first": (
        "unix,open,high,low,close,Volume USDT,Volume WKR",
        "{s},{o},{h},{l},{c},{quote},{v}",
    ),
    "close time first": (
        "Close time,Open time,Open,High,Low,Close,Quote asset volume,Volume",
        "{s}999,{s}000,{o},{h},{l},{c},{quote},{v}",
    ),
    "one side of the book": (
        "Time (UTC),BidOpen,BidHigh,BidLow,BidClose,TickVolume",
        "{t:%Y.%m.%d %T},{o},{h},{l},{c},{v}",
    ),
    "numpy": (
        "# time open high low close volume",
        "{s:.18e} {o:.18e} {h:.18e} {l:.18e} {c:.18e} {v:.18e}",
    ),
    "no name above the clocks": (HEADER.strip(), "{t:%F},{t:%R},{o},{h},{l},{c},{v}"),
    "volume is the value": ("id,t,o,h,l,c,amount,vol", "7,{s},{o},{h},{l},{c},{v},{quote}"),
    "contracts, no header": ("", "{s},{o},{h},{l},{c},{v}00,{v},{quote},1"),
    "a volume with its value": ("t,o,h,l,c,v,lots,amount", "{s},{o},{h},{l},{c},{v},{v}0,{quote}"),
    "inverse contracts": ("t,o,h,l,c,volume,base", "{s},{o},{h},{l},{c},{quote}e-2,{v}"),
    "bars": ("time|open|high|low|close|volume", "{s}|{o}|{h}|{l}|{c}|{v}"),
}


@pytest.mark.parametrize("layout", DAILY)
def test_daily_layout(read, daily, layout):
    dataset = read(written(daily, *DAILY[layout]))
    assert (dataset.candles, dataset.warnings) == (daily, ())


@pytest.mark.parametrize("layout", HOURLY)
def test_hourly_layout(read, hourly, layout):
    dataset = read(written(hourly, *HOURLY[layout]))
    assert (dataset.candles, dataset.warnings) == (hourly, ())


@pytest.mark.parametrize(
    ("header", "row", "cause", "columns"),
    [
        (
            "",
            "{s},{o},{c},{h},{l},{v}",
            "does not fit",
            ["time", "open", "close", "high", "low", "volume"],
        ),
        ("", "{s},{o},{h},{l},{c},{c},{v},7", "looks like a price", {"volume": 7}),
        ("", "{s},{o},{h},{l},{c},{adj},{v}", "looks like a price", {"volume": 7}),
        (
            "Aika,Päätös,Ylin,Alin,Avaus,Määrä",
            "{s},{c},{h},{l},{o},{v}",
            "line 1: no open column among 'Aika'",
            ["time", "close", "high", "low", "open", "volume"],
        ),
        (
            "t,o,h,l,Adj Close,v",
            "{s},{o},{h},{l},{c},{v}",
            "no close column",
            {"close": "adj_close"},
        ),
        (
            "t,ask_open,ask_high,ask_low,ask_close,bid_open,bid_high,bid_low,bid_close,v",
            "{s},1,1,1,1,{o},{h},{l},{c},{v}",
            "more than one ticker or set of prices ('ask_close', 'bid_close')",
            {"close": "bid_close"},
        ),
        (
            "t,o,h,l,c,c,v",
            "{s},{o},{h},{l},{adj},{c},{v}",
            "more than one column is called 'c'",
            {"close": 6},
        ),
        (
            "t,o,h,l,c,Volume A,Volume B",
            "{s},{o},{h},{l},{c},7,{v}",
            "the volume may be any of 'Volume A', 'Volume B'",
            {"volume": "Volume B"},
        ),
        (
            "t,o,h,l,c,v",
            "{s},1,{o},{h},{l},{c},{v}",
            "7 fields where 6 are expected",
            ["time", "-", "open", "high", "low", "close", "volume"],
        ),
        ("id,o,h,l,c,v", "{s},{o},{h},{l},{c},{v}", "no time column", {"time": "id"}),
    ],
)
def test_unclear_columns_are_refused_until_named(
    read, refusal, hourly, header, row, cause, columns
):
    text = written(hourly, header, row)
    assert cause in refusal(text)
    assert "option columns" in refusal(text)
    assert read(text, columns=columns).candles == hourly


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "the file is empty"),
        ("No data\n", "no rows with a time found; the file starts with 'No data'"),
        (HEADER + "2025-03-03,,,,,\n", "no row has a price"),
        (
            HEADER + MONDAY + "2025-03-04,11,13,,12,200\n",
            "line 3: the price in column 'Low' is missing",
        ),
        (HEADER + MONDAY + "2025-03-04,,,,,5\n", "line 3: the price in column 'Open' is missing"),
        (HEADER + "\n\n" + ",11,13,10,12,200\n", "line 4: the time in column 'Date' is missing"),
        (HEADER + "#N/A,11,13,10,12,200\n" + TUESDAY, "line 2: the time in column 'Date'"),
        (HEADER + "2025-03-03,10,inf,9,11,1\n", "line 2: 'inf' in column 'High' is not a finite"),
        (HEADER + "2025-03-03,10,12,9,11,1,000\n", "line 2: 7 fields where 6 are expected"),
        (HEADER + "2025-03-03,10,12,11,100\n" + TUESDAY, "line 2: only 5 of 6 fields"),
        (HEADER + MONDAY + "2025-03-0", "line 3: the last row is truncated: 1 of 6"),
        (HEADER + MONDAY + "2025-03-04,11,13,10,12,", "line 3: the last row is truncated"),
        (HEADER + MONDAY + '2025-03-04,11,13,10,12,"2,0', "line 3: the last row is truncated"),
        ("Symbol," + HEADER + "A," + MONDAY + "A,2025", "line 3: the last row is truncated"),
        ("Symbol," + HEADER + "A," + MONDAY + "A,2025-03-04,x,y,1,2,z\n", "line 3: 'x'"),
        (HEADER + MONDAY + "2025-03-04 11 13 10 12 200,,,,,\n" + TUESDAY, "line 3: '2025-03-04 11"),
        (HEADER + MONDAY + "Date,Close,High,Low,Open,Volume\n" + TUESDAY, "line 3: 'Close'"),
        ("2025-03-03,10,x,y,z,100\n" + TUESDAY, "line 1: 'x' in column 3"),
        ("2025-03-03,x,12,9,11,100\n" + TUESDAY, "line 1: 'x' in column 2"),
        (HEADER + MONDAY + "\0\0\0\0", "line 3: binary data"),
        (
            "Price,Close,Close,High,High,Low,Low,Open,Open\nTicker,A,B,A,B,A,B,A,B\n"
            "2025-03-03,1,2,1,2,1,2,1,2\n",
            "more than one ticker or set of prices ('Close.A', 'Close.B')",
        ),
    ],
)
def test_damage_is_refused(refusal, text, cause):
    assert cause in refusal(text)


def test_a_quote_that_is_never_closed_swallows_no_bars(refusal):
    rows = [MONDAY.strip() + ',"5 inch', TUESDAY.strip() + ",a"]
    assert "line 2" in refusal(HEADER.strip() + ",Note\n" + "\n".join(rows) + "\n")


@pytest.mark.parametrize(
    ("text", "warning"),
    [
        (HEADER + MONDAY + "2025-03-04,11,13,10,13.5,200\n", "line 3: open or close lies outside"),
        (HEADER + "2025-03-04,11,13,10,12,-1\n", "line 2: the volume is negative"),
    ],
)
def test_what_is_only_suspicious_is_a_warning(read, text, warning):
    [message] = read(text).warnings
    assert warning in message


def test_without_a_volume_column_the_volume_is_zero(read):
    dataset = read("Date,Open,High,Low,Close,Volume MA\n" + MONDAY, columns={"volume": None})
    assert (dataset.candles.volume.tolist(), dataset.warnings) == ([0], ())
    assert read("Date,Open,High,Low,Close,Volume MA\n" + MONDAY).candles == dataset.candles


def test_joined_files_may_repeat_their_titles_and_overlap(read):
    part = "\N{BYTE ORDER MARK}Prices of WKRA\n" + HEADER
    joined = part + TUESDAY + part + MONDAY + TUESDAY
    assert read(joined).candles == read(HEADER + MONDAY + TUESDAY).candles


def test_a_six_digit_price_is_not_taken_for_a_time_of_day(read):
    rows = "2024-12-05,100700.0,101600.0,100000.0,101000.0,5\n"
    candles = read(rows + rows.replace("-05", "-06")).candles
    assert (candles.time[0], candles.open[0]) == (1_733_356_800, 100_700)


def test_a_running_total_gives_way_to_the_volume_of_the_bar(read, hourly):
    lines = written(hourly, "", "{t},{o},{h},{l},{c},{v}").splitlines()
    totals = [*hourly.volume[:7].cumsum(), *hourly.volume[7:].cumsum()]
    rows = [f"{line},{total}\n" for line, total in zip(lines, totals, strict=True)]
    for step in (1, -1):
        text = "Time,Open,High,Low,Close,PeriodVolume,TotalVolume\n" + "".join(rows[::step])
        assert read(text).candles == hourly
    assert read(text, columns={"volume": "TotalVolume"}).candles.volume.tolist() == totals


def test_a_header_among_the_bars_is_skipped_only_if_it_agrees(read, refusal):
    expected = read(HEADER + MONDAY + TUESDAY).candles
    assert read(MONDAY + HEADER + TUESDAY).candles == expected
    assert read(HEADER + MONDAY + "t,o,h,l,c,v\n" + TUESDAY).candles == expected
    assert "line 2: 'c' in column 2" in refusal(MONDAY + "t,c,h,l,o,v\n" + TUESDAY)
    assert "line 2" in refusal(MONDAY + "t,o,h,l,c,vwap\n" + TUESDAY)


@pytest.mark.parametrize(
    "text",
    [
        "date,close\n2025-03-03,11\n2025-03-04,12\n",
        "Date;Price;Volume\n03.03.2025;11,5;100\n",
        "observation_date,SP500\n2025-03-03,11\n",
        "Date,AAPL,MSFT,NVDA,AMZN,META\n2025-03-03,1,2,3,4,5\n",
    ],
)
def test_a_table_without_bars_is_told_what_it_is(refusal, text):
    assert "line 1: no open" in refusal(text)
    assert "a table rather than candles, of the kind that a case's `data` is for" in refusal(text)


def test_a_value_in_thousands_is_not_taken_for_the_volume_at_a_price_that_fits(read):
    lots, closes = [120, 310, 270, 90], [10.0, 10.01, 9.99, 10.02]
    rows = [
        f"2025-03-1{n},{c},{c + 0.1},{c - 0.1},{c},{lot},{lot * c / 10}\n"
        for n, (lot, c) in enumerate(zip(lots, closes, strict=True))
    ]
    assert read("date,o,h,l,c,vol,amount\n" + "".join(rows)).candles.volume.tolist() == lots


@pytest.mark.parametrize("end", ["\n", ",\n", "\n# A remark\n"])
def test_without_a_header_a_volume_that_the_first_bar_lacks_is_read(read, refusal, end):
    text = f"2025-03-03,10,12,9,11,{end}2025-03-04,11,13,10,12,200{end}"
    assert "line 1: the volume in column 6 is missing" in refusal(text)
    assert read(text, missing_values=[""]).candles.volume.tolist() == [0, 200]


def test_a_trailing_delimiter_makes_no_room_for_a_number_that_is_split(read, refusal):
    top = (HEADER + MONDAY).replace("\n", ",\n")
    assert "line 3: 8 fields where 7" in refusal(top + "2025-03-04,11,13,10,12,1,234,\n")
    assert read(top + TUESDAY).candles.volume.tolist() == [100, 200]
    assert read(top + "2025-03-04,11,13,10,12,200,a note\n").candles.volume.tolist() == [100, 200]
