"""What bless refuses in a case's feeds, and what it warns of."""

import re
from collections.abc import Iterator

import numpy as np

from pytest_wickra.data.candles import COLUMNS
from pytest_wickra.data.names import is_feed_role
from pytest_wickra.data.window import Window
from pytest_wickra.model import Inputs
from pytest_wickra.support.dates import show_nanoseconds
from pytest_wickra.wickra.feeds import Alignment, as_parsed, first_misread
from pytest_wickra.wickra.feeds.derivs import funding_mistakes, lacking_columns
from pytest_wickra.wickra.feeds.source import BarTimes, Floats, Source, other_spacing
from pytest_wickra.wickra.mistakes import tables_read
from pytest_wickra.wickra.strategy import SECTION_COLUMNS, indicator_types

# Their rows are bars, stamped with their opens.
_TABLES_OF_BARS = ("reference", "sections")


def feed_mistakes(inputs: Inputs) -> Iterator[str]:
    alignment, timeframe = Alignment.of(inputs), inputs.params["timeframe"]
    bars, sources = alignment.bars, alignment.sources
    if spacing := other_spacing(bars.opens, bars.length):
        yield (
            f"timeframe is {timeframe!r}, but the candles are {spacing} apart; with feeds it says "
            "when a bar ends"
        )
        return
    for name, source in sources.items():
        yield from (f"data.{name}: {mistake}" for mistake in _near_misses(source))
        if outside := _outside(source, bars):
            yield f"data.{name}: {outside}"
        elif name in _TABLES_OF_BARS and (spacing := other_spacing(source.times, bars.length)):
            yield f"data.{name}: its bars are {spacing} apart, and must be {timeframe} bars too"
    if "derivs" in sources:
        if alignment.needs.pays_funding:
            yield from (f"data.derivs: {each}" for each in funding_mistakes(sources["derivs"]))
        for column, kind in lacking_columns(sources["derivs"], alignment.needs):
            yield f"data.derivs: {kind} reads the column {column!r}, which the table lacks"
    for kind in indicator_types(inputs.params) if "sections" in sources else ():
        for column in SECTION_COLUMNS.get(kind, ()):
            if column not in sources["sections"].table:
                yield f"data.sections: {kind} reads the column {column!r}, which the table lacks"


def feed_warnings(inputs: Inputs) -> Iterator[str]:
    alignment = Alignment.of(inputs)
    for name, source in alignment.sources.items():
        warnings = [*alignment.feed(name).warnings(), *_misreadings(source.used)]
        if name in _TABLES_OF_BARS:
            warnings += _overhangs(source, alignment.bars)
        elif inputs.window:
            warnings += _cut_short(inputs.window, alignment.bars)
        yield from (f"data.{name}: {warning}" for warning in warnings)
    prices = {name: getattr(alignment.candles, name) for name in COLUMNS[1:]}
    for warning in _misreadings(prices):
        yield f"with feeds, the candles go as JSON too, and {warning}"
    if alignment.needs.takes_opening_book and "books" in tables_read(inputs.params):
        yield (
            "data.books: spread slippage prices a fill at the open with the book of that moment, "
            "and the engine has one book to a bar, so indicators see that book too"
        )


def _outside(source: Source, bars: BarTimes) -> str | None:
    if not len(source.table):
        return "the table has no rows"
    first, last = int(source.times[0]), int(source.times[-1])
    if last >= bars.opens[0] and first < bars.ends[-1]:
        return None
    rows = f"{show_nanoseconds(first)} to {show_nanoseconds(last)}"
    candles = f"{show_nanoseconds(int(bars.opens[0]))} to {show_nanoseconds(int(bars.ends[-1]))}"
    return f"its rows, {rows}, lie outside the candles, {candles}"


def _near_misses(source: Source) -> Iterator[str]:
    """A column that may be left out would be lost in silence under another spelling."""
    for name in source.table:
        role = re.sub(r"(?<=[a-z])(?=[A-Z0-9])|[ .-]", "_", name).lower()
        if is_feed_role(role) and role not in source.table:
            yield (
                f"the column {name!r} is ignored, since names are exact; to use it, give the "
                f'option columns, like {{"{role}": "{name}"}}'
            )


def _overhangs(source: Source, bars: BarTimes) -> Iterator[str]:
    """A bar that the next one cuts short may be given a bar of full length."""
    opens = np.unique(source.times)
    next_opens = np.append(opens, np.iinfo(np.int64).max)
    rows = np.searchsorted(opens, bars.opens, side="right")
    if len(opens):
        ends = np.minimum(opens[rows - 1] + (bars.full_ends - bars.opens), next_opens[rows])
        if (is_short := (rows > 0) & (ends > bars.ends)).any():
            yield (
                "a candle is shorter than the timeframe, and sees a bar of this table that may "
                f"end after it: {bars.show(is_short)}"
            )


def _cut_short(window: Window, bars: BarTimes) -> Iterator[str]:
    _, stop = window.bounds()
    # A window that ends at 23:59:59 is meant to take in the whole day.
    if stop < int(bars.ends[-1]) - 10**9:
        yield (
            "the window ends within the last bar, which so lacks its later rows; that bar lasts "
            f"until {show_nanoseconds(int(bars.ends[-1]))}"
        )


def _misreadings(columns: dict[str, Floats]) -> Iterator[str]:
    """One example is enough."""
    for name, values in columns.items():
        if (value := first_misread(values)) is not None:
            yield (
                f"the engine's JSON parser reads the {name} {value!r} as {as_parsed(value)!r}; "
                "numbers of up to 15 digits and 22 decimals pass exactly"
            )
            return
