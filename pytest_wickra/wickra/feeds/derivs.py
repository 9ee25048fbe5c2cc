"""The feed `derivs`, and its settlements of funding, each of which is to be charged once."""

from collections.abc import Iterator

import numpy as np

from pytest_wickra.data.candles import Candles
from pytest_wickra.data.names import (
    DERIV_FLOWS,
    DERIV_PRICES,
    DERIV_STATES,
    SETTLED_RATE,
)
from pytest_wickra.data.notes import Mask, listed
from pytest_wickra.errors import EngineError
from pytest_wickra.wickra.feeds.source import BarTimes, Feed, Floats, Ints, Source, is_overdue
from pytest_wickra.wickra.strategy import Needs

_COLUMNS = (*DERIV_STATES, *DERIV_FLOWS, SETTLED_RATE)

# Venues that settle most often do so hourly, and stamp it a moment late.
_SHORTEST_INTERVAL = 59 * 60 * 10**9


def derivs_feed(source: Source, bars: BarTimes, candles: Candles, needs: Needs) -> Feed:
    """A bar gets the last states before its end, and the sums of its flows."""
    fields, is_early = _fields(source, bars, candles, needs)

    def warnings() -> Iterator[str]:
        lost = "no value and no funding" if needs.pays_funding else "no value"
        if is_early.any():
            yield f"a column that is read has no value yet, and so {lost}: {bars.show(is_early)}"
        if (is_dropped := ~is_early & ~_is_valid(fields)).any():
            yield (
                "the engine drops an item with a price that is not above 0 or a negative amount, "
                f"and so {lost}: {bars.show(is_dropped)}"
            )
        yield from _pauses(source, bars, needs)
        if needs.pays_funding:
            yield from _funding_warnings(source, bars, fields["funding_rate"], needs)

    rows = zip(*(column.tolist() for column in fields.values()), strict=True)
    return Feed([dict(zip(fields, row, strict=True)) for row in rows], warnings)


def charged_funding(source: Source, bars: BarTimes, candles: Candles, needs: Needs) -> Floats:
    """On each bar, for one unit that is held long."""
    fields, _ = _fields(source, bars, candles, needs)
    return np.where(_is_valid(fields), fields["mark_price"] * fields["funding_rate"], 0.0)


def lacking_columns(source: Source, needs: Needs) -> Iterator[tuple[str, str]]:
    """Each column that an indicator would read a stand-in for, with that indicator's type."""
    for name, kind in needs.deriv_readers.items():
        if _column_for(source, name) is None:
            yield name, kind


def _fields(
    source: Source, bars: BarTimes, candles: Candles, needs: Needs
) -> tuple[dict[str, Floats], Mask]:
    """The engine's eleven numbers by bar, and the bars that come too early to have them."""
    source.require_one_instrument()
    if not any(name in source.table for name in _COLUMNS):
        raise EngineError(
            f"the table 'derivs' has none of the columns {', '.join(_COLUMNS)} among "
            f"{listed(list(source.table))}; name them with the option columns, or use the option "
            "vendor"
        )
    fields = {name: _last_values(source, name, bars) for name in DERIV_STATES}
    fields |= {name: _sums(*_stated(source, name), bars) for name in DERIV_FLOWS}
    if needs.pays_funding:
        # The engine charges this field on every bar.
        fields["funding_rate"] = _sums(*_settlements(source), bars)
    is_early = np.zeros(len(bars), bool)
    for name in needs.deriv_readers:
        if _column_for(source, name):
            is_early |= np.isnan(fields[name])
    mark = np.where(np.isnan(fields["mark_price"]), candles.close, fields["mark_price"])
    for name, values in fields.items():
        fields[name] = np.where(np.isnan(values), mark if name in DERIV_PRICES else 0, values)
    fields["futures_price"][is_early] = 0  # The engine drops such an item, which makes a gap.
    return fields, is_early


def _column_for(source: Source, name: str) -> str | None:
    """A file of settlements alone tells the rate too: the last one that was settled."""
    choices = (name, SETTLED_RATE) if name == "funding_rate" else (name,)
    return next((each for each in choices if each in source.table), None)


def _stated(source: Source, name: str) -> tuple[Ints, Floats]:
    column = _column_for(source, name)
    return source.stated(column) if column else (np.zeros(0, np.int64), np.zeros(0))


def _last_values(source: Source, name: str, bars: BarTimes) -> Floats:
    times, values = _stated(source, name)
    return np.append(np.nan, values)[np.searchsorted(times, bars.ends)]


def _sums(times: Ints, values: Floats, bars: BarTimes) -> Floats:
    """`bincount` adds in order, so unlike `sum` it gives the same bits on every CPU."""
    is_used = times >= bars.opens[0]
    bar_of_row = np.searchsorted(bars.ends, times[is_used], side="right")
    return np.bincount(bar_of_row, values[is_used], len(bars))[: len(bars)].astype(np.float64)


def _is_valid(fields: dict[str, Floats]) -> Mask:
    amounts = [name for name in fields if name not in ("funding_rate", *DERIV_PRICES)]
    tests = [fields[name] > 0 for name in DERIV_PRICES] + [fields[name] >= 0 for name in amounts]
    is_valid: Mask = np.all(tests, axis=0)
    return is_valid


def _pauses(source: Source, bars: BarTimes, needs: Needs) -> Iterator[str]:
    """By column, since a table that was joined from several files has holes in some only."""
    read = set(needs.deriv_readers)
    if needs.pays_funding:
        read = read - {"funding_rate"} | {"mark_price"}
    for name in DERIV_STATES:
        times, _ = _stated(source, name)
        if name in read and len(times):
            is_stale = is_overdue(times, bars) & (bars.ends > times[0])
            if is_stale.any():
                yield (
                    f"{name} pauses for longer than usual, so an old value is used: "
                    + bars.show(is_stale)
                )
    # A flow's empty cell may mean that nothing happened, so only whole rows are missed.
    if read.intersection(DERIV_FLOWS) and (is_missed := is_overdue(source.times, bars)).any():
        yield f"the rows pause for longer than usual, so flows are 0: {bars.show(is_missed)}"


def _settlements(source: Source) -> tuple[Ints, Floats]:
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


def funding_mistakes(source: Source) -> Iterator[str]:
    times, rates = _settlements(source)
    if ((np.diff(times) < _SHORTEST_INTERVAL) & (np.diff(rates) == 0)).any():
        yield (
            f"{SETTLED_RATE} repeats within an hour, and each of those rows is charged; a rate "
            "that is carried forward belongs in funding_rate"
        )


def _funding_warnings(
    source: Source, bars: BarTimes, charged: Floats, needs: Needs
) -> Iterator[str]:
    times, _ = _settlements(source)
    if not charged.any():
        yield "no settlement falls within the candles, so no funding is charged"
        return
    if "funding_rate" in needs.deriv_readers and not charged.all():
        yield (
            f"with costs.funding, {needs.deriv_readers['funding_rate']} sees the settled rate on "
            "a bar with a settlement and 0 on the others, since the engine has one field for both"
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
