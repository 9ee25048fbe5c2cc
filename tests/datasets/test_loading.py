"""Options, the cache, and files that cannot be opened."""

import inspect
import os
from unittest import mock

import pytest
from blake3 import blake3

from pytest_wickra.data import ReadOptions, parse_options
from pytest_wickra.data.options import OPTION_NAMES
from pytest_wickra.datasets import DatasetCache, cache, read_candles, read_table
from pytest_wickra.errors import DatasetError, WickraWarning

DEFAULTS = ReadOptions()


def write(path, close=2):
    path.write_bytes(b"time,open,high,low,close\n1,2,5,1,%d\n" % close)
    return path


@pytest.fixture
def load_dataset():
    return DatasetCache().load


@pytest.fixture
def parses():
    with mock.patch.object(cache, "read_dataset", wraps=cache.read_dataset) as spy:
        yield spy


def test_a_file_is_parsed_once_for_each_set_of_options(tmp_path, parses, load_dataset):
    path = write(tmp_path / "a.csv")
    for _ in range(3):
        dataset = load_dataset(path, DEFAULTS)
        load_dataset(path, parse_options({"columns": {"volume": None}}))
    assert parses.call_count == 2
    assert dataset.file_digest == blake3(path.read_bytes()).hexdigest()
    DatasetCache().load(path, DEFAULTS)
    assert parses.call_count == 3


def test_a_refused_file_is_parsed_once_too(forms, parses, load_dataset):
    for _ in range(3):
        with pytest.raises(DatasetError, match="high is below low"):
            load_dataset(forms / "refuse-high-below-low.csv", DEFAULTS)
    assert parses.call_count == 1


def test_a_file_rewritten_at_once_with_the_same_size_is_read_again(tmp_path, load_dataset):
    for close in [1, 2, 3, 4, 5] * 10:
        dataset = load_dataset(write(tmp_path / "a.csv", close), DEFAULTS)
        assert dataset.candles.close.tolist() == [close]


def test_an_old_file_is_not_opened_again_until_it_changes(tmp_path, monkeypatch, load_dataset):
    monkeypatch.setattr(cache, "_is_fresh", lambda status: False)
    path = write(tmp_path / "a.csv")
    first = load_dataset(path, DEFAULTS)
    with mock.patch.object(type(path), "read_bytes", side_effect=AssertionError):
        assert load_dataset(path, DEFAULTS) is first
    os.utime(write(path, close=3), (1, 1))
    assert load_dataset(path, DEFAULTS).candles.close.tolist() == [3]


def test_the_cache_forgets_the_file_used_longest_ago(tmp_path, parses, monkeypatch):
    monkeypatch.setattr(cache, "MAX_CACHE_BYTES", 5000)  # Room for two.
    load_dataset = DatasetCache().load
    paths = {name: write(tmp_path / name) for name in "abc"}
    for name in "abacab":
        load_dataset(paths[name], DEFAULTS)
    assert [call.args[0].path.name for call in parses.call_args_list] == list("abcb")


def test_the_cache_keeps_the_newest_file_however_large(tmp_path, parses, monkeypatch):
    monkeypatch.setattr(cache, "MAX_CACHE_BYTES", 10)
    load_dataset, path = DatasetCache().load, write(tmp_path / "a.csv")
    assert load_dataset(path, DEFAULTS) is load_dataset(path, DEFAULTS)


def test_the_span_gives_the_count_and_both_ends(forms, load_dataset):
    dataset = load_dataset(forms / "clean-daily.csv", DEFAULTS)
    assert dataset.span() == "12 bars, 2025-03-03 to 2025-03-19"


def test_a_path_that_is_no_file(tmp_path):
    write(tmp_path / "goog.csv")
    with pytest.raises(DatasetError, match=r"gog.csv: no such file \(did you mean 'goog.csv'"):
        read_candles(tmp_path / "gog.csv")
    with pytest.raises(DatasetError, match="a folder, not a file"):
        read_candles(tmp_path)
    for name in ("goog.csv/inside", "a\0b"):
        with pytest.raises(DatasetError):
            read_candles(tmp_path / name)


def test_read_candles_warns_its_caller_every_time(tmp_path):
    path = write(tmp_path / "a.csv", close=9)
    for _ in range(2):
        with pytest.warns(WickraWarning, match=r"a\.csv: line 2: open or close") as caught:
            read_candles(str(path))
        assert caught[0].filename == __file__


def test_read_candles_takes_every_option():
    of_candles = [name for name in OPTION_NAMES if name not in ("text_columns", "vendor")]
    assert list(inspect.signature(read_candles).parameters) == ["path", *of_candles]
    assert set(inspect.signature(read_table).parameters) == {"path", *OPTION_NAMES}


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ([], "reading options are an object"),
        ({"time_zone": "UTC"}, "unknown reading option 'time_zone' (did you mean 'timezone'?)"),
        ({"timezone": "America/NewYork"}, "(did you mean 'America/New_York'?)"),
        ({"timezone": "../../etc/passwd"}, "timezone '../../etc/passwd' is neither"),
        ({"timezone": "Europe"}, "timezone 'Europe' is neither"),
        ({"timezone": "america/new_york"}, "(did you mean 'America/New_York'?)"),
        ({"timezone": "localtime"}, "timezone 'localtime' is neither"),
        ({"price_scale": 0}, "price_scale is a positive number"),
        ({"volume_scale": float("nan")}, "volume_scale is a positive number"),
        ({"timezone": 5}, "timezone 5 is neither"),
        ({"date_order": "DMY"}, "date_order is one of 'dmy', 'mdy', 'ymd', not 'DMY' (did you"),
        ({"stamp": ["close"]}, "stamp is one of 'open', 'close'"),
        ({"stamp": "close", "bar_seconds": True}, "bar_seconds is a whole number"),
        ({"skip_rows": [0]}, "counts from 1"),
        ({"header_rows": 0}, "counts from 1"),
        ({"header_rows": 2, "skip_rows": 2}, "line 2 is in header_rows and in skip_rows"),
        ({"time_format": "%Y-%Q"}, "time_format '%Y-%Q' is none of strptime's"),
        ({"time_format": "YYYYMM"}, "time_format 'YYYYMM' lacks the year"),
        ({"time_format": "%Y", "date_order": "ymd"}, "time_format takes the place of"),
        ({"bar_seconds": 60}, "only with stamp 'close'"),
        ({"columns": "time,open"}, "columns is a list like"),
        ({"columns": {"clse": "Last"}}, "(did you mean 'close'?)"),
        ({"columns": ["time", "time"]}, "'time' is listed twice"),
        ({"columns": {"close": 0}}, "close takes a name or a position"),
        ({"columns": {"close": None}}, "close takes a name or a position"),
    ],
)
def test_bad_options_are_refused(options, cause):
    with pytest.raises(DatasetError) as caught:
        parse_options(options)
    assert cause in str(caught.value)


@pytest.mark.parametrize(
    ("columns", "cause"),
    [
        ({"close": "Clos"}, "names 'Clos', which is no column \\(did you mean 'Close'"),
        ({"close": 8}, "puts close in column 8, but the file has 7"),
    ],
)
def test_columns_that_the_file_lacks(forms, columns, cause):
    with pytest.raises(DatasetError, match=cause):
        read_candles(forms / "yahoo-download.csv", columns=columns)


def test_a_manifest_shorter_than_one_bar_is_refused(tmp_path):
    path = tmp_path / "short.sim.json"
    path.write_bytes(b'{"symbol": "X", "seed": 1, "duration_seconds": 5, "bar_seconds": 60}')
    with pytest.raises(DatasetError, match=r"short\.sim\.json: no candles: duration_seconds"):
        read_candles(path)
