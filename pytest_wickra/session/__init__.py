"""The one way from a case to a verdict. The plugin, the command line and the API all take it."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from types import TracebackType
from typing import TYPE_CHECKING

import msgspec
from msgspec.structs import replace

from pytest_wickra.bless.propose import bless
from pytest_wickra.bless.write import case_digest, expectation_digest
from pytest_wickra.compare import Comparison, compare
from pytest_wickra.datasets import Dataset, DatasetCache
from pytest_wickra.engines import Audit, EnginePool
from pytest_wickra.errors import EngineError, SuiteError, WickraError
from pytest_wickra.expectation import Proposal
from pytest_wickra.explain.analyse import explain, explain_error
from pytest_wickra.explain.message import shell_command
from pytest_wickra.files import shown_path
from pytest_wickra.finding import Finding, Verdict
from pytest_wickra.inputs import Inputs
from pytest_wickra.session.job import Job, OpenSuite
from pytest_wickra.session.verdict import distrust, store_proposals
from pytest_wickra.settings import CheckOptions, Settings
from pytest_wickra.store import open_store
from pytest_wickra.suite.data_root import find_data_root
from pytest_wickra.suite.model import Suite
from pytest_wickra.suite.pins import Pins

if TYPE_CHECKING:
    from pytest_wickra.checks.fresh_process import FreshProcess


@dataclass(frozen=True)
class Options:
    """What a front asks of a session, beside the project's settings."""

    bless: bool = False
    checks: CheckOptions = CheckOptions()  # noqa: RUF009 - it is frozen.
    with_charts: bool = False
    keeps_reports: bool = False
    isolates_imports: bool = True
    # Findings name their suite by its path from here; by default, from the current folder.
    root: Path | None = None
    # What a pytest command needs to run a case as this session does. None offers no command.
    pytest_flags: tuple[str, ...] | None = ()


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

    def jobs(self, suite: Suite) -> list[Job]:
        """A job per case, engine and check, in the suite's order. Raises WickraError."""
        specs = self.settings.engines_for(suite.engine)
        if self.options.bless and len(specs) > 1:
            raise EngineError("bless takes one engine; choose it with --wickra-engine")
        engines = list(map(self._engines.get, specs))
        root = find_data_root(suite.path, self.settings.data_root)
        source = OpenSuite(
            suite, self.label(suite.path), open_store(suite), root, Pins(root), engines
        )
        chosen = self.options.checks
        fuzz = ["fuzz"] if chosen.fuzz_examples or chosen.variation else []
        checks = [None, *chosen.names, *fuzz]
        return [
            Job(source, case, e, check) for case in suite.cases for e in engines for check in checks
        ]

    def jobs_by_id(self, suite: Suite) -> list[Job]:
        """For a run of this suite alone, where "0/0 passed" must not be green."""
        if not suite.cases:
            raise SuiteError(f"{shown_path(suite.path)}: the suite has no cases")
        return sorted(self.jobs(suite), key=lambda job: job.case.id)

    def label(self, path: Path) -> str:
        try:
            return Path(os.path.relpath(path, self._root)).as_posix()
        except ValueError:  # Another drive, on Windows.
            return path.as_posix()

    def run(self, job: Job) -> Finding:
        """A job that cannot run gives a red finding, so that the others still run."""
        self.user_traceback = None
        case, source = job.case, job.source
        try:
            dataset = self._datasets.load(
                source.dataset_path(case), source.suite.read_options(case)
            )
            inputs = Inputs(case.strategy, dataset.candles, case.capital, case.dataset_ref)
            return self._check(job, inputs) if job.check else self._reproduce(job, inputs, dataset)
        except WickraError as error:
            self.user_traceback = error.__cause__.__traceback__ if error.__cause__ else None
            return explain_error(job.finding(), error)

    def stop_engines(self) -> list[Audit]:
        """A session in a worker ends with this, and sends the audits along with its findings."""
        if self._fresh_process:
            self._fresh_process.close()
        return self._engines.close()

    def close(self, findings: Sequence[Finding], audits: Sequence[Audit] = ()) -> Verdict:
        """Audit the engines and store what was blessed. Either can still turn findings red."""
        verdict = Verdict(list(findings))
        distrust(verdict, [*audits, *self.stop_engines()])
        store_proposals(verdict, self._root, self.settings.data_root)
        return verdict

    def _reproduce(self, job: Job, inputs: Inputs, dataset: Dataset) -> Finding:
        case, engine, source = job.case, job.engine, job.source
        comparison = compare(source.store.load(case), engine.run(inputs), case)
        problems = []
        if source.breaks_pin(case, dataset):
            problems.append(f"{case.dataset_ref} differs from its pin in MANIFEST.json")
        subject = replace(
            job.finding(),
            stale_lock=source.store.is_stale(case),
            warnings=[*dataset.warnings, *self._warnings(job, comparison)],
            report=msgspec.Raw(comparison.canonical if self.options.keeps_reports else b"null"),
        )
        finding = explain(subject, comparison, inputs, engine, problems, self.options.with_charts)
        if self.options.bless:
            finding = bless(finding, comparison, inputs, engine)
            return finding if finding.is_red else _for_store(finding, job, comparison, dataset)
        # Where engines are compared, accepting one's report would turn the others red.
        if finding.can_be_blessed and (finding.status == "draft" or not job.has_other_engines):
            return replace(finding, command=self._command(job, "--wickra-bless"))
        return finding

    def _warnings(self, job: Job, comparison: Comparison) -> list[str]:
        declared, name = job.source.suite.engine, job.engine.spec.name
        if not self.options.bless or comparison.matches:  # Or else bless refuses the mistakes.
            return [f"{job.case.id}: {text}" for text in job.engine.mistakes(job.case.strategy)]
        if declared not in (None, name):
            return [f"{job.case.id}: frozen on {name}, though the suite's engine is {declared}"]
        return []

    def _check(self, job: Job, inputs: Inputs) -> Finding:
        # Imported here, since most runs have no checks.
        from pytest_wickra.checks.backtest import Backtest
        from pytest_wickra.checks.fresh_process import FreshProcess
        from pytest_wickra.checks.fuzz import fuzz
        from pytest_wickra.checks.run import run_check

        self._fresh_process = self._fresh_process or FreshProcess()
        backtest, chosen = Backtest(inputs, job.engine, self._fresh_process), self.options.checks
        if job.check == "fuzz":
            result, variation = fuzz(backtest, job.case, chosen)
            flags = [f"--wickra-check={','.join(chosen.names)}"] if chosen.names else []
            flags.append(f"--wickra-variation={variation}")
        else:
            result, flags = run_check(str(job.check), backtest), [f"--wickra-check={job.check}"]
        finding = replace(job.finding(), status=result.status, problems=result.message.splitlines())
        return replace(finding, command=self._command(job, *flags)) if finding.is_red else finding

    def _command(self, job: Job, *flags: str) -> str | None:
        """The pytest command that runs this job alone, from the current folder."""
        path, cwd = job.source.suite.path, self.settings.cwd
        # pytest reads neither TOML nor a file with a single case.
        if (
            self.options.pytest_flags is None
            or job.source.suite.is_one_case
            or path.suffix != ".json"
        ):
            return None
        path = path.relative_to(cwd) if path.is_relative_to(cwd) else path
        name = f"{job.case.id}[{job.check}]" if job.check else job.case.id
        arguments = [f"{path.as_posix()}::{name}", *flags]
        if self.settings.from_flags or job.has_other_engines:
            arguments.append(f"--wickra-engine={job.engine.spec.as_flag}")
        return shell_command(["pytest", *arguments, *self.options.pytest_flags])


def _for_store(finding: Finding, job: Job, comparison: Comparison, dataset: Dataset) -> Finding:
    """Adds what the files still lack, and what lets the writer notice a later edit."""
    case, source, frozen = job.case, job.source, comparison.expectation
    needs_pin = source.pins.lacks(case.dataset_ref) or source.breaks_pin(case, dataset)
    if not finding.proposal and not needs_pin and source.store.is_recorded(case):
        return finding
    proposal = replace(
        finding.proposal or Proposal(None, frozen.hash, frozen.provenance),
        pin=dataset.file_digest if needs_pin else None,
        seen_case=case_digest(source.suite, case),
        seen_expectation=expectation_digest(frozen),
    )
    return replace(finding, proposal=proposal)
