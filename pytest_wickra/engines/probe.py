"""Puts a question to the installed wickra-backtest, as a tiny strategy that it runs or refuses."""

from typing import Any

_NEVER = {"gt": [0, 1]}


def probe_strategy(kind: str, params: list[Any], entry: Any = _NEVER, **keys: Any) -> Any:
    """A strategy with one indicator, `x`, that enters when `entry` holds and never leaves."""
    return {
        "symbol": "PROBE",
        "timeframe": "1h",
        "indicators": {"x": {"type": kind, "params": params, **keys}},
        "entry": entry,
        "exit": _NEVER,
        "sizing": {"type": "fixed_fraction", "fraction": 0.5},
        "warmup": 0,
    }


def objection(strategy: Any) -> str | None:
    """Why the engine refuses a strategy, or None. Its periods must be within the guard's limits."""
    try:
        import wickra_backtest

        wickra_backtest.run([1.0], [1.0], [1.0], [1.0], spec=strategy)
    except KeyboardInterrupt:
        raise
    except BaseException as error:  # A Rust panic is no `Exception`.
        return str(error).rsplit(" at line 1 column ", 1)[0]
    return None
