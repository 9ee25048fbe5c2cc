"""The settlements in `derivs`, each of which is to be charged once."""

from collections.abc import Iterator

import numpy as np

from pytest_wickra.data.columns.feed_roles import SETTLED_RATE
from pytest_wickra.errors import EngineError
from pytest_wickra.wickra.feeds.bar_times import BarTimes, Ints
from pytest_wickra.wickra.feeds.needs import Needs
from pytest_wickra.wickra.feeds.pauses import is_overdue
from pytest_wickra.wickra.feeds.source import Floats, Source

# Venues that settle most often do so hourly, and stamp it a moment late.
_SHORTEST_INTERVAL = 59 * 60 * 10**9


def settlements(source: Source) -> tuple[Ints, Floats]:
    """Their times and their rates."""
    if SETTLED_RATE not in source.table:
        raise EngineError(
            f"costs.funding needs the column {SETTLED_RATE!r} in the table 'derivs': the rate at "
            "each settlement, and empty or 0 in other rows. If every row is a settlement, name "
            f'its rate with the option columns, like {{"{SETTLED_RATE}": "NAME"}}'
        )
    times, rates = source.stated(SETTLED_RATE)
    times, rates = times[rates != 0], rates[rates != 0]
    # Files that overlap list a settlement twice.
    is_repeat = np.diff(times, prepend=times[:1] - 1) == 0
    if (is_at_odds := is_repeat & (np.diff(rates, prepend=0) != 0)).any():
        raise source.refusal(source.times == times[is_at_odds][0], f"a second {SETTLED_RATE}")
    return times[~is_repeat], rates[~is_repeat]


def funding_doubts(source: Source, bars: BarTimes, charged: Floats, needs: Needs) -> Iterator[str]:
    times, rates = settlements(source)
    if not charged.any():
        yield "no settlement falls within the candles, so no funding is charged"
        return
    if "funding_rate" in needs.deriv_readers and not charged.all():
        yield (
            f"with costs.funding, {needs.deriv_readers['funding_rate']} sees the settled rate on "
            "a bar with a settlement and 0 on the others, since the engine has one field for both"
        )
    if ((np.diff(times) < _SHORTEST_INTERVAL) & (np.diff(rates) == 0)).any():
        yield (
            f"{SETTLED_RATE} repeats within an hour, and each of those rows is charged; a rate "
            "that is carried forward belongs in funding_rate"
        )
    # A rate of 0 is no charge, but it does show that nothing is missing.
    if (is_unpaid := is_overdue(source.stated(SETTLED_RATE)[0], bars)).any():
        yield (
            f"{SETTLED_RATE} pauses for longer than usual, so settlements may be missing: "
            + bars.show(is_unpaid)
        )
    in_gap_before = np.searchsorted(times, bars.opens[1:]) - np.searchsorted(times, bars.ends[:-1])
    if in_gap_before.any():
        yield (
            "a settlement falls in a gap between candles, and is paid by the position in the bar "
            f"after it, not by the one held then: {bars.show(np.append(False, in_gap_before > 0))}"
        )
