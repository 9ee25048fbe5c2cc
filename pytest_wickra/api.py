"""Running suites and cases from Python."""

import os
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path
from typing import TypeAlias

from pytest_wickra.engines import EnginePool
from pytest_wickra.runner import CaseResult, result_of
from pytest_wickra.settings.ini import settings_near
from pytest_wickra.suite.load import load_case, load_suite, sorted_cases
from pytest_wickra.suite.model import Suite
from pytest_wickra.suite.workspace import Workspace

_PathLike: TypeAlias = str | os.PathLike[str]


@dataclass(frozen=True)
class SuiteResult:
    """The results sorted by id, and how many of them reproduced."""

    results: list[CaseResult]

    @property
    def passed(self) -> int:
        return sum(result.reproduced for result in self.results)

    @property
    def failed(self) -> int:
        return len(self.results) - self.passed


def run_suite(
    suite_path: _PathLike, data_root: _PathLike | None = None, *, engine: str | None = None
) -> SuiteResult:
    """Run every case of a suite. A file that is no valid suite raises WickraError."""
    return SuiteResult(_run(load_suite(Path(suite_path)), data_root, engine))


def run_case(
    case_path: _PathLike, data_root: _PathLike | None = None, *, engine: str | None = None
) -> CaseResult:
    """Run a file that holds one case. A file that is no valid case raises WickraError."""
    results = _run(load_case(Path(case_path)), data_root, engine)
    return next((result for result in results if not result.reproduced), results[0])


def _run(suite: Suite, data_root: _PathLike | None, spec: str | None) -> list[CaseResult]:
    root = None if data_root is None else Path(data_root)
    settings = settings_near(suite.path.parent, root, [spec] if spec else [])
    workspace = Workspace.around(suite, settings.data_root)
    specs, results = settings.engines_for(suite.engine), []
    with closing(EnginePool()) as pool:
        engines = [pool.get(each) for each in specs]
        for case, engine in product(sorted_cases(suite), engines):
            result = result_of(workspace, case, engine)
            if len(engines) > 1:
                result = replace(result, id=f"{case.id}[{engine.spec.name}]")
            results.append(result)
    return results
