"""From wickra-backtest's JSON text to canonical bytes, without a dict per bar.

The structs list their fields in canonical order, so printing them is all that is left once the
floats are rounded. A report of any other shape takes the general route.
"""

from functools import cached_property
from typing import Any

import msgspec
import orjson

from pytest_wickra.report import Report
from pytest_wickra.report.canonical import encode, ready_to_print


class _Point(msgspec.Struct, forbid_unknown_fields=True, gc=False):
    equity: float
    time: int


class _Trade(msgspec.Struct, forbid_unknown_fields=True, gc=False):
    entry_price: float
    entry_time: int
    exit_price: float
    exit_time: int
    pnl: float
    qty: float
    reason: str
    return_pct: float


class _Report(msgspec.Struct, forbid_unknown_fields=True):
    equity: list[_Point]
    fees_paid: float
    initial_capital: float
    metrics: dict[str, float | int | None]
    schema_version: int
    symbol: str
    timeframe: str
    trades: list[_Trade]


_DECODER = msgspec.json.Decoder(_Report)


class TextReport(Report):
    def __init__(self, text: str) -> None:
        self._text = text

    @cached_property
    def values(self) -> dict[str, Any]:  # type: ignore[override]
        return dict(orjson.loads(self._text))

    @cached_property
    def canonical(self) -> bytes:
        return _canonical(self._text)

    @property
    def may_be_faulty(self) -> bool:
        return "e-" in self._text or '"equity":null' in self._text


def _canonical(text: str) -> bytes:
    try:
        report = _DECODER.decode(text)
    except msgspec.ValidationError:
        return encode(msgspec.json.decode(text))

    # All floats go through NumPy in one call, and come back in the same order.
    metrics = {name: value for name, value in report.metrics.items() if type(value) is float}
    floats = [report.fees_paid, report.initial_capital, *metrics.values()]
    floats += [point.equity for point in report.equity]
    for trade in report.trades:
        floats += trade.entry_price, trade.exit_price, trade.pnl, trade.qty, trade.return_pct
    ready = iter(ready_to_print(floats))

    report.fees_paid, report.initial_capital = next(ready), next(ready)
    report.metrics.update(zip(metrics, ready, strict=False))
    report.metrics = dict(sorted(report.metrics.items()))
    for point, equity in zip(report.equity, ready, strict=False):
        point.equity = equity
    for trade, five in zip(report.trades, zip(*[ready] * 5, strict=True), strict=True):
        trade.entry_price, trade.exit_price, trade.pnl, trade.qty, trade.return_pct = five
    return msgspec.json.encode(report)
