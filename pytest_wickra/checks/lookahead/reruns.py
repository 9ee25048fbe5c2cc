"""Runs a backtest again on the scenarios of a cut."""

from collections.abc import Collection
from dataclasses import dataclass, field

from pytest_wickra.checks.lookahead.columns import ColumnId
from pytest_wickra.checks.lookahead.data import Data
from pytest_wickra.checks.lookahead.fill_timing import FillTiming
from pytest_wickra.checks.lookahead.history import History, read_history
from pytest_wickra.checks.lookahead.scenarios import Cut, Rewrite, Scenario
from pytest_wickra.checks.subject import Subject
from pytest_wickra.errors import EngineError

_BARS_OF_FUTURE = 32


@dataclass(frozen=True)
class Baseline:
    """The run on the real data, and what has been learnt from it."""

    backtest: Subject
    data: Data
    history: History
    timing: FillTiming
    # By the name of each curve: the largest position behind it, as `exposure.py` measures it.
    largest_positions: dict[str, float]

    @property
    def has_market_orders(self) -> bool:
        return self.backtest.rules.orders == "market"


@dataclass
class Reruns:
    """`reruns[scenario]` runs that scenario, once."""

    real: Baseline
    cut: Cut
    # The columns that may change.
    columns: Collection[ColumnId]
    done: dict[Scenario, History] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._rewrite = Rewrite(self.real.data, self.cut, self.real.has_market_orders, self.columns)

    def __getitem__(self, scenario: Scenario) -> History:
        if scenario not in self.done:
            self.done[scenario] = self._run(scenario)
        return self.done[scenario]

    def keeping_the_open(self) -> "Reruns":
        return Reruns(self.real, Cut(self.cut.bar, keeps_open=True), self.columns)

    def _run(self, scenario: Scenario) -> History:
        data, engine = self.real.data, self.real.backtest.engine
        # Some engines size their warm-up or their training period by the length of the series.
        stop = self.cut.bar + _BARS_OF_FUTURE if engine.ignores_series_length else len(data)
        changes = self._rewrite.changes(scenario)
        try:
            report = engine.run(data.changed(changes, stop))
        except EngineError as error:
            what = "data" if data.inputs.tables else "candles"
            where = f"with other {what} from {data.show_bar(self.cut.bar)} on"
            raise EngineError(f"{where}, {error}") from error.__cause__
        return read_history(report.values, data.times[:stop], data.zone, changes)
