"""Trades of two reports, aligned by time so that one extra trade does not shift all the rest."""

from collections import defaultdict, deque
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, zip_longest
from typing import Any, NamedTuple

from pytest_wickra.dates import show_time
from pytest_wickra.explain.diff import differences, is_noise
from pytest_wickra.finding import MOST_LISTED, TradeChange, TradeDiff
from pytest_wickra.report.names import ENTRY, EXIT, KNOWN_AT_ENTRY, SIZE, bare
from pytest_wickra.report.trades import Trades


class _Trade(NamedTuple):
    number: int
    entry: int
    exit: int | None
    side: str
    instrument: str
    row: dict[str, Any]


@dataclass(frozen=True)
class Alignment:
    trades: TradeDiff
    # When the first trade that differs by more than noise starts to differ.
    first_time: int | None

    @property
    def starts_with_other_size(self) -> bool:
        """Sizes that differ only later may follow from an earlier difference in the accounts."""
        first = self.trades.first[:1]
        return any(bare(change.path) in SIZE for trade in first for change in trade.changes)


def align_trades(old: Trades | None, new: Trades | None) -> Alignment | None:
    """None unless both reports list trades with entry times."""
    olds, news = _by_entry(old), _by_entry(new)
    if old is None or new is None or olds is None or news is None:
        return None
    pairs = [pair for key in sorted(olds | news) for pair in _paired(olds[key], news[key])]
    differing = [(a, b) for a, b in pairs if not (a and b and _agree(a.row, b.row))]
    described = [_describe(a, b) for a, b in differing[:MOST_LISTED]]
    trades = TradeDiff(
        old=len(old),
        new=len(new),
        same_timing=sum(bool(a and b and (a.exit, a.side) == (b.exit, b.side)) for a, b in pairs),
        differing=len(differing),
        first=[change for change, _ in described],
        has_sides=all(old.side) and all(new.side),
    )
    return Alignment(trades, described[0][1] if described else None)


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


def _agree(old: dict[str, Any], new: dict[str, Any]) -> bool:
    for key, value in old.items():
        other = new.get(key, value)
        if type(value) is dict and type(other) is dict:
            if not _agree(value, other):
                return False
        elif value != other and not is_noise(key, value, other):
            return False
    return True


def _by_entry(trades: Trades | None) -> dict[tuple[int, str], list[_Trade]] | None:
    if trades is None:
        return None
    found = defaultdict(list)
    columns = trades.times(ENTRY), trades.times(EXIT), trades.side, trades.instrument, trades.rows
    for number, (entry, left, side, instrument, row) in enumerate(zip(*columns, strict=True), 1):
        if entry is None:
            return None
        found[entry, instrument].append(_Trade(number, entry, left, side, instrument, row))
    return found


def _describe(old: _Trade | None, new: _Trade | None) -> tuple[TradeChange, int]:
    trade = new or old
    assert trade, "a pair has a trade on one side at least"
    left = "the end" if trade.exit is None else show_time(trade.exit)
    has_flipped = old and new and old.side != new.side
    side = f"{old.side or '?'} → {trade.side or '?'}" if old and has_flipped else trade.side
    what = f"{side} {trade.instrument}".strip()
    span = f"{show_time(trade.entry).removesuffix(' UTC')} to {left}"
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
    label += f", was to {'the end' if old.exit is None else show_time(old.exit)}"
    changes = [change for change in changes if bare(change.path) not in EXIT]
    return TradeChange(trade.number, "retimed", label, changes), time
