"""Files that resemble a fault but are sound, and faults that resemble a sound file."""

import bz2
import datetime as dt
import io
import lzma

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

HEADER = "timestamp,open,high,low,close,volume\n"


def bars(times, rest="10.5,12,10,11,7", header=HEADER):
    return header + "".join(f"{time},{rest}\n" for time in times)


def parquet(times):
    prices = dict.fromkeys(("open", "high", "low", "close"), [1.5] * len(times))
    content = io.BytesIO()
    pq.write_table(pa.table({"timestamp": times, **prices}), content)
    return content.getvalue()


@pytest.mark.parametrize("start", [1_500_000_000, 1_600_000_000, 1_700_000_000])
def test_days_from_a_round_epoch_were_not_rounded_by_float32(read, start):
    times = [start + 86_400 * day for day in range(30)]
    dataset = read(bars(times))
    assert (dataset.candles.time.tolist(), dataset.warnings) == (times, ())


def test_days_that_float32_moved_alike_are_refused(refusal):
    assert "float32" in refusal(bars(np.float32(1_741_876_200 + 86_400 * np.arange(30))))


def test_float32_holds_serial_dates(read):
    content = parquet(np.float32([45_729, 45_730]))
    assert read(content, time_unit="excel").candles.time.tolist() == [1741824000, 1741910400]


@pytest.mark.parametrize("year", [2019, 2020, 2021])
@pytest.mark.parametrize("layout", ["%y%m%d%H%M", "%y%m%d%H%M%S"])
def test_a_two_digit_year_is_not_taken_for_a_century(read, refusal, year, layout):
    start = dt.datetime(year, 3, 4, 10, tzinfo=dt.UTC)
    times = [start + dt.timedelta(hours=hours) for hours in range(20)]
    content = bars(time.strftime(layout) for time in times)
    assert f"date_order to 'ymd' if the first row is at {year}-03-04 10:00" in refusal(content)
    candles = read(content, date_order="ymd").candles
    assert candles.time.tolist() == [time.timestamp() for time in times]


def test_epochs_that_nearly_all_look_like_digits_are_told_the_option(read, refusal):
    times = list(range(1_712_251_200, 1_712_251_263))
    assert "time_unit to 's'" in refusal(bars(times))
    assert read(bars(times), time_unit="s").candles.time.tolist() == times


def test_dotnet_ticks_do_not_pass_for_nanoseconds(read, refusal):
    ticks = [638_774_208_000_000_000 + 864 * 10**9 * day for day in range(9)]
    assert "may be no Unix time" in refusal(bars(ticks))
    assert not read(bars(631_238_399 + 86_400 * day for day in range(30))).warnings


def test_a_stated_order_opens_dates_that_look_swapped(read, refusal):
    content = bars(["2025-03-01", *(f"2025-02-{day}" for day in range(13, 22))])
    assert "swapped day and month" in refusal(content)
    dataset = read(content, date_order="ymd")
    assert dataset.candles.time[-1] == 1740787200
    assert not dataset.warnings


def test_a_volume_beside_its_own_differences_is_no_running_total(read):
    volumes = [500, 120, 870, 330, 910, 240, 660, 150]
    moves = np.abs(np.diff(volumes, prepend=0))
    rows = [f"2025-03-1{at},10.5,12,10,11,{volumes[at]},{moves[at]}\n" for at in range(8)]
    content = HEADER.replace("\n", ",move\n") + "".join(rows)
    assert read(content).candles.volume.tolist() == volumes


@pytest.mark.parametrize(("name", "encoding"), [("出来高", "shift_jis"), ("Объем", "cp1251")])
def test_a_volume_under_a_garbled_name_is_not_lost_silently(read, refusal, name, encoding):
    content = bars(["2025-03-13"], header=HEADER.replace("volume", name)).encode(encoding)
    assert "no column is called the volume" in refusal(content)
    assert read(content, columns={"volume": 6}).candles.volume.tolist() == [7]


def test_lean_is_known_by_its_times_and_not_by_its_lack_of_a_header(read, refusal):
    cheap = bars(["20250313 00:00"], "7900,8100,7800,8000,7", header="")
    assert "price_scale" in refusal(cheap)
    assert read(cheap, price_scale=1e-4).candles.close.tolist() == [0.8]
    assert not read(bars(["2025-03-13"], "37900,38100,37800,38000,7", header="")).warnings


def test_a_day_without_trades_may_have_a_decimal_zero(read):
    assert len(read(bars(["2025-03-13"]) + "2025-03-14,,,,,0E-8\n").candles) == 1


@pytest.mark.parametrize("packer", [bz2, lzma])
def test_damage_in_a_later_stream_does_not_shorten_the_series(read, refusal, packer):
    one = packer.compress(bars(["2025-03-13"]).encode())
    other = packer.compress(bars(["2025-03-14"], header="").encode())
    assert len(read(one + other).candles) == 2
    assert "damaged" in refusal(one + other[:12] + b"\xff" * 8 + other[20:])


def test_an_option_for_another_format_is_refused(refusal):
    assert "sheet is for a workbook" in refusal(bars(["2025-03-13"]), sheet="Prices")
    assert "encoding is for a text file" in refusal(parquet([1741824000]), encoding="cp1251")


@pytest.mark.parametrize(
    ("content", "option", "value"),
    [
        (bars(["2025-03-13"]), "time_unit", "ms"),
        (bars([1741824000]), "date_order", "ymd"),
        (bars([1741824000]).replace("timestamp", "time"), "timezone", "Asia/Tokyo"),
    ],
    ids=["dates", "epochs", "native"],
)
def test_an_option_that_the_times_do_not_use_is_named(read, content, option, value):
    dataset = read(content, **{option: value})
    assert dataset.candles.time.tolist() == [1741824000]
    assert f"the option {option} is not used" in dataset.warnings[0]


def test_columns_that_belong_to_no_bar_may_hold_anything(read):
    times = np.array(["2025-03-13", "2025-03-14"], "M8[s]")
    columns = dict.fromkeys(("open", "high", "low", "close", "volume"), (1.5, 2.5))
    others = {"contract": times, "legs": [[1], [2]], "halted": [True, False], "oi": ["7", "oops"]}
    pq.write_table(pa.table({"date": times} | columns | others), content := io.BytesIO())
    assert read(content.getvalue()).candles.volume.tolist() == [1.5, 2.5]


def test_times_as_written_may_stand_beside_their_dates(read):
    text = "unix,date,open,high,low,close\n1741824000000,2025-03-13,1.5,2,1,2\n"
    assert read(text, time_unit="as_written").candles.time.tolist() == [1741824000000]
