import dataclasses
import json
import pickle

import numpy as np
import pytest

from pytest_wickra import market
from pytest_wickra.errors import ManifestError
from pytest_wickra.market import PRESETS, HyperSynthReactor, SimulationManifest

REQUIRED = {"symbol": "X", "seed": 1, "duration_seconds": 600}
PLAIN = SimulationManifest(**REQUIRED)


def parse(**fields):
    return SimulationManifest.from_json(json.dumps(REQUIRED | fields))


def test_public_names():
    names = ["PRESETS", "HyperSynthReactor", "SimulationManifest", "read_parquet", "unified_driver"]
    assert market.__all__ == names
    assert all(getattr(market, name) for name in names)


def test_manifests_and_presets_are_frozen():
    with pytest.raises(dataclasses.FrozenInstanceError):
        PLAIN.seed = 2
    with pytest.raises(TypeError):
        PRESETS["bull"]["drift"] = 1
    with_regimes = parse(preset="cycle")
    assert {with_regimes, pickle.loads(pickle.dumps(with_regimes))} == {with_regimes}


def test_fields_override_their_preset():
    manifest = parse(preset="bear", drift=-0.1)
    assert (manifest.drift, manifest.initial_mid) == (-0.1, 10_000)
    assert manifest == SimulationManifest.from_preset("bear", drift=-0.1, **REQUIRED)


def test_the_book_interval_follows_the_bar_unless_given():
    assert PLAIN.book_update_interval_ms == 5000
    assert parse(bar_seconds=86_400).book_update_interval_ms == 7_200_000
    assert parse(book_update_interval_ms=70).book_update_interval_ms == 70


def test_spelling_does_not_change_the_hash():
    respelt = [
        parse(initial_mid=100, drift=-0.0, duration_seconds=6e2, generator_version=1),
        dataclasses.replace(PLAIN, seed=np.uint64(1), tick_size=np.float64(0.01), regimes=[]),
    ]
    assert {manifest.content_hash for manifest in respelt} == {PLAIN.content_hash}


def test_the_hash_sees_the_smallest_change():
    manifests = [PLAIN, parse(seed=2), parse(drift=1e-12), parse(regimes=[{"bars": 1}])]
    assert len({manifest.content_hash for manifest in manifests}) == 4


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_files_from_windows_are_read(encoding):
    text = PLAIN.to_json().replace("\n", "\r\n")
    assert SimulationManifest.from_json(text.encode(encoding)) == PLAIN
    assert SimulationManifest.from_json("\ufeff" + text) == PLAIN


@pytest.mark.parametrize("name", [field.name for field in dataclasses.fields(SimulationManifest)])
@pytest.mark.parametrize("value", [None, True, "", {}, -2, 1e300, float("nan"), 10**40])
def test_a_bad_value_names_its_field(name, value):
    if name == "perpetual" and value in (None, {}):  # Off, and on with its defaults.
        assert (parse(perpetual=value) == PLAIN) == (value is None)
        return
    with pytest.raises(ManifestError, match=f"^{name} "):
        parse(**{name: value})


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"volatilty": 1}, "unknown field 'volatilty' (did you mean 'volatility'?)"),
        ({"presets": "bull"}, "did you mean 'preset'?"),
        ({"preset": "Bull"}, "unknown preset 'Bull' (did you mean 'bull'?)"),
        ({"preset": ["bull"]}, "unknown preset ['bull']; there are gbm, bull"),
        ({"seed": 2**64}, "seed must be a whole number from 0 to 18446744073709551615"),
        ({"seed": 1e18}, "seed must be a whole number"),
        ({"seed": "1"}, "not '1'"),
        ({"duration_seconds": 1.5}, "duration_seconds must be a whole number"),
        ({"volatility": 20}, "(standard deviation of one bar's log return), not 20"),
        ({"symbol": "a\nb"}, "symbol must be text"),
        ({"symbol": "\ud800"}, "symbol must be text"),
        ({"generator_version": 2, "funding": 1}, "has only version 1; upgrade pytest-wickra"),
        ({"start_time": 1_704_067_200_000}, "start_time must be a whole number"),
        ({"book_update_interval_ms": 60_001}, "from 1 to 60000 (at most one bar)"),
        ({"initial_mid": 0.5}, "0.5 is 50 times 0.01: use a smaller tick_size"),
        ({"initial_mid": 1e13}, "use a larger tick_size"),
        ({"tick_size": 0.1 + 0.2}, "tick_size must have at most 6 significant digits"),
        ({"regimes": [5]}, "regimes[0] must be an object"),
        ({"regimes": [{}]}, "missing field: regimes[0].bars"),
        ({"regimes": [{"bars": 1}, {"bars": 0}]}, "regimes[1].bars must be a whole number"),
        ({"regimes": [{"bars": 1, "drfit": 0}]}, "'regimes[0].drfit' (did you mean 'drift'?)"),
        ({"duration_seconds": 10**9}, "16,666,666 bars and the limit is 10,000,000"),
        ({"duration_seconds": 10**6, "book_update_interval_ms": 1}, "limit is 500,000,000 events"),
        ({"duration_seconds": 10**6, "trade_intensity_base": 1e5}, "limit is 500,000,000 events"),
        ({"trade_intensity_base": 1e6}, "trades between two book updates"),
        ({"duration_seconds": 253 * 10**9, "bar_seconds": 86_400}, "beyond the year 9999"),
    ],
)
def test_errors_say_what_is_wrong(fields, message):
    with pytest.raises(ManifestError) as caught:
        parse(**fields)
    assert message in str(caught.value)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "not valid JSON"),
        ('{\n"seed": 1,}', "line 2"),
        (b'{"symbol": "\xff"}', "not valid JSON"),
        ("[]", "a manifest is a JSON object"),
        ('{"symbol": "X"}', "missing field: seed, duration_seconds"),
        ('{"seed": 1, "seed": 2}', "duplicate key 'seed'"),
        pytest.param('{"seed": ' + "9" * 5000 + "}", "not valid JSON", id="long number"),
        pytest.param("[" * 60_000, "nested deeper than the limit", id="deep"),
        pytest.param(PLAIN.to_json() + " " * 70_000, "at most 65,536 bytes", id="large"),
    ],
)
def test_bad_text_is_refused(text, message):
    with pytest.raises(ManifestError, match=message):
        SimulationManifest.from_json(text)


@pytest.mark.parametrize("preset", PRESETS)
@pytest.mark.parametrize("bar_seconds", [60, 86_400])
def test_a_million_bars_are_within_the_limit(preset, bar_seconds):
    manifest = parse(preset=preset, bar_seconds=bar_seconds, duration_seconds=bar_seconds * 10**6)
    assert next(HyperSynthReactor(manifest, block_size=1).stream())["type"] == "book"
