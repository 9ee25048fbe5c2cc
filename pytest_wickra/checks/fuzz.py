"""`--wickra-fuzz`: a case's limits and checks, on variations of its candles."""

from collections.abc import Mapping

from pytest_wickra.checks.backtest import Backtest, CheckResult
from pytest_wickra.checks.run import run_check
from pytest_wickra.checks.variation import Variation
from pytest_wickra.compare.limits import broken_limits
from pytest_wickra.errors import EngineError, ReportError
from pytest_wickra.settings import CheckOptions
from pytest_wickra.suite.model import Case, Limit


def fuzz(backtest: Backtest, case: Case, options: CheckOptions) -> tuple[CheckResult, Variation]:
    """The result, and the variation that a failure is on."""
    if not options.names and not case.limits:
        reason = "nothing to fuzz: the case has no limits, and --wickra-check names no check"
        return CheckResult("skipped", reason), Variation()
    if backtest.inputs.tables:
        return CheckResult("skipped", "fuzzing varies only candles, and not `data`"), Variation()
    results: dict[Variation, CheckResult] = {}

    def fails(variation: Variation) -> bool:
        varied = backtest.on(variation.apply(backtest.candles))
        results[variation] = _judge(varied, case.limits, options.names)
        return results[variation].status == "failed"

    if options.variation:
        given = Variation.parse(options.variation)
        failing = given if fails(given) else None
    else:
        from pytest_wickra.checks.variation_search import smallest_failing

        seed = f"{options.fuzz_seed} {case.id}"
        failing = smallest_failing(fails, len(backtest.candles), options.fuzz_examples, seed)
    if failing is None:
        first = next(iter(results.values()))
        return (CheckResult("passed") if any(results.values()) else first), Variation()
    data = "its own data" if failing == Variation() else f"the variation {failing}"
    return CheckResult("failed", f"fails on {data}\n{results[failing].message}"), failing


def _judge(backtest: Backtest, limits: Mapping[str, Limit], checks: tuple[str, ...]) -> CheckResult:
    """The first failure among the limits and the checks; skipped if none of them applies."""
    reasons = []
    try:
        if limits and (breaches := broken_limits(backtest.view.report, limits)):
            return CheckResult("failed", "\n".join(breaches))
        for name in checks:
            result = run_check(name, backtest)
            if result.status == "failed":
                return CheckResult("failed", f"{name}: {result.message}")
            if result.status == "skipped":
                reasons.append(f"{name}: {result.message}")
    except (EngineError, ReportError) as error:
        return CheckResult("failed", f"could not run: {error}")
    if limits or len(reasons) < len(checks):
        return CheckResult("passed")
    return CheckResult("skipped", "; ".join(reasons))
