"""What one run traded, held and was worth, bar by bar."""

import datetime as dt
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np

from pytest_wickra.checks.decisions import with_named_levels
from pytest_wickra.checks.lookahead.data import Changes
from pytest_wickra.report import names
from pytest_wickra.report.conventions import Floats
from pytest_wickra.report.fills import Fills
from pytest_wickra.report.positions import read_positions
from pytest_wickra.report.timeline import NO_BAR, Bars, Timeline
from pytest_wickra.report.trades import Trades
from pytest_wickra.report.view import ReportView
from pytest_wickra.support.dates import ticks_per_second

_DAY = dt.timedelta(days=1)
_OFFSET = re.compile(r"(Z|[+-]\d\d:\d\d)$")


class Decision(NamedTuple):
    bar: int
    instrument: str
    event: Literal["entry", "exit", "fill"]
    # Of a trade: whether it is long. Of a fill: whether it is a purchase.
    is_long: bool

    def __str__(self) -> str:
        side, of = "long" if self.is_long else "short", self.instrument
        if self.event == "fill":
            return ("the purchase" if self.is_long else "the sale") + (of and f" of {of}")
        event = f"the {side} entry" if self.event == "entry" else f"the exit of a {side}"
        return event + (of and f" in {of}")


class Fill(NamedTuple):
    price: float
    size: float
    reason: str
    # Whether it stands for orders at different prices, of which `price` is the lowest.
    has_several_prices: bool = False

    def joined(self, part: "Fill") -> "Fill":
        # Unlike `!=`, this does not take a missing price for another one.
        is_mixed = self.has_several_prices or abs(part.price - self.price) > 0
        return Fill(min(part.price, self.price), self.size + part.size, self.reason, is_mixed)


@dataclass(frozen=True, eq=False)
class History:
    # How the data of this run differed from the real data.
    changes: Changes
    bars: int
    # The parts of a split order count as one. None if the report lists neither fills nor trades.
    fills: dict[Decision, Fill] | None
    # Where the fills are the ends of these.
    trades: Trades | None
    # By a name for messages, such as "the equity". NaN at bars that a series leaves out.
    equity: dict[str, Floats]
    returns: dict[str, Floats]
    positions: dict[str, Floats]

    @property
    def curves(self) -> dict[str, Floats]:
        return self.equity | self.returns

    @property
    def has_series(self) -> bool:
        return bool(self.curves or self.positions)

    def fills_at(self, bar: int) -> dict[Decision, Fill]:
        return {each: fill for each, fill in (self.fills or {}).items() if each.bar == bar}

    def has_parts_of(self, other: "History") -> bool:
        has_fills = self.fills is not None or other.fills is None
        return has_fills and self.curves.keys() >= other.curves.keys()


def read_history(report: dict[str, Any], times: Bars, zone: dt.tzinfo, changes: Changes) -> History:
    report = {key: _as_long_form(value) for key, value in report.items()}
    report = _columns_of_frame(report) or report
    view, dates = ReportView(report, times), DayTimeline(times, zone)
    trades, fills = None, None
    if (listed := view.listed_fills) is not None:
        fills = _merged(_listed(listed))
    elif (trades := view.trades) is not None:
        fills = _merged((each, fill) for each, fill in _ends(trades) if each.bar < len(times))
    positions = view.positions.by_bar if view.positions else {}
    view.timeline = dates  # For the curves alone: fills and positions go by their exact times.
    equity = view.equity_by_bar
    if equity is None and (stated := view.equity) and len(stated.values) == len(times) - 1:
        equity = np.append(np.nan, stated.values)  # As the returns behind it, a bar late.
    return History(
        changes=changes,
        bars=len(times),
        fills=fills,
        trades=trades,
        equity={} if equity is None else {"the equity": equity},
        returns=_returns(report, dates),
        positions=_named("the position", positions),
    )


def _as_long_form(value: Any) -> Any:
    """A stacked series has the column `value`, which is not read as a size."""
    rows = with_named_levels(value)
    if type(rows) is not list or not rows or type(rows[0]) is not dict or len(rows[0]) != 3:
        return value
    if "value" in rows[0] and names.find_key(rows[0], names.INSTRUMENT):
        return [{"weight": row.get("value")} | row if type(row) is dict else row for row in rows]
    return rows


def _columns_of_frame(report: dict[str, Any]) -> dict[str, Any]:
    """A test's function may return its whole frame, with columns such as `equity`."""
    rows = report.get("result")
    if len(report) > 1 or type(rows) is not list or set(map(type, rows)) != {dict}:
        return {}
    if names.find_key(rows[0], names.ENTRY):
        return {"trades": rows}
    time = names.find_key(rows[0], names.FILL_TIME)
    labels = [str(row.get(time)) for row in rows]
    if time and len(set(labels)) < len(rows):
        return {}  # A long frame, whose columns are not the account's.
    columns = {name: [row.get(name) for row in rows] for name in rows[0]}
    if not time:
        return columns
    return {name: dict(zip(labels, cells, strict=True)) for name, cells in columns.items()}


def _listed(fills: Fills) -> Iterator[tuple[Decision, Fill]]:
    bars, prices, sizes = fills.bar.tolist(), fills.price.tolist(), np.abs(fills.qty).tolist()
    for at, is_sale in enumerate((fills.sign < 0).tolist()):
        decision = Decision(bars[at], fills.instrument[at], "fill", is_long=not is_sale)
        yield decision, Fill(prices[at], sizes[at], reason="")


def _ends(trades: Trades) -> Iterator[tuple[Decision, Fill]]:
    """All the entries, and then all the exits."""
    held = list(zip(trades.instrument, trades.qty.tolist(), strict=True))
    entries = zip(held, trades.entry_bar.tolist(), trades.entry_price.tolist(), strict=True)
    for (instrument, qty), bar, price in entries:
        yield Decision(bar, instrument, "entry", qty >= 0), Fill(price, abs(qty), reason="")
    exits = zip(held, trades.exit_bar.tolist(), trades.exit_price.tolist(), strict=True)
    for ((instrument, qty), bar, price), reason in zip(exits, trades.reason, strict=True):
        yield Decision(bar, instrument, "exit", qty >= 0), Fill(price, abs(qty), reason)


def _merged(parts: Iterable[tuple[Decision, Fill]]) -> dict[Decision, Fill]:
    fills: dict[Decision, Fill] = {}
    for decision, part in parts:
        earlier = fills.get(decision)
        fills[decision] = part if earlier is None else earlier.joined(part)
    return fills


def _returns(report: dict[str, Any], timeline: Timeline) -> dict[str, Floats]:
    # All that a report has are read, as `returns` may be those of the market.
    keys = filter(names.is_returns, report)
    returns: dict[str, Floats] = {}
    for key in keys:
        stated = report[key]
        is_bare_list = type(stated) is list and dict not in map(type, stated)
        if is_bare_list and len(stated) == len(timeline) - 1:
            stated = [None, *stated]  # The first bar has no return.
        if found := read_positions(key, stated, timeline):
            returns |= _named("the return" if key == "returns" else f"`{key}`", found.by_bar)
    return returns


def _named(noun: str, series: dict[str, Floats]) -> dict[str, Floats]:
    return {f"{noun} of {name}" if name else noun: values for name, values in series.items()}


class DayTimeline(Timeline):
    """Places times that are all midnights at the last bar of each day.

    A series by dates, such as a daily curve of hourly bars, is what is known as each day ends.
    """

    def __init__(self, times: Bars, zone: dt.tzinfo) -> None:
        super().__init__(times)
        self._zone, self._ticks = zone, ticks_per_second(int(times[0]))

    def bars_at(self, times: list[Any]) -> Bars:
        if not times or not np.any(self.times % (86_400 * self._ticks)):
            return super().bars_at(times)
        days = []
        for time in times:
            if (start := self._midnight(time)) is None:
                return super().bars_at(times)
            days.append((start.timestamp(), (start + _DAY).timestamp()))
        starts, ends = np.array(days, dtype=np.int64).T * self._ticks
        bars = self.times.searchsorted(ends) - 1
        # A Sunday may stand for the week that it ends, but takes no bar from a Friday before it.
        is_placed = (self.times[bars] >= starts) | (np.diff(bars, prepend=NO_BAR) != 0)
        return np.where(is_placed, bars, NO_BAR)

    def _midnight(self, time: Any) -> dt.datetime | None:
        parsed = self.parse(time)
        if not parsed or parsed % (60 * self._ticks):
            return None
        moment = dt.datetime(1970, 1, 1, tzinfo=dt.UTC) + dt.timedelta(0, parsed // self._ticks)
        # Text without a zone is on the data's own clock.
        is_local = type(time) is str and not time.isdecimal() and not _OFFSET.search(time)
        local = moment.replace(tzinfo=self._zone) if is_local else moment.astimezone(self._zone)
        return next((each for each in (local, moment) if each.time() == dt.time()), None)
