"""Which case of the new tree is which of the old, so that a rename hides no change."""

import dataclasses
from collections import defaultdict, deque
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from difflib import SequenceMatcher
from typing import Generic, TypeVar

import msgspec
from msgspec.structs import replace

from pytest_wickra.review.cases import Frozen
from pytest_wickra.review.trees import Tree
from pytest_wickra.store.renames import may_be_same_case, params_in_common
from pytest_wickra.suite.inline import likeness

_Item = TypeVar("_Item")


@dataclass(frozen=True)
class Pairing(Generic[_Item]):
    pairs: list[tuple[_Item, _Item]]
    removed: list[_Item]
    added: list[_Item]

    def joining(self, pairs: list[tuple[_Item, _Item]]) -> "Pairing[_Item]":
        taken = {item for pair in pairs for item in pair}
        removed = [item for item in self.removed if item not in taken]
        added = [item for item in self.added if item not in taken]
        return Pairing(self.pairs + pairs, removed, added)


def paired(
    old: list[_Item], new: list[_Item], *keys: Callable[[_Item], Hashable]
) -> Pairing[_Item]:
    """Those that share a key, by one key after another."""
    pairing = Pairing([], old, new)
    for key in keys:
        waiting = defaultdict[Hashable, deque[_Item]](deque)
        for item in pairing.removed:
            waiting[key(item)].append(item)
        pairs = []
        for item in pairing.added:
            if partners := waiting[key(item)]:
                pairs.append((partners.popleft(), item))
        pairing = pairing.joining(pairs)
    return pairing


def paired_cases(old: list[Frozen], new: list[Frozen], head: Tree) -> Pairing[Frozen]:
    def name_if_moved(case: Frozen) -> Hashable:
        has_stayed = case.tree is not head and case.suite in head.files
        return case if has_stayed else case.name

    pairing = paired(
        old,
        new,
        lambda case: (case.suite, case.name),
        lambda case: (case.name, _result(case)),
        _result,
        name_if_moved,
    )
    renames = _likeliest(pairing.removed, pairing.added, _kept_by_rename, _may_be_renamed)
    return _with_fallbacks(pairing.joining(renames))


def successors(cases: Pairing[Frozen]) -> list[tuple[Frozen, Frozen]]:
    """Removed cases, each with an added one that is another case, but may be meant in its place."""

    def one_of_each_family(listed: list[Frozen]) -> list[Frozen]:
        return list({case.family: case for case in listed}.values())

    return _likeliest(
        one_of_each_family(cases.removed),
        one_of_each_family(cases.added),
        key=lambda case: (case.suite, case.data_names),
        may_pair=lambda old, new: bool(old.keys & new.keys),
    )


def _result(case: Frozen) -> Hashable:
    return case.expectation.hash, case.expectation.variant, msgspec.json.encode(case.params)


def _likeliest(
    removed: list[Frozen],
    added: list[Frozen],
    key: Callable[[Frozen], Hashable],
    may_pair: Callable[[Frozen, Frozen], bool],
) -> list[tuple[Frozen, Frozen]]:
    """Among cases that share a key. The likeliest pairs choose first."""
    by_key = defaultdict(list)
    for old in removed:
        by_key[key(old)].append(old)
    candidates = [(old, new) for new in added for old in by_key[key(new)] if may_pair(old, new)]
    pairs, taken = [], set[Frozen]()
    for pair in sorted(candidates, key=lambda pair: _likelihood(*pair), reverse=True):
        if taken.isdisjoint(pair):
            pairs.append(pair)
            taken.update(pair)
    return pairs


def _kept_by_rename(case: Frozen) -> Hashable:
    """The signs from which a run, too, follows a rename."""
    fingerprint = case.expectation.fingerprint
    if fingerprint is None:
        return case  # It shares that with no other.
    name_of_call = case.id.removeprefix(case.test)
    sign = name_of_call if case.test else likeness(fingerprint)
    return case.expectation.variant, case.data_names, sign


def _may_be_renamed(old: Frozen, new: Frozen) -> bool:
    if old.suite != new.suite and old.id != new.id:
        return False
    if not old.test:
        return True
    return may_be_same_case(old.test, new.test, old.params, new.params) and bool(
        old.keys & new.keys
    )


def _likelihood(old: Frozen, new: Frozen) -> tuple[int, float]:
    """How many of the parameters, and whether the data, are as they were; then by the names."""
    then, now = old.expectation.fingerprint, new.expectation.fingerprint
    same_params = params_in_common(old.params, new.params)
    has_same_data = bool(then and now and then.has_data_of(now))
    return same_params + has_same_data, SequenceMatcher(None, old.id, new.id).ratio()


def _with_fallbacks(pairing: Pairing[Frozen]) -> Pairing[Frozen]:
    """A variant with no file uses the plain result, so a file that comes or goes is a change."""
    plain = [(old, new) for old, new in pairing.pairs if not new.expectation.variant]
    old_of_new = {(new.suite, new.id): old for old, new in plain}
    new_of_old = {(old.suite, old.id): new for old, new in plain}
    pairs = []
    for case in pairing.added:
        if old := old_of_new.get((case.suite, case.id)):
            pairs.append((_as_fallback(old, case), case))
    for case in pairing.removed:
        if new := new_of_old.get((case.suite, case.id)):
            pairs.append((case, _as_fallback(new, case)))
    return pairing.joining(pairs)


def _as_fallback(plain: Frozen, variant: Frozen) -> Frozen:
    expectation = replace(plain.expectation, variant=variant.expectation.variant)
    return dataclasses.replace(plain, expectation=expectation, is_fallback=True)
