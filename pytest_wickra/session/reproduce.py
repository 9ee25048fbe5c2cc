"""The job that reproduces a case, or under bless proposes to refreeze it."""

import json
from pathlib import Path

import msgspec
from msgspec.structs import replace

from pytest_wickra.bless.only import is_chosen
from pytest_wickra.bless.propose import bless, relock
from pytest_wickra.bless.write import case_digest, expectation_digest
from pytest_wickra.code import watch_opens
from pytest_wickra.compare import Comparison, compare
from pytest_wickra.errors import WickraError
from pytest_wickra.expectation import Expectation, Proposal
from pytest_wickra.explain.analyse import explain
from pytest_wickra.explain.words import listed
from pytest_wickra.files import relative_path
from pytest_wickra.finding import Finding
from pytest_wickra.inputs import Inputs
from pytest_wickra.report import Report
from pytest_wickra.session.case_data import CaseData, cut_candles
from pytest_wickra.session.job import Job
from pytest_wickra.session.options import Options
from pytest_wickra.settings import Settings

_GAPS = {
    "missing": "the suite has no lock, which a strict run requires",
    "stale": "the lock does not describe this case, which a strict run requires",
    "unrecorded": "its file does not say what it was frozen from, which a strict run requires",
}
_UNASKED = (
    "refrozen, since --wickra-bless is in the configuration's addopts, where it would accept "
    "every change: remove it there, and review this one"
)
_MOST_READINGS_NAMED = 10


def reproduce(job: Job, data: CaseData, settings: Settings, options: Options) -> Finding:
    case, source, inputs = job.case, job.source, data.inputs
    frozen, is_blessing = source.store.load(case), options.bless and job.may_write
    report, opened = _first_run(job, inputs, settings.project if is_blessing else None)
    engine = job.engine if job.engine.can_run(inputs) else None
    comparison = compare(frozen, report, case)
    # A long report is not kept while it is explained, unless bless has to look at it.
    to_bless = report if is_blessing else None
    del report
    warnings = [warning for _, file, _ in data.files() for warning in file.warnings]
    warnings += _warnings(job, comparison, is_blessing) + _unnamed_files(
        job, data, opened, settings
    )
    subject = replace(
        job.finding(),
        warnings=warnings,
        report=msgspec.Raw(comparison.canonical if options.keeps_reports else b"null"),
    )
    mends_gaps = options.relock or (is_blessing and options.bless_only is None)
    is_gap_red = settings.strict and not (mends_gaps or case.xfail)
    problems = [_GAPS[frozen.gap]] if frozen.gap and is_gap_red else []
    broken_pins = _broken_pins(job, data, frozen)
    finding = explain(
        subject, comparison, inputs, engine, problems, broken_pins, options.with_charts
    )
    finding = source.code.noted(finding, frozen, source.store, job.engine, inputs)
    if options.relock and finding.is_green and job.may_write:
        finding = _with_code(relock(finding, comparison, inputs, engine), job, inputs)
        return _for_store(finding, job, frozen, data, [])
    kinds = options.bless_only
    if to_bless is None or (kinds and not is_chosen(finding, kinds, bool(broken_pins))):
        return _with_hint_to_keep_times(finding, job, data, frozen)
    blessed = _with_code(bless(finding, to_bless, comparison, inputs, engine), job, inputs)
    if blessed.is_red:
        return blessed
    if options.bless_is_configured and finding.status == "failed":
        blessed = replace(blessed, is_refrozen_unasked=True, problems=[*blessed.problems, _UNASKED])
    blessed = _back_to_plain(blessed, job, to_bless, frozen)
    return _for_store(blessed, job, frozen, data, broken_pins)


def _first_run(job: Job, inputs: Inputs, watched: Path | None) -> tuple[Report, list[Path]]:
    """The report, and the files that were read for it within the watched folder."""
    if job.call:
        return job.call.report, job.call.opened
    if watched is None or not job.engine.runs_user_code:
        return job.engine.run(inputs), []
    with watch_opens(watched) as opened:
        report = job.engine.run(inputs)
    return report, opened


def _unnamed_files(job: Job, data: CaseData, opened: list[Path], settings: Settings) -> list[str]:
    """Without the case's id, so that a file which many cases read is named once."""
    named = {job.source.data_root.path(ref).resolve() for ref, _, _ in data.files() if opened}
    files = [
        relative_path(path, settings.project) for path in opened if path.resolve() not in named
    ]
    if not files:
        return []
    cause = "which its case does not name, so that is neither locked nor checked"
    return [f"the backtest read {listed(files)}, {cause}; give it as `data`"]


def _with_code(finding: Finding, job: Job, inputs: Inputs) -> Finding:
    if not (proposal := finding.proposal) or not proposal.provenance:
        return finding
    provenance = replace(proposal.provenance, test=job.call.test if job.call else "")
    provenance = job.source.code.with_code(provenance, job.engine, inputs)
    return replace(finding, proposal=replace(proposal, provenance=provenance))


def _broken_pins(job: Job, data: CaseData, frozen: Expectation) -> list[str]:
    """A pin covers a whole file, but what happens outside a window is nothing to its case."""
    recorded = frozen.provenance
    if job.case.window and recorded and recorded.has_data_of(data.inputs):
        return []
    return job.source.data_root.broken_pins(data)


def _with_hint_to_keep_times(
    finding: Finding, job: Job, data: CaseData, frozen: Expectation
) -> Finding:
    """wickra-benchmark keeps integer times as they are written, so try the case that way."""
    case, unit = job.case, data.candle_file and data.candle_file.epoch_unit
    if finding.status != "failed" or not unit or finding.causes or finding.passed:
        return finding
    try:
        candles = job.source.data_root.read_candles(
            case.dataset_ref, time_unit="as_written"
        ).candles
        candles = cut_candles(candles, case.window) if case.window else candles
        if not compare(frozen, job.engine.run(replace(data.inputs, candles=candles)), case).matches:
            return finding
    except WickraError:
        return finding
    entry = json.dumps({case.dataset_ref: {"time_unit": "as_written"}}, ensure_ascii=False)
    hint = (
        f"the case is red only because its times in {unit} are turned into seconds, which "
        f'wickra-benchmark does not do; to keep them, give the suite "datasets": {entry}'
    )
    return replace(finding, hints=[hint, *finding.hints])


def _warnings(job: Job, comparison: Comparison, is_blessing: bool) -> list[str]:
    declared, name = job.source.suite.engine, job.engine.spec.name
    if not is_blessing or comparison.matches:  # Or else bless refuses the mistakes.
        return [f"{job.case.id}: {text}" for text in job.engine.mistakes(job.case.strategy)]
    if declared not in (None, name):
        return [f"{job.case.id}: frozen on {name}, though the suite's engine is {declared}"]
    return []


def _back_to_plain(finding: Finding, job: Job, report: Report, frozen: Expectation) -> Finding:
    """A variant proposes the plain report where that will do, and the store then drops it."""
    if frozen.variant is None:
        return finding
    plain = job.source.store.load_plain(job.case)
    if not compare(plain, report, job.case).matches:
        return finding
    provenance = (finding.proposal or frozen).provenance
    return replace(finding, proposal=Proposal(plain.text().decode(), plain.hash, provenance))


def _for_store(
    finding: Finding, job: Job, frozen: Expectation, data: CaseData, broken_pins: list[str]
) -> Finding:
    """Adds what the files still lack, and what lets the writer notice a later edit."""
    case, source = job.case, job.source
    pins = {
        ref: file.file_digest
        for ref, file, _ in data.files()
        if ref in broken_pins or source.data_root.pins.lacks(ref)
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
