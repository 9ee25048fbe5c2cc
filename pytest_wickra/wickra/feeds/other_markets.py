"""The feeds `reference` and `sections`, which are the bars of other markets."""

from collections.abc import Iterator

import numpy as np
from msgspec import Struct

from pytest_wickra.data.notes import Mask
from pytest_wickra.errors import EngineError
from pytest_wickra.support.dates import show_nanoseconds
from pytest_wickra.wickra.feeds.source import BarTimes, Feed, Ints, Source

_FLAGS = {"true": True, "false": False, "1.0": True, "0.0": False, "1": True, "0": False}


def reference_feed(source: Source, bars: BarTimes) -> Feed:
    """A bar gets the close of the second market's last bar that opened no later."""
    source.require_one_instrument()
    times, closes = source.stated("close")
    is_at_odds = (np.diff(times) == 0) & (np.diff(closes) != 0)
    if is_at_odds.any():
        raise source.refusal(source.times == times[1:][is_at_odds][0], "a second close")
    rows = np.searchsorted(times, bars.opens, side="right") - 1
    if rows[0] < 0:
        start = f"starts at {show_nanoseconds(int(times[0]))}" if len(times) else "has no close"
        raise EngineError(
            f"the table 'reference' {start}, and the engine needs a close for every bar from "
            f'{show_nanoseconds(int(bars.opens[0]))} on; give the case a "window" that both cover'
        )

    def warnings() -> Iterator[str]:
        if (is_stale := times[rows] != bars.opens).any():
            yield f"no bar opens at the same time, so an earlier one is used: {bars.show(is_stale)}"

    return Feed(closes[rows].tolist(), warnings)


class _Member(Struct, gc=False, omit_defaults=True):
    change: float
    volume: float
    new_high: bool = False
    new_low: bool = False


class _Section(Struct, gc=False):
    members: list[_Member]


def sections_feed(source: Source, bars: BarTimes) -> Feed:
    """A bar gets the members' last bars that opened no later, unless those are used."""
    change, volume = source.numbers("change"), source.numbers("volume")
    flags = _flags(source, "new_high"), _flags(source, "new_low")
    members = list(map(_Member, change.tolist(), volume.tolist(), *flags))
    times = source.times
    stops = np.searchsorted(times, bars.opens, side="right")
    starts = np.searchsorted(times, times[stops - 1]) if len(times) else stops
    # A change counts once, so a bar without rows of its own gets none.
    used = np.append(np.searchsorted(times, bars.opens[0] - bars.length, side="right"), stops[:-1])
    starts = np.clip(starts, used, stops)

    def warnings() -> Iterator[str]:
        if (is_empty := starts == stops).any():
            yield f"no members, and so no value: {bars.show(is_empty)}"
        if (is_lost := _is_passed_over(starts, stops, len(times))).any():
            yield f"a bar gets the rows of one time only, and none gets {source.show(is_lost)}"
        if (is_repeat := _is_listed_again(source)).any():
            yield f"a member is listed twice at one time and counts twice: {source.show(is_repeat)}"
        negatives = np.append(0, np.cumsum(volume < 0))
        if (is_dropped := negatives[stops] > negatives[starts]).any():
            yield f"the engine drops a section with a negative volume: {bars.show(is_dropped)}"

    spans = zip(starts.tolist(), stops.tolist(), strict=True)
    return Feed([_Section(members[start:stop]) for start, stop in spans], warnings)


def _is_passed_over(starts: Ints, stops: Ints, rows: int) -> Mask:
    """The rows between those of one bar and those of the next."""
    is_lost = np.zeros(rows, bool)
    for stop, start in zip(stops[:-1].tolist(), starts[1:].tolist(), strict=True):
        is_lost[stop:start] = True
    return is_lost


def _is_listed_again(source: Source) -> Mask:
    is_repeat = np.zeros(len(source.table), bool)
    first_row: dict[tuple[int, str], int] = {}
    for row, key in enumerate(zip(source.times.tolist(), source.symbols(), strict=False)):
        is_repeat[row] = first_row.setdefault(key, row) != row
    return is_repeat


def _flags(source: Source, name: str) -> list[bool]:
    return source.meanings(name, _FLAGS) if name in source.table else [False] * len(source.table)
