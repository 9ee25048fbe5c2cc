"""A case on an engine, with the files around its suite."""

from dataclasses import dataclass
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from pytest_wickra.finding import Finding
from pytest_wickra.inputs import Inputs
from pytest_wickra.report import Report
from pytest_wickra.run import Engine
from pytest_wickra.session.case_data import CaseData, DataRoot
from pytest_wickra.session.code_history import CodeHistory
from pytest_wickra.store import Store
from pytest_wickra.suite.model import Case, Suite


@dataclass(frozen=True)
class OpenSuite:
    suite: Suite
    # The path from the session's root, which a worker with its own copy of the tree shares.
    label: str
    store: Store
    data_root: DataRoot
    code: CodeHistory
    # All the engines that its cases run on.
    engines: list[Engine]


class Call(Struct, frozen=True):
    """A test's call of the fixture, which brings its own data and its first report."""

    test: str
    data: CaseData
    report: Report
    # The project's files that were read to make the report.
    opened: list[Path]


class Job(Struct, frozen=True):
    source: OpenSuite
    case: Case
    engine: Engine
    # The name of a check, or "fuzz"; None to reproduce the case.
    check: str | None = None
    call: Call | None = None
    # pytest's mark, as opposed to the case's own `xfail`.
    has_xfail_mark: bool = False

    @property
    def may_write(self) -> bool:
        """A case that is expected to fail is never blessed."""
        return not (self.case.xfail or self.has_xfail_mark)

    @property
    def line(self) -> int:
        return self.source.suite.lines[self.case.id]

    @property
    def has_other_engines(self) -> bool:
        return len(self.source.engines) > 1

    @property
    def name(self) -> str:
        """`id`, `id[engine]`, `id[check]` or `id[engine-check]`."""
        labels = [self.engine.spec.name] if self.has_other_engines else []
        labels += [self.check] if self.check else []
        return self.case.id + (f"[{'-'.join(labels)}]" if labels else "")

    def rerunner(self, inputs: Inputs) -> Engine | None:
        """None where the report was only handed in."""
        return self.engine if self.engine.can_run(inputs) else None

    def finding(self) -> Finding:
        """One that names the job, and is red until something is known."""
        return Finding(
            suite=self.source.label,
            id=self.case.id,
            engine=self.engine.spec.name,
            check=self.check,
            status="error",
            name=self.name,
            position=(self.line, self.source.engines.index(self.engine)),
        )

    def skipped(self, reason: str) -> Finding:
        return replace(self.finding(), status="skipped", problems=[reason])
