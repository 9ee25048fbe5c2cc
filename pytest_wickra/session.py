"""The one way from a backtest to an outcome, and from all outcomes to a verdict.

The plugin, the command line and the Python API only gather options, and render what this gives.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path
from types import TracebackType

from msgspec import Raw
from msgspec.structs import replace

from pytest_wickra.backtest import Backtest, Loaded, Run
from pytest_wickra.bless import bless, is_of_kinds, relock
from pytest_wickra.bless.apply import apply, prune
from pytest_wickra.code import Code, CodeReader, watch_opens
from pytest_wickra.comparison import NOT_FETCHED, Comparison, compare
from pytest_wickra.datasets import DatasetCache
from pytest_wickra.engines import EnginePool
from pytest_wickra.errors import (
    EngineError,
    MissingDatasetError,
    ReportError,
    SuiteError,
    WickraError,
)
from pytest_wickra.explain import explain, explain_error, losses, with_first_chart
from pytest_wickra.explain.code_history import CodeHistory
from pytest_wickra.explain.words import listed
from pytest_wickra.judge import judge, with_xfail
from pytest_wickra.outcome import Outcome, Verdict
from pytest_wickra.report import Report
from pytest_wickra.settings import Options, Settings
from pytest_wickra.store import Claims, Store
from pytest_wickra.store.writes import Written
from pytest_wickra.suite.backtests import backtests_of
from pytest_wickra.suite.data_root import find_data_root
from pytest_wickra.suite.load import load_suite_or_empty
from pytest_wickra.suite.model import Suite
from pytest_wickra.suite.store import SuiteStore
from pytest_wickra.support.files import joined_path, relative_path, shown_path

_BLESS_IN_ADDOPTS = (
    "--wickra-bless is in the configuration's addopts, where it would accept every change: "
    "remove it there, and review this one"
)


class Session:
    """Owns what backtests share: engines, datasets, stores and what has been read of the code."""

    def __init__(self, settings: Settings, options: Options) -> None:
        self.settings, self.options = settings, options
        # Where the user's code raised in the last run, for a debugger.
        self.user_traceback: TracebackType | None = None
        # By digest: the records of code that outcomes refer to. Workers add theirs at the end.
        self.code_records: dict[str, Code] = {}
        self._datasets = DatasetCache()
        self._engines = EnginePool(options.isolates_imports)
        self._stores: dict[Path, Store] = {}
        self._reader = CodeReader(settings.project, options.test_files, options.started)
        self._history = CodeHistory(options.memory_file, settings.variant)

    def backtests(self, suite: Suite) -> list[Backtest]:
        """One per case, engine and check, in the suite's order. Raises WickraError."""
        specs = self.settings.engines_for(suite.engine)
        if (self.options.bless or self.options.relock) and len(specs) > 1:
            verb = "bless" if self.options.bless else "relock"
            raise EngineError(f"{verb} takes one engine; choose it with --wickra-engine")
        store = self._stores[suite.path] = self._suite_store(suite)
        engines = list(map(self._engines.get, specs))
        backtests = []
        for backtest in backtests_of(store, engines, self._datasets, self.settings, self.options):
            checks = self.options.checks.with_fuzz(backtest.rules.history)
            backtests += [backtest, *map(backtest.with_check, checks)]
        return backtests

    def backtests_by_id(self, suite: Suite) -> list[Backtest]:
        """For a run of this suite alone, where "0/0 passed" must not be green."""
        if not suite.cases:
            raise SuiteError(f"{shown_path(suite.path)}: the suite has no cases")
        return sorted(self.backtests(suite), key=lambda backtest: backtest.label.id)

    def store(self, path: Path) -> Store:
        """That of a file with cases, as it was when it was first asked for."""
        if path not in self._stores:
            self._stores[path] = self._open_store(path)
        return self._stores[path]

    def run(
        self,
        backtest: Backtest,
        report: Report | None = None,
        opened: Sequence[Path] = (),
        may_write: bool = True,
    ) -> Outcome:
        """A backtest that cannot run gives a red outcome, so that the others still run.

        Whoever has run it already gives its `report`, and the files that were `opened` for that.
        """
        self.user_traceback = None
        label, may_write = backtest.label, may_write and not backtest.xfail
        if backtest.xfail and label.check:
            return label.skipped(f"the case is expected to fail: {backtest.xfail}")
        loaded = None
        try:
            loaded = backtest.load(0)
            if label.check:
                return self._check(backtest, loaded)
            if report is None:
                report, opened = self._first_run(backtest, loaded)
            outcome = self._verify(Run(backtest, loaded, report, opened, self._reader), may_write)
        except WickraError as error:
            if backtest.optional_data and isinstance(error, MissingDatasetError):
                return label.skipped(str(error))
            self.user_traceback = error.__cause__.__traceback__ if error.__cause__ else None
            outcome = explain_error(label, error, loaded)
            if not isinstance(error, EngineError | ReportError):
                return outcome  # `xfail` speaks of the backtest, and not of a damaged file.
        return with_xfail(outcome, backtest.xfail) if backtest.xfail else outcome

    def close(self) -> None:
        """Ends the processes that it has started."""
        self._engines.close()

    def finish(
        self,
        outcomes: Sequence[Outcome],
        claims: Mapping[Path, Claims],
        held_back: Mapping[str, str] = {},
    ) -> Verdict:
        """Stores what was proposed, and names what is no longer protected.

        `claims` has the suites and test modules all of whose cases are known. `held_back` says, by
        key, why a proposal must not be stored after all.
        """
        self.close()
        verdict = Verdict(list(outcomes))
        losses.name_lock_gaps(verdict, self.options.root)
        to_prune = self._find_orphans(verdict, claims)
        self._store_proposals(verdict, held_back)
        for path in to_prune:
            ids, written = prune(partial(self._open_store, path), claims[path])
            label = relative_path(path, self.options.root)
            verdict.notes += [f"pruned {label}::{case_id}" for case_id in ids]
            _add_files(verdict, written)
        self._history.remember(outcomes, self.code_records)
        return verdict

    def _first_run(self, backtest: Backtest, loaded: Loaded) -> tuple[Report, Sequence[Path]]:
        engine = backtest.engine
        assert engine, "a backtest that cannot be run comes with its report"
        if not (self.options.bless and engine.runs_user_code):
            return engine.run(loaded.inputs), ()
        with watch_opens(self.settings.project) as opened:
            return engine.run(loaded.inputs), opened

    def _verify(self, run: Run, may_write: bool) -> Outcome:
        """Compare, judge, explain, and bless if asked to."""
        backtest, options = run.backtest, self.options
        frozen = backtest.store.load(backtest.label.id, backtest.former_id)
        if frozen.fingerprint and run.inputs.frames:
            frozen = replace(frozen, fingerprint=frozen.fingerprint.in_todays_terms(run.inputs))
        comparison = compare(frozen, run.report, backtest.rules)
        mends_gaps = options.relock or (options.bless and options.bless_only is None)
        needs_fingerprint = self.settings.strict and not mends_gaps and not backtest.xfail
        outcome = judge(run, comparison, needs_fingerprint)

        if outcome.status == "failed":
            outcome = explain(outcome, run, comparison, self._history, options.with_charts)
        elif outcome.status == "draft" and options.with_charts:
            outcome = with_first_chart(outcome, run, comparison)
        elif outcome.is_green and (passed_with := self._history.passed_with(run, frozen)):
            outcome = replace(outcome, passed_with=passed_with)

        is_blessing = options.bless and may_write
        if warnings := list(self._warnings(run, is_blessing and not comparison.matches)):
            outcome = replace(outcome, warnings=warnings, doubts=run.loaded.doubts)
        if options.keeps_reports:
            outcome = replace(outcome, report=Raw(comparison.new.with_plain_frames()))
        if options.relock and may_write and outcome.is_green:
            outcome = relock(outcome, run, comparison)
        elif is_blessing and is_of_kinds(outcome, run, options.bless_only):
            outcome = self._bless(outcome, run, comparison)
        elif outcome.is_red and not backtest.xfail:
            outcome = self._with_advice(outcome, backtest)
        if (outcome.proposal or outcome.passed_with) and run.code:
            self.code_records[run.code.shared.digest] = run.code.shared
        return outcome

    def _bless(self, outcome: Outcome, run: Run, comparison: Comparison) -> Outcome:
        if self.options.bless_is_configured and outcome.status == "failed":
            return outcome.refused(_BLESS_IN_ADDOPTS)
        return bless(outcome, run, comparison)

    def _warnings(self, run: Run, is_freezing: bool) -> Iterable[str]:
        backtest, files = run.backtest, run.loaded.files
        yield from run.loaded.stray_keys
        yield from run.loaded.doubts
        yield from (warning for file in files for warning in file.reading.warnings)
        if backtest.engine and not is_freezing:  # Or else bless refuses the mistakes.
            mistakes = backtest.engine.mistakes(run.inputs)
            yield from (f"{backtest.label.id}: {text}" for text in mistakes)
        named = {file.path.resolve() for file in files} if run.opened else set()
        if others := [path for path in run.opened if path.resolve() not in named]:
            # Without the case's id, so that a file which many cases read is named once.
            names = listed([relative_path(path, self.settings.project) for path in others])
            cause = "which its case does not name, so that is neither locked nor checked"
            yield f"the backtest read {names}, {cause}; give it as `data`"

    def _with_advice(self, outcome: Outcome, backtest: Backtest) -> Outcome:
        causes, hints = outcome.causes, outcome.hints
        if self.settings.variant and not outcome.variant and causes and causes.has_other_inputs:
            hint = "the plain expectation is out of date too: bless it first, without a variant"
            hints = [hint, *hints]
        if outcome.kind == "extended" and causes and causes.has_other_code:
            hint = "the new rows may reach the other changes, so --wickra-bless-only leaves this"
            hints = [hint, *hints]
        # Where engines are compared, accepting one's report would turn the others red.
        is_alone = outcome.status == "draft" or not outcome.has_other_engines
        is_fetched = not any(problem.endswith(NOT_FETCHED) for problem in outcome.problems)
        is_offered = outcome.can_be_blessed and is_alone and is_fetched
        command = backtest.command(None, ["--wickra-bless"]) if is_offered else None
        has_choice = outcome.has_moved and causes and causes.has_several_suspects
        why_command = backtest.command(None, ["--wickra-why"]) if has_choice else None
        return replace(outcome, hints=hints, command=command, why_command=why_command)

    def _check(self, backtest: Backtest, loaded: Loaded) -> Outcome:
        # Imported here, since most runs have no checks.
        from pytest_wickra.checks.outcomes import outcome_of_check

        return outcome_of_check(backtest, loaded.inputs, self.options.checks, self.settings)

    def _store_proposals(self, verdict: Verdict, held_back: Mapping[str, str]) -> None:
        red = (each for each in verdict.outcomes if each.check and each.is_red)
        failed_checks = {(each.suite, each.id): each.check for each in red}
        by_source: dict[str, list[Outcome]] = defaultdict(list)
        for outcome in (each for each in verdict.outcomes if each.proposal):
            check = failed_checks.get((outcome.suite, outcome.id))
            if outcome.key in held_back:
                verdict.unstored[outcome.key] = held_back[outcome.key]
            elif outcome.status == "blessed" and check:
                verdict.unstored[outcome.key] = f"its check `{check}` failed"
            else:
                by_source[outcome.suite].append(outcome)
        for source, outcomes in by_source.items():
            proposals = {each.id: each.proposal for each in outcomes if each.proposal}
            open_store = partial(self._open_store, joined_path(self.options.root, source))
            written = apply(open_store, proposals, self.code_records)
            _add_files(verdict, written)
            for outcome in outcomes:
                if outcome.id in written.refused:
                    verdict.unstored[outcome.key] = written.refused[outcome.id]
                else:
                    verdict.notes += proposals[outcome.id].notes
        verdict.notes[:] = dict.fromkeys(verdict.notes)

    def _find_orphans(self, verdict: Verdict, claims: Mapping[Path, Claims]) -> list[Path]:
        """They fail the run, unless they are to be pruned. Returns the files to prune them of."""
        to_prune = []
        for path in sorted(claims):
            try:
                orphans = self.store(path).orphans(claims[path])
            except SuiteError as error:
                verdict.errors.append(str(error))
                continue
            if not self.options.prune:
                losses.name_orphans(verdict, path, self.options.root, orphans)
            elif orphans:
                to_prune.append(path)
        return to_prune

    def _open_store(self, path: Path) -> Store:
        return self._suite_store(load_suite_or_empty(path))

    def _suite_store(self, suite: Suite) -> SuiteStore:
        data_root = find_data_root(suite.path, self.settings.data_root)
        return SuiteStore(suite, data_root, self.settings.variant)


def _add_files(verdict: Verdict, written: Written) -> None:
    verdict.written += map(shown_path, written.files)
    verdict.deleted += map(shown_path, written.deleted)
    verdict.errors += dict.fromkeys(written.errors)
    verdict.notes += written.notes
