"""`diff`: what moved between two reports, by how much, and from when. It runs nothing."""

from collections import Counter
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from pytest_wickra.report import names
from pytest_wickra.report.diff.change import MOST_LISTED, Change, Difference, FrameChange
from pytest_wickra.report.diff.chart import Chart, make_chart
from pytest_wickra.report.diff.differences import differences
from pytest_wickra.report.diff.kinds import Kind, kind_of_change
from pytest_wickra.report.diff.trades import TradeDiff, align_trades, first_revised_trade
from pytest_wickra.report.frame import RESULT, Frame
from pytest_wickra.report.view import ReportView
from pytest_wickra.support.dates import show_time
from pytest_wickra.support.paths import EVERY, join_path

_ROWS_BEFORE_FIGURES = 2


class Divergence(Struct, frozen=True):
    bar: int | None
    time: int
    date: str
    change: Change | None
    # Where a compact case keeps only a digest, the divergence lies between here and there.
    last_bar: int | None = None
    last_date: str | None = None


class Diff(Struct, frozen=True, omit_defaults=True):
    """With the defaults, of reports that were not compared."""

    kind: Kind | None = None
    divergence: Divergence | None = None
    trades: TradeDiff | None = None
    # Values that moved, the largest first, and fields that were added or removed.
    moves: list[Change] = []
    fields: list[Change] = []
    frames: list[FrameChange] = []
    has_same_equity: bool = False
    chart: Chart | None = None


def diff(
    old: ReportView, new: ReportView, *, with_trades: bool = True, with_chart: bool = False
) -> Diff:
    found = list(differences(old.tree, new.tree))
    values = [difference for difference in found if not difference.is_field]
    aligned = align_trades(old, new) if with_trades else None
    trades, trade_time = (aligned.trades, aligned.first_time) if aligned else (None, None)
    shares_a_key = old.tree.keys() & new.tree.keys()
    kind = kind_of_change(found, aligned, new.trades_key) if shares_a_key else "values"
    if trade_time is not None:
        # Row by row, trades that have shifted would drown what really moved.
        values = [difference for difference in values if difference.steps[0] != new.trades_key]
    frames = {each.frame.path: each.frame for each in found if each.frame}
    values = [each for each in values if each.what != "retyped"]  # `frames` tells these.
    divergence = _first_divergence(values, trade_time, old, new)
    diverges_at = divergence.time if divergence else None
    equity = names.find_key(new.report, names.EQUITY)
    has_metrics = names.find_key(new.report, names.METRICS) is not None
    return Diff(
        kind=kind,
        divergence=divergence,
        trades=trades,
        moves=[each.as_change() for each in _ranked(values, has_metrics)[:MOST_LISTED]],
        fields=_fields(found)[:MOST_LISTED],
        frames=list(frames.values())[:MOST_LISTED],
        has_same_equity=all(each.steps[0] not in (equity, RESULT) for each in found)
        and new.equity is not None,
        chart=make_chart(old, new, diverges_at, trades) if with_chart else None,
    )


def first_revision(old: ReportView, new: ReportView) -> int | None:
    """The first time at which `new`, a run on further bars, tells another past than `old`.

    What was still going on when the old bars ended may differ: their last bar, a month that was
    not over, a trade that was open, and what became of an order.
    """
    if not len(old.timeline):
        return None
    end = int(old.timeline.times[-1])
    times = [first_revised_trade(old, new, end)]
    for difference in differences(old.tree, new.tree):
        first = difference.first or difference
        part, field = (names.bare(str(first.steps[at])) for at in (0, -1))
        is_open = part in names.TRADES or (
            part == "orders" and field.startswith(("status", "fill"))
        )
        if is_open or first.is_noise or first.is_field or (time := _time_of(first, old)) is None:
            continue
        before = _time_before_last_row(first, old)
        # Months differ in length, so the last period may be a little longer than the one before.
        if before is None or time + (time - before) * 1.2 < end:
            times.append(time)
    return min((time for time in times if time is not None and time < end), default=None)


def _time_of(difference: Difference, view: ReportView) -> int | None:
    if difference.time:
        return view.timeline.parse(difference.time)
    return view.time_at(difference.steps)


def _time_before_last_row(difference: Difference, view: ReportView) -> int | None:
    """For a difference in the last row of a series: the time of the row before."""
    part: Any = view.tree
    for depth, step in enumerate(difference.steps):
        if type(part) is Frame:
            rows: list[Any] = [*range(part.length)[-2:]]
            step = rows[-1] if rows and part.steps_to(rows[-1], 0) == (step,) else step
        elif isinstance(step, int):
            rows = [*range(len(part))[-2:]]
        elif names.is_row_label(step):
            rows = sorted(part, key=names.row_order)[-2:]
        else:
            part = part.get(step, {})
            continue
        return view.time_at((*difference.steps[:depth], rows[0])) if rows[1:] == [step] else None
    return None


def _ranked(values: list[Difference], has_metrics: bool) -> list[Difference]:
    """The largest first, except that rows do not crowd out the figures that sum a report up."""
    by_size = sorted(values, key=lambda each: (each.is_noise, each.what == "block", -each.size))
    rows = [each for each in by_size if each.is_in_rows and not each.is_noise]
    demoted = set(map(id, rows if has_metrics else rows[_ROWS_BEFORE_FIGURES:]))
    # Where frames moved, the headline figures lead, and the frames take turns with their columns.
    seen, turn = Counter[str](), {}
    for each in by_size:
        if each.frame:
            turn[id(each)] = seen[each.frame.path]
            seen[each.frame.path] += 1

    def rank(each: Difference) -> tuple[bool, bool, bool, int]:
        is_headline = seen and not each.is_in_rows and names.headline_place(str(each.steps[-1]))
        return each.is_noise, not is_headline, id(each) in demoted, turn.get(id(each), 0)

    return sorted(by_size, key=rank)


def _fields(found: list[Difference]) -> list[Change]:
    """A field that came or went in many rows is named once, as `trades[*].note`."""
    fields = {}
    for difference in found:
        if difference.is_field:
            path = join_path(EVERY if type(step) is int else step for step in difference.steps)
            fields[path, difference.what] = replace(difference.as_change(), path=path)
    return list(fields.values())


def _first_divergence(
    found: list[Difference], trade_time: int | None, old: ReportView, new: ReportView
) -> Divergence | None:
    """The earliest difference that has a time. Noise counts only where there is nothing else."""
    candidates = [d for d in found if not d.is_noise] or (found if trade_time is None else [])
    timed = []
    for each in (difference.first or difference for difference in candidates):
        if times := [t for view in (old, new) if (t := _time_of(each, view)) is not None]:
            timed.append((min(times), each))
    if any(each.what == "block" for _, each in timed):
        # A block of an array with a row per bar is narrower than one of trades that starts earlier.
        timed = [pair for pair in timed if new.has_row_per_bar(pair[1].steps)] or timed
    time, first = min(timed, key=lambda pair: pair[0], default=(None, None))
    if trade_time is not None and (time is None or trade_time < time):
        time, first = trade_time, None
    if time is None:
        return None
    timeline = new.timeline
    bar, date, change = (
        timeline.bar_at(time),
        show_time(time, new.zone),
        first.as_change() if first else None,
    )
    if first is None or first.what != "block":
        return Divergence(bar, time, date, change)
    last = new.time_at((*first.steps[:-1], first.new))
    if last is None:
        last = int(timeline.times.max(initial=time))
    return Divergence(bar, time, date, change, timeline.bar_at(last), show_time(last, new.zone))
