"""A case, its candles and an engine give a result. Nothing here writes anything."""

from dataclasses import dataclass, field
from typing import Any

import msgspec
from msgspec.structs import replace

from pytest_wickra.candles import Candles
from pytest_wickra.canonical import encode, hash_bytes
from pytest_wickra.datasets import Dataset
from pytest_wickra.engines import Engine
from pytest_wickra.errors import WickraError
from pytest_wickra.runner.compact import compact
from pytest_wickra.runner.limits import broken_limits
from pytest_wickra.runner.tolerance import first_excess
from pytest_wickra.suite.model import Case
from pytest_wickra.suite.workspace import Workspace


@dataclass(frozen=True, kw_only=True)
class CaseResult:
    """What running one case found. `reproduced` is the verdict; the rest says why."""

    id: str
    #: The recomputed report has the canonical form of `expected`, or is within tolerance of it.
    passed: bool
    #: The recomputed report has `expected_hash`. Under a tolerance: `expected` still has it.
    hash_match: bool
    #: The recomputed report's hash; empty if the case could not run.
    hash: str
    #: Why the case could not run.
    error: str | None = None
    #: What makes the case red beside the two checks: other candles, a broken pin or limit.
    problems: tuple[str, ...] = ()
    _canonical: bytes = field(default=b"null", repr=False)

    @property
    def reproduced(self) -> bool:
        return self.passed and self.hash_match and not self.problems

    @property
    def recomputed(self) -> Any:
        """The recomputed report as its canonical form has it; None if the case could not run."""
        return msgspec.json.decode(self._canonical)


class Evaluation(msgspec.Struct, frozen=True):
    """A recomputed report, judged against its case."""

    passed: bool
    hash_match: bool
    hash: str
    canonical: bytes
    # What `expected` would be after a bless: `canonical`, or its compact form.
    frozen_form: bytes
    # The canonical form of `expected`.
    expected: bytes
    broken_limits: tuple[str, ...]
    # The first path that is beyond the case's tolerance.
    excess: str | None = None


class Run(msgspec.Struct, frozen=True):
    """A case that has run, with all that explaining or blessing it takes."""

    workspace: Workspace
    case: Case
    engine: Engine
    dataset: Dataset
    evaluation: Evaluation
    breaks_pin: bool
    candles_changed: bool

    @property
    def problems(self) -> tuple[str, ...]:
        problems = [f"limit broken: {breach}" for breach in self.evaluation.broken_limits]
        if self.candles_changed:
            ref = self.case.dataset_ref
            problems.append(f"the candles of {ref} differ from those the case was frozen on")
        if self.breaks_pin:
            problems.append(f"{self.case.dataset_ref} differs from its pin in MANIFEST.json")
        return tuple(problems)

    @property
    def result(self) -> CaseResult:
        return CaseResult(
            id=self.case.id,
            passed=self.evaluation.passed,
            hash_match=self.evaluation.hash_match,
            hash=self.evaluation.hash,
            problems=self.problems,
            _canonical=self.evaluation.canonical,
        )


def evaluate(case: Case, candles: Candles, engine: Engine, is_locked: bool = False) -> Evaluation:
    """`is_locked` vouches that `expected_hash` came from a bless, which only saves time."""
    if case.tolerance or case.limits:
        report = engine.run(case.strategy, candles, case.capital)
        canonical = encode(report)
    else:  # Nothing looks at single values, so the report need never become a dict.
        report, canonical = {}, engine.canonical_report(case.strategy, candles, case.capital)
    digest = hash_bytes(canonical)
    frozen_form = compact(canonical) if case.freeze == "compact" else canonical
    # Bless writes canonical text, so what it wrote is settled without being parsed.
    expected = case.expected_text()
    if expected != frozen_form and not (is_locked and hash_bytes(expected) == case.expected_hash):
        expected = encode(case.expected_report())
    exact = Evaluation(
        passed=expected == frozen_form,
        hash_match=digest == case.expected_hash,
        hash=digest,
        canonical=canonical,
        frozen_form=frozen_form,
        expected=expected,
        broken_limits=broken_limits(report, case.limits),
    )
    if case.tolerance is None or exact.passed or case.is_draft:
        return exact
    excess = first_excess(case.expected_report(), report, case.tolerance)
    is_intact = hash_bytes(expected) == case.expected_hash
    return replace(exact, passed=excess is None, hash_match=is_intact, excess=excess)


def run(workspace: Workspace, case: Case, engine: Engine) -> Run:
    """Raises WickraError when the case cannot run."""
    dataset = workspace.dataset(case)
    entry = workspace.lock_entry(case)
    return Run(
        workspace,
        case,
        engine,
        dataset,
        evaluate(case, dataset.candles, engine, is_locked=entry is not None),
        breaks_pin=workspace.breaks_pin(case, dataset),
        candles_changed=entry is not None and entry.candles != dataset.candles.digest,
    )


def result_of(workspace: Workspace, case: Case, engine: Engine) -> CaseResult:
    """A case that cannot run gives a red result, so that the others still run."""
    try:
        return run(workspace, case, engine).result
    except WickraError as error:
        return CaseResult(id=case.id, passed=False, hash_match=False, hash="", error=str(error))
