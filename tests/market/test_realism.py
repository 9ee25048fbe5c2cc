"""Stylized facts of asset returns (after Cont, 2001), and each preset's character."""

import numpy as np
import pytest

from pytest_wickra.market import HyperSynthReactor, SimulationManifest

pytestmark = pytest.mark.slow


def simulate(preset, bars, seed=1, **fields):
    manifest = SimulationManifest.from_preset(
        preset, symbol="X", seed=seed, duration_seconds=60 * bars, **fields
    )
    return HyperSynthReactor(manifest).candles()


def log_returns(candles):
    return np.diff(np.log(candles.close))


def lagged(earlier, later, lag):
    return np.corrcoef(earlier[:-lag], later[lag:])[0, 1]


def excess_kurtosis(values):
    squares = (values - values.mean()) ** 2
    return (squares**2).mean() / squares.mean() ** 2 - 3


def missed_bands(candles):
    returns = log_returns(candles)
    sizes = np.abs(returns)
    tail = np.sort(sizes)[-len(sizes) // 100 :]
    kurtosis = excess_kurtosis(returns)
    bands = {
        "no autocorrelation": abs(lagged(returns, returns, 1)) < 0.03,
        "fat tails": kurtosis > max(3, excess_kurtosis(log_returns(candles[::100]))),
        "tail index": 2 < 1 / np.log(tail[1:] / tail[0]).mean() < 5,
        "short clustering": lagged(sizes, sizes, 1) > 0.1,
        "long clustering": lagged(sizes, sizes, 100) > 0.02,
        "leverage": max(lagged(returns, returns**2, lag) for lag in range(1, 6)) < -0.01,
        "volume": np.corrcoef(candles.volume[1:], sizes)[0, 1] > 0.2,
    }
    return {name for name, met in bands.items() if not met}


@pytest.mark.parametrize("seed", range(6))
def test_clustering_meets_every_band(seed):
    assert missed_bands(simulate("clustering", 100_000, seed)) == set()


def test_plain_gbm_meets_only_the_first_band():
    assert missed_bands(simulate("gbm", 100_000)) == {
        "fat tails",
        "tail index",
        "short clustering",
        "long clustering",
        "leverage",
        "volume",
    }


@pytest.mark.parametrize("interval", [60_000, 7_000, 2_000])
def test_fields_mean_what_they_say_at_any_book_interval(interval):
    candles = simulate(
        "gbm", 10_000, drift=0.0005, volatility=0.003, book_update_interval_ms=interval
    )
    returns = log_returns(candles)
    assert returns.mean() == pytest.approx(0.0005, abs=0.0001)
    assert returns.std() == pytest.approx(0.003, rel=0.03)
    assert abs(excess_kurtosis(returns)) < 0.2
    assert candles.volume.mean() == pytest.approx(30 * 100 * 0.01, rel=0.03)


def test_clustering_leaves_the_overall_volatility_alone():
    candles = simulate("clustering", 20_000, volatility_memory_bars=20)
    assert log_returns(candles).std() == pytest.approx(0.002, rel=0.08)


def test_bursts_multiply_the_trade_rate():
    candles = simulate("gbm", 2000, burst_probability=0.25, burst_intensity_factor=9)
    assert candles.volume.mean() == pytest.approx(30 * (0.75 + 0.25 * 9), rel=0.05)


def test_bull_rises_and_bear_falls():
    assert log_returns(simulate("bull", 3000)).sum() > 0.3
    assert log_returns(simulate("bear", 3000)).sum() < -0.3


def test_range_stays_near_its_start():
    assert np.log(simulate("range", 10_000).close / 100).std() == pytest.approx(0.01, rel=0.2)


def test_mean_reversion_follows_the_drift():
    assert log_returns(simulate("range", 2000, drift=0.0005)).sum() == pytest.approx(1, abs=0.05)


def test_chop_reverses():
    returns = log_returns(simulate("chop", 3000))
    assert lagged(returns, returns, 1) < -0.08


def test_flash_crash_falls_and_recovers():
    close = simulate("flash_crash", 200).close
    assert close[152] / close[149] < 0.93
    assert close[164] / close[152] > 1.07


def test_gaps_open_away_from_the_last_close():
    def gaps(candles):
        return (np.abs(np.log(candles.open[1:] / candles.close[:-1])) > 0.005).sum()

    assert gaps(simulate("gbm", 3000)) == 0
    assert 40 < gaps(simulate("gaps", 3000)) < 100


def test_illiquid_has_empty_bars():
    assert 0.3 < (simulate("illiquid", 2000).volume == 0).mean() < 0.45


def test_tiny_price_is_near_1e_5_and_still_moves():
    close = simulate("tiny_price", 500).close
    assert 5e-6 < close.min() < close.max() < 3e-5
    assert len(set(close)) > 400


def test_regimes_repeat_and_one_without_volatility_has_no_trades():
    candles = simulate("gbm", 10, regimes=[{"bars": 3}, {"bars": 2, "volatility_factor": 0}])
    assert (candles.volume > 0).tolist() == [True, True, True, False, False] * 2
