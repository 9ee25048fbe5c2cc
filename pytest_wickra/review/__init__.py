"""`review`: what a change does to the frozen results. It reads two trees, and runs nothing."""

import posixpath
from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import Any, TypeVar

import msgspec
from msgspec import Struct

from pytest_wickra.explain.overview import headline_rank, is_figure
from pytest_wickra.explain.words import GAPS
from pytest_wickra.report.diff import Diff
from pytest_wickra.report.rules import Rules
from pytest_wickra.report.view import ReportView
from pytest_wickra.review.calls import Call, Sources
from pytest_wickra.review.cases import Frozen, files_by_stem, read_cases
from pytest_wickra.review.changes import is_edited, moved, suspects
from pytest_wickra.review.protection import configuration, lost_pins, weakenings
from pytest_wickra.review.trees import Tree
from pytest_wickra.suite.data_root import PINS_FILE

_Item = TypeVar("_Item")


class Entry(Struct, frozen=True):
    # The path of a suite or a test module, from the repository's root.
    suite: str
    id: str

    def __str__(self) -> str:
        return f"{self.suite}::{self.id}"


class Weakened(Entry, frozen=True):
    """For the configuration or the pins, `suite` is that file, and `id` a key of it."""

    rule: str
    text: str


class Listed(Entry, frozen=True):
    figures: dict[str, Any]


class Changed(Entry, frozen=True):
    diff: Diff
    # What differs in the fingerprint. Nothing was rerun, so none of it is a proved cause.
    suspects: list[str]
    notes: list[str]


class Review(Struct, frozen=True):
    base: str
    head: str
    weakened: list[Weakened]
    # The largest move first.
    changed: list[Changed]
    added: list[Listed]
    removed: list[Listed]
    # Renamed, moved, or frozen anew, with the same result.
    same: list[Changed]


def review(old: Tree, new: Tree, with_charts: bool = False) -> Review:
    """Raises WickraError."""
    stems = files_by_stem(old, new)
    touched = {s: paths for s, paths in stems.items() if any(old.differs(new, p) for p in paths)}
    pairs, gone, come = _paired_cases(_cases(old, new, touched), _cases(new, old, touched), new)
    changed, same, weakened = list[Changed](), list[Changed](), list[Weakened]()
    for then, now in pairs:
        weakened += _weakened_case(then, now)
        if entry := _changed(then, now, with_charts):
            (same if entry.diff.kind == "same_report" else changed).append(entry)
    weakened += [found for each in come for found in _weakened_case(None, each)]
    kept = [stem for stem, paths in stems.items() if any(path in old.files for path in paths)]
    kept = [stem for stem in kept if any(path in new.files for path in stems[stem])]
    owners = [*zip(kept, kept, strict=True), *((then.suite, now.suite) for then, now in pairs)]
    weakened += [*_weakened_calls(old, new, pairs, gone), *_weakened_files(old, new, owners)]
    changed.sort(key=lambda entry: -_size(entry.diff))
    added, removed = ([*map(_listed, cases)] for cases in (come, gone))
    return Review(old.name, new.name, [*dict.fromkeys(weakened)], changed, added, removed, same)


def _cases(tree: Tree, other: Tree, stems: dict[str, list[str]]) -> list[Frozen]:
    with tree.named_in_errors():
        return [each for stem in stems for each in read_cases(tree, other, stem, stems[stem])]


def _paired(
    old: list[_Item], new: list[_Item], *keys: Callable[[_Item], Hashable]
) -> tuple[list[tuple[_Item, _Item]], list[_Item], list[_Item]]:
    """Those that share a key, by one key after another; and the old and new that are left."""
    pairs = []
    for key in keys:
        waiting = defaultdict[Hashable, deque[_Item]](deque)
        for each in old:
            waiting[key(each)].append(each)
        pairs += [(waiting[key(each)].popleft(), each) for each in new if waiting[key(each)]]
        taken = {each for pair in pairs for each in pair}
        old, new = ([each for each in side if each not in taken] for side in (old, new))
    return pairs, old, new


def _paired_cases(
    old: list[Frozen], new: list[Frozen], head: Tree
) -> tuple[list[tuple[Frozen, Frozen]], list[Frozen], list[Frozen]]:
    def result(case: Frozen) -> Hashable:
        frozen = case.expectation
        params = frozen.fingerprint and msgspec.json.encode(frozen.fingerprint.params)
        return frozen.hash, frozen.variant, params

    def name_if_moved(case: Frozen) -> Hashable:
        return case if case.tree is not head and case.suite in head.files else case.name

    keys = (lambda case: (case.suite, case.name), lambda case: (case.name, result(case)))
    return _paired(old, new, *keys, result, name_if_moved)


def _changed(old: Frozen, new: Frozen, with_chart: bool) -> Changed | None:
    former = [f"was {old.suite}::{old.name}"] * ((old.suite, old.name) != (new.suite, new.name))
    then, now = old.expectation, new.expectation
    is_untouched = then.has_report_of(now) and b'"parquet"' not in now.text()
    diff, notes = (Diff("same_report"), []) if is_untouched else moved(old, new, with_chart)
    is_same = diff.kind == "same_report"
    found = [] if is_same and then.fingerprint == now.fingerprint else suspects(old, new)
    notes = [*former, *(detail for _, detail in found if detail), *notes]
    phrases = [phrase for phrase, _ in found if phrase]
    if is_same and not phrases and not notes:
        return None
    return Changed(new.suite, new.name, diff, phrases, notes)


def _size(diff: Diff) -> float:
    """The largest relative move of a headline figure, or failing that of any value."""
    headlines = [each for each in diff.moves if is_figure(each) and headline_rank(each.path)]
    percents = (each.percent for each in headlines or diff.moves)
    return max((100 if each is None else abs(each) for each in percents), default=0)


def _listed(case: Frozen) -> Listed:
    metrics = ReportView(case.report[0].tree()).metrics()
    figures = {n: v for _, n, v in metrics if type(v) in (int, float) and headline_rank(n)}
    return Listed(case.suite, case.name, figures)


def _weakened_case(old: Frozen | None, new: Frozen) -> Iterator[Weakened]:
    found = list(weakenings(_rules(old), _rules(new))) if old and new.case and old.case else []
    if old and old.case and not new.case:
        found.append(("case", "no longer in its suite, though its frozen file is still there"))
    if old and old.expectation.fingerprint and (gap := new.expectation.gap):
        found.append(("lock", f"{GAPS[gap]}, so a change of its data would go unseen"))
    if not (old and old.expectation.has_report_of(new.expectation)) and is_edited(old, new):
        found.append(("hash", "the stored hash does not match the report, so one was edited"))
    if b'"parquet"' in new.expectation.text():
        found += [("hash", each.partition(";")[0]) for each in new.report[1] if "damaged" in each]
    return (Weakened(new.suite, new.name, *each) for each in found)


def _rules(frozen: Frozen) -> dict[str, Any]:
    """As its suite spells them."""
    keys = (*Rules.__struct_fields__, "xfail", "optional_data")
    rules = {key: msgspec.to_builtins(getattr(frozen.case, key)) for key in keys}
    if tolerance := rules["tolerance"]:
        rules["tolerance"] = _stated(tolerance.pop("by_path") | tolerance, 0) or None
    return rules | {"limits": _stated(rules["limits"], None), "engine": frozen.engine}


def _stated(bounds: dict[str, Any], default: object) -> dict[str, Any]:
    given = {key: each for key, each in bounds.items() if each != default}
    return {k: _stated(v, default) or v if type(v) is dict else v for k, v in given.items()}


def _weakened_calls(
    old: Tree, new: Tree, cases: list[tuple[Frozen, Frozen]], removed: list[Frozen]
) -> Iterator[Weakened]:
    if not any(path.endswith(".py") and old.differs(new, path) for path in old.files | new.files):
        return

    def function(case: Frozen) -> tuple[str, str]:
        return case.suite, case.id.partition("[")[0].partition(".")[0]

    def calls(tree: Tree) -> list[Call]:
        with tree.named_in_errors():
            return list(Sources(tree).calls())

    renamed, dropped = {function(a): function(b) for a, b in cases}, set(map(function, removed))
    pairs, gone, _ = _paired(
        calls(old),
        calls(new),
        lambda call: (call.suite, call.id),
        lambda call: (renamed.get(where := (call.suite, call.function), where), call.name),
        lambda call: (call.suite, call.function, call.subject),
        lambda call: (call.id, call.subject),
        lambda call: (call.suite, call.name, call.subject),
    )
    for then, now in pairs:
        rules = [dict(call.rules) for call in (then, now)]
        if rules[0].get("tolerance") != rules[1].get("tolerance"):
            for own, tree, call in zip(rules, (old, new), (then, now), strict=True):
                if not (own.get("tolerance") or own.get("exact") or own.get("freeze") == "compact"):
                    own["tolerance"] = _configuration(tree, call.suite)[1].get("wickra_tolerance")
        if then.subject is not None and now.subject is None:
            gone.append(then)
        else:
            yield from (Weakened(now.suite, now.id, *each) for each in weakenings(*rules))
    for call in gone:
        if (call.suite, call.function) not in dropped:
            text = "its call of the fixture is gone, or has moved to where it cannot be followed"
            yield Weakened(call.suite, call.id, "call", text)


def _configuration(tree: Tree, path: str) -> tuple[str, dict[str, Any]]:
    with tree.named_in_errors():
        return configuration(tree, posixpath.dirname(path))


def _weakened_files(old: Tree, new: Tree, owners: Iterable[tuple[str, str]]) -> Iterator[Weakened]:
    """`owners` has the old and the new path of all that has frozen cases in both trees."""
    by_folder = {tuple(map(posixpath.dirname, paths)): paths for paths in owners}
    for before, after in by_folder.values():
        (old_file, then), (file, now) = _configuration(old, before), _configuration(new, after)
        yield from (Weakened(file or old_file, k, k, text) for k, text in weakenings(then, now))
    for path in old.files:
        if posixpath.basename(path) == PINS_FILE and old.differs(new, path):
            yield from (
                Weakened(path, ref, "pin", "pin removed") for ref in lost_pins(old, new, path)
            )
