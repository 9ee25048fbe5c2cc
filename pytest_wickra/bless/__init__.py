"""Refreezing. Each backtest only proposes; `apply` writes, in one process, when all have run."""

import json
from collections.abc import Collection, Iterator
from typing import get_args

import msgspec
from msgspec.structs import replace

from pytest_wickra.backtest import Run
from pytest_wickra.bless.weak_reports import why_it_pins_little, why_it_pins_nothing
from pytest_wickra.compare import Comparison, canonical_form, compare
from pytest_wickra.compare.differences import differences
from pytest_wickra.compare.kinds import Kind
from pytest_wickra.errors import WickraError, did_you_mean
from pytest_wickra.explain import words
from pytest_wickra.judge import broken_pins
from pytest_wickra.model import Expectation, Proposal
from pytest_wickra.outcome import Outcome
from pytest_wickra.report.ignore import idle_paths, unstable_paths
from pytest_wickra.run.base import Engine
from pytest_wickra.store import expectation_digest

KINDS = (*get_args(Kind), "draft")
# These speak of a case's form alone, so nobody who names them means to accept other data.
_OF_FORM = ("fields", "shape", "hash_edited", "expected_edited", "other_freeze", "other_exact")
_MOST_READINGS_NAMED = 10


def bless(outcome: Outcome, run: Run, comparison: Comparison) -> Outcome:
    """The outcome with its proposal, if there is anything to store; or refused."""
    if reasons := list(_refusals(run, comparison)):
        return outcome.refused(*reasons)
    proposal = _proposal(run, comparison)
    warnings = [f"{outcome.id}: {text}" for text in _warnings(run, comparison, proposal)]
    return replace(
        outcome,
        status="blessed" if outcome.is_red else outcome.status,
        lock_gap=None,
        warnings=[*outcome.warnings, *warnings],
        proposal=_completed(proposal, run, comparison.expectation),
    )


def relock(outcome: Outcome, run: Run, frozen: Expectation) -> Outcome:
    """A green outcome, with the proposal to record today's fingerprint and nothing else."""
    proposal = Proposal(None, frozen.hash, run.fingerprint)
    return replace(outcome, lock_gap=None, proposal=_completed(proposal, run, frozen))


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
    if outcome.kind in _OF_FORM and has_other_data:
        return False
    # The old rows say nothing of a change that only the new rows reach.
    if outcome.kind == "extended" and causes and causes.has_other_code:
        return False
    return (outcome.kind or outcome.status) in kinds


def _refusals(run: Run, comparison: Comparison) -> Iterator[str]:
    reasons, engine = list(comparison.broken_rules), run.backtest.engine
    recorded = comparison.expectation.fingerprint
    if not comparison.matches or (recorded and not recorded.has_data_of(run.inputs)):
        reasons += run.loaded.doubts
    if not comparison.matches:
        report = run.report.without(comparison.rules.ignore)
        reasons += filter(None, [why_it_pins_nothing(report, comparison)])
        reasons += engine.mistakes(run.inputs) if engine else []
    yield from reasons
    if engine and not reasons and not comparison.matches:
        yield from _failure_to_repeat(run, engine, comparison)


def _failure_to_repeat(run: Run, engine: Engine, comparison: Comparison) -> Iterator[str]:
    rules = comparison.rules
    if (second := canonical_form(engine.run(run.inputs), rules)) == comparison.canonical:
        return
    # A third run finds values that two runs happened to share.
    third = canonical_form(engine.run(run.inputs), rules)
    first, *others = map(msgspec.json.decode, (comparison.canonical, second, third))
    example = next(differences(first, others[0]), None)
    detail = f": {words.change_phrase(example.as_change(), with_percent=False)}" if example else ""
    yield f"the case does not repeat: a second run gave another report{detail}"
    unstable = sorted({path for other in others for path in unstable_paths(first, other)})
    yield "If these are ids or clock times, leave them out; if results, seed what is random:"
    paths = json.dumps([*rules.ignore, *unstable], ensure_ascii=False)
    yield words.setting(run.backtest.label, "ignore", paths)


def _warnings(run: Run, comparison: Comparison, proposal: Proposal | None) -> Iterator[str]:
    label, engine, rules = run.backtest.label, run.backtest.engine, comparison.rules
    if proposal and rules.ignore:
        yield from idle_paths(run.report.values, rules.ignore)
    if comparison.matches:
        return
    yield from why_it_pins_little(label, run.report.without(rules.ignore), comparison)
    if engine is None:
        return
    yield from engine.warnings(run.inputs)
    if (tags := engine.platform_dependent_tags(run.inputs.strategy)) and not rules.tolerance:
        yield (
            f"{', '.join(tags)} calls the platform's math library, whose last bit differs "
            f"between platforms; consider {words.tolerance_advice(label, comparison)}"
        )
    if run.backtest.usual_engine not in (None, label.engine):
        yield f"frozen on {label.engine}, though the suite's engine is {run.backtest.usual_engine}"


def _proposal(run: Run, comparison: Comparison) -> Proposal | None:
    """None if the expectation stands. A newer engine with the same report rewrites nothing."""
    backtest, frozen, rules = run.backtest, comparison.expectation, comparison.rules
    recorded = frozen.fingerprint
    is_as_recorded = (
        recorded is not None
        and recorded.is_of(run.inputs)
        and (recorded.test, recorded.ignore) == (backtest.test, rules.ignore)
        and recorded.exact == rules.exact
    )
    stands = comparison.matches and is_as_recorded
    fingerprint = recorded if stands else run.fingerprint
    if frozen.variant is not None:
        # A variant proposes the plain report where that will do, and the store then drops it.
        plain = backtest.store.load_plain(backtest.label.id, backtest.former_id)
        if compare(plain, run.report, rules).matches:
            return Proposal(plain.text().decode(), plain.hash, fingerprint)
    if not comparison.matches:
        return Proposal(comparison.frozen_form.decode(), comparison.hash, fingerprint)
    return None if stands else Proposal(None, frozen.hash, fingerprint)


def _completed(proposal: Proposal | None, run: Run, frozen: Expectation) -> Proposal | None:
    """Adds what the files still lack, and what lets the writer notice a later edit."""
    backtest, broken = run.backtest, broken_pins(run, frozen.fingerprint)
    case_id, store = backtest.label.id, backtest.store
    pins = {
        file.ref: file.reading.file_digest
        for file in run.loaded.files
        if file.lacks_pin or file.ref in broken
    }
    if not (proposal or pins or backtest.former_id) and store.is_recorded(case_id):
        return None
    return replace(
        proposal or Proposal(None, frozen.hash, frozen.fingerprint),
        former_id=backtest.former_id,
        pins=pins,
        notes=_first_readings(run, frozen),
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
