"""What a `Table` offers, and that nothing done to it lasts."""

import pickle
from contextlib import suppress

import numpy as np
import pytest
from click.testing import CliRunner

from pytest_wickra import Candles, Table, read_table
from pytest_wickra.cli.candles import candles
from pytest_wickra.data import ReadOptions
from pytest_wickra.datasets import DatasetCache, cache

TEXT = """time,symbol,open,high,low,close
2025-03-13,A,1,3,1,2
2025-03-14,A,2,4,2,3
2025-03-14 12:00,A,3,5,3,4
"""
MARCH_14 = 1741910400 * 10**9


@pytest.fixture
def path(tmp_path):
    (path := tmp_path / "bars.csv").write_text(TEXT, encoding="utf-8")
    return path


@pytest.fixture
def table(path):
    return read_table(path)


def test_it_is_a_container_of_columns(table):
    assert "close" in table
    assert list(table) == ["symbol", "open", "high", "low", "close"]
    assert repr(table).startswith(
        "<Table of 3 rows of 5 columns, 2025-03-13 to 2025-03-14 12:00:00"
    )
    with pytest.raises(KeyError, match="did you mean 'close'"):
        table["Close"]
    with pytest.raises(TypeError, match="rows"):
        table[:2]


def test_equality_is_by_value(table):
    assert pickle.loads(pickle.dumps(table)) == table != table.rows(0, 2)
    day = table.time[:2]
    assert Table(day, {"x": np.array([-0.0, -np.nan])}) == Table(day, {"x": np.array([0, np.nan])})
    assert Table(day, {"x": np.array([1, 2**53])}) != Table(day, {"x": np.array([1, 2**53 + 1])})


def test_between_is_half_open_and_remembered(table):
    assert table.between(-(10**30), MARCH_14) == table.rows(0, 1)
    assert table.between(MARCH_14, 10**30) is table.between(MARCH_14, 10**30)
    assert table.between(MARCH_14, 10**30).candles == table.candles[1:]
    assert len(table.between(MARCH_14 + 1, MARCH_14)) == 0


def test_nothing_an_engine_does_lasts(table):
    before = pickle.dumps(table)
    for column in (table.time, table["close"], table["symbol"], table.rows(0, 1)["symbol"]):
        with pytest.raises(ValueError, match="WRITEABLE"):
            column.flags.writeable = True
        with suppress(ValueError):  # Older releases of NumPy reshape even a read-only view.
            column.resize((1, len(column)))
    with pytest.raises(AttributeError, match="read-only"):
        table.digest = "mine"
    frame = table.to_pandas()
    frame.loc[:, "close"], frame.loc[:, "symbol"] = 0.0, "B"
    assert pickle.dumps(table) == before


def test_the_constructor_copies_a_read_only_view_of_writable_memory(table):
    values = np.zeros(3)
    (view := values.view()).flags.writeable = False
    made = Table(table.time, {"x": view})
    values[0] = 1
    assert made["x"][0] == 0
    with pytest.raises(ValueError, match="in order"):
        Table(table.time[::-1], {})


def test_conversions(table):
    frame = table.to_pandas()
    assert str(frame.index.dtype) == "datetime64[ns, UTC]"
    assert table.to_arrow().to_pandas().set_index("time").equals(frame)
    assert table.candles.to_pandas().iloc[:, :4].equals(frame.iloc[:, 1:])
    seconds, *values = table.candles.columns()
    assert Candles(seconds * 1000, *values).to_pandas().index.equals(frame.index)


def test_the_cache_keeps_tables_and_counts_their_text(path, monkeypatch):
    monkeypatch.setattr(cache, "MAX_CACHE_BYTES", 20_000)
    datasets, options = DatasetCache(), ReadOptions()
    first = datasets.load_table(path, options)
    assert datasets.load(path, options).candles == first.table.candles
    assert datasets.load_table(path, options) is first
    (news := path.with_name("news.csv")).write_text(f"date,x\n2025-03-13,{'a' * 18_000}\n", "utf-8")
    datasets.load_table(news, options)
    assert datasets.load_table(path, options) is not first


def test_the_command_shows_a_table(path):
    result = CliRunner().invoke(candles, [str(path), "--table", "--text-columns", "open,4"])
    assert "2025-03-14T12:00Z,A,3,5,3.0,4.0" in result.stdout


def test_candles_are_a_view_of_the_table(table):
    assert np.shares_memory(table.candles.close, table["close"])
