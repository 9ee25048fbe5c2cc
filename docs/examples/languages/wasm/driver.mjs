// wickra-backtest as a `cmd:` engine: ../c-library as WebAssembly, hosted by Node 22 or newer.
//
//     cargo build --release --target wasm32-unknown-unknown --manifest-path ../c-library/Cargo.toml
//     pytest --wickra-engine="cmd:node driver.mjs PATH/TO/wickra_backtest.wasm"

import { readFileSync } from "node:fs";
import { createInterface } from "node:readline";

const compiled = new WebAssembly.Module(readFileSync(process.argv[2]));

// An integer that a double would round keeps its text.
function keepWhole(_, value, { source }) {
  const isHuge = Number.isInteger(value) && !Number.isSafeInteger(value);
  return isHuge && /^-?\d+$/.test(source) ? JSON.rawJSON(source) : value;
}

function answer(line) {
  const { id, strategy, capital, candles, data } = JSON.parse(line, keepWhole);
  if (data) return JSON.stringify({ id, error: "this driver takes candles only" });

  // Each case gets a new instance, so nothing has to be freed.
  const wasm = new WebAssembly.Instance(compiled).exports;
  // Any call can grow the memory, which empties the views made before it.
  const memory = () => Buffer.from(wasm.memory.buffer);
  const read = (start) => memory().toString("utf8", start, memory().indexOf(0, start));
  const write = ({ buffer, byteLength }) => {
    const start = wasm.allocate(byteLength);
    memory().set(new Uint8Array(buffer), start);
    return start;
  };

  const { time, open, high, low, close, volume } = candles;
  const out = wasm.allocate(4);
  const status = wasm.wickra_backtest_run(
    ...[open, high, low, close, volume].map((column) => write(Float64Array.from(column))),
    write(BigInt64Array.from(time, (each) => BigInt(each.rawJSON ?? each))),
    time.length,
    write(new TextEncoder().encode(`${JSON.stringify(strategy)}\0`)),
    capital,
    out,
  );
  const text = read(memory().readUInt32LE(out));
  if (status !== 0) return JSON.stringify({ id, error: text });
  return `{"id":"${id}","report":${text},"version":"${read(wasm.wickra_backtest_version())}"}`;
}

for await (const line of createInterface({ input: process.stdin })) {
  console.log(answer(line));
}
