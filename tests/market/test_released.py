"""What generator version 1 gives is a promise. If a test here fails, mend the code, not the pin."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest
from blake3 import blake3

from pytest_wickra.market import PRESETS, HyperSynthReactor, SimulationManifest, read_parquet
from pytest_wickra.market.parquet import candles_from_events
from pytest_wickra.market.prices import PricePath

RELEASED = Path(__file__).parent / "released"
MARKETS = {name: {"preset": name} for name in PRESETS} | {
    "defaults": {},
    "uneven interval": {"preset": "gaps", "book_update_interval_ms": 7001, "seed": 2**64 - 1},
    "at the bounds": {"volatility": 1, "initial_mid": 1e9, "tick_size": 25, "book_depth": 2},
    "wild": {"volatility_clustering": 1.5, "mean_reversion": 0.1, "drift": 0.001},
    "perpetual and members": {
        "preset": "clustering",
        "perpetual": {"funding_interval_seconds": 600},
        "members": [
            {"symbol": "A", "correlation": 0.8, "mean_reversion": 0.1, "initial_mid": 7e4},
            {"symbol": "B", "correlation": -0.3, "volatility_factor": 2, "drift": 0.001},
        ],
    },
}
PINS = json.loads((RELEASED / "digests.json").read_text(encoding="utf-8"))


def digests(name):
    fields = {"symbol": "PIN", "seed": 2024, "duration_seconds": 60 * 170} | MARKETS[name]
    manifest = SimulationManifest.from_json(json.dumps(fields))
    reactor = HyperSynthReactor(manifest)
    # Rounding to ticks hides nearly every change in a last bit, so the mid is pinned unrounded too.
    steps = PricePath(manifest).advance(np.arange(20_000, dtype=np.int64) * 5000)
    return {
        "manifest": manifest.content_hash[:32],
        "events": blake3(json.dumps(list(reactor.stream())).encode()).hexdigest(16),
        "candles": reactor.candles().digest[:32],
        "unrounded": blake3(steps.mid_ticks.astype("<f8").tobytes()).hexdigest(16),
    }


@pytest.mark.parametrize("name", MARKETS)
def test_the_output_is_as_released(name):
    assert digests(name) == PINS[name]


def test_the_output_is_the_same_without_simd_and_fma_and_with_another_hash_seed():
    internals = np._core if np.lib.NumpyVersion(np.__version__) >= "2.0.0" else np.core
    features = internals._multiarray_umath
    in_use = [name for name in features.__cpu_dispatch__ if features.__cpu_features__.get(name)]
    environment = os.environ | {
        "NPY_DISABLE_CPU_FEATURES": " ".join(in_use),
        "GLIBC_TUNABLES": "glibc.cpu.hwcaps=-AVX2,-FMA",
        "PYTHONHASHSEED": "4242",
    }
    assert json.loads(subprocess.check_output([sys.executable, __file__], env=environment)) == PINS


def test_released_files_still_open_whole():
    manifest = SimulationManifest.from_json((RELEASED / "v1.sim.json").read_bytes())
    reactor, path = HyperSynthReactor(manifest), RELEASED / "v1.parquet"
    events = read_parquet(path)
    assert {event["type"] for event in events} == {"book", "trade", "candle"}
    assert events == list(reactor.stream())
    assert candles_from_events(path) == reactor.candles()
    stored = pq.read_schema(path).metadata[b"pytest_wickra.manifest"]
    assert SimulationManifest.from_json(stored) == manifest


if __name__ == "__main__":
    print(json.dumps({name: digests(name) for name in MARKETS}, indent=2))
