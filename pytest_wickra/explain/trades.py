"""Trades of two reports, aligned by time so that one extra trade does not shift all the rest."""

from collections import Counter
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

from pytest_wickra.dates import parse_time, show_time
from pytest_wickra.explain.diff import differences, is_noise, is_number
from pytest_wickra.explain.finding import MOST_LISTED, TradeChange, Trades

_KNOWN_AT_ENTRY = ("entryprice", "qty", "size")


class _Trade(NamedTuple):
    number: int
    entry: int
    exit: int | None
    side: str
    row: dict[str, Any]


@dataclass(frozen=True)
class Alignment:
    key: str
    trades: Trades
    # When the first trade that differs by more than noise starts to differ.
    first_time: int | None


def align_trades(old: dict[str, Any], new: dict[str, Any], like: int) -> Alignment | None:
    """None unless both reports list trades with entry times. `like` is any time of the candles."""
    key = next((key for key in new if _bare(key) == "trades"), "trades")
    olds, news = _by_entry(old.get(key), like), _by_entry(new.get(key), like)
    if olds is None or news is None:
        return None
    pairs = [(olds.get(entry), news.get(entry)) for entry in sorted(olds | news)]
    differing = [(a, b) for a, b in pairs if not (a and b and _agree(a.row, b.row))]
    described = [_describe(a, b) for a, b in differing[:MOST_LISTED]]
    trades = Trades(
        old=len(olds),
        new=len(news),
        same_timing=sum(bool(a and b and a.exit == b.exit) for a, b in pairs),
        differing=len(differing),
        first=[change for change, _ in described],
    )
    return Alignment(key, trades, described[0][1] if described else None)


def _agree(old: dict[str, Any], new: dict[str, Any]) -> bool:
    for key, value in old.items():
        other = new.get(key, value)
        if type(value) is dict and type(other) is dict:
            if not _agree(value, other):
                return False
        elif value != other and not is_noise(key, value, other):
            return False
    return True


def _bare(key: str) -> str:
    """`entry_time`, `EntryTime` and `entryTime` are one name."""
    return key.replace("_", "").replace(" ", "").lower()


def _by_entry(rows: Any, like: int) -> dict[tuple[int, str, int], _Trade] | None:
    if type(rows) is not list or any(type(row) is not dict for row in rows):
        return None
    trades = {}
    repeats: Counter[tuple[int, str, int]] = Counter()
    for number, row in enumerate(rows, 1):
        entry_key, exit_key, side_key, size_key = _keys_of_trade(tuple(row))
        if (entry := parse_time(row.get(entry_key), like)) is None:
            return None
        size = row.get(size_key)
        side = str(row.get(side_key) or ("short" if is_number(size) and size < 0 else "long"))
        # Trades that open together are paired in their order.
        identity = entry, side, 0
        if identity in trades:
            repeats[identity] += 1
            identity = entry, side, repeats[identity]
        trades[identity] = _Trade(number, entry, parse_time(row.get(exit_key), like), side, row)
    return trades


@lru_cache(maxsize=16)
def _keys_of_trade(keys: tuple[str, ...]) -> tuple[str | None, ...]:
    """How a row spells its entry time, exit time, side and size."""
    spelling = {_bare(key): key for key in keys}
    size = spelling.get("qty", spelling.get("size"))
    return spelling.get("entrytime"), spelling.get("exittime"), spelling.get("side"), size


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
    differs_at_entry = any(_bare(change.path) in _KNOWN_AT_ENTRY for change in changes)
    time = trade.entry if differs_at_entry or not exits else min(exits)
    if old.exit == new.exit:
        return TradeChange(trade.number, "changed", label, changes), time
    label += f", was to {'the end' if old.exit is None else show_time(old.exit)}"
    changes = [change for change in changes if _bare(change.path) != "exittime"]
    return TradeChange(trade.number, "retimed", label, changes), time
