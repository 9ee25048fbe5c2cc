import os

SIZE = 3


def spread(prices, ratio):
    release = int(os.environ.get("PAIR_RELEASE", "0"))
    equity = SIZE * (prices["KO"] - ratio * prices["PEP"]) + release
    return {"metrics": {"pnl": equity[-1] - equity[0]}, "equity": equity}


def engine(strategy, candles, capital, data):
    prices = data["prices"]
    return spread(prices, strategy["ratio"]) | {"pid": os.getpid(), "limit": float("inf")}
