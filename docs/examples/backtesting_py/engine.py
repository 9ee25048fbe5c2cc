"""Runs a backtesting.py strategy as a pytest-wickra engine."""

import backtesting
from strategies import STRATEGIES


def engine(strategy, candles, capital):
    bars = candles.to_pandas().rename(columns=str.title)
    rules, fee = STRATEGIES[strategy["name"]], strategy["commission"]
    test = backtesting.Backtest(bars, rules, cash=capital, commission=fee, finalize_trades=True)
    return test.run(**strategy["params"])


engine.version = backtesting.__version__
