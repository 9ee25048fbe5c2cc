"""The job that reproduces a case, or under bless proposes to refreeze it."""

import json

import msgspec
from msgspec.structs import replace

from pytest_wickra.bless.propose import bless
from pytest_wickra.bless.write import case_digest, expectation_digest
from pytest_wickra.compare import Comparison, compare
from pytest_wickra.datasets import Dataset, DatasetCache
from pytest_wickra.errors import WickraError
from pytest_wickra.expectation import Expectation, Proposal
from pytest_wickra.explain.analyse import explain
from pytest_wickra.finding import Finding
from pytest_wickra.inputs import Inputs
from pytest_wickra.session.job import Job
from pytest_wickra.session.options import Options
from pytest_wickra.suite.data_root import normal_ref

_GAPS = {
    "missing": "the suite has no lock, which a strict run requires",
    "stale": "the lock does not describe this case, which a strict run requires",
}
_UNASKED = (
    "refrozen, since --wickra-bless is in the configuration's addopts, where it would accept "
    "every change: remove it there, and review this one"
)


def reproduce(
    job: Job, inputs: Inputs, dataset: Dataset, options: Options, strict: bool
) -> Finding:
    case, engine, source = job.case, job.engine, job.source
    report = engine.run(inputs)
    comparison = compare(source.store.load(case), report, case)
    # A long report is not kept while it is explained, unless bless has to look at it.
    to_bless = report if options.bless else None
    del report
    gap = source.store.gap(case)
    subject = replace(
        job.finding(),
        lock_gap=gap,
        warnings=[*dataset.warnings, *_warnings(job, comparison, options.bless)],
        report=msgspec.Raw(comparison.canonical if options.keeps_reports else b"null"),
    )
    problems = [_GAPS[gap]] if gap and strict and not options.bless else []
    breaks_pin = source.breaks_pin(case, dataset)
    finding = explain(
        subject, comparison, inputs, engine, problems, breaks_pin, options.with_charts
    )
    if to_bless is None:
        return finding
    blessed = bless(finding, to_bless, comparison, inputs, engine)
    if blessed.is_red:
        return blessed
    if options.bless_is_configured and finding.status == "failed":
        blessed = replace(blessed, is_refrozen_unasked=True, problems=[*blessed.problems, _UNASKED])
    return _for_store(blessed, job, comparison.expectation, dataset)


def hint_to_keep_times(job: Job, inputs: Inputs, unit: str, datasets: DatasetCache) -> list[str]:
    """wickra-benchmark keeps integer times as they are written, so try the case that way."""
    case, source = job.case, job.source
    options = replace(source.suite.read_options(case), time_unit="as_written")
    try:
        candles = datasets.load(source.dataset_path(case), options).candles
        report = job.engine.run(replace(inputs, candles=candles))
        if not compare(source.store.load(case), report, case).matches:
            return []
    except WickraError:
        return []
    entry = json.dumps({case.dataset_ref: {"time_unit": "as_written"}}, ensure_ascii=False)
    return [
        f"the case is red only because its times in {unit} are turned into seconds, which "
        f'wickra-benchmark does not do; to keep them, give the suite "datasets": {entry}'
    ]


def _warnings(job: Job, comparison: Comparison, is_blessing: bool) -> list[str]:
    declared, name = job.source.suite.engine, job.engine.spec.name
    if not is_blessing or comparison.matches:  # Or else bless refuses the mistakes.
        return [f"{job.case.id}: {text}" for text in job.engine.mistakes(job.case.strategy)]
    if declared not in (None, name):
        return [f"{job.case.id}: frozen on {name}, though the suite's engine is {declared}"]
    return []


def _for_store(finding: Finding, job: Job, frozen: Expectation, dataset: Dataset) -> Finding:
    """Adds what the files still lack, and what lets the writer notice a later edit."""
    case, source = job.case, job.source
    needs_pin = source.pins.lacks(case.dataset_ref) or source.breaks_pin(case, dataset)
    if not finding.proposal and not needs_pin and source.store.is_recorded(case):
        return finding
    proposal = replace(
        finding.proposal or Proposal(None, frozen.hash, frozen.provenance),
        pin=dataset.file_digest if needs_pin else None,
        seen_case=case_digest(source.suite, case),
        seen_expectation=expectation_digest(frozen),
    )
    notes = []
    if not source.store.knows_candles(dataset.candles.digest):
        how = "".join(f"; {note}" for note in dataset.inferred)
        notes.append(f"read {normal_ref(case.dataset_ref)}: {dataset.span()}{how}")
    return replace(finding, proposal=proposal, notes=notes)
