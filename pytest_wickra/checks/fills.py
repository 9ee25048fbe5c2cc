"""`fills`: every fill was at a price that its bar traded at, allowing for the stated slippage."""

from collections.abc import Iterator

import numpy as np

from pytest_wickra.checks.backtest import Backtest, show_bar, show_number
from pytest_wickra.engines.terms import Slippage
from pytest_wickra.errors import CannotCheck
from pytest_wickra.explain.words import count
from pytest_wickra.report.timeline import NO_BAR, Bars
from pytest_wickra.report.trades import Floats, Trades

_NOISE = 1e-9
_MOST_LISTED = 5


def find_problems(backtest: Backtest) -> list[str]:
    backtest.require_rising_times()
    trades = backtest.view.trades
    if trades is None or (len(trades) and np.isnan(trades.entry_price).all()):
        raise CannotCheck("the report lists no trades with an entry time and an entry price")
    found = [*_impossible(backtest, trades, "entry"), *_impossible(backtest, trades, "exit")]
    for row in np.flatnonzero((trades.exit_bar < trades.entry_bar) & (trades.exit_bar != NO_BAR)):
        found.append((int(row), f"{trades.key}[{row}] exits before it enters"))
    lines = [line for _, line in sorted(found)]
    if len(lines) > _MOST_LISTED:
        lines[_MOST_LISTED:] = [f"and {count(len(lines) - _MOST_LISTED, 'more impossible fill')}"]
    if lines and backtest.terms.slippage is None:
        lines.append(
            "If this is slippage, state it in the strategy: "
            '"costs": {"slippage": {"type": "fixed_bps", "bps": 5}}'
        )
    return lines


def _impossible(backtest: Backtest, trades: Trades, event: str) -> Iterator[tuple[int, str]]:
    candles, is_entry = backtest.candles, event == "entry"
    bars = trades.entry_bar if is_entry else trades.exit_bar
    prices = trades.entry_price if is_entry else trades.exit_price
    at = bars.clip(0, len(candles) - 1)
    low, high = candles.low[at], candles.high[at]
    # Slippage raises the price of a purchase and lowers that of a sale.
    is_purchase = (trades.qty > 0) == is_entry
    slip = _slippage(backtest, trades, at, prices, is_entry) * np.where(is_purchase, 1, -1)
    with np.errstate(invalid="ignore"):
        lowest, highest = np.fmin(low, low * (1 + slip)), np.fmax(high, high * (1 + slip))
    noise = _NOISE * np.maximum(np.abs(low), np.abs(high))
    is_within = (prices >= lowest - noise) & (prices <= highest + noise)
    for row in np.flatnonzero((bars == NO_BAR) | (~is_within & (bars < len(candles)))).tolist():
        reason = f" ({trades.reason[row]})" if trades.reason[row] and not is_entry else ""
        fill = f"the {event} of {trades.key}[{row}]{reason}"
        if bars[row] == NO_BAR:
            yield row, f"{fill} is at a time outside the candles"
            continue
        traded = f"only at {show_number(low[row])}"
        if low[row] != high[row]:
            traded = f"from {show_number(low[row])} to {show_number(high[row])}"
        allowed = f", and the stated slippage is {abs(slip[row]):.4%}" if slip[row] else ""
        bar = show_bar(candles, bars[row])
        yield row, f"{fill} is at {show_number(prices[row])}, but {bar} traded {traded}{allowed}"


def _slippage(
    backtest: Backtest, trades: Trades, bars: Bars, prices: Floats, is_entry: bool
) -> Floats:
    """The most that each fill may have slipped, as a fraction of its price."""
    stated = backtest.terms.slippage or Slippage()
    if not stated.volume_impact:
        return np.full(len(trades), stated.bps / 10_000)
    volume, size = backtest.candles.volume[bars], np.abs(trades.qty)
    with np.errstate(all="ignore"):
        ordered = size
        if is_entry:
            # The impact is that of the order, which was sized before the price slipped.
            ordered = size * np.fmax(1, prices / backtest.candles.low[bars])
            execution = backtest.terms.execution
            if execution and execution.max_participation is not None:
                # No report tells how large an order was that the bar's volume cut short.
                most = execution.max_participation * volume
                ordered = np.where(size >= most * (1 - _NOISE), np.inf, ordered)
        return np.where(volume > 0, stated.volume_impact * ordered / volume, 0.0)
