"""`warmup`: on its last `history` bars alone, a backtest decides as it does in the full run."""

import math
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise
from random import Random
from typing import Any, TypeAlias

import msgspec
import numpy as np

from pytest_wickra.checks.lookahead.data import Data, bars_of_rows, possible_bar_times
from pytest_wickra.checks.lookahead.gains import account_in
from pytest_wickra.checks.series import DayTimeline, Stated, Steps, series_in
from pytest_wickra.checks.subject import Subject, require_rising_times, show_bar, show_number
from pytest_wickra.errors import CannotCheck, EngineError, ReportError
from pytest_wickra.explain.words import count, listed
from pytest_wickra.model import Inputs
from pytest_wickra.report import Report, names
from pytest_wickra.report.conventions import is_number
from pytest_wickra.report.timeline import NO_BAR, Bars, Timeline
from pytest_wickra.report.trades import as_floats
from pytest_wickra.report.view import ReportView

# By bar, where there is a value.
_Series: TypeAlias = dict[Steps, dict[int, Any]]

# Of a value, or of its column's usual size. A rolling sum keeps the rounding of all earlier rows.
_ROUNDING = 1e-8
# A rule that differs at one end in ten is then missed about once in a thousand times.
_ENDS_PER_CUT = 2
_MOST_STATES = 5


@dataclass(frozen=True, eq=False)
class _Column:
    """What was decided at each bar: a position, a signal or any other column."""

    name: str
    # By bar, where it has one that is not NaN.
    values: dict[int, Any]
    # What stands for the others: a report may leave out what is not held.
    default: int | None = None
    # By bar, for a position.
    equity: dict[int, float] = field(default_factory=dict)
    is_from_trades: bool = False

    def at(self, bar: int) -> Any:
        return self.values.get(bar, self.default)

    @cached_property
    def usual_size(self) -> float:
        sizes = [abs(value) for value in self.values.values() if value and is_number(value)]
        return float(np.median(sizes)) if sizes else 0.0

    @property
    def switches(self) -> list[int]:
        """The bars on either side of each change, if it has only a few states."""
        if len(set(self.values.values())) > _MOST_STATES:
            return []
        pairs = pairwise(sorted(self.values))
        return [bar for pair in pairs if self.at(pair[0]) != self.at(pair[1]) for bar in pair]


@dataclass(frozen=True)
class _Difference:
    end: int
    # None if the backtest raised.
    column: _Column | None
    text: str
    # As a share of the value; infinite where there are not two numbers.
    size: float = math.inf


@dataclass(frozen=True)
class _FullRun:
    subject: Subject
    timeline: DayTimeline
    columns: dict[str, _Column]
    # The series that follow from trading, and are not compared.
    account: frozenset[Steps]

    def differences(self, end: int, history: int) -> list[_Difference]:
        """Of a run on so many bars, the last of which is `end`."""
        bars, at = slice(max(end + 1 - history, 0), end + 1), show_bar(self.timeline.times, end)
        try:
            report = self.subject.engine.run(self._inputs(bars))
        except (EngineError, ReportError) as error:
            return [_Difference(end, None, f"ending at {at}, {error}")]
        report = report.without(self.subject.rules.ignore)
        series = _series(report, self.timeline, bars.stop, is_full=False)
        short = _columns(series, self.account) | _sides_held(report, self.timeline, bars)
        found = []
        for name, column in self.columns.items():
            other = short.get(name) or _Column(name, {}, column.default)
            wanted, got = column.at(end), other.at(end)
            size = _distance(wanted, got, column.usual_size)
            if is_number(got) and column.equity.get(end) and other.equity.get(end):
                # A position may be sized by the equity, which a live system gets from its broker.
                scaled = got * column.equity[end] / other.equity[end]
                size = min(size, _distance(wanted, scaled, column.usual_size))
            if size > _ROUNDING:
                text = f"{name} at {at} is {_show(got)}, but {_show(wanted)} in the full run"
                if is_number(got) and is_number(wanted):
                    text += f" (off by {abs(got - wanted):.3g})"
                found.append(_Difference(end, column, text, size))
        return found

    def _inputs(self, bars: slice) -> Inputs:
        inputs, tables = self.subject.inputs, {}
        for name, table in inputs.tables.items():
            start, stop = self._bars_of_rows[name].searchsorted([bars.start, bars.stop]).tolist()
            # A slower table, such as one of quarterly figures, keeps as many of its own times.
            for earliest in np.unique(table.time[:stop])[bars.start - bars.stop :][:1]:
                start = min(start, int(table.time.searchsorted(earliest)))
            tables[name] = table.rows(start if bars.start else 0, stop)
        candles = None if inputs.candles is None else inputs.candles[bars]
        return msgspec.structs.replace(inputs, candles=candles, tables=tables)

    @cached_property
    def _bars_of_rows(self) -> dict[str, Bars]:
        tables, times = self.subject.inputs.tables, self.timeline.times
        return {name: bars_of_rows(table, times) for name, table in tables.items()}


def warmup_problems(subject: Subject) -> list[str]:
    if (history := subject.rules.history) is None:
        raise CannotCheck("it needs `history`, the number of bars that a live system loads")
    full = _full_run(subject)
    if len(full.timeline) <= history:
        bars = count(len(full.timeline), "bar")
        raise CannotCheck(f"the data has {bars}, which is no more than the history of {history:,}")
    # Apart, since an end at which trades cannot be judged may still show another signal.
    held = {name: column for name, column in full.columns.items() if column.is_from_trades}
    stated = {name: column for name, column in full.columns.items() if name not in held}
    problems = _problems(replace(full, columns=stated or held), history)
    if stated and held and not problems:
        with suppress(CannotCheck):
            return _problems(replace(full, columns=held), history)
    return problems


def _problems(full: _FullRun, history: int) -> list[str]:
    ends = _choose_ends(full, history)
    found = [each for end in ends for each in full.differences(end, history)]
    if found and any(column.is_from_trades for column in full.columns.values()):
        # As its data ends, an engine may fill what is pending, or leave out what is open.
        ends = [end for end in ends if not full.differences(end, history=end + 1)]
        found = [each for each in found if each.end in ends]
    if found:
        return list(_explain(full, history, ends, found))
    if not any(column.at(end) for column in full.columns.values() for end in ends):
        raise CannotCheck("the report shows no position or signal at any end that was tried")
    return []


def _full_run(subject: Subject) -> _FullRun:
    inputs = subject.inputs
    if inputs.candles is not None:
        require_rising_times(inputs.candles)
    report = subject.engine.run(inputs).without(subject.rules.ignore)
    for times in filter(len, possible_bar_times(inputs)):
        data = Data(inputs, times)
        timeline = DayTimeline(times, data.zone)
        series = _series(report, timeline, len(times), is_full=True)
        account = _account(series, data)
        columns = _columns(series, account)
        if not any(column.default is not None for column in columns.values()):
            columns |= _sides_held(report, timeline, slice(0, len(times)))
        if columns:
            return _FullRun(subject, timeline, columns, account)
    raise CannotCheck(
        "the report has no positions, signals or trades by bar; "
        "equity and returns follow from those, and are not compared"
    )


def _series(report: Report, timeline: Timeline, stop: int, *, is_full: bool) -> _Series:
    """Of a run whose last bar is the one before `stop`."""
    # In the full run, a list that is much shorter than the data is of something else than bars.
    fewest_rows = stop / 2 if is_full else 0
    return {
        series.steps: values
        for key, stated in report.values.items()
        for series in series_in(stated, timeline, (key,))
        if (values := _by_bar(series, timeline, stop, fewest_rows))
    }


def _account(series: _Series, data: Data) -> frozenset[Steps]:
    """Sums of money, returns and costs: by their names, or by what they do."""
    tickers = {each.instrument for each in data.prices if each.instrument.isupper()}
    named = (
        steps
        for steps in series
        if any(names.is_result_of_trading(step) and step not in tickers for step in steps)
    )
    bars = range(len(data))
    numbers = {steps: as_floats([*map(series[steps].get, bars)]) for steps in series}
    gains = account_in(numbers, data)
    account = {each for each in (*named, *gains) if not _is_held(each)}
    # The highest equity so far, from which a drawdown is measured.
    curves = (each for each in account if each in gains or names.is_gain(each[-1]))
    peaks = {np.fmax.accumulate(numbers[each]).tobytes() for each in curves}
    return frozenset(account.union(each for each in series if numbers[each].tobytes() in peaks))


def _is_held(steps: Steps) -> bool:
    return any(names.bare(step) in names.POSITIONS for step in steps)


def _columns(series: _Series, account: frozenset[Steps]) -> dict[str, _Column]:
    """By name."""
    equity = next((series[steps] for steps in series if names.bare(steps[-1]) in names.EQUITY), {})
    columns = {}
    for steps, values in series.items():
        name = "`" + ".".join(steps[1:] if steps[0] == "result" and steps[1:] else steps) + "`"
        if _is_held(steps):
            columns[name] = _Column(name, values, default=0, equity=equity)
        elif steps not in account:
            columns[name] = _Column(name, values)
    return columns


def _by_bar(series: Stated, timeline: Timeline, stop: int, fewest_rows: float) -> dict[int, Any]:
    """Of a run whose last bar is the one before `stop`."""
    times, cells = series.times, series.cells
    is_dated = times and list(map(str, times)) != list(map(str, range(len(times))))
    bars = timeline.bars_at(times).tolist() if times and is_dated else []
    if not set(bars) - {NO_BAR}:
        # Without times, its last cell is that of the last bar.
        is_by_bar = fewest_rows <= len(cells) <= len(timeline) + 1
        bars = list(range(stop - len(cells), stop)) if is_by_bar else []
    return {
        bar: cell
        for bar, cell in zip(bars, cells, strict=False)
        if 0 <= bar < stop and cell is not None and cell == cell
    }


def _sides_held(report: Report, timeline: Timeline, bars: slice) -> dict[str, _Column]:
    """1 or -1 from the bar of a trade's entry to that of its exit. Its size goes by the equity."""
    trades = ReportView(report.values, timeline.times[bars]).trades
    if trades is None:
        return {}
    held: dict[str, Any] = {}
    for at, instrument in enumerate(trades.instrument):
        sides = held.setdefault(instrument, np.zeros(bars.stop - bars.start))
        sides[trades.entry_bar[at] : trades.exit_bar[at] + 1] = -1 if trades.qty[at] < 0 else 1
    columns = {}
    for instrument, sides in held.items():
        name = f"the side held in {instrument}" if instrument else "the side held"
        values = dict(enumerate(sides.tolist(), bars.start))
        columns[name] = _Column(name, values, default=0, is_from_trades=True)
    return columns


def _choose_ends(full: _FullRun, history: int) -> list[int]:
    """Half lie where an on/off column switches, since a small error moves a switch first."""
    columns = full.columns.values()
    stated = sorted({bar for column in columns for bar in column.values if bar >= history})
    if (cuts := full.subject.cuts) == "all":
        return stated
    switches = {bar for column in columns for bar in column.switches}
    # Not evenly spaced, which could keep in step with a weekly or a monthly rule.
    random = Random(0)
    shuffled = sorted(stated, key=lambda _: random.random())
    at_switches = [bar for bar in shuffled if bar in switches][:cuts]
    chosen = list(dict.fromkeys([*stated[-1:], *at_switches, *shuffled]))
    return sorted(chosen[: _ENDS_PER_CUT * cuts])


def _explain(
    full: _FullRun, history: int, ends: list[int], found: list[_Difference]
) -> Iterator[str]:
    worst = max(found, key=lambda each: each.size)
    yield f"with a history of {count(history, 'bar')}, {worst.text}"
    if counts := Counter(each.column.name for each in found if each.column):
        differing = listed([f"{name} at {number}" for name, number in counts.items()])
        yield f"of {count(len(ends), 'end')} that were tried, these differ: {differing}"
    yield _shortest_history(full, history, ends)


def _shortest_history(full: _FullRun, history: int, ends: list[int]) -> str:
    """Raises it to what one end needs, by bisection, until no end needs more."""
    times = full.timeline.times
    while end := next((end for end in reversed(ends) if full.differences(end, history)), None):
        enough = end + 1
        for unmended in full.differences(end, enough):
            return (
                f"no history would do: with every earlier bar too, {unmended.text}; "
                "see the checks `lookahead` and `repeat`"
            )
        while enough - history > 1:
            middle = (history + enough) // 2
            history, enough = (
                (middle, enough) if full.differences(end, middle) else (history, middle)
            )
        history = enough
    if history > ends[-1]:
        return (
            f"no history would do that is shorter than the data, which has {len(times):,} bars; "
            "if a column is only a running total that decides nothing, end its name in `equity` or "
            "`pnl`, or list its path in `ignore`"
        )
    return f"the shortest history that would do at these ends is {count(history, 'bar')}"


def _distance(wanted: Any, got: Any, usual_size: float) -> float:
    if wanted == got:
        return 0.0
    if is_number(wanted) and is_number(got) and math.isfinite(wanted - got):
        return float(abs(wanted - got) / max(abs(wanted), abs(got), usual_size))
    return math.inf


def _show(value: Any) -> str:
    if value is None:
        return "missing"
    return show_number(value) if is_number(value) else f"{value!r:.40}"
