"""Whether a report may be frozen, and what would be stored for it."""

import json
from collections.abc import Iterator

import msgspec
from msgspec.structs import replace

from pytest_wickra.bless.doubts import report_doubts
from pytest_wickra.compare import Comparison, canonical_form
from pytest_wickra.expectation import Proposal
from pytest_wickra.explain.diff import differences
from pytest_wickra.explain.words import change_phrase, tolerance_advice
from pytest_wickra.finding import Finding
from pytest_wickra.inputs import Inputs
from pytest_wickra.provenance import Provenance
from pytest_wickra.report import Report
from pytest_wickra.report.ignore import idle_paths, unstable_paths
from pytest_wickra.run import Engine


def bless(
    finding: Finding,
    report: Report,
    comparison: Comparison,
    inputs: Inputs | None = None,
    engine: Engine | None = None,
) -> Finding:
    """The finding, refused or with its proposal. Only inputs and an engine allow a second run."""
    if reasons := _refusals(comparison, inputs, engine):
        return finding.as_refused(reasons)
    proposal, ignore = _proposal(comparison, inputs, engine), comparison.rules.ignore
    doubts = list(idle_paths(report.values, ignore)) if proposal and ignore else []
    if not comparison.matches:
        doubts += report_doubts(report.without(ignore), comparison)
        doubts += _engine_doubts(comparison, inputs, engine) if inputs and engine else ()
    return replace(
        finding,
        status="blessed" if finding.is_red else finding.status,
        lock_gap=None,
        warnings=[*finding.warnings, *(f"{finding.id}: {doubt}" for doubt in doubts)],
        proposal=proposal,
    )


def relock(
    finding: Finding, comparison: Comparison, inputs: Inputs, engine: Engine | None
) -> Finding:
    """A green finding, with the proposal to record today's provenance and nothing else."""
    provenance = _provenance(comparison, inputs, engine)
    proposal = Proposal(None, comparison.expectation.hash, provenance)
    return replace(finding, lock_gap=None, proposal=proposal)


def _provenance(comparison: Comparison, inputs: Inputs, engine: Engine | None) -> Provenance:
    version = engine.name_and_version() if engine else None
    return Provenance.of(inputs, version, comparison.rules.exact, comparison.rules.ignore)


def _refusals(comparison: Comparison, inputs: Inputs | None, engine: Engine | None) -> list[str]:
    reasons = list(comparison.broken_rules)
    if comparison.matches:
        return reasons
    if comparison.canonical == b"{}":
        reasons.append("the report is empty, so freezing it would pin nothing")
    if inputs and engine:
        reasons += engine.mistakes(inputs)
        return reasons or list(_failure_to_repeat(comparison, inputs, engine))
    return reasons


def _failure_to_repeat(comparison: Comparison, inputs: Inputs, engine: Engine) -> Iterator[str]:
    rules = comparison.rules
    if (second := canonical_form(engine.run(inputs), rules)) == comparison.canonical:
        return
    # A third run finds values that two runs happened to share.
    third = canonical_form(engine.run(inputs), rules)
    first, *others = map(msgspec.json.decode, (comparison.canonical, second, third))
    example = next(differences(first, others[0]), None)
    detail = f": {change_phrase(example.as_change(), with_percent=False)}" if example else ""
    yield f"the case does not repeat: a second run gave another report{detail}"
    unstable = sorted({path for other in others for path in unstable_paths(first, other)})
    yield "If these are ids or clock times, leave them out; if results, seed what is random:"
    yield f'"ignore": {json.dumps([*rules.ignore, *unstable], ensure_ascii=False)}'


def _engine_doubts(comparison: Comparison, inputs: Inputs, engine: Engine) -> Iterator[str]:
    yield from engine.warnings(inputs)
    tags = engine.platform_dependent_tags(inputs.strategy)
    if tags and comparison.rules.tolerance is None:
        yield (
            f"{', '.join(tags)} calls the platform's math library, whose last bit differs "
            f"between platforms; consider {tolerance_advice(comparison)}"
        )


def _proposal(
    comparison: Comparison, inputs: Inputs | None, engine: Engine | None
) -> Proposal | None:
    """None if the expectation stands. A newer engine with the same report rewrites nothing."""
    frozen = comparison.expectation
    recorded = frozen.provenance
    has_same_inputs = not inputs or (
        recorded is not None
        and recorded.is_of(inputs)
        and recorded.ignore == comparison.rules.ignore
        and recorded.exact == comparison.rules.exact
    )
    if comparison.matches and has_same_inputs:
        return None
    provenance = _provenance(comparison, inputs, engine) if inputs else None
    if comparison.matches:
        return Proposal(None, frozen.hash, provenance)
    return Proposal(comparison.frozen_form.decode(), comparison.hash, provenance)
