"""Pairs the fills of two lists by instrument and side, the nearest in time first."""

import datetime as dt
import heapq
from dataclasses import dataclass

import numpy as np

from pytest_wickra.data.notes import Mask
from pytest_wickra.data.times import DAY_MICROS, MICROS, Integers
from pytest_wickra.fills import NO_ORDER, FillList, labels
from pytest_wickra.report.conventions import Floats

# No zone changes its offset within one of these.
_QUARTER_HOUR = 900 * MICROS
_SAME_SIZE = 1e-9

_Pairs = tuple[Integers, Integers]


@dataclass(frozen=True)
class Matching:
    # Row by row, the fills that match.
    a: FillList
    b: FillList
    only_a: FillList
    only_b: FillList
    # B's time less A's, in seconds. NaN for a fill that was matched with a date by its day.
    delay: Floats


def match(a: FillList, b: FillList, within: int) -> Matching:
    """`within` is in microseconds. Both have the same `names`."""
    a, b = as_orders(a), as_orders(b)
    days = comparable_times(a, b)
    sizes = labels(np.r_[a.instrument, b.instrument], np.r_[a.qty, b.qty])
    # Twins go first, so that one fill too many at an instant does not shift the others' partners.
    passes = [(np.split(sizes, [len(a)]), days, 0), ([a.group, b.group], days, within)]
    if a.is_daily != b.is_daily and 0 < within < DAY_MICROS // 2:
        # Where bars start at midnight, a fill may come a moment before that.
        passes.insert(0, ([a.group, b.group], (a.time, b.time), within))
    partner, delay = np.full(len(a), -1), np.full(len(a), np.nan)
    for groups, times, window in passes:
        free_a = np.flatnonzero(partner < 0)
        free_b = np.flatnonzero(np.bincount(partner + 1, minlength=len(b) + 1)[1:] == 0)
        in_a, in_b = _nearest_first(
            np.r_[groups[0][free_a], groups[1][free_b]],
            np.r_[times[0][free_a], times[1][free_b]],
            np.r_[a.qty[free_a], b.qty[free_b]],
            np.r_[a.price[free_a], b.price[free_b]],
            len(free_a),
            window,
        )
        partner[free_a[in_a]] = free_b[in_b]
        if a.is_daily == b.is_daily or times is not days:
            delay[free_a[in_a]] = (b.time[free_b[in_b]] - a.time[free_a[in_a]]) / MICROS
    in_a = np.flatnonzero(partner >= 0)
    in_b = partner[in_a]
    pair_of_a = _with_further_parts(a, days[0], in_a, b.take(in_b), days[1][in_b], within)
    pair_of_b = _with_further_parts(b, days[1], in_b, a.take(in_a), days[0][in_a], within)
    return Matching(
        a=_by_pair(a, pair_of_a),
        b=_by_pair(b, pair_of_b),
        only_a=a.take(pair_of_a < 0),
        only_b=b.take(pair_of_b < 0),
        delay=delay[in_a],
    )


def as_orders(fills: FillList) -> FillList:
    """The parts of one order count as one."""
    if np.bincount(fills.order[fills.order != NO_ORDER]).max(initial=0) <= 1:
        return fills
    order = np.where(fills.order == NO_ORDER, -1 - np.arange(len(fills)), fills.order)
    return fills.merged(labels(fills.group, order))


def comparable_times(a: FillList, b: FillList) -> _Pairs:
    """Against dates, a fill counts with its day: on its own clock, unless that is just UTC."""
    if a.is_daily == b.is_daily:
        return a.time, b.time
    daily, timed = (a, b) if a.is_daily else (b, a)
    zone = daily.zone if timed.zone == dt.UTC else timed.zone
    quarters, of_fill = np.unique(timed.time // _QUARTER_HOUR, return_inverse=True)
    epoch = dt.datetime(1970, 1, 1, tzinfo=dt.UTC)
    moments = (epoch + dt.timedelta(minutes=15 * quarter) for quarter in quarters.tolist())
    days = [(moment.astimezone(zone or dt.UTC).date() - epoch.date()).days for moment in moments]
    dates = np.array(days, np.int64)[of_fill] * DAY_MICROS
    return (a.time, dates) if a.is_daily else (dates, b.time)


def nearest(group: Integers, time: Integers, among_group: Integers, among: Integers) -> _Pairs:
    """For each, the position of the nearest of its group among the others, or -1; and how far."""
    order = np.lexsort((among, among_group))
    moments = np.sort(np.r_[time, among])

    def key(groups: Integers, times: Integers) -> Integers:
        return groups * len(moments) + np.searchsorted(moments, times)

    after = np.searchsorted(key(among_group, among)[order], key(group, time))
    sides = order[np.clip([after - 1, after], 0, len(order) - 1)]
    far = np.iinfo(np.int64).max
    distances = np.where(among_group[sides] == group, np.abs(among[sides] - time), far)
    best, distance = np.choose(distances.argmin(axis=0), sides), distances.min(axis=0)
    return np.where(distance == far, -1, best), distance


def _nearest_first(
    group: Integers, time: Integers, qty: Floats, price: Floats, count_a: int, window: int
) -> _Pairs:
    """Of A's fills followed by B's. The nearest two are always neighbours in the order of time."""
    is_b = np.arange(len(time)) >= count_a
    order = np.lexsort((time, group))
    # At one instant A's are laid out the other way round than B's, so that they pair up by size.
    changes = (np.diff(keys[order], prepend=-1) != 0 for keys in (group, time, is_b))
    instant = np.logical_or.reduce([*changes]).cumsum()
    is_tied = np.bincount(instant)[instant] > 1
    tied, way = order[is_tied], np.where(is_b[order[is_tied]], 1, -1)
    by_size = np.lexsort((way * tied, way * price[tied], way * np.abs(qty[tied]), instant[is_tied]))
    order[is_tied] = tied[by_size]
    lefts, rights, is_worth_a_round = [], [], True
    # A round costs far less than the queue does, unless each pair has to wait for another.
    while is_worth_a_round:
        starts, is_kept = _sure_pairs(group[order], time[order], is_b[order], window)
        lefts.append(order[starts])
        rights.append(order[starts + 1])
        is_worth_a_round, order = is_kept.sum() < 0.9 * len(order), order[is_kept]
    queued = _from_queue(group[order], time[order], is_b[order], window)
    left = np.concatenate([*lefts, order[queued[0]]])
    right = np.concatenate([*rights, order[queued[1]]])
    return np.minimum(left, right), np.maximum(left, right) - count_a


def _sure_pairs(group: Integers, time: Integers, is_b: Mask, window: int) -> tuple[Integers, Mask]:
    """The first of each two that are nearest to each other; and the others that may yet match."""
    at, far = np.arange(len(time)), np.iinfo(np.int64).max
    turns = np.flatnonzero(is_b[1:] != is_b[:-1])
    run = np.searchsorted(turns, at)

    def distance(left: Integers, right: Integers) -> Integers:
        is_near = (group[left] == group[right]) & (time[right] - time[left] <= window)
        return np.where(is_near & (left < right), 2 * (time[right] - time[left]) + is_b[left], far)

    # To the nearest of the other side.
    back = distance(np.where(run > 0, np.append(0, turns)[run], at), at)
    ahead = distance(at, np.where(run < len(turns), np.append(turns, 0)[run] + 1, at))
    starts = turns[(ahead[turns] < back[turns]) & (back[turns + 1] < ahead[turns + 1])]
    is_kept = np.minimum(back, ahead) < far
    is_kept[starts] = is_kept[starts + 1] = False
    return starts, is_kept


def _from_queue(
    group: Integers, time: Integers, is_b: Mask, window: int
) -> tuple[list[int], list[int]]:
    """When two are paired, their outer neighbours become neighbours. At a tie, B comes later."""
    lefts: list[int] = []
    rights: list[int] = []
    groups, times, sides, count = group.tolist(), time.tolist(), is_b.tolist(), len(time)
    before, after = list(range(-1, count)), list(range(1, count + 2))
    is_free = [True] * count
    queue: list[tuple[int, bool, int, int]] = []

    def offer(left: int, right: int) -> None:
        if left >= 0 and right < count and sides[left] != sides[right]:
            distance = times[right] - times[left]
            if groups[left] == groups[right] and distance <= window:
                heapq.heappush(queue, (distance, sides[left], left, right))

    for at in np.flatnonzero(is_b[1:] != is_b[:-1]).tolist():
        offer(at, at + 1)
    while queue:
        _, _, left, right = heapq.heappop(queue)
        if is_free[left] and is_free[right]:
            is_free[left] = is_free[right] = False
            lefts.append(left)
            rights.append(right)
            left, right = before[left], after[right]
            after[left], before[right] = right, left
            offer(left, right)
    return lefts, rights


def _with_further_parts(
    fills: FillList,
    time: Integers,
    matched: Integers,
    partners: FillList,
    partner_time: Integers,
    within: int,
) -> Integers:
    """The pair of each fill, or -1.

    Without ids, fills that are left over are parts of the nearest pair if they complete its size,
    or if they come at the instant of its fill and bring the sizes closer.
    """
    pair = np.full(len(fills), -1)
    pair[matched] = np.arange(len(matched))
    left = np.flatnonzero((pair < 0) & (fills.order == NO_ORDER))
    if not len(left) or not len(matched):
        return pair
    near, distance = nearest(fills.group[left], time[left], partners.group, partner_time)
    left, near = left[distance <= within], near[distance <= within]
    lacking = partners.qty - fills.qty[matched]
    then_lacking = np.abs(lacking - np.bincount(near, fills.qty[left], len(matched)))
    are_at_once = np.bincount(near, time[left] != time[matched][near], len(matched)) == 0
    joins = then_lacking <= _SAME_SIZE * np.abs(partners.qty)
    joins |= are_at_once & (then_lacking < np.abs(lacking))
    pair[left[joins[near]]] = near[joins[near]]
    return pair


def _by_pair(fills: FillList, pair: Integers) -> FillList:
    rows = np.flatnonzero(pair >= 0)
    rows = rows[np.argsort(pair[rows], kind="stable")]
    return fills.take(rows).merged(pair[rows])
