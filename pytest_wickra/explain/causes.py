"""What has changed since the bless: the strategy, the data or the engine."""

import dataclasses
import json
from collections.abc import Iterator
from typing import Any, Literal

from msgspec.structs import replace

from pytest_wickra.compare import Comparison, compare
from pytest_wickra.errors import WickraError
from pytest_wickra.explain.appended import with_backfilled_rows, without_appended_rows
from pytest_wickra.explain.data_changes import candle_changes, table_states
from pytest_wickra.explain.diff import Difference, differences
from pytest_wickra.explain.effects import effects_alone
from pytest_wickra.finding import MOST_LISTED, Causes, Change
from pytest_wickra.inputs import Inputs
from pytest_wickra.provenance import Provenance
from pytest_wickra.run import Engine
from pytest_wickra.run.params import compare_params
from pytest_wickra.support.paths import child_path


def find_causes(
    comparison: Comparison, inputs: Inputs | None, engine: Engine | None
) -> tuple[Causes | None, bytes | None]:
    """The causes, if both inputs are known; and the full frozen report, if a rerun gave it."""
    recorded = comparison.expectation.provenance
    if recorded is None or inputs is None:
        return None, None
    causes = _recorded_causes(recorded, comparison, inputs, engine)
    params = compare_params(recorded.strategy, inputs.strategy)
    old = replace(inputs, strategy=params.to_rerun or {}, capital=recorded.capital)
    changed = list(differences(_settings(params.old, old), _settings(params.new, inputs)))
    found = list(map(_as_change, changed)) or list(_respellings(params.old, params.new, ""))
    causes = replace(causes, strategy=found[:MOST_LISTED], untracked_params=params.untracked)
    again = None
    if params.to_rerun is None:
        return causes, None
    if engine is None or not engine.can_run(old) or recorded.exact != comparison.rules.exact:
        return causes, None
    if found and not comparison.passed and "ignore" not in causes.keys:
        again = _rerun(comparison, old, engine)
        causes = replace(causes, old_strategy_gives=_what_it_gives(again, comparison))
        if again and again.hash != comparison.hash:
            effects = effects_alone(changed, old, inputs, again.canonical, engine, comparison.rules)
            causes = replace(causes, effects=effects)
    elif not found and (old_rows := without_appended_rows(recorded, inputs)):
        again = _rerun(comparison, old_rows, engine)
        causes = replace(causes, appended=_appending(again, old_rows, inputs, engine))
    has_frozen_report = again and again.hash == comparison.expectation.hash
    return causes, again.canonical if again and has_frozen_report else None


def _settings(params: dict[str, Any], inputs: Inputs) -> dict[str, Any]:
    return {"strategy": params, "capital": inputs.capital}


def _as_change(difference: Difference) -> Change:
    """Its path starts within the strategy."""
    return dataclasses.replace(difference, steps=difference.steps[1:] or ("capital",)).as_change()


def _recorded_causes(
    recorded: Provenance, comparison: Comparison, inputs: Inputs, engine: Engine | None
) -> Causes:
    """All but the strategy, and nothing that takes a run."""
    data = candle_changes(recorded, inputs.candles)
    tables = sorted(table_states(recorded, inputs), key=lambda table: not table.changes)
    if inputs.zone_rules not in (None, recorded.zone_rules):
        then, now = recorded.zone_rules, inputs.zone_rules
        remark = f"times now follow the zone rules of tzdata {now}; the bless recorded none"
        if then:
            remark = f"tzdata {then} → {now}, whose zone rules can move times"
        if data:
            data.append(remark)
        elif tables and tables[0].changes:
            tables[0].changes.append(remark)
    return Causes(
        strategy=[],
        old_strategy_gives=None,
        dataset=inputs.dataset_ref,
        old_dataset=recorded.dataset_ref,
        bars=0 if inputs.candles is None else len(inputs.candles),
        data=data,
        tables=[each for n, each in enumerate(tables) if each.changes or n < MOST_LISTED],
        table_count=len(inputs.tables),
        table_rows=sum(map(len, inputs.tables.values())),
        keys=dict(_changed_keys(recorded, inputs, comparison.rules.ignore)),
        param_count=len(inputs.strategy) if recorded.test else None,
        # Empty unless it is known for both reports.
        old_engine=str(recorded.engine) if engine and recorded.engine else "",
        engine=str(engine.name_and_version()) if engine and recorded.engine else "",
        has_engine_version=bool(engine and engine.version()),
    )


def _changed_keys(
    recorded: Provenance, inputs: Inputs, ignore: tuple[str, ...]
) -> Iterator[tuple[str, str]]:
    if recorded.window != inputs.window:
        yield "window", f"{recorded.window or 'none'} → {inputs.window or 'none'}"
    if set(recorded.ignore) != set(ignore):
        old, new = (json.dumps(each, ensure_ascii=False) for each in (recorded.ignore, ignore))
        yield "ignore", f"{old} → {new}"
    if recorded.tables.keys() == inputs.tables.keys() and [*recorded.tables] != [*inputs.tables]:
        yield "order", "the tables are given in another order"


def _respellings(old: Any, new: Any, path: str) -> Iterator[Change]:
    """What an engine can tell apart in two equal values: the order of keys, and 5 from 5.0."""
    if type(old) is dict:
        if list(old) != list(new):
            yield Change(path or "the strategy", "reordered", list(old), list(new))
        for key in old:
            yield from _respellings(old[key], new[key], child_path(path, key))
    elif type(old) is list:
        for row, pair in enumerate(zip(old, new, strict=True)):
            yield from _respellings(*pair, child_path(path, row))
    elif type(old) is not type(new):
        yield Change(path, "retyped", repr(old), repr(new))


def _rerun(comparison: Comparison, inputs: Inputs, engine: Engine) -> Comparison | None:
    """On today's engine. None if it gives no report."""
    try:
        return compare(comparison.expectation, engine.run(inputs), comparison.rules)
    except WickraError:
        return None


def _appending(
    on_old_rows: Comparison | None, old: Inputs, inputs: Inputs, engine: Engine
) -> Literal["extended", "other_report", "backfilled"]:
    """A sparse table, such as a signal, can gain rows after its last that rewrite the past."""
    if on_old_rows is None or not on_old_rows.matches:
        return "other_report"
    if backfilled := with_backfilled_rows(old, inputs):
        again = _rerun(on_old_rows, backfilled, engine)
        return "extended" if again and again.matches else "backfilled"
    return "extended"


def _what_it_gives(
    again: Comparison | None, comparison: Comparison
) -> Literal["frozen", "new", "other", "error"]:
    if again is None:
        return "error"
    if again.hash == comparison.expectation.hash or (again.passed and comparison.rules.tolerance):
        return "frozen"
    return "new" if again.hash == comparison.hash else "other"
