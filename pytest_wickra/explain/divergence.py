"""The first moment at which two reports differ."""

from pytest_wickra.explain.diff import Difference
from pytest_wickra.finding import Divergence
from pytest_wickra.report.view import ReportView
from pytest_wickra.support.dates import show_time


def first_divergence(
    found: list[Difference], trade_time: int | None, old: ReportView, new: ReportView
) -> Divergence | None:
    """The earliest difference that has a time. Noise counts only where there is nothing else."""
    candidates = [d for d in found if not d.is_noise] or (found if trade_time is None else [])
    timed = []
    for each in (difference.first or difference for difference in candidates):
        if times := [t for view in (old, new) if (t := view.time_at(each.steps)) is not None]:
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
    bar, date, change = timeline.bar_at(time), show_time(time), first.as_change() if first else None
    if first is None or first.what != "block":
        return Divergence(bar, time, date, change)
    last = new.time_at((*first.steps[:-1], first.new))
    if last is None:
        last = int(timeline.times.max(initial=time))
    return Divergence(bar, time, date, change, timeline.bar_at(last), show_time(last))
