"""What one run traded, held and was worth, bar by bar."""

import datetime as dt
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np

from pytest_wickra.checks.lookahead.data import Changes
from pytest_wickra.checks.series import (
    DayTimeline,
    IsTotal,
    Steps,
    all_numbers_by_bar,
    numbers_by_bar,
    with_named_levels,
)
from pytest_wickra.errors import CannotCheck
from pytest_wickra.report import names
from pytest_wickra.report.conventions import Floats
from pytest_wickra.report.fills import Fills, may_list_fills
from pytest_wickra.report.timeline import Bars, Timeline
from pytest_wickra.report.trades import Trades
from pytest_wickra.report.view import ReportView

EQUITY = "the equity"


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
    # Whether the report lists fills or trades at all.
    lists_fills: bool
    # The parts of a split order count as one.
    fills: dict[Decision, Fill]
    # Where the fills are the ends of these.
    trades: Trades | None
    # By a name for messages: `EQUITY`, and any returns. NaN at bars that a series leaves out.
    curves: dict[str, Floats]
    positions: dict[str, Floats]
    # The curves that are running totals, unlike returns.
    totals: frozenset[str]

    @property
    def has_series(self) -> bool:
        return bool(self.curves or self.positions)

    def is_solvent(self, curve: str) -> bool:
        """Whether that is an equity which stays above zero."""
        return curve in self.totals and bool(np.nanmin(self.curves[curve]) > 0)

    def gains(self, curve: str) -> tuple[Bars, Floats]:
        """The bars at which it is stated, and the gain from each of these to the next."""
        bars = np.flatnonzero(np.isfinite(self.curves[curve]))
        return bars, self.gains_between(curve, bars)

    def gains_between(self, curve: str, bars: Bars) -> Floats:
        values = self.curves[curve][bars]
        return np.diff(values) if curve in self.totals else values[1:]

    def fills_at(self, bar: int) -> dict[Decision, Fill]:
        return {each: fill for each, fill in self.fills.items() if each.bar == bar}

    def has_parts_of(self, other: "History") -> bool:
        has_fills = self.lists_fills or not other.lists_fills
        return has_fills and self.curves.keys() >= other.curves.keys()


def read_history(
    report: dict[str, Any],
    times: Bars,
    zone: dt.tzinfo,
    changes: Changes | None = None,
    other_curves: IsTotal | None = None,
) -> History:
    """`other_curves` go by no name that is read."""
    report, other_curves = parts_of(report), other_curves or {}
    if not names.find_key(report, names.EQUITY) and (worth := _key_of_worth(report)):
        report["equity"] = report[worth]
    view, dates = ReportView(report, times), DayTimeline(times, zone)
    listed, fills = view.listed_fills, {}
    # An empty list of fills, or one of deposits, must not hide the trades.
    trades = None if listed and may_list_fills(listed.key, listed.rows) else view.trades
    if trades is not None:
        fills = _merged((each, fill) for each, fill in _ends(trades) if each.bar < len(times))
    elif listed is not None:
        fills = _merged(_listed(listed))
    positions = _positions(report, view.timeline)
    view.timeline = dates  # For the curves alone: fills and positions go by their exact times.
    equity = view.equity_by_bar
    if equity is None and (stated := view.equity) and len(stated.values) == len(times) - 1:
        equity = np.append(np.nan, stated.values)  # As the returns behind it, a bar late.
    curves = ({} if equity is None else {EQUITY: equity}) | _returns(report, dates)
    others = all_numbers_by_bar({key: report.get(key) for key, *_ in other_curves}, dates)
    curves |= {_name_of(steps): others[steps] for steps in other_curves if steps in others}
    totals = [_name_of(steps) for steps, is_total in other_curves.items() if is_total]
    return History(
        changes=changes or {},
        bars=len(times),
        lists_fills=listed is not None or trades is not None,
        fills=fills,
        trades=trades,
        curves=curves,
        positions=positions,
        totals=frozenset([EQUITY, *totals]),
    )


def parts_of(report: dict[str, Any]) -> dict[str, Any]:
    report = {key: with_named_levels(value) for key, value in report.items()}
    return _columns_of_frame(report) or report


def _name_of(steps: Steps) -> str:
    return f"`{'.'.join(steps)}`"


def _key_of_worth(report: dict[str, Any]) -> str | None:
    """`nav` may be a fund's price, and `portfolio_value` that of the holdings alone."""
    keys = [key for key in report if names.is_worth(key) and type(report[key]) in (dict, list)]
    if len(keys) > 1:
        raise CannotCheck(f"`{keys[0]}` or `{keys[1]}` may be the equity; call that one `equity`")
    return keys[0] if keys else None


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


def _positions(report: dict[str, Any], timeline: Timeline) -> dict[str, Floats]:
    main, positions = names.find_key(report, names.POSITIONS), dict[str, Floats]()
    for key, stated in report.items():
        if names.bare(key) in names.POSITIONS:
            noun = "the position" if key == main else f"`{key}`"
            positions |= _named(noun, numbers_by_bar(stated, timeline))
    return positions


def _returns(report: dict[str, Any], timeline: Timeline) -> dict[str, Floats]:
    # All that a report has are read, as `returns` may be those of the market.
    returns: dict[str, Floats] = {}
    for key in filter(names.is_returns, report):
        stated, noun = report[key], "the return" if key == "returns" else f"`{key}`"
        kinds = set(map(type, stated)) if type(stated) is list else {dict}
        if list in kinds:
            continue  # In pairs, nothing tells the time from the return.
        if dict not in kinds and len(stated) == len(timeline) - 1:
            stated = [None, *stated]  # The first bar has no return.
        returns |= _named(noun, numbers_by_bar(stated, timeline))
    return returns


def _named(noun: str, series: dict[str, Floats]) -> dict[str, Floats]:
    return {f"{noun} of {name}" if name else noun: values for name, values in series.items()}
