"""What all our items share: their name, their place in the suite, and how they fail."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from types import TracebackType
from typing import Any, NoReturn, Self

import msgspec
import pytest

from pytest_wickra.bless.propose import Proposal
from pytest_wickra.engines import Engine
from pytest_wickra.errors import WickraError
from pytest_wickra.explain.analyse import explain_error
from pytest_wickra.explain.finding import Finding, Status
from pytest_wickra.explain.message import failure_message, shell_command
from pytest_wickra.plugin.context import Context
from pytest_wickra.plugin.options import flags_to_repeat
from pytest_wickra.plugin.outcome import Outcome
from pytest_wickra.plugin.terminal import for_terminal
from pytest_wickra.suite.model import Case
from pytest_wickra.suite.workspace import Workspace

_FIXTURES = pytest.StashKey[Any]()


@dataclass(frozen=True, slots=True)
class Subject:
    """A case on an engine."""

    context: Context
    workspace: Workspace
    suite_label: str
    case: Case
    engine: Engine
    # All the engines that the case runs on.
    engines: Sequence[Engine]

    @property
    def is_one_of_several_engines(self) -> bool:
        return len(self.engines) > 1


class CaseFailure(Exception):
    """Carries a finished message. It is shown without a traceback."""


def _body() -> None:
    """pytest.Function wants a function to find fixtures for; `runtest` does the work."""


class WickraItem(pytest.Function):
    """Built on Function, not Item, so that autouse fixtures apply as to any other test."""

    subject: Subject
    check: str | None
    finding: Finding | None = None
    proposal: Proposal | None = None

    @classmethod
    def about(cls, subject: Subject, parent: pytest.Collector, check: str | None = None) -> Self:
        labels = [subject.engine.spec.name] if subject.is_one_of_several_engines else []
        labels += [check] if check else []
        name = subject.case.id + (f"[{'-'.join(labels)}]" if labels else "")
        # A suite's items all have the same fixtures, so those found for the first serve the rest.
        fixtures = parent.stash.get(_FIXTURES, None)
        item = cls.from_parent(parent, name=name, callobj=_body, fixtureinfo=fixtures)
        parent.stash[_FIXTURES] = getattr(item, "_fixtureinfo", None)
        item.subject, item.check = subject, check
        return item

    def examine(self) -> Finding:
        """Do the item's work. A WickraError fails this item alone, with its cause."""
        raise NotImplementedError

    def runtest(self) -> None:
        user_frames = None
        try:
            self.finding = self.examine()
        except WickraError as error:
            subject = self.subject
            found = explain_error(
                error, subject.suite_label, subject.case.id, subject.engine.spec.name
            )
            self.finding = msgspec.structs.replace(found, check=self.check)
            user_frames = error.__cause__.__traceback__ if error.__cause__ else None
        if self.finding.status == "skipped":
            pytest.skip(self.finding.problems[0])
        if self.finding.is_red:
            self._fail(self.finding, user_frames)

    def plain_finding(self, status: Status, problems: list[str]) -> Finding:
        subject = self.subject
        return Finding(
            suite=subject.suite_label,
            id=subject.case.id,
            engine=subject.engine.spec.name,
            check=self.check,
            status=status,
            problems=problems,
        )

    def command(self, *flags: str, name: str | None = None) -> str:
        """The command that runs this case again on this engine, from where pytest was started."""
        config, spec = self.config, self.subject.engine.spec
        path = self.path
        if path.is_relative_to(config.invocation_params.dir):
            path = path.relative_to(config.invocation_params.dir)
        arguments = [f"{path.as_posix()}::{name or self.subject.case.id}", *flags]
        if config.option.wickra_engine or self.subject.is_one_of_several_engines:
            arguments.append(f"--wickra-engine={spec.as_flag}")
        return shell_command(["pytest", *arguments, *flags_to_repeat(config)])

    def take_wickra_outcome(self, report: pytest.TestReport) -> tuple[str, str]:
        """Hand over a key and the outcome as JSON. pytest keeps items, so they keep nothing."""
        finding, proposal = self.finding, self.proposal
        self.finding = self.proposal = None
        if finding is None or (report.failed and not finding.is_red):
            # A fixture, a mark or a warning turned into an error had the last word.
            cause = (report.longreprtext.strip().splitlines() or ["no reason given"])[-1]
            finding = self.plain_finding("skipped" if report.skipped else "error", [cause])
            proposal = None
        if report.skipped and isinstance(report.longrepr, tuple):  # `-rs` shows this place.
            report.longrepr = str(self.path), self.subject.case.line, report.longrepr[2]
        position = self.subject.case.line, self.subject.engines.index(self.subject.engine)
        outcome = msgspec.json.encode(Outcome(finding, position, proposal)).decode()
        # Not the node id, which suites outside pytest's root folder can share.
        return f"{self.subject.suite_label}::{self.name}", outcome

    def reportinfo(self) -> tuple[os.PathLike[str] | str, int, str]:
        # Without the prefix, pytest would take the dots of an id for a class path.
        return self.path, self.subject.case.line - 1, f"[wickra] {self.name}"

    def repr_failure(self, excinfo: pytest.ExceptionInfo[BaseException]) -> Any:  # type: ignore[override]
        if not isinstance(excinfo.value, CaseFailure):
            return super().repr_failure(excinfo)
        representation = excinfo.getrepr(style="value", chain=False)
        if crash := representation.reprcrash:  # The one line of the short summary and of JUnit.
            crash.path, crash.lineno = str(self.path), self.subject.case.line
            crash.message = "; ".join(str(excinfo.value).splitlines()[:2])
        return representation

    def _fail(self, finding: Finding, user_frames: TracebackType | None) -> NoReturn:
        message = for_terminal(failure_message(finding, self.config.option.verbose))
        # With the user's frames innermost, `--pdb` stops where their engine raised.
        raise CaseFailure(message).with_traceback(user_frames)
