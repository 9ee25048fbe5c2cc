"""Rows that look like a footer or a comment are not lost in silence."""

import pytest

from pytest_wickra import WickraError, read_candles, read_table

pytestmark = pytest.mark.filterwarnings("error")

HEADER = "Date,Open,High,Low,Close,Volume\n"
BARS = ["2025-03-03,10,12,9,11,100\n", "2025-03-04,11,13,10,12,200\n"]
CLEAN = HEADER + "".join(BARS)
LONG = "sym,date,a,b,c,note\nA,2025-03-13,1,2,3,x\nA,2025-03-14,1,2,3,y\n"
SPARSE = [",,,,11.5,", ",,,,,300", ",10,12,,,", "NaT,,,,11.5,NaN", "#VALUE!,,,,11.5,"]


@pytest.mark.parametrize("below", ["", "\nSource: us\n"])
@pytest.mark.parametrize("row", SPARSE)
def test_a_sparse_last_row_without_a_time(file, row, below):
    expected, path = read_candles(file(CLEAN)), file(f"{CLEAN}{row}\n{below}")
    for read in (read_candles, read_table):
        with pytest.raises(WickraError, match=r"line 4: the time in column 'Date' is missing"):
            read(path)
    assert read_candles(path, skip_rows=[4]) == expected


@pytest.mark.parametrize("row", ["A,,1,,,", "B,,,2,,z", "B,,,,,z", "A,,,,,", ",,,,3,"])
def test_a_long_table_refuses_a_sparse_last_row_without_a_time(file, row):
    with pytest.raises(WickraError, match="line 4: the time in column 'date' is missing"):
        read_table(file(f"{LONG}{row}\n"))


@pytest.mark.parametrize(
    "footer", ["Total,,,,,300", ",Total,,,,300", "Count,2", ",Source: us,,,,", "Source: us,,,,,"]
)
def test_a_footer_with_a_label_is_skipped(file, footer):
    assert len(read_candles(file(f"{CLEAN}{footer}\n"))) == 2
    assert len(read_table(file(f"{CLEAN}{footer}\n"))) == 2


@pytest.mark.parametrize(
    "footer",
    [
        "Total,,2,4,6,",
        "A Total,,2,,,",
        "Subtotal,,2,,,",
        "Count,,2",
        "Source: us,,,,,",
        "# Ok,,2,,,",
    ],
)
def test_a_long_table_may_have_a_footer(file, footer):
    assert len(read_table(file(f"{LONG}{footer}\n"))) == 2


@pytest.mark.parametrize("delimiter", ",;\t ")
@pytest.mark.parametrize("header", ["", "# Exported\nSymbol," + HEADER])
@pytest.mark.parametrize(
    "symbol", ["#US30", "#S&P500", "#BRK-B", "#AAPL.O", "#us30", "#7203", "#Oil(WTI)"]
)
def test_a_ticker_that_starts_like_a_comment(file, symbol, header, delimiter):
    expected = read_candles(file(CLEAN))
    text = f"{header}{symbol},{BARS[0]}# A remark\n#{symbol},{BARS[0]}{symbol},{BARS[1]}"
    path = file(text.replace(",", delimiter))
    assert read_candles(path) == expected
    assert len(read_table(path)) == 2


@pytest.mark.parametrize("read", [read_candles, read_table])
@pytest.mark.parametrize("line", [2, 3, 4])
def test_such_a_ticker_without_its_time_is_refused(file, read, line):
    rows = ["Symbol," + HEADER, *(f"#US30,{bar}" for bar in BARS)]
    rows.insert(line - 1, "#US30,,10,12,9,11,100\n")
    with pytest.raises(WickraError, match=f"line {line}: the time in column 'Date' is missing"):
        read(file("".join(rows)))


def test_such_a_ticker_beside_serial_dates(file):
    text = f"Symbol,{HEADER}#US30,45719,10,12,9,11,100\n#US30,45720,11,13,10,12,200\n"
    expected = read_candles(file(CLEAN))
    assert read_candles(file(text), time_unit="excel") == expected
    assert read_table(file(text), time_unit="excel").candles == expected


def test_two_such_tickers_are_refused_as_candles(file):
    with pytest.raises(WickraError, match=r"more than one ticker \(#US30, #DE40\)"):
        read_candles(file(f"Symbol,{HEADER}#US30,{BARS[0]}#DE40,{BARS[1]}"))


@pytest.mark.parametrize(("read", "symbol"), [(read_candles, "#US30"), (read_table, "#us30")])
@pytest.mark.parametrize("line", [2, 3, 4])
def test_among_plain_rows_it_may_be_commented_out(file, read, symbol, line):
    rows = ["Symbol," + HEADER, *(f"US30,{bar}" for bar in BARS)]
    rows.insert(line - 1, f"{symbol},2025-03-05,10,12,9,11,100\n")
    path = file("".join(rows))
    with pytest.raises(WickraError, match=f"line {line}: rows that start like '{symbol}'"):
        read(path)
    assert len(read(path, skip_rows=[line])) == 2


def test_a_comment_with_a_number_is_no_row_of_a_table_of_words(file):
    assert len(read_table(file("date,signal\n#version,2\n2025-03-13,buy\n"))) == 1


def test_a_comment_as_wide_as_a_table_is_no_row_of_it(file):
    path = file("sym,x,y,date\nA,1,2,2025-03-13\n#Exported,by,me,2025-03-17\n")
    with pytest.raises(WickraError, match="line 3: rows that start like '#Exported'"):
        read_table(path)
    assert len(read_table(path, skip_rows=[3])) == 1


def test_comments_with_dates_stay_comments(file):
    text = f"#Exported,2025-03-17\n{HEADER}{BARS[0]}#{BARS[0]}#Updated,2025-03-17\n{BARS[1]}"
    assert read_candles(file(text)) == read_candles(file(CLEAN))
