"""The protection that a change takes away: in cases, in tests, in the configuration, in pins."""

import json
import posixpath
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import Any

import msgspec

from pytest_wickra.explain.words import GAPS, listed
from pytest_wickra.report.rules import Rules
from pytest_wickra.review.calls import Call, read_calls
from pytest_wickra.review.cases import Frozen, Stems
from pytest_wickra.review.changes import is_edited
from pytest_wickra.review.configuration import configuration, selectors
from pytest_wickra.review.findings import Weakened
from pytest_wickra.review.pairs import Pairing, paired, successors
from pytest_wickra.review.protection import weakenings
from pytest_wickra.review.sources import conftests_above
from pytest_wickra.review.trees import Tree
from pytest_wickra.suite.data_root import PINS_FILE, normal_ref
from pytest_wickra.suite.model import Case

# Other tools have a file of that name too, which need not be ours, or even JSON.
_PIN = re.compile(rb'("(?:[^"\\\x00-\x1f]|\\[\\/]|\\u[0-9a-fA-F]{4})+")\s*:\s*"[0-9a-fA-F]{64}"')
_CALL_IS_GONE = "its call of the fixture is gone, or has moved to where it cannot be followed"
# The name of a rule, and a sentence.
_Losses = Iterator[tuple[str, str]]
_Pairs = list[tuple[Frozen, Frozen]]


def all_weakened(old: Tree, new: Tree, cases: Pairing[Frozen], stems: Stems) -> list[Weakened]:
    replaced = successors(cases)
    found = [
        *_in_cases(cases, replaced),
        *_in_tests(old, new, cases, replaced),
        *_in_configuration(old, new, cases, stems),
        *_in_conftests(old, new, stems),
        *_in_pins(old, new),
    ]
    return list(dict.fromkeys(found))


def _in_cases(cases: Pairing[Frozen], replaced: _Pairs) -> Iterator[Weakened]:
    for old, new in cases.pairs:
        for loss in (*_lost_rules_of_case(old, new), *_lost_by_case(old, new), *_damage(old, new)):
            yield Weakened(new.suite, new.name, *loss)
    for old, new in replaced:
        for rule, text in _lost_rules_of_case(old, new):
            yield Weakened(new.suite, new.name, rule, f"{text}, if it replaces {old.name}")
    for new in cases.added:
        yield from (Weakened(new.suite, new.name, *loss) for loss in _damage(None, new))


def _lost_rules_of_case(old: Frozen, new: Frozen) -> _Losses:
    if old.case and new.case:
        yield from weakenings(_spelt(old.case, old.engine), _spelt(new.case, new.engine))


def _lost_by_case(old: Frozen, new: Frozen) -> _Losses:
    if old.case and not new.case:
        yield "case", "no longer in its suite, though its frozen file is still there"
    if _is_hidden(new.suite) and not _is_hidden(old.suite):
        yield "skips", "moved into a hidden folder, which pytest passes over by default"
    if old.expectation.fingerprint and (gap := new.expectation.gap):
        yield "lock", f"{GAPS[gap]}, so a change of its data would go unseen"
    elif old.data_names and not new.data_names:
        yield "data", "its data is no longer recorded, so a change of it would go unseen"


def _is_hidden(path: str) -> bool:
    return any(folder.startswith(".") for folder in path.split("/")[:-1])


def _damage(old: Frozen | None, new: Frozen) -> _Losses:
    if is_edited(old, new):
        yield "hash", "the stored hash does not match the report, so one was edited"
    yield from (("hash", loss) for loss in new.lost_frames if loss.endswith(" is damaged"))


def _spelt(case: Case, engine: str | None) -> dict[str, Any]:
    """Its rules as its suite has them."""
    keys = *Rules.__struct_fields__, "xfail", "optional_data"
    rules = {key: msgspec.to_builtins(getattr(case, key)) for key in keys}
    if overall := rules["tolerance"]:
        paths = overall.pop("by_path")
        by_path = {path: _without(bounds, 0) or bounds for path, bounds in paths.items()}
        rules["tolerance"] = (by_path | _without(overall, 0)) or None
    rules["limits"] = {path: _without(limit, None) for path, limit in rules["limits"].items()}
    return rules | {"engine": engine}


def _without(bounds: dict[str, Any], default: object) -> dict[str, Any]:
    return {key: bound for key, bound in bounds.items() if bound != default}


def _in_tests(old: Tree, new: Tree, cases: Pairing[Frozen], replaced: _Pairs) -> Iterator[Weakened]:
    if not any(path.endswith(".py") and old.differs(new, path) for path in old.files | new.files):
        return
    calls = _paired_calls(read_calls(old), read_calls(new), replaced + cases.pairs)
    gone = list(calls.removed)
    removed = {case.family for case in cases.removed}
    for then, now in calls.pairs:
        if then.method and not now.method:
            gone.append(then)
            continue
        is_replaced = then.id != now.id and (then.suite, then.id) in removed
        condition = f", if it replaces {then.id}" if is_replaced else ""
        for rule, text in (*_lost_rules(then, now, old, new), *_lost_by_context(then, now, new)):
            yield Weakened(now.suite, now.id, rule, text + condition)
    listed_as_removed = set(map(_function_of, cases.removed))
    for call in gone:
        if (call.suite, call.function) not in listed_as_removed:
            yield Weakened(call.suite, call.id, "call", _CALL_IS_GONE)


def _paired_calls(old: list[Call], new: list[Call], cases: _Pairs) -> Pairing[Call]:
    renamed = {_function_of(then): _function_of(now) for then, now in cases}

    def todays_function(call: Call) -> tuple[str, str]:
        function = call.suite, call.function
        return renamed.get(function, function)

    calls = paired(
        old,
        new,
        lambda call: (call.suite, call.id),
        lambda call: (todays_function(call), call.name),
        lambda call: (call.suite, call.function, call.subject),
        lambda call: (call.id, call.subject),
        lambda call: (call.suite, call.name, call.subject),
        todays_function,
    )
    # A further call under the same name, as in a new `else`, verifies the same case.
    formerly = {(now.suite, now.id): then for then, now in calls.pairs}
    further = [call for call in calls.added if call.method and (call.suite, call.id) in formerly]
    return calls.joining([(formerly[call.suite, call.id], call) for call in further])


def _function_of(case: Frozen) -> tuple[str, str]:
    return case.suite, case.id.partition("[")[0].partition(".")[0]


def _lost_rules(then: Call, now: Call, old: Tree, new: Tree) -> _Losses:
    if then.rules.get("tolerance") == now.rules.get("tolerance"):
        yield from weakenings(then.rules, now.rules)
    else:
        yield from weakenings(_with_default_tolerance(then, old), _with_default_tolerance(now, new))
    if (then.method, now.method) == ("run", "verify"):
        yield "call", "run → verify, so no check can rerun the backtest"


def _with_default_tolerance(call: Call, tree: Tree) -> dict[str, Any]:
    rules = call.rules
    if rules.get("tolerance") or rules.get("exact") or rules.get("freeze") == "compact":
        return rules
    return rules | {"tolerance": _keys_for(call, tree).get("wickra_tolerance")}


def _lost_by_context(old_call: Call, new_call: Call, tree: Tree) -> _Losses:
    then, now = old_call.context, new_call.context
    for skip in sorted(Counter(now.skips) - Counter(then.skips)):
        yield "skips", f"{skip} added"
    for mark in sorted(now.marks - then.marks):
        for option in _keys_for(new_call, tree).get("addopts", []):
            if re.match(rf"-m.*\bnot\b.*\b{mark}\b", option):
                yield "skips", f"the mark {mark} added, and addopts has {option}"
    if then.helpers - now.helpers and (others := sorted(now.helpers - then.helpers)):
        yield "call", f"now verified through {listed(others)}, whose rules may be weaker"


def _keys_for(call: Call, tree: Tree) -> dict[str, Any]:
    return configuration(tree, posixpath.dirname(call.suite)).keys


def _in_configuration(
    old: Tree, new: Tree, cases: Pairing[Frozen], stems: Stems
) -> Iterator[Weakened]:
    """A run may start from any folder above the cases, and take the configuration there."""
    folders = {
        (posixpath.dirname(then.suite), posixpath.dirname(now.suite)) for then, now in cases.pairs
    }
    for stem, paths in stems.items():
        if not old.files.keys().isdisjoint(paths) and not new.files.keys().isdisjoint(paths):
            above = ("/".join(parent.parts) for parent in PurePosixPath(stem).parents)
            folders.update((folder, folder) for folder in above)
    for old_folder, new_folder in sorted(folders):
        then, now = configuration(old, old_folder), configuration(new, new_folder)
        for key, text in weakenings(then.keys, now.keys):
            yield Weakened(now.file or then.file, key, key, text)


def _in_conftests(old: Tree, new: Tree, stems: Stems) -> Iterator[Weakened]:
    paths = {path for stem in stems for path in conftests_above(stem)}
    for path in sorted(path for path in paths if old.differs(new, path)):
        known = selectors(old, path)
        for name, source in selectors(new, path):
            if (name, source) not in known:
                yield Weakened(path, name, "skips", f"{name} is new or changed, and may skip cases")


def _in_pins(old: Tree, new: Tree) -> Iterator[Weakened]:
    """Of the datasets that are still there."""
    for path in old.files:
        folder, name = posixpath.split(path)
        if name == PINS_FILE and old.differs(new, path):
            for ref in sorted(_pinned(old, path) - _pinned(new, path)):
                if posixpath.join(folder, ref) in new.files:
                    yield Weakened(path, ref, "pin", "pin removed")


def _pinned(tree: Tree, path: str) -> set[str]:
    return {normal_ref(json.loads(ref)) for ref in _PIN.findall(tree.document(path).text)}
