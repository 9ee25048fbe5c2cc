//! wickra-backtest as a `cmd:` engine.
//!
//!     cargo build --release
//!     pytest --wickra-engine=cmd:target/release/driver

use std::error::Error;
use std::io;

use serde::{Deserialize, Deserializer, Serialize, de};
use serde_json::value::RawValue;
use wickra_backtest_core::{BacktestReport, Candle, StrategySpec, run_with_capital, version};

#[derive(Deserialize)]
struct Request {
    id: String,
    strategy: Box<RawValue>,
    capital: Exact,
    candles: Option<Columns>,
    data: Option<de::IgnoredAny>,
}

#[derive(Deserialize)]
struct Columns {
    time: Vec<i64>,
    open: Vec<Exact>,
    high: Vec<Exact>,
    low: Vec<Exact>,
    close: Vec<Exact>,
    volume: Vec<Exact>,
}

/// A float read by the standard library, since serde_json can miss the last bit.
struct Exact(f64);

impl<'de> Deserialize<'de> for Exact {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = <&RawValue>::deserialize(deserializer)?.get();
        text.parse().map(Exact).map_err(de::Error::custom)
    }
}

#[derive(Serialize)]
#[serde(untagged)]
enum Reply {
    Report {
        id: String,
        report: Box<BacktestReport>,
        version: &'static str,
    },
    Error {
        id: String,
        error: String,
    },
}

fn backtest(request: Request) -> Result<BacktestReport, Box<dyn Error>> {
    let (Some(columns), None) = (request.candles, request.data) else {
        return Err("this driver takes candles only".into());
    };
    let candles: Vec<Candle> = (0..columns.time.len())
        .map(|bar| Candle {
            time: columns.time[bar],
            open: columns.open[bar].0,
            high: columns.high[bar].0,
            low: columns.low[bar].0,
            close: columns.close[bar].0,
            volume: columns.volume[bar].0,
        })
        .collect();
    let spec = StrategySpec::parse(request.strategy.get())?;
    Ok(run_with_capital(&spec, &candles, request.capital.0)?)
}

fn main() -> io::Result<()> {
    for line in io::stdin().lines() {
        let request: Request = serde_json::from_str(&line?)?;
        let id = request.id.clone();
        let reply = match backtest(request) {
            Ok(report) => Reply::Report {
                id,
                report: Box::new(report),
                version: version(),
            },
            Err(error) => Reply::Error {
                id,
                error: error.to_string(),
            },
        };
        println!("{}", serde_json::to_string(&reply)?);
    }
    Ok(())
}
