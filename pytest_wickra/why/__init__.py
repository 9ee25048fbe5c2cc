"""`--wickra-why`: proves which changes since the bless give a red case its result.

It runs when all cases have, so that those with one cause share their reruns. `past` lists the
edits, `undo` hands them to the search, `reruns` tries each choice, and `first_difference` ends it.
"""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from pytest_wickra.errors import WickraError
from pytest_wickra.explain.search import MOST_CAUSES
from pytest_wickra.explain.words import count, listed
from pytest_wickra.outcome import Cause, FirstDifference, Outcome, Why
from pytest_wickra.store import Store
from pytest_wickra.support.files import joined_path, relative_path
from pytest_wickra.support.layout import frozen_folder, lock_path
from pytest_wickra.support.secrets import hide
from pytest_wickra.why import wheels
from pytest_wickra.why.causes import describe, title, worth_naming
from pytest_wickra.why.edits import Edit
from pytest_wickra.why.first_difference import first_differences
from pytest_wickra.why.git import Repository
from pytest_wickra.why.past import OLD_STRATEGY, Past, changed_packages, past_at
from pytest_wickra.why.reruns import Invocation, Reruns
from pytest_wickra.why.undo import InCopy

_UNSEEN = (
    "what else may differ: an environment variable, a file that git does not track, the clock "
    "or the platform; restore it, or give it as `params` or `data`. If the backtest keeps its "
    "result in a cache, clear that: it would hide every change"
)
_UNSTEADY = "suspect chance, the clock, or state that other tests leave; seed or fix those"


class _NotProved(Exception):
    def __init__(self, *reasons: str, harmless: Sequence[Edit] = ()) -> None:
        self.reasons, self.harmless = list(reasons), harmless


class _Traced(NamedTuple):
    """The runs that confirm a proof: twice without its causes, and once as today."""

    outcomes: Sequence[dict[str, Outcome]]
    # With the keys of the cases that each belongs to, or none for all.
    differences: dict[tuple[str, ...], FirstDifference]


def prove(
    outcomes: Sequence[Outcome],
    project: Path,
    store: Callable[[Path], Store],
    invocation: Invocation,
) -> Iterator[Outcome]:
    """Yields each outcome whose report has moved, with its `why`."""
    pending = [each for each in outcomes if each.has_moved]
    with TemporaryDirectory(prefix="wickra-why-", ignore_cleanup_errors=True) as scratch:
        prover = _Prover(project, store, invocation, Path(scratch).resolve())
        for number, outcome in enumerate(pending):
            yield replace(outcome, why=prover.why(pending[number:]), why_command=None)


class _Prover:
    """Its methods take `cases`: the one to prove, and then those that are still to come."""

    def __init__(
        self, project: Path, store: Callable[[Path], Store], invocation: Invocation, scratch: Path
    ) -> None:
        self._project, self._store = project, store
        self._invocation, self._scratch = invocation, scratch
        self._repository = Repository.of(project)
        self._root = self._repository.root if self._repository else project
        self._reruns = Reruns(invocation, self._root, scratch)
        # What has served earlier cases is tried first.
        self._good_pasts: list[Past] = []
        self._found: list[list[Edit]] = []
        self._traced: dict[frozenset[Edit], _Traced] = {}
        self._wheels: dict[Edit, Path | str] = {}

    def why(self, cases: list[Outcome]) -> Why:
        try:
            why = self._proof(cases)
        except _NotProved as failure:
            if appended := _of_appended_rows(cases[0]):
                return appended
            harmless = _titles(failure.harmless, cases[0])
            why = Why(proved=False, harmless=harmless, reasons=failure.reasons)
        except (WickraError, OSError, RecursionError) as error:
            why = Why(proved=False, reasons=[f"the reruns had to stop: {error}"])
        why = replace(why, reruns=self._reruns.counts[cases[0].key])
        text = hide(self._reruns.secrets, msgspec.json.encode(why).decode())
        return msgspec.json.decode(text, type=Why)

    def _proof(self, cases: list[Outcome]) -> Why:
        search = self._search_that_can_succeed(cases)
        case, past = cases[0], search.past
        if (found := search.causes(case, self._found)) is None:
            raise _NotProved(
                f"undoing all {len(past.edits):,} changes gives the frozen result, but no "
                f"{MOST_CAUSES} of them give today's; commit and bless in smaller steps"
            )
        causes, undone = found
        first, without = self._confirm(search, undone), search.without(undone)
        named, described = worth_naming(causes), []
        imports = [edit for edit in causes if edit not in named]
        for edit in named:
            cause = describe(edit, past, self._repository, self._project, case, without, first)
            alone = search.alone(edit, imports) if named[1:] else case
            moves = (alone or case).diff.moves
            described.append(replace(cause, moves=moves, acts_alone=alone is not None))
        harmless = _titles([edit for edit in past.edits if edit not in causes], case)
        return Why(proved=True, causes=described, harmless=harmless, first_difference=first)

    def _search_that_can_succeed(self, cases: list[Outcome]) -> InCopy:
        """In a past that gives the frozen result, given that the case repeats today's."""
        case, past, search = cases[0], Past(), None
        for past in self._candidates(cases):
            if not past.edits and self._repository is None:
                continue
            search = InCopy(past, cases, self._reruns)
            _require_today(search)
            if search.gives(search.all_undone()) == "frozen":
                if past not in self._good_pasts:
                    self._good_pasts.append(past)
                return search
        reasons = [*past.obstacles, *self._other_obstacles(case), _UNSEEN]
        if search is None:
            raise _NotProved(*reasons)
        if not past.edits:
            raise _NotProved("no change since the bless could be found and undone", *reasons)
        lead, undone = f"with {count(len(past.edits), 'change')} undone, it", search.all_undone()
        if search.gives(undone) == "new":
            raise _NotProved(f"{lead} still gives today's result", *reasons, harmless=past.edits)
        if search.gives(undone) == "error":
            raise _NotProved(f"{lead} does not run: {undone.problems[0]}", *reasons)
        raise _NotProved(f"{lead} gives neither the frozen result nor today's", *reasons)

    def _candidates(self, cases: list[Outcome]) -> Iterator[Past]:
        """Packages come last, so that none is fetched where the project's own files explain it."""
        yield from self._good_pasts
        case, pasts = cases[0], self._pasts_in_git(cases)
        yield from pasts
        if packages := list(changed_packages(case)):
            pasts = [self._with_packages(past, packages) for past in pasts]
            yield from pasts
        yield pasts[0]  # The likeliest again, so that a failure speaks of it.

    def _pasts_in_git(self, cases: list[Outcome]) -> list[Past]:
        case, repository = cases[0], self._repository
        path = joined_path(self._invocation.rootdir, case.suite)
        store = self._store(path)
        frozen = store.load(case.id, case.former_id)
        recorded, record = frozen.fingerprint, None
        if recorded and (shared := store.load_code(recorded.code)):
            record = shared.with_tests(recorded.test_code)
        pasts = [Past()]
        if repository:
            stored = path, lock_path(path), frozen_folder(path)
            files = [relative_path(each, self._root) for each in stored]
            digest_of_code = recorded.code if recorded else ""
            pasts = [
                past_at(repository, commit, self._project, case, record, self._scratch)
                for commit in repository.commits_of_bless(files, frozen.hash, digest_of_code)
            ]
            pasts.append(pasts[0].of_code_alone())
        if any(map(_has_other_strategy, cases)):
            for past in pasts:
                past.edits.append(OLD_STRATEGY)
        return pasts

    def _with_packages(self, past: Past, packages: list[Edit]) -> Past:
        past = Past(past.commit, past.files, [*past.edits], {}, [*past.obstacles])
        for edit in packages:
            if edit not in self._wheels:
                self._invocation.show_progress(f"fetching {edit.name} {edit.old}")
                cache = self._invocation.cache or self._scratch
                try:
                    self._wheels[edit] = wheels.fetch(edit.name, str(edit.old), cache)
                except WickraError as error:
                    self._wheels[edit] = f"{edit.name} {edit.old} could not be restored: {error}"
            if isinstance(wheel := self._wheels[edit], str):
                past.obstacles.append(wheel)
            else:
                past.edits.append(edit)
                past.wheels[edit.name] = wheel
        return past

    def _other_obstacles(self, case: Outcome) -> Iterator[str]:
        if self._repository is None:
            yield "git knows no earlier state of the project; commit it with each bless"
        elif self._repository.is_shallow:
            yield "the clone is shallow, and may lack the bless; run `git fetch --unshallow`"
        if (causes := case.causes) is None:
            return
        for change in causes.code.changes if causes.code else ():
            if change.kind == "python":
                yield f"it was blessed on Python {change.old}; run it there"
        yield from (f"its {key} changed, which is not undone" for key in causes.keys)
        if causes.has_other_data:
            yield "its data changed, which can be undone only in a file that git tracks"

    def _confirm(self, search: InCopy, undone: list[Edit]) -> FirstDifference | None:
        """Runs both sides anew, so that chance proves nothing; and traced, to find the line."""
        past, cases = search.past, search.cases
        case, sides = cases[0], (undone, undone, list[Edit]())
        traced = self._traced.get(frozenset(undone))
        if traced is None or any(case.key not in outcomes for outcomes in traced.outcomes):
            runs = [self._reruns.run(past, side, cases, traced=True) for side in sides]
            outcomes, traces = zip(*runs, strict=True)
            traced = self._traced[frozenset(undone)] = _Traced(outcomes, first_differences(*traces))
        for side, by_key in zip(sides, traced.outcomes, strict=True):
            if (again := by_key[case.key]).status == "error":  # It may not bear being traced.
                again = self._reruns.run(past, side, [case])[0][case.key]
            if search.gives(again) != ("frozen" if side else "new"):
                raise _NotProved("the same rerun gives one result and then another", _UNSTEADY)
        for owners, first in traced.differences.items():
            if case.key in owners or not owners:
                return replace(first, file=relative_path(self._root / first.file, self._project))
        return None


def _require_today(search: InCopy) -> None:
    again = search.without([])
    if search.gives(again) == "error":
        raise _NotProved(f"it does not run in a copy of the project: {again.problems[0]}")
    if search.gives(again) != "new":
        raise _NotProved("with nothing undone, a rerun gives another result", _UNSTEADY)


def _of_appended_rows(case: Outcome) -> Why | None:
    """Data that git lacks needs no search if `attribute` has rerun the case on its old rows."""
    if (causes := case.causes) is None or causes.appended != "extended" or causes.has_other_code:
        return None
    names = [table.ref or table.name for table in causes.changed_tables] or [causes.dataset]
    cause = Cause("data", f"new rows in {listed(names)}", case.diff.moves)
    return Why(proved=True, reruns=1, causes=[cause])


def _has_other_strategy(case: Outcome) -> bool:
    return bool(case.causes and case.causes.strategy) and not case.has_params_in_code


def _titles(edits: Sequence[Edit], case: Outcome) -> list[str]:
    return [title(edit) for edit in edits if edit != OLD_STRATEGY or _has_other_strategy(case)]
