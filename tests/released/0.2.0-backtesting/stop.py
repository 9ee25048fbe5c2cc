import pandas as pd
from backtesting import Backtest, Strategy

STOP = 0.9


class Stopped(Strategy):
    def init(self):
        pass

    def next(self):
        if len(self.data) == 2:
            self.buy(size=10, sl=self.data.Close[-1] * STOP, tag="first")
            self.buy(size=5, limit=1)
        if len(self.data) == 4:
            self.position.close()


def engine(strategy=None, candles=None, capital=None):
    close = pd.Series([20.0, 21, 22, 21, 23, 24], pd.date_range("2024-01-01", periods=6))
    bars = pd.DataFrame(dict.fromkeys(["Open", "High", "Low", "Close"], close))
    return Backtest(bars, Stopped, commission=0.001).run()
