// wickra-backtest as a `cmd:` engine, with the maker's addon. It needs Node 22 or newer.
//
//     npm install
//     pytest --wickra-engine="cmd:node driver.mjs"

import { createRequire } from "node:module";
import { createInterface } from "node:readline";

const wickra = createRequire(import.meta.url)("wickra-backtest-linux-x64-gnu");

// The report's JSON text.
function backtest({ strategy, capital, candles, data }, line) {
  if (data) throw new Error("this driver takes candles only");
  const { time, open, high, low, close, volume } = candles;
  if (time.every(Number.isSafeInteger)) {
    return wickra.run(open, high, low, close, volume, time, JSON.stringify(strategy), capital);
  }
  // JSON.parse has rounded the times, and `run` takes no BigInt. `runJson` keeps them whole,
  // but can miss the last bit of a long float.
  const long = [capital, open, high, low, close, volume].flat().find((x) => !isShort(x));
  if (long) throw new Error(`the addon cannot take both times beyond 2^53 and the float ${long}`);
  return wickra.runJson(withWholeTimes(line));
}

function isShort(x) {
  const size = Math.abs(x);
  return x === 0 || (size >= 1e-7 && size < 1e14 && Number(x.toPrecision(15)) === x);
}

function withWholeTimes(line) {
  const asSpelled = (_, value, { source }) => (source ? JSON.rawJSON(source) : value);
  const { strategy, capital, candles } = JSON.parse(line, asSpelled);
  const row = (bar) => Object.entries(candles).map(([name, column]) => [name, column[bar]]);
  const rows = candles.time.map((_, bar) => Object.fromEntries(row(bar)));
  return JSON.stringify({ spec: strategy, capital, candles: rows });
}

for await (const line of createInterface({ input: process.stdin })) {
  const request = JSON.parse(line);
  try {
    // The report stays text, since parsing it would round its times too.
    const report = backtest(request, line);
    console.log(`{"id":"${request.id}","report":${report},"version":"${wickra.version()}"}`);
  } catch (error) {
    console.log(JSON.stringify({ id: request.id, error: error.message }));
  }
}
