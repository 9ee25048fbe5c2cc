"""Zones that a file gives apart from its times of day, for candles and tables alike."""

import re

import pytest

from pytest_wickra import WickraError, read_candles, read_table

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture(params=[read_candles, read_table])
def times(request, tmp_path):
    """The times, in UTC, of bars that start with these cells."""

    def times(header, *rows, title="", footer="", **options):
        path = tmp_path / "bars"
        lines = [f"{header},Open,High,Low,Close\n", *(f"{row},1,2,1,2\n" for row in rows)]
        path.write_text("".join([title, *lines, footer]), encoding="utf-8")
        return request.param(path, **options).to_pandas().index.strftime("%d %H:%M").tolist()

    return times


@pytest.mark.parametrize(
    ("header", "row", "zone"),
    [
        ("Date,Time (CET)", "2025-03-13 00:00-04:00,09:30", "CET"),
        ("Time,TZ", "2025-03-13 09:30,+05:30", r"\+05:30"),
        ("Time (GMT Daylight Time),Timezone", "2025-03-13 09:30,+01:00", "GMT Daylight Time"),
        ("Time (UTC\N{EN DASH}5),Timezone", "2025-03-13 09:30,-05:00", "UTC\N{EN DASH}5"),
        ("Time (GMT),Timezone", "2025-03-13 09:30,Europe/London", "Europe/London"),
        ("Time (GMT/local),Timezone", "2025-03-13 09:30,BST", "BST"),
    ],
)
def test_a_local_zone_needs_the_option(times, header, row, zone):
    with pytest.raises(WickraError, match=f"mentions '{zone}'; set the option timezone"):
        times(header, row)
    assert times(header, row, timezone="+02:00") == ["13 07:30"]


@pytest.mark.parametrize(
    ("header", "row", "zone"),
    [
        ("Date,Time", "2025-03-13 00:00:00-04:00,09:30", "-04:00"),
        ("Date,Time", "2025-03-13T00:00:00.000+0900,0930", "+0900"),
        ("Date,Time", "2025-03-13 00:00 US/Eastern,09:30", "US/Eastern"),
        ("Date,Time", "2025-03-13 00:00 EST,09:30", "EST"),
        ("Date,Time", "2025-03-13 0:00-04:00,09:30", "-04:00"),
        ("Date,Time", "2025-03-13 12:00 AM -04:00,09:30", "-04:00"),
        ("Date,Time", "20250313T000000-0400,09:30", "-0400"),
        ("Date (UTC),Time,tz", "2025-03-13,09:30,-04:00", "-04:00"),
        ("Date_EST,Time", "2025-03-13,09:30", "EST"),
        ("Date (EST),Time", "2025-03-13,09:30", "EST"),
        ("Date,Time (NZDT)", "2025-03-13,09:30", "NZDT"),
        ("Date (+02:00),Time", "2025-03-13,09:30", "+02:00"),
        ("Time (UTC\N{EN DASH}5)", "2025-03-13 09:30", "UTC\N{EN DASH}5"),
        ("Time (UTC\N{MINUS SIGN}05:00)", "2025-03-13 09:30", "UTC\N{MINUS SIGN}05:00"),
        ("Time,TZ", "2025-03-13 09:30,+0530", "+0530"),
        ("Time,tz", "2025-03-13 09:30,-5", "-5"),
        ("Time,Timezone", "2025-03-13 09:30,NPT", "NPT"),
        ("Time,Timezone", "2025-03-13 09:30,GMT (+2)", "GMT (+2)"),
        ("Time,Timezone", "2025-03-13 09:30,(GMT) London", "(GMT) London"),
        ("Time (GMT; summer time)", "2025-03-13 09:30", "GMT; summer time"),
        ("New York Time", "2025-03-13 09:30", "New York"),
        ("Time in New York", "2025-03-13 09:30", "New York"),
        ("GMT or so\nServer Time", "2025-03-13 09:30", "Server Time"),
        ("time_chicago", "2025-03-13 09:30", "chicago"),
        ("TimeEST", "2025-03-13 09:30", "EST"),
        ("Date Time NZST", "2025-03-13 09:30", "NZST"),
        ("Time (Japan)", "2025-03-13 09:30", "Time (Japan)"),
        ("Time (Sweden)", "2025-03-13 09:30", "Time (Sweden)"),
        ("日時(東京)", "2025-03-13 09:30", "日時(東京)"),
        ("NY Time", "2025-03-13 09:30", "NY Time"),
        ("Time (Exchange)", "2025-03-13 09:30", "Time (Exchange)"),
        ("Time (UTC+5.5)", "2025-03-13 09:30", "UTC+5"),
    ],
)
def test_what_may_be_the_zone_needs_the_option_too(times, header, row, zone):
    with pytest.raises(WickraError, match=re.escape(f"the file mentions '{zone}'")):
        times(header, row)
    assert times(header, row, timezone="UTC") == ["13 09:30"]
    assert times(header, row, timezone="+02:00") == ["13 07:30"]


@pytest.mark.parametrize(
    "remark",
    [
        "Time zone: BRT",
        "Timezone,UZT",
        "Time zone: exchange",
        "Timezone: Chicago (CME)",
        "Oak, by the minute (EST)",
        "Exchange time (New York)",
        "Oak in Berlin time",
        "Times are shown in New York time",
        "Times are local (New York)",
        "Times are EST in 24-hour format",
        "Times are in +02:00",
        "Times are bar opens (UTC+2",
        "Times are in GMT or BST",
        "Times are GMT (BST in summer)",
        "Time zone: GMT (+2)",
        "Time zone,GMT,+2",
        "UTC (+02:00)",
        "UTC + 3",
        "Times and dates are local",
        "Times and prices are local",
        "Times are UTC+8 minute bars",
        "Times in,Chicago",
        "Real-time (Chicago)",
        "GMT offset: 2",
        "gmtoffset: -18000",
        "TIMEZONE_OFFSET=-240",
        "Datetimes are local",
        "Times are in New_York",
        "Times are Swiss time",
        "NIFTY 1 min (IST)",
        "Session 09:30-16:00 ET",
        "時刻は日本時間",
        "GMT (summer time)",
        "(GMT+00:00) Dublin, Edinburgh, Lisbon, London",
        "Two hours ahead of UTC",
        "Converted from UTC to local",
        "Downloaded from the site of the vendor as of 03-13-2025 09:30am CDT",
    ],
)
@pytest.mark.parametrize("place", ["title", "footer"])
def test_any_sign_of_another_zone_in_a_remark_needs_the_option(times, place, remark):
    line = {place: f"# {remark}\n"}
    with pytest.raises(WickraError, match=re.escape(f"the file mentions '{remark}'")):
        times("Time", "2025-03-13 09:30", **line)
    assert times("Time", "2025-03-13 09:30", **line, timezone="+02:00") == ["13 07:30"]


def test_one_title_does_not_outweigh_another(times):
    with pytest.raises(WickraError, match="mentions '\\+1 in summer time'"):
        times("Times are GMT\n+1 in summer time\nTime", "2025-03-13 09:30")


@pytest.mark.parametrize(
    ("heading", "time"),
    [
        ("Time (America/New_York)", "13 13:30"),
        ("Timestamp (GMT-5)", "13 14:30"),
        ("Time UTC+8", "13 01:30"),
        ("Date [+05:30]", "13 04:00"),
    ],
)
def test_a_heading_that_leaves_no_choice_sets_the_zone(times, heading, time):
    assert times(heading, "2025-03-13 09:30") == [time]
    assert times(heading, "2025-03-13 09:30", timezone="UTC") == ["13 09:30"]


def test_a_zone_column_counts_beyond_its_first_value(times):
    with pytest.raises(WickraError, match="mentions 'BST'"):
        times("Time,Timezone", "2025-03-28 09:30,GMT", "2025-03-31 09:30,BST")


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("Date,Time", "2025-03-13T00:00Z,09:30"),
        ("Date,Time", "2025-03-13 00:00:00+00:00,09:30"),
        ("Date,Time", "2025-03-13-09:30,0930"),
        ("Date,Time (UTC)", "2025-03-13 00:00-04:00,09:30"),
        ("Date,Time,Timezone", "2025-03-13 00:00-04:00,09:30,UTC"),
        ("# Time zone: UTC\nDate,Time", "2025-03-13 00:00-04:00,09:30"),
        ("# Exchange tz: America/New_York\nDate (UTC),Time", "2025-03-13,09:30"),
        ("# tz: UTC (converted from America/New_York)\nTime", "2025-03-13 09:30"),
        ("# timezone=UTC symbol=MSFT\nTime", "2025-03-13 09:30"),
        ("Symbol: BRT; Timezone: UTC\nTime", "2025-03-13 09:30"),
        ("Times are exchange time (UTC)\nTime", "2025-03-13 09:30"),
        ("# timezone=+00:00 exchange=binance\nTime", "2025-03-13 09:30"),
        ("Times are in UTC (not local)\nTime", "2025-03-13 09:30"),
        ("All times are in UTC and mark the open\nTime", "2025-03-13 09:30"),
        ("# Generated 2025-03-14 10:00 UTC by the exchange\nTime", "2025-03-13 09:30"),
        ("BTC/USDT - 1h - UTC - 2025\nTime", "2025-03-13 09:30"),
        ("# Time zone: Etc/UTC (no DST)\nTime", "2025-03-13 09:30"),
        ("# Time zone: Coordinated Universal Time\nTime", "2025-03-13 09:30"),
        ("Time series of MSFT on the London Stock Exchange\nTime", "2025-03-13 09:30"),
        ("Time (UTC),timezone", "2025-03-13 09:30,-04:00"),
        ("UTC Time,tz", "2025-03-13 09:30,-04:00"),
        ("timestampUTC,tz", "2025-03-13 09:30,-04:00"),
        ("timestamp_utc,tz", "2025-03-13 09:30,-04:00"),
        ("PERIOD_START", "2025-03-13 09:30"),
        ("EXIT_TIME", "2025-03-13 09:30"),
        ("Microsoft (MSFT), Union Pacific\nTime", "2025-03-13 09:30"),
        ("Time (ISO 8601; start of the bar)", "2025-03-13 09:30"),
        ("The timezone is set to UTC\nTime", "2025-03-13 09:30"),
        ("Times are UTC; no DST\nTime", "2025-03-13 09:30"),
        ("GMT offset: 0\nServer Time", "2025-03-13 09:30"),
        ("EURUSD GMT - 5 minute bars\nTime", "2025-03-13 09:30"),
        ("Fecha (dd/mm/AAAA; as written)", "2025-03-13 09:30"),
        ("EPEX Day-Ahead, times in UTC, offset=0\nTime", "2025-03-13 09:30"),
        ("Open time and prices in USDT\nTime (Period Ending)", "2025-03-13 09:30"),
        ("Time (START)", "2025-03-13 09:30"),
        ("Time (YYYY-MM-DD HH:MM)", "2025-03-13 09:30"),
        ("Time (GMT+00:00)", "2025-03-13 09:30"),
        ("Time,Zone", "2025-03-13 09:30,North"),
        ("Time,Timezone", "2025-03-13 09:30,GMT"),
    ],
)
def test_utc_and_other_words_draw_no_warning(times, header, row):
    assert times(header, row) == ["13 09:30"]
