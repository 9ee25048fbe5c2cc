"""A job as a pytest item."""

import os
from typing import Any, Self

import msgspec
import pytest

from pytest_wickra.explain.message import failure_message
from pytest_wickra.finding import Finding
from pytest_wickra.plugin.calls import CaseFailure, bare_message
from pytest_wickra.plugin.runner import Runner
from pytest_wickra.plugin.teardowns import shared_fixtures
from pytest_wickra.plugin.terminal import for_terminal
from pytest_wickra.session.job import Job

_FIXTURES = pytest.StashKey[Any]()


def _body() -> None:
    """pytest.Function wants a function to find fixtures for; `runtest` does the work."""


class WickraItem(pytest.Function):
    """Built on Function, not Item, so that autouse fixtures apply as to any other test."""

    def __init__(self, *, runner: Runner, job: Job, **keywords: Any) -> None:
        super().__init__(callobj=_body, **keywords)
        self._runner, self.job = runner, job
        self._finding: Finding | None = None
        # A plugin may retry a failed item, but what a run has shown stays true.
        self._earlier_failure: Finding | None = None

    @property
    def wickra_key(self) -> str:
        """Not the node id, which suites outside pytest's root folder can share."""
        return f"{self.job.source.label}::{self.name}"

    @classmethod
    def of(cls, job: Job, runner: Runner, parent: pytest.Collector) -> Self:
        # A suite's items all have the same fixtures, so those found for the first serve the rest.
        fixtures = parent.stash.get(_FIXTURES, None)
        item = cls.from_parent(parent, name=job.name, fixtureinfo=fixtures, runner=runner, job=job)
        parent.stash[_FIXTURES] = getattr(item, "_fixtureinfo", None)
        return item

    def runtest(self) -> None:
        session = self._runner.session
        if self.job.source.label not in self._runner.shared_fixtures:
            self._runner.shared_fixtures[self.job.source.label] = shared_fixtures(self)
        finding = self._finding = self._earlier_failure or self._run()
        if finding.status in ("failed", "refused"):
            self._earlier_failure = finding
        if finding.check is None:
            names = ("passed", "hash_match", "hash")
            self.user_properties += [(name, getattr(finding, name)) for name in names]
        if finding.status == "skipped":
            pytest.skip(finding.problems[0])
        if finding.status == "xfailed":
            pytest.xfail(for_terminal(finding.problems[0]))
        if finding.is_red:
            message = for_terminal(failure_message(finding, self.config.option.verbose))
            # With the user's frames innermost, `--pdb` stops where their engine raised.
            raise CaseFailure(message).with_traceback(session.user_traceback)

    def _run(self) -> Finding:
        session, job = self._runner.session, self.job
        if session.options.bless or session.options.relock:
            # Imported here, since a run that writes nothing need not pay for it.
            from pytest_wickra.plugin.fixture import has_xfail_mark

            job = msgspec.structs.replace(job, has_xfail_mark=has_xfail_mark(self))
        return self._runner.warn(session.run(job), self.path, job.line)

    def take_wickra_finding(self, report: pytest.TestReport) -> Finding:
        """pytest keeps items, so green ones keep nothing."""
        finding, self._finding = self._finding, None
        if finding is None or (report.failed and not finding.is_red):
            # The result came from a fixture, a mark or another plugin.
            cause = (report.longreprtext.strip().splitlines() or ["no reason given"])[-1]
            status = "skipped" if report.skipped else "error"
            finding = msgspec.structs.replace(self.job.finding(), status=status, problems=[cause])
        if report.skipped and isinstance(report.longrepr, tuple):  # `-rs` shows this place.
            report.longrepr = str(self.path), self.job.line, report.longrepr[2]
        return finding

    def reportinfo(self) -> tuple[os.PathLike[str] | str, int, str]:
        # Without the prefix, pytest would take the dots of an id for a class path.
        return self.path, self.job.line - 1, f"[wickra] {self.name}"

    def repr_failure(self, excinfo: pytest.ExceptionInfo[BaseException]) -> Any:  # type: ignore[override]
        if not isinstance(excinfo.value, CaseFailure):
            return super().repr_failure(excinfo)
        return bare_message(excinfo, self.path, self.job.line)
