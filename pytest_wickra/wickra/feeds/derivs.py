"""`derivs`: a bar gets the last states before its end, and the sums of its flows."""

from collections.abc import Iterator

import numpy as np

from pytest_wickra.candles import Candles
from pytest_wickra.data.columns.feed_roles import (
    DERIV_FLOWS,
    DERIV_PRICES,
    DERIV_STATES,
    SETTLED_RATE,
)
from pytest_wickra.data.notes import Mask, listed
from pytest_wickra.errors import EngineError
from pytest_wickra.wickra.feeds.bar_times import BarTimes, Ints
from pytest_wickra.wickra.feeds.funding import funding_doubts, settlements
from pytest_wickra.wickra.feeds.needs import Needs
from pytest_wickra.wickra.feeds.pauses import is_overdue
from pytest_wickra.wickra.feeds.source import Feed, Floats, Source

_COLUMNS = (*DERIV_STATES, *DERIV_FLOWS, SETTLED_RATE)


def derivs_feed(source: Source, bars: BarTimes, candles: Candles, needs: Needs) -> Feed:
    fields, is_early = _fields(source, bars, candles, needs)

    def doubts() -> Iterator[str]:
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
            yield from funding_doubts(source, bars, fields["funding_rate"], needs)

    rows = zip(*(column.tolist() for column in fields.values()), strict=True)
    return Feed([dict(zip(fields, row, strict=True)) for row in rows], doubts)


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
        fields["funding_rate"] = _sums(*settlements(source), bars)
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
