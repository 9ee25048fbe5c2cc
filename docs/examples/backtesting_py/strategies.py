"""The strategies as a backtesting.py user has them. Nothing here knows of pytest-wickra."""

import pandas as pd
from backtesting import Strategy


class Breakout(Strategy):
    """Buys a close above the last `entry_days` highs, and sells one below the recent lows."""

    entry_days = 40
    exit_days = 20

    def init(self):
        highs, lows = pd.Series(self.data.High), pd.Series(self.data.Low)
        self.ceiling = self.I(lambda: highs.rolling(self.entry_days).max().shift())
        self.floor = self.I(lambda: lows.rolling(self.exit_days).min().shift())

    def next(self):
        if not self.position and self.data.Close[-1] > self.ceiling[-1]:
            self.buy(size=0.95)
        elif self.position and self.data.Close[-1] < self.floor[-1]:
            self.position.close()


STRATEGIES = {"breakout": Breakout}
