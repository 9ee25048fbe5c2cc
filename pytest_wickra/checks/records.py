"""The trades and the equity curve of any engine's report, as columns placed on the candles."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from operator import itemgetter
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from pytest_wickra.candles import Candles
from pytest_wickra.checks.backtest import CannotCheck
from pytest_wickra.dates import parse_time
from pytest_wickra.engines import Report

Floats: TypeAlias = NDArray[np.float64]
Bars: TypeAlias = NDArray[np.int64]

# The bar of a time that the candles do not cover.
NO_BAR = -1


@dataclass(frozen=True)
class Trades:
    """NaN stands for a number that the report does not give."""

    key: str
    entry_bar: Bars
    # One past the last bar for a trade that is listed as still open.
    exit_bar: Bars
    entry_price: Floats
    exit_price: Floats
    # Negative when short; 1 or -1 if no size is given.
    qty: Floats
    has_qty: bool
    pnl: Floats
    fee: Floats
    return_pct: Floats
    # Why each trade ended; empty where the report does not say.
    reason: list[str]

    def __len__(self) -> int:
        return len(self.entry_bar)


@lru_cache(maxsize=256)
def bare(key: str) -> str:
    """`entry_time`, `EntryTime` and `entry time` are one name."""
    return key.replace("_", "").replace(" ", "").lower()


def require_rising_times(candles: Candles) -> None:
    if np.any(np.diff(candles.time) <= 0):
        raise CannotCheck("the candles' times do not rise, so a time does not name one bar")


def read_trades(report: Report, candles: Candles) -> Trades | None:
    """None unless the report lists trades, each with the time or the bar of its entry."""
    key = _key(report, "trades") or "trades"
    rows = report.get(key)
    if type(rows) is not list or not set(map(type, rows)) <= {dict}:
        return None
    names = {bare(name): name for name in sorted(set().union(*rows))}

    def column(*wanted: str) -> list[Any]:
        name = next(filter(None, map(names.get, wanted)), None)
        return [row.get(name) for row in rows] if name else [None] * len(rows)

    def bars(event: str) -> Bars:
        if f"{event}time" in names or f"{event}bar" not in names:
            return _bars_at(column(f"{event}time"), candles)
        numbers = np.nan_to_num(_floats(column(f"{event}bar")), nan=len(candles))
        return np.where((numbers >= 0) & (numbers <= len(candles)), numbers, NO_BAR).astype(int)

    entry_bar = bars("entry")
    if np.any(entry_bar == len(candles)):
        return None
    qty = _floats(column("qty", "size", "quantity"))
    has_qty = not np.isnan(qty).any()
    qty = np.nan_to_num(qty, nan=1.0)
    if "side" in names or "direction" in names:
        sides = (str(side).lower() for side in column("side", "direction"))
        qty = np.where([side in ("short", "sell", "-1") for side in sides], -np.abs(qty), qty)
    return Trades(
        key=key,
        entry_bar=entry_bar,
        exit_bar=bars("exit"),
        entry_price=_floats(column("entryprice")),
        exit_price=_floats(column("exitprice")),
        qty=qty,
        has_qty=has_qty,
        pnl=_floats(column("pnl")),
        fee=_floats(column("commission", "fees", "fee")),
        return_pct=_floats(column("returnpct")),
        reason=[str(reason or "") for reason in column("reason")],
    )


def read_equity(report: Report, candles: Candles) -> Floats | None:
    """The equity at each bar, NaN where it is not given. None unless there is such a curve."""
    curve = report.get(_key(report, "equity", "equitycurve") or "")
    times, values = None, curve
    if type(curve) is dict:
        times, values = list(curve), list(curve.values())
    elif type(curve) is not list or not curve:
        return None
    elif type(curve[0]) is dict:
        values = _column(curve, _key(curve[0], "equity", "value"))
        times = _column(curve, _key(curve[0], "time", "timestamp", "date", "datetime", "index"))
    if values is None or np.isnan(equity := _floats(values)).all():
        return None
    if times is not None and (bars := _bars_at(times, candles)).max() != NO_BAR:
        is_placed = (bars != NO_BAR) & (bars < len(candles))
        placed = np.full(len(candles), np.nan)
        placed[bars[is_placed]] = equity[is_placed]
        return placed
    # A curve may start with the capital, ahead of the first bar.
    return equity[-len(candles) :] if len(equity) - len(candles) in (0, 1) else None


def stands_still(value: Floats, close: Floats, noise: float = 0.0) -> bool:
    """Whether `value` ever ignores a large move of the close, as that of no position would."""
    moves = np.abs(np.diff(close))
    return bool(np.any((np.abs(np.diff(value)) <= noise) & (moves > moves.sum() / len(close))))


def _key(keys: Iterable[str], *wanted: str) -> str | None:
    by_bare_name = {bare(key): key for key in sorted(keys)}
    return next((by_bare_name[name] for name in wanted if name in by_bare_name), None)


def _column(rows: list[Any], key: str | None) -> list[Any] | None:
    try:
        return list(map(itemgetter(key), rows))
    except (KeyError, TypeError):
        return None


def _floats(values: list[Any]) -> Floats:
    try:
        return np.array(values, dtype=np.float64).reshape(len(values))
    except (TypeError, ValueError, OverflowError):
        return np.array([value if type(value) is float else np.nan for value in values])


def _bars_at(times: list[Any], candles: Candles) -> Bars:
    """The bar within which each time falls; for None, one past the last bar."""
    if not times:
        return np.zeros(0, dtype=np.int64)
    try:
        moments = np.array(times)
    except ValueError:
        return np.full(len(times), NO_BAR)
    if moments.dtype.kind == "i" and moments.ndim == 1:
        if np.array_equal(moments, candles.time):
            return np.arange(len(candles))
        bars = np.searchsorted(candles.time, moments, side="right") - 1
        if np.array_equal(candles.time[bars], moments):
            return bars
    first, last = int(candles.time[0]), int(candles.time[-1])
    end = last + int(np.diff(candles.time).max(initial=1))
    parsed = (parse_time(_number_in(time), last) for time in times)
    within = [first - 1 if at is None or not first <= at < end else at for at in parsed]
    bars = np.searchsorted(candles.time, within, side="right") - 1
    return np.where([time is None for time in times], len(candles), bars)


def _number_in(time: Any) -> Any:
    """A time that was the key of an object has become text."""
    return int(time) if type(time) is str and time.isdecimal() and len(time) < 20 else time
