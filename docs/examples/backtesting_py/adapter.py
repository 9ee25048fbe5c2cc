"""Runs a backtesting.py strategy as a pytest-wickra engine."""

import backtesting
import pandas as pd
from strategies import STRATEGIES

METRICS = ["Return [%]", "Return (Ann.) [%]", "Sharpe Ratio", "Max. Drawdown [%]", "# Trades"]
TRADE_COLUMNS = ["EntryTime", "ExitTime", "EntryPrice", "ExitPrice", "Size", "PnL"]


def engine(strategy, candles, capital):
    names = ["Open", "High", "Low", "Close", "Volume"]
    columns = {name: getattr(candles, name.lower()) for name in names}
    data = pd.DataFrame(columns, index=pd.to_datetime(candles.time, unit="s"))
    rules, fee = STRATEGIES[strategy["name"]], strategy["commission"]
    test = backtesting.Backtest(data, rules, cash=capital, commission=fee, finalize_trades=True)
    stats = test.run(**strategy["params"])
    return {
        "metrics": stats[METRICS],
        "trades": stats["_trades"][TRADE_COLUMNS],
        "equity": stats["_equity_curve"][["Equity"]].rename_axis("time"),
    }


engine.version = backtesting.__version__
