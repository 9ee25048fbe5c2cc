"""The end of a pytest run: the session's verdict, as reports, files, a summary and an exit code."""

import re
import traceback
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

import msgspec
import pytest

from pytest_wickra.code import Code
from pytest_wickra.errors import WickraError
from pytest_wickra.explain import json_report, page, summary
from pytest_wickra.explain.words import for_terminal, printable
from pytest_wickra.outcome import Label, Outcome, Verdict
from pytest_wickra.plugin.known_tests import KNOWN_TESTS
from pytest_wickra.plugin.options import asks_why, is_strict, output_path
from pytest_wickra.plugin.run_log import COLLECTED, Record, RunLog
from pytest_wickra.plugin.runner import Runner
from pytest_wickra.plugin.selection import selects_tests
from pytest_wickra.plugin.survey import is_collected_by_default
from pytest_wickra.plugin.untracked import untracked_lines
from pytest_wickra.settings import CHECK_NAMES
from pytest_wickra.store import Claims
from pytest_wickra.support.files import atomic_write, joined_path, relative_path, shown_path
from pytest_wickra.support.layout import has_expectations, is_collected_unasked

_DECODER = msgspec.json.Decoder(Outcome)
_NAME = re.compile(rf"(.*?)(?:\[({'|'.join(CHECK_NAMES)}|fuzz)])?", re.DOTALL)


def close_run(run: pytest.Session, log: RunLog, uncollected: list[Path]) -> list[str]:
    """Returns the lines of the summary."""
    config = run.config
    try:
        verdict = _verdict(run, log, uncollected)
    except (WickraError, pytest.UsageError) as error:  # The configuration is at fault.
        verdict = Verdict([], errors=[] if log.broken_suites else [str(error)])
    verdict.errors[:0] = log.broken_suites.values()
    if log.was_cut_short and not log.broken_suites:
        verdict.errors.append("the run was cut short, so some cases may not have run")
    if config.option.wickra_bless:
        verdict.losses += _uncollected_by_default(config, verdict)
    verdict.losses += untracked_lines(verdict.written)
    _write_reports(config, verdict)
    is_calm = run.exitstatus in (pytest.ExitCode.OK, pytest.ExitCode.NO_TESTS_COLLECTED)
    if is_calm and not verdict.is_green:
        run.exitstatus = pytest.ExitCode.TESTS_FAILED
    lines = summary.closing_lines(verdict, config.option.wickra_bless, config.option.verbose)
    return list(map(for_terminal, lines))


def _verdict(run: pytest.Session, log: RunLog, uncollected: list[Path]) -> Verdict:
    session = Runner.of(run.config).session
    for text in log.code_records:
        session.code_records |= msgspec.json.decode(text, type=dict[str, Code])
    reported = [(_outcome(record), record) for record in log.records.values()]
    # Under xdist they have arrived in any order.
    reported.sort(
        key=lambda pair: (pair[0].suite, pair[0].position, pair[0].id, pair[0].check or "")
    )
    outcomes = [outcome for outcome, _ in reported]
    claims = dict(_claims(run.config, log, outcomes))
    held_back = _held_back(run, log, reported)
    # Before a bless replaces what the reruns are compared with.
    if (
        asks_why(run.config)
        and not log.was_interrupted
        and any(each.has_moved for each in outcomes)
    ):
        from pytest_wickra.plugin.why import with_proofs

        try:
            outcomes = with_proofs(run.config, session, outcomes)
        except KeyboardInterrupt:
            run.exitstatus = pytest.ExitCode.INTERRUPTED
            held_back |= {each.key: "the run was interrupted" for each in outcomes}
    claims |= {path: Claims() for path in uncollected if not path.exists()}
    verdict = session.finish(outcomes, claims, held_back)
    for path in filter(Path.exists, uncollected):
        _name_uncollected(verdict, path, run.config.rootpath, session.settings.strict)

    # What has no item of its own gets a report, which reaches the terminal and JUnit.
    for outcome, record in reported:
        if (
            outcome.check
            and outcome.is_excused
            and outcome.suite not in run.config.stash[COLLECTED]
        ):
            _report_apart(run, outcome, "skipped", record.location[1])
    for outcome in verdict.lost:
        _report_apart(run, outcome, "failed", None)
    return verdict


def _outcome(record: Record) -> Outcome:
    if record.outcome is not None:
        return _DECODER.decode(record.outcome)
    suite, _, name = record.nodeid.partition("::")
    case_id, check = _NAME.fullmatch(name).groups()  # type: ignore[union-attr]
    return Label(suite=suite, id=case_id, check=check).error("the xdist worker crashed")


def _held_back(
    run: pytest.Session, log: RunLog, reported: list[tuple[Outcome, Record]]
) -> dict[str, str]:
    """Nothing is stored for a test that has failed, or that ran under a fixture which did."""
    proposing = [(outcome, record) for outcome, record in reported if outcome.proposal]
    last_error = _finish_teardowns(run) if proposing else None
    reasons = {}
    for outcome, record in proposing:
        error = log.held_back.get(outcome.key) or log.held_back.get(outcome.suite) or last_error
        if error or record.nodeid in log.failed:
            reasons[outcome.key] = f"a teardown failed: {error}" if error else "its test failed"
    return reasons


def _finish_teardowns(run: pytest.Session) -> str | None:
    """After an interrupt, pytest would tear down only once we have written. Returns the error."""
    try:
        run._setupstate.teardown_exact(None)
    except BaseException as error:
        return traceback.format_exception_only(error)[0].partition("\n")[0]
    return None


def _claims(
    config: pytest.Config, log: RunLog, outcomes: list[Outcome]
) -> Iterator[tuple[Path, Claims]]:
    """A suite lists its cases, but only a test that has run to its end shows which it has."""
    for source, was_loaded in config.stash[COLLECTED].items():
        if was_loaded:
            yield joined_path(config.rootpath, source), Claims()
    ids: dict[str, set[str]] = defaultdict(set)
    for outcome in outcomes:
        ids[outcome.suite] |= {outcome.id, outcome.former_id or outcome.id}
    # A test that every run deselects must not keep its module's orphans out of sight.
    is_partial = selects_tests(config) and not is_strict(config)
    finished = log.called_and_passed - log.not_passed
    for source, tests in config.stash[KNOWN_TESTS].items():
        if tests is None or log.was_cut_short:
            continue
        unfinished, deselected = set(), set()
        for name, (nodeid, uses_fixture) in tests.items():
            if nodeid not in finished:
                unfinished.add(printable(name))
                if uses_fixture and is_partial and nodeid not in log.not_passed:
                    deselected.add(printable(name))
        claims = Claims(frozenset(ids[source]), frozenset(unfinished), frozenset(deselected))
        yield joined_path(config.rootpath, source), claims


def _report_apart(
    run: pytest.Session, outcome: Outcome, result: Literal["failed", "skipped"], line: int | None
) -> None:
    text = for_terminal(f"{outcome.check or outcome.id}: {outcome.problems[0]}")
    place = str(run.config.rootpath / outcome.suite), (line or 0) + 1, text
    report = pytest.TestReport(
        nodeid=printable(outcome.key),
        location=(outcome.suite, line, f"[wickra] {outcome.name}"),
        keywords={},
        outcome=result,
        longrepr=place if result == "skipped" else text,
        when="teardown",
    )
    run.testscollected += 1  # Or the progress would pass 100%.
    run.config.hook.pytest_runtest_logreport(report=report)


def _name_uncollected(verdict: Verdict, path: Path, root: Path, strict: bool) -> None:
    source, advice = relative_path(path, root), "add its folder to testpaths"
    if path.suffix == ".json" and not is_collected_unasked(path):
        advice = "restore its lock, without which pytest does not know it"
    noun = "suite" if path.suffix == ".json" else "module"
    loss = f"was not collected, so it protects nothing: {advice}, or --ignore it"
    verdict.losses.append(f"{source} {loss}")
    if strict or has_expectations(path):
        verdict.lost.append(Label(suite=source, id="(all cases)").error(f"the {noun} {loss}"))


def _uncollected_by_default(config: pytest.Config, verdict: Verdict) -> Iterator[str]:
    for label in dict.fromkeys(each.suite for each in verdict.cases if each.is_green):
        if not is_collected_by_default(joined_path(config.rootpath, label), config):
            yield f"a plain `pytest` would not collect {label}: add its folder to testpaths"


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
