"""`attribute`: reruns a red backtest in this process, with changed parameters or data undone."""

from collections.abc import Callable, Collection, Sequence
from functools import partial, reduce
from operator import getitem
from typing import Any, Literal, TypeAlias

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from pytest_wickra.backtest import Run
from pytest_wickra.comparison import Comparison, beyond, compare
from pytest_wickra.errors import WickraError
from pytest_wickra.explain.changes import changed_params, changes
from pytest_wickra.explain.code_history import CodeHistory
from pytest_wickra.explain.search import Search
from pytest_wickra.model import Fingerprint, Inputs
from pytest_wickra.outcome import Causes, Effect, Gives
from pytest_wickra.report.diff import first_revision
from pytest_wickra.report.diff.change import Difference
from pytest_wickra.report.diff.differences import differences
from pytest_wickra.report.names import headline_place
from pytest_wickra.report.snapshot import Snapshot
from pytest_wickra.report.view import ReportView
from pytest_wickra.run import Engine
from pytest_wickra.run.params import compare_params
from pytest_wickra.support.dates import in_nanoseconds
from pytest_wickra.support.paths import join_path, with_value

# Each costs a run.
_MOST_TRIED_ALONE = 5
# Makes one change, to inputs that are without it.
_Change: TypeAlias = Callable[[Inputs], Inputs]


class InProcess(Search[_Change, Comparison | None]):
    """A rerun gives its report against the frozen one, or None if it gives no report."""

    def __init__(
        self, engine: Engine, today: Comparison, old: Inputs, changes: Sequence[_Change] = ()
    ) -> None:
        super().__init__(changes)
        self._engine, self._today, self._old = engine, today, old

    def without(self, undone: Collection[_Change], is_probe: bool = False) -> Comparison | None:
        inputs = self._old
        for change in self.changes:
            inputs = inputs if change in undone else change(inputs)
        try:
            return compare(self._today.expectation, self._engine.run(inputs), self._today.rules)
        except WickraError:
            return None

    def gives(self, result: Comparison | None) -> Gives:
        if result is None:
            return "error"
        has_frozen_hash = result.hash == result.expectation.hash
        if has_frozen_hash or (result.passed if result.rules.tolerance else result.matches):
            return "frozen"
        return "new" if self.is_alike(result, self._today) else "other"

    def is_alike(self, one: Comparison | None, other: Comparison | None) -> bool:
        return one is not None and other is not None and one.hash == other.hash


def attribute(
    run: Run, comparison: Comparison, recorded: Fingerprint, history: CodeHistory
) -> tuple[Causes, Snapshot | None]:
    """What has changed, and what reruns show of it; and the frozen report, if a rerun gave it."""
    engine, inputs, frozen = run.backtest.engine, run.inputs, comparison.expectation
    # Code cannot be undone here, but a rerun shows which of it runs.
    as_today = InProcess(engine, comparison, inputs) if engine and engine.runs_user_code else None
    code = history.causes(run, frozen, as_today.all_undone if as_today else None)
    causes = changes(recorded, run.fingerprint, code, inputs)
    causes = replace(causes, breaks_pin=any(file.breaks_pin for file in run.loaded.files))

    old, again = with_old_params(recorded, inputs), None
    if engine is None or comparison.with_old_exact or old is None or not engine.can_run(old):
        return causes, None
    if causes.strategy and not comparison.passed and "ignore" not in causes.keys:
        changed = changed_params(recorded, run.fingerprint)
        params = InProcess(engine, comparison, old, [partial(_with_param, c) for c in changed])
        again = params.all_undone()
        causes = replace(causes, old_strategy_gives=params.gives(again))
        if again and not params.is_alike(again, comparison):
            causes = replace(causes, effects=_effects_alone(changed, params, again))
    elif not causes.strategy and (old := without_appended_rows(recorded, inputs)):
        rows = InProcess(engine, comparison, old, _backfills(old, inputs))
        again = rows.all_undone()
        causes = replace(causes, appended=_appending(run, comparison.new, old, again, rows))
    return causes, again.new if again and again.hash == frozen.hash else None


def with_old_params(recorded: Fingerprint, inputs: Inputs) -> Inputs | None:
    """None if they cannot be rebuilt as they were."""
    if (params := compare_params(recorded.params, inputs.params).to_rerun) is None:
        return None
    capital = None if inputs.given_capital is None else recorded.capital
    return replace(inputs, params=params, given_capital=capital)


def view_of(snapshot: Snapshot, inputs: Inputs) -> ReportView:
    return ReportView(snapshot.tree(), inputs.bar_times())


def _effects_alone(
    changed: Sequence[Difference], params: InProcess, on_old: Comparison
) -> list[Effect]:
    """Where a few parameters changed together: what each of them does to the old ones."""
    are_values = all(change.rows == 1 and change.what != "resized" for change in changed)
    if not 2 <= len(changed) <= _MOST_TRIED_ALONE or not are_values:
        return []
    before, effects = on_old.new.tree(), []
    for change, making in zip(changed, params.changes, strict=True):
        path = join_path(change.steps[1:] or change.steps)
        if (again := params.with_only([making])) is None:
            effects.append(Effect(path, "error"))
            continue
        moves = differences(before, again.new.tree())
        main = min(moves, key=_rank, default=None)
        effects.append(Effect(path, "moves", main.as_change()) if main else Effect(path, "nothing"))
    return effects


def _with_param(change: Difference, old: Inputs) -> Inputs:
    if change.steps == ("capital",):
        return replace(old, given_capital=change.new)
    _, *parents, key = change.steps
    params: Any = old.params
    parent = reduce(getitem, parents, params).copy()
    if change.what == "removed":
        del parent[key]
    else:
        parent[key] = change.new
    return replace(old, params=with_value(old.params, tuple(parents), parent))


def _rank(move: Difference) -> tuple[bool, bool, bool, tuple[int, ...], float]:
    """A headline figure comes first, so that the effects of several changes can be compared."""
    place = headline_place(str(move.steps[-1]))
    return move.is_noise, move.is_in_rows, place is None, place or (), -move.size


def _appending(
    run: Run, new: Snapshot, old: Inputs, on_old_rows: Comparison | None, rows: InProcess
) -> Literal["extended", "other_report", "backfilled", "rewritten"]:
    if on_old_rows is None or not on_old_rows.matches:
        return "other_report"
    # A sparse table, such as a signal, can gain rows after its last that rewrite the past.
    for backfill in rows.changes:
        again = rows.with_only([backfill])
        if again is None or not again.matches:
            return "backfilled"
    then = view_of(on_old_rows.new, old)
    now = view_of(beyond(on_old_rows.new, new, on_old_rows.rules), run.inputs)
    return "extended" if first_revision(then, now) is None else "rewritten"


def without_appended_rows(recorded: Fingerprint, inputs: Inputs) -> Inputs | None:
    """The inputs with the data that was frozen, if rows were only added after the last."""
    if recorded.has_data_of(inputs) or list(recorded.tables) != list(inputs.tables):
        return None
    candles, tables = inputs.candles, {}
    if candles is not None and recorded.candles:
        candles = candles[: recorded.candles.bars]
    for name, table in inputs.tables.items():
        rows = recorded.tables[name].outline.rows
        if 0 < rows < len(table) and table.time[rows] == table.time[rows - 1]:
            return None  # A further row at the last time revises that time.
        tables[name] = table.rows(0, rows)
    old = replace(inputs, candles=candles, tables=tables)
    return old if recorded.has_data_of(old) else None


def _backfills(old: Inputs, new: Inputs) -> list[_Change]:
    """The change that adds the new rows up to the end of the old ones, if there are any."""
    end = max((times[-1] for times in _times(old) if len(times)), default=0)
    counts = [int(np.searchsorted(times, end, side="right")) for times in _times(new)]
    if counts == list(map(len, _times(old))):
        return []
    bars, *rows = counts
    tables = {
        name: table.rows(0, count)
        for (name, table), count in zip(new.tables.items(), rows, strict=True)
    }
    return [partial(replace, candles=new.candles and new.candles[:bars], tables=tables)]


def _times(inputs: Inputs) -> list[NDArray[np.int64]]:
    """In nanoseconds: those of the candles, and then those of each table."""
    bars = np.zeros(0, np.int64) if inputs.candles is None else in_nanoseconds(inputs.candles.time)
    return [bars, *(table.time.view(np.int64) for table in inputs.tables.values())]
