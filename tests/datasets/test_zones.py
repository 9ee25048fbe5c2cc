"""Zones that a file gives apart from its times of day, for candles and tables alike."""

import pandas as pd
import pytest

from pytest_wickra import WickraError, WickraWarning, read_candles, read_table

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture(params=[read_candles, read_table])
def times(request, tmp_path):
    """The times, in UTC, of bars that start with these cells, or of a frame."""

    def times(header, *rows, **options):
        path = tmp_path / "bars"
        if isinstance(header, pd.DataFrame):
            header.assign(Open=1.5, High=1.5, Low=1.5, Close=1.5).to_parquet(path)
        else:
            lines = [f"{header},Open,High,Low,Close\n", *(f"{row},1,2,1,2\n" for row in rows)]
            path.write_text("".join(lines), encoding="utf-8")
        return request.param(path, **options).to_pandas().index.strftime("%d %H:%M").tolist()

    return times


@pytest.mark.parametrize(
    ("row", "time"),
    [
        ("2025-03-13 00:00:00-04:00,09:30", "13 13:30"),
        ("2025-03-13T00:00:00+0900,0830", "12 23:30"),
        ("2025-03-13 00:00 US/Eastern,09:30", "13 13:30"),
        ("2025-03-13-04:00,09:30", "13 13:30"),
        ("13.03.2025 -04:00,09:30", "13 13:30"),
        ("2025-03-13+01:00,09:30", "13 08:30"),
        ("2025-03-13Z,09:30", "13 09:30"),
        ("2025-03-13 00:00-04:00,09:30+01:00", "13 08:30"),
        ("2025-03-13-09:30,09:30", "13 09:30"),
        ("2025-03-13 THU,09:30", "13 09:30"),
    ],
)
def test_the_zone_of_a_date_holds_for_the_clock_beside_it(times, row, time):
    assert times("Date,Time", row) == [time]


@pytest.mark.parametrize("date", ["2025-03-13+09:00", "2025-03-13 -04:00", "2025-03-13Z"])
def test_a_date_with_an_offset_and_no_clock_is_that_date(times, date):
    assert times("Date", date) == ["13 00:00"]


def test_the_option_and_the_clocks_heading_outweigh_the_dates_zone(times):
    assert times("Date,Time", "2025-03-13T00:00Z,09:30", timezone="-04:00") == ["13 13:30"]
    assert times("Date,Time (UTC)", "2025-03-13 00:00-04:00,09:30") == ["13 09:30"]
    assert times("Date (EST),Time (UTC)", "2025-03-13,09:30") == ["13 09:30"]


@pytest.mark.parametrize("zone", ["America/New_York", "-04:00"])
def test_a_stored_local_midnight_takes_the_clock_beside_it(times, zone):
    dates = pd.to_datetime(["2025-03-13"] * 2).tz_localize(zone)
    frame = pd.DataFrame({"Date": dates, "Time": ["09:30", "10:30"]})
    assert times(frame) == ["13 13:30", "13 14:30"]


def test_the_offset_of_midnight_does_not_hold_on_the_day_that_clocks_change(times):
    friday, sunday = "2025-03-07 00:00-05:00,18:00", "2025-03-09 00:00-05:00,18:00"
    monday = "2025-03-10 00:00-04:00,18:00"
    assert times("Date,Time", friday, monday) == ["07 23:00", "10 22:00"]
    with pytest.raises(WickraError, match=r"line 2: .* another offset than the next day.*timezone"):
        times("Date,Time", sunday, monday)
    assert times("Date,Time", sunday, monday, timezone="US/Eastern") == ["09 22:00", "10 22:00"]
    own = "2025-03-09-05:00,01:00", "2025-03-09-04:00,18:00", "2025-03-10-04:00,18:00"
    assert times("Date,Time", *own) == ["09 06:00", "09 22:00", "10 22:00"]


@pytest.mark.parametrize(
    ("header", "row", "zone"),
    [
        ("Date,Time", "2025-03-13 00:00 EST,09:30", "EST"),
        ("Date (EST),Time", "2025-03-13,09:30", "EST"),
        ("Date,Time (NZDT)", "2025-03-13,09:30", "NZDT"),
        ("Time (+02:00)", "2025-03-13 09:30", r"\+02:00"),
        ("Time,TZ", "2025-03-13 09:30,+0530", r"\+0530"),
        ("Time zone: BRT\nTime", "2025-03-13 09:30", "BRT"),
    ],
)
def test_a_local_zone_needs_the_option(times, header, row, zone):
    with pytest.raises(WickraError, match=f"mentions '{zone}'; set the option timezone"):
        times(header, row)
    assert times(header, row, timezone="+02:00") == ["13 07:30"]


def test_a_zone_column_counts_beyond_its_first_value(times):
    with pytest.raises(WickraError, match="mentions 'BST'"):
        times("Time,Timezone", "2025-03-28 09:30,GMT", "2025-03-31 09:30,BST")


@pytest.mark.parametrize(
    ("header", "cell", "zone"),
    [
        ("Time (FJT)", "", "FJT"),
        ("time_est", "", "est"),
        ("Time,Timezone", ",NPT", "NPT"),
        ("Time,tz", ",-5", "-5"),
        ("# Timezone,UZT\nTime", "", "UZT"),
    ],
)
def test_what_may_be_a_zone_is_a_warning(times, header, cell, zone):
    row = f"2025-03-13 09:30{cell}"
    with pytest.warns(WickraWarning, match=f"read as UTC, but the file mentions '{zone}'"):
        assert times(header, row) == ["13 09:30"]
    assert times(header, row, timezone="UTC") == ["13 09:30"]


@pytest.mark.parametrize(
    ("header", "cell"),
    [
        ("PERIOD_START", ""),
        ("Date et heure", ""),
        ("Time (GMT+00:00)", ""),
        ("Time,Zone", ",North"),
        ("Time,Timezone", ",GMT"),
        ("Symbol: BRT; Timezone: UTC\nTime", ""),
    ],
)
def test_other_words_are_no_zone(times, header, cell):
    assert times(header, f"2025-03-13 09:30{cell}") == ["13 09:30"]


def test_a_clock_beside_what_may_be_a_local_midnight_is_not_left_out_in_silence(read):
    text = "Date,Time,Open,High,Low,Close\n2025-03-13T04:00Z,{},1,1,1,1\n".format
    assert "column 'Time' is not used" in read(text("09:30")).warnings[0]
    assert not read(text("09:30"), columns={"time": "Date"}).warnings
    assert not read(text("04:00")).warnings
