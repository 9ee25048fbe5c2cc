"""`attribute`: reruns a red backtest in this process, with changed parameters or data undone."""

from collections.abc import Callable, Sequence
from functools import partial, reduce
from operator import getitem
from typing import Any, Literal, TypeAlias

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from pytest_wickra.backtest import Run
from pytest_wickra.comparison import Comparison, beyond, compare
from pytest_wickra.errors import WickraError
from pytest_wickra.explain.changes import changed_params
from pytest_wickra.model import Fingerprint, Inputs
from pytest_wickra.outcome import Causes, Effect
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
# From inputs to their report against the frozen one; None if they give no report.
_Rerun: TypeAlias = Callable[[Inputs], Comparison | None]


def attribute(run: Run, comparison: Comparison, causes: Causes) -> tuple[Causes, Snapshot | None]:
    """The causes with what reruns have shown; and the full frozen report, if a rerun gave it."""
    recorded, engine, inputs = comparison.expectation.fingerprint, run.backtest.engine, run.inputs
    if recorded is None or engine is None or comparison.with_old_exact:
        return causes, None
    old = with_old_params(recorded, inputs)
    if old is None or not engine.can_run(old):
        return causes, None
    rerun, again = partial(_rerun, engine, comparison), None
    if causes.strategy and not comparison.passed and "ignore" not in causes.keys:
        again = rerun(old)
        causes = replace(causes, old_strategy_gives=_what_it_gives(again, comparison))
        if again and again.hash != comparison.hash:
            changed = changed_params(recorded, run.fingerprint)
            causes = replace(causes, effects=_effects_alone(changed, old, again, rerun))
    elif not causes.strategy and (old_rows := _without_appended_rows(recorded, inputs)):
        again = rerun(old_rows)
        causes = replace(causes, appended=_appending(run, comparison.new, old_rows, again, rerun))
    has_frozen_report = again and again.hash == comparison.expectation.hash
    return causes, again.new if again and has_frozen_report else None


def with_old_params(recorded: Fingerprint, inputs: Inputs) -> Inputs | None:
    """None if they cannot be rebuilt as they were."""
    if (params := compare_params(recorded.params, inputs.params).to_rerun) is None:
        return None
    capital = None if inputs.given_capital is None else recorded.capital
    return replace(inputs, params=params, given_capital=capital)


def view_of(snapshot: Snapshot, inputs: Inputs) -> ReportView:
    return ReportView(snapshot.tree(), inputs.bar_times())


def _rerun(engine: Engine, comparison: Comparison, inputs: Inputs) -> Comparison | None:
    try:
        return compare(comparison.expectation, engine.run(inputs), comparison.rules)
    except WickraError:
        return None


def _what_it_gives(
    again: Comparison | None, comparison: Comparison
) -> Literal["frozen", "new", "other", "error"]:
    if again is None:
        return "error"
    has_frozen_hash = again.hash == comparison.expectation.hash
    if has_frozen_hash or (again.passed if comparison.rules.tolerance else again.matches):
        return "frozen"
    return "new" if again.hash == comparison.hash else "other"


def _effects_alone(
    changes: Sequence[Difference], old: Inputs, on_old: Comparison, rerun: _Rerun
) -> list[Effect]:
    """Where a few parameters changed together: what each of them does to the old ones."""
    are_values = all(change.rows == 1 and change.what != "resized" for change in changes)
    if not 2 <= len(changes) <= _MOST_TRIED_ALONE or not are_values:
        return []
    before, effects = on_old.new.tree(), []
    for change in changes:
        path = join_path(change.steps[1:] or change.steps)
        if (again := rerun(_with_only(change, old))) is None:
            effects.append(Effect(path, "error"))
            continue
        moves = differences(before, again.new.tree())
        main = min(moves, key=_rank, default=None)
        effects.append(Effect(path, "moves", main.as_change()) if main else Effect(path, "nothing"))
    return effects


def _with_only(change: Difference, old: Inputs) -> Inputs:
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
    run: Run, new: Snapshot, old: Inputs, on_old_rows: Comparison | None, rerun: _Rerun
) -> Literal["extended", "other_report", "backfilled", "rewritten"]:
    if on_old_rows is None or not on_old_rows.matches:
        return "other_report"
    # A sparse table, such as a signal, can gain rows after its last that rewrite the past.
    if backfilled := _with_backfilled_rows(old, run.inputs):
        again = rerun(backfilled)
        if again is None or not again.matches:
            return "backfilled"
    then = view_of(on_old_rows.new, old)
    now = view_of(beyond(on_old_rows.new, new, on_old_rows.rules), run.inputs)
    return "extended" if first_revision(then, now) is None else "rewritten"


def _without_appended_rows(recorded: Fingerprint, inputs: Inputs) -> Inputs | None:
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


def _with_backfilled_rows(old: Inputs, new: Inputs) -> Inputs | None:
    """The new inputs up to the end of the old ones, if that is more than the old ones."""
    end = max((times[-1] for times in _times(old) if len(times)), default=0)
    counts = [int(np.searchsorted(times, end, side="right")) for times in _times(new)]
    if counts == list(map(len, _times(old))):
        return None
    bars, *rows = counts
    tables = {
        name: table.rows(0, count)
        for (name, table), count in zip(new.tables.items(), rows, strict=True)
    }
    return replace(new, candles=new.candles and new.candles[:bars], tables=tables)


def _times(inputs: Inputs) -> list[NDArray[np.int64]]:
    """In nanoseconds: those of the candles, and then those of each table."""
    bars = np.zeros(0, np.int64) if inputs.candles is None else in_nanoseconds(inputs.candles.time)
    return [bars, *(table.time.view(np.int64) for table in inputs.tables.values())]
