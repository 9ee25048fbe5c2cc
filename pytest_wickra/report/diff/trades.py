"""Trades of two reports, aligned by time so that one extra trade does not shift all the rest.

In a report that lists only fills, each fill is taken for a trade that has no exit.
"""

from collections import defaultdict, deque
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, zip_longest
from typing import Any, Literal, NamedTuple

from msgspec import Struct

from pytest_wickra.report.diff.change import MOST_LISTED, Change, is_noise
from pytest_wickra.report.diff.differences import differences
from pytest_wickra.report.fills import Fills
from pytest_wickra.report.names import ENTRY, EXIT, KNOWN_AT_ENTRY, SIZE, bare, is_money
from pytest_wickra.report.trades import Trades
from pytest_wickra.report.view import ReportView
from pytest_wickra.support.dates import show_time

_SIDE_OF_SIGN = {1.0: "buy", -1.0: "sell"}


class TradeChange(Struct, frozen=True):
    # Counted from 1, in the new report unless the trade is gone.
    number: int
    what: Literal["added", "removed", "retimed", "changed"]
    label: str
    changes: list[Change]


class TradeDiff(Struct, frozen=True):
    old: int
    new: int
    # Trades in both reports with the same entry, exit and side.
    same_timing: int
    differing: int
    first: list[TradeChange]
    # Whether the reports tell these, so that they can be called the same.
    has_exits: bool
    has_sides: bool
    are_fills: bool = False

    @property
    def noun(self) -> str:
        return "fill" if self.are_fills else "trade"


class _Trade(NamedTuple):
    number: int
    entry: int
    exit: int | None
    side: str
    instrument: str
    row: dict[str, Any]


class _Listing(NamedTuple):
    trades: list[_Trade]
    are_fills: bool
    has_exits: bool
    # Whether sides are stated, and not just taken from sizes that may have no sign.
    has_side_column: bool


@dataclass(frozen=True)
class Alignment:
    trades: TradeDiff
    # When the first trade that differs by more than noise starts to differ.
    first_time: int | None
    # Whether trades differ in a field whose meaning is not known, which could be their side.
    has_unknown_changes: bool

    @property
    def starts_with_other_size(self) -> bool:
        """Sizes that differ only later may follow from an earlier difference in the accounts."""
        first = self.trades.first[:1]
        return any(bare(change.path) in SIZE for trade in first for change in trade.changes)


def align_trades(old_report: ReportView, new_report: ReportView) -> Alignment | None:
    """None unless both reports list trades with entry times, or both list fills with times."""
    old, new = _listing(old_report), _listing(new_report)
    if old is None or new is None or old.are_fills != new.are_fills:
        return None
    olds, news = _by_entry(old.trades), _by_entry(new.trades)
    pairs = [pair for key in sorted(olds | news) for pair in _paired(olds[key], news[key])]
    differing = [(a, b) for a, b in pairs if not (a and b and _agree(a.row, b.row))]
    changed = {
        key for a, b in differing if a and b and a.side == b.side for key in _changed_keys(a, b)
    }
    has_unknown_changes = not all(map(_is_understood, changed))
    all_have_sides = all(trade.side for trade in chain(old.trades, new.trades))
    has_sides = all_have_sides and (new.has_side_column or not has_unknown_changes)
    listed, zone = differing[:MOST_LISTED], new_report.zone
    described = [_describe(a, b, has_sides, new.are_fills, zone) for a, b in listed]
    trades = TradeDiff(
        old=len(old.trades),
        new=len(new.trades),
        same_timing=sum(bool(a and b and a.side == b.side and _exit_alike(a, b)) for a, b in pairs),
        differing=len(differing),
        first=[change for change, _ in described],
        has_exits=old.has_exits and new.has_exits,
        has_sides=has_sides,
        are_fills=new.are_fills,
    )
    return Alignment(trades, described[0][1] if described else None, has_unknown_changes)


def first_revised_trade(old_report: ReportView, new_report: ReportView, end: int) -> int | None:
    """Of the trades or fills that were over before `end`: when the first that differs was."""
    old, new = _listing(old_report), _listing(new_report)
    if old is None or new is None:
        return None
    olds, news = _by_entry(old.trades), _by_entry(new.trades)
    pairs = (pair for key in olds | news for pair in _paired(olds[key], news[key]))
    revised = [(a, b) for a, b in pairs if not (a and b and _agree(a.row, b.row))]
    ends = (each.entry if old.are_fills else each.exit for pair in revised for each in pair if each)
    return min((time for time in ends if time is not None and time < end), default=None)


def _paired(
    olds: list[_Trade], news: list[_Trade]
) -> Iterator[tuple[_Trade | None, _Trade | None]]:
    """Trades that open together: first those of one side, in their order, and then the rest."""
    waiting: dict[str, deque[_Trade]] = defaultdict(deque)
    for trade in news:
        waiting[trade.side].append(trade)
    unpaired = []
    for trade in olds:
        if waiting[trade.side]:
            yield trade, waiting[trade.side].popleft()
        else:
            unpaired.append(trade)
    yield from zip_longest(unpaired, chain.from_iterable(waiting.values()))


def _changed_keys(old: _Trade, new: _Trade) -> Iterator[str]:
    for key in old.row.keys() & new.row.keys():
        if not _agree({key: old.row[key]}, new.row):
            yield key


def _exit_alike(old: _Trade, new: _Trade) -> bool:
    """Exits that cannot be read as times are compared as they are written."""
    if old.exit is None and new.exit is None:
        return not any(bare(key) in EXIT for key in _changed_keys(old, new))
    return old.exit == new.exit


def _is_understood(key: str) -> bool:
    return is_money(key) or bare(key) in (*SIZE, *ENTRY, *EXIT, "amount", "reason", "duration")


def _agree(old: dict[str, Any], new: dict[str, Any]) -> bool:
    for key, value in old.items():
        other = new.get(key, value)
        if type(value) is dict and type(other) is dict:
            if not _agree(value, other):
                return False
        elif value != other and not is_noise(key, value, other):
            return False
    return True


def _listing(report: ReportView) -> _Listing | None:
    if report.trades is not None:
        return _of_trades(report.trades)
    return None if report.listed_fills is None else _of_fills(report.listed_fills)


def _of_trades(trades: Trades) -> _Listing | None:
    found = []
    columns = trades.times(ENTRY), trades.times(EXIT), trades.side, trades.instrument, trades.rows
    for number, (entry, left, side, instrument, row) in enumerate(zip(*columns, strict=True), 1):
        if entry is None:
            return None
        found.append(_Trade(number, entry, left, side, instrument, row))
    return _Listing(found, False, trades.has_exits, trades.has_side_column)


def _of_fills(fills: Fills) -> _Listing | None:
    found = []
    for at, time in enumerate(fills.time):
        if time is None:
            return None
        side = _SIDE_OF_SIGN.get(fills.sign[at], fills.side[at])
        found.append(_Trade(at + 1, time, None, side, fills.instrument[at], fills.rows[at]))
    return _Listing(found, are_fills=True, has_exits=False, has_side_column=all(fills.side))


def _by_entry(trades: list[_Trade]) -> dict[tuple[int, str], list[_Trade]]:
    found = defaultdict(list)
    for trade in trades:
        found[trade.entry, trade.instrument].append(trade)
    return found


def _describe(
    old: _Trade | None, new: _Trade | None, has_sides: bool, is_fill: bool, zone: str
) -> tuple[TradeChange, int]:
    trade = new or old
    assert trade, "a pair has a trade on one side at least"
    has_flipped = old and new and old.side != new.side
    side = f"{old.side or '?'} → {trade.side or '?'}" if old and has_flipped else trade.side
    what = f"{side if has_sides else ''} {trade.instrument}".strip()
    entry = show_time(trade.entry, zone)
    span = entry if is_fill else f"from {entry}"
    if trade.exit is not None:
        span = f"{entry.removesuffix(f' {zone}')} to {show_time(trade.exit, zone)}"
    label = f"{what}, {span}" if what else span
    if old is None or new is None:
        return TradeChange(trade.number, "added" if new else "removed", label, []), trade.entry
    found = [d for d in differences(old.row, new.row) if not (d.is_field or d.is_noise)]
    changes = [d.as_change() for d in sorted(found, key=lambda d: -d.size)]
    exits = [time for time in (old.exit, new.exit) if time is not None]
    differs_at_entry = has_flipped or any(bare(change.path) in KNOWN_AT_ENTRY for change in changes)
    time = trade.entry if differs_at_entry or not exits else min(exits)
    if old.exit == new.exit:
        return TradeChange(trade.number, "changed", label, changes), time
    label += f", was to {'the end' if old.exit is None else show_time(old.exit, zone)}"
    changes = [change for change in changes if bare(change.path) not in EXIT]
    return TradeChange(trade.number, "retimed", label, changes), time
