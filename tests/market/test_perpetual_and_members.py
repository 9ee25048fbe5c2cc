import asyncio
import json
from dataclasses import replace
from unittest import mock

import numpy as np
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings

from pytest_wickra import WickraError, read_candles, read_table
from pytest_wickra.data import ReadOptions
from pytest_wickra.datasets import DatasetCache, simulated
from pytest_wickra.market import HyperSynthReactor, SimulationManifest, unified_driver
from pytest_wickra.strategies import manifests

TABLES = ("candles", "trades", "books", "derivs", "members", "reference", "sections")
ETH = {"symbol": "ETH", "correlation": 0.8}


def manifest(**fields):
    required = {"symbol": "BTC", "seed": 1, "duration_seconds": 3600}
    return SimulationManifest.from_json(json.dumps(required | fields))


@pytest.fixture
def table(tmp_path):
    def read(name, **fields):
        (tmp_path / "m.sim.json").write_text(manifest(**fields).to_json(), encoding="utf-8")
        return read_table(tmp_path / f"m.sim.json#{name}")

    return read


@settings(max_examples=15)
@given(manifests(max_bars=10))
def test_switching_them_on_changes_no_other_event(drawn):
    plain = replace(drawn, perpetual=None, members=())
    full = replace(drawn, perpetual={}, members=[*drawn.members, ETH])
    events = list(HyperSynthReactor(full).stream())
    without_eth = [e for e in events if e.get("symbol") != "ETH"]
    assert without_eth == list(HyperSynthReactor(replace(drawn, perpetual={})).stream())
    main = [e for e in events if e["type"] not in ("member", "deriv")]
    assert main == list(HyperSynthReactor(plain).stream())


def test_they_are_stored_only_where_they_are_used(tmp_path):
    full = manifest(perpetual={}, members=[ETH])
    assert SimulationManifest.from_json(full.to_json()) == full
    assert not {"perpetual", "members"} & json.loads(manifest().to_json()).keys()
    for config, version in ((manifest(), b"1"), (full, b"2")):
        path = asyncio.run(unified_driver(config, "batch", output=tmp_path / "e.parquet"))
        assert pq.read_schema(path).metadata[b"pytest_wickra.format"] == version


@pytest.mark.parametrize("preset", ["gbm", "clustering", "gaps", "chop"])
def test_members_have_the_stated_correlation(preset, table):
    stated = [0.9, 0, -0.5]
    members = [{"symbol": str(each), "correlation": each} for each in stated]
    fields = {"preset": preset, "duration_seconds": 60 * 30_000, "members": members}
    closes = table("members", **fields)["close"].reshape(-1, 3)
    returns = np.diff(np.log(np.column_stack([table("candles", **fields)["close"], closes])).T)
    assert np.corrcoef(returns)[0, 1:] == pytest.approx(stated, abs=0.05)


def test_a_perpetual_settles_on_the_clock_and_its_volumes_add_up(table):
    fields = {"perpetual": {"funding_interval_seconds": 600}}
    derivs, candles = table("derivs", **fields), table("candles", **fields)
    assert np.flatnonzero(derivs["settled_rate"]).tolist() == [9, 19, 29, 39, 49, 59]
    assert (derivs["settled_rate"] == derivs["funding_rate"])[9::10].all()
    volume = derivs["taker_buy_volume"] + derivs["taker_sell_volume"]
    assert volume == pytest.approx(candles["volume"])
    assert derivs["long_size"] + derivs["short_size"] == pytest.approx(derivs["open_interest"])
    daily = table("derivs", perpetual={}, bar_seconds=86_400, duration_seconds=864_000)
    assert daily["settled_rate"] == pytest.approx(3 * daily["funding_rate"])


def test_a_section_is_made_of_the_members_bars(table):
    closes, sections = table("reference", members=[ETH])["close"], table("sections", members=[ETH])
    assert sections["change"][1:] == pytest.approx(closes[1:] / closes[:-1] - 1, abs=1e-8)
    highs = [closes[bar] > closes[bar - 20 : bar].max() for bar in range(20, 60)]
    assert sections["new_high"][20:].tolist() == highs


def test_tables_that_are_expected_together_are_the_same_and_take_one_run(table, tmp_path):
    names = ("candles", "trades", "books", "members")
    alone = [table(name, members=[ETH]) for name in names]
    paths = [tmp_path / f"m.sim.json#{name}" for name in (*names, "derivs")]
    cache = DatasetCache()
    cache.expect_tables(paths)
    with mock.patch.object(simulated, "simulate_kinds", wraps=simulated.simulate_kinds) as spy:
        assert [cache.load_table(path, ReadOptions()).table for path in paths[:-1]] == alone
    assert spy.call_count == 1
    with pytest.raises(WickraError, match='needs "perpetual"'):
        cache.load_table(paths[-1], ReadOptions())


def test_an_event_file_has_the_tables_of_its_manifest(table, tmp_path):
    fields = {"perpetual": {}, "members": [ETH, {"symbol": "東証", "correlation": 0}]}
    path = asyncio.run(unified_driver(manifest(**fields), "batch", output=tmp_path / "e.parquet"))
    for name in TABLES:
        assert read_table(f"{path}#{name}") == table(name, **fields)
    assert read_candles(f"{path}#reference") == table("reference", **fields).candles
    with pytest.raises(WickraError, match="#trades is a table for a case's `data`"):
        read_candles(f"{path}#trades")


@pytest.mark.parametrize(
    ("name", "fields", "message"),
    [
        ("derivs", {}, 'needs "perpetual": {} in the manifest'),
        ("sections", {}, 'needs "members" in the manifest'),
        ("trade", {}, "did you mean 'trades'"),
        ("trades", {"trade_intensity_base": 0}, "#trades is empty"),
        ("trades", {"duration_seconds": 6 * 10**7}, "rows are over the limit"),
        ("members", {"members": [ETH, ETH]}, "members[1].symbol repeats 'ETH'"),
        ("members", {"members": [{"symbol": "A"}]}, "missing field: members[0].correlation"),
        ("members", {"members": [ETH | {"initial_mid": 0.1}]}, "members[0].initial_mid must be"),
        ("derivs", {"perpetual": {"funding_rate": 1}}, "perpetual.funding_rate must be"),
    ],
)
def test_what_cannot_be_made_is_explained(name, fields, message, table):
    with pytest.raises(WickraError) as caught:
        table(name, **fields)
    assert message in str(caught.value)
