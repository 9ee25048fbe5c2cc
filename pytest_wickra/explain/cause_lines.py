"""The lines under "Since the bless"."""

from collections.abc import Iterator

from pytest_wickra.data.frames import LONE_TABLE
from pytest_wickra.explain.code_lines import code_lines
from pytest_wickra.explain.words import and_more, change_phrase, count, listed
from pytest_wickra.outcome import Causes, Effect, Label, TableState

_RERUNS = {
    "frozen": "this alone explains the difference: {} still gives the frozen report",
    "frozen, but": "{} still gives the frozen report; {} may add to the difference",
    "new": "this does not explain the difference: {} gives the new report too",
    "other": "this alone does not explain it: {} no longer gives the frozen report",
    "error": "{} no longer runs, so its share in the difference is unknown",
}
_NOT_EXTENDED = {
    "other_report": "rows were only appended, but the old rows no longer give the frozen report",
    "backfilled": "some new rows are dated within the frozen period, and change its report",
    "rewritten": "rows were only appended, but they change the report for the old dates",
}


def cause_lines(label: Label, causes: Causes, most: int) -> list[tuple[str, str]]:
    """Pairs of an input's name, or "" to go on with the last, and what became of it."""
    inputs = [
        *(code_lines(causes.code, shows_all=most > 2) if causes.code else ()),
        (label.wording.params, _strategy(label, causes, most) or _same_strategy(causes)),
        *((key, [f"changed: {sentence}"]) for key, sentence in causes.keys.items()),
        ("data", list(_changed_data(causes, most)) or [_unchanged_data(causes)]),
        ("engine", [_engine(causes)] if causes.engine else []),
    ]
    return [("" if n else name, line) for name, lines in inputs for n, line in enumerate(lines)]


def _strategy(label: Label, causes: Causes, most: int) -> list[str]:
    shown = causes.strategy if causes.effects else causes.strategy[:most]
    lines = [f"changed: {change_phrase(change, with_percent=False)}" for change in shown]
    for number, effect in enumerate(causes.effects):
        lines[number] += f"; alone, {_effect(effect)}"
    if len(causes.strategy) > len(shown):
        lines[-1] += and_more(causes.strategy, len(shown))
    if causes.old_strategy_gives:
        verdict = _verdict_of_rerun(label, causes)
        lines.append(f"taken together, {verdict}" if causes.effects else verdict)
    return lines


def _verdict_of_rerun(label: Label, causes: Causes) -> str:
    old = label.wording.old_params
    # A bug in the code of a fee, or revised rows, may show only under the new parameters.
    if causes.old_strategy_gives == "frozen":
        if causes.has_other_code or causes.has_other_data or causes.keys:
            return _RERUNS["frozen, but"].format(old, "the other changes")
        if causes.untracked_params or not causes.is_code_tracked:
            return _RERUNS["frozen, but"].format(old, "what is not tracked")
    return _RERUNS[str(causes.old_strategy_gives)].format(old)


def _same_strategy(causes: Causes) -> list[str]:
    if causes.untracked_params:
        return [f"not tracked: {listed(causes.untracked_params)}; any others are unchanged"]
    return [] if causes.param_count == 0 else ["unchanged"]


def _effect(effect: Effect) -> str:
    if effect.move:
        return f"it moves {change_phrase(effect.move)}"
    return "it does not run" if effect.outcome == "error" else "it moves nothing"


def _changed_data(causes: Causes, most: int) -> Iterator[str]:
    if causes.data:
        yield f"changed: {_renamed(causes.old_dataset, causes.dataset)}, {'; '.join(causes.data)}"
    tables = causes.changed_tables
    for table in tables[:most]:
        yield f"changed: {_named(table)}, {'; '.join(table.changes)}"
    if others := [table.name for table in tables[most:]]:
        yield f"changed too: {listed(others)}"
    if causes.appended in _NOT_EXTENDED:
        yield _NOT_EXTENDED[causes.appended]


def _unchanged_data(causes: Causes) -> str:
    parts = []
    if causes.bars:
        parts.append(f"{_renamed(causes.old_dataset, causes.dataset)}, {causes.bars:,} bars")
    if causes.table_count:
        what = (
            _name(causes.tables[0]) if causes.table_count == 1 else f"{causes.table_count} tables"
        )
        parts.append(f"{what}, {count(causes.table_rows, 'row')}")
    if not parts:
        return "not tracked"
    if causes.breaks_pin:
        noun = "values" if causes.table_count else "candles"
        return f"the same {noun} in other bytes than are pinned ({'; '.join(parts)})"
    return f"unchanged ({'; '.join(parts)})"


def _named(table: TableState) -> str:
    file = _renamed(table.old_ref, table.ref)
    return f"{table.name} ({file})" if file and table.name != LONE_TABLE else file or table.name


def _name(table: TableState) -> str:
    return (table.ref or table.name) if table.name == LONE_TABLE else table.name


def _renamed(old: str, new: str) -> str:
    return f"{old} → {new}" if old and new and old != new else new or old


def _engine(causes: Causes) -> str:
    if causes.engine != causes.old_engine:
        return f"changed: {causes.old_engine} → {causes.engine}"
    if causes.has_engine_version:
        return f"unchanged ({causes.engine})"
    return f"not tracked ({causes.engine} states no version)"
