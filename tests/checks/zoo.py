"""Peeks that people write, each beside its honest twin, and honest engines that look like peeks.

The tests run each on one market; `python -m benchmarks peeks` runs all of them on many.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from itertools import pairwise

import numpy as np

from pytest_wickra import Candles, Table, checks
from pytest_wickra.market import HyperSynthReactor, SimulationManifest

MARKETS = ("cycle", "chop", "clustering", "gaps", "range", "bull")
TICKERS = ("ACME", "BOLT", "CORE", "DUNE", "ECHO", "FERN")
FEE = 0.001


@cache
def market(preset, seed, bars=150, bar_seconds=3600):
    manifest = SimulationManifest.from_preset(
        preset, symbol="X", seed=seed, duration_seconds=bars * 3600, bar_seconds=3600
    )
    candles = HyperSynthReactor(manifest).candles()
    time = 1_704_067_200 + bar_seconds * np.arange(len(candles))
    return Candles(time, *candles.columns()[1:])


def lag(values, bars=1):
    """As pandas' `shift`, with the nearest value in place of NaN."""
    return values[(np.arange(len(values)) - bars).clip(0, len(values) - 1)]


def mean(values, bars):
    return np.convolve(values, np.ones(bars))[: len(values)] / np.arange(1, len(values) + 1).clip(
        max=bars
    )


def change(close):
    return close / lag(close) - 1


def trend(c):
    return mean(c.close, 4) > mean(c.close, 12)


def hold(enter, leave):
    """From each `enter` to the next `leave`."""
    latest = np.maximum.accumulate(np.where(enter | leave, np.arange(len(enter)), 0))
    return enter[latest]


def so_far(values):
    return np.cumsum(values) / np.arange(1, len(values) + 1)


def by_day(c, values, whole):
    """The day's highest value: of the whole day, or so far."""
    days = np.split(values, np.flatnonzero(np.diff(c.time // 86_400)) + 1)
    highest = (np.full(len(d), d.max()) if whole else np.maximum.accumulate(d) for d in days)
    return np.concatenate(list(highest))


def volatility(c, peeks):
    return np.sqrt(mean(lag(change(c.close), -peeks) ** 2, 10)) + 1e-9


def smoothed(c, peeks):
    ends = np.arange(0, len(c), 6)
    return np.interp(np.arange(len(c)), ends, c.close[ends]) if peeks else c.close[ends].repeat(6)


def fitted(c, peeks):
    bars = np.arange(len(c))
    known = len(c) if peeks else 20
    line = np.polyval(np.polyfit(bars[:known], c.close[:known], 1), bars)
    return (bars >= 20) & ((c.close < line) ^ (bars % 16 < 4))


def swing_low(c, peeks):
    is_lowest = (c.low < lag(c.low)) & (c.low < lag(c.low, -1))
    signal = lag(is_lowest, 1 - peeks) & (np.arange(len(c)) > 0)
    return hold(signal, lag(signal, 3))


# What to hold after each close, given the candles and 1 to peek or 0 not to.
RULES = {
    "forgotten shift": lambda c, p: lag(trend(c), -p),
    "forgotten shift, mean reversion": lambda c, p: lag(c.close < mean(c.close, 6), -p),
    "forgotten shift, long and short": lambda c, p: lag(np.where(trend(c), 1, -1), -p),
    "next close": lambda c, p: lag(change(c.close), -p) > 0,
    "close in five bars": lambda c, p: lag(c.close > lag(c.close, 5), -5 * p),
    "return after next": lambda c, p: lag(change(c.close), -2 * p) > 0,
    "entry waits for an up bar": lambda c, p: hold(
        trend(c) & (lag(change(c.close), -p) > 0), ~trend(c)
    ),
    "exit waits for a down bar": lambda c, p: hold(
        trend(c), ~trend(c) & (lag(change(c.close), -p) < 0)
    ),
    "skips the worst bars": lambda c, p: trend(c) & (lag(change(c.close), -p) > -0.01),
    "centred window": lambda c, p: c.close < lag(mean(c.close, 9), -4 * p),
    "mean of the whole series": lambda c, p: c.close < (c.close.mean() if p else so_far(c.close)),
    "maximum of the whole series": lambda c, p: (
        (c.close > 0.8 * (c.close.max() if p else np.maximum.accumulate(c.close))) & trend(c)
    ),
    "volume of the whole series": lambda c, p: (
        c.volume > (c.volume.mean() if p else so_far(c.volume))
    ),
    "high of the whole day": lambda c, p: c.close < 0.995 * by_day(c, c.high, p),
    "interpolated gaps": lambda c, p: smoothed(c, p)[: len(c)] > c.close,
    "line fitted to all bars": fitted,
    "size by volatility to come": lambda c, p: (0.004 / volatility(c, p)).clip(max=2),
    "out of volatility to come": lambda c, p: volatility(c, p) < so_far(volatility(c, 0)),
}
# These look like a limit order or a partial fill, unless the orders are known to be market orders.
MARKET_ORDER_RULES = {
    "next volume": lambda c, p: hold(
        trend(c) & (lag(c.volume, -p) > mean(c.volume, 20)), ~trend(c)
    ),
    "swing low before it is confirmed": swing_low,
    "next high": lambda c, p: lag(c.high > 1.003 * lag(c.close), -p),
    "next low": lambda c, p: trend(c) & lag(c.low > 0.997 * lag(c.close), -p),
}


def curve(c, wanted, capital):
    """Fees are booked with the bar that follows, so that they do not give a peek away."""
    costs = earned(np.abs(np.diff(wanted, prepend=0)), np.full(len(c), FEE))
    return {"equity": capital * np.cumprod(1 + earned(wanted, change(c.close)) - costs)}


def earned(wanted, returns):
    return np.concatenate([0 * returns[:1], wanted[:-1] * returns[1:]])


def log_returns(c, wanted, capital):
    return {"returns": earned(wanted, np.log(c.close / lag(c.close)))}


def trades_at(prices, held, slip=0.0):
    """A trade that is open at the end is not listed."""
    bars = np.flatnonzero(np.diff(held, prepend=0)).tolist()
    return [
        {
            "entry_bar": start,
            "exit_bar": end,
            "entry_price": prices[start] * (1 + slip * np.sign(held[start])),
            "exit_price": prices[end] * (1 - slip * np.sign(held[start])),
            "qty": held[start],
        }
        for start, end in pairwise(bars)
        if held[start]
    ]


def trades_at_open(c, wanted, capital):
    return {"trades": trades_at(c.open, np.append(0, wanted[:-1]), slip=0.0005)}


def fills_at_close(c, wanted, capital):
    steps = np.diff(wanted, prepend=0)
    bars = np.flatnonzero(steps)
    rows = zip(c.time[bars].tolist(), steps[bars].tolist(), c.close[bars].tolist(), strict=True)
    return {"fills": [{"time": time, "qty": qty, "price": price} for time, qty, price in rows]}


def positions(c, wanted, capital):
    return {"position": wanted}


FORMS = (curve, trades_at_open, log_returns, fills_at_close, positions)


@dataclass(frozen=True)
class Animal:
    name: str
    # From 1 to peek, or 0 not to, to an engine.
    engine: Callable
    # From a preset and a seed to the candles and the tables.
    inputs: Callable = lambda preset, seed: (market(preset, seed), None)
    orders: str | None = None

    def check(self, peeks, preset, seed=1, **options):
        candles, data = self.inputs(preset, seed)
        options = {"orders": self.orders, "data": data} | options
        return checks.lookahead({}, candles, engine=self.engine(peeks), **options)


def of_rule(name, form):
    rule = (RULES | MARKET_ORDER_RULES)[name]

    def engine(peeks):
        return lambda _, c, capital: form(c, rule(c, peeks).astype(float), capital)

    orders = "market" if name in MARKET_ORDER_RULES else None
    return Animal(f"{name}: {form.__name__}", engine, orders=orders)


def bar_by_bar(entry="market", stop=None, target=None, parts=("trades", "equity")):
    """Follows the trend from the next open, with orders that may rest within a bar."""

    def engine(_, c, capital):
        cash, trade, trades, equity = capital, None, [], []
        bars = zip(*(column.tolist() for column in c.columns()[1:]), strict=True)
        wanted, last_close = np.append(False, trend(c)).tolist(), np.nan
        for bar, (open_, high, low, close, volume) in enumerate(bars):
            leaves = None
            if trade and not wanted[bar]:
                leaves = open_, "signal"
            elif trade:
                leaves = protect(trade["entry_price"], open_, high, low, close)
            elif wanted[bar] and (price := enter(last_close, open_, high, low)):
                qty = min(10, volume * 1e-3) if entry == "partial" else 10
                trade = {"entry_bar": bar, "entry_price": price, "qty": qty}
                cash -= qty * price * (1 + FEE)
            if leaves:
                trades.append(
                    trade | {"exit_bar": bar, "exit_price": leaves[0], "reason": leaves[1]}
                )
                cash, trade = cash + trade["qty"] * leaves[0] * (1 - FEE), None
            equity.append(cash + (trade["qty"] * close if trade else 0))
            last_close = close
        return {part: {"trades": trades, "equity": equity}[part] for part in parts}

    def enter(last_close, open_, high, low):
        if entry == "limit":
            return low < last_close * 0.998 and min(open_, last_close * 0.998)
        if entry == "limit at the last close":
            return low < last_close and last_close
        if entry == "stop":
            return high > last_close * 1.002 and max(open_, last_close * 1.002)
        if entry == "limit, filled at the open":
            return low < last_close * 0.998 and open_
        return open_

    def protect(paid, open_, high, low, close):
        floor, ceiling = paid * 0.995, paid * 1.02
        stops, takes = stop and low < floor, target and high > ceiling
        if stops and not (takes and close < open_):  # A falling bar is taken to rise first.
            prices = {"honest": min(open_, floor), "own price": floor, "open": open_}
            return prices[stop], "stop_loss"
        if takes:
            return open_ if target == "open" else max(open_, ceiling), "take_profit"
        return None

    return engine


def stocks(preset, seed):
    return {
        name: market(preset, 10 * seed + n, bar_seconds=86_400) for n, name in enumerate(TICKERS)
    }


def times(candles):
    return candles.time.astype("M8[s]")


def as_table(c):
    names = "open", "high", "low", "close", "volume"
    return Table(times(c), {name: getattr(c, name) for name in names})


def table_each(preset, seed):
    return None, {name: as_table(c) for name, c in stocks(preset, seed).items()}


def panel(preset, seed):
    bars = stocks(preset, seed)
    return None, {"prices": Table(times(bars["ACME"]), {n: c.close for n, c in bars.items()})}


def panel_of_returns(preset, seed):
    bars = stocks(preset, seed)
    columns = {name: change(c.close) for name, c in bars.items()}
    return None, {"returns": Table(times(bars["ACME"]), columns)}


def long_file(preset, seed):
    tables = table_each(preset, seed)[1]
    first = tables["ACME"]
    columns = {n: np.column_stack([t[n] for t in tables.values()]).ravel() for n in first}
    columns["ticker"] = np.tile(TICKERS, len(first))
    return None, {"stocks": Table(first.time.repeat(len(TICKERS)), columns)}


def closes_of(data):
    if "stocks" in data:
        return data["stocks"]["close"].reshape(-1, len(TICKERS))
    if "returns" in data:
        return np.cumprod(1 + np.column_stack([data["returns"][name] for name in TICKERS]), axis=0)
    columns = (data["prices"][n] if "prices" in data else data[n]["close"] for n in TICKERS)
    return np.column_stack(list(columns))


def best_two(scores):
    return (np.argsort(np.argsort(-scores, axis=1), axis=1) < 2) / 2


def momentum(close, peeks):
    return lag(best_two(close / lag(close, 10)), -peeks)


def monthly(close, peeks):
    months = (np.datetime64("2024-01-02") + np.arange(len(close), dtype="m8[D]")).astype("M8[M]")
    rebalanced = np.maximum.accumulate(np.where(months != lag(months), np.arange(len(close)), 0))
    return lag(best_two(close / lag(close, 10))[rebalanced], -peeks)


def survivors(close, peeks):
    return best_two((close[-1] if peeks else close) / close[0] + 0 * close)


def long_and_short(close, peeks):
    return momentum(close, peeks) - lag(best_two(lag(close, 10) / close), -peeks)


def risk_parity(close, peeks):
    squares = change(close) ** 2 + 1e-8
    weights = (squares.mean(axis=0) + 0 * close if peeks else np.cumsum(squares, axis=0)) ** -0.5
    return weights / weights.sum(axis=1, keepdims=True)


def of_portfolio(rule, inputs, part):
    def report(close, weights, time, capital):
        steps = np.diff(weights, axis=0, prepend=0)
        if part == "weights":
            return dict(zip(TICKERS, weights.T, strict=True))
        if part == "fills":
            return [
                {"time": time[b], "ticker": TICKERS[n], "qty": steps[b, n], "price": close[b, n]}
                for b, n in zip(*np.nonzero(steps), strict=True)
            ]
        costs = earned(np.abs(steps), np.full(steps.shape, FEE))
        returns = (earned(weights, change(close)) - costs).sum(axis=1)
        return returns if part == "returns" else capital * np.cumprod(1 + returns)

    def engine(peeks):
        def run(_, candles, capital, data):
            close = closes_of(data)
            time = np.unique(next(iter(data.values())).time).astype("M8[s]").astype(int).tolist()
            return {part: report(close, rule(close, peeks), time, capital)}

        return run

    return Animal(f"{rule.__name__} on {inputs.__name__}: {part}", engine, inputs)


def with_signal(kind):
    def inputs(preset, seed):
        c = market(preset, seed)
        noise = mean(np.random.RandomState(seed).normal(size=len(c)), 4)
        score = {"flag": noise > 0, "score": noise, "probability": 1 / (1 + np.exp(-noise))}[kind]
        return c, {"model": Table(times(c), {"other": noise[::-1], kind: score})}

    return inputs


def of_signal(kind, form):
    def engine(peeks):
        def run(_, c, capital, data):
            wanted = data["model"][kind] > (0.5 if kind == "probability" else 0)
            return form(c, lag(wanted, -peeks).astype(float), capital)

        return run

    return Animal(f"a {kind} of the same bar: {form.__name__}", engine, with_signal(kind))


def with_ticks(preset, seed):
    c, random = market(preset, seed), np.random.RandomState(seed)
    time = (c.time[:, None] + [5, 900, 1800, 3599]).ravel().astype("M8[s]")
    price = np.column_stack([c.open, c.high, c.low, c.close]).ravel()
    side = random.choice(["buy", "sell"], len(price))
    size = random.lognormal(size=len(price))
    return c, {"ticks": Table(time, {"price": price, "size": size, "side": side})}


def order_flow(peeks):
    def run(_, c, capital, data):
        ticks = data["ticks"]
        flow = np.where(ticks["side"] == "buy", ticks["size"], -ticks["size"]).reshape(-1, 4)
        return curve(c, lag(flow.sum(axis=1) > 0, -peeks).astype(float), capital)

    return run


def overnight_gap(peeks):
    def run(_, c, capital):
        return curve(c, lag(c.open > lag(c.close), -peeks).astype(float), capital)

    return run


def twins(honest, peeking):
    return lambda peeks: bar_by_bar(**(peeking if peeks else honest))


OTHER_PEEKS = [
    Animal("stop seen in the low, filled at the open", twins({"stop": "honest"}, {"stop": "open"})),
    Animal("target seen in the high", twins({"target": "honest"}, {"target": "open"})),
    Animal(
        "limit seen in the low", twins({"entry": "limit"}, {"entry": "limit, filled at the open"})
    ),
    Animal("next open", overnight_gap),
    Animal("order flow of the same bar", order_flow, with_ticks),
    of_signal("flag", curve),
    of_signal("score", trades_at_open),
    of_signal("probability", fills_at_close),
    of_portfolio(momentum, table_each, "equity"),
    of_portfolio(momentum, panel_of_returns, "returns"),
    of_portfolio(monthly, panel, "equity"),
    of_portfolio(monthly, long_file, "fills"),
    of_portfolio(long_and_short, long_file, "returns"),
    of_portfolio(survivors, panel, "equity"),
    of_portfolio(risk_parity, panel, "weights"),
]
RULE_NAMES = [*RULES, *MARKET_ORDER_RULES]
EVERY_PEEK = [of_rule(name, form) for name in RULE_NAMES for form in FORMS] + OTHER_PEEKS
# Each rule in one form.
SOME_PEEKS = [of_rule(name, FORMS[n % len(FORMS)]) for n, name in enumerate(RULE_NAMES)]
SOME_PEEKS += OTHER_PEEKS

RESTING_ORDERS = {
    "limit": {"entry": "limit"},
    "limit at the last close": {"entry": "limit at the last close"},
    "stop entry": {"entry": "stop"},
    "partial fills": {"entry": "partial"},
    "stop at its own price": {"stop": "own price"},
    "stop or target, guessed by the close": {"stop": "honest", "target": "honest"},
}
LOOKALIKES = [
    Animal(f"{name}: {' and '.join(parts)}", lambda _, o=options, p=parts: bar_by_bar(**o, parts=p))
    for name, options in RESTING_ORDERS.items()
    for parts in (("equity",), ("trades",), ("trades", "equity"))
]


def pays_at_the_close(_, c, capital):
    wanted = np.where(trend(c), 1, -1)
    costs = 0.005 * np.abs(np.diff(wanted, prepend=0))
    return {"equity": capital * np.cumprod(1 + earned(wanted, change(c.close)) - costs)}


def compounds_log_returns(_, c, capital):
    returns = log_returns(c, np.where(trend(c), 3, -2), capital)["returns"]
    return {"equity": capital * np.exp(np.cumsum(returns))}


def rebalances_at_the_close(_, candles, capital, data):
    close = closes_of(data)
    weights = long_and_short(close, 0)
    costs = 2 * FEE * np.abs(np.diff(weights, axis=0, prepend=0))
    return {"returns": (earned(weights, np.log(close / lag(close))) - costs).sum(axis=1)}


def capped_by_volume(_, c, capital):
    held = lag(trend(c)) * np.minimum(1, c.volume / c.volume[0] / 2)
    return {"equity": capital * np.cumprod(1 + held * change(c.close))}


LOOKALIKES += [
    Animal("partial fills in a curve of closes", lambda _: capped_by_volume),
    Animal("high fees at the close", lambda _: pays_at_the_close),
    Animal("log returns with leverage", lambda _: compounds_log_returns),
    Animal("a hedged portfolio with fees at the close", lambda _: rebalances_at_the_close, panel),
]
