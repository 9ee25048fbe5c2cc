"""`fills`: every fill was at a price that its bar traded at, allowing for the stated slippage."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from pytest_wickra.checks.instrument_bars import find_bars
from pytest_wickra.checks.subject import HOW_TO_LIST_FILLS, Subject, show_bar, show_number
from pytest_wickra.data.candles import Candles
from pytest_wickra.errors import CannotCheck
from pytest_wickra.explain.words import count
from pytest_wickra.report import names
from pytest_wickra.report.conventions import Floats, instrument_terms
from pytest_wickra.report.fills import Fills
from pytest_wickra.report.timeline import NO_BAR, Bars, Timeline
from pytest_wickra.report.view import ReportView
from pytest_wickra.wickra.terms import Slippage

_NOISE = 1e-9
_MOST_LISTED = 5
# An engine with a grid of prices rounds the bar to it, and may fill the rest of an order one worse.
_PRICE_STEPS = 1.5


@dataclass(frozen=True, order=True)
class _Objection:
    row: int
    text: str
    # Or else the fill cannot be judged.
    is_impossible: bool = True


def fills_problems(subject: Subject) -> list[str]:
    lists = _priced_lists(subject)
    found = list(_backward_trades(subject))
    for fills in lists:
        try:
            for name, candles in find_bars(subject.inputs, fills.instrument).items():
                found += _objections(subject, fills, name, candles)
        except CannotCheck as error:  # It must not hide an impossible fill in another list.
            found.append(_Objection(0, str(error), is_impossible=False))
    lines = [each.text for each in sorted(found) if each.is_impossible]
    if not lines and (reason := next(_unjudged(subject.view, found), None)):
        raise CannotCheck(reason)
    if len(lines) > _MOST_LISTED:
        lines[_MOST_LISTED:] = [f"and {count(len(lines) - _MOST_LISTED, 'more impossible fill')}"]
    if lines and subject.terms.slippage is None:
        where = "`params`" if subject.inputs.given_capital is None else "the strategy"
        lines.append(
            f"If this is slippage, state it in {where}: "
            '"costs": {"slippage": {"type": "fixed_bps", "bps": 5}}'
        )
    return lines


def _unjudged(view: ReportView, found: list[_Objection]) -> Iterator[str]:
    """Why a report without an impossible fill does not pass either."""
    for key, fills in view.fills_by_key.items():
        if fills is None:
            of = "of entry" if names.bare(key) in names.TRADES else "of the data"
            yield f"`{key}` is not a list of rows that each state a time or a bar {of}"
        elif gap := fills.first_gap(needs_size=False):
            yield gap
    yield from (each.text for each in sorted(found))
    trades = view.trades
    if trades is not None and not trades.has_exits and not np.isnan(trades.exit_price).all():
        yield "the trades have an exit price, but no `exit_time` or `exit_bar`"


def _priced_lists(subject: Subject) -> list[Fills]:
    """Those of the trades, and those that the report lists, as far as they have prices."""
    readable = filter(None, subject.view.fills_by_key.values())
    lists = [fills for fills in readable if not np.isnan(fills.price).all()]
    # Property tests on candles meet strategies that never trade, and count on a pass.
    is_idle = subject.view.lists_nothing_traded and not subject.inputs.tables
    if not lists and not is_idle:
        lack = "the report lists no trades or fills with a time and a price"
        raise CannotCheck(lack + HOW_TO_LIST_FILLS)
    return lists


def _backward_trades(subject: Subject) -> Iterator[_Objection]:
    if (trades := subject.view.trades) is not None:
        is_backward = (trades.exit_bar < trades.entry_bar) & (trades.exit_bar != NO_BAR)
        for row in np.flatnonzero(is_backward).tolist():
            yield _Objection(row, f"{trades.key}[{row}] exits before it enters")


def _objections(
    subject: Subject, fills: Fills, name: str, candles: Candles
) -> Iterator[_Objection]:
    own = np.flatnonzero([instrument == name for instrument in fills.instrument])
    bars = _own_bars(subject, fills, own, candles)
    traded, prices = candles[bars.clip(0, len(candles) - 1)], fills.price[own]
    has_range = ~np.isnan(traded.low + traded.high)
    low, high = (np.where(has_range, edge, traded.close) for edge in (traded.low, traded.high))
    slip = _slippage(subject, fills, own, traded)
    # Slippage raises the price of a purchase and lowers that of a sale.
    up, down = (np.where(fills.sign[own] == other_side, 0, slip) for other_side in (-1, 1))
    with np.errstate(invalid="ignore"):
        lowest = np.fmin(low, np.fmin(low * (1 - down), low * (1 + up)))
        highest = np.fmax(high, np.fmax(high * (1 + up), high * (1 - down)))
    noise = _NOISE * np.maximum(np.abs(low), np.abs(high))
    noise += _PRICE_STEPS * instrument_terms(subject.view.report, name).price_step
    is_within = (prices >= lowest - noise) & (prices <= highest + noise)
    has_price = ~np.isnan(prices)
    # Without a price, the bar after the last may stand for the exit of a trade that is still open.
    is_outside = (bars == NO_BAR) | (has_price & (bars == len(candles)))
    for at in np.flatnonzero(is_outside | (has_price & ~is_within)).tolist():
        row, fill = fills.row[own[at]], _describe(subject, fills, own[at])
        if is_outside[at]:
            yield _Objection(row, f"{fill} is at a time outside the candles")
            continue
        fill, bar = f"{fill} is at {show_number(prices[at])}", show_bar(candles.time, bars[at])
        if not has_range[at]:
            lack = "no price" if np.isnan(low[at]) else "another close, and no high and low"
            yield _Objection(row, f"{fill}, and for {bar} the data has {lack}", is_impossible=False)
            continue
        span = f"only at {show_number(low[at])}"
        if low[at] != high[at]:
            span = f"from {show_number(low[at])} to {show_number(high[at])}"
        allowed = f", and the stated slippage is {abs(slip[at]):.4%}" if slip[at] else ""
        yield _Objection(row, f"{fill}, but {bar} traded {span}{allowed}")


def _own_bars(subject: Subject, fills: Fills, own: Bars, candles: Candles) -> Bars:
    """An instrument may have other bars than the case as a whole."""
    if np.array_equal(candles.time, subject.view.timeline.times):
        return fills.bar[own]
    times = [fills.time[fill] for fill in own]
    return np.where([time is None for time in times], NO_BAR, Timeline(candles.time).bars_at(times))


def _describe(subject: Subject, fills: Fills, fill: int) -> str:
    trades, notes = subject.view.trades, [fills.instrument[fill]]
    if trades is not None and fills.event[fill] == "exit":
        notes.append(trades.reason[fills.row[fill]])
    note = ", ".join(filter(None, notes))
    return f"{fills.label(fill)} ({note})" if note else fills.label(fill)


def _slippage(subject: Subject, fills: Fills, own: Bars, traded: Candles) -> Floats:
    """The most that each fill may have slipped, as a fraction of its price."""
    stated = subject.terms.slippage or Slippage()
    if stated.half_spreads is not None:
        return stated.half_spreads.take(fills.bar[own], mode="clip")
    if not stated.volume_impact:
        return np.full(len(own), stated.bps / 10_000)
    size = np.nan_to_num(np.abs(fills.qty[own]), nan=1.0)
    with np.errstate(all="ignore"):
        # The impact is that of the order, which was sized before the price slipped.
        to_enter = size * np.fmax(1, fills.price[own] / traded.low)
        execution = subject.terms.execution
        if execution and execution.max_participation is not None:
            # No report tells how large an order was that the bar's volume cut short.
            most = execution.max_participation * traded.volume
            to_enter = np.where(size >= most * (1 - _NOISE), np.inf, to_enter)
        ordered = np.where([fills.event[fill] == "exit" for fill in own], size, to_enter)
        return np.where(traded.volume > 0, stated.volume_impact * ordered / traded.volume, 0.0)
