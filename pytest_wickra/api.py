"""Running suites and cases from Python."""

import os
import warnings
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeAlias

import msgspec

from pytest_wickra.errors import WickraWarning
from pytest_wickra.explain.message import failure_message
from pytest_wickra.outcome import Outcome
from pytest_wickra.session import Session
from pytest_wickra.settings import Options
from pytest_wickra.settings.commands import pytest_flags
from pytest_wickra.settings.ini import settings_near
from pytest_wickra.suite.backtests import claims_of
from pytest_wickra.suite.load import load_case, load_suite
from pytest_wickra.suite.model import Suite

_PathLike: TypeAlias = str | os.PathLike[str]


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
    #: Why the case could not run, or why its report cannot be trusted.
    error: str | None = None
    #: What makes the case red beside its report and hash: other candles, a broken pin or limit.
    problems: tuple[str, ...] = ()
    #: The explanation that pytest would print; empty if the case reproduced.
    message: str = field(default="", compare=False, repr=False)
    #: Why the case counts neither as passed nor as failed: its `xfail`, or its missing data.
    excused: str | None = None
    _is_green: bool = field(default=False, repr=False)
    _canonical: bytes = field(default=b"null", repr=False)

    @property
    def reproduced(self) -> bool:
        return self._is_green

    def __bool__(self) -> bool:
        return self.reproduced

    @property
    def recomputed(self) -> Any:
        """The recomputed report as its canonical form has it; None if the case could not run."""
        return msgspec.json.decode(self._canonical)


@dataclass(frozen=True)
class SuiteResult:
    """The results sorted by id, and how many of them reproduced."""

    results: list[CaseResult]

    @property
    def passed(self) -> int:
        return sum(result.reproduced for result in self.results)

    @property
    def failed(self) -> int:
        return sum(not (result.reproduced or result.excused) for result in self.results)

    def __bool__(self) -> bool:
        """True only if a case reproduced, and none failed."""
        return self.passed > 0 and not self.failed


def run_suite(
    suite_path: _PathLike,
    data_root: _PathLike | None = None,
    *,
    engine: str | None = None,
    variant: str | None = None,
) -> SuiteResult:
    """Run every case of a suite. A file that is no valid suite raises WickraError."""
    return SuiteResult(_run(load_suite(Path(suite_path)), data_root, engine, variant))


def run_case(
    case_path: _PathLike, data_root: _PathLike | None = None, *, engine: str | None = None
) -> CaseResult:
    """Run a file that holds one case. A file that is no valid case raises WickraError."""
    results = _run(load_case(Path(case_path)), data_root, engine)
    return next((result for result in results if not result.reproduced), results[0])


def _run(
    suite: Suite, data_root: _PathLike | None, spec: str | None, variant: str | None = None
) -> list[CaseResult]:
    root = None if data_root is None else Path(data_root)
    settings = settings_near(suite.path.parent, root, [spec] if spec else [], variant=variant)
    flags = pytest_flags(root, variant)
    session = Session(settings, Options(keeps_reports=True, pytest_flags=flags))
    with closing(session):
        outcomes = [session.run(backtest) for backtest in session.backtests_by_id(suite)]
    verdict = session.finish(outcomes, claims_of(suite))
    for text in [*verdict.warnings, *verdict.losses]:
        try:
            warnings.warn(text, WickraWarning, stacklevel=3)
        except WickraWarning as warning:
            if not any(text in outcome.doubts for outcome in outcomes):
                raise
            warnings.showwarning(warning, WickraWarning, str(suite.path), 1)
    return list(map(_result, verdict.rows))


def _result(outcome: Outcome) -> CaseResult:
    is_error = outcome.status == "error"
    return CaseResult(
        id=outcome.name,
        passed=bool(outcome.passed),
        hash_match=bool(outcome.hash_match),
        hash=outcome.hash or "",
        error="\n".join(outcome.problems) if is_error else None,
        problems=() if is_error else tuple(outcome.problems),
        message=failure_message(outcome) if outcome.is_red else "",
        excused=outcome.problems[0] if outcome.is_excused else None,
        _is_green=outcome.is_green,
        _canonical=bytes(outcome.report),
    )
