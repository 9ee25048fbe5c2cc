"""A suite file as a pytest collector, and each of its backtests as an item."""

import os
from collections.abc import Iterator
from typing import Any, Self

import pytest

from pytest_wickra.backtest import Backtest
from pytest_wickra.errors import EngineError, WickraError
from pytest_wickra.explain.message import failure_message
from pytest_wickra.explain.words import for_terminal
from pytest_wickra.outcome import Outcome
from pytest_wickra.plugin.calls import CaseFailure, as_reported, bare_message, has_xfail_mark
from pytest_wickra.plugin.run_log import COLLECTED
from pytest_wickra.plugin.runner import Runner, shared_fixtures
from pytest_wickra.suite.load import load_suite
from pytest_wickra.support.files import relative_path, shown_path

_FIXTURES = pytest.StashKey[Any]()


class SuiteFile(pytest.File):
    is_wickra_suite = True

    def collect(self) -> Iterator[pytest.Item]:
        try:
            runner = Runner.of(self.config)
            backtests = runner.session.backtests(load_suite(self.path))
        except (WickraError, pytest.UsageError) as error:
            where = f"{shown_path(self.path)}: " if isinstance(error, EngineError) else ""
            raise self.CollectError(for_terminal(f"{where}{error}")) from None
        self.config.stash[COLLECTED][relative_path(self.path, self.config.rootpath)] = True
        self.add_marker("wickra")
        for backtest in backtests:
            yield WickraItem.of(backtest, runner, self)


def _body() -> None:
    """pytest.Function wants a function to find fixtures for; `runtest` does the work."""


class WickraItem(pytest.Function):
    """Built on Function, not Item, so that autouse fixtures apply as to any other test."""

    def __init__(self, *, runner: Runner, backtest: Backtest, **keywords: Any) -> None:
        super().__init__(callobj=_body, **keywords)
        self._runner, self.backtest = runner, backtest
        self._line = backtest.label.position[0]
        self._outcome: Outcome | None = None
        # A plugin may retry a failed item, but what a run has shown stays true.
        self._earlier_failure: Outcome | None = None

    @property
    def wickra_key(self) -> str:
        """Not the node id, which suites outside pytest's root folder can share."""
        return self.backtest.label.key

    @classmethod
    def of(cls, backtest: Backtest, runner: Runner, parent: pytest.Collector) -> Self:
        # A suite's items all have the same fixtures, so those found for the first serve the rest.
        fixtures = parent.stash.get(_FIXTURES, None)
        item = cls.from_parent(
            parent, name=backtest.label.name, fixtureinfo=fixtures, runner=runner, backtest=backtest
        )
        parent.stash[_FIXTURES] = getattr(item, "_fixtureinfo", None)
        return item

    def runtest(self) -> None:
        session = self._runner.session
        if self.backtest.label.suite not in self._runner.shared_fixtures:
            self._runner.shared_fixtures[self.backtest.label.suite] = shared_fixtures(self)
        outcome = self._outcome = self._earlier_failure or self._run()
        if outcome.status in ("failed", "refused"):
            self._earlier_failure = outcome
        if outcome.check is None:
            names = ("passed", "hash_match", "hash")
            self.user_properties += [(name, getattr(outcome, name)) for name in names]
        if outcome.status == "skipped":
            pytest.skip(outcome.problems[0])
        if outcome.status == "xfailed":
            pytest.xfail(for_terminal(outcome.problems[0]))
        if outcome.is_red:
            message = for_terminal(failure_message(outcome, self.config.option.verbose))
            # With the user's frames innermost, `--pdb` stops where their engine raised.
            raise CaseFailure(message).with_traceback(session.user_traceback)

    def _run(self) -> Outcome:
        session = self._runner.session
        is_writing = session.options.bless or session.options.relock
        outcome = session.run(self.backtest, may_write=is_writing and not has_xfail_mark(self))
        return self._runner.warn(outcome, self.path, self._line)

    def take_wickra_outcome(self, report: pytest.TestReport) -> Outcome:
        """pytest keeps items, so green ones keep nothing."""
        outcome, self._outcome = self._outcome, None
        if outcome is None or (report.failed and not outcome.is_red):
            # The result came from a fixture, a mark or another plugin.
            cause = (report.longreprtext.strip().splitlines() or ["no reason given"])[-1]
            label = self.backtest.label
            outcome = label.skipped(cause) if report.skipped else label.error(cause)
        if report.skipped and isinstance(report.longrepr, tuple):  # `-rs` shows this place.
            report.longrepr = str(self.path), self._line, report.longrepr[2]
        return as_reported(report, outcome)

    def reportinfo(self) -> tuple[os.PathLike[str] | str, int, str]:
        # Without the prefix, pytest would take the dots of an id for a class path.
        return self.path, self._line - 1, f"[wickra] {self.name}"

    def repr_failure(self, excinfo: pytest.ExceptionInfo[BaseException]) -> Any:  # type: ignore[override]
        if not isinstance(excinfo.value, CaseFailure):
            return super().repr_failure(excinfo)
        return bare_message(excinfo, self.path, self._line)
