"""Rule 1: whatever a report dates before the cut stays as it was."""

import math
from collections.abc import Iterator

import numpy as np

from pytest_wickra.checks.account import stands_still
from pytest_wickra.checks.lookahead.data import Data
from pytest_wickra.checks.lookahead.history import EQUITY, Decision, History
from pytest_wickra.checks.subject import show_number
from pytest_wickra.report.conventions import Floats
from pytest_wickra.report.names import FINAL_EXIT
from pytest_wickra.report.timeline import Bars
from pytest_wickra.report.trades import Trades

# An honest engine that works on whole columns may differ in the last bits.
NOISE = 1e-9
# Fewer trades than this, in both runs together, may be of one length by chance.
_FEWEST_SPANS = 10


def changes_before(stop: int, old: History, new: History, data: Data) -> Iterator[str]:
    """The decisions before the bar `stop` that differ, and then the series."""
    if old.lists_fills and new.lists_fills:
        unequal = {each for each, _ in old.fills.items() ^ new.fills.items() if each.bar < stop}
        for decision in sorted(unequal):
            if how := change_of(decision, old, new, data):
                yield f"{decision} at {data.show_bar(decision.bar)} {how}"
    pairs = [
        (name, was, new.curves[name]) for name, was in old.curves.items() if name in new.curves
    ]
    for name in sorted(old.positions.keys() | new.positions.keys()):
        # A report may leave out what is not held.
        was, now = (np.nan_to_num(run.positions.get(name, np.zeros(stop))) for run in (old, new))
        pairs.append((name, was, now))
    for name, was, now in pairs:
        for bar in rows_that_differ(was[:stop], now[:stop])[:1].tolist():
            change = f"goes from {show_number(was[bar])} to {show_number(now[bar])}"
            yield f"{name} at {data.show_bar(bar)} {change}"


def change_of(decision: Decision, old: History, new: History, data: Data) -> str | None:
    """What became of a decision in another run, if anything that its report can show."""
    was, now = (run.fills.get(decision) for run in (old, new))
    old_size, new_size = (fill.size if fill else 0.0 for fill in (was, now))
    if decision.event == "entry" and differs(old_size, new_size):
        lesser, greater = (old, new) if old_size < new_size else (new, old)
        if _may_hide_entry(decision, lesser, greater, data):
            return None
    if was is None or now is None:
        return "is gone" if was else "appears"
    if differs(was.price, now.price):
        return f"moves from a price of {show_number(was.price)} to {show_number(now.price)}"
    if differs(was.size, now.size):
        return f"goes from a size of {show_number(was.size)} to {show_number(now.size)}"
    return None


def differs(old: float, new: float) -> bool:
    return not (math.isclose(old, new, rel_tol=NOISE) or (math.isnan(old) and math.isnan(new)))


def rows_that_differ(was: Floats, now: Floats) -> Bars:
    if np.array_equal(was, now, equal_nan=True):
        return np.zeros(0, np.int64)
    # A sum that should be zero keeps a residue of the size of its terms.
    residue = 1e-3 * NOISE * np.abs(was[np.isfinite(was)]).max(initial=0)
    return np.flatnonzero(~np.isclose(was, now, rtol=NOISE, atol=residue, equal_nan=True))


def _may_hide_entry(entry: Decision, run: History, other: History, data: Data) -> bool:
    """Many engines list no trade that is open at the end. Could this one be so in `run`?"""
    if run.trades is None or other.trades is None:
        return False
    for trades in (run.trades, other.trades):
        if len(trades) and (FINAL_EXIT in trades.reason or not trades.is_closed.all()):
            return False
    # Where every trade is held for the same number of bars, this one would have ended in time.
    spans = np.concatenate([each.exit_bar - each.entry_bar for each in (run.trades, other.trades)])
    if len(spans) >= _FEWEST_SPANS and not np.ptp(spans) and entry.bar + spans[0] < run.bars - 1:
        return False
    is_followed = any(
        each.instrument == entry.instrument
        and (each.bar > entry.bar or (each.bar == entry.bar and each.event == "entry"))
        for each in run.fills
    )
    if is_followed and not any(_overlap(each.trades, entry.instrument) for each in (run, other)):
        return False
    if (equity := run.curves.get(EQUITY)) is None:
        return True
    close = data.tradable[0].main.by_bar(len(equity), run.changes) if data.prices else equity
    return not stands_still(equity[entry.bar :], close[entry.bar :])


def _overlap(trades: Trades | None, instrument: str) -> bool:
    """Whether several trades in the instrument are ever held at once."""
    if trades is None or not len(trades):
        return False
    is_own = np.array(trades.instrument) == instrument
    entries, exits = trades.entry_bar[is_own], trades.exit_bar[is_own]
    order = np.lexsort((exits, entries))
    return bool(np.any(entries[order][1:] < exits[order][:-1]))
