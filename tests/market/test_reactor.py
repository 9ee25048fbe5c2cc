import math
import subprocess
import sys

import numpy as np
import pytest

from pytest_wickra.market import HyperSynthReactor, SimulationManifest, portable


def manifest(**fields):
    return SimulationManifest(**{"symbol": "X", "seed": 1, "duration_seconds": 600} | fields)


def mids(config):
    books = [e for e in HyperSynthReactor(config).stream() if e["type"] == "book"]
    return np.array([(book["bids"][0]["price"] + book["asks"][0]["price"]) / 2 for book in books])


def test_the_first_book_has_the_initial_mid_and_spread():
    config = manifest(initial_mid=2000, initial_spread_bps=10, volatility_clustering=1)
    book = next(HyperSynthReactor(config).stream())
    assert (book["bids"][0]["price"], book["asks"][0]["price"]) == (1999, 2001)


def test_runs_of_one_reactor_do_not_disturb_each_other():
    reactor = HyperSynthReactor(manifest(), block_size=50)
    first = list(reactor.stream())
    assert reactor.candles() == reactor.candles()
    side_by_side = zip(reactor.stream(), reactor.stream(), strict=True)
    assert list(side_by_side) == list(zip(first, first, strict=True))


def test_every_bit_of_the_seed_counts():
    seeds = [0, *(1 << bit for bit in range(64))]
    assert len({HyperSynthReactor(manifest(seed=seed)).candles() for seed in seeds}) == 65


def test_an_unfinished_bar_is_no_candle():
    assert len(HyperSynthReactor(manifest(duration_seconds=59)).candles()) == 0
    assert len(HyperSynthReactor(manifest(duration_seconds=179)).candles()) == 2


def test_the_mid_stops_at_its_bounds():
    assert mids(manifest(drift=-1, volatility=0))[-1] == pytest.approx(1.005)
    assert mids(manifest(drift=1, volatility=0, initial_mid=1e10))[-1] == pytest.approx(1e12)


def test_buying_goes_before_a_rise():
    config = manifest(duration_seconds=30_000)
    net_buying = []
    for event in HyperSynthReactor(config).stream():
        if event["type"] == "book":
            net_buying.append(0)
        elif event["type"] == "trade":
            net_buying[-1] += event["size"] if event["side"] == "buy" else -event["size"]
    assert np.corrcoef(net_buying[:-1], np.diff(mids(config)))[0, 1] > 0.1


def test_wrong_arguments_are_named():
    with pytest.raises(TypeError, match="config must be a SimulationManifest, not dict"):
        HyperSynthReactor({})
    with pytest.raises(ValueError, match="block_size"):
        HyperSynthReactor(manifest(), block_size=0)


def test_candles_need_no_heavy_import():
    script = (
        "import sys\n"
        "from pytest_wickra.market import HyperSynthReactor, SimulationManifest\n"
        "HyperSynthReactor(SimulationManifest(symbol='X', seed=1, duration_seconds=60)).candles()\n"
        "print(*sorted({'asyncio', 'hypothesis', 'numpy', 'pyarrow'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", script]).split() == [b"numpy"]


@pytest.mark.parametrize(
    ("ours", "reference", "points"),
    [
        (portable.exp, math.exp, np.linspace(-60, 60, 2001)),
        (portable.log, math.log, np.geomspace(1e-30, 1e30, 2001)),
        (portable.log, math.log, np.linspace(0.5, 2, 2001)),
        (portable.sin, math.sin, np.linspace(-math.pi / 2, math.pi / 2, 2001)),
    ],
)
def test_portable_functions_are_accurate(ours, reference, points):
    np.testing.assert_allclose(ours(points), [reference(x) for x in points], rtol=1e-13)
