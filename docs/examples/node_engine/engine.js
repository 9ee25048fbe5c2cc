// A backtest engine for `--wickra-engine "cmd:node engine.js"`, with no packages.
//
// It covers long-only strategies with market orders, a fixed fraction of equity, and four
// indicators: enough for the five reference cases. It refuses anything else by name.
// Floating-point sums depend on their order, so the order of operations here matters.

"use strict";

const readline = require("node:readline");

const VERSION = "1.0";

// An indicator takes a period and gives a function from each new bar to its outputs,
// or to null while it warms up.
const INDICATORS = {
  Sma(period) {
    const closes = [];
    return ({ close }) => (keepLast(closes, close, period) ? { value: mean(closes) } : null);
  },

  Ema(period) {
    const weight = 2 / (period + 1);
    const smooth = smoother(period, (average, x) => weight * x + (1 - weight) * average);
    return ({ close }) => {
      const value = smooth(close);
      return value === null ? null : { value };
    };
  },

  Rsi(period) {
    const wilder = () => smoother(period, (average, x) => (average * (period - 1) + x) / period);
    const [smoothGain, smoothLoss] = [wilder(), wilder()];
    let previous = null;
    return ({ close }) => {
      const change = previous === null ? null : close - previous;
      previous = close;
      if (change === null) return null;
      const [gain, loss] = [smoothGain(Math.max(change, 0)), smoothLoss(Math.max(-change, 0))];
      if (gain === null) return null;
      return { value: gain + loss === 0 ? 50 : (100 * gain) / (gain + loss) };
    };
  },

  Donchian(period) {
    const bars = [];
    return (bar) => {
      if (!keepLast(bars, bar, period)) return null;
      const upper = Math.max(...bars.map(({ high }) => high));
      const lower = Math.min(...bars.map(({ low }) => low));
      return { upper, middle: (upper + lower) / 2, lower };
    };
  },
};

// Adds to a moving window, and tells whether it is full.
function keepLast(window, item, length) {
  if (window.push(item) > length) window.shift();
  return window.length === length;
}

// An average that starts as the mean of its first `period` inputs.
function smoother(period, step) {
  const first = [];
  let average = null;
  return (x) => {
    if (average !== null) average = step(average, x);
    else if (keepLast(first, x, period)) average = mean(first);
    return average;
  };
}

const sum = (numbers) => numbers.reduce((total, x) => total + x, 0);
const mean = (numbers) => sum(numbers) / numbers.length;
const ratio = (a, b) => (Math.abs(b) < Number.EPSILON ? 0 : a / b);

// A missing value is NaN, which makes every comparison false.
function valueOf(operand, moment) {
  if (typeof operand === "number") return operand;
  if (typeof operand === "string") {
    const [name, field] = operand.split(".");
    const outputs = moment?.outputs[name];
    return (field ? outputs?.[field] : outputs && Object.values(outputs)[0]) ?? NaN;
  }
  allowOnly(operand, ["price"], "the operand");
  allowOnly({ [operand.price]: true }, ["open", "high", "low", "close", "volume"], "the price");
  return moment?.bar[operand.price] ?? NaN;
}

const CONDITIONS = {
  gt: (a, b) => a > b,
  lt: (a, b) => a < b,
  ge: (a, b) => a >= b,
  le: (a, b) => a <= b,
  cross_above: (a, b, lastA, lastB) => lastA <= lastB && a > b,
  cross_below: (a, b, lastA, lastB) => lastA >= lastB && a < b,
};

function holds(condition, now, last) {
  allowOnly(condition, Object.keys(CONDITIONS), "the condition");
  const [[name, operands]] = Object.entries(condition);
  const values = [now, last].flatMap((moment) => operands.map((x) => valueOf(x, moment)));
  return CONDITIONS[name](...values);
}

function allowOnly(object, keys, what) {
  const other = Object.keys(object).find((key) => !keys.includes(key));
  if (other !== undefined) throw new Error(`${what} ${other} is not supported`);
}

function refuseUnsupported(strategy) {
  const { indicators, sizing, costs = {} } = strategy;
  const keys = ["symbol", "timeframe", "indicators", "entry", "exit", "sizing", "costs"];
  allowOnly(strategy, keys, "the key");
  allowOnly(costs, ["taker_bps", "slippage"], "the cost");
  allowOnly({ [sizing.type]: true }, ["fixed_fraction"], "the sizing");
  allowOnly({ [costs.slippage?.type ?? "fixed_bps"]: true }, ["fixed_bps"], "the slippage");
  for (const { type } of Object.values(indicators)) {
    allowOnly({ [type]: true }, Object.keys(INDICATORS), "the indicator");
  }
}

class Account {
  constructor(capital, costs = {}) {
    this.cash = capital;
    this.feeRate = (costs.taker_bps ?? 0) / 10000;
    this.slippage = (costs.slippage?.bps ?? 0) / 10000;
    this.position = null;
    this.trades = [];
    this.feesPaid = 0;
  }

  chargeFee(qty, price) {
    const fee = qty * price * this.feeRate;
    this.feesPaid += fee;
    return fee;
  }

  buy(time, price, fraction) {
    const qty = (this.cash * Math.min(fraction, 1)) / price;
    const fee = this.chargeFee(qty, price);
    this.cash -= qty * price + fee;
    this.position = { time, price, qty, fee };
  }

  sell(time, price, reason) {
    const { qty, ...entry } = this.position;
    const fee = this.chargeFee(qty, price);
    const pnl = qty * (price - entry.price) - entry.fee - fee;
    this.cash += qty * price - fee;
    this.position = null;
    this.trades.push({
      entry_time: entry.time,
      exit_time: time,
      entry_price: entry.price,
      exit_price: price,
      qty,
      pnl,
      return_pct: (pnl / (qty * entry.price)) * 100,
      reason,
    });
  }
}

function backtest({ strategy, capital, candles }) {
  refuseUnsupported(strategy);
  // JSON.parse has rounded them. ../languages/wasm/driver.mjs shows how to keep them whole.
  if (!candles.time.every(Number.isSafeInteger)) {
    throw new Error("times beyond 2^53 are not supported");
  }
  const indicators = Object.entries(strategy.indicators).map(([name, { type, params }]) => [
    name,
    INDICATORS[type](params[0]),
  ]);
  const account = new Account(capital, strategy.costs);
  const equity = [];
  let [last, hasOrder] = [null, false];

  for (const index of candles.time.keys()) {
    const bar = Object.fromEntries(Object.keys(candles).map((key) => [key, candles[key][index]]));
    // The order of the last bar fills at this bar's open, before anything else happens.
    if (hasOrder && account.position) {
      account.sell(bar.time, bar.open * (1 - account.slippage), "signal");
    } else if (hasOrder) {
      account.buy(bar.time, bar.open * (1 + account.slippage), strategy.sizing.fraction);
    }
    const outputs = Object.fromEntries(indicators.map(([name, update]) => [name, update(bar)]));
    const now = { bar, outputs };
    equity.push({ time: bar.time, equity: account.cash + (account.position?.qty ?? 0) * bar.close });
    // Rules apply from the bar after the one on which the slowest indicator has its first value.
    const isWarm = !indicators.length || (last && !Object.values(last.outputs).includes(null));
    hasOrder = Boolean(isWarm) && holds(account.position ? strategy.exit : strategy.entry, now, last);
    last = now;
  }
  if (account.position) account.sell(last.bar.time, last.bar.close, "end");

  return {
    schema_version: 1,
    symbol: strategy.symbol,
    timeframe: strategy.timeframe,
    metrics: metrics(equity.map((point) => point.equity), account.trades, capital),
    trades: account.trades,
    equity,
    fees_paid: account.feesPaid,
    initial_capital: capital,
  };
}

function metrics(equity, trades, capital) {
  const returns = equity.slice(1).map((value, index) => value / equity[index] - 1);
  const average = returns.length ? mean(returns) : 0;
  const spread = (term) => (returns.length ? Math.sqrt(mean(returns.map(term))) : 0);
  let [peak, drawdown] = [equity[0], 0];
  for (const value of equity) {
    peak = Math.max(peak, value);
    drawdown = Math.max(drawdown, ((peak - value) / peak) * 100);
  }
  const pnl = equity.at(-1) - capital;
  const returnPct = (pnl / capital) * 100;
  const wins = trades.map((trade) => trade.pnl).filter((x) => x > 0);
  const losses = trades.map((trade) => -trade.pnl).filter((x) => x > 0);
  // A gain with nothing to set against it has no finite ratio.
  const gainOver = (gain, loss) => (gain > 0 && loss < Number.EPSILON ? null : ratio(gain, loss));
  return {
    pnl,
    return_pct: returnPct,
    sharpe: ratio(average, spread((r) => (r - average) * (r - average))),
    sortino: ratio(average, spread((r) => (r < 0 ? r * r : 0))),
    calmar: gainOver(returnPct, drawdown),
    max_drawdown: drawdown,
    win_rate: ratio(wins.length, trades.length) * 100,
    profit_factor: gainOver(sum(wins), sum(losses)),
    num_trades: trades.length,
  };
}

function answer(line) {
  const request = JSON.parse(line);
  try {
    return { id: request.id, report: backtest(request), version: VERSION };
  } catch (error) {
    return { id: request.id, error: error.message };
  }
}

readline
  .createInterface({ input: process.stdin })
  .on("line", (line) => console.log(JSON.stringify(answer(line))));
