"""The items that `--wickra-check` and `--wickra-fuzz` add."""

from collections.abc import Iterator
from dataclasses import replace

import msgspec
import pytest

from pytest_wickra.checks.backtest import Backtest
from pytest_wickra.checks.run import CheckResult, run_check
from pytest_wickra.checks.variation import Variation
from pytest_wickra.errors import EngineError, ReportError
from pytest_wickra.explain.finding import Finding
from pytest_wickra.plugin.item import Subject, WickraItem
from pytest_wickra.runner.limits import broken_limits


def check_items(subject: Subject, parent: pytest.Collector) -> Iterator[pytest.Item]:
    for name in subject.context.checks:
        yield CheckItem.about(subject, parent, check=name)
    if subject.context.fuzz_examples or parent.config.option.wickra_variation:
        yield FuzzItem.about(subject, parent, check="fuzz")


class _BacktestItem(WickraItem):
    def backtest(self) -> Backtest:
        case = self.subject.case
        candles = self.subject.workspace.dataset(case).candles
        return Backtest(case.strategy, candles, case.capital, self.subject.engine)

    def finding_of(self, result: CheckResult, *rerun_flags: str) -> Finding:
        finding = self.plain_finding(result.status, result.message.splitlines())
        if not finding.is_red:
            return finding
        command = self.command(*rerun_flags, name=f"{self.subject.case.id}[{self.check}]")
        return msgspec.structs.replace(finding, command=command)


class CheckItem(_BacktestItem):
    def examine(self) -> Finding:
        assert self.check
        result = run_check(self.check, self.backtest())
        return self.finding_of(result, f"--wickra-check={self.check}")


class FuzzItem(_BacktestItem):
    def examine(self) -> Finding:
        checks, backtest = self.subject.context.checks, self.backtest()
        if not checks and not self.subject.case.limits:
            reason = "nothing to fuzz: the case has no limits, and --wickra-check names no check"
            return self.finding_of(CheckResult("skipped", reason))
        results: dict[Variation, CheckResult] = {}

        def fails(variation: Variation) -> bool:
            varied = replace(backtest, candles=variation.apply(backtest.candles))
            results[variation] = self._judge(varied)
            return results[variation].status == "failed"

        if text := self.config.option.wickra_variation:
            failing = given if fails(given := Variation.parse(text)) else None
        else:
            from pytest_wickra.strategies.fuzz import smallest_failing

            seed = f"{self.config.option.wickra_fuzz_seed or 0} {self.subject.case.id}"
            examples = self.subject.context.fuzz_examples
            failing = smallest_failing(fails, len(backtest.candles), examples, seed)
        if failing is None:
            return self.finding_of(max(results.values(), key=bool))
        data = "its own data" if failing == Variation() else f"the variation {failing}"
        flags = [f"--wickra-check={','.join(checks)}"] if checks else []
        failure = CheckResult("failed", f"fails on {data}\n{results[failing].message}")
        return self.finding_of(failure, *flags, f"--wickra-variation={failing}")

    def _judge(self, backtest: Backtest) -> CheckResult:
        """The first failure among the limits and the checks; skipped if none of them applies."""
        limits, reasons = self.subject.case.limits, []
        try:
            if limits and (breaches := broken_limits(backtest.report, limits)):
                return CheckResult("failed", "\n".join(f"limit broken: {b}" for b in breaches))
            for name in self.subject.context.checks:
                result = run_check(name, backtest)
                if result.status == "failed":
                    return CheckResult("failed", f"{name}: {result.message}")
                if result.status == "skipped":
                    reasons.append(f"{name}: {result.message}")
        except (EngineError, ReportError) as error:
            return CheckResult("failed", f"could not run: {error}")
        if limits or len(reasons) < len(self.subject.context.checks):
            return CheckResult("passed")
        return CheckResult("skipped", "; ".join(reasons))
