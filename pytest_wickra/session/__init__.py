"""The one way from a case to a verdict. The plugin, the command line and the API all take it."""

import dataclasses
from collections.abc import Sequence
from itertools import product
from pathlib import Path
from types import TracebackType
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import replace

from pytest_wickra.code import Code, CodeReader
from pytest_wickra.data import DatasetCache
from pytest_wickra.errors import (
    EngineError,
    MissingDatasetError,
    ReportError,
    SuiteError,
    WickraError,
)
from pytest_wickra.explain.analyse import explain_error
from pytest_wickra.finding import Finding, Verdict
from pytest_wickra.inputs import Inputs
from pytest_wickra.run import Engine, EnginePool
from pytest_wickra.session.case_data import DataRoot
from pytest_wickra.session.code_history import CodeHistory
from pytest_wickra.session.commands import command_for
from pytest_wickra.session.job import Job, OpenSuite
from pytest_wickra.session.losses import Losses
from pytest_wickra.session.options import Options
from pytest_wickra.session.reproduce import reproduce
from pytest_wickra.session.verdict import refuse_after_failed_checks, store_proposals
from pytest_wickra.settings import Settings
from pytest_wickra.store import Orphans, Store
from pytest_wickra.suite.data_root import find_data_root
from pytest_wickra.suite.model import Case, Suite
from pytest_wickra.support.files import relative_path, shown_path

if TYPE_CHECKING:
    from pytest_wickra.checks.fresh_process import FreshProcess

__all__ = ["Handover", "Options", "Session"]


class Handover(Struct, frozen=True):
    """What the session of a worker knows beside its findings, for the session that closes."""

    # By the label of each suite that it opened.
    orphans: dict[str, Orphans]
    # By digest, the records of code that its findings refer to.
    code: dict[str, Code]


class Session:
    """Runs jobs, and owns what they share. Their findings are final only after `close`."""

    def __init__(self, settings: Settings, options: Options) -> None:
        self.settings, self.options = settings, options
        # Where the user's code raised in the last job, for a debugger.
        self.user_traceback: TracebackType | None = None
        self._root = options.root or settings.cwd
        self._datasets = DatasetCache()
        self._engines = EnginePool(options.isolates_imports)
        self._fresh_process: FreshProcess | None = None
        self._orphans: dict[str, Orphans] = {}
        self._test_modules: dict[Path, OpenSuite] = {}
        reader = CodeReader(settings.project, options.test_files, options.started)
        self._code = CodeHistory(reader, options.memory_file, settings.variant)

    def jobs(self, suite: Suite) -> list[Job]:
        """A job per case, engine and check, in the suite's order. Raises WickraError."""
        specs = self.settings.engines_for(suite.engine)
        if (self.options.bless or self.options.relock) and len(specs) > 1:
            verb = "bless" if self.options.bless else "relock"
            raise EngineError(f"{verb} takes one engine; choose it with --wickra-engine")
        engines = list(map(self._engines.get, specs))
        source = self._open(suite, find_data_root(suite.path, self.settings.data_root), engines)
        self._orphans[source.label] = source.store.orphans() if suite.can_be_blessed else {}
        combinations = product(suite.cases, engines, [None, *self._check_names()])
        return [Job(source, case, engine, check) for case, engine, check in combinations]

    def job_of_test(self, path: Path, line: int, case: Case, engine: Engine) -> Job:
        """For a call of the fixture. It is ready to run once it has been given its `call`."""
        if path not in self._test_modules:
            self._test_modules[path] = self._open(Suite.of_tests(path), path.parent, [])
        module = self._test_modules[path]
        suite = dataclasses.replace(module.suite, lines={case.id: line})
        return Job(dataclasses.replace(module, suite=suite, engines=[engine]), case, engine)

    def with_checks(self, job: Job, names: Sequence[str]) -> list[Job]:
        """The job, and one for each of these checks and of the session's own."""
        every = dict.fromkeys([*names, *self._check_names()])
        return [job, *(replace(job, check=name) for name in every)]

    def jobs_by_id(self, suite: Suite) -> list[Job]:
        """For a run of this suite alone, where "0/0 passed" must not be green."""
        if not suite.cases:
            raise SuiteError(f"{shown_path(suite.path)}: the suite has no cases")
        return sorted(self.jobs(suite), key=lambda job: job.case.id)

    def run(self, job: Job) -> Finding:
        """A job that cannot run gives a red finding, so that the others still run."""
        self.user_traceback = None
        case = job.case
        if case.xfail and job.check:
            return job.skipped(f"the case is expected to fail: {case.xfail}")
        try:
            data = job.call.data if job.call else job.source.data_root.load(case)
            if job.check and not job.engine.can_run(data.inputs):
                return self._skipped_check(job, "`verify` is only handed a result; use `run`")
            if job.check:
                return self._check(job, data.inputs)
            finding = reproduce(job, data, self.settings, self.options)
        except WickraError as error:
            if case.optional_data and isinstance(error, MissingDatasetError):
                return job.skipped(str(error))
            self.user_traceback = error.__cause__.__traceback__ if error.__cause__ else None
            finding = explain_error(job.finding(), error)
            if not isinstance(error, EngineError | ReportError):
                return finding  # `xfail` speaks of the backtest, and not of a damaged file.
        if case.xfail:
            return _expected_to_fail(finding, case.xfail)
        if self.settings.variant and not finding.variant and _is_outdated(finding):
            hint = "the plain expectation is out of date too: bless it first, without a variant"
            finding = replace(finding, hints=[hint, *finding.hints])
        # Where engines are compared, accepting one's report would turn the others red.
        if finding.can_be_blessed and (finding.status == "draft" or not job.has_other_engines):
            return self._with_command(finding, job, ["--wickra-bless"])
        return finding

    def stop(self) -> Handover:
        """A session in a worker ends with this."""
        if self._fresh_process:
            self._fresh_process.close()
        self._engines.close()
        return Handover(self._orphans, self._code.records)

    def close(
        self,
        findings: Sequence[Finding],
        handovers: Sequence[Handover] = (),
        unopened: Sequence[Path] = (),
        test_modules: Sequence[Suite] = (),
    ) -> Verdict:
        """Store what was blessed, and name lost protection.

        `unopened` are suites that should have run, and `test_modules` those of the fixture whose
        tests are all known. The findings keep their places, but can turn red, and a strict session
        adds one for each loss.
        """
        verdict, handovers = Verdict(list(findings)), [*handovers, self.stop()]
        refuse_after_failed_checks(verdict)
        code = {key: each for handover in handovers for key, each in handover.code.items()}
        store_proposals(verdict, self._root, self.settings, code)
        self._code.remember(verdict.findings, code)
        losses = Losses(verdict, self._root, self.settings.strict, self.options.prune)
        losses.name_lock_gaps()
        orphans = {label: ids for each in handovers for label, ids in each.orphans.items()}
        for label in sorted(orphans):
            losses.name_orphans(label, orphans[label])
        for module in test_modules:
            losses.name_orphans_of_tests(module)
        for path in unopened:
            losses.name_unopened(path)
        return verdict

    def _open(self, suite: Suite, data_root: Path, engines: list[Engine]) -> OpenSuite:
        label, store = relative_path(suite.path, self._root), Store(suite, self.settings.variant)
        datasets = DataRoot(data_root, suite, self._datasets)
        return OpenSuite(suite, label, store, datasets, self._code, engines)

    def _check_names(self) -> list[str]:
        chosen = self.options.checks
        return [*chosen.names, *(["fuzz"] if chosen.fuzz_examples or chosen.variation else [])]

    def _skipped_check(self, job: Job, reason: str) -> Finding:
        if not self.settings.strict:
            return job.skipped(reason)
        problem = f"`{job.check}` skipped, which a strict run does not allow: {reason}"
        return replace(job.finding(), status="failed", problems=[problem])

    def _check(self, job: Job, inputs: Inputs) -> Finding:
        # Imported here, since most runs have no checks.
        from pytest_wickra.checks.fresh_process import FreshProcess
        from pytest_wickra.checks.run import run_check
        from pytest_wickra.checks.subject import Subject

        self._fresh_process = self._fresh_process or FreshProcess()
        chosen = self.options.checks
        backtest = Subject(inputs, job.engine, self._fresh_process, job.case, chosen.cuts)
        if job.check == "fuzz":
            from pytest_wickra.checks.fuzz import fuzz  # It imports hypothesis.

            result, variation = fuzz(
                backtest,
                job.case,
                chosen,
                lambda step: job.source.data_root.reseeded(job.case, step),
            )
            flags = [f"--wickra-check={','.join(chosen.names)}"] if chosen.names else []
            flags.append(f"--wickra-variation={variation}")
        else:
            result, flags = run_check(str(job.check), backtest), [f"--wickra-check={job.check}"]
        if result.status == "skipped":
            return self._skipped_check(job, result.message)
        problems, coverage = result.message.splitlines(), result.coverage
        finding = replace(job.finding(), status=result.status, problems=problems, coverage=coverage)
        return self._with_command(finding, job, flags) if finding.is_red else finding

    def _with_command(self, finding: Finding, job: Job, flags: list[str]) -> Finding:
        return replace(finding, command=command_for(job, flags, self.settings, self.options))


def _expected_to_fail(finding: Finding, reason: str) -> Finding:
    if finding.report_matches and not finding.breaks_limit:
        return finding  # It is red for its data alone, which is not what was expected.
    if finding.is_red:
        return replace(finding, status="xfailed", problems=[reason], lock_gap=None)
    problem = f'it reproduces, though its "xfail" says that it does not: {reason}'
    return replace(finding, status="failed", was_to_fail=True, problems=[problem], lock_gap=None)


def _is_outdated(finding: Finding) -> bool:
    causes = finding.causes
    return bool(finding.is_red and causes and (causes.strategy or causes.has_other_data))
