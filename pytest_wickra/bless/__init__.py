"""Refreezing. Each backtest only proposes; `apply` writes, in one process, when all have run."""

import json
from collections.abc import Collection, Iterator
from typing import get_args

from msgspec.structs import replace

from pytest_wickra.backtest import Run
from pytest_wickra.bless.weak_reports import why_it_protects_little, why_it_protects_nothing
from pytest_wickra.comparison import Comparison, beyond, compare, repeats, snapshot_of, todays_form
from pytest_wickra.errors import WickraError, did_you_mean
from pytest_wickra.explain import words
from pytest_wickra.judge import broken_pins
from pytest_wickra.model import Expectation, FrameFile, Proposal
from pytest_wickra.outcome import KINDS_OF_FORM, Outcome
from pytest_wickra.report.diff.differences import differences
from pytest_wickra.report.diff.kinds import Kind
from pytest_wickra.report.erasure import erased_by_rounding
from pytest_wickra.report.ignore import idle_paths, unstable_paths
from pytest_wickra.run import Engine
from pytest_wickra.store import expectation_digest
from pytest_wickra.wickra.strategy import platform_math_types

KINDS = (*get_args(Kind), "draft")
# These speak of a case's books or its form, so nobody who names them means to accept other data.
_ON_SAME_DATA = ("accounting", "fields", "shape", "layout", *KINDS_OF_FORM)
_MOST_READINGS_NAMED = 10


def bless(outcome: Outcome, run: Run, comparison: Comparison) -> Outcome:
    """The outcome with its proposal, if there is anything to store; or refused."""
    anew = _to_freeze(run, comparison)
    if reasons := _refusals(run, comparison, anew):
        return outcome.refused(*reasons)
    proposal = _proposal(run, comparison, anew)
    warnings = [f"{outcome.id}: {text}" for text in _warnings(run, anew, proposal)]
    return replace(
        outcome,
        status="blessed" if outcome.is_red else outcome.status,
        hash=anew.hash if anew else outcome.hash,
        lock_gap=None,
        warnings=[*outcome.warnings, *warnings],
        proposal=_completed(proposal, run, comparison),
    )


def relock(outcome: Outcome, run: Run, comparison: Comparison) -> Outcome:
    """A green outcome, with the proposal to record today's fingerprint and nothing else."""
    proposal = Proposal(None, comparison.expectation.hash, run.fingerprint, comparison.old.form)
    return replace(outcome, lock_gap=None, proposal=_completed(proposal, run, comparison))


def parse_kinds(text: str) -> frozenset[str]:
    kinds = text.replace(",", " ").split()
    for kind in kinds or [""]:
        if kind not in KINDS:
            hint = did_you_mean(kind, KINDS)
            raise WickraError(f"unknown kind {kind!r}{hint}; the kinds are {', '.join(KINDS)}")
    return frozenset(kinds)


def is_of_kinds(outcome: Outcome, run: Run, kinds: Collection[str] | None) -> bool:
    """Whether `--wickra-bless-only` with these kinds takes all that has happened to it."""
    if kinds is None:
        return True
    causes = outcome.causes
    has_other_data = causes.has_other_data if causes else broken_pins(run, None)
    if outcome.kind in _ON_SAME_DATA and has_other_data:
        return False
    # The old rows say nothing of a change that only the new rows reach.
    if outcome.kind == "extended" and causes and causes.has_other_code:
        return False
    return (outcome.kind or outcome.status) in kinds


def _to_freeze(run: Run, comparison: Comparison) -> Comparison | None:
    """The report as a draft in today's form; None if the frozen one stands."""
    frozen, rules, form = comparison.expectation, comparison.rules, comparison.old.form
    stands = comparison.matches and not comparison.lost_frames
    # What an engine reports in JSON has had one form all along, which wickra-benchmark shares.
    is_current = form == "full" or run.report.plain_form == "released"
    # A variant leaves the plain report alone, whatever its form.
    if stands and (is_current or frozen.variant != run.backtest.store.variant):
        return None
    if frozen.is_draft or todays_form(run.report, rules) == form:
        return None if stands else comparison
    anew = compare(Expectation(), run.report, rules)
    return None if stands and anew.new.form != "full" and anew.hash == comparison.hash else anew


def _refusals(run: Run, comparison: Comparison, anew: Comparison | None) -> list[str]:
    reasons, engine = list((anew or comparison).broken_rules), run.backtest.engine
    recorded = comparison.expectation.fingerprint
    if not comparison.matches or (recorded and not recorded.has_data_of(run.inputs)):
        reasons += [*run.loaded.stray_keys, *run.loaded.doubts]
    if anew and not comparison.matches:
        report = run.report.without(comparison.rules.ignore)
        reasons += filter(None, [why_it_protects_nothing(report, anew)])
        reasons += engine.mistakes(run.inputs) if engine else []
    if engine and anew and not reasons:
        reasons += _failure_to_repeat(run, engine, anew)
    return reasons


def _failure_to_repeat(run: Run, engine: Engine, anew: Comparison) -> Iterator[str]:
    rules = anew.rules
    second = snapshot_of(engine.run(run.inputs), rules)
    if repeats(anew.new, second, rules):
        return
    # A third run finds values that two runs happened to share.
    third = snapshot_of(engine.run(run.inputs), rules)
    if anew.new.form == "full" and rules.freeze == "full":  # Leave out the noise that is allowed.
        second, third = (beyond(anew.new, each, rules) for each in (second, third))
    first, *others = (each.tree() for each in (anew.new, second, third))
    example = next(differences(first, others[0]), None)
    detail = f": {words.change_phrase(example.as_change(), with_percent=False)}" if example else ""
    yield f"the case does not repeat: a second run gave another report{detail}"
    unstable = sorted({path for other in others for path in unstable_paths(first, other)})
    yield "If these are ids or clock times, leave them out; if results, seed what is random:"
    paths = json.dumps([*rules.ignore, *unstable], ensure_ascii=False)
    yield words.setting(run.backtest.label, "ignore", paths)


def _warnings(run: Run, anew: Comparison | None, proposal: Proposal | None) -> Iterator[str]:
    label, engine, rules = run.backtest.label, run.backtest.engine, run.backtest.rules
    if proposal and rules.ignore:
        yield from idle_paths(run.report.tree, rules.ignore)
    if anew is None:
        return
    yield from why_it_protects_little(label, run.report.without(rules.ignore), anew)
    if engine is None:
        return
    yield from engine.warnings(run.inputs)
    if (indicators := platform_math_types(run.inputs.params)) and not rules.tolerance:
        yield (
            f"{', '.join(indicators)} calls the platform's math library, whose last bit differs "
            f"between platforms; consider {words.tolerance_advice(label, anew)}"
        )
    if run.backtest.usual_engine not in (None, label.engine):
        yield f"frozen on {label.engine}, though the suite's engine is {run.backtest.usual_engine}"


def _proposal(run: Run, comparison: Comparison, anew: Comparison | None) -> Proposal | None:
    """None if the expectation stands. A newer engine with the same report rewrites nothing."""
    backtest, frozen, rules = run.backtest, comparison.expectation, comparison.rules
    recorded = frozen.fingerprint
    is_as_recorded = (
        recorded is not None
        and recorded.is_of(run.inputs)
        and (recorded.test, recorded.ignore) == (backtest.test, rules.ignore)
        and recorded.exact == rules.exact
    )
    stands = anew is None and is_as_recorded
    fingerprint = recorded if stands else run.fingerprint
    if frozen.variant is not None:
        # A variant proposes the plain report where that will do, and the store then drops it.
        plain = backtest.store.load_plain(backtest.label.id, backtest.former_id)
        if (shared := compare(plain, run.report, rules)).matches and not shared.lost_frames:
            text, form = plain.text().decode(), shared.old.form
            return Proposal(text, plain.hash, fingerprint, form, plain.frame_files)
    if anew is None:
        return None if stands else Proposal(None, frozen.hash, fingerprint, comparison.old.form)
    text, files = anew.frozen_form.decode(), _frame_files(anew)
    notes = list(_notes_on_form(run, comparison, anew))
    form, is_upgrade = anew.new.form, comparison.matches and anew is not comparison
    return Proposal(text, anew.hash, fingerprint, form, files, notes=notes, is_upgrade=is_upgrade)


def _frame_files(anew: Comparison) -> dict[str, FrameFile]:
    if anew.rules.freeze == "compact" or not anew.new.frames:
        return {}
    from pytest_wickra.report.parquet import to_parquet  # It imports pyarrow.

    # A file that holds its frame stays, since another pyarrow would write other bytes.
    kept = {digest: anew.expectation.frame_files[digest] for digest in anew.old.frames}
    frames = anew.new.frames.items()
    return {key: kept.get(key) or FrameFile("", to_parquet(frame)) for key, frame in frames}


def _notes_on_form(run: Run, comparison: Comparison, anew: Comparison) -> Iterator[str]:
    label, rules = run.backtest.label, anew.rules
    report = run.report.without(rules.ignore)
    if anew.new.form == "full" and not (rules.keeps_all_digits or report.has_frames):
        erased = words.listed(erased_by_rounding(report))
        yield f"{label.id} is frozen in the exact form, since 8 decimals would erase {erased}"
    elif comparison.old.form == "released" and (comparison.matches or anew.new.form == "full"):
        yield f"upgraded {label.suite}::{label.id} from the form of release 0.2.0 to today's"


def _completed(proposal: Proposal | None, run: Run, comparison: Comparison) -> Proposal | None:
    """Adds what the files still lack, and what lets the writer notice a later edit."""
    backtest, frozen = run.backtest, comparison.expectation
    case_id, store = backtest.label.id, backtest.store
    broken = broken_pins(run, frozen.fingerprint)
    pins = {
        file.ref: file.reading.file_digest
        for file in run.loaded.files
        if file.lacks_pin or file.ref in broken
    }
    if not (proposal or pins or backtest.former_id) and store.is_recorded(case_id):
        return None
    proposal = proposal or Proposal(None, frozen.hash, frozen.fingerprint, comparison.old.form)
    return replace(
        proposal,
        former_id=backtest.former_id,
        pins=pins,
        notes=[*proposal.notes, *_first_readings(run, frozen)],
        seen_case=store.case_digest(case_id) or "",
        seen_expectation=expectation_digest(frozen),
    )


def _first_readings(run: Run, frozen: Expectation) -> list[str]:
    """How data that is frozen for the first time was read, since a misreading would be too."""
    recorded = frozen.fingerprint
    known = {recorded.candles_digest, *recorded.table_digests.values()} if recorded else set()
    notes = [
        "; ".join([f"read {file.ref}: {file.reading.span()}", *file.reading.inferred])
        for file in run.loaded.files
        if file.digest not in known and not run.backtest.store.knows_data(file.digest)
    ]
    if more := notes[_MOST_READINGS_NAMED:]:
        return [*notes[:_MOST_READINGS_NAMED], f"read {len(more):,} more files"]
    return notes
