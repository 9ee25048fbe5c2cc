"""The job that reproduces a case."""

import json
from pathlib import Path

import msgspec
from msgspec.structs import replace

from pytest_wickra.bless.only import is_chosen
from pytest_wickra.code import watch_opens
from pytest_wickra.compare import Comparison, compare
from pytest_wickra.errors import WickraError
from pytest_wickra.expectation import Expectation
from pytest_wickra.explain.analyse import explain
from pytest_wickra.explain.words import GAPS, listed
from pytest_wickra.finding import Finding
from pytest_wickra.inputs import Inputs
from pytest_wickra.report import Report
from pytest_wickra.session.case_data import CaseData, cut_candles
from pytest_wickra.session.job import Job
from pytest_wickra.session.options import Options
from pytest_wickra.session.proposals import Judged, propose_bless, propose_relock
from pytest_wickra.settings import Settings
from pytest_wickra.support.files import relative_path


def reproduce(job: Job, data: CaseData, settings: Settings, options: Options) -> Finding:
    frozen, is_blessing = job.source.store.load(job.case), options.bless and job.may_write
    report, opened = _first_run(job, data.inputs, settings.project if is_blessing else None)
    comparison = compare(frozen, report, job.case)
    if not is_blessing:
        del report  # A long one is not kept while it is explained.
    warnings = list(job.source.suite.warnings)
    warnings += [text for _, file, _ in data.files() for text in (*file.warnings, *file.doubts)]
    if not is_blessing or comparison.matches:  # Or else bless refuses the mistakes.
        warnings += [f"{job.case.id}: {text}" for text in job.engine.mistakes(data.inputs)]
    warnings += _unnamed_files(job, data, opened, settings.project)
    canonical = msgspec.Raw(comparison.canonical if options.keeps_reports else b"null")
    subject = replace(job.finding(), warnings=warnings, report=canonical)
    judged = _judge(job, data, comparison, subject, settings.strict, options)
    finding, kinds = judged.finding, options.bless_only
    if options.relock and finding.is_green and job.may_write:
        return propose_relock(judged)
    if is_blessing and (not kinds or is_chosen(finding, kinds, bool(judged.broken_pins))):
        return propose_bless(judged, report, options)
    return _with_hint_to_keep_times(finding, job, data, frozen)


def _judge(
    job: Job,
    data: CaseData,
    comparison: Comparison,
    subject: Finding,
    strict: bool,
    options: Options,
) -> Judged:
    frozen, inputs, problems = comparison.expectation, data.inputs, []
    mends_gaps = options.relock or (options.bless and options.bless_only is None)
    if frozen.gap and strict and not mends_gaps and not job.case.xfail:
        problems.append(f"{GAPS[frozen.gap]}, which a strict run requires")
    pins, engine = _broken_pins(job, data, frozen), job.rerunner(inputs)
    finding = explain(subject, comparison, inputs, engine, problems, pins, options.with_charts)
    finding = job.source.code.noted(finding, frozen, job.source.store, job.engine, inputs)
    return Judged(job, data, comparison, finding, pins)


def _first_run(job: Job, inputs: Inputs, watched: Path | None) -> tuple[Report, list[Path]]:
    """The report, and the files that were read for it within the watched folder."""
    if job.call:
        return job.call.report, job.call.opened
    if watched is None or not job.engine.runs_user_code:
        return job.engine.run(inputs), []
    with watch_opens(watched) as opened:
        report = job.engine.run(inputs)
    return report, opened


def _unnamed_files(job: Job, data: CaseData, opened: list[Path], project: Path) -> list[str]:
    """Without the case's id, so that a file which many cases read is named once."""
    if not opened:
        return []
    named = {job.source.data_root.path(ref).resolve() for ref, _, _ in data.files()}
    files = [relative_path(path, project) for path in opened if path.resolve() not in named]
    if not files:
        return []
    cause = "which its case does not name, so that is neither locked nor checked"
    return [f"the backtest read {listed(files)}, {cause}; give it as `data`"]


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
        file = job.source.data_root.read_candles(case.dataset_ref, time_unit="as_written")
        candles = cut_candles(file.candles, case.window) if case.window else file.candles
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
