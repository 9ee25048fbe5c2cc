"""The item that reproduces a case, or under `--wickra-bless` proposes to refreeze it."""

import warnings
from collections.abc import Iterable

from msgspec.structs import replace

from pytest_wickra import runner
from pytest_wickra.bless.propose import doubts, needs_freezing, propose, refusals
from pytest_wickra.checks.lint import refusal_hints, strategy_mistakes
from pytest_wickra.errors import EngineError, WickraError, WickraWarning
from pytest_wickra.explain.analyse import explain
from pytest_wickra.explain.finding import Finding
from pytest_wickra.plugin.item import WickraItem
from pytest_wickra.plugin.terminal import for_terminal
from pytest_wickra.runner import Run


class CaseItem(WickraItem):
    def runtest(self) -> None:
        try:
            super().runtest()
        finally:
            if self.finding is not None:
                names = ("passed", "hash_match", "hash")
                self.user_properties += [(name, getattr(self.finding, name)) for name in names]

    def examine(self) -> Finding:
        subject = self.subject
        run = self._run()
        finding = explain(run, subject.suite_label, with_chart=subject.context.wants_charts)
        self._warn_of_dataset(run)
        is_blessing = self.config.option.wickra_bless
        if run.engine.is_built_in and not (is_blessing and needs_freezing(run)):
            self._warn(strategy_mistakes(run.case.strategy))
        if is_blessing:
            return self._bless(run, finding)
        # Where engines are compared, accepting one's report would turn the others red.
        if finding.can_be_blessed and (
            finding.status == "draft" or not subject.is_one_of_several_engines
        ):
            return replace(finding, command=self.command("--wickra-bless"))
        return finding

    def _run(self) -> Run:
        subject = self.subject
        try:
            return runner.run(subject.workspace, subject.case, subject.engine)
        except EngineError as error:
            if subject.engine.is_built_in and (hints := refusal_hints(subject.case.strategy)):
                raise EngineError("\n".join([str(error), *hints])) from None
            raise

    def _bless(self, run: Run, finding: Finding) -> Finding:
        if reasons := refusals(run):
            return replace(finding, status="refused", problems=reasons)
        if needs_freezing(run):
            self._warn(doubts(run))
        self.proposal = propose(run)
        return replace(
            finding, status="blessed" if finding.is_red else finding.status, stale_lock=False
        )

    def _warn_of_dataset(self, run: Run) -> None:
        """Once per process, however many cases use the file."""
        warned = self.subject.context.warned
        self._warn(text for text in run.dataset.warnings if text not in warned)
        warned.update(run.dataset.warnings)

    def _warn(self, texts: Iterable[str]) -> None:
        case = self.subject.case
        for text in texts:
            warning = WickraWarning(for_terminal(f"{case.id}: {text}"))
            try:
                warnings.warn_explicit(warning, None, str(self.path), case.line)
            except WickraWarning:
                raise WickraError(f"{text} (a warning that your filters make an error)") from None
