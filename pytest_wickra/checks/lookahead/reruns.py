"""Runs a backtest again on the scenarios of a cut."""

from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace

from pytest_wickra.checks.lookahead.columns import ColumnId
from pytest_wickra.checks.lookahead.data import Changes, Data
from pytest_wickra.checks.lookahead.fill_timing import FillTiming
from pytest_wickra.checks.lookahead.history import History, read_history
from pytest_wickra.checks.lookahead.past import changes_before
from pytest_wickra.checks.lookahead.scenarios import (
    DELISTING,
    DOWN,
    SLIGHTLY_UP,
    UP,
    Cut,
    Rewrite,
    Scenario,
)
from pytest_wickra.checks.series import IsTotal
from pytest_wickra.checks.subject import Subject
from pytest_wickra.errors import EngineError

_BARS_OF_FUTURE = 32


@dataclass(frozen=True)
class Baseline:
    """The run on the real data, and what has been learnt from it."""

    subject: Subject
    data: Data
    history: History
    other_curves: IsTotal
    timing: FillTiming
    # By the name of each curve: the largest position behind it, as `exposure.py` measures it.
    largest_positions: dict[str, float]

    @property
    def has_market_orders(self) -> bool:
        return self.subject.rules.orders == "market"

    def rerun(self, changes: Changes, stop: int) -> History:
        """On the data with these changes, up to the bar `stop`."""
        data = self.data
        report = self.subject.engine.run(data.changed(changes, stop)).values
        return read_history(report, data.times[:stop], data.zone, changes, self.other_curves)


@dataclass
class Reruns:
    """`reruns[scenario]` runs that scenario, once. It raises EngineError if the backtest does."""

    real: Baseline
    cut: Cut
    # To narrow a peek down: the only columns that change, and whether later bars stay real.
    columns: Collection[ColumnId] | None = None
    keeps_later_bars: bool = False
    done: dict[Scenario, History] = field(default_factory=dict, init=False)
    errors: dict[Scenario, EngineError] = field(default_factory=dict, init=False)

    def __post_init__(self) -> None:
        self._rewrite = Rewrite(self.real.data, self.cut, self.real.has_market_orders)

    def __getitem__(self, scenario: Scenario) -> History:
        if scenario in self.errors:
            raise self.errors[scenario]
        if scenario not in self.done:
            self.done[scenario] = self._run(scenario)
        return self.done[scenario]

    def keeping_the_open(self) -> "Reruns":
        return replace(self, cut=Cut(self.cut.bar, keeps_open=True))

    def _run(self, scenario: Scenario) -> History:
        if not self.keeps_later_bars:
            # A wild future can be too much for it, as for a stop that would fall below zero.
            with suppress(EngineError):
                return self._history(scenario)
        try:
            return self._history(scenario._replace(future="real"))
        except EngineError as error:
            data = self.real.data
            what = "data" if data.inputs.tables else "candles"
            where = f"with other {what} from {data.show_bar(self.cut.bar)} on"
            self.errors[scenario] = EngineError(f"{where}, {error}")
            raise self.errors[scenario] from error.__cause__

    def _history(self, scenario: Scenario) -> History:
        data, engine = self.real.data, self.real.subject.engine
        # Some engines size their warm-up or their training period by the length of the series.
        stop = self.cut.bar + _BARS_OF_FUTURE if engine.ignores_series_length else len(data)
        changes = self._rewrite.changes(scenario)
        if self.columns is not None:
            changes = {column: changes[column] for column in changes if column in self.columns}
        return self.real.rerun(changes, stop)


def past_that_changes(
    reruns: Reruns, scenarios: Iterable[Scenario] = (DOWN, UP, SLIGHTLY_UP)
) -> Iterator[str]:
    """Rule 1, on each of these scenarios that the backtest can run."""
    real = reruns.real
    for scenario in scenarios:
        with suppress(EngineError):
            yield from changes_before(reruns.cut.bar, real.history, reruns[scenario], real.data)


def past_that_knows_survivors(reruns: Reruns) -> Iterator[str]:
    return past_that_changes(reruns, [DELISTING])
