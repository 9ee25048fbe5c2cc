"""Trades of two reports, aligned by time so that one extra trade does not shift all the rest."""

from collections import Counter
from dataclasses import dataclass
from typing import Any, NamedTuple

from pytest_wickra.dates import show_time
from pytest_wickra.explain.diff import differences, is_noise
from pytest_wickra.finding import MOST_LISTED, TradeChange, TradeDiff
from pytest_wickra.report.names import ENTRY, EXIT, KNOWN_AT_ENTRY, bare
from pytest_wickra.report.trades import Trades


class _Trade(NamedTuple):
    number: int
    entry: int
    exit: int | None
    # With its instrument, if the report names one.
    side: str
    row: dict[str, Any]


@dataclass(frozen=True)
class Alignment:
    trades: TradeDiff
    # When the first trade that differs by more than noise starts to differ.
    first_time: int | None


def align_trades(old: Trades | None, new: Trades | None) -> Alignment | None:
    """None unless both reports list trades with entry times."""
    olds, news = _by_entry(old), _by_entry(new)
    if olds is None or news is None:
        return None
    pairs = [(olds.get(entry), news.get(entry)) for entry in sorted(olds | news)]
    differing = [(a, b) for a, b in pairs if not (a and b and _agree(a.row, b.row))]
    described = [_describe(a, b) for a, b in differing[:MOST_LISTED]]
    trades = TradeDiff(
        old=len(olds),
        new=len(news),
        same_timing=sum(bool(a and b and a.exit == b.exit) for a, b in pairs),
        differing=len(differing),
        first=[change for change, _ in described],
    )
    return Alignment(trades, described[0][1] if described else None)


def _agree(old: dict[str, Any], new: dict[str, Any]) -> bool:
    for key, value in old.items():
        other = new.get(key, value)
        if type(value) is dict and type(other) is dict:
            if not _agree(value, other):
                return False
        elif value != other and not is_noise(key, value, other):
            return False
    return True


def _by_entry(trades: Trades | None) -> dict[tuple[int, str, int], _Trade] | None:
    if trades is None:
        return None
    found = {}
    seen: Counter[tuple[int, str]] = Counter()
    sides = (
        f"{side} {name}".strip() for side, name in zip(trades.side, trades.instrument, strict=True)
    )
    columns = trades.times(ENTRY), trades.times(EXIT), sides, trades.rows
    for number, (entry, left, side, row) in enumerate(zip(*columns, strict=True), 1):
        if entry is None:
            return None
        # Trades that open together are paired in their order.
        found[entry, side, seen[entry, side]] = _Trade(number, entry, left, side, row)
        seen[entry, side] += 1
    return found


def _describe(old: _Trade | None, new: _Trade | None) -> tuple[TradeChange, int]:
    trade = new or old
    assert trade, "a pair has a trade on one side at least"
    left = "the end" if trade.exit is None else show_time(trade.exit)
    label = f"{trade.side}, {show_time(trade.entry).removesuffix(' UTC')} to {left}"
    if old is None or new is None:
        return TradeChange(trade.number, "added" if new else "removed", label, []), trade.entry
    found = [d for d in differences(old.row, new.row) if not (d.is_field or d.is_noise)]
    changes = [d.as_change() for d in sorted(found, key=lambda d: -d.size)]
    exits = [time for time in (old.exit, new.exit) if time is not None]
    differs_at_entry = any(bare(change.path) in KNOWN_AT_ENTRY for change in changes)
    time = trade.entry if differs_at_entry or not exits else min(exits)
    if old.exit == new.exit:
        return TradeChange(trade.number, "changed", label, changes), time
    label += f", was to {'the end' if old.exit is None else show_time(old.exit)}"
    changes = [change for change in changes if bare(change.path) not in EXIT]
    return TradeChange(trade.number, "retimed", label, changes), time
