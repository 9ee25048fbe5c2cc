"""From a judged case to all that the writer needs to store it."""

from msgspec import Struct
from msgspec.structs import replace

from pytest_wickra.bless.propose import bless, relock
from pytest_wickra.bless.write import case_digest, expectation_digest
from pytest_wickra.compare import Comparison, compare
from pytest_wickra.expectation import Expectation, Proposal
from pytest_wickra.finding import Finding
from pytest_wickra.inputs import Inputs
from pytest_wickra.report import Report
from pytest_wickra.session.case_data import CaseData
from pytest_wickra.session.job import Job
from pytest_wickra.session.options import Options

_UNASKED = (
    "--wickra-bless is in the configuration's addopts, where it would accept every change: "
    "remove it there, and review this one"
)
_MOST_READINGS_NAMED = 10


class Judged(Struct, frozen=True):
    job: Job
    data: CaseData
    comparison: Comparison
    finding: Finding
    broken_pins: list[str]

    @property
    def frozen(self) -> Expectation:
        return self.comparison.expectation


def propose_relock(judged: Judged) -> Finding:
    job, inputs = judged.job, judged.data.inputs
    finding = relock(judged.finding, judged.comparison, inputs, job.rerunner(inputs))
    return _for_store(_with_code(finding, job, inputs), judged)


def propose_bless(judged: Judged, report: Report, options: Options) -> Finding:
    job, inputs = judged.job, judged.data.inputs
    if doubts := _doubts_of_what_is_new(judged):
        return judged.finding.as_refused(doubts)
    blessed = bless(judged.finding, report, judged.comparison, inputs, job.rerunner(inputs))
    if blessed.is_red:
        return blessed
    declared, name = job.source.suite.engine, job.engine.spec.name
    if declared not in (None, name) and not judged.comparison.matches:
        warning = f"{job.case.id}: frozen on {name}, though the suite's engine is {declared}"
        blessed = replace(blessed, warnings=[*blessed.warnings, warning])
    if options.bless_is_configured and judged.finding.status == "failed":
        if job.call:  # Its test is about to fail, and nothing of a failed test is frozen.
            return blessed.as_refused([_UNASKED])
        problems = [*blessed.problems, f"refrozen, since {_UNASKED}"]
        blessed = replace(blessed, is_refrozen_unasked=True, problems=problems)
    blessed = _back_to_plain(_with_code(blessed, job, inputs), job, report, judged.frozen)
    return _for_store(blessed, judged)


def _doubts_of_what_is_new(judged: Judged) -> list[str]:
    """A file that may have been misread serves the case that was frozen on it, and no other."""
    recorded = judged.frozen.provenance
    if judged.comparison.matches and (not recorded or recorded.has_data_of(judged.data.inputs)):
        return []
    return [doubt for _, file, _ in judged.data.files() for doubt in file.doubts]


def _with_code(finding: Finding, job: Job, inputs: Inputs) -> Finding:
    if not (proposal := finding.proposal) or not proposal.provenance:
        return finding
    provenance = replace(proposal.provenance, test=job.call.test if job.call else "")
    provenance = job.source.code.with_code(provenance, job.engine, inputs)
    return replace(finding, proposal=replace(proposal, provenance=provenance))


def _back_to_plain(finding: Finding, job: Job, report: Report, frozen: Expectation) -> Finding:
    """A variant proposes the plain report where that will do, and the store then drops it."""
    if frozen.variant is None:
        return finding
    plain = job.source.store.load_plain(job.case)
    if not compare(plain, report, job.case).matches:
        return finding
    provenance = (finding.proposal or frozen).provenance
    return replace(finding, proposal=Proposal(plain.text().decode(), plain.hash, provenance))


def _for_store(finding: Finding, judged: Judged) -> Finding:
    """Adds what the files still lack, and what lets the writer notice a later edit."""
    job, data, frozen = judged.job, judged.data, judged.frozen
    case, source = job.case, job.source
    pins = {
        ref: file.file_digest
        for ref, file, _ in data.files()
        if ref in judged.broken_pins or source.data_root.pins.lacks(ref)
    }
    if not finding.proposal and not pins and source.store.is_recorded(case):
        return finding
    proposal = replace(
        finding.proposal or Proposal(None, frozen.hash, frozen.provenance),
        pins=pins,
        seen_case=case_digest(source.suite, case),
        seen_expectation=expectation_digest(frozen),
    )
    return replace(finding, proposal=proposal, notes=_first_readings(job, frozen, data))


def _first_readings(job: Job, frozen: Expectation, data: CaseData) -> list[str]:
    """How data that is frozen for the first time was read, since a misreading would be too."""
    recorded = frozen.provenance
    known = {recorded.candles_digest, *recorded.table_digests.values()} if recorded else set()
    notes = [
        f"read {ref}: {file.span()}{''.join(f'; {note}' for note in file.inferred)}"
        for ref, file, digest in data.files()
        if digest not in known and not job.source.store.knows_data(digest)
    ]
    if more := notes[_MOST_READINGS_NAMED:]:
        return [*notes[:_MOST_READINGS_NAMED], f"read {len(more):,} more files"]
    return notes
