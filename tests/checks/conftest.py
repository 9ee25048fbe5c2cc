"""What the tests of the checks share."""

import warnings

import numpy as np
import pandas as pd
import pytest
import wickra_backtest

from pytest_wickra import Candles


@pytest.fixture(scope="session")
def walk():
    """`walk(seed)` is a random walk of hourly bars, with gaps between them unless `gap=0`."""

    def make(seed=1, bars=250, gap=0.002, level=100.0):
        moves = np.random.RandomState(seed).normal(size=(bars, 4)) * [gap, 0.006, 0.006, 0.006]
        prices = level * np.cumprod(1 + moves.ravel()).reshape(bars, 4)
        time = 1_700_000_000 + 3600 * np.arange(bars)
        high, low = prices.max(axis=1), prices.min(axis=1)
        return Candles(time, prices[:, 0], high, low, prices[:, 3], np.full(bars, 1000.0))

    return make


@pytest.fixture
def crossover():
    return {
        "symbol": "TEST",
        "timeframe": "1h",
        "indicators": {
            "fast": {"type": "Sma", "params": [3]},
            "slow": {"type": "Sma", "params": [8]},
        },
        "entry": {"cross_above": ["fast", "slow"]},
        "exit": {"cross_below": ["fast", "slow"]},
        "sizing": {"type": "fixed_fraction", "fraction": 0.9},
        "costs": {"taker_bps": 5},
    }


@pytest.fixture(scope="session")
def tampered():
    """`tampered(change)` is the real engine, with `change` called on each of its reports."""

    def make(change=lambda report: None, strategy_instead=None):
        def engine(strategy, candles, capital):
            time, *prices = candles.columns()
            spec = strategy_instead or strategy
            report = wickra_backtest.run(*prices, time, spec=spec, capital=capital)
            change(report)
            return report

        return engine

    return make


@pytest.fixture(scope="session")
def backtesting_py():
    """`backtesting_py(on_bar, **options)` is an engine that calls `on_bar` with the strategy."""
    import backtesting

    def make(on_bar, signal=lambda close: close - close.rolling(8).mean(), **options):
        class Rules(backtesting.Strategy):
            def init(self):
                self.signal = self.I(signal, pd.Series(self.data.Close), name="signal")

            def next(self):
                on_bar(self)

        def engine(strategy, candles, capital):
            names = ["Open", "High", "Low", "Close", "Volume"]
            columns = {name: getattr(candles, name.lower()) for name in names}
            data = pd.DataFrame(columns, index=pd.to_datetime(candles.time, unit="s"))
            with warnings.catch_warnings(action="ignore"):  # Of trades left open, and the like.
                stats = backtesting.Backtest(data, Rules, cash=capital, **options).run()
            return {
                "metrics": stats[[name for name in stats.index if not name.startswith("_")]],
                "trades": stats["_trades"],
                "equity": stats["_equity_curve"][["Equity"]].rename_axis("time"),
            }

        return engine

    return make
