"""The end of a pytest run: the session's verdict, as reports, files, a summary and an exit code."""

import msgspec
import pytest

from pytest_wickra.engines import Audit
from pytest_wickra.explain import json_report, page, summary
from pytest_wickra.files import atomic_write, shown_path
from pytest_wickra.finding import Finding, Verdict
from pytest_wickra.plugin.late_failures import report_late_failures
from pytest_wickra.plugin.options import output_path
from pytest_wickra.plugin.recorder import Record, Recorder
from pytest_wickra.plugin.runner import Runner
from pytest_wickra.plugin.terminal import for_terminal

_DECODER = msgspec.json.Decoder(Finding)


def close_run(run: pytest.Session, recorder: Recorder) -> list[str]:
    """Returns the lines of the summary."""
    config = run.config
    verdict = _verdict(config, recorder) if recorder.records else Verdict([])
    verdict.errors[:0] = recorder.broken_suites.values()
    if run.exitstatus == pytest.ExitCode.INTERRUPTED and not recorder.broken_suites:
        verdict.errors.append("the run was cut short, so some cases may not have run")
    _write_reports(config, verdict)
    # A finding that pytest itself has excused, as with an xfail mark, leaves the exit code alone.
    if (verdict.errors or run.testsfailed) and run.exitstatus == pytest.ExitCode.OK:
        run.exitstatus = pytest.ExitCode.TESTS_FAILED
    lines = summary.closing_lines(verdict, config.option.wickra_bless, config.option.verbose)
    return list(map(for_terminal, lines))


def _verdict(config: pytest.Config, recorder: Recorder) -> Verdict:
    # Under xdist they have arrived in any order.
    reported = [(_finding(record), record) for record in recorder.records.values()]
    reported.sort(
        key=lambda pair: (pair[0].suite, pair[0].position, pair[0].id, pair[0].check or "")
    )
    audits = [a for text in recorder.audits for a in msgspec.json.decode(text, type=list[Audit])]
    verdict = Runner.of(config).session.close([finding for finding, _ in reported], audits)
    pairs = zip(reported, verdict.findings, strict=True)
    late = [(record, now) for (was, record), now in pairs if now.is_red and not was.is_red]
    report_late_failures(config, late)
    return verdict


def _finding(record: Record) -> Finding:
    if record.finding is not None:
        return _DECODER.decode(record.finding)
    suite, _, name = record.nodeid.partition("::")
    problems = ["the xdist worker crashed"]
    return Finding(suite=suite, id=name, engine="", status="error", problems=problems)


def _write_reports(config: pytest.Config, verdict: Verdict) -> None:
    for option, render in (("wickra_html", page.render), ("wickra_json", json_report.render)):
        if path := output_path(config, option):
            try:
                path.parent.mkdir(parents=True, exist_ok=True)
                with atomic_write(path) as file:
                    file.write(render(verdict, config.option.wickra_bless))
                verdict.written.append(shown_path(path))
            except OSError as error:
                verdict.errors.append(f"{shown_path(path)} could not be written: {error.strerror}")
