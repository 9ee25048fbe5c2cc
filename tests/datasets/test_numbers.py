import pytest


def priced(*prices, delimiter=";"):
    rows = [["Date", "Open", "High", "Low", "Close"]]
    rows += [[f"2025-03-{day:02}", *[f'"{price}"'] * 4] for day, price in enumerate(prices, 1)]
    return "".join(delimiter.join(row) + "\n" for row in rows)


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("1,234.5", 1234.5),
        ("1.234,5", 1234.5),
        ("1\N{NARROW NO-BREAK SPACE}234,5 €", 1234.5),
        ("CHF 1'234.50", 1234.5),
        ("₹1,23,456.70", 123456.7),
        ("R$ 1.234,50", 1234.5),
        ("1.234.567", 1234567),
        ("0,125", 0.125),
        ("1234,567", 1234.567),
        ("-$37.63", -37.63),
        ("($37.63)", -37.63),
        ("\N{MINUS SIGN}37,63", -37.63),
        ("+.5", 0.5),
        ("1,5E-7", 1.5e-7),
        ("2.01M", 2010000),
        ("4,1 M", 4100000),
        ("1.07B", 1070000000),
        ("9007199254740993.0000000001", 9007199254740994),
    ],
)
def test_notations(read, text, value):
    assert read(priced(text)).candles.close.tolist() == [value]


@pytest.mark.parametrize("text", ["1,23,4", "12.5%", "1.2.3", "0x10", "1_000", "110'16", "1e999"])
def test_what_is_no_finite_number_is_refused(refusal, text):
    assert f"line 3: {text!r} in column 'Open' is not a finite" in refusal(priced("1.5", text))


@pytest.mark.parametrize(
    ("text", "delimiter", "with_point", "with_comma"),
    [
        ("1.234", ";", 1.234, 1234),
        ("1,234", ";", 1234, 1.234),
        ("1.234", "\t", 1.234, 1234),
        ("1,234", ",", 1234, 1.234),
    ],
)
def test_a_mark_without_evidence_needs_the_option(
    read, refusal, text, delimiter, with_point, with_comma
):
    file = priced("987", text, delimiter=delimiter)
    assert f"line 3: {text!r} in column 'Open' is ambiguous" in refusal(file)
    assert "set the option decimal" in refusal(file)
    assert read(file, decimal=".").candles.close[1] == with_point
    assert read(file, decimal=",").candles.close[1] == with_comma


def test_one_number_anywhere_settles_the_mark_for_the_file(read):
    rows = [f"{time};1.234;1.234;1.234;1.234;5\n" for time in range(300)]
    text = "time;open;high;low;close;volume\n" + "".join(rows) + "300;1;1;1;1;0,5\n"
    assert read(text).candles.close[0] == 1234


def test_commas_between_the_fields_speak_for_a_decimal_point(read):
    assert read(priced("150.123", delimiter=",")).candles.close.tolist() == [150.123]


def test_both_marks_in_one_file_are_refused(refusal):
    assert "line 3: '2,5' in column 'Open' does not fit the decimal point" in refusal(
        priced(1.5, "2,5")
    )


def test_prices_beside_ts_event_are_not_scaled_twice(read):
    text = "ts_event,open,high,low,close\n2025-03-13T18:00:00Z" + ",42000.000000000" * 4 + "\n"
    assert read(text).candles.close.tolist() == [42000]


@pytest.mark.parametrize(
    ("text", "scale", "value"),
    [
        ("12043700", 1e-4, 1204.37),
        ("110.1", 0.01, 1.101),
        ("1.204,37", 100, 120437),
        ("3537", 0.03125, 110.53125),
        ("9007199254740993001", 1e-3, 9007199254740994),
    ],
)
def test_a_scale_is_applied_in_decimal(read, text, scale, value):
    dataset = read(priced(text), price_scale=scale)
    assert (dataset.candles.close.tolist(), dataset.warnings) == ([value], ())


def test_a_volume_in_thousands_is_scaled_by_the_option(read):
    text = "Date,Open,High,Low,Close,Volume (000s)\n2025-03-13,1,1,1,1,2.01\n"
    dataset = read(text, volume_scale=1000)
    assert (dataset.candles.volume.tolist(), dataset.warnings) == ([2010], ())
