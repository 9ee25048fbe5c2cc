//! The engine's crate behind a C interface, for languages whose own binding cannot be installed.
//! Names and arguments follow the maker's C library, which is on no registry.
//!
//!     cargo build --release
//!     export CPATH=$PWD LIBRARY_PATH=$PWD/target/release LD_LIBRARY_PATH=$PWD/target/release

use std::error::Error;
use std::ffi::{CStr, CString, c_char, c_int};
use std::sync::LazyLock;

use wickra_backtest_core::{Candle, StrategySpec, run_with_capital, version};

fn report(spec: &CStr, candles: &[Candle], capital: f64) -> Result<String, Box<dyn Error>> {
    let spec = StrategySpec::parse(spec.to_str()?)?;
    let report = run_with_capital(&spec, candles, capital)?;
    Ok(serde_json::to_string(&report)?)
}

/// A message can quote a strategy's text, and so hold a NUL.
fn c_string(text: &str) -> CString {
    CString::new(text.replace('\0', "\\0")).expect("no NUL is left")
}

/// # Safety
/// Each column has `bars` items, `spec` ends with a NUL, and `out` can be written to.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wickra_backtest_run(
    open: *const f64,
    high: *const f64,
    low: *const f64,
    close: *const f64,
    volume: *const f64,
    time: *const i64,
    bars: usize,
    spec: *const c_char,
    capital: f64,
    out: *mut *mut c_char,
) -> c_int {
    let candles: Vec<Candle> = (0..bars)
        .map(|bar| unsafe {
            Candle {
                time: *time.add(bar),
                open: *open.add(bar),
                high: *high.add(bar),
                low: *low.add(bar),
                close: *close.add(bar),
                volume: *volume.add(bar),
            }
        })
        .collect();
    let (status, text) = match report(unsafe { CStr::from_ptr(spec) }, &candles, capital) {
        Ok(json) => (0, json),
        Err(error) => (1, error.to_string()),
    };
    unsafe { *out = c_string(&text).into_raw() };
    status
}

/// # Safety
/// `text` came from `wickra_backtest_run`, and is freed once.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wickra_backtest_free_string(text: *mut c_char) {
    drop(unsafe { CString::from_raw(text) });
}

#[unsafe(no_mangle)]
pub extern "C" fn wickra_backtest_version() -> *const c_char {
    static VERSION: LazyLock<CString> = LazyLock::new(|| c_string(version()));
    VERSION.as_ptr()
}

/// Room for a WebAssembly host's arguments: zeroed, aligned for any column, and never freed.
#[cfg(target_arch = "wasm32")]
#[unsafe(no_mangle)]
pub extern "C" fn allocate(bytes: usize) -> *mut u64 {
    vec![0; bytes.div_ceil(8)].leak().as_mut_ptr()
}
