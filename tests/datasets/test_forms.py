"""One made-up series in vendors' layouts; forms/expected.json has the right result for each."""

import csv
import datetime as dt
import json
import re
from importlib.util import find_spec
from pathlib import Path

import pytest

from pytest_wickra.data.candles import COLUMNS
from pytest_wickra.datasets import read_candles
from pytest_wickra.errors import DatasetError

pytestmark = pytest.mark.filterwarnings("error")

EXPECTED = json.loads((Path(__file__).parent / "forms" / "expected.json").read_bytes())
REFUSALS = {
    "refuse-ambiguous-dates.csv": "line 2: .*between day-first and month-first.*date_order",
    "refuse-duplicate-times.csv": "lines 13 and 14: duplicate time 2025-03-19 with different",
    "refuse-high-below-low.csv": "line 7: high is below low",
    "refuse-missing-close.csv": "line 1: no close column.*option columns",
    "refuse-truncated-last-row.csv": "line 13: the last row is truncated: 5 of 6 fields",
    "refuse-two-tickers.csv": r"line 8: more than one ticker \(WKRA, WKRB\)",
    "refuse-header-only.csv": "a header but no candles",
    "refuse-git-lfs-pointer.csv": "a Git LFS pointer, not the data",
    "refuse-html-page.csv": "an HTML page",
    "refuse-headerless-order.csv": "line 1: no header, and the column order is unclear.*columns",
    "parquet-float32-time.parquet": "row 1: '1741888800' .* float32 cannot hold these times",
    "swapped-iso-dates.csv": "line 7: '2025-11-03' .* out of order.* swapped day and month",
}


@pytest.mark.parametrize("name", [name for name in EXPECTED if "same_as" in EXPECTED[name]])
def test_gives_the_candles_of_the_clean_file(forms, name):
    expected = EXPECTED[name]
    candles = read_candles(forms / name, **expected.get("needs", {}))
    clean = read_candles(forms / expected["same_as"])
    for column in set(COLUMNS) - set(expected.get("ignore", [])):
        assert getattr(candles, column).tobytes() == getattr(clean, column).tobytes(), column


@pytest.mark.parametrize("name", [name for name in EXPECTED if "refuse" in EXPECTED[name]])
def test_is_refused_with_its_cause(forms, name):
    with pytest.raises(DatasetError, match=f"{name}: {REFUSALS[name]}"):
        read_candles(forms / name)


def test_the_options_in_the_messages_settle_the_ambiguous_files(forms, hourly):
    order = ["time", "low", "high", "open", "close", "volume"]
    assert read_candles(forms / "refuse-headerless-order.csv", columns=order) == hourly
    ambiguous = forms / "refuse-ambiguous-dates.csv"
    assert read_candles(ambiguous, date_order="dmy").time[0] == 1740787200  # 1 March
    assert read_candles(ambiguous, date_order="mdy").time[0] == 1735862400  # 3 January
    assert read_candles(forms / "refuse-two-tickers.csv", columns={"ticker": None}) == hourly


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("lean-equity-daily.zip", "line 1: .* such as 12156300 .* price_scale"),
        ("nautilus-int64-hourly.parquet", "units of 1e-9.* price_scale"),
        ("whole-yen-prices.csv", "units of 1e-9.* price_scale"),
        ("tradestation-up-down.txt", "the volume, but it may be 'Up', 'Down'"),
    ],
)
def test_without_its_options_a_file_is_refused(refusal, forms, name, cause):
    assert re.search(cause, refusal((forms / name).read_bytes()))


def test_a_price_scale_alone_does_not_pass_a_scaled_volume(forms):
    with pytest.raises(DatasetError, match="set the option volume_scale"):
        read_candles(forms / "nautilus-int64-hourly.parquet", price_scale=1e-9)


@pytest.mark.parametrize("name", ["finam-yymmdd-daily.csv", "yymmddhhmm.csv"])
def test_two_digit_years_are_told_the_one_option_that_reads_them(refusal, forms, name):
    message = refusal((forms / name).read_bytes())
    assert "; set the option date_order to 'ymd' if the first row is at 2025-03-" in message
    assert "time_unit" not in message


@pytest.mark.parametrize("name", ["GOOG", "EURUSD", "BTCUSD"])
def test_the_files_of_the_backtesting_package_are_read_as_they_are(name):
    path = Path(find_spec("backtesting").origin).parent / "test" / f"{name}.csv"
    _, *rows = csv.reader(path.read_text(encoding="utf-8").splitlines())
    expected = [
        (dt.datetime.fromisoformat(time).replace(tzinfo=dt.UTC).timestamp(), *map(float, values))
        for time, *values in rows
    ]
    assert list(zip(*(c.tolist() for c in read_candles(path).columns()), strict=True)) == expected
