import datetime as dt
import zoneinfo
from importlib.resources import files

import pytest
import tzdata


def stamped(*stamps, name="Date"):
    """Bars that differ in their prices, so that no two are identical duplicates."""
    rows = (f'"{stamp}",{n},{n},{n},{n}\n' for n, stamp in enumerate(stamps, 1))
    return f"{name},Open,High,Low,Close\n" + "".join(rows)


def utc(*moments):
    return [int(dt.datetime.fromisoformat(m).replace(tzinfo=dt.UTC).timestamp()) for m in moments]


@pytest.mark.parametrize(
    "stamp",
    [
        "2025-03-13T18:30:00.000000000Z",
        "2025-03-13 20:30+02",
        "2025-03-14T00:15:00+0545",
        "2025-03-13 18:30:00 UTC",
        "2025-03-13T19:30+01:00[Europe/Paris]",
        "13.03.2025 19:30:00.000 GMT+0100",
        "13.03.2025, 18:30",
        "3/13/2025 6:30:00 PM",
        "3/13/2025 6:30 p.m.",
        "Thu, 13 Mar 2025 18:30:00 GMT",
        "Thu Mar 13 2025 14:30:00 GMT-0400 (Eastern Daylight Time)",
        "March 13th, 2025 at 6:30PM",
        "13. März 2025 18:30",
        "13MAR2025 18:30",
        "2025年3月13日 18:30",
        "20250313 1830",
        "20250313T183000Z",
        "20250313  14:30:00 US/Eastern",
        "202503131830",
        "20250313183000",
        "1741890600",
        "1741890600.000000000",
        "1741890600000.0",
        "1.7418906e+18",
        "1,741,890,600",
        "1741890600000000",
    ],
)
def test_notations_of_one_instant(read, stamp):
    assert read(stamped(stamp)).candles.time.tolist() == utc("2025-03-13 18:30")


@pytest.mark.parametrize(
    ("stamps", "options", "expected"),
    [
        (["2025-03-13 12-AM", "2025-03-13 12-PM"], {}, ["2025-03-13", "2025-03-13 12:00"]),
        (["2025-03-13 23:00", "2025-03-13 24:00"], {}, ["2025-03-13 23:00", "2025-03-14"]),
        (["3/13/2025", "3/13/2025 1:00"], {}, ["2025-03-13", "2025-03-13 01:00"]),
        (["2025-01", "2025-02"], {}, ["2025-01-01", "2025-02-01"]),
        (["31/12/99", "03/01/00"], {}, ["1999-12-31", "2000-01-03"]),
        (["13/03/25", "14/03/25"], {}, ["2025-03-13", "2025-03-14"]),
        (["25/03/13", "25/03/14"], {"date_order": "ymd"}, ["2025-03-13", "2025-03-14"]),
        (["250313", "250314"], {"date_order": "ymd"}, ["2025-03-13", "2025-03-14"]),
        (["03032025", "13032025"], {"date_order": "dmy"}, ["2025-03-03", "2025-03-13"]),
        (["2025031318"], {"date_order": "ymd"}, ["2025-03-13 18:00"]),
        (["2025031318"], {"time_unit": "s"}, ["2034-03-03 20:41:58"]),
        (["45729", "45729.7708333333"], {"time_unit": "excel"}, ["2025-03-13", "2025-03-13 18:30"]),
        (["1735686000000", "1735689600000000"], {}, ["2024-12-31 23:00", "2025-01-01"]),
        # Daily bars keep their date, east and west, whatever the option says.
        (["2025-03-13 00:00+09:00"], {}, ["2025-03-13"]),
        (["2025-03-13"], {"timezone": "Asia/Tokyo", "stamp": "close"}, ["2025-03-13"]),
        (
            ["2025-03-07T05:00:00Z", "2025-03-10T04:00:00Z"],
            {"timezone": "America/New_York"},
            ["2025-03-07", "2025-03-10"],
        ),
        (["1741791600000"], {"timezone": "Asia/Tokyo"}, ["2025-03-13"]),
        # A written offset outranks the option.
        (["2025-03-13 18:00+01:00"], {"timezone": "Asia/Tokyo"}, ["2025-03-13 17:00"]),
        (["2025-03-13 14:00 EDT"], {"timezone": "America/New_York"}, ["2025-03-13 18:00"]),
        (
            ["2025-03-09 01:30", "2025-03-09 03:00"],
            {"timezone": "America/New_York"},
            ["2025-03-09 06:30", "2025-03-09 07:00"],
        ),
        (
            ["2024-11-03 01:00"],
            {"timezone": "America/New_York", "repeated_hour": "second"},
            ["2024-11-03 06:00"],
        ),
        (
            ["1741892399999", "1741895999999"],
            {"stamp": "close"},
            ["2025-03-13 18:00", "2025-03-13 19:00"],
        ),
        (
            ["2025-03-13 15:30", "2025-03-13 16:00"],
            {"stamp": "close", "bar_seconds": 3600},
            ["2025-03-13 14:30", "2025-03-13 15:30"],
        ),
    ],
)
def test_series(read, stamps, options, expected):
    assert read(stamped(*stamps), **options).candles.time.tolist() == utc(*expected)


@pytest.mark.parametrize("step", [1, -1], ids=["oldest first", "newest first"])
def test_the_order_of_the_rows_tells_a_repeated_hour_apart(read, step):
    clocks = ["00:30", "01:00", "01:30", "01:00", "01:30", "02:00"][::step]
    text = stamped(*(f"2024-11-03 {clock}" for clock in clocks))
    candles = read(text, timezone="America/New_York").candles
    [start] = utc("2024-11-03 04:30")
    assert candles.time.tolist() == [start + 1800 * n for n in range(6)]
    assert candles.close.tolist() == [1, 2, 3, 4, 5, 6][::step]


def test_milliseconds_that_pass_through_1970_keep_one_unit(read):
    seconds = utc(*(f"{year}-{month:02}-02" for year in range(1968, 1976) for month in (1, 7)))
    assert read(stamped(*(s * 1000 for s in seconds))).candles.time.tolist() == seconds


@pytest.mark.parametrize(
    ("stamps", "options", "cause"),
    [
        (
            ["13/03/2025", "03/14/2025"],
            {},
            "line 3: '03/14/2025' in column 'Date' is not day-first",
        ),
        (["13/03/2025"], {"date_order": "mdy"}, "is not a month-first date"),
        (["25/03/13", "25/03/14"], {}, "ambiguous between day-first and year-first"),
        (["30/12/49", "03/01/50"], {"date_order": "dmy"}, "export it with four-digit years"),
        (["2025-02-28", "2025-02-30"], {}, "line 3: '2025-02-30' in column 'Date' is not a date"),
        (["20250228", "20250230"], {}, "line 3: '20250230' in column 'Date' is not a date"),
        (["2025-03-13 25:00"], {}, "not a time of day"),
        (["2025031318"], {}, "ambiguous between an epoch and the digits of a date"),
        (["45729"], {}, "no clear unit; set the option time_unit"),
        (["0", "1741890600"], {}, "line 2: '0' in column 'Date' is a time in no clear unit"),
        (["1741890600000"], {"time_unit": "s"}, "too large for a time in s"),
        (["1.74096E+12", "1.74105E+12"], {}, "was rounded by a spreadsheet"),
        (["1741892399999"], {}, "set the option stamp to 'close'"),
        (["2025-03-13 14:00 CST"], {}, "mentions 'CST'; set the option timezone"),
        (["2025-03-13 14:00-04:00", "2025-03-13 15:00"], {}, "line 3: '2025-03-13 15:00'"),
        (
            ["2025-03-09 02:30"],
            {"timezone": "America/New_York"},
            "does not exist in America/New_York",
        ),
        (["2024-11-03 01:30"], {"timezone": "America/New_York"}, "set the option repeated_hour"),
        (["2025-03-13 15:30"], {"stamp": "close"}, "set the option bar_seconds"),
        (
            [f"2025-03-13 {clock}" for clock in ("13:30", "14:30", "15:30", "16:00")],
            {"stamp": "close"},
            "line 5: '2025-03-13 16:00' in column 'Date' ends a bar whose length",
        ),
    ],
)
def test_unclear_times_are_refused(refusal, stamps, options, cause):
    assert cause in refusal(stamped(*stamps), **options)


@pytest.mark.parametrize("step_days", [1, 7, 31])
@pytest.mark.parametrize("notation", ["%d/%m/%y", "%d-%b-%y", "%m/%d/%y"])
def test_years_of_bars_with_two_digit_years_need_no_option(read, notation, step_days):
    days = [dt.date(2012, 1, 2) + dt.timedelta(n) for n in range(0, 2000, step_days)]
    candles = read(stamped(*(day.strftime(notation) for day in days))).candles
    assert candles.time.tolist() == utc(*map(str, days))


@pytest.mark.parametrize(
    ("names", "cells", "cause"),
    [
        ("Date,Hour", "2025-03-13,5", "may count hours or minutes"),
        ("Date,Time", "2025-03-13,0.25", "is not a time of day"),
        ("Date,Time", "2025-03-13,1899-12-30 09:30:00", "is far from '2025-03-13'"),
        ("timestamp,date", "2025-03-20 10:00:01,2025-03-13", "is far from '2025-03-13'"),
        ("Date,Timezone", "2025-03-13 09:30,US/Eastern", "set the option timezone"),
    ],
)
def test_a_second_column_about_the_time_is_not_passed_over(refusal, names, cells, cause):
    assert cause in refusal(f"{names},Open,High,Low,Close\n{cells},1,1,1,1\n")


def test_a_clock_is_found_under_a_longer_name(read):
    text = "Date,Bar Time,Open,High,Low,Close\n2025-03-13,05:00,1,1,1,1\n"
    assert read(text).candles.time.tolist() == utc("2025-03-13 05:00")


def test_a_zone_that_the_heading_mentions_is_not_taken_for_utc(read, refusal):
    text = stamped("2025-03-13 20:00", name="Time (EET)")
    assert "mentions 'EET'; set the option timezone" in refusal(text)
    assert read(text, timezone="Europe/Athens").candles.time.tolist() == utc("2025-03-13 18:00")
    assert "'US/Eastern'" in refusal("Time zone: US/Eastern\n" + stamped("2025-03-13 20:00"))


def test_a_fraction_of_a_second_is_dropped_only_on_request(read, refusal):
    text = stamped("1741890600000", "1741890660123")
    assert "line 3: '1741890660123' in column" in refusal(text)
    assert read(text, stamp="open").candles.time.tolist() == [1741890600, 1741890660]


def test_the_integer_that_pandas_writes_for_no_time_is_refused(refusal):
    assert "line 2: the time is outside" in refusal(
        f"time,open,high,low,close\n{-(2**63)},1,1,1,1\n"
    )


@pytest.mark.parametrize("times", [[0, 1, 2], [1741890600000, 1741890660000], [-5, 2**63 - 1]])
@pytest.mark.parametrize("line_end", ["\n", "\r", "\n\n"])
def test_native_integer_times_are_kept_as_written(read, times, line_end):
    lines = ["time,open,high,low,close", *(f"{time},1,1,1,1" for time in times), ""]
    assert read(line_end.join(lines)).candles.time.tolist() == times


def test_time_unit_turns_native_times_into_seconds(read):
    text = "time,open,high,low,close\n1741890600000,1,1,1,1\n"
    assert read(text, time_unit="ms").candles.time.tolist() == [1741890600]


@pytest.mark.parametrize(
    ("notation", "order"),
    [
        ("%y%m%d%H%M", "ymd"),
        ("%y%m%d%H%M%S", "ymd"),
        ("%y%m%d%H%M%S000", "ymd"),
        ("%d%m%y%H%M", "dmy"),
        ("%d%m%Y%H%M", "dmy"),
        ("%m%d%Y%H%M%S", "mdy"),
    ],
)
@pytest.mark.parametrize("year", [2009, 2017, 2025])
def test_digits_are_not_taken_for_an_epoch(read, refusal, notation, order, year):
    moments = [dt.datetime(year, 3, 13) + dt.timedelta(hours=n) for n in range(30)]
    text = stamped(*(moment.strftime(notation) for moment in moments))
    assert f"date_order to {order!r} if the first row is at {year}-03-13" in refusal(text)
    assert read(text, date_order=order).candles.time.tolist() == utc(*map(str, moments))


def test_epochs_that_spell_a_date_by_chance_stay_epochs(read):
    assert read(stamped(1710201600, 1710201720)).candles.time.tolist() == [1710201600, 1710201720]


@pytest.mark.parametrize(
    ("stamps", "advice"),
    [
        ([45729, 45730], "set the option time_unit to 'excel' if the first row is at 2025-03-13"),
        ([31536000, 31622400], "set the option time_unit to 's' if the first row is at 1971-01-01"),
        ([130325, 140325], "set the option date_order to 'dmy' if the first row is at 2025-03-13"),
        ([0, 1, 2], "export the times as dates"),
        ([101, 102, 103], "export the times as dates"),
        ([34200000, 34260000, 34320000], "export the times as dates"),
    ],
)
def test_advice_names_only_what_gives_a_sound_series(refusal, stamps, advice):
    assert refusal(stamped(*stamps)).endswith(f"; {advice}")


@pytest.mark.parametrize("ticks", [1, 10**3, 10**6, 10**9])
@pytest.mark.parametrize("options", [{}, {"bar_seconds": 3600}])
def test_native_close_stamps_move_by_a_bar_in_their_own_unit(read, ticks, options):
    opens = [(1741888800 + 3600 * n) * ticks for n in range(3)]
    for early in {0, ticks // 1000}:
        rows = "".join(f"{time + 3600 * ticks - early},1,1,1,1\n" for time in opens)
        dataset = read("time,open,high,low,close\n" + rows, stamp="close", **options)
        assert dataset.candles.time.tolist() == opens


@pytest.mark.parametrize("name", ["timestamp", "bar"])
@pytest.mark.parametrize("times", [[0, 1], [20250313, 20250314], [1741890600000, 1741890600250]])
def test_as_written_keeps_integers_under_any_name(read, name, times):
    dataset = read(stamped(*times, name=name), time_unit="as_written")
    assert dataset.candles.time.tolist() == times


@pytest.mark.parametrize("stamp", ["1741890600.5", "2025-03-13"])
def test_as_written_takes_only_integers(refusal, stamp):
    assert f"line 2: '{stamp}' in column 'Date' is not" in refusal(
        stamped(stamp), time_unit="as_written"
    )


def test_the_release_of_the_zone_rules_is_reported_where_they_were_used(read):
    local, offset = stamped("2025-03-13 14:00"), stamped("2025-03-13 14:00-04:00")
    assert read(local, timezone="America/New_York").zone_rules == tzdata.IANA_VERSION
    assert read(local, timezone="-04:00").zone_rules is None
    assert read(offset, timezone="America/New_York").zone_rules is None


def test_the_zone_rules_of_the_machine_are_not_used(read, tmp_path):
    (tmp_path / "Africa").mkdir()
    tokyo = files("tzdata").joinpath("zoneinfo/Asia/Tokyo").read_bytes()
    (tmp_path / "Africa" / "Lagos").write_bytes(tokyo)
    zoneinfo.reset_tzpath([tmp_path])
    try:
        candles = read(stamped("2025-03-13 14:00"), timezone="Africa/Lagos").candles
    finally:
        zoneinfo.reset_tzpath()
    assert candles.time.tolist() == utc("2025-03-13 13:00")


def test_dates_that_are_merely_out_of_order_are_sorted(read):
    dataset = read(stamped("2025-03-10", "2025-03-11", "2025-03-03", "2025-03-04", "2025-03-14"))
    assert (dataset.candles.close.tolist(), dataset.warnings) == ([3, 4, 1, 2, 5], ())


def test_the_last_nanosecond_of_a_bar_is_not_the_open_of_the_next(read, refusal):
    days = utc("2025-03-13", "2025-03-14", "2025-03-15")
    text = stamped(*((day + 86_400) * 10**9 - 1 for day in days))
    assert "looks like the end of a bar" in refusal(text)
    assert read(text, stamp="close").candles.time.tolist() == days


def test_a_column_of_offsets_shows_that_the_times_are_local(read, refusal):
    text = "Date,TZ,Open,High,Low,Close\n2025-03-13 09:30,{},1,1,1,1\n".format
    assert "the file mentions '-04:00'" in refusal(text("-04:00"))
    assert read(text("-04:00"), timezone="-04:00").candles.time.tolist() == utc("2025-03-13 13:30")
    assert read(text("+00:00")).candles.time.tolist() == utc("2025-03-13 09:30")
