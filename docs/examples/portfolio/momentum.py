"""A portfolio that is rebalanced at each month's last close."""

import pandas as pd


def engine(strategy, candles, capital, data):
    closes = pd.DataFrame({name: table.to_pandas()["close"] for name, table in data.items()})
    closes = closes.ffill()  # A stock that did not trade keeps its last price.
    month_ends = closes.groupby([closes.index.year, closes.index.month]).tail(1)
    past_returns = month_ends / month_ends.shift(strategy["months"]) - 1
    cash, shares = capital, dict.fromkeys(data, 0)
    equity, trades = {}, []
    for date, prices in month_ends.iterrows():
        equity[date] = cash + sum(shares[name] * prices[name] for name in data)
        best = past_returns.loc[date].dropna().nlargest(strategy["hold"]).index
        for name in data:
            budget = 0.99 * equity[date] / strategy["hold"] if name in best else 0
            if qty := int(budget / prices[name]) - shares[name]:
                fee = abs(qty) * prices[name] * strategy["fee_bps"] / 10_000
                cash -= qty * prices[name] + fee
                shares[name] += qty
                trades.append(
                    {"entry_time": date, "ticker": name, "qty": qty, "entry_price": prices[name]}
                )
    curve = pd.Series(equity)
    metrics = {
        "return_pct": (curve.iloc[-1] / capital - 1) * 100,
        "max_drawdown": (1 - curve / curve.cummax()).max() * 100,
        "num_trades": len(trades),
    }
    return {"metrics": metrics, "equity": curve, "trades": trades}
