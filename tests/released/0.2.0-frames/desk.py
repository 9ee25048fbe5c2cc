import os
from dataclasses import dataclass
from decimal import Decimal

import backtesting
import numpy as np
import pandas as pd

SHIFT = float(os.environ.get("DESK_SHIFT", "0"))
DAYS = pd.date_range("2024-03-01", periods=40, tz="Europe/Berlin", name="Date")
CLOSES = pd.Series([100 + abs(day % 10 - 5) + day / 7 for day in range(40)], DAYS, name="close")


@dataclass
class Order:
    qty: int
    price: float

    def __post_init__(self):
        self.cost = self.qty * self.price


def book(closes):
    equity = closes.cumsum() / 3 + SHIFT
    return {
        "stats": pd.Series({"sharpe": 1 / 3 + SHIFT, "best": np.inf}),
        "equity": equity,
        "weights": pd.DataFrame({"B": closes / 700, "A": 1 - closes / 700}),
        "orders": [Order(2, 100 / 3)],
        "fee_rate": 5.18e-7,
    }


def odd_data():
    plain = pd.DataFrame({"close": CLOSES.to_numpy()[:3].astype("float32")})
    times = pd.array(DAYS[:3].tz_convert("UTC"), dtype="timestamp[us, tz=UTC][pyarrow]")
    return {
        "arrow": plain.set_axis(times),
        "decimals": plain.assign(close=[Decimal("1.10"), Decimal("1.25"), None]),
        "ids": plain.assign(id=pd.array([2**60, None, 3], "Int64"), flag=[True, None, False]),
        "cells": plain.assign(depth=[[1, 2], [3], []], kind=pd.Categorical([1, 2, 1])),
        "offset": plain.set_axis(pd.to_datetime(["2024-01-02T09:00+01:00"] * 3)),
        "numbered": plain.rename_axis("bar"),
        "unsorted": plain.set_axis(DAYS[[1, 0, 2]]).assign(day=DAYS[:3].date),
    }


class Swing(backtesting.Strategy):
    def init(self):
        pass

    def next(self):
        if len(self.data) % 10 == 3:
            self.buy(size=5)
        elif len(self.data) % 10 == 8:
            self.position.close()


def swing(closes):
    bars = pd.DataFrame(dict.fromkeys(["Open", "High", "Low", "Close"], closes.tz_localize(None)))
    return backtesting.Backtest(bars, Swing, cash=1000 + SHIFT).run()


def engine(strategy, candles, capital):
    return {"book": book, "swing": swing}[strategy["run"]](CLOSES)
